//! Streams: queues of work.

mod callback;
mod completion;

use std::cell::RefCell;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::{Arc, Weak};

pub use self::completion::Completion;
use crate::event::{EventState, Recording};
use crate::order::{History, Mark, Timeline};
use crate::sys::{self, hipStream_t};
use crate::thread::{check_unrestricted, is_forked};
use crate::{CaptureError, Error, HipContext, HipEvent, Result, result};

/// The addresses of `hipStreamLegacy` and `hipStreamPerThread`.
const LEGACY_HANDLE: usize = 1;
const PER_THREAD_HANDLE: usize = 2;

/// A queue of work on one device. Its work runs in order, and beside that of other streams.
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
    pub(crate) ownership: Ownership,
    this: Weak<Self>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ownership {
    Owned,
    Borrowed,
}

impl HipContext {
    /// A new stream, which does not synchronise with the default stream.
    ///
    /// # Errors
    ///
    /// If HIP cannot create one.
    #[doc(alias = "StreamKind")]
    pub fn new_stream(&self) -> Result<Arc<HipStream>> {
        self.new_stream_with_priority(0)
    }

    /// A new stream whose work is preferred the lower `priority` is. Zero is normal; HIP clamps
    /// values outside [`stream_priority_range`](Self::stream_priority_range).
    ///
    /// ```
    /// # let ctx = hip::HipContext::new(0)?;
    /// let highest = *ctx.stream_priority_range()?.start();
    /// assert_eq!(ctx.new_stream_with_priority(highest)?.priority()?, highest);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If HIP cannot create one.
    pub fn new_stream_with_priority(&self, priority: i32) -> Result<Arc<HipStream>> {
        self.deferred.relieve(self)?;
        self.create_stream(priority)
    }

    pub(crate) fn create_stream(&self, priority: i32) -> Result<Arc<HipStream>> {
        self.bind_to_thread()?;
        let raw = result::stream::create(sys::hipStreamNonBlocking, priority)?;
        Ok(self.streams.adopt(self.shared(), raw, Ownership::Owned))
    }

    /// The priorities of streams, from the most urgent to the least.
    ///
    /// # Errors
    ///
    /// If HIP cannot tell.
    pub fn stream_priority_range(&self) -> Result<RangeInclusive<i32>> {
        self.bind_to_thread()?;
        let (least, greatest) = result::device::stream_priority_range()?;
        Ok(greatest..=least)
    }

    /// HIP's null stream. It cannot be captured.
    pub fn default_stream(&self) -> Arc<HipStream> {
        self.streams.default_stream(self.shared()).clone()
    }

    /// A stream that is the same on every call from one thread.
    ///
    /// It is an ordinary stream, so it keeps its meaning when it is sent to another thread.
    ///
    /// ```
    /// # let ctx = hip::HipContext::new(0)?;
    /// assert_eq!(ctx.per_thread_stream()?, ctx.per_thread_stream()?);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If HIP cannot create one.
    pub fn per_thread_stream(&self) -> Result<Arc<HipStream>> {
        thread_local! {
            static STREAMS: RefCell<Vec<Arc<HipStream>>> = const { RefCell::new(Vec::new()) };
        }
        let find = |streams: &RefCell<Vec<Arc<HipStream>>>| {
            streams
                .borrow()
                .iter()
                .find(|stream| **stream.context() == *self)
                .cloned()
        };
        if let Ok(Some(stream)) = STREAMS.try_with(find) {
            return Ok(stream);
        }
        let stream = self.new_stream()?;
        // A thread that is exiting has nowhere to keep it.
        let _ = STREAMS.try_with(|streams| streams.borrow_mut().push(stream.clone()));
        Ok(stream)
    }

    /// Uses a stream that someone else owns. While the result lives, wrapping `raw` again
    /// returns it. Keep it: dropping it queues a few events.
    ///
    /// ```
    /// # let ctx = hip::HipContext::new(0)?;
    /// # ctx.bind_to_thread()?;
    /// let raw = hip::result::stream::create(hip::sys::hipStreamNonBlocking, 0)?;
    /// // SAFETY: the stream outlives its wrapper and the buffer.
    /// let stream = unsafe { ctx.wrap_borrowed_stream(raw) }?;
    /// assert_eq!(stream.clone_dtoh(&stream.clone_htod(&[1u8])?)?, [1]);
    /// drop(stream);
    /// // SAFETY: nothing refers to it any more.
    /// unsafe { hip::result::stream::destroy(raw) }?;
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the stream belongs to another device, or is `hipStreamPerThread`.
    ///
    /// # Safety
    ///
    /// `raw` must stay alive until the last `Arc` is dropped; buffers, events, graphs and library
    /// handles hold one. If that happens in a host callback, `raw` must live until this context has
    /// been synchronised. While raw calls capture it, no safe call may use it or wait for its work.
    pub unsafe fn wrap_borrowed_stream(&self, raw: hipStream_t) -> Result<Arc<HipStream>> {
        // SAFETY: the caller's promise.
        unsafe { self.wrap_stream(raw, Ownership::Borrowed) }
    }

    /// Takes over a stream, and destroys it after its last use.
    ///
    /// ```
    /// # let ctx = hip::HipContext::new(0)?;
    /// ctx.bind_to_thread()?;
    /// let raw = hip::result::stream::create(hip::sys::hipStreamNonBlocking, 0)?;
    /// // SAFETY: the stream is new, and nothing else destroys it.
    /// let stream = unsafe { ctx.wrap_owned_stream(raw) }?;
    /// assert_eq!(stream.hip_stream(), raw);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the stream belongs to another device, or is `hipStreamPerThread`. It is then still
    /// the caller's.
    ///
    /// # Safety
    ///
    /// `raw` must be a live stream that nothing else destroys, and that is not wrapped already.
    /// While raw calls capture it, no safe call may use it or wait for its work.
    #[doc(alias = "from_raw")]
    pub unsafe fn wrap_owned_stream(&self, raw: hipStream_t) -> Result<Arc<HipStream>> {
        // SAFETY: the caller's promise.
        unsafe { self.wrap_stream(raw, Ownership::Owned) }
    }

    unsafe fn wrap_stream(&self, raw: hipStream_t, ownership: Ownership) -> Result<Arc<HipStream>> {
        match raw.addr() {
            0 | LEGACY_HANDLE => return Ok(self.default_stream()),
            PER_THREAD_HANDLE => {
                return Err(Error::invalid(
                    "`hipStreamPerThread` means another stream on each thread; use `per_thread_stream`",
                ));
            }
            _ => {}
        }
        self.bind_to_thread()?;
        self.streams.retire_returned()?;
        // SAFETY: the caller promises that the stream is alive.
        let owner = unsafe { result::stream::device(raw) }?.unsigned_abs() as usize;
        if owner != self.ordinal() {
            return Err(Error::WrongDevice {
                what: "a stream",
                owner,
                device: self.ordinal(),
            });
        }
        Ok(self.streams.adopt(self.shared(), raw, ownership))
    }
}

impl HipStream {
    pub(crate) fn new(timeline: Arc<Timeline>, ownership: Ownership) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            timeline,
            ownership,
            this: this.clone(),
        })
    }

    #[inline]
    pub(crate) fn shared(&self) -> Arc<Self> {
        self.this
            .upgrade()
            .expect("a stream is only ever reached through its `Arc`")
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
        unsafe { result::stream::priority(self.hip_stream()) }
    }

    /// Fails if this thread is capturing the stream.
    fn refuse_own_capture(&self, operation: &'static str) -> Result<()> {
        check_unrestricted()?;
        match self.timeline.lane() {
            Some(lane) if lane.is_ours() => Err(CaptureError::NotCapturable(operation).into()),
            _ => Ok(()),
        }
    }

    /// Fails if this thread is capturing any stream of the device.
    pub(crate) fn refuse_recording(&self, operation: &'static str) -> Result<()> {
        check_unrestricted()?;
        match self.timeline.recording_lane() {
            Some(lane) if lane.is_ours() => Err(CaptureError::NotCapturable(operation).into()),
            _ => Ok(()),
        }
    }

    /// Blocks until the work queued so far has finished. If the device is then idle, it also
    /// destroys what has been dropped.
    ///
    /// # Errors
    ///
    /// If a kernel faulted, or this thread is capturing the stream.
    pub fn synchronize(&self) -> Result<()> {
        self.refuse_own_capture("waiting for a stream")?;
        self.timeline.wait_idle()?;
        self.context().deferred.collect_if_idle(self.context())
    }

    /// Whether the work queued so far has finished.
    ///
    /// # Errors
    ///
    /// If a kernel faulted, or this thread is capturing the stream.
    pub fn is_idle(&self) -> Result<bool> {
        self.refuse_own_capture("querying a stream")?;
        self.timeline.poll_idle()
    }

    /// A new stream whose work comes after what this one has queued. It shares this one's capture.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let side = stream.fork()?;
    /// let zeros = side.alloc_zeros::<u8>(4)?;
    /// stream.join(&side)?;
    /// assert_eq!(stream.clone_dtoh(&zeros)?, [0; 4]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If HIP cannot create one.
    pub fn fork(&self) -> Result<Arc<Self>> {
        let fork = self.context().new_stream_with_priority(self.priority()?)?;
        fork.join(self)?;
        Ok(fork)
    }

    /// Makes later work on this stream wait for what `other` has queued so far. If this thread is
    /// capturing `other`, this stream becomes part of that capture.
    ///
    /// # Errors
    ///
    /// If this stream belongs to another capture.
    pub fn join(&self, other: &Self) -> Result<()> {
        check_unrestricted()?;
        match other.timeline.lane() {
            Some(lane) if lane.is_ours() => lane.point()?.precede(self),
            _ => self.wait_for(&other.timeline.tail()),
        }
    }

    /// Makes later work on this stream wait for `event`. If that was recorded in a capture that
    /// is still going on, this stream becomes part of it.
    ///
    /// # Errors
    ///
    /// If the event's capture has ended, or this stream belongs to another.
    #[doc(alias = "EventWaitFlags")]
    pub fn wait(&self, event: &HipEvent) -> Result<()> {
        let EventState { event, recording } = event.state()?;
        match recording {
            Recording::Captured(point) => point.precede(self),
            _ if event.is_exposed() => {
                let mut slot = self.timeline.begin_aside(Some("waiting for a raw event"))?;
                slot.will_stall()?;
                // SAFETY: the event and the stream are alive.
                unsafe { result::stream::wait_event(slot.raw(), event.raw()) }
            }
            Recording::Queued { mark, .. } => self.wait_for(&mark),
            Recording::None => Ok(()),
        }
    }

    fn wait_for(&self, mark: &Mark) -> Result<()> {
        match self.timeline.lane() {
            Some(lane) => lane.launch_after(mark),
            None => self.timeline.order_after(mark),
        }
    }
}

impl Drop for HipStream {
    fn drop(&mut self) {
        if is_forked() {
            return;
        }
        let context = self.timeline.context;
        if self.ownership == Ownership::Borrowed && check_unrestricted().is_ok() {
            // The owner may destroy it as soon as we return, so this cannot be deferred.
            match self.timeline.detach(None) {
                Ok(()) => context.streams.keep_returned(self.timeline.clone()),
                Err(error) => {
                    context.record_err::<()>(Err(error));
                    context.record_err(self.timeline.wait_idle());
                    self.timeline.retire();
                }
            }
        } else {
            let dropped = Dropped {
                timeline: self.timeline.clone(),
                ownership: self.ownership,
            };
            context
                .deferred
                .push(Box::new(dropped), 0, History::default());
        }
    }
}

/// A dropped stream, itself dropped once it is idle.
struct Dropped {
    timeline: Arc<Timeline>,
    ownership: Ownership,
}

impl Drop for Dropped {
    fn drop(&mut self) {
        self.timeline.retire();
        if self.ownership == Ownership::Owned {
            // SAFETY: we own the stream, and a retired timeline does not use it.
            self.timeline
                .context
                .record_err(unsafe { result::stream::destroy(self.timeline.raw()) });
        }
    }
}

impl PartialEq for HipStream {
    fn eq(&self, other: &Self) -> bool {
        self.timeline == other.timeline
    }
}

impl Eq for HipStream {}

impl fmt::Debug for HipStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HipStream")
            .field("device", &self.context().ordinal())
            .field("raw", &self.hip_stream())
            .field("ownership", &self.ownership)
            .finish_non_exhaustive()
    }
}
