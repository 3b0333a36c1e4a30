use std::sync::atomic::Ordering;

use super::stats::MemoryStats;
use crate::device::Reservation;
use crate::sys::hipMemPoolAttr;
use crate::thread::lock;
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
        lock(&self.allocator().store).stats()
    }

    /// Starts measuring the peaks of [`MemoryStats`] afresh.
    pub fn reset_peak_memory(&self) {
        lock(&self.allocator().store).reset_peaks();
    }

    /// The limit on [`MemoryStats::reserved_bytes`], if there is one.
    pub fn memory_limit(&self) -> Option<usize> {
        lock(&self.allocator().store).limit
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
        lock(&self.allocator().store).limit = bytes;
    }

    /// Lets the allocator hold `bytes` more than one and a half times the peak of live buffers. The default is 32 MiB.
    ///
    /// Once it holds that much, a stream takes memory that another is still using, and its work waits for that
    /// stream's. So a larger allowance lets streams overlap whose large buffers are dropped as soon as they are used.
    ///
    /// ```standalone_crate
    /// hip::HipContext::new(0)?.set_cache_allowance(2 << 30);
    /// # Ok::<(), hip::Error>(())
    /// ```
    pub fn set_cache_allowance(&self, bytes: usize) {
        lock(&self.allocator().store).allowance = Some(bytes);
    }

    /// Where buffers come from.
    pub fn allocation_mode(&self) -> AllocationMode {
        lock(&self.allocator().store).mode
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
    /// [`Error::NotSupported`] if the driver has no pool, or no virtual memory.
    pub fn set_allocation_mode(&self, mode: AllocationMode) -> Result<()> {
        if self.allocator().never_cache {
            return Ok(());
        }
        match mode {
            AllocationMode::DriverPool => self.prepare_pool()?,
            AllocationMode::Virtual => drop(Reservation::page_size_of(self)?),
            AllocationMode::Cached | AllocationMode::Uncached => {}
        }
        let mut store = lock(&self.allocator().store);
        store.pool_was_used |= mode == AllocationMode::DriverPool;
        if std::mem::replace(&mut store.mode, mode) != mode {
            store.release_all_idle(self.shared());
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
        self.allocator().trim(self.shared())?;
        let counts = &mut lock(&self.allocator().store).counts;
        counts.peak_live = counts.live;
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
