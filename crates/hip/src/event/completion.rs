use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use super::callback::Callback;
use super::event::{HipEvent, Recording};
use crate::order::{Mark, Timeline};
use crate::thread::{check_unrestricted, lock};
use crate::{Error, EventKind, HipStream, Result};

/// A future that is ready when some queued work has finished.
///
/// It works on any executor and needs no thread: HIP wakes it. Dropping it cancels nothing.
///
/// ```
/// # async fn run() -> hip::Result<()> {
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let _zeros = stream.alloc_zeros::<f32>(1024)?;
/// stream.completion().await?;
/// stream.record_event(None)?.completion().await?;
/// # Ok(()) }
/// # pollster::block_on(run()).unwrap();
/// ```
#[must_use = "a future does nothing unless it is awaited"]
pub struct Completion(State);

enum State {
    /// The timeline is that of the awaited work. The mark may be a helper's.
    Waiting(Arc<Mutex<Signal>>, Mark, Arc<Timeline>),
    Failed(Error),
    Done,
}

#[derive(Default)]
struct Signal {
    fired: bool,
    waker: Option<Waker>,
}

impl HipStream {
    /// A future for the work queued so far. It fails where [`synchronize`](Self::synchronize)
    /// would, and while another thread captures the stream.
    pub fn completion(&self) -> Completion {
        Completion(self.signal(&self.timeline).unwrap_or_else(State::Failed))
    }

    /// Queues the callback that wakes a future for the work of `awaited`.
    fn signal(&self, awaited: &Arc<Timeline>) -> Result<State> {
        let signal = Arc::new(Mutex::new(Signal::default()));
        let fired = signal.clone();
        let mut callback = Callback::new(self.timeline.context, move || {
            let mut signal = lock(&fired);
            signal.fired = true;
            let waker = signal.waker.take();
            drop(signal);
            waker.into_iter().for_each(Waker::wake);
        });
        let mut slot = self.timeline.begin_aside(Some("awaiting a stream"))?;
        // Callbacks are not told of a fault, but this event is.
        slot.record(EventKind::Ordering)?;
        callback.queue(&slot)?;
        Ok(State::Waiting(signal, slot.mark(), awaited.clone()))
    }
}

impl HipEvent {
    /// A future for the work before the event. It fails where [`synchronize`](Self::synchronize)
    /// would.
    pub fn completion(&self) -> Completion {
        Completion(self.signal().unwrap_or_else(State::Failed))
    }

    fn signal(&self) -> Result<State> {
        if self.is_complete()? {
            return Ok(State::Done);
        }
        let state = self.real_state()?;
        let (mark, stream) = match &state.recording {
            Recording::Queued(mark, stream) if !state.event.is_exposed() => (mark, stream),
            _ => {
                let helper = self.context().new_stream()?;
                return helper
                    .wait(self)
                    .and_then(|()| helper.signal(&helper.timeline));
            }
        };
        if mark.timeline.is_tail(mark.number)
            && let Ok(waiting) = stream.signal(&mark.timeline)
        {
            return Ok(waiting);
        }
        // Later work stands behind the event, so the callback goes on another stream.
        let streams = self.context().streams();
        let helper = streams.take_helper(mark)?;
        helper.timeline.order_after(mark)?;
        let waiting = helper.signal(&mark.timeline);
        streams.return_helper(helper, mark);
        waiting
    }
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Result<()>> {
        if let State::Waiting(signal, ..) = &self.0 {
            let mut signal = lock(signal);
            if !signal.fired {
                signal.waker = Some(task.waker().clone());
                return Poll::Pending;
            }
        }
        Poll::Ready(match std::mem::replace(&mut self.0, State::Done) {
            // An executor may poll from inside the callback, where HIP cannot be asked.
            State::Waiting(_, mark, awaited) if check_unrestricted().is_ok() => {
                mark.wait().and_then(|()| awaited.check_panics())
            }
            State::Waiting(.., awaited) => awaited.check_panics(),
            State::Failed(error) => Err(error),
            State::Done => Ok(()),
        })
    }
}

impl IntoFuture for &HipStream {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        self.completion()
    }
}

impl IntoFuture for &HipEvent {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        self.completion()
    }
}

debug_fields! { Completion as _future: }
