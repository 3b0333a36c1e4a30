//! Where this thread is.
//!
//! On the host these describe a launch of one thread, so a function that uses them can be tested there.

use crate::{Dim3, block, sys};

/// Its position in its block: HIP's `threadIdx`.
#[inline]
#[doc(alias = "threadIdx", alias = "workitem_id")]
pub fn in_block() -> Dim3 {
    Dim3::from_fn(sys::thread_index)
}

/// Its position among all threads of the launch.
#[inline]
#[doc(alias = "global_id")]
pub fn in_grid() -> Dim3 {
    // The hardware counts a launch's threads in 32 bits along each axis, so nothing wraps.
    Dim3::from_fn(|axis| {
        let start = sys::block_index(axis).wrapping_mul(sys::block_size(axis));
        start.wrapping_add(sys::thread_index(axis))
    })
}

/// How many threads the launch has along each axis.
#[inline]
#[doc(alias = "global_size")]
pub fn count() -> Dim3 {
    Dim3::from_fn(|axis| sys::block_count(axis).wrapping_mul(sys::block_size(axis)))
}

/// Its number in its block, counting along x first. Consecutive ranks form a wave.
#[inline]
pub fn rank() -> usize {
    let (at, size) = (in_block(), block::size());
    (at.z * size.y + at.y) * size.x + at.x
}
