use crate::DeviceAddress;

/// Where a device's buffers come from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "mem_pool")]
pub enum AllocationMode {
    /// Ranges inside large segments from `hipMalloc`, with the memory of dropped buffers kept for reuse. Sizes
    /// are rounded up to a multiple of 512 bytes.
    #[default]
    Cached,
    /// `hipMalloc` of the exact size, so that memory checkers see every overrun. Setting
    /// `ROCM_RS_NO_CACHE=1` forces this mode.
    Uncached,
    /// The driver's pool, through `hipMallocAsync`. ROCm 6.3 to 7.2 have reported faults in it.
    /// One is in running out, so the last 256 MiB of the device come from `hipMalloc`.
    /// Other devices cannot use its buffers, not even in a copy.
    DriverPool,
    /// Like [`Cached`](Self::Cached), but buffers of over 1 MiB lie in one stretch of virtual memory, whose pages
    /// are mapped as they are needed. Any free page can go back to the driver, so it holds less beyond what
    /// is live. ROCm's virtual memory has had more faults than `hipMalloc`, and mapping a page takes longer.
    #[doc(alias = "expandable_segments")]
    Virtual,
}

/// The range of the allocator's heap that a buffer has.
#[derive(Clone, Copy)]
pub(crate) struct DeviceMemory {
    pub(crate) address: DeviceAddress,
    pub(crate) bytes: usize,
    /// How its segment was allocated.
    pub(crate) mode: AllocationMode,
    /// Whether other devices can be given access to it.
    pub(crate) is_shareable: bool,
    /// The timeline that allocated it.
    pub(crate) home: u64,
    /// Its number in the heap.
    pub(crate) range: usize,
}
