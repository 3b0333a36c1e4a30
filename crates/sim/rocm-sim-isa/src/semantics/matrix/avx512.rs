//! Hosts with vectors of 512 bits, each of which holds a line.

use std::arch::x86_64::*;

use super::host::{Host, run};
use super::line::{Line, SIDE};
use super::{Product, fused};
use crate::semantics::Step;

#[derive(Debug, Clone, Copy)]
pub(super) struct Avx512(());

impl Avx512 {
    pub(super) fn detect() -> Option<Self> {
        let is_present = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl");
        is_present.then_some(Self(()))
    }

    /// A closure has the features of the function in which it is written.
    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
    pub(super) fn step(self, products: Vec<Product>) -> Step {
        fused::step(&products)
            .unwrap_or_else(|| Box::new(move |wave, context| run(self, &products, wave, context)))
    }
}

/// The values of the low and of the high `f16` of `words`.
#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
pub(super) fn widen(words: __m512i) -> [__m512; 2] {
    let evens_then_odds: [u16; 32] = std::array::from_fn(|at| (at % 16 * 2 + at / 16) as u16);
    let halves = _mm512_permutexvar_epi16(load_bits(&bytemuck::cast(evens_then_odds)), words);
    [
        _mm512_cvtph_ps(_mm512_castsi512_si256(halves)),
        _mm512_cvtph_ps(_mm512_extracti64x4_epi64::<1>(halves)),
    ]
}

#[inline]
#[target_feature(enable = "avx512f")]
pub(super) fn load_bits(line: &Line<u32>) -> __m512i {
    _mm512_castps_si512(load(bytemuck::cast_ref(line)))
}

#[inline]
#[target_feature(enable = "avx512f")]
fn load(line: &Line<f32>) -> __m512 {
    // SAFETY: a line is as long as a vector.
    unsafe { _mm512_loadu_ps(line.as_ptr()) }
}

#[inline]
#[target_feature(enable = "avx512f")]
pub(super) fn store(line: &mut Line<f32>, values: __m512) {
    // SAFETY: a line is as long as a vector.
    unsafe { _mm512_storeu_ps(line.as_mut_ptr(), values) }
}

impl Host for Avx512 {
    #[inline(always)]
    fn widen(self, words: &Line<u32>, halves: &mut [Line<f32>; 2]) {
        // SAFETY: `self` proves that the processor has the features.
        unsafe {
            let [low, high] = widen(load_bits(words));
            store(&mut halves[0], low);
            store(&mut halves[1], high);
        }
    }

    #[inline(always)]
    fn multiply(self, a: &[Line<f32>], b: &[Line<f32>], sums: &mut [Line<f32>; SIDE]) {
        // SAFETY: `self` proves that the processor has the features.
        unsafe {
            let mut partial = [_mm512_setzero_ps(); SIDE];
            for (partial, sum) in partial.iter_mut().zip(&*sums) {
                *partial = load(sum);
            }
            for (column, line) in a.iter().zip(b) {
                let line = load(line);
                for (partial, &factor) in partial.iter_mut().zip(column) {
                    *partial = _mm512_fmadd_ps(_mm512_set1_ps(factor), line, *partial);
                }
            }
            for (&partial, sum) in partial.iter().zip(sums) {
                store(sum, partial);
            }
        }
    }
}
