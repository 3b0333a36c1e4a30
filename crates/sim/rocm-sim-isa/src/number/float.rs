//! What the three IEEE formats have in common.

use std::ops::{Add, Mul, Sub};

use super::{F16, Value};

pub(crate) trait Float:
    Value + PartialOrd + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    const FRACTION_BITS: u32;
    const EXPONENT_BITS: u32;
    const SIGN: u64 = 1 << (Self::FRACTION_BITS + Self::EXPONENT_BITS);
    const QUIET: u64 = 1 << (Self::FRACTION_BITS - 1);
    /// The exponent field of infinities and NaNs.
    const SPECIAL_EXPONENT: i32 = (1 << Self::EXPONENT_BITS) - 1;

    fn to_f64(self) -> f64;

    fn from_f64(value: f64) -> Self;

    fn fma(self, factor: Self, addend: Self) -> Self;

    #[inline(always)]
    fn is_nan(self) -> bool {
        self.ne(&self)
    }

    #[inline(always)]
    fn is_negative(self) -> bool {
        self.raw() & Self::SIGN != 0
    }

    #[inline(always)]
    fn quieted(self) -> Self {
        Self::from_raw(self.raw() | Self::QUIET)
    }

    /// The exponent field, with its bias.
    #[inline(always)]
    fn exponent(self) -> i32 {
        (self.raw() >> Self::FRACTION_BITS) as i32 & Self::SPECIAL_EXPONENT
    }

    /// Applies a function in double precision.
    #[inline(always)]
    fn map(self, function: impl FnOnce(f64) -> f64) -> Self {
        Self::from_f64(function(self.to_f64()))
    }

    /// IEEE `minimumNumber`: ignores a NaN, and takes -0 to be less than 0.
    #[inline(always)]
    fn min_num(self, other: Self) -> Self {
        let less = if self == other {
            Self::from_raw(self.raw() | other.raw())
        } else if self < other {
            self
        } else {
            other
        };
        self.unless_nan(other, less)
    }

    /// IEEE `maximumNumber`.
    #[inline(always)]
    fn max_num(self, other: Self) -> Self {
        let more = if self == other {
            Self::from_raw(self.raw() & other.raw())
        } else if self > other {
            self
        } else {
            other
        };
        self.unless_nan(other, more)
    }

    /// `choice`, or `self` if `other` is a NaN.
    #[inline(always)]
    fn unless_nan(self, other: Self, choice: Self) -> Self {
        let fallback = if self.is_nan() { self.quieted() } else { self };
        if other.is_nan() { fallback } else { choice }
    }

    /// IEEE `minimum`: a NaN wins.
    fn min_or_nan(self, other: Self) -> Self {
        if self.is_nan() || other.is_nan() {
            self + other
        } else {
            self.min_num(other)
        }
    }

    /// IEEE `maximum`.
    fn max_or_nan(self, other: Self) -> Self {
        if self.is_nan() || other.is_nan() {
            self + other
        } else {
            self.max_num(other)
        }
    }

    fn ldexp(self, exponent: i32) -> Self {
        self.map(|value| libm::scalbn(value, exponent))
    }

    /// The number of the bit that `v_cmp_class` tests for this value.
    #[inline(always)]
    fn class(self) -> u32 {
        let magnitude = self.raw() & (Self::SIGN - 1);
        let exponent = self.exponent();
        // 0 for zero, 1 for subnormal, 2 for normal, 3 for infinite.
        let rank = u32::from(magnitude != 0)
            + u32::from(exponent != 0)
            + u32::from(exponent == Self::SPECIAL_EXPONENT);
        let number = if self.is_negative() {
            5 - rank
        } else {
            6 + rank
        };
        if self.is_nan() {
            u32::from(magnitude & Self::QUIET != 0)
        } else {
            number
        }
    }
}

macro_rules! floats {
    ($($type:ty: $fraction:literal, $exponent:literal, $widen:expr, $narrow:expr;)*) => {$(
        impl Float for $type {
            const FRACTION_BITS: u32 = $fraction;
            const EXPONENT_BITS: u32 = $exponent;

            #[inline(always)]
            fn to_f64(self) -> f64 {
                $widen(self)
            }

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                $narrow(value)
            }

            #[inline(always)]
            fn fma(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }
        }
    )*};
}

floats! {
    F16: 10, 5, |value: F16| f64::from(value.to_f32()), F16::narrow;
    f32: 23, 8, f64::from, |value| value as f32;
    f64: 52, 11, f64::from, f64::from;
}

/// Replaces a subnormal by the zero of its sign.
#[inline(always)]
pub(crate) fn flush(value: f32) -> f32 {
    if value.abs() < f32::MIN_POSITIVE {
        0.0_f32.copysign(value)
    } else {
        value
    }
}
