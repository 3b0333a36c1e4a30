//! Keeps memory free for what ROCm allocates by itself, since it ends the process if it cannot.

use std::sync::atomic::{AtomicU64, Ordering};

use hip::HipContext;
use hip::interop::make_room;

use crate::Result;

/// Holds the kernels that one operation may load. rocBLAS 7.2's largest set is about 11 MiB.
const FOR_KERNELS: usize = 32 << 20;
/// With this much free, all of rocBLAS's kernels fit.
const PLENTY: usize = 512 << 20;

/// Watches that HIP can load a kernel on its first launch, and would not crash.
///
/// Asking the driver is slow, so while memory is plentiful it is asked only after an allocation.
#[derive(Default)]
pub(crate) struct Room {
    /// The allocator's count of driver allocations when there last was plenty. It is never 0 once
    /// a handle has its workspace.
    plenty_at: AtomicU64,
}

impl Room {
    #[inline]
    pub(crate) fn require(&self, context: &HipContext) -> Result<()> {
        let allocations = context.memory_stats().driver_allocations;
        if self.plenty_at.load(Ordering::Relaxed) != allocations
            && make_room(context, "the loader of rocBLAS's kernels", FOR_KERNELS)? >= PLENTY
        {
            self.plenty_at.store(allocations, Ordering::Relaxed);
        }
        Ok(())
    }
}
