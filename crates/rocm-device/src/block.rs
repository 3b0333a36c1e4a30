//! This thread's block, which AMD calls a workgroup.

use crate::{Dim3, sys};

/// Its position in the grid: HIP's `blockIdx`.
#[inline]
#[doc(alias = "blockIdx", alias = "workgroup_id")]
pub fn index() -> Dim3 {
    Dim3::from_fn(sys::block_index)
}

/// Its threads along each axis: HIP's `blockDim`.
#[inline]
#[doc(alias = "blockDim")]
pub fn size() -> Dim3 {
    Dim3::from_fn(sys::block_size)
}

/// The grid's blocks along each axis: HIP's `gridDim`.
#[inline]
#[doc(alias = "gridDim")]
pub fn count() -> Dim3 {
    Dim3::from_fn(sys::block_count)
}

/// The position of its first thread among all threads of the launch.
#[inline]
pub fn corner() -> Dim3 {
    // The hardware counts a launch's threads in 32 bits along each axis, so nothing wraps.
    Dim3::from_fn(|axis| sys::block_index(axis).wrapping_mul(sys::block_size(axis)))
}

/// How many threads it has in all.
#[inline]
pub fn threads() -> usize {
    let Dim3 { x, y, z } = size();
    x * y * z
}

/// Waits for the block's other threads, and sees all that they wrote before they came here.
///
/// Threads that have returned or panicked are not waited for. If the others do not all make the same calls,
/// one may pass early and read older values, but nothing races or hangs.
#[inline]
#[doc(alias = "__syncthreads", alias = "sync_threads")]
pub fn barrier() {
    // SAFETY: nothing is written between the two.
    unsafe { between_barriers(|| {}) }
}

/// One barrier of the hardware, where [`barrier`] takes two.
///
/// # Safety
///
/// Every thread of the block that still runs must make this same call, at the same point.
#[inline]
pub unsafe fn uniform_barrier() {
    // SAFETY: all waves pass it together, so they stay in the same phase.
    unsafe { sys::barrier() }
}

/// Runs `write` while no wave of the block runs anything else than such a closure.
///
/// The hardware matches each wave's nth barrier with the others' nth, wherever in the code they stand.
/// Safe code passes barriers only in these pairs. So however threads diverge, all waves are between the
/// two of a pair at once, or all are outside one.
///
/// # Safety
///
/// `write` must not panic or wait, and may only write shared memory that no other thread writes.
#[inline(always)]
pub(crate) unsafe fn between_barriers(write: impl FnOnce()) {
    // SAFETY: they come as a pair.
    unsafe { sys::barrier() };
    write();
    // SAFETY: this completes the pair.
    unsafe { sys::barrier() };
}
