//! Sources and destinations, resolved from their codes.

use super::simd;
use crate::decode::fields::{BitField, FIRST_VGPR, LITERAL, NULL};
use crate::number::{F16, Type};
use crate::wave::{LANES, Row, SCC, SINK, Wave, ZERO, join};
use crate::{GROUP_APERTURE_HI, PRIVATE_APERTURE_HI};

/// The inline float constants, from code 240. The last is 1/2π as the hardware rounds it.
const FLOATS: [f64; 9] = [
    0.5,
    -0.5,
    1.0,
    -1.0,
    2.0,
    -2.0,
    4.0,
    -4.0,
    f64::from_bits(0x3fc4_5f30_6dc9_c882),
];

/// The register that a write to `register` changes.
pub(super) fn scalar_destination(register: u8) -> u8 {
    if register == NULL { SINK } else { register }
}

/// A scalar register or a constant. Whichever it is not reads as zero, so there is no branch.
#[derive(Debug, Clone, Copy)]
pub(super) struct Scalar {
    register: u8,
    constant: u64,
}

impl Scalar {
    pub(super) fn new(code: u16, kind: Type, literal: u32) -> Option<Self> {
        Some(Self::constant(match code {
            _ if kind == Type::None => 0,
            0..128 => return Some(Self::register(code as u8)),
            _ if code == SCC.into() => return Some(Self::register(SCC)),
            128..=192 => u64::from(code - 128),
            193..=208 => (192 - i64::from(code)).cast_unsigned(),
            235 => join(0, GROUP_APERTURE_HI),
            236 => join(u32::MAX, GROUP_APERTURE_HI),
            237 => join(0, PRIVATE_APERTURE_HI),
            238 => join(u32::MAX, PRIVATE_APERTURE_HI),
            240..=248 => {
                let value = FLOATS[usize::from(code - 240)];
                match kind {
                    Type::F16 | Type::PackedF16 => F16::from_f32(value as f32).0.into(),
                    Type::Bf16 | Type::PackedBf16 => ((value as f32).to_bits() >> 16).into(),
                    _ if kind.is_wide() => value.to_bits(),
                    _ => (value as f32).to_bits().into(),
                }
            }
            LITERAL => match kind {
                Type::F64 => join(0, literal),
                Type::I64 => i64::from(literal.cast_signed()).cast_unsigned(),
                _ => literal.into(),
            },
            _ => return None,
        }))
    }

    pub(super) fn register(register: u8) -> Self {
        Self {
            register: if register == NULL { ZERO } else { register },
            constant: 0,
        }
    }

    pub(super) fn constant(constant: u64) -> Self {
        Self {
            register: ZERO,
            constant,
        }
    }

    /// The value as 64 bits. The high half of a narrower operand is meaningless.
    #[inline(always)]
    pub(super) fn wide(self, wave: &Wave) -> u64 {
        wave.sgprs.pair(self.register) | self.constant
    }

    #[inline(always)]
    pub(super) fn word(self, wave: &Wave) -> u32 {
        wave.sgprs[self.register] | self.constant as u32
    }
}

/// Changes to a source's word on its way to the ALU; to the high word of a 64-bit source.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Modifier {
    /// The bits at which the low and the high half of the result are found.
    pub(super) halves: [u8; 2],
    /// Whether the low half is then converted from `f16` to `f32`.
    pub(super) widen: bool,
    /// In place of `halves`: the field that is read, and whether it has a sign to extend.
    pub(super) field: Option<(BitField, bool)>,
    pub(super) clear: u32,
    pub(super) flip: u32,
}

impl Modifier {
    pub(super) const NONE: Self = Self {
        halves: [0, 16],
        widen: false,
        field: None,
        clear: 0,
        flip: 0,
    };

    #[inline(always)]
    fn apply(self, from: &Row, to: &mut Row) {
        let select = |word: u32| word >> self.halves[0] & 0xffff | word >> self.halves[1] << 16;
        let sign = |word: u32| word & !self.clear ^ self.flip;
        if let Some((BitField { low, width }, signed)) = self.field {
            let (mask, top) = (u32::MAX >> (32 - width), u32::from(signed) << (width - 1));
            for lane in 0..LANES {
                to[lane] = sign((from[lane] >> low & mask ^ top).wrapping_sub(top));
            }
        } else if self.widen {
            for lane in 0..LANES {
                to[lane] = sign(F16(select(from[lane]) as u16).to_f32().to_bits());
            }
        } else {
            for lane in 0..LANES {
                to[lane] = sign(select(from[lane]));
            }
        }
    }
}

/// A source of a vector instruction.
#[derive(Debug, Clone, Copy)]
pub(super) struct Source {
    /// The vector register, if the source is one and has no modifier.
    direct: Option<u8>,
    vgpr: Option<u8>,
    scalar: Scalar,
    wide: bool,
    modifier: Option<Modifier>,
}

impl Source {
    pub(super) fn new(code: u16, kind: Type, literal: u32, modifier: Modifier) -> Option<Self> {
        if matches!(kind, Type::None | Type::Flag) {
            return Self::word(FIRST_VGPR, 0);
        }
        let vgpr = code.checked_sub(FIRST_VGPR).map(|register| register as u8);
        let scalar = if vgpr.is_some() {
            Scalar::constant(0)
        } else {
            Scalar::new(code, kind, literal)?
        };
        let modifier = Some(modifier).filter(|&modifier| modifier != Modifier::NONE);
        Some(Self {
            direct: vgpr.filter(|_| modifier.is_none()),
            vgpr,
            scalar,
            wide: kind.is_wide(),
            modifier,
        })
    }

    /// A 32-bit source with no modifier.
    pub(super) fn word(code: u16, literal: u32) -> Option<Self> {
        Self::new(code, Type::B32, literal, Modifier::NONE)
    }

    /// One lane of a source that has no modifier.
    pub(super) fn lane(&self, wave: &Wave, lane: usize) -> u32 {
        self.vgpr
            .map_or(self.scalar.word(wave), |register| wave.lane(register, lane))
    }

    /// The low and high words of one half's lanes: in the registers, or else put into `staged`.
    #[inline(always)]
    pub(super) fn rows<'a>(
        &self,
        wave: &'a Wave,
        half: usize,
        staged: &'a mut [Row; 2],
    ) -> [&'a Row; 2] {
        let vgprs = &wave.vgprs[half % 2];
        if let Some(register) = self.direct {
            return [&vgprs[register], &vgprs[register.wrapping_add(1)]];
        }
        if self.modifier.is_none() {
            self.broadcast(wave, staged);
        } else {
            simd::outlined(
                #[inline(always)]
                || self.modify(wave, half, staged),
            );
        }
        [&staged[0], &staged[1]]
    }

    #[inline(always)]
    fn broadcast(&self, wave: &Wave, [low, high]: &mut [Row; 2]) {
        low.fill(self.scalar.word(wave));
        if self.wide {
            high.fill((self.scalar.wide(wave) >> 32) as u32);
        }
    }

    #[inline(always)]
    fn modify(&self, wave: &Wave, half: usize, staged: &mut [Row; 2]) {
        let modifier = self.modifier.unwrap_or(Modifier::NONE);
        let top = usize::from(self.wide);
        let Some(register) = self.vgpr else {
            self.broadcast(wave, staged);
            return modifier.apply(&{ staged[top] }, &mut staged[top]);
        };
        let vgprs = &wave.vgprs[half % 2];
        if self.wide {
            staged[0] = vgprs[register];
        }
        modifier.apply(&vgprs[register.wrapping_add(top as u8)], &mut staged[top]);
    }
}
