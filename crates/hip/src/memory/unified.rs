use std::ffi::{c_int, c_uint};
use std::iter::once;

use bytemuck::Pod;

use super::{DeviceAddress, HipSlice, HostMut, HostRef, Region};
use crate::device::free_for_all_devices;
use crate::order::{Reach, Resource, Role};
use crate::sys::{self, hipError_t, hipMemoryAdvise};
use crate::thread::relaxed;
use crate::{CaptureError, HipContext, HipStream, Result, result};

/// A buffer that the host and every device can use, which the driver moves to whichever does. HIP calls
/// this managed memory.
///
/// Host access waits for the work that uses the buffer.
///
/// ```
/// use hip::Location;
///
/// let ctx = hip::HipContext::new(0)?;
/// let stream = ctx.new_stream()?;
/// let mut shared = ctx.alloc_unified::<u32>(4)?;
/// shared.as_mut_slice()?[0] = 1;
/// shared.prefetch(&stream, Location::Device(&ctx))?;
/// stream.fill(&mut shared.slice_mut(2..), 7)?;
/// assert_eq!(*shared.as_slice()?, [1, 0, 7, 7]);
/// # Ok::<(), hip::Error>(())
/// ```
#[doc(alias = "UnifiedSlice", alias = "managed")]
pub struct HipUnifiedSlice<T> {
    memory: HipSlice<T>,
    attachment: MemAttachFlags,
}

/// Who is expected to use a unified buffer. It is a hint: ordering does not depend on it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemAttachFlags {
    /// Any stream.
    #[default]
    Global,
    /// The host.
    Host,
    /// One stream.
    Single,
}

/// Where unified memory can reside.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Location<'a> {
    /// In the host's memory.
    Host,
    /// In a device's memory.
    Device(&'a HipContext),
}

/// A hint on how a unified buffer is used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Advice<'a> {
    /// It is seldom written, so each reader may keep a copy.
    ReadMostly,
    /// It should stay here.
    PreferredLocation(Location<'a>),
    /// It should stay mapped for this user.
    AccessedBy(Location<'a>),
}

impl MemAttachFlags {
    fn raw(self) -> c_uint {
        match self {
            Self::Global => sys::hipMemAttachGlobal,
            Self::Host => sys::hipMemAttachHost,
            Self::Single => sys::hipMemAttachSingle,
        }
    }
}

impl Location<'_> {
    fn raw(self) -> c_int {
        match self {
            Self::Host => sys::hipCpuDeviceId,
            Self::Device(context) => context.hip_device(),
        }
    }
}

impl HipContext {
    /// A unified buffer of `len` zeroed elements.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory), or if the size overflows. HIP 7 also
    /// refuses during a capture: that is [`CaptureError::InProgress`].
    pub fn alloc_unified<T: Pod>(&self, len: usize) -> Result<HipUnifiedSlice<T>> {
        let (context, attachment) = (self.shared(), MemAttachFlags::Global);
        let memory = self.default_stream().allocate_with(len, |bytes| {
            self.deferred().relieve(self)?;
            let malloc = || result::memory::malloc_managed(bytes, attachment.raw());
            let pointer = self.with_room(|| relaxed(malloc));
            let address = DeviceAddress::from(pointer.map_err(|error| match error.status() {
                Some(hipError_t::hipErrorStreamCaptureUnsupported) => {
                    CaptureError::InProgress.into()
                }
                _ => error.requesting(bytes),
            })?);
            // SAFETY: the allocation is this large, and nothing else knows of it.
            unsafe { address.as_ptr::<u8>().write_bytes(0, bytes) };
            // SAFETY: the memory is ours, and a resource is released only once it is unused.
            let free = move || unsafe { result::memory::free(address.raw()) };
            let free = move || free_for_all_devices(address, free);
            let resource = Resource::releasing(context, Reach::All, bytes, free);
            Ok((resource, address))
        })?;
        Ok(HipUnifiedSlice { memory, attachment })
    }
}

impl<T> HipUnifiedSlice<T> {
    #[inline]
    fn region(&self) -> Region<'_, T> {
        self.memory.region()
    }

    shared_methods!('_);
    exclusive_methods!();

    /// What was last given to [`attach`](Self::attach).
    pub fn attach_mode(&self) -> MemAttachFlags {
        self.attachment
    }

    /// Says who uses the buffer from this point of `stream` on.
    ///
    /// ```
    /// # use hip::MemAttachFlags;
    /// # let ctx = hip::HipContext::new(0)?;
    /// # let stream = ctx.new_stream()?;
    /// let mut shared = ctx.alloc_unified::<u8>(64)?;
    /// shared.attach(&stream, MemAttachFlags::Single)?;
    /// assert_eq!(shared.attach_mode(), MemAttachFlags::Single);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the stream is being captured, or is the default stream and `flags` is `Single`.
    #[doc(alias = "check_device_access")]
    pub fn attach(&mut self, stream: &HipStream, flags: MemAttachFlags) -> Result<()> {
        let uses = once(self.region().use_as(Role::Write));
        let slot = stream.timeline.begin_uncaptured("attaching memory", uses)?;
        if self.num_bytes() != 0 {
            // SAFETY: the stream is alive, and the address is the start of a managed allocation.
            unsafe { result::memory::attach_async(slot.raw(), self.address().raw(), flags.raw()) }?;
        }
        drop(slot);
        self.attachment = flags;
        Ok(())
    }

    /// Queues moving the buffer to `location`.
    ///
    /// # Errors
    ///
    /// If the stream is being captured, or the device cannot migrate memory.
    pub fn prefetch(&self, stream: &HipStream, location: Location<'_>) -> Result<()> {
        if self.num_bytes() == 0 {
            return Ok(());
        }
        let mut work = stream.work();
        let address = work.read(self).cast();
        work.not_capturable("prefetching");
        // SAFETY: the range is a managed allocation, which the work keeps alive.
        work.submit_blocking(|raw| unsafe {
            result::memory::prefetch_async(address, self.num_bytes(), location.raw(), raw)
        })
    }

    /// Gives the driver a hint.
    ///
    /// ```
    /// # let ctx = hip::HipContext::new(0)?;
    /// let weights = ctx.alloc_unified::<f32>(1024)?;
    /// weights.advise(hip::Advice::ReadMostly)?;
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the device cannot migrate memory.
    pub fn advise(&self, advice: Advice<'_>) -> Result<()> {
        self.set_advice(advice, true)
    }

    /// Takes a hint back.
    ///
    /// # Errors
    ///
    /// If the device cannot migrate memory.
    pub fn clear_advice(&self, advice: Advice<'_>) -> Result<()> {
        self.set_advice(advice, false)
    }

    fn set_advice(&self, advice: Advice<'_>, holds: bool) -> Result<()> {
        use hipMemoryAdvise as Raw;

        let (set, unset, location) = match advice {
            Advice::ReadMostly => (
                Raw::hipMemAdviseSetReadMostly,
                Raw::hipMemAdviseUnsetReadMostly,
                Location::Device(self.context()),
            ),
            Advice::PreferredLocation(location) => (
                Raw::hipMemAdviseSetPreferredLocation,
                Raw::hipMemAdviseUnsetPreferredLocation,
                location,
            ),
            Advice::AccessedBy(location) => (
                Raw::hipMemAdviseSetAccessedBy,
                Raw::hipMemAdviseUnsetAccessedBy,
                location,
            ),
        };
        self.context().bind_to_thread()?;
        let (address, bytes) = (self.address().raw(), self.num_bytes());
        if bytes == 0 {
            return Ok(());
        }
        let advice = if holds { set } else { unset };
        // SAFETY: the range is a live managed allocation.
        relaxed(|| unsafe { result::memory::advise(address, bytes, advice, location.raw()) })
    }
}

impl<T: Pod> HipUnifiedSlice<T> {
    /// The elements, once the work that writes them has finished.
    ///
    /// # Errors
    ///
    /// If a kernel faulted.
    #[doc(alias = "check_host_access")]
    pub fn as_slice(&self) -> Result<HostRef<'_, T>> {
        // SAFETY: the host sees the initialised elements at the device's address.
        unsafe { HostRef::new(self.region(), self.address()) }
    }

    /// The elements, once all work that uses them has finished.
    ///
    /// # Errors
    ///
    /// If a kernel faulted.
    pub fn as_mut_slice(&mut self) -> Result<HostMut<'_, T>> {
        // SAFETY: the host can reach managed memory, it is initialised, and the borrow is exclusive.
        unsafe { HostMut::new(self.region(), self.address()) }
    }
}

buffer_traits!(mut HipUnifiedSlice);
