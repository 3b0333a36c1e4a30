//! Reads A and B.

use super::QUAD;
use super::element::{Element, Subnormals, flush_below};
use super::host::Host;
use super::line::{Line, Place, each, wide_line};
use crate::number::Bf16;
use crate::wave::Wave;

/// The most lines that the elements of a factor fill.
pub(super) const MAX_LINES: usize = 32;

const LEAST_NORMAL_F16: f32 = 1.0 / 16384.0;
/// The bits that count in an [`Element::Xf32`]. The others are cut off, not rounded.
const XF32_BITS: u32 = !0 << 13;

#[derive(Debug)]
pub(super) struct Factor {
    pub(super) element: Element,
    /// Each gives a line for every element that its words hold, starting with the lowest bits.
    /// A line of `f64` takes two.
    pub(super) places: Box<[Place]>,
    /// Whether the even and the odd lines are negated.
    pub(super) negated: [bool; 2],
    pub(super) subnormals: Subnormals,
    /// For each four lanes of a line, the four whose values they take.
    pub(super) quads: Option<[usize; QUAD]>,
}

impl Factor {
    pub(super) fn new(element: Element, places: Box<[Place]>) -> Self {
        Self {
            element,
            places,
            negated: [false; 2],
            subnormals: Subnormals::Kept,
            quads: None,
        }
    }

    #[inline(always)]
    pub(super) fn read(&self, host: impl Host, wave: &mut Wave, lines: &mut [Line<f32>]) {
        let lines = self.convert(host, wave, lines);
        if self.subnormals == Subnormals::Flushed
            || self.subnormals == Subnormals::ByMode && wave.flushes_f32_denormals()
        {
            let least = match self.element {
                Element::F16 => LEAST_NORMAL_F16,
                _ => f32::MIN_POSITIVE,
            };
            for line in &mut *lines {
                *line = each(|lane| flush_below(least, line[lane]));
            }
        }
        if self.negated != [false; 2] {
            for (line, negated) in lines.iter_mut().zip(self.negated.into_iter().cycle()) {
                *line = each(|lane| if negated { -line[lane] } else { line[lane] });
            }
        }
        if let Some(quads) = self.quads {
            for line in lines {
                let blocks = line.as_chunks::<QUAD>().0;
                *line = bytemuck::cast(quads.map(|quad| blocks[quad % QUAD]));
            }
        }
    }

    #[inline(always)]
    pub(super) fn read_f64(&self, wave: &mut Wave, lines: &mut [Line<f64>]) {
        let sign = u64::from(self.negated[0]) << 63;
        for (line, &places) in lines.iter_mut().zip(self.places.as_chunks().0) {
            let bits = wide_line(wave, places);
            *line = each(|lane| f64::from_bits(bits[lane] ^ sign));
        }
    }

    /// Fills the first of `lines` with the elements' values, and returns those.
    #[inline(always)]
    fn convert<'a>(
        &self,
        host: impl Host,
        wave: &mut Wave,
        lines: &'a mut [Line<f32>],
    ) -> &'a mut [Line<f32>] {
        match self.element {
            Element::F16 => {
                for (pair, place) in lines.as_chunks_mut().0.iter_mut().zip(&self.places) {
                    host.widen(place.line(wave), pair);
                }
                &mut lines[..2 * self.places.len()]
            }
            Element::Bf16 => self.unpack::<2>(wave, lines, |bits| Bf16(bits as u16).to_f32()),
            Element::Fp8(format) => self.unpack::<4>(
                wave,
                lines,
                #[inline(always)]
                |bits| format.decode(bits as u8),
            ),
            Element::Integer { bits: 4, signed } => {
                self.unpack::<8>(wave, lines, |bits| integer::<4>(bits, signed))
            }
            Element::Integer { signed, .. } => {
                self.unpack::<4>(wave, lines, |bits| integer::<8>(bits, signed))
            }
            Element::Xf32 => self.unpack::<1>(wave, lines, |bits| f32::from_bits(bits & XF32_BITS)),
            _ => self.unpack::<1>(wave, lines, f32::from_bits),
        }
    }

    /// `value` is given a word whose low bits are an element.
    #[inline(always)]
    fn unpack<'a, const PER_WORD: usize>(
        &self,
        wave: &mut Wave,
        lines: &'a mut [Line<f32>],
        value: impl Fn(u32) -> f32,
    ) -> &'a mut [Line<f32>] {
        let lines = &mut lines[..PER_WORD * self.places.len()];
        for (index, line) in lines.iter_mut().enumerate() {
            let words = self.places[index / PER_WORD].line(wave);
            let shift = index % PER_WORD * (32 / PER_WORD);
            *line = each(
                #[inline(always)]
                |lane| value(words[lane] >> shift),
            );
        }
        lines
    }
}

#[inline(always)]
fn integer<const BITS: u32>(word: u32, signed: bool) -> f32 {
    let sign = i32::from(signed) << (BITS - 1);
    ((word.cast_signed() & ((1 << BITS) - 1) ^ sign) - sign) as f32
}
