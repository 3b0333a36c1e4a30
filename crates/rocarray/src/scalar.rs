//! The types of elements.

use std::fmt::Debug;

use hip::{Pod, bf16, f16};

/// An element's type as a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, bytemuck::NoUninit)]
#[repr(u16)]
pub(crate) enum Type {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    Bf16,
    F32,
    F64,
}

impl Type {
    pub(crate) const fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub(crate) const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    pub(crate) const fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// The unsigned integer of the same size.
    pub(crate) const fn bits(self) -> Self {
        match self.size() {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            _ => Self::U64,
        }
    }
}

/// As the kernels spell it.
impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// How a value travels to the device and back.
pub(crate) trait Repr: Copy {
    const TYPE: Type;

    /// Its bits, in the low ones of a word.
    fn to_word(self) -> u64;
    fn from_word(word: u64) -> Self;
}

/// A [`Number`] or `bool`: what an [`Expr`](crate::Expr) can stand for. Sealed.
pub trait Scalar: Repr + Debug + PartialOrd + Send + Sync + 'static {
    /// What a buffer holds for it: `u8` for `bool`, as 0 or 1, and otherwise itself.
    type Stored: Number;
    /// What it is accumulated in: `f32` for the half types, and otherwise itself.
    type Wide: Scalar;
}

/// An integer of up to 64 bits, or a [`Float`]: what an array can hold. Sealed.
pub trait Number: Scalar<Stored = Self, Wide = <Self as Number>::Total> + Pod {
    /// The type of a sum or product: `f32` for the half types, and otherwise itself.
    type Total: Number;
    /// The type of a mean or variance: `f32` for it and the half types, and otherwise `f64`.
    type Real: Float;

    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The least value, which for a float is minus infinity.
    const LEAST: Self;
    /// The greatest value, which for a float is infinity.
    const GREATEST: Self;
}

/// `i8` to `i64`, `u8` to `u64`, `isize` or `usize`. Sealed.
pub trait Integer: Number<Total = Self> + Ord {}

/// [`f16`](struct@f16), [`bf16`], `f32` or `f64`. Sealed.
pub trait Float: Number {
    /// The unsigned integer of its size.
    type Bits: Integer;
}

macro_rules! integers {
    ($($integer:ty: $type:ident),*) => {$(
        impl Repr for $integer {
            const TYPE: Type = Type::$type;

            #[inline]
            fn to_word(self) -> u64 {
                self as u64
            }

            #[inline]
            fn from_word(word: u64) -> Self {
                word as Self
            }
        }

        // A kernel would otherwise misread `usize`.
        const _: () = assert!(size_of::<$integer>() == Type::$type.size(), "ROCm is for 64-bit hosts");

        impl Scalar for $integer {
            type Stored = Self;
            type Wide = Self;
        }

        impl Number for $integer {
            type Total = Self;
            type Real = f64;

            const ZERO: Self = 0;
            const ONE: Self = 1;
            const LEAST: Self = Self::MIN;
            const GREATEST: Self = Self::MAX;
        }

        impl Integer for $integer {}
    )*};
}

integers!(i8: I8, i16: I16, i32: I32, i64: I64, isize: I64);
integers!(u8: U8, u16: U16, u32: U32, u64: U64, usize: U64);

macro_rules! floats {
    ($($float:ty: $type:ident, bits $bits:ty, wide $wide:ty, one $one:expr;)*) => {$(
        impl Repr for $float {
            const TYPE: Type = Type::$type;

            #[inline]
            fn to_word(self) -> u64 {
                self.to_bits().into()
            }

            #[inline]
            fn from_word(word: u64) -> Self {
                Self::from_bits(word as $bits)
            }
        }

        impl Scalar for $float {
            type Stored = Self;
            type Wide = $wide;
        }

        impl Number for $float {
            type Total = $wide;
            type Real = $wide;

            const ZERO: Self = Self::from_bits(0);
            const ONE: Self = $one;
            const LEAST: Self = Self::NEG_INFINITY;
            const GREATEST: Self = Self::INFINITY;
        }

        impl Float for $float {
            type Bits = $bits;
        }
    )*};
}

floats! {
    f16: F16, bits u16, wide f32, one f16::ONE;
    bf16: Bf16, bits u16, wide f32, one bf16::ONE;
    f32: F32, bits u32, wide f32, one 1.0;
    f64: F64, bits u64, wide f64, one 1.0;
}

impl Repr for bool {
    const TYPE: Type = Type::U8;

    #[inline]
    fn to_word(self) -> u64 {
        self.into()
    }

    #[inline]
    fn from_word(word: u64) -> Self {
        word != 0
    }
}

impl Scalar for bool {
    type Stored = u8;
    type Wide = Self;
}
