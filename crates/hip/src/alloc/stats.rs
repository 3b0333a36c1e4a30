/// What a device's allocator holds. Sizes are those of blocks, after rounding.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// The bytes in buffers that are alive, or that a graph uses.
    pub allocated_bytes: usize,
    /// The most that `allocated_bytes` has been since [`HipContext::reset_peak_memory`](crate::HipContext::reset_peak_memory).
    pub peak_allocated_bytes: usize,
    /// The bytes taken from the driver: those allocated, cached, and not yet freed.
    pub reserved_bytes: usize,
    /// How many blocks are allocated.
    pub live_allocations: usize,
    /// How many allocations the cache has served.
    pub cache_hits: u64,
    /// How many allocations the driver has served.
    pub driver_allocations: u64,
}

impl MemoryStats {
    #[inline]
    pub(super) fn reuse(&mut self, bytes: usize) {
        self.cache_hits += 1;
        self.hand_out(bytes);
    }

    #[inline]
    pub(super) fn hand_out(&mut self, bytes: usize) {
        self.live_allocations += 1;
        self.allocated_bytes += bytes;
        self.peak_allocated_bytes = self.peak_allocated_bytes.max(self.allocated_bytes);
    }

    #[inline]
    pub(super) fn take_back(&mut self, bytes: usize) {
        self.live_allocations -= 1;
        self.allocated_bytes -= bytes;
    }

    pub(super) fn unreserve(&mut self, bytes: usize) {
        self.reserved_bytes -= bytes;
    }
}
