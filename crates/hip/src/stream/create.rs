//! Where streams come from.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::stream::{HipStream, Ownership};
use crate::sys::hipStream_t;
use crate::{Error, HipContext, Result, result};

/// The addresses of `hipStreamLegacy` and `hipStreamPerThread`.
const LEGACY_HANDLE: usize = 1;
const PER_THREAD_HANDLE: usize = 2;

impl HipContext {
    /// A new stream. Unlike HIP's own kind, it does not take turns with the [default one](Self::default_stream).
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
        self.streams().create(self.shared(), priority)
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

    /// The stream that every device has from the start, which HIP calls the null stream. It cannot be
    /// captured, so prefer [`new_stream`](Self::new_stream).
    pub fn default_stream(&self) -> Arc<HipStream> {
        self.streams().default_stream(self.shared()).clone()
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
        let is_ours = |stream: &&Arc<HipStream>| **stream.context() == *self;
        let find = |streams: &RefCell<Vec<_>>| streams.borrow().iter().find(is_ours).cloned();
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
        // SAFETY: the caller keeps the stream alive for as long as the wrapper.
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
        // SAFETY: the caller gives up a live stream that is not wrapped yet.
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
        self.timelines().retire_returned()?;
        // SAFETY: the caller promises that the stream is alive.
        let owner = unsafe { result::stream::device(raw) }?.unsigned_abs() as usize;
        self.check_owns("a stream", owner)?;
        Ok(self.streams().adopt(self.shared(), raw, ownership))
    }
}
