use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use super::{DeviceAddress, HipSlice};
use crate::device::Context;
use crate::extent::Extent;
use crate::order::{Reach, Resource, Retained};
use crate::sys::{self, hipExternalMemory_t, hipExternalMemoryHandleType};
use crate::thread::{RawHandle, relaxed};
use crate::{Error, HipContext, Rejected, Result, result};

/// Device memory that another API, such as Vulkan, exported.
pub struct ExternalMemory {
    import: Retained<Import>,
    size: usize,
}

/// External memory that has been mapped, which is a buffer like any other.
pub type MappedBuffer = HipSlice<u8>;

struct Import {
    context: Context,
    raw: RawHandle<hipExternalMemory_t>,
    /// HIP does not close it.
    _file: File,
}

impl Drop for Import {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and its mapping, which holds a reference, is gone.
        self.context
            .record_err(unsafe { result::memory::destroy_external(self.raw.0) });
    }
}

impl HipContext {
    /// Imports the `size` bytes that `file` stands for: an opaque file descriptor, or on Windows
    /// an opaque NT handle.
    ///
    /// ```no_run
    /// # let ctx = hip::HipContext::new(0)?;
    /// # let stream = ctx.new_stream()?;
    /// # let exported = tempfile::tempfile()?;
    /// # exported.set_len(4096)?;
    /// // SAFETY: the descriptor stands for 4096 bytes, which their exporter leaves alone.
    /// let memory = unsafe { ctx.import_external_memory(exported, 4096) }?;
    /// let mut buffer = memory.map_all()?;
    /// stream.fill(&mut buffer, 1)?;
    /// assert_eq!(stream.clone_dtoh(&buffer)?, [1; 4096]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `size` is zero, or HIP cannot import the memory.
    ///
    /// # Safety
    ///
    /// `file` must stand for at least `size` bytes of this device's memory. Nothing here can order
    /// the exporter's accesses, so the caller must keep them from conflicting with ours.
    pub unsafe fn import_external_memory(&self, file: File, size: usize) -> Result<ExternalMemory> {
        if size == 0 {
            return Err(Error::invalid("external memory cannot be empty"));
        }
        let mut description = sys::hipExternalMemoryHandleDesc {
            size: size as u64,
            ..Default::default()
        };
        #[cfg(unix)]
        {
            description.type_ = hipExternalMemoryHandleType::hipExternalMemoryHandleTypeOpaqueFd;
            description.handle.fd = std::os::fd::AsRawFd::as_raw_fd(&file);
        }
        #[cfg(windows)]
        {
            description.type_ = hipExternalMemoryHandleType::hipExternalMemoryHandleTypeOpaqueWin32;
            description.handle.win32.handle =
                std::os::windows::io::AsRawHandle::as_raw_handle(&file);
        }
        self.deferred().relieve(self)?;
        // SAFETY: the file is open, and the caller vouches for what it stands for.
        let raw = relaxed(|| unsafe { result::memory::import_external(&description) })?;
        let import = Import {
            context: self.shared(),
            raw: RawHandle(raw),
            _file: file,
        };
        let import = Retained::new(self, import);
        Ok(ExternalMemory { import, size })
    }
}

impl ExternalMemory {
    /// The device that the memory is on.
    pub fn context(&self) -> &Arc<HipContext> {
        self.import.context
    }

    /// The size in bytes.
    pub fn num_bytes(&self) -> usize {
        self.size
    }

    /// The raw handle, valid while this value or its mapping lives.
    pub fn hip_external_memory(&self) -> hipExternalMemory_t {
        self.import.raw.0
    }

    /// Maps all of the memory.
    ///
    /// # Errors
    ///
    /// If HIP cannot map it. The error holds the memory.
    pub fn map_all(self) -> Result<MappedBuffer, Rejected<Self>> {
        let all = 0..self.size;
        self.map_range(all)
    }

    /// Maps these bytes. It consumes the import, since two mappings could alias.
    ///
    /// # Errors
    ///
    /// If the range is empty or out of bounds, or HIP cannot map it. The error holds the memory.
    pub fn map_range(self, range: Range<usize>) -> Result<MappedBuffer, Rejected<Self>> {
        let address = match self.map(&range) {
            Ok(address) => address,
            Err(error) => return Err(Rejected::new(error, self)),
        };
        let (context, import, len) = (self.import.context, self.import, range.len());
        let resource = Resource::releasing(context, Reach::Owner, len, move || {
            let _outlives_its_mapping = import;
            // SAFETY: the mapping is ours, and a resource is released only once it is unused.
            unsafe { result::memory::free(address.raw()) }
        });
        let (stream, start) = (context.default_stream(), address.byte_add(range.start));
        Ok(HipSlice::from_parts(&stream, resource, start, len))
    }

    fn map(&self, range: &Range<usize>) -> Result<DeviceAddress> {
        if range.is_empty() {
            return Err(Error::invalid("a mapping cannot be empty"));
        }
        Extent::contiguous(range.end).check("the external memory", self.size)?;
        // HIP 6.4 ignores an offset, so the mapping starts at zero.
        let description = sys::hipExternalMemoryBufferDesc {
            size: range.end as u64,
            ..Default::default()
        };
        self.context().bind_to_thread()?;
        // SAFETY: the handle is alive, and the range is inside the memory.
        relaxed(|| unsafe { result::memory::map_external(self.import.raw.0, &description) })
            .map(Into::into)
    }
}

debug_fields! { ExternalMemory as memory: size = memory.size }
