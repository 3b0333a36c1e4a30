//! WMMA: `D = A × B + C` on 16 × 16 tiles that are spread over a wave's registers.
//!
//! Lane `l` holds row `l % 16` of A and column `l % 16` of B, C and D. On gfx11 each group of 16
//! lanes has all of A and B, and the groups take turns with the rows of D. On gfx12 each group has
//! its share of both.

use super::operand::Scalar;
use super::{Flow, Step, simd};
use crate::Arch;
use crate::decode::fields::{FIRST_VGPR, Vector};
use crate::number::fp8::Fp8;
use crate::number::{Bf16, F16, Type};
use crate::wave::{LANES, Wave};

const SIDE: usize = 16;
const MAX_DEPTH: usize = 32;

/// One value for each lane of a group.
type Line<T> = [T; SIDE];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Element {
    F32,
    I32,
    F16,
    Bf16,
    Fp8(Fp8),
    /// Small enough for sums of products to be exact in `f32`.
    Integer {
        bits: u32,
        signed: bool,
    },
}

impl Element {
    fn new(name: &str, signed: bool) -> Option<Self> {
        Some(match name {
            "f32" => Self::F32,
            "i32" => Self::I32,
            "f16" => Self::F16,
            "bf16" => Self::Bf16,
            "iu8" => Self::Integer { bits: 8, signed },
            "iu4" => Self::Integer { bits: 4, signed },
            _ => Self::Fp8(Fp8::from_name(name)?),
        })
    }

    fn bits(self) -> u32 {
        match self {
            Self::F32 | Self::I32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::Fp8(_) => 8,
            Self::Integer { bits, .. } => bits,
        }
    }

    /// Converts the low bits of each word.
    #[inline(always)]
    fn decode(self, words: &Line<u32>) -> Line<f32> {
        match self {
            Self::F32 | Self::I32 => each(|lane| f32::from_bits(words[lane])),
            Self::F16 => each(
                #[inline(always)]
                |lane| F16(words[lane] as u16).to_f32(),
            ),
            Self::Bf16 => each(|lane| Bf16(words[lane] as u16).to_f32()),
            Self::Fp8(format) => each(
                #[inline(always)]
                |lane| format.decode(words[lane] as u8),
            ),
            Self::Integer { bits, signed } => {
                let sign = i32::from(signed) << (bits - 1);
                each(|lane| ((words[lane].cast_signed() & ((1 << bits) - 1) ^ sign) - sign) as f32)
            }
        }
    }
}

#[inline(always)]
fn each<T: Copy + Default>(value: impl Fn(usize) -> T) -> Line<T> {
    let mut line = [T::default(); SIDE];
    for (lane, slot) in line.iter_mut().enumerate() {
        *slot = value(lane);
    }
    line
}

/// Where a line is: in which group of lanes, how many registers from the first, and at which bit.
#[derive(Debug, Clone, Copy)]
struct Place {
    group: usize,
    register: u8,
    shift: u32,
}

impl Place {
    fn packed(group: usize, index: usize, bits: u32) -> Self {
        let bit = index as u32 * bits;
        Self {
            group,
            register: (bit / 32) as u8,
            shift: bit % 32,
        }
    }

    #[inline(always)]
    fn line(self, wave: &mut Wave, first: u8) -> &mut Line<u32> {
        let row = &mut wave.vgprs[self.group / 2 % 2][first.wrapping_add(self.register)];
        &mut row.as_chunks_mut().0[self.group % 2]
    }

    #[inline(always)]
    fn read(self, wave: &mut Wave, first: u8) -> Line<u32> {
        let line = self.line(wave, first);
        each(|lane| line[lane] >> self.shift)
    }
}

#[derive(Debug)]
struct Layout {
    /// Each column of A, which is also each row of B.
    factors: Vec<Place>,
    /// Each row of C and D.
    sums: [Place; SIDE],
}

impl Layout {
    fn new(
        arch: Arch,
        lanes: usize,
        depth: usize,
        factor: Element,
        sum: Element,
        high_half: bool,
    ) -> Self {
        let groups = lanes / SIDE;
        let share = match arch {
            Arch::Gfx1100 => depth,
            _ => (depth / groups).max(32 / factor.bits() as usize),
        };
        Self {
            factors: (0..depth)
                .map(|k| Place::packed(k / share, k % share, factor.bits()))
                .collect(),
            sums: std::array::from_fn(|row| match arch {
                Arch::Gfx1100 => Place {
                    shift: if high_half && sum.bits() == 16 { 16 } else { 0 },
                    ..Place::packed(row % groups, row / groups, 32)
                },
                _ => {
                    let share = SIDE / groups;
                    Place::packed(row / 8 + row % 8 / share * 2, row % share, sum.bits())
                }
            }),
        }
    }
}

#[derive(Debug)]
struct Product {
    /// For 32 and for 64 lanes.
    layouts: [Layout; 2],
    factors: [(u8, Element); 2],
    /// The registers of C, or else its constant.
    addend: Result<u8, Scalar>,
    sum: Element,
    dst: u8,
    /// The `neg` and `neg_hi` bits that stand for signs.
    neg: [u8; 2],
    saturates: bool,
}

pub(super) fn compile(arch: Arch, name: &str, fields: &Vector) -> Option<Step> {
    let product = Product::new(arch, name, fields)?;
    Some(simd::step(
        #[inline(always)]
        move |wave, _| {
            product.run(wave);
            Ok(Flow::Next)
        },
    ))
}

/// How many registers a factor and a sum take, in a wave of 32 lanes.
pub(super) fn register_counts(arch: Arch, name: &str, fields: &Vector) -> Option<[u32; 2]> {
    let [layout, _] = Product::new(arch, name, fields)?.layouts;
    let count = |places: &[Place]| places.iter().map(|place| place.register + 1).max();
    Some([count(&layout.factors)?, count(&layout.sums)?].map(u32::from))
}

impl Product {
    fn new(arch: Arch, name: &str, fields: &Vector) -> Option<Self> {
        let mut parts = name.strip_prefix("v_wmma_")?.split('_');
        let sum = Element::new(parts.next()?, true)?;
        let depth = parts.next()?.strip_prefix("16x16x")?.parse().ok()?;
        let a = parts.next()?;
        let [a, b] = [
            Element::new(a, fields.neg & 1 != 0)?,
            Element::new(parts.next().unwrap_or(a), fields.neg & 2 != 0)?,
        ];
        let vgpr = |index: usize| {
            fields.src[index]
                .checked_sub(FIRST_VGPR)
                .map(|register| register as u8)
        };
        let constant_type = match sum {
            Element::F16 => Type::F16,
            Element::Bf16 => Type::Bf16,
            _ => Type::B32,
        };
        Some(Self {
            layouts: [LANES, 2 * LANES]
                .map(|lanes| Layout::new(arch, lanes, depth, a, sum, fields.op_sel & 4 != 0)),
            factors: [(vgpr(0)?, a), (vgpr(1)?, b)],
            addend: match vgpr(2) {
                Some(register) => Ok(register),
                None => Err(Scalar::new(fields.src[2], constant_type, 0)?),
            },
            sum,
            dst: fields.dst,
            neg: if sum == Element::I32 {
                [0; 2]
            } else {
                [fields.neg, fields.abs]
            },
            saturates: fields.clamp,
        })
    }

    #[inline(always)]
    fn run(&self, wave: &mut Wave) {
        let layout = &self.layouts[usize::from(wave.is_wave64)];
        let mut factors = [[[0.0; SIDE]; MAX_DEPTH]; 2];
        for (index, (lines, (first, element))) in factors.iter_mut().zip(self.factors).enumerate() {
            for (k, (line, place)) in lines.iter_mut().zip(&layout.factors).enumerate() {
                *line = element.decode(&place.read(wave, first));
                if self.neg[k % 2] >> index & 1 != 0 {
                    *line = each(|lane| -line[lane]);
                }
            }
        }
        let mut addends = [[0; SIDE]; SIDE];
        let mut sums = [[0.0_f32; SIDE]; SIDE];
        for ((addend, sum), place) in addends.iter_mut().zip(&mut sums).zip(layout.sums) {
            *addend = match self.addend {
                Ok(first) => place.read(wave, first),
                Err(constant) => [constant.word(wave); SIDE],
            };
            if self.sum != Element::I32 {
                let [flip, clear] = self
                    .neg
                    .map(|bits| u32::from(bits >> 2 & 1) << (self.sum.bits() - 1));
                *sum = self.sum.decode(&each(|lane| addend[lane] & !clear ^ flip));
            }
        }

        // Four rows at a time stay in registers, and hide the latency of the additions.
        let [a, b] = &factors;
        for (block, rows) in sums.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            let mut partial = *rows;
            for (column, line) in a.iter().zip(b).take(layout.factors.len()) {
                for (row, sum) in partial.iter_mut().enumerate() {
                    *sum = each(
                        #[inline(always)]
                        |lane| column[block * 4 + row].mul_add(line[lane], sum[lane]),
                    );
                }
            }
            *rows = partial;
        }

        for ((addend, sum), place) in addends.iter().zip(&sums).zip(layout.sums) {
            let line = place.line(wave, self.dst);
            let half = |lane: usize, bits: u16| {
                line[lane] & !(0xffff << place.shift) | u32::from(bits) << place.shift
            };
            *line = match self.sum {
                Element::F16 => each(|lane| half(lane, F16::from_f32(sum[lane]).0)),
                Element::Bf16 => each(|lane| half(lane, Bf16::from_f32(sum[lane]).0)),
                Element::I32 if self.saturates => each(|lane| {
                    addend[lane]
                        .cast_signed()
                        .saturating_add(sum[lane] as i32)
                        .cast_unsigned()
                }),
                Element::I32 => each(|lane| addend[lane].wrapping_add_signed(sum[lane] as i32)),
                _ => each(|lane| sum[lane].to_bits()),
            };
        }
    }
}
