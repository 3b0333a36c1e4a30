use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;

use bytemuck::Pod;

use super::{DeviceAddress, DevicePtrMut, Owner, Region, size_in_bytes};
use crate::alloc::{ALIGNMENT, Allocator};
use crate::capture::is_anyone_capturing;
use crate::order::{Access, Reach, Resource};
use crate::thread::check_unrestricted;
use crate::{Error, HipStream, Rejected, Result};

/// A buffer in a device's memory: the device's `Box<[T]>`.
///
/// It may be dropped or forgotten at any time and on any thread. Its memory is reused only by work
/// that is ordered after the work that used it.
///
/// ```
/// let stream = hip::HipContext::new(0)?.new_stream()?;
/// let mut numbers = stream.clone_htod(&[1.0f32, 2.0, 3.0])?;
/// stream.memset_zeros(&mut numbers.slice_mut(2..))?;
/// assert_eq!(stream.clone_dtoh(&numbers)?, [1.0, 2.0, 0.0]);
/// # Ok::<(), hip::Error>(())
/// ```
///
/// Elements are [`Pod`], since a kernel can write any bits:
///
/// ```compile_fail,E0277
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// stream.alloc_zeros::<bool>(1)?;
/// # Ok::<(), hip::Error>(())
/// ```
#[doc(alias = "CudaSlice")]
pub struct HipSlice<T> {
    owner: Recycled,
    address: DeviceAddress,
    len: usize,
    /// Tells the module of a global, or the capture that allocated the buffer, that the program still has it.
    /// It is dropped after `owner`.
    claim: Option<Arc<dyn Send + Sync>>,
    element: PhantomData<fn() -> T>,
}

/// An owner that offers its resource to the allocator when it is dropped.
struct Recycled(ManuallyDrop<Owner>);

impl Deref for Recycled {
    type Target = Owner;

    #[inline]
    fn deref(&self) -> &Owner {
        &self.0
    }
}

impl Drop for Recycled {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let owner = unsafe { ManuallyDrop::take(&mut self.0) };
        Allocator::recycle(owner.resource);
    }
}

impl HipStream {
    /// A buffer of `len` elements. It usually comes from the cache, without a call to HIP.
    ///
    /// # Errors
    ///
    /// As [`alloc_zeros`](Self::alloc_zeros).
    ///
    /// # Safety
    ///
    /// The elements are uninitialised, and must not be read before they are written.
    #[inline]
    pub unsafe fn alloc<T: Pod>(&self, len: usize) -> Result<HipSlice<T>> {
        let (allocator, timeline) = (self.context().allocator(), &self.timeline);
        if is_anyone_capturing() {
            return self.allocate_beside_captures(len);
        }
        self.allocate_with(len, |bytes| allocator.allocate(timeline, bytes))
    }

    /// If this thread's work would be captured, the buffer belongs to that graph.
    #[inline(never)]
    fn allocate_beside_captures<T: Pod>(&self, len: usize) -> Result<HipSlice<T>> {
        let (allocator, timeline) = (self.context().allocator(), &self.timeline);
        let mut claim: Option<Arc<dyn Send + Sync>> = None;
        let buffer = self.allocate_with(len, |bytes| {
            let Some(lane) = timeline.recording_lane()? else {
                return allocator.allocate(timeline, bytes);
            };
            let (allocation, notice) = allocator.allocate_in_capture(&lane, timeline, bytes)?;
            claim = Some(Arc::new(notice));
            Ok(allocation)
        })?;
        Ok(HipSlice { claim, ..buffer })
    }

    /// An empty buffer, which allocates nothing.
    ///
    /// # Errors
    ///
    /// Inside a host callback.
    pub fn null<T: Pod>(&self) -> Result<HipSlice<T>> {
        // SAFETY: there is nothing to read.
        unsafe { self.alloc(0) }
    }

    #[inline]
    pub(crate) fn allocate_with<T: Pod>(
        &self,
        len: usize,
        allocate: impl FnOnce(usize) -> Result<(Arc<Resource>, DeviceAddress)>,
    ) -> Result<HipSlice<T>> {
        check_unrestricted()?;
        let (resource, address) = match allocation_size::<T>(len)? {
            0 => no_memory(self),
            bytes => allocate(bytes)?,
        };
        Ok(HipSlice::from_parts(self, resource, address, len))
    }

    /// Takes over memory from `hipMalloc`. It is [`HipSlice::from_raw`] under cudarc's name.
    ///
    /// # Safety
    ///
    /// The memory must meet the conditions of [`HipSlice::from_raw`].
    pub unsafe fn upgrade_device_ptr<T: Pod>(
        &self,
        address: DeviceAddress,
        len: usize,
    ) -> HipSlice<T> {
        // SAFETY: this function has the conditions of `from_raw`.
        unsafe { HipSlice::from_raw(self, address, len) }
    }
}

fn no_memory(stream: &HipStream) -> (Arc<Resource>, DeviceAddress) {
    let resource = Resource::unbacked(stream.timeline.context, Reach::All);
    (resource, DeviceAddress::NULL)
}

/// The size of an allocation of `len` elements, if HIP can align them.
#[inline]
pub(crate) fn allocation_size<T>(len: usize) -> Result<usize> {
    if align_of::<T>() > ALIGNMENT {
        let message = format!("elements can be aligned to {ALIGNMENT} bytes at most");
        return Err(Error::invalid(message));
    }
    size_in_bytes::<T>(len)
}

impl<T> HipSlice<T> {
    #[inline]
    pub(crate) fn from_parts(
        stream: &HipStream,
        resource: Arc<Resource>,
        address: DeviceAddress,
        len: usize,
    ) -> Self {
        let stream = stream.shared();
        Self {
            owner: Recycled(ManuallyDrop::new(Owner { resource, stream })),
            address,
            len,
            claim: None,
            element: PhantomData,
        }
    }

    pub(crate) fn empty(stream: &HipStream) -> Self {
        let (resource, address) = no_memory(stream);
        Self::from_parts(stream, resource, address, 0)
    }

    pub(crate) fn claiming(mut self, claim: Arc<()>) -> Self {
        self.claim = Some(claim);
        self
    }

    #[inline]
    pub(crate) fn region(&self) -> Region<'_, T> {
        Region::new(&self.owner, self.address, self.len)
    }

    shared_methods!('_);
    exclusive_methods!();

    /// Gives up the memory, which is then never freed unless it is taken back with [`from_raw`](Self::from_raw).
    /// It may be a part of a larger allocation, so `hipFree` must not be given it; see [`into_raw`](Self::into_raw).
    /// Later work on its stream comes after every earlier use.
    pub fn leak(mut self) -> DeviceAddress {
        let stream = self.owner.stream.clone();
        stream.context().record_err(self.record_use_mut(&stream));
        stream.context().allocator().leak(&self.owner.resource);
        std::mem::forget(self.claim.take());
        self.address
    }
}

impl<T: Pod> HipSlice<T> {
    /// Takes over memory from `hipMalloc`, [`into_raw`](Self::into_raw) or [`leak`](Self::leak), and frees it after
    /// its last use.
    ///
    /// # Safety
    ///
    /// `address` must be the start of such memory on the stream's device that holds `len`
    /// aligned elements, or null if those take no space. Nothing else may use or free it, other
    /// than work that is already queued on `stream`.
    pub unsafe fn from_raw(stream: &HipStream, address: DeviceAddress, len: usize) -> Self {
        let (context, bytes) = (stream.timeline.context, len.saturating_mul(size_of::<T>()));
        let resource = match address {
            DeviceAddress::NULL => Resource::unbacked(context, Reach::All),
            _ => context.allocator().adopt(&stream.timeline, address, bytes),
        };
        Self::after_queued_work(stream, resource, address, len)
    }

    /// Uses memory that belongs to `owner`, such as another framework's tensor, and drops `owner`
    /// some time after the last work on it has finished. To merely borrow memory, pass `()`.
    ///
    /// ```
    /// # use hip::HipSlice;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let tensor = stream.clone_htod(&[1u32, 2, 3])?;
    /// // SAFETY: the slice takes the only owner of these three elements.
    /// let wrapped = unsafe { HipSlice::<u32>::from_foreign(&stream, tensor.address(), 3, tensor) };
    /// assert_eq!(stream.clone_dtoh(&wrapped)?, [1, 2, 3]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// The stream's device must be able to use `len` aligned elements at `address`, until `owner`
    /// is dropped or else until all work and graphs that use them are finished. Meanwhile other
    /// uses of the memory must not conflict with this slice's, except for work already queued on
    /// `stream`.
    #[doc(alias = "from_borrowed")]
    pub unsafe fn from_foreign<O: Send + Sync + 'static>(
        stream: &HipStream,
        address: DeviceAddress,
        len: usize,
        owner: O,
    ) -> Self {
        let (context, bytes) = (stream.timeline.context, len.saturating_mul(size_of::<T>()));
        let resource = if std::mem::needs_drop::<O>() {
            Resource::object(context, Reach::Peers, owner, bytes)
        } else {
            Resource::unbacked(context, Reach::Peers)
        };
        Self::after_queued_work(stream, resource, address, len)
    }

    fn after_queued_work(
        stream: &HipStream,
        resource: Arc<Resource>,
        address: DeviceAddress,
        len: usize,
    ) -> Self {
        resource.note(&stream.timeline.tail(), Access::Write);
        Self::from_parts(stream, resource, address, len)
    }

    /// The start of the buffer as `len` elements of another type. It keeps all of the memory.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let bytes = stream.clone_htod(&1.5f32.to_ne_bytes())?;
    /// let bytes = bytes.into_transmuted::<f64>(1).unwrap_err().into_inner();
    /// assert_eq!(stream.clone_dtoh(&bytes.into_transmuted::<f32>(1)?)?, [1.5]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If they do not fit or would be misaligned. The error holds the buffer.
    pub fn into_transmuted<U: Pod>(self, len: usize) -> Result<HipSlice<U>, Rejected<Self>> {
        if self.transmute::<U>(len).is_none() {
            let (bytes, address, element) =
                (self.num_bytes(), self.address, std::any::type_name::<U>());
            let message =
                format!("the {bytes} bytes at {address:?} do not hold {len} aligned `{element}`");
            return Err(Rejected::new(Error::invalid(message), self));
        }
        Ok(HipSlice {
            owner: self.owner,
            address: self.address,
            len,
            claim: self.claim,
            element: PhantomData,
        })
    }
}

buffer_traits!(mut HipSlice);
