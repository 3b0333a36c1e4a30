//! What happens when the driver has no more memory.

use super::allocator::Allocator;
use crate::device::Context;
use crate::error::MemoryUsage;
use crate::thread::{check_unrestricted, lock, relaxed};
use crate::{Error, HipContext, Result, result};

/// How often to trim for one request while other threads keep filling the cache again.
const MOST_TRIMS: usize = 100;

impl Allocator {
    /// Repeats `attempt`, trimming in between, until it has not run out of memory or nothing is left to give back.
    /// It is told whether a trim has come before.
    pub(super) fn insist<R>(
        &self,
        context: &HipContext,
        mut attempt: impl FnMut(bool) -> Result<R>,
    ) -> Result<R> {
        let mut trims = 0;
        loop {
            let frees = lock(&self.store).counts.driver_frees;
            let outcome = attempt(trims > 0);
            let Err(Error::OutOfMemory { .. }) = outcome else {
                return outcome;
            };
            // The first trim also destroys what has been dropped, which the store does not know of.
            let may_succeed = trims == 0 || {
                let (_growing, mut store) = (lock(&self.growing), lock(&self.store));
                store.counts.driver_frees != frees || store.has_spares()
            };
            if !may_succeed || trims == MOST_TRIMS {
                return outcome;
            }
            tracing::debug!(
                device = context.ordinal(),
                "out of memory: trimming the cache"
            );
            self.trim(context.shared())?;
            trims += 1;
        }
    }

    /// Waits for the device if anything is unused, and gives all that back.
    pub(super) fn trim(&self, context: Context) -> Result<()> {
        context.bind_to_thread()?;
        context.staging().release();
        // Destroying a graph returns its buffers to the cache.
        context.deferred().collect(context)?;
        let pool_was_used = {
            let mut store = lock(&self.store);
            store.release_all_idle(context);
            store.pool_was_used
        };
        context.deferred().collect(context)?;
        context.bind_to_thread()?;
        if pool_was_used {
            let pool = result::memory::current_pool(context.hip_device())?;
            // SAFETY: the pool is the device's, and only its unused memory goes.
            relaxed(|| unsafe { result::memory::trim_pool(pool, 0) })?;
        }
        Ok(())
    }

    /// Adds to an out-of-memory error where the device's memory is.
    pub(crate) fn explain(&self, context: &HipContext, mut error: Error) -> Error {
        if let Error::OutOfMemory { usage, .. } = &mut error
            && result::device::set_current(context.hip_device()).is_ok()
            && let Ok((free_bytes, total_bytes)) = relaxed(result::memory::info)
        {
            let store = lock(&self.store);
            let stats = store.stats();
            *usage = Some(Box::new(MemoryUsage {
                live_bytes: stats.allocated_bytes,
                cached_bytes: stats.reserved_bytes - stats.allocated_bytes,
                free_bytes,
                total_bytes,
                limit: store.limit,
            }));
        }
        error
    }

    /// Makes a `call` that takes `bytes` from the driver for something outside the heap, trimming and calling
    /// again if it must. They count as allocated, and against the limit, until [`Self::refund`].
    #[allow(dead_code, reason = "growable buffers are about to use it")]
    pub(crate) fn charge<R>(
        &self,
        context: &HipContext,
        bytes: usize,
        mut call: impl FnMut() -> Result<R>,
    ) -> Result<R> {
        check_unrestricted()?;
        context.recycler().get_or_init(|| context.allocator());
        if lock(&self.store).make_way_for_charge(context.shared(), bytes) {
            context.deferred().hurry(context);
        }
        let attempt = |_| {
            self.obtain(bytes, &mut call, |store, obtained| {
                store.counts.charged += bytes;
                store.note_peak();
                obtained
            })
        };
        let outcome = self.insist(context, attempt);
        outcome.map_err(|error| self.explain(context, error.requesting(bytes)))
    }

    /// Says that `bytes` which were [charged](Self::charge) have gone back to the driver. It does not call HIP.
    #[allow(dead_code, reason = "growable buffers are about to use it")]
    pub(crate) fn refund(&self, bytes: usize) {
        let counts = &mut lock(&self.store).counts;
        counts.charged -= bytes;
        counts.reserved -= bytes;
        counts.driver_frees += 1;
    }
}
