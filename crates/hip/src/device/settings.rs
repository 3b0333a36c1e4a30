use crate::sys::{self, hipDeviceAttribute_t, hipFuncCache_t, hipLimit_t};
use crate::thread::relaxed;
use crate::{HipContext, Result, result};

/// A size in bytes that the runtime sets aside for kernels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// Each thread's stack.
    StackSize,
    /// The buffer of `printf`.
    PrintfFifoSize,
    /// The heap of `malloc`.
    MallocHeapSize,
}

impl Limit {
    fn raw(self) -> hipLimit_t {
        match self {
            Self::StackSize => hipLimit_t::hipLimitStackSize,
            Self::PrintfFifoSize => hipLimit_t::hipLimitPrintfFifoSize,
            Self::MallocHeapSize => hipLimit_t::hipLimitMallocHeapSize,
        }
    }
}

/// How to divide on-chip memory between cache and shared memory. A hint, which AMD devices ignore.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CacheConfig {
    /// No preference.
    #[default]
    PreferNone,
    /// More shared memory.
    PreferShared,
    /// More cache.
    PreferL1,
    /// Equal parts.
    PreferEqual,
}

impl CacheConfig {
    pub(crate) fn raw(self) -> hipFuncCache_t {
        match self {
            Self::PreferNone => hipFuncCache_t::hipFuncCachePreferNone,
            Self::PreferShared => hipFuncCache_t::hipFuncCachePreferShared,
            Self::PreferL1 => hipFuncCache_t::hipFuncCachePreferL1,
            Self::PreferEqual => hipFuncCache_t::hipFuncCachePreferEqual,
        }
    }
}

impl HipContext {
    /// Any of HIP's device attributes. [`properties`](Self::properties) has the common ones.
    ///
    /// ```
    /// use hip::sys::hipDeviceAttribute_t as Attribute;
    /// # let ctx = hip::HipContext::new(0)?;
    /// let lanes = ctx.attribute(Attribute::hipDeviceAttributeWarpSize)?;
    /// assert_eq!(lanes as u32, ctx.properties().warp_size());
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If HIP does not know the attribute.
    pub fn attribute(&self, attribute: hipDeviceAttribute_t) -> Result<i32> {
        self.bind_to_thread()?;
        result::device::attribute(attribute, self.device)
    }

    /// The free and the total memory in bytes. What the allocator has cached is not free.
    ///
    /// # Errors
    ///
    /// If HIP cannot tell.
    pub fn mem_get_info(&self) -> Result<(usize, usize)> {
        self.bind_to_thread()?;
        relaxed(result::memory::info)
    }

    /// The value of `limit`.
    ///
    /// # Errors
    ///
    /// If the device has no such limit.
    pub fn get_limit(&self, limit: Limit) -> Result<usize> {
        self.bind_to_thread()?;
        result::device::limit(limit.raw())
    }

    /// Sets `limit` for kernels launched from now on.
    ///
    /// ```
    /// # use hip::Limit;
    /// # let ctx = hip::HipContext::new(0)?;
    /// ctx.set_limit(Limit::StackSize, 2048)?;
    /// assert_eq!(ctx.get_limit(Limit::StackSize)?, 2048);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the device has no such limit, or `bytes` is out of its range.
    pub fn set_limit(&self, limit: Limit, bytes: usize) -> Result<()> {
        self.bind_to_thread()?;
        relaxed(|| result::device::set_limit(limit.raw(), bytes))
    }

    /// The device's cache preference.
    ///
    /// # Errors
    ///
    /// If HIP cannot tell.
    pub fn get_cache_config(&self) -> Result<CacheConfig> {
        use CacheConfig::{PreferEqual, PreferL1, PreferShared};

        self.bind_to_thread()?;
        let raw = result::device::cache_config()?;
        let mut known = [PreferShared, PreferL1, PreferEqual].into_iter();
        Ok(known.find(|config| config.raw() == raw).unwrap_or_default())
    }

    /// Makes threads that wait for the device sleep rather than spin.
    ///
    /// # Errors
    ///
    /// If HIP refuses.
    pub fn set_blocking_synchronize(&self) -> Result<()> {
        self.bind_to_thread()?;
        result::device::set_flags(sys::hipDeviceScheduleBlockingSync)
    }
}
