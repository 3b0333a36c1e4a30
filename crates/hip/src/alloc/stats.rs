/// What a device's allocator holds. Sizes are those after rounding.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// The bytes in buffers that are alive, or that a graph uses.
    pub allocated_bytes: usize,
    /// The most that `allocated_bytes` has been since [`HipContext::reset_peak_memory`](crate::HipContext::reset_peak_memory).
    pub peak_allocated_bytes: usize,
    /// The part of `allocated_bytes` that graphs keep for buffers which were dropped during their capture.
    pub graph_bytes: usize,
    /// The bytes taken from the driver: those allocated, cached, and not yet freed.
    pub reserved_bytes: usize,
    /// The most that `reserved_bytes` has been since [`HipContext::reset_peak_memory`](crate::HipContext::reset_peak_memory).
    pub peak_reserved_bytes: usize,
    /// How many buffers are allocated.
    pub live_allocations: usize,
    /// How many allocations the cache has served.
    pub cache_hits: u64,
    /// How often memory has been taken from the driver.
    pub driver_allocations: u64,
    /// How often memory has gone back to the driver.
    pub driver_frees: u64,
}
