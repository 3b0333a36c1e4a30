//! A buffer that grows in place.
//!
//! Its reservation's first pages are mapped, and no others. The elements below its length have been zeroed, or
//! the zeroing is queued. All pages share one resource, so work on any part is ordered as for any buffer, and
//! a graph keeps them all. A page is unmapped only when no graph holds that resource and its work has finished.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::Pod;

use crate::device::{Context, Reservation};
use crate::memory::{Owner, Region, allocation_size};
use crate::order::{Access, Reach, Resource};
use crate::thread::mid_call;
use crate::{Error, HipStream, HipViewMut, Result};

/// A buffer that grows and shrinks without moving, as a KV cache needs: the device's `Vec<T>`.
///
/// It reserves addresses for its greatest length, which cost no memory, and takes memory in pages of 2 MiB as
/// it grows. Nothing is copied, so graphs and kept addresses stay valid. It works wherever a
/// [`HipSlice`](crate::HipSlice) does, and may likewise be dropped at any time.
///
/// ```
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let mut cache = stream.alloc_growable::<f32>(1 << 30)?;
/// let address = cache.address();
/// for token in [[1.0, 2.0], [3.0, 4.0]] {
///     let end = cache.len();
///     cache.resize(end + 3)?;
///     stream.memcpy_htod(&token, &mut cache.slice_mut(end..))?;
/// }
/// assert_eq!(stream.clone_dtoh(&cache)?, [1.0, 2.0, 0.0, 3.0, 4.0, 0.0]);
/// assert_eq!(cache.address(), address);
/// # Ok::<(), hip::Error>(())
/// ```
#[doc(alias("HipVec", "hipMemMap", "vmm", "expandable"))]
pub struct GrowableBuffer<T> {
    // Dropped first, so that the resource's reference is always the last.
    pages: Arc<Pages>,
    owner: Owner,
    len: usize,
    max_len: usize,
    element: PhantomData<fn() -> T>,
}

/// A reservation whose memory the allocator counts.
struct Pages {
    context: Context,
    range: Reservation,
    /// How many are mapped. Only the buffer's owner changes it.
    mapped: AtomicUsize,
}

impl Pages {
    fn bytes(&self) -> usize {
        self.mapped.load(Relaxed) * self.range.page_size()
    }

    /// Maps enough for `bytes`, or nothing.
    fn cover(&self, bytes: usize) -> Result<()> {
        let (context, page_size) = (self.context, self.range.page_size());
        let lacking = self.mapped.load(Relaxed)..bytes.div_ceil(page_size);
        if lacking.is_empty() {
            return Ok(());
        }
        context.deferred().relieve(context)?;
        let (allocator, bytes) = (context.allocator(), lacking.len() * page_size);
        let map = || {
            // Trimming may have left another device current.
            context.bind_to_thread()?;
            allocator
                .headroom
                .leave(bytes, || self.range.map(lacking.clone()))
        };
        mid_call(|| allocator.charge(context, bytes, map))?;
        self.mapped.store(lacking.end, Relaxed);
        Ok(())
    }

    /// Unmaps the pages that `bytes` do not reach. No work may be using them.
    unsafe fn cut_to(&self, bytes: usize) -> Result<()> {
        let spare = bytes.div_ceil(self.range.page_size())..self.mapped.load(Relaxed);
        for page in spare.rev() {
            // SAFETY: the caller vouches that it is unused.
            unsafe { self.range.unmap(page..page + 1) }?;
            self.mapped.store(page, Relaxed);
            self.context.allocator().refund(self.range.page_size());
        }
        Ok(())
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: a resource's object is dropped only once no work uses it.
        self.context.record_err(unsafe { self.cut_to(0) });
    }
}

impl HipStream {
    /// An empty buffer that can grow to `max_len` elements. That may be far more than the device holds.
    ///
    /// # Errors
    ///
    /// [`Error::NotSupported`] if the device has no virtual memory, [`Error::SizeOverflow`], or
    /// [`Error::OutOfMemory`] if the process has run out of addresses.
    pub fn alloc_growable<T: Pod>(&self, max_len: usize) -> Result<GrowableBuffer<T>> {
        let (context, bytes) = (self.timeline.context, allocation_size::<T>(max_len)?);
        context.deferred().relieve(context)?;
        let range = Reservation::new(context, bytes)?;
        let reach = if range.is_shareable() {
            Reach::Peers
        } else {
            Reach::Owner
        };
        let mapped = AtomicUsize::new(0);
        let pages = Arc::new(Pages {
            context,
            range,
            mapped,
        });
        let resource = Resource::object(context, reach, pages.clone(), bytes);
        let stream = self.shared();
        Ok(GrowableBuffer {
            pages,
            owner: Owner { resource, stream },
            len: 0,
            max_len,
            element: PhantomData,
        })
    }
}

impl<T: Pod> GrowableBuffer<T> {
    /// Sets the length, and queues zeroing any new elements on the buffer's own stream. It takes memory as
    /// [`reserve`](Self::reserve) does, and gives none back.
    ///
    /// # Errors
    ///
    /// As [`reserve`](Self::reserve), or if it would grow while the stream is being captured. The length and
    /// the contents are then unchanged.
    pub fn resize(&mut self, len: usize) -> Result<()> {
        self.resize_on(&self.owner.stream.clone(), len)
    }

    /// Like [`resize`](Self::resize), with the zeroing queued on `stream`.
    ///
    /// # Errors
    ///
    /// As [`resize`](Self::resize), or if the stream's device cannot reach the buffer.
    pub fn resize_on(&mut self, stream: &HipStream, len: usize) -> Result<()> {
        if len > self.len {
            // The zeroing would be left to a graph that may never run.
            stream.refuse_recording("growing a buffer")?;
            self.owner.resource.check_reachable_from(stream.context())?;
            self.reserve(len - self.len)?;
            let end = self.address().byte_add(self.num_bytes());
            let added = Region::<T>::new(&self.owner, end, len - self.len);
            stream.memset_zeros(&mut HipViewMut(added))?;
        }
        self.len = len;
        Ok(())
    }

    /// Takes the memory for `additional` more elements, so that growing by that many calls no driver and
    /// cannot run out. The memory counts in [`MemoryStats`](crate::MemoryStats) and against the limit.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let mut bytes = stream.alloc_growable::<u8>(1 << 30)?;
    /// bytes.reserve(3 << 20)?;
    /// assert!(bytes.is_empty() && bytes.capacity() >= 3 << 20);
    /// bytes.shrink_to_fit()?;
    /// assert_eq!(bytes.capacity(), 0);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If that would pass [`max_len`](Self::max_len), or [`Error::OutOfMemory`] even after trimming the cache.
    /// The buffer is then unchanged.
    pub fn reserve(&mut self, additional: usize) -> Result<()> {
        let (len, max_len) = (self.len, self.max_len);
        if additional > max_len - len {
            return Err(Error::invalid(format!(
                "a buffer of {len} elements cannot grow by {additional}, as it was made for {max_len} at most"
            )));
        }
        self.pages.cover((len + additional) * size_of::<T>())
    }

    /// Shortens the buffer to `len` elements, if it has more. It keeps the memory.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Gives the pages beyond the length back to the driver. If there are any, it waits for the work that
    /// uses the buffer, and may wait for the whole device.
    ///
    /// # Errors
    ///
    /// If a graph uses the buffer, as it may use those pages; or during a capture.
    pub fn shrink_to_fit(&mut self) -> Result<()> {
        if self.pages.bytes() - self.num_bytes() < self.pages.range.page_size() {
            return Ok(());
        }
        let Owner { resource, stream } = &self.owner;
        stream.refuse_recording("giving a buffer's memory back")?;
        if Arc::strong_count(resource) > 1 {
            // A graph that has been dropped holds it until it is destroyed.
            resource.context.deferred().collect(resource.context)?;
        }
        if Arc::strong_count(resource) > 1 {
            let message = "a graph uses the buffer, and may use the memory beyond its length; drop the graph first";
            return Err(Error::invalid(message));
        }
        resource.begin_host_access(Access::Write)?;
        // SAFETY: the buffer's work has finished. No graph holds it, and our borrow keeps new work out.
        let cut = unsafe { self.pages.cut_to(self.num_bytes()) };
        resource.end_host_access(Access::Write);
        cut
    }
}

impl<T> GrowableBuffer<T> {
    #[inline]
    fn region(&self) -> Region<'_, T> {
        Region::new(&self.owner, self.pages.range.address(), self.len)
    }

    /// The length that the buffer can reach with the memory that it has.
    pub fn capacity(&self) -> usize {
        let elements = self.pages.bytes().checked_div(size_of::<T>());
        elements.map_or(self.max_len, |elements| elements.min(self.max_len))
    }

    /// The greatest length, for which the buffer has addresses.
    pub fn max_len(&self) -> usize {
        self.max_len
    }

    shared_methods!('_);
    exclusive_methods!();
}

buffer_traits!(mut GrowableBuffer);
