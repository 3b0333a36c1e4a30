//! Hosts with vectors of 256 bits.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::Product;
use super::host::{Host, run};
use super::line::{Line, SIDE};
use crate::semantics::Step;

#[derive(Debug, Clone, Copy)]
pub(super) struct Avx2(());

impl Avx2 {
    pub(super) fn detect() -> Option<Self> {
        let is_present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c");
        is_present.then_some(Self(()))
    }

    /// A closure has the features of the function in which it is written.
    #[target_feature(enable = "avx2,fma,f16c")]
    pub(super) fn step(self, products: Vec<Product>) -> Step {
        Box::new(move |wave, context| run(self, &products, wave, context))
    }
}

impl Host for Avx2 {
    #[inline(always)]
    fn widen(self, words: &Line<u32>, halves: &mut [Line<f32>; 2]) {
        let [first, second]: [__m256i; 2] = cast(*words);
        for (half, shift) in halves.iter_mut().zip([0, 16]) {
            // SAFETY: `self` proves that the processor has these instructions.
            *half = unsafe {
                let (shift, mask) = (_mm_cvtsi32_si128(shift), _mm256_set1_epi32(0xffff));
                let packed = _mm256_packus_epi32(
                    _mm256_and_si256(_mm256_srl_epi32(first, shift), mask),
                    _mm256_and_si256(_mm256_srl_epi32(second, shift), mask),
                );
                // Packing works within each 128 bits, which leaves the middle quarters exchanged.
                let [low, high]: [__m128i; 2] = cast(_mm256_permute4x64_epi64::<0xd8>(packed));
                cast([_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)])
            };
        }
    }

    #[inline(always)]
    fn multiply(self, a: &[Line<f32>], b: &[Line<f32>], sums: &mut [Line<f32>; SIDE]) {
        // Four rows at a time stay in registers, and hide the latency of the additions.
        for (block, rows) in sums.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            let mut partial: [[__m256; 2]; 4] = cast(*rows);
            for (column, line) in a.iter().zip(b) {
                let [left, right]: [__m256; 2] = cast(*line);
                for (row, sum) in partial.iter_mut().enumerate() {
                    // SAFETY: `self` proves that the processor has these instructions.
                    unsafe {
                        let factor = _mm256_set1_ps(column[block * 4 + row]);
                        sum[0] = _mm256_fmadd_ps(factor, left, sum[0]);
                        sum[1] = _mm256_fmadd_ps(factor, right, sum[1]);
                    }
                }
            }
            *rows = cast(partial);
        }
    }
}
