//! The types of a matrix's elements.

use crate::number::Type;
use crate::number::fp8::Fp8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Element {
    F64,
    F32,
    /// An `f32` of whose fraction only the first ten bits count.
    Xf32,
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
    /// The type that mnemonics call `name`. `signed` decides for those that can be either.
    pub(super) fn new(name: &str, signed: bool) -> Option<Self> {
        Some(match name {
            "f64" => Self::F64,
            "f32" => Self::F32,
            "xf32" => Self::Xf32,
            "i32" => Self::I32,
            "f16" => Self::F16,
            "bf16" => Self::Bf16,
            "i8" | "iu8" => Self::Integer { bits: 8, signed },
            "iu4" => Self::Integer { bits: 4, signed },
            _ => Self::Fp8(Fp8::from_name(name)?),
        })
    }

    #[inline(always)]
    pub(super) fn bits(self) -> usize {
        match self {
            Self::F64 => 64,
            Self::F32 | Self::Xf32 | Self::I32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::Fp8(_) => 8,
            Self::Integer { bits, .. } => bits as usize,
        }
    }

    /// How many registers `count` elements of one lane take.
    pub(super) fn registers(self, count: usize) -> usize {
        (count * self.bits()).div_ceil(32)
    }

    /// How a constant of this type is read.
    pub(super) fn operand_type(self) -> Type {
        match self {
            Self::F64 => Type::F64,
            Self::F16 => Type::F16,
            Self::Bf16 => Type::Bf16,
            _ => Type::B32,
        }
    }
}

/// What becomes of subnormal numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Subnormals {
    Kept,
    Flushed,
    /// Flushed if the wave's mode says so for `f32`.
    ByMode,
}

/// `value`, or a zero of its sign if its magnitude is below `least`.
#[inline(always)]
pub(super) fn flush_below(least: f32, value: f32) -> f32 {
    let kept = if value.abs() < least { 1 << 31 } else { !0 };
    f32::from_bits(value.to_bits() & kept)
}
