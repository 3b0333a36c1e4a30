use std::mem::ManuallyDrop;

use bytemuck::Pod;

use super::slice::allocation_size;
use super::{DeviceAddress, HipSlice, HostMut, HostRef, Region};
use crate::alloc::allocate_pinned;
use crate::order::{Reach, Resource};
use crate::thread::relaxed;
use crate::{HipContext, Rejected, Result, result, sys};

/// A buffer in host memory that the system never moves or swaps out, which copies can therefore read and
/// write without blocking the host.
///
/// Host access waits for the work that uses the buffer. Kernels can use it too, over the bus, and
/// its views serve in [`memcpy_dtod`](crate::HipStream::memcpy_dtod) to copy a part of it.
///
/// ```
/// let ctx = hip::HipContext::new(0)?;
/// let stream = ctx.new_stream()?;
/// let mut pinned = ctx.alloc_pinned::<u32>(3)?;
/// pinned.as_mut_slice()?.copy_from_slice(&[1, 2, 3]);
/// let mut device = stream.clone_htod(&pinned)?;
/// stream.fill(&mut device.slice_mut(..1), 9)?;
/// stream.memcpy_dtoh(&device, &mut pinned)?; // Returns at once.
/// assert_eq!(*pinned.as_slice()?, [9, 2, 3]); // Waits for the copy.
/// # Ok::<(), hip::Error>(())
/// ```
///
/// No copy can be queued into it while the host is looking:
///
/// ```compile_fail,E0502
/// # let ctx = hip::HipContext::new(0)?;
/// # let stream = ctx.new_stream()?;
/// # let (device, mut pinned) = (stream.alloc_zeros::<u8>(1)?, ctx.alloc_pinned::<u8>(1)?);
/// let elements = pinned.as_slice()?;
/// stream.memcpy_dtoh(&device, &mut pinned)?;
/// println!("{elements:?}");
/// # Ok::<(), hip::Error>(())
/// ```
pub struct PinnedHostSlice<T> {
    mapped: HipSlice<T>,
    host: DeviceAddress,
}

impl HipContext {
    /// A pinned buffer of `len` zeroed elements. Pinning is slow, so keep and reuse the buffer.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory), or if the size overflows.
    pub fn alloc_pinned<T: Pod>(&self, len: usize) -> Result<PinnedHostSlice<T>> {
        let mapped = self.default_stream().allocate_with(len, |bytes| {
            let (resource, address) = allocate_pinned(self.shared(), bytes)?;
            // SAFETY: the allocation is this large, and nothing else knows of it.
            unsafe { address.as_ptr::<u8>().write_bytes(0, bytes) };
            Ok((resource, address))
        })?;
        let host = mapped.address();
        Ok(PinnedHostSlice { mapped, host })
    }

    /// Pins the elements of a vector where they are.
    ///
    /// ```
    /// # let ctx = hip::HipContext::new(0)?;
    /// # let stream = ctx.new_stream()?;
    /// let pinned = ctx.register_host(vec![5u8; 4096])?;
    /// assert_eq!(stream.clone_dtoh(&stream.clone_htod(&pinned)?)?, [5; 4096]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If HIP cannot pin them. The error holds the vector.
    #[doc(alias = "hipHostRegister")]
    pub fn register_host<T: Pod + Send + Sync>(
        &self,
        mut elements: Vec<T>,
    ) -> Result<PinnedHostSlice<T>, Rejected<Vec<T>>> {
        let (context, len, bytes) = (self.shared(), elements.len(), size_of_val(&elements[..]));
        if bytes == 0 {
            let empty = self.alloc_pinned(len);
            return empty.map_err(|error| Rejected::new(error, elements));
        }
        let host = DeviceAddress::from(elements.as_mut_ptr());
        let registered = allocation_size::<T>(len)
            .and_then(|_| self.deferred().relieve(self))
            .and_then(|()| {
                // SAFETY: the vector owns these bytes, and from here on neither moves nor frees them.
                relaxed(|| unsafe { register(host, bytes) })
            });
        let address = match registered {
            Ok(address) => address,
            Err(error) => return Err(Rejected::new(error.requesting(bytes), elements)),
        };
        // The vector leaks unless HIP lets go of it.
        let elements = ManuallyDrop::new(elements);
        let resource = Resource::releasing(context, Reach::All, bytes, move || {
            // SAFETY: we registered it, and a resource is released only once it is unused.
            unsafe { result::memory::unregister_host(host.raw()) }?;
            drop(ManuallyDrop::into_inner(elements));
            Ok(())
        });
        let mapped = HipSlice::from_parts(&self.default_stream(), resource, address, len);
        Ok(PinnedHostSlice { mapped, host })
    }
}

/// Registers host memory, and returns where devices see it.
unsafe fn register(host: DeviceAddress, bytes: usize) -> Result<DeviceAddress> {
    let flags = sys::hipHostRegisterPortable | sys::hipHostRegisterMapped;
    // SAFETY: the caller owns the memory, and after a failure it is no longer registered.
    unsafe {
        result::memory::register_host(host.raw(), bytes, flags)?;
        let mapped = result::memory::host_device_pointer(host.raw()).map(Into::into);
        mapped.inspect_err(|_| drop(result::memory::unregister_host(host.raw())))
    }
}

impl<T> PinnedHostSlice<T> {
    #[inline]
    fn region(&self) -> Region<'_, T> {
        self.mapped.region()
    }

    shared_methods!('_);
    exclusive_methods!();
}

impl<T: Pod> PinnedHostSlice<T> {
    /// The elements, once the work that writes them has finished.
    ///
    /// # Errors
    ///
    /// If a kernel faulted.
    pub fn as_slice(&self) -> Result<HostRef<'_, T>> {
        // SAFETY: `host` is the host's address of initialised elements.
        unsafe { HostRef::new(self.region(), self.host) }
    }

    /// The elements, once all work that uses them has finished.
    ///
    /// # Errors
    ///
    /// If a kernel faulted.
    pub fn as_mut_slice(&mut self) -> Result<HostMut<'_, T>> {
        // SAFETY: this is the host's address of the initialised elements, and the borrow is exclusive.
        unsafe { HostMut::new(self.region(), self.host) }
    }

    /// The host's address of the elements, once the work that writes them has finished.
    ///
    /// # Errors
    ///
    /// If a kernel faulted.
    pub fn as_ptr(&self) -> Result<*const T> {
        Ok(self.as_slice()?.as_ptr())
    }

    /// The host's address of the elements, once all work that uses them has finished.
    ///
    /// # Errors
    ///
    /// If a kernel faulted.
    pub fn as_mut_ptr(&mut self) -> Result<*mut T> {
        Ok(self.as_mut_slice()?.as_mut_ptr())
    }
}

buffer_traits!(mut PinnedHostSlice);
