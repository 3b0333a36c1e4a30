//! The float functions that `core` lacks.

mod math {
    pub(super) use crate::sys::math::*;

    // libm's give numbers for some negative arguments.
    #[inline]
    pub(super) fn acoshf(x: f32) -> f32 {
        if x < 1.0 { f32::NAN } else { libm::acoshf(x) }
    }

    #[inline]
    pub(super) fn acosh(x: f64) -> f64 {
        if x < 1.0 { f64::NAN } else { libm::acosh(x) }
    }
}

macro_rules! functions {
    ($($(#[$doc:meta])* fn $name:ident($($other:ident),*) = $single:ident, $double:ident;)*) => {
        /// The methods that `std` gives `f32` and `f64`, and a few of C's.
        ///
        /// Roots, roundings, `mul_add`, and the exponentials and logarithms of `f32` are the GPU's instructions. The
        /// others are those of [`libm`], which has more. Rust never fuses `a * b + c`, so write `a.mul_add(b, c)`.
        pub trait Float: Copy {
            $($(#[$doc])* #[must_use] fn $name(self $(, $other: Self)*) -> Self;)*

            /// This to an integer's power, by repeated products.
            #[must_use]
            fn powi(self, exponent: i32) -> Self;
        }

        functions!(@for f32: $($name($($other),*) = $single;)*);
        functions!(@for f64: $($name($($other),*) = $double;)*);
    };
    (@for $type:ty: $($name:ident($($other:ident),*) = $function:ident;)*) => {
        impl Float for $type {
            $(#[inline]
            fn $name(self $(, $other: Self)*) -> Self {
                math::$function(self $(, $other)*)
            })*

            #[inline]
            fn powi(self, exponent: i32) -> Self {
                let (mut product, mut square, mut rest) = (1.0, self, exponent.unsigned_abs());
                while rest != 0 {
                    if rest & 1 == 1 {
                        product *= square;
                    }
                    square *= square;
                    rest >>= 1;
                }
                if exponent < 0 { 1.0 / product } else { product }
            }
        }
    };
}

functions! {
    /// `self * factor + addend`, rounded once.
    fn mul_add(factor, addend) = fmaf, fma;
    /// The square root.
    fn sqrt() = sqrtf, sqrt;
    /// The cube root.
    fn cbrt() = cbrtf, cbrt;
    /// The length of the vector `(self, other)`.
    fn hypot(other) = hypotf, hypot;
    /// The nearest integer below.
    fn floor() = floorf, floor;
    /// The nearest integer above.
    fn ceil() = ceilf, ceil;
    /// The nearest integer toward zero.
    fn trunc() = truncf, trunc;
    /// The nearest integer, with ties away from zero.
    fn round() = roundf, round;
    /// The nearest integer, with ties to the even one.
    fn round_ties_even() = roundevenf, roundeven;
    /// e to this power.
    fn exp() = expf, exp;
    /// 2 to this power.
    fn exp2() = exp2f, exp2;
    /// `exp(self) - 1`, accurate near zero.
    fn exp_m1() = expm1f, expm1;
    /// The natural logarithm.
    fn ln() = logf, log;
    /// `ln(1 + self)`, accurate near zero.
    fn ln_1p() = log1pf, log1p;
    /// The logarithm to base 2.
    fn log2() = log2f, log2;
    /// The logarithm to base 10.
    fn log10() = log10f, log10;
    /// This to a power.
    fn powf(exponent) = powf, pow;
    /// The sine.
    fn sin() = sinf, sin;
    /// The cosine.
    fn cos() = cosf, cos;
    /// The tangent.
    fn tan() = tanf, tan;
    /// The arcsine.
    fn asin() = asinf, asin;
    /// The arccosine.
    fn acos() = acosf, acos;
    /// The arctangent.
    fn atan() = atanf, atan;
    /// The angle of the point `(x, self)`.
    fn atan2(x) = atan2f, atan2;
    /// The hyperbolic sine.
    fn sinh() = sinhf, sinh;
    /// The hyperbolic cosine.
    fn cosh() = coshf, cosh;
    /// The hyperbolic tangent.
    fn tanh() = tanhf, tanh;
    /// The inverse hyperbolic sine.
    fn asinh() = asinhf, asinh;
    /// The inverse hyperbolic cosine.
    fn acosh() = acoshf, acosh;
    /// The inverse hyperbolic tangent.
    fn atanh() = atanhf, atanh;
    /// The error function.
    fn erf() = erff, erf;
    /// `1 - erf(self)`, accurate where that is small.
    fn erfc() = erfcf, erfc;
}

/// A 16-bit float, which kernels store as it is and compute with as `f32`.
///
/// For `f16` these are one instruction each, where the conversions of [`half`] take dozens.
#[cfg(feature = "f16")]
pub trait Half: Copy {
    /// The same number.
    fn widen(self) -> f32;

    /// The nearest number, with ties to the even one.
    fn narrow(value: f32) -> Self;
}

#[cfg(feature = "f16")]
impl Half for half::f16 {
    #[inline]
    fn widen(self) -> f32 {
        crate::sys::widen_f16(self.to_bits())
    }

    #[inline]
    fn narrow(value: f32) -> Self {
        Self::from_bits(crate::sys::narrow_f16(value))
    }
}

#[cfg(feature = "f16")]
impl Half for half::bf16 {
    #[inline]
    fn widen(self) -> f32 {
        f32::from_bits(u32::from(self.to_bits()) << 16)
    }

    #[inline]
    fn narrow(value: f32) -> Self {
        Self::from_f32(value)
    }
}
