use crate::sys::hipMemPoolAttr;
use crate::thread::{lock, relaxed};
use crate::{Error, HipContext, Result, result};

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

/// What a device's allocator holds. Sizes are those of blocks, after rounding.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// The bytes in buffers that are alive, or that a graph uses.
    pub allocated_bytes: usize,
    /// The most that `allocated_bytes` has been since [`HipContext::reset_peak_memory`].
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

impl HipContext {
    /// What the allocator holds now.
    ///
    /// ```standalone_crate
    /// # let ctx = hip::HipContext::new(0)?;
    /// let buffer = ctx.new_stream()?.alloc_zeros::<u8>(1 << 20)?;
    /// assert_eq!(ctx.memory_stats().allocated_bytes, 1 << 20);
    /// drop(buffer);
    /// assert_eq!(ctx.memory_stats().allocated_bytes, 0);
    /// ctx.trim()?;
    /// assert_eq!(ctx.memory_stats().reserved_bytes, 0);
    /// # Ok::<(), hip::Error>(())
    /// ```
    pub fn memory_stats(&self) -> MemoryStats {
        lock(&self.allocator.state).stats
    }

    /// Starts measuring [`MemoryStats::peak_allocated_bytes`] afresh.
    pub fn reset_peak_memory(&self) {
        let stats = &mut lock(&self.allocator.state).stats;
        stats.peak_allocated_bytes = stats.allocated_bytes;
    }

    /// The limit on [`MemoryStats::reserved_bytes`], if there is one.
    pub fn memory_limit(&self) -> Option<usize> {
        lock(&self.allocator.state).limit
    }

    /// Makes an allocation fail if, even after trimming, more than `bytes` would be reserved.
    ///
    /// ```standalone_crate
    /// # let ctx = hip::HipContext::new(0)?;
    /// # let stream = ctx.new_stream()?;
    /// ctx.set_memory_limit(Some(1 << 20));
    /// assert!(matches!(stream.alloc_zeros::<u8>(2 << 20), Err(hip::Error::OutOfMemory { .. })));
    /// # Ok::<(), hip::Error>(())
    /// ```
    pub fn set_memory_limit(&self, bytes: Option<usize>) {
        lock(&self.allocator.state).limit = bytes;
    }

    /// Where buffers come from.
    pub fn allocation_mode(&self) -> AllocationMode {
        lock(&self.allocator.state).mode
    }

    /// Chooses where buffers come from. Those that exist stay valid.
    ///
    /// ```standalone_crate
    /// # use hip::AllocationMode;
    /// # let ctx = hip::HipContext::new(0)?;
    /// # let stream = ctx.new_stream()?;
    /// ctx.set_allocation_mode(AllocationMode::DriverPool)?;
    /// assert_eq!(stream.clone_dtoh(&stream.alloc_zeros::<u8>(3)?)?, [0; 3]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NotSupported`] if the driver has no pool.
    pub fn set_allocation_mode(&self, mode: AllocationMode) -> Result<()> {
        let mode = if self.allocator.never_cache {
            AllocationMode::Uncached
        } else {
            mode
        };
        if mode == AllocationMode::DriverPool {
            self.prepare_pool()?;
        }
        let mut state = lock(&self.allocator.state);
        state.pool_was_used |= mode == AllocationMode::DriverPool;
        if std::mem::replace(&mut state.mode, mode) != mode {
            state.flush(self.shared());
        }
        Ok(())
    }

    /// Keeps the pool from releasing memory by itself, which has zeroed live buffers.
    fn prepare_pool(&self) -> Result<()> {
        if !self.properties().supports_memory_pools() {
            return Err(Error::NotSupported {
                call: "hipMallocAsync",
            });
        }
        self.bind_to_thread()?;
        let pool = result::memory::current_pool(self.hip_device())?;
        let (attribute, mut threshold) = (hipMemPoolAttr::hipMemPoolAttrReleaseThreshold, u64::MAX);
        // SAFETY: the pool is the device's, and this attribute is a `u64`.
        unsafe { result::memory::set_pool_attribute(pool, attribute, (&raw mut threshold).cast()) }
    }

    /// Gives all unused memory back to the driver, and destroys what has been dropped. If there is
    /// any, it first waits for the device.
    ///
    /// # Errors
    ///
    /// If a kernel faulted.
    #[doc(alias = "empty_cache")]
    pub fn trim(&self) -> Result<()> {
        self.bind_to_thread()?;
        self.staging.release();
        // Destroying a graph returns its buffers to the cache.
        self.deferred.collect(self)?;
        let pool_was_used = {
            let mut state = lock(&self.allocator.state);
            state.flush(self.shared());
            state.pool_was_used
        };
        self.deferred.collect(self)?;
        self.bind_to_thread()?;
        if pool_was_used {
            let pool = result::memory::current_pool(self.hip_device())?;
            // SAFETY: the pool is the device's, and only its unused memory goes.
            relaxed(|| unsafe { result::memory::trim_pool(pool, 0) })?;
        }
        Ok(())
    }
}
