use crate::DeviceAddress;

/// Where a device's buffers come from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "mem_pool")]
pub enum AllocationMode {
    /// `hipMalloc`, with dropped buffers kept for reuse. Sizes are rounded up by at most an eighth,
    /// and to at least 512 bytes.
    #[default]
    Cached,
    /// `hipMalloc` of the exact size, so that memory checkers see every overrun. Setting
    /// `ROCM_RS_NO_CACHE=1` forces this mode.
    Uncached,
    /// The driver's pool, through `hipMallocAsync`. ROCm 6.3 to 7.2 have reported faults in it.
    /// One is in running out, so the last 256 MiB of the device come from `hipMalloc`.
    /// Other devices cannot use its buffers, not even in a copy.
    DriverPool,
}

/// One allocation of HIP's. Blocks are never split, so a fault names the right one.
#[derive(Clone, Copy)]
pub(crate) struct DeviceMemory {
    pub(crate) address: DeviceAddress,
    pub(crate) bytes: usize,
    /// The mode that it was allocated in, which decides how it is released.
    pub(crate) mode: AllocationMode,
    /// The timeline that last allocated it.
    pub(crate) home: u64,
}
