//! The threads that execute together: 32 on a Radeon and 64 on an Instinct. CUDA calls them a warp.
//!
//! Only *active* lanes take part in a call. A lane is inactive if it took another branch, has returned, or lies
//! past the end of the block. A shuffle from one gives zero bits.

use core::mem::MaybeUninit;

use bytemuck::Pod;

use crate::{sys, words};

/// How many lanes a wave has. The compiler knows it.
#[inline]
#[doc(alias = "warpSize")]
pub fn size() -> usize {
    sys::wave_size() as usize
}

/// This thread's place in its wave.
#[inline]
pub fn lane() -> usize {
    sys::lane() as usize
}

/// A bit for each active lane whose `vote` is true.
#[inline]
pub fn ballot(vote: bool) -> u64 {
    sys::ballot(vote)
}

/// Whether any active lane's `vote` is true.
#[inline]
pub fn any(vote: bool) -> bool {
    ballot(vote) != 0
}

/// Whether every active lane's `vote` is true.
#[inline]
pub fn all(vote: bool) -> bool {
    !any(!vote)
}

/// The `value` of the lane `from`, modulo the wave's size.
#[inline]
#[doc(alias = "__shfl")]
pub fn shuffle<T: Pod>(value: T, from: usize) -> T {
    words::map(MaybeUninit::new(value), |word| {
        // SAFETY: the value is initialised, and has no padding.
        sys::shuffle(unsafe { word.assume_init() }, from as u32)
    })
}

/// The `value` of the lane whose number differs from this one's in the bits of `mask`.
#[inline]
pub fn shuffle_xor<T: Pod>(value: T, mask: usize) -> T {
    shuffle(value, lane() ^ mask)
}

/// The `value` of the lane `distance` above, or this lane's own if the wave ends before that.
#[inline]
pub fn shuffle_down<T: Pod>(value: T, distance: usize) -> T {
    let from = lane().saturating_add(distance);
    shuffle(value, if from < size() { from } else { lane() })
}

/// The `value` of the lane `distance` below, or this lane's own if there is none.
#[inline]
pub fn shuffle_up<T: Pod>(value: T, distance: usize) -> T {
    shuffle(value, lane().checked_sub(distance).unwrap_or(lane()))
}

/// Combines the `value` of all active lanes, and gives each the result. `combine` should be commutative and
/// associative.
///
/// ```
/// let total = rocm_device::wave::reduce(1.5, |a, b| a + b);
/// # assert_eq!(total, 1.5);
/// ```
#[inline]
pub fn reduce<T: Pod>(value: T, combine: impl Fn(T, T) -> T) -> T {
    let active = ballot(true);
    if active.count_ones() as usize == size() {
        let masks = (0..size().ilog2()).map(|bit| 1 << bit);
        return masks.fold(value, |sum, mask| combine(sum, shuffle_xor(sum, mask)));
    }
    // A tree would lose what has to pass through an inactive lane.
    let lowest = |lanes: u64| shuffle(value, lanes.trailing_zeros() as usize);
    let (mut sum, mut rest) = (lowest(active), active);
    loop {
        rest &= rest.wrapping_sub(1);
        if rest == 0 {
            return sum;
        }
        sum = combine(sum, lowest(rest));
    }
}
