//! 16-bit floats. Conversions have no branches or calls, so that loops over lanes vectorise.

use std::cmp::Ordering;
use std::ops::{Add, Mul, Sub};

const F32_INFINITY: u32 = 0x7f80_0000;
/// The difference of the two exponent biases, in the position of an `f32`'s exponent.
const REBIAS: u32 = (127 - 15) << 23;
/// 2^-14, the least normal `F16`, as an `f32`.
const LEAST_NORMAL: u32 = REBIAS + (1 << 23);

/// IEEE binary16.
#[derive(Debug, Clone, Copy)]
pub(crate) struct F16(pub(crate) u16);

impl F16 {
    #[inline(always)]
    pub(crate) fn to_f32(self) -> f32 {
        let bits = u32::from(self.0);
        let magnitude = (bits & 0x7fff) << 13;
        let subnormal = f32::from_bits(magnitude + LEAST_NORMAL) - f32::from_bits(LEAST_NORMAL);
        let finite = if bits & 0x7c00 == 0 {
            subnormal.to_bits()
        } else {
            magnitude + REBIAS
        };
        let wide = if bits & 0x7c00 == 0x7c00 {
            magnitude | F32_INFINITY
        } else {
            finite
        };
        f32::from_bits(wide | (bits & 0x8000) << 16)
    }

    /// Rounds to nearest, ties to even.
    #[inline(always)]
    pub(crate) fn from_f32(value: f32) -> Self {
        let magnitude = value.abs().to_bits();
        // The last place of 0.5 is that of a subnormal `F16`, so the addition rounds for us.
        let subnormal = (value.abs() + 0.5)
            .to_bits()
            .wrapping_sub(0.5_f32.to_bits());
        let normal = (magnitude + 0xfff + (magnitude >> 13 & 1)).wrapping_sub(REBIAS) >> 13;
        let number = if magnitude < LEAST_NORMAL {
            subnormal
        } else {
            normal.min(0x7c00)
        };
        let narrow = if magnitude > F32_INFINITY {
            0x7e00 | magnitude >> 13 & 0x3ff
        } else {
            number
        };
        Self((narrow | value.to_bits() >> 16 & 0x8000) as u16)
    }

    pub(crate) fn from_f32_toward_zero(value: f32) -> Self {
        let nearest = Self::from_f32(value);
        Self(nearest.0 - u16::from(nearest.to_f32().abs() > value.abs()))
    }

    #[inline(always)]
    pub(super) fn narrow(value: f64) -> Self {
        let near = value as f32;
        Self::from_f32(round_to_odd(near, (value - f64::from(near)) as f32))
    }

    #[inline(always)]
    pub(super) fn mul_add(self, factor: Self, addend: Self) -> Self {
        // The product is exact, and Knuth's two-sum gives the error of the addition.
        let (product, addend) = (self.to_f32() * factor.to_f32(), addend.to_f32());
        let sum = product + addend;
        let part = sum - product;
        Self::from_f32(round_to_odd(
            sum,
            (product - (sum - part)) + (addend - part),
        ))
    }
}

/// The neighbour of `near + error` whose last bit is set, unless `near` is exact. Rounding that
/// to fewer bits equals rounding the exact value once.
#[inline(always)]
fn round_to_odd(near: f32, error: f32) -> f32 {
    let overshot = u32::from((error < 0.0) != near.is_sign_negative());
    let odd = f32::from_bits(near.to_bits().wrapping_sub(overshot) | 1);
    if error.abs() > 0.0 && near.is_finite() {
        odd
    } else {
        near
    }
}

// `f32` has more than twice the digits, so rounding twice gives the same as rounding once.
macro_rules! arithmetic {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait for F16 {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::from_f32(self.to_f32().$method(other.to_f32()))
            }
        }
    )*};
}

arithmetic!(Add add, Sub sub, Mul mul);

impl PartialEq for F16 {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.to_f32() == other.to_f32()
    }
}

impl PartialOrd for F16 {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.to_f32().partial_cmp(&other.to_f32())
    }
}

/// The high half of an `f32`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Bf16(pub(crate) u16);

impl Bf16 {
    #[inline(always)]
    pub(crate) fn to_f32(self) -> f32 {
        f32::from_bits(u32::from(self.0) << 16)
    }

    /// Rounds to nearest, ties to even.
    #[inline(always)]
    pub(crate) fn from_f32(value: f32) -> Self {
        let bits = value.to_bits();
        let rounded = if value.is_nan() {
            bits | 1 << 22
        } else {
            bits + 0x7fff + (bits >> 16 & 1)
        };
        Self((rounded >> 16) as u16)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversions_agree_with_the_half_crate_around_every_value() {
        for bits in 0..=u16::MAX {
            let exact = half::f16::from_bits(bits).to_f32();
            if exact.is_nan() {
                assert!(F16::from_f32(F16(bits).to_f32()).to_f32().is_nan());
                continue;
            }
            assert_eq!(F16(bits).to_f32().to_bits(), exact.to_bits());
            let tie = exact.midpoint(half::f16::from_bits(bits + 1).to_f32());
            for value in [
                exact,
                tie,
                tie.next_up(),
                tie.next_down(),
                exact * 1.0004,
                exact * 3.0,
            ] {
                if !value.is_nan() {
                    assert_eq!(
                        F16::from_f32(value).0,
                        half::f16::from_f32(value).to_bits(),
                        "{value}"
                    );
                    assert_eq!(
                        Bf16::from_f32(value).0,
                        half::bf16::from_f32(value).to_bits(),
                        "{value}"
                    );
                }
            }
        }
    }

    #[test]
    fn a_fused_multiply_add_rounds_once() {
        // 3 * 683 = 2049 is a tie, which only the tiny addend breaks.
        let [a, b] = [3.0, 683.0].map(F16::from_f32);
        assert_eq!(a.mul_add(b, F16(0x0001)).to_f32(), 2050.0);
        assert_eq!(a.mul_add(b, F16(0x8001)).to_f32(), 2048.0);
        assert_eq!(F16::narrow(2_049.000_000_001).to_f32(), 2050.0);
    }
}
