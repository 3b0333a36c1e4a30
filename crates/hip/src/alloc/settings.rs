use std::sync::atomic::Ordering;

use super::stats::MemoryStats;
use crate::sys::hipMemPoolAttr;
use crate::thread::{lock, relaxed};
use crate::{AllocationMode, Error, HipContext, Result, result};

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
        lock(&self.allocator().state).stats
    }

    /// Starts measuring [`MemoryStats::peak_allocated_bytes`] afresh.
    pub fn reset_peak_memory(&self) {
        let stats = &mut lock(&self.allocator().state).stats;
        stats.peak_allocated_bytes = stats.allocated_bytes;
    }

    /// The limit on [`MemoryStats::reserved_bytes`], if there is one.
    pub fn memory_limit(&self) -> Option<usize> {
        lock(&self.allocator().state).limit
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
        lock(&self.allocator().state).limit = bytes;
    }

    /// Where buffers come from.
    pub fn allocation_mode(&self) -> AllocationMode {
        lock(&self.allocator().state).mode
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
        if self.allocator().never_cache {
            return Ok(());
        }
        if mode == AllocationMode::DriverPool {
            self.prepare_pool()?;
        }
        let mut state = lock(&self.allocator().state);
        state.pool_was_used |= mode == AllocationMode::DriverPool;
        if std::mem::replace(&mut state.mode, mode) != mode {
            state.flush(self.shared());
        }
        Ok(())
    }

    /// Keeps the pool from releasing memory by itself, which has zeroed live buffers.
    fn prepare_pool(&self) -> Result<()> {
        if !self.properties().supports_memory_pools() {
            let call = "hipMallocAsync";
            return Err(Error::NotSupported { call });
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
        self.staging().release();
        // Destroying a graph returns its buffers to the cache.
        self.deferred().collect(self)?;
        let pool_was_used = {
            let mut state = lock(&self.allocator().state);
            state.flush(self.shared());
            state.pool_was_used
        };
        self.deferred().collect(self)?;
        self.bind_to_thread()?;
        if pool_was_used {
            let pool = result::memory::current_pool(self.hip_device())?;
            // SAFETY: the pool is the device's, and only its unused memory goes.
            relaxed(|| unsafe { result::memory::trim_pool(pool, 0) })?;
        }
        Ok(())
    }

    /// Destroys everything that the process has on the device.
    ///
    /// # Errors
    ///
    /// If HIP fails.
    ///
    /// # Safety
    ///
    /// Nothing made from this context may be alive, other than its default stream. That includes
    /// the streams that [`per_thread_stream`](Self::per_thread_stream) keeps for running threads.
    /// No other thread may be using the device, and no other library may hold anything on it.
    /// The crates of ROCm's libraries keep kernels loaded for good once they have been used.
    pub unsafe fn reset(&self) -> Result<()> {
        self.timelines().wait_idle()?;
        self.streams().drop_helpers();
        self.trim()?;
        self.deferred().wait_for_janitor();
        for timeline in self.timelines().all() {
            timeline.forget_finished_fences();
        }
        self.events().shrink_to(self, 0);
        for peer in &self.peers {
            peer.store(false, Ordering::Release);
        }
        // SAFETY: we have released all that we kept, and the caller promises that nothing else is alive.
        unsafe {
            self.relays().destroy_all()?;
            result::device::reset()
        }
    }
}
