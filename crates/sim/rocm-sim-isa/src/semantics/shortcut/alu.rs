//! The arithmetic of products that have no matrix instruction, the repacking of factors, and the moves of sums.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Avx2, Chosen, General, by_half, is_full};
use crate::decode::fields::{FIRST_VGPR, Vector};
use crate::number::Type;
use crate::semantics::operand::Scalar;
use crate::semantics::{Flow, Step};
use crate::wave::{LANES, Row};

pub(super) fn shortcut(general: General, name: &str, fields: &Vector, literal: u32) -> Chosen {
    let is_modified = fields.neg | fields.abs | fields.output_scale != 0 || fields.clamp;
    if is_modified || fields.dpp.is_some() || fields.sdwa.is_some() {
        return Err(general);
    }
    let registers = (fields.src).map(|code| u8::try_from(code.checked_sub(FIRST_VGPR)?).ok());
    let dst = fields.dst;
    match (name, registers) {
        ("v_fma_mix_f32", [Some(a), Some(b), Some(c)]) if fields.op_sel_hi == 0b011 => {
            let is_high = [1, 2].map(|source| fields.op_sel & source != 0);
            if is_x86_feature_detected!("avx512f") {
                // SAFETY: the processor has the feature.
                return Ok(unsafe { wide_mixed_fma(general.step, [a, b, c, dst], is_high) });
            }
            let halves = is_high.map(half_selectors);
            Ok(general.unless(
                #[inline(always)]
                move |avx2, wave, _| {
                    (!wave.flushes_f32_denormals()).then_some(())?;
                    by_half(
                        wave.is_wave64,
                        #[inline(always)]
                        |half| {
                            let vgprs = &mut wave.vgprs[half];
                            vgprs[dst] = avx2.mixed_fma([&vgprs[a], &vgprs[b]], halves, &vgprs[c]);
                        },
                    );
                    Some(())
                },
            ))
        }
        ("v_mov_b32", [Some(source), ..]) => Ok(general.unless(
            #[inline(always)]
            move |_, wave, _| {
                by_half(wave.is_wave64, |half| {
                    wave.vgprs[half][dst] = wave.vgprs[half][source]
                });
                Some(())
            },
        )),
        ("v_mov_b32", [None, ..]) => {
            let Some(value) = Scalar::new(fields.src[0], Type::B32, literal) else {
                return Err(general);
            };
            Ok(general.unless(
                #[inline(always)]
                move |_, wave, _| {
                    let word = value.word(wave);
                    by_half(wave.is_wave64, |half| wave.vgprs[half][dst].fill(word));
                    Some(())
                },
            ))
        }
        ("v_perm_b32", [Some(high), Some(low), None]) => {
            let Some(selectors) = Scalar::new(fields.src[2], Type::B32, literal) else {
                return Err(general);
            };
            Ok(general.unless(
                #[inline(always)]
                move |avx2, wave, _| {
                    // Selectors from 8 on stand for constants and signs.
                    let selectors =
                        Some(selectors.word(wave)).filter(|it| it & 0xf8f8_f8f8 == 0)?;
                    by_half(
                        wave.is_wave64,
                        #[inline(always)]
                        |half| {
                            let vgprs = &mut wave.vgprs[half];
                            vgprs[dst] = avx2.permute_bytes(&vgprs[high], &vgprs[low], selectors);
                        },
                    );
                    Some(())
                },
            ))
        }
        _ => Err(general),
    }
}

/// The shortcut of `v_fma_mix_f32` with half as many instructions. Some products do little else.
#[target_feature(enable = "avx512f")]
fn wide_mixed_fma(general: Step, [a, b, c, dst]: [u8; 4], is_high: [bool; 2]) -> Step {
    let [shift_a, shift_b] = is_high.map(|is_high| 16 * i32::from(is_high));
    Box::new(move |wave, context| {
        if !is_full(wave) || wave.flushes_f32_denormals() {
            return general(wave, context);
        }
        for half in wave.halves() {
            let vgprs = &mut wave.vgprs[half];
            for start in [0, LANES / 2] {
                // SAFETY: a row has a whole vector from `start` on.
                let load = |register: u8| unsafe {
                    _mm512_loadu_epi32(vgprs[register][start..].as_ptr().cast())
                };
                let widen = |register, shift| {
                    let words = _mm512_srlv_epi32(load(register), _mm512_set1_epi32(shift));
                    _mm512_cvtph_ps(_mm512_cvtepi32_epi16(words))
                };
                let sums = _mm512_fmadd_ps(
                    widen(a, shift_a),
                    widen(b, shift_b),
                    _mm512_castsi512_ps(load(c)),
                );
                // SAFETY: a row has a whole vector from `start` on.
                unsafe { _mm512_storeu_ps(vgprs[dst][start..].as_mut_ptr().cast(), sums) };
            }
        }
        Ok(Flow::Next)
    })
}

/// Selects the low or the high halves of four words.
fn half_selectors(is_high: bool) -> [u8; 8] {
    [0, 1, 4, 5, 8, 9, 12, 13].map(|byte| byte + 2 * u8::from(is_high))
}

impl Avx2 {
    /// `a · b + c`, where `halves` select the `f16` of each word of `a` and of `b`.
    #[inline(always)]
    fn mixed_fma(self, [a, b]: [&Row; 2], halves: [[u8; 8]; 2], c: &Row) -> Row {
        let (a, b): ([__m256i; 4], [__m256i; 4]) = (cast(a.0), cast(b.0));
        let mut sums: [__m256; 4] = cast(c.0);
        for (index, sum) in sums.iter_mut().enumerate() {
            let (a, b) = (
                self.widen(a[index], halves[0]),
                self.widen(b[index], halves[1]),
            );
            // SAFETY: `self` proves that the processor has the instruction.
            *sum = unsafe { _mm256_fmadd_ps(a, b, *sum) };
        }
        Row(cast(sums))
    }

    #[inline(always)]
    fn widen(self, words: __m256i, selectors: [u8; 8]) -> __m256 {
        // SAFETY: `self` proves that the processor has these instructions.
        unsafe {
            let halves = _mm256_shuffle_epi8(words, _mm256_set1_epi64x(cast(selectors)));
            let together = _mm256_permute4x64_epi64::<0b1000>(halves);
            _mm256_cvtph_ps(_mm256_castsi256_si128(together))
        }
    }

    /// Each byte of `selectors`, which is below 8, chooses one of a lane's bytes in `low` and `high`.
    #[inline(always)]
    fn permute_bytes(self, high: &Row, low: &Row, selectors: u32) -> Row {
        const WORD_STARTS: [u32; 4] = [0, 0x0404_0404, 0x0808_0808, 0x0c0c_0c0c];
        let (high, mut words): ([__m256i; 4], [__m256i; 4]) = (cast(high.0), cast(low.0));
        // SAFETY: `self` proves that the processor has these instructions.
        unsafe {
            let within = _mm256_set1_epi32((selectors & 0x0303_0303).cast_signed());
            let places = _mm256_or_si256(within, cast([WORD_STARTS; 2]));
            // A blend looks at the top bit of each byte.
            let is_high = _mm256_set1_epi32((selectors << 5).cast_signed());
            for (word, high) in words.iter_mut().zip(high) {
                let low = _mm256_shuffle_epi8(*word, places);
                *word = _mm256_blendv_epi8(low, _mm256_shuffle_epi8(high, places), is_high);
            }
        }
        Row(cast(words))
    }
}
