//! Loads of words that lie close together in LDS, as a product's factors do, with one permutation for 16 lanes.

use std::arch::x86_64::*;

use super::is_full;
use crate::decode::fields::File;
use crate::semantics::{Flow, Step};
use crate::wave::{LANES, Row};

/// The bytes that one permutation chooses from.
const WINDOW: usize = 128;

/// A step that fills the register of each of `parts` with the word at its offset from `address`. It leaves to
/// `general` any wave of 64, and one whose lanes are not all in the window that starts at the first.
pub(super) fn load(general: Step, address: u8, file: File, parts: Vec<(u8, u32)>) -> Step {
    if is_x86_feature_detected!("avx512f") {
        // SAFETY: the processor has the feature.
        unsafe { step(general, address, file, parts) }
    } else {
        general
    }
}

#[target_feature(enable = "avx512f")]
fn step(general: Step, address: u8, file: File, parts: Vec<(u8, u32)>) -> Step {
    let reach = parts.iter().map(|part| part.1).max().unwrap_or(0) as usize + WINDOW;
    Box::new(move |wave, context| {
        if wave.is_wave64 || !is_full(wave) {
            return general(wave, context);
        }
        let offsets: &Row = &wave.vgprs[0][address];
        let first = offsets[0];
        let distances = halves(bytemuck::cast_ref(&offsets.0))
            .map(|offsets| _mm512_sub_epi32(offsets, _mm512_set1_epi32(first.cast_signed())));
        let outside = _mm512_set1_epi32(!(WINDOW as i32 - 4));
        let is_near =
            _mm512_test_epi32_mask(_mm512_or_si512(distances[0], distances[1]), outside) == 0;
        let lds = context.lds.0.get(first as usize..first as usize + reach);
        let Some(lds) = lds.filter(|_| is_near) else {
            return general(wave, context);
        };
        for &(dst, offset) in &parts {
            let window = lds[offset as usize..]
                .first_chunk()
                .expect("it is within reach");
            let [low, high] = halves(window);
            let row = &mut wave.file_mut(file)[0][dst];
            for (words, distances) in row
                .as_chunks_mut::<{ LANES / 2 }>()
                .0
                .iter_mut()
                .zip(distances)
            {
                let chosen =
                    _mm512_permutex2var_epi32(low, _mm512_srli_epi32::<2>(distances), high);
                // SAFETY: `words` is as long as a vector.
                unsafe { _mm512_storeu_epi32(words.as_mut_ptr().cast(), chosen) };
            }
        }
        Ok(Flow::Next)
    })
}

#[inline]
#[target_feature(enable = "avx512f")]
fn halves(bytes: &[u8; WINDOW]) -> [__m512i; 2] {
    // SAFETY: a window is as long as two vectors.
    [0, WINDOW / 2].map(|start| unsafe { _mm512_loadu_epi32(bytes[start..].as_ptr().cast()) })
}
