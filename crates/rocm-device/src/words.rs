//! Any plain value as the 32-bit words that the hardware moves.

use core::mem::MaybeUninit;
use core::ptr::copy_nonoverlapping;

use bytemuck::Pod;

/// The value whose words are what `change` makes of those of `value`. A last, short word is padded with zeroes.
#[inline(always)]
pub(crate) fn map<T: Pod>(value: MaybeUninit<T>, change: impl Fn(MaybeUninit<u32>) -> u32) -> T {
    let mut result = T::zeroed();
    let (from, to) = (value.as_ptr().cast::<u8>(), (&raw mut result).cast::<u8>());
    for index in 0..size_of::<T>().div_ceil(4) {
        let start = 4 * index;
        let len = (size_of::<T>() - start).min(4);
        let mut word = MaybeUninit::new(0_u32);
        // SAFETY: `len` bytes from `start` lie inside both values and fit in a word, and any bytes are a `T`.
        unsafe {
            copy_nonoverlapping(from.add(start), word.as_mut_ptr().cast(), len);
            copy_nonoverlapping(change(word).to_ne_bytes().as_ptr(), to.add(start), len);
        }
    }
    result
}
