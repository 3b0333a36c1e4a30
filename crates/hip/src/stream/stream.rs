use std::sync::{Arc, Weak};

use crate::order::{Access, Detach, History, Spare, Timeline};
use crate::sys::hipStream_t;
use crate::thread::{check_unrestricted, is_forked};
use crate::{CaptureError, HipContext, Result, result};

/// A queue of work on one device. Its work runs in order, and beside that of other streams.
///
/// | To | Call |
/// |---|---|
/// | Make a buffer | [`alloc_zeros`](Self::alloc_zeros), [`clone_htod`](Self::clone_htod) |
/// | Change one | [`memcpy_htod`](Self::memcpy_htod), [`memcpy_dtod`](Self::memcpy_dtod), [`fill`](Self::fill) |
/// | Read one | [`clone_dtoh`](Self::clone_dtoh) |
/// | Run a kernel | [`launch_builder`](Self::launch_builder) |
/// | Wait for the work | [`synchronize`](Self::synchronize), [`completion`](Self::completion) |
/// | Record work as a graph | [`capture`](Self::capture) |
///
/// A buffer may be used on any stream. Work waits for the work on other streams that conflicts with
/// it, as Rust's borrows would have it: a read for the last write, and a write for every read. This
/// is tracked for each allocation, so disjoint views of one buffer on two streams take turns.
///
/// ```
/// let ctx = hip::HipContext::new(0)?;
/// let (producer, consumer) = (ctx.new_stream()?, ctx.new_stream()?);
/// let mut numbers = producer.alloc_zeros::<u32>(3)?;
/// producer.fill(&mut numbers, 7)?;
/// assert_eq!(consumer.clone_dtoh(&numbers)?, [7, 7, 7]);
/// # Ok::<(), hip::Error>(())
/// ```
#[doc(alias("CudaStream", "is_in_multi_stream_mode", "is_event_tracking"))]
#[doc(alias("is_managing_stream_synchronization", "enable_event_tracking"))]
#[doc(alias("disable_event_tracking"))]
pub struct HipStream {
    pub(crate) timeline: Arc<Timeline>,
    pub(super) ownership: Ownership,
    this: Weak<Self>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Ownership {
    /// Made here with this priority, so it can serve as a new stream once it is dropped and idle.
    Created(i32),
    Owned,
    Borrowed,
}

/// A dropped stream, which is let go of when this is dropped. It must be idle by then.
pub(super) struct Spent {
    timeline: Arc<Timeline>,
    is_owned: bool,
}

impl Spent {
    /// Ends the timeline, and keeps the raw stream.
    pub(super) fn into_raw(mut self) -> hipStream_t {
        self.is_owned = false;
        self.timeline.raw()
    }
}

impl Drop for Spent {
    fn drop(&mut self) {
        let context = self.timeline.context;
        context.timelines().retire(&self.timeline);
        if self.is_owned {
            // SAFETY: we own the stream, it is idle, and a retired timeline does not use it.
            context.record_err(unsafe { result::stream::destroy(self.timeline.raw()) });
        }
    }
}

impl HipStream {
    pub(super) fn new(timeline: Arc<Timeline>, ownership: Ownership) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            timeline,
            ownership,
            this: this.clone(),
        })
    }

    #[inline]
    pub(crate) fn shared(&self) -> Arc<Self> {
        let this = self.this.upgrade();
        this.expect("a stream is only ever reached through its `Arc`")
    }

    /// The stream's device.
    #[inline]
    pub fn context(&self) -> &Arc<HipContext> {
        self.timeline.context
    }

    /// The raw handle, valid while the stream lives.
    #[doc(alias = "cu_stream")]
    #[inline]
    pub fn hip_stream(&self) -> hipStream_t {
        self.timeline.expose();
        self.timeline.raw()
    }

    /// The stream's priority.
    ///
    /// # Errors
    ///
    /// If HIP cannot tell.
    pub fn priority(&self) -> Result<i32> {
        self.context().bind_to_thread()?;
        // SAFETY: the stream is alive.
        unsafe { result::stream::priority(self.timeline.raw()) }
    }

    /// Fails if this thread is capturing the stream.
    fn refuse_own_capture(&self, operation: &'static str) -> Result<()> {
        check_unrestricted()?;
        if self.timeline.is_captured_here() {
            return Err(CaptureError::NotCapturable(operation).into());
        }
        Ok(())
    }

    /// Blocks until the work queued so far has finished. If the device is then idle, and stays so,
    /// what has been dropped is also destroyed before this returns.
    ///
    /// # Errors
    ///
    /// If a kernel faulted, or this thread is capturing the stream.
    pub fn synchronize(&self) -> Result<()> {
        self.refuse_own_capture("waiting for a stream")?;
        self.timeline.wait_idle()?;
        self.timeline.check_panics()?;
        self.context().deferred().collect_if_idle(self.context())
    }

    /// Whether the work queued so far has finished.
    ///
    /// # Errors
    ///
    /// If a kernel faulted, or this thread is capturing the stream.
    pub fn is_idle(&self) -> Result<bool> {
        self.refuse_own_capture("querying a stream")?;
        let is_idle = self.timeline.poll_idle()?;
        self.timeline.check_panics().map(|()| is_idle)
    }
}

impl Drop for HipStream {
    fn drop(&mut self) {
        if is_forked() {
            return;
        }
        let context = self.timeline.context;
        context.streams().forget(self.timeline.raw());
        if self.ownership == Ownership::Borrowed && check_unrestricted().is_ok() {
            // The owner may destroy it as soon as we return, so this cannot be deferred.
            match self.timeline.detach(Detach::ToReturn) {
                Ok(()) => context.timelines().keep_returned(self.timeline.clone()),
                Err(error) => {
                    context.record_err::<()>(Err(error));
                    context.record_err(self.timeline.wait_idle());
                    context.timelines().retire(&self.timeline);
                }
            }
        } else {
            let (timeline, is_owned) =
                (self.timeline.clone(), self.ownership != Ownership::Borrowed);
            let (spent, mut history) = (Box::new(Spent { timeline, is_owned }), History::default());
            if let Ownership::Created(priority) = self.ownership {
                history.add(&self.timeline, self.timeline.next_number(), Access::Write);
                context
                    .deferred()
                    .push_spare(Spare::Stream { priority }, spent, history);
            } else {
                context.deferred().push(spent, 0, history);
            }
        }
    }
}

impl PartialEq for HipStream {
    fn eq(&self, other: &Self) -> bool {
        self.timeline == other.timeline
    }
}

impl Eq for HipStream {}

debug_fields! { HipStream as stream:
    device = stream.context().ordinal(), raw = stream.timeline.raw(), ownership = stream.ownership
}
