//! Fetches ahead what a loop will load next.
//!
//! A GPU hides the wait for memory behind other waves, and the interpreter cannot. The kernels of
//! libraries move a buffer's base on by the same step in each round, so the next round's loads are known.

use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};

use crate::wave::Row;

/// For some descriptors, the latest base and the step that led to it.
#[derive(Debug, Default)]
pub(in crate::semantics) struct Strides([(u64, u64); 8]);

impl Strides {
    /// Notes the `base` of the descriptor in the registers from `first`, and returns the likely next step.
    #[inline(always)]
    pub(super) fn follow(&mut self, first: u8, base: u64) -> u64 {
        let (latest, step) = &mut self.0[usize::from(first / 4 % 8)];
        if base != *latest {
            (*latest, *step) = (base, base.wrapping_sub(*latest));
        }
        *step
    }
}

/// Asks for every fourth lane's address, as neighbouring lanes mostly share a cache line.
#[inline(always)]
pub(super) fn prefetch(base: u64, offsets: &Row) {
    for &offset in offsets.iter().step_by(4) {
        let address = std::ptr::without_provenance(base.wrapping_add(offset.into()) as usize);
        // SAFETY: every x86-64 processor has the instruction, which may be given any address.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(address) };
    }
}
