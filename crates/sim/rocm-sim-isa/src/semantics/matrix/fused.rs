//! The commonest products in one pass, on hosts with AVX-512: of `f16` or `bf16` into `f32`, with no modifiers.
//!
//! The sums stay in the host's registers from when they are read until they are written, and each row
//! of B is converted as it is needed. The result has the same bits as that of the general way.

use std::arch::x86_64::*;

use super::Product;
use super::avx512::{load_bits, store, widen};
use super::element::Element;
use super::line::{Line, Lines, Place, SIDE};
use super::sums::NAN;
use crate::semantics::{Flow, Step};
use crate::wave::Wave;

/// The most words that hold the terms of a sum.
const MAX_WORDS: usize = 8;

/// All that a tile needs, in one piece of memory.
#[derive(Clone, Copy)]
struct Tile {
    words: usize,
    a: [Place; MAX_WORDS],
    b: [Place; MAX_WORDS],
    c: [Place; SIDE],
    d: [Place; SIDE],
}

/// The step of `products`, which are for each size of wave, if they are of this kind.
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
pub(super) fn step(products: &[Product]) -> Option<Step> {
    let (first, last) = (products.first()?, products.last()?);
    let tiles = [tiles(first)?, tiles(last)?];
    let flushes = first.sums.flushes_subnormals;
    Some(match (first.factors[0].element, flushes) {
        (Element::F16, false) => step_of::<true, false>(tiles),
        (Element::F16, true) => step_of::<true, true>(tiles),
        (_, false) => step_of::<false, false>(tiles),
        (_, true) => step_of::<false, true>(tiles),
    })
}

fn tiles(product: &Product) -> Option<Vec<Tile>> {
    let Product { factors, sums, .. } = product;
    let is_plain = factors[0].element.bits() == 16
        && factors.iter().all(|factor| factor.negated == [false; 2])
        && sums.element == Element::F32
        && !(sums.constant.is_some() || sums.negates || sums.takes_magnitude);
    let is_factor = |place| factors.iter().any(|factor| factor.places.contains(place));
    let (_, earlier) = product.tiles.split_last().filter(|_| is_plain)?;
    // Each tile reads the factors anew, so those before the last must leave them alone.
    if (earlier.iter().flat_map(|tile| &tile.rows)).any(|row| is_factor(&row.d)) {
        return None;
    }
    let words = product.depth / 2;
    let tiles = product.tiles.iter().map(|tile| {
        let rows: &[_; SIDE] = tile.rows.as_ref().try_into().ok()?;
        let [a, b] = [0, 1].map(|side| {
            let first = tile.first_terms[side] / 2;
            std::array::from_fn(|word| factors[side].places[first + word % words])
        });
        let [c, d] = [rows.map(|row| row.c), rows.map(|row| row.d)];
        Some(Tile { words, a, b, c, d })
    });
    tiles.collect()
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn step_of<const IS_F16: bool, const FLUSHES: bool>(tiles: [Vec<Tile>; 2]) -> Step {
    Box::new(move |wave, context| {
        for tile in &tiles[usize::from(wave.is_wave64)] {
            let Lines(room) = &mut context.matrix.factors[0];
            update::<IS_F16, FLUSHES>(tile, wave, room.as_chunks_mut().0);
        }
        Ok(Flow::Next)
    })
}

#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn update<const IS_F16: bool, const FLUSHES: bool>(
    tile: &Tile,
    wave: &mut Wave,
    columns: &mut [[Line<f32>; 2]],
) {
    let halves = |place: Place, wave: &mut Wave| {
        let words = load_bits(place.line(wave));
        if !FLUSHES {
            return words;
        }
        let exponent = _mm512_set1_epi16(if IS_F16 { 0x7c00 } else { 0x7f80 });
        let signs = _mm512_and_si512(words, _mm512_set1_epi16(i16::MIN));
        _mm512_mask_mov_epi16(signs, _mm512_test_epi16_mask(words, exponent), words)
    };
    let flush = |sum| {
        const SUBNORMAL: i32 = 0x20;
        if !FLUSHES {
            return sum;
        }
        let is_subnormal = _mm512_fpclass_ps_mask::<SUBNORMAL>(sum);
        _mm512_mask_and_ps(sum, is_subnormal, sum, _mm512_set1_ps(-0.0))
    };

    // Elements of A are read one by one, so two columns of `f16` may stay interleaved.
    let columns = &mut columns[..tile.words];
    for (pair, &place) in columns.iter_mut().zip(&tile.a) {
        let words = halves(place, wave);
        let [first, second] = match IS_F16 {
            true => [
                _mm512_cvtph_ps(_mm512_castsi512_si256(words)),
                _mm512_cvtph_ps(_mm512_extracti64x4_epi64::<1>(words)),
            ],
            false => widen_bf16(words),
        };
        store(&mut pair[0], first);
        store(&mut pair[1], second);
    }
    let mut sums = [_mm512_setzero_ps(); SIDE];
    for (sum, place) in sums.iter_mut().zip(&tile.c) {
        *sum = flush(_mm512_castsi512_ps(load_bits(place.line(wave))));
    }
    for (pair, &place) in columns.iter().zip(&tile.b) {
        let (pair, words) = (pair.as_flattened(), halves(place, wave));
        let lines = if IS_F16 {
            widen(words)
        } else {
            widen_bf16(words)
        };
        for (term, &line) in lines.iter().enumerate() {
            for (row, sum) in sums.iter_mut().enumerate() {
                let factor = pair[if IS_F16 {
                    2 * row + term
                } else {
                    SIDE * term + row
                }];
                *sum = _mm512_fmadd_ps(_mm512_set1_ps(factor), line, *sum);
            }
        }
    }
    for (&sum, place) in sums.iter().zip(&tile.d) {
        let is_nan = _mm512_cmp_ps_mask::<_CMP_UNORD_Q>(sum, sum);
        let sum = _mm512_mask_mov_ps(flush(sum), is_nan, _mm512_set1_ps(NAN));
        store(bytemuck::cast_mut(place.line(wave)), sum);
    }
}

/// The values of the low and of the high `bf16` of `words`.
#[inline]
#[target_feature(enable = "avx512f")]
fn widen_bf16(words: __m512i) -> [__m512; 2] {
    let low = _mm512_slli_epi32::<16>(words);
    let high = _mm512_and_si512(words, _mm512_set1_epi32(!0xffff));
    [_mm512_castsi512_ps(low), _mm512_castsi512_ps(high)]
}
