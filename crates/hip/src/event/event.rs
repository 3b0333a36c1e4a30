use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::capture::CapturedPoint;
use crate::device::{Context, EventKind, PooledEvent, check_no_kernel_panicked};
use crate::order::Mark;
use crate::sys::hipEvent_t;
use crate::thread::{check_unrestricted, lock, relaxed};
use crate::{CaptureError, Error, HipContext, HipStream, Result, result};

/// A point in a stream's work, to wait for or to time.
///
/// Buffers are ordered across streams without events. An event makes that precise: the other
/// stream then waits for the event, rather than for all that was queued since. It can be awaited.
///
/// ```
/// # use hip::{EventKind, HipContext};
/// # let stream = HipContext::new(0)?.new_stream()?;
/// let start = stream.record_event(EventKind::Timing)?;
/// let _zeros = stream.alloc_zeros::<f32>(1 << 16)?;
/// let end = stream.record_event(EventKind::Timing)?;
/// println!("took {:?}", start.elapsed(&end)?);
/// assert!(end.is_complete()?);
/// # Ok::<(), hip::Error>(())
/// ```
#[doc(alias = "CudaEvent")]
pub struct HipEvent {
    context: Context,
    kind: EventKind,
    state: Mutex<EventState>,
}

#[derive(Clone)]
pub(crate) struct EventState {
    /// Shared with the stream's list of fences, so each recording takes a new one, until the raw
    /// handle is exposed and has to stay the same.
    pub(crate) event: Arc<PooledEvent>,
    pub(crate) recording: Recording,
}

#[derive(Clone)]
pub(crate) enum Recording {
    None,
    /// Holds the stream, because HIP's event points to it.
    Queued(Mark, Arc<HipStream>),
    Captured(CapturedPoint),
}

impl HipContext {
    /// An event that has not been recorded, and so is complete. `None` is [`EventKind::Ordering`].
    ///
    /// # Errors
    ///
    /// If HIP cannot create one.
    pub fn new_event(&self, kind: impl Into<Option<EventKind>>) -> Result<HipEvent> {
        let (context, kind) = (self.shared(), kind.into().unwrap_or_default());
        self.bind_to_thread()?;
        // Not a spare one, whose last recording may point to a stream that is gone.
        let event = Arc::new(PooledEvent::create(context, kind)?);
        Ok(HipEvent::new(context, kind, event, Recording::None))
    }
}

impl HipStream {
    /// A new event at the end of the work queued so far. `None` is [`EventKind::Ordering`].
    ///
    /// # Errors
    ///
    /// If another thread is capturing the stream.
    pub fn record_event(&self, kind: impl Into<Option<EventKind>>) -> Result<HipEvent> {
        let (context, kind) = (self.timeline.context, kind.into().unwrap_or_default());
        let mut slot = self.timeline.begin_aside(None)?;
        let (event, recording) = if let Some(lane) = slot.lane() {
            let event = Arc::new(PooledEvent::create(context, kind)?);
            (event, Recording::Captured(lane.point()?))
        } else {
            (
                slot.record(kind)?,
                Recording::Queued(slot.mark(), self.shared()),
            )
        };
        Ok(HipEvent::new(context, kind, event, recording))
    }
}

impl Recording {
    fn check_panics(&self) -> Result<()> {
        match self {
            Self::Queued(mark, _) => mark.timeline.check_panics(),
            _ => check_no_kernel_panicked(),
        }
    }
}

impl HipEvent {
    fn new(
        context: Context,
        kind: EventKind,
        event: Arc<PooledEvent>,
        recording: Recording,
    ) -> Self {
        let state = Mutex::new(EventState { event, recording });
        Self {
            context,
            kind,
            state,
        }
    }

    /// The device on whose streams the event can be recorded.
    pub fn context(&self) -> &Arc<HipContext> {
        self.context
    }

    /// The raw handle, valid while the event lives.
    ///
    /// Raw calls may record it, so from now on waiting for this event goes straight to HIP, and
    /// HIP's rules on events and capture apply. Recording in a capture leaves the handle untouched.
    #[doc(alias = "cu_event")]
    pub fn hip_event(&self) -> hipEvent_t {
        let state = lock(&self.state);
        state.event.expose();
        state.event.raw()
    }

    pub(crate) fn state(&self) -> Result<EventState> {
        check_unrestricted()?;
        Ok(lock(&self.state).clone())
    }

    /// The state, unless the event was last recorded in a capture.
    pub(crate) fn real_state(&self) -> Result<EventState> {
        let state = self.state()?;
        match state.recording {
            Recording::Captured(_) => Err(CaptureError::CapturedEvent.into()),
            _ => Ok(state),
        }
    }

    /// Moves the event to the end of the work queued on `stream` so far.
    ///
    /// # Errors
    ///
    /// If the stream belongs to another device, or another thread is capturing it.
    pub fn record(&self, stream: &HipStream) -> Result<()> {
        let owner = self.context.ordinal();
        stream.context().check_owns("an event", owner)?;
        let mut slot = stream.timeline.begin_aside(None)?;
        let mut state = lock(&self.state);
        let recording = if let Some(lane) = slot.lane() {
            Recording::Captured(lane.point()?)
        } else {
            if state.event.is_exposed() {
                // SAFETY: the event is ours, and the slot keeps the stream alive.
                unsafe { result::event::record(state.event.raw(), slot.raw()) }?;
                slot.record(EventKind::Ordering)?;
            } else {
                state.event = slot.record(self.kind)?;
            }
            Recording::Queued(slot.mark(), stream.shared())
        };
        let previous = std::mem::replace(&mut state.recording, recording);
        // It may hold the last reference to a stream, which must not be dropped under a lock.
        drop((state, slot));
        drop(previous);
        Ok(())
    }

    /// Blocks until the work before the event has finished.
    ///
    /// # Errors
    ///
    /// If a kernel faulted, or the event was last recorded in a capture.
    pub fn synchronize(&self) -> Result<()> {
        let EventState { event, recording } = self.real_state()?;
        match &recording {
            _ if event.is_exposed() => event.synchronize(),
            Recording::Queued(mark, _) => mark.wait(),
            _ => Ok(()),
        }?;
        recording.check_panics()
    }

    /// Whether the work before the event has finished.
    ///
    /// # Errors
    ///
    /// If a kernel faulted, or the event was last recorded in a capture.
    #[doc(alias = "try_is_complete")]
    pub fn is_complete(&self) -> Result<bool> {
        let EventState { event, recording } = self.real_state()?;
        let is_complete = match &recording {
            _ if event.is_exposed() => event.query()?,
            Recording::Queued(mark, _) => mark.timeline.poll(mark.number)?,
            _ => true,
        };
        recording.check_panics().map(|()| is_complete)
    }

    /// The milliseconds from this event to `end`, negative if `end` came first. Waits for both.
    ///
    /// # Errors
    ///
    /// Unless both are recorded [`EventKind::Timing`] events of one device.
    pub fn elapsed_ms(&self, end: &Self) -> Result<f32> {
        self.context.check_owns("an event", end.context.ordinal())?;
        let finished = |event: &Self| {
            let state = event.real_state()?;
            let recorded = state.event.is_exposed() || !matches!(state.recording, Recording::None);
            if event.kind != EventKind::Timing || !recorded {
                let message = "timing needs two recorded events of `EventKind::Timing`";
                return Err(Error::invalid(message));
            }
            event.synchronize().map(|()| state)
        };
        let (start, end) = (finished(self)?, finished(end)?);
        self.context.bind_to_thread()?;
        // SAFETY: the states keep the events and their streams alive.
        relaxed(|| unsafe { result::event::elapsed_ms(start.event.raw(), end.event.raw()) })
    }

    /// The time from this event to `end`, zero if `end` came first. Waits for both.
    ///
    /// # Errors
    ///
    /// As [`elapsed_ms`](Self::elapsed_ms).
    pub fn elapsed(&self, end: &Self) -> Result<Duration> {
        let seconds = f64::from(self.elapsed_ms(end)?) / 1e3;
        Ok(Duration::try_from_secs_f64(seconds).unwrap_or_default())
    }
}

debug_fields! { HipEvent as event: device = event.context.ordinal(), kind = event.kind }
