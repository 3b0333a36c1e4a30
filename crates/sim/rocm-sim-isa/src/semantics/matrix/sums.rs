//! Reads C and writes D.

use super::element::{Element, flush_below};
use super::line::{Line, Lines, Place, SIDE, each, wide_line};
use crate::number::{Bf16, F16};
use crate::semantics::operand::Scalar;
use crate::wave::Wave;

/// A part of D that one pass over the terms computes.
#[derive(Debug)]
pub(super) struct Tile {
    /// The lines of A and of B that hold the first term. The other terms follow them.
    pub(super) first_terms: [usize; 2],
    /// Sixteen, or four if the lines hold blocks of 4 × 4. A row of `f64` takes two, for its low and high words.
    pub(super) rows: Box<[Row]>,
}

impl Tile {
    #[inline(always)]
    pub(super) fn terms<'a, T, const COUNT: usize>(
        &self,
        [a, b]: &'a [Lines<T, COUNT>; 2],
        depth: usize,
    ) -> [&'a [Line<T>]; 2] {
        let [first_a, first_b] = self.first_terms;
        [&a.0[first_a..][..depth], &b.0[first_b..][..depth]]
    }
}

/// Where a row of a tile is.
#[derive(Debug, Clone, Copy)]
pub(super) struct Row {
    pub(super) c: Place,
    pub(super) d: Place,
    /// The bit at which 16-bit elements start.
    pub(super) shift: u8,
}

#[derive(Debug)]
pub(super) struct Sums {
    pub(super) element: Element,
    /// Every element of C, unless that is in registers.
    pub(super) constant: Option<Scalar>,
    pub(super) takes_magnitude: bool,
    pub(super) negates: bool,
    pub(super) flushes_subnormals: bool,
    /// For integers.
    pub(super) saturates: bool,
}

impl Sums {
    pub(super) fn new(element: Element, constant: Option<Scalar>) -> Self {
        Self {
            element,
            constant,
            takes_magnitude: false,
            negates: false,
            flushes_subnormals: false,
            saturates: false,
        }
    }

    /// Starts `sums` with a tile of C. Integers would not be exact there, so they go to `addends`.
    #[inline(always)]
    pub(super) fn read(
        &self,
        wave: &mut Wave,
        tile: &Tile,
        addends: &mut [Line<u32>; SIDE],
        sums: &mut [Line<f32>; SIDE],
    ) {
        match self.element {
            Element::I32 => {
                *sums = [[0.0; SIDE]; SIDE];
                return self.read_as(wave, tile, addends, |word, _| word);
            }
            Element::F16 => self.read_as(
                wave,
                tile,
                sums,
                #[inline(always)]
                |word, shift| F16((word >> shift) as u16).to_f32(),
            ),
            Element::Bf16 => self.read_as(wave, tile, sums, |word, shift| {
                Bf16((word >> shift) as u16).to_f32()
            }),
            _ => self.read_as(wave, tile, sums, |word, _| f32::from_bits(word)),
        }
        let sums = &mut sums[..tile.rows.len()];
        if self.takes_magnitude {
            change(sums, f32::abs);
        }
        if self.negates {
            change(sums, |sum| -sum);
        }
        if self.flushes_subnormals {
            change(sums, |sum| flush_below(f32::MIN_POSITIVE, sum));
        }
    }

    /// `value` is given a word, and the bit at which the element starts.
    #[inline(always)]
    fn read_as<T: Copy + Default>(
        &self,
        wave: &mut Wave,
        tile: &Tile,
        lines: &mut [Line<T>; SIDE],
        value: impl Fn(u32, u8) -> T,
    ) {
        if let Some(constant) = self.constant {
            return lines.fill([value(constant.word(wave), 0); SIDE]);
        }
        for (line, row) in lines.iter_mut().zip(&tile.rows) {
            let words = row.c.line(wave);
            *line = each(
                #[inline(always)]
                |lane| value(words[lane], row.shift % 32),
            );
        }
    }

    /// Writes a tile of D, from what [`read`](Self::read) began.
    #[inline(always)]
    pub(super) fn write(
        &self,
        wave: &mut Wave,
        tile: &Tile,
        addends: &[Line<u32>; SIDE],
        sums: &[Line<f32>; SIDE],
    ) {
        let settled = |sum: f32| if sum.is_nan() { NAN } else { sum };
        let half = |old: u32, shift: u8, bits: u16| {
            old & !(0xffff << (shift % 32)) | u32::from(bits) << (shift % 32)
        };
        match self.element {
            Element::I32 => {
                for ((addend, sum), row) in addends.iter().zip(sums).zip(&tile.rows) {
                    *row.d.line(wave) = each(|lane| self.add_integers(addend[lane], sum[lane]));
                }
            }
            Element::F16 => write_as(
                wave,
                tile,
                sums,
                #[inline(always)]
                |sum, old, shift| half(old, shift, F16::from_f32(settled(sum)).0),
            ),
            Element::Bf16 => write_as(wave, tile, sums, |sum, old, shift| {
                half(old, shift, Bf16::from_f32(settled(sum)).0)
            }),
            _ if self.flushes_subnormals => write_as(wave, tile, sums, |sum, _, _| {
                flush_below(f32::MIN_POSITIVE, settled(sum)).to_bits()
            }),
            _ => write_as(wave, tile, sums, |sum, _, _| settled(sum).to_bits()),
        }
    }

    #[inline(always)]
    fn add_integers(&self, addend: u32, sum: f32) -> u32 {
        // Adding 1.5 × 2²³ leaves a small integer in the last bits. A cast would not be vectorised.
        const BIAS: f32 = 12_582_912.0;
        let sum = (sum + BIAS).to_bits().wrapping_sub(BIAS.to_bits());
        if self.saturates {
            let total = addend.cast_signed().saturating_add(sum.cast_signed());
            total.cast_unsigned()
        } else {
            addend.wrapping_add(sum)
        }
    }

    #[inline(always)]
    pub(super) fn read_f64(&self, wave: &mut Wave, tile: &Tile, sums: &mut [Line<f64>; SIDE]) {
        let sign = u64::from(self.negates) << 63;
        for (sum, [low, high]) in sums.iter_mut().zip(tile.rows.as_chunks().0) {
            let bits = match self.constant {
                Some(constant) => [constant.wide(wave); SIDE],
                None => wide_line(wave, [low.c, high.c]),
            };
            *sum = each(|lane| f64::from_bits(bits[lane] ^ sign));
        }
    }

    #[inline(always)]
    pub(super) fn write_f64(&self, wave: &mut Wave, tile: &Tile, sums: &[Line<f64>; SIDE]) {
        let settled = |sum: f64| if sum.is_nan() { WIDE_NAN } else { sum };
        for (sum, [low, high]) in sums.iter().zip(tile.rows.as_chunks().0) {
            let bits = each(|lane| settled(sum[lane]).to_bits());
            *low.d.line(wave) = each(|lane| bits[lane] as u32);
            *high.d.line(wave) = each(|lane| (bits[lane] >> 32) as u32);
        }
    }
}

/// The one NaN that products give.
pub(super) const NAN: f32 = f32::from_bits(0x7fc0_0000);
const WIDE_NAN: f64 = f64::from_bits(0x7ff8_0000_0000_0000);

#[inline(always)]
fn change(lines: &mut [Line<f32>], new: impl Fn(f32) -> f32) {
    for line in lines {
        *line = each(|lane| new(line[lane]));
    }
}

/// `word` is given a sum, the word that it goes into, and the bit at which it starts there.
#[inline(always)]
fn write_as(
    wave: &mut Wave,
    tile: &Tile,
    sums: &[Line<f32>; SIDE],
    word: impl Fn(f32, u32, u8) -> u32,
) {
    for (sum, row) in sums.iter().zip(&tile.rows) {
        let line = row.d.line(wave);
        *line = each(
            #[inline(always)]
            |lane| word(sum[lane], line[lane], row.shift),
        );
    }
}
