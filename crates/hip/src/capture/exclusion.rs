//! The calls that would invalidate any thread's capture.

use std::time::{Duration, Instant};

use super::open::is_this_thread_capturing;
use crate::order::permit::NoCaptures;
use crate::thread::{check_unrestricted, wait_until};
use crate::{CacheConfig, CaptureError, HipContext, Result, result};

/// How long to wait for other threads' captures, which may in turn be waiting for this thread.
const PATIENCE: Duration = Duration::from_secs(5);

impl NoCaptures {
    pub(crate) fn enter() -> Result<Self> {
        check_unrestricted()?;
        // Thread-locals are destroyed in reverse order, and dropping `OPEN` needs HIP's.
        result::device::current()?;
        let (start, mut entered) = (Instant::now(), None);
        if !is_this_thread_capturing() {
            wait_until(|| {
                entered = Self::try_enter();
                entered.is_some() || start.elapsed() > PATIENCE
            });
        }
        entered.ok_or(CaptureError::InProgress.into())
    }
}

impl HipContext {
    /// Waits for all work on the device, then destroys what has been dropped.
    ///
    /// While another thread is capturing, it leaves out streams that this crate has never seen,
    /// since waiting for the whole device would invalidate the capture.
    ///
    /// # Errors
    ///
    /// If a kernel faulted, or this thread is capturing.
    pub fn synchronize(&self) -> Result<()> {
        self.bind_to_thread()?;
        if is_this_thread_capturing() {
            return Err(CaptureError::NotCapturable("waiting for the device").into());
        }
        self.timelines().wait_idle()?;
        if let Some(_no_captures) = NoCaptures::try_enter() {
            self.bind_to_thread()?;
            result::device::synchronize()?;
        }
        self.deferred().collect(self)?;
        self.check_panics()
    }

    /// Sets the device's cache preference.
    ///
    /// ```standalone_crate
    /// # use hip::CacheConfig;
    /// # let ctx = hip::HipContext::new(0)?;
    /// ctx.set_cache_config(CacheConfig::PreferNone)?;
    /// assert_eq!(ctx.get_cache_config()?, CacheConfig::PreferNone);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// While any stream is being captured, which the call would invalidate.
    pub fn set_cache_config(&self, config: CacheConfig) -> Result<()> {
        let _no_captures = NoCaptures::enter()?;
        self.bind_to_thread()?;
        result::device::set_cache_config(config.raw())
    }
}
