//! The functions of floats.

use super::{Expr, Handle, Op};
use crate::Float;

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident($($other:ident)?) = $op:ident;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name(self $(, $other: impl Into<Self>)?) -> Self {
            Self::new(Handle::operation(Op::$op, T::TYPE, &[self.handle $(, $other.into().handle)?]))
        }
    )*};
}

impl<T: Float> Expr<T> {
    functions! {
        /// The square root.
        sqrt() = Sqrt;
        /// One over the square root.
        rsqrt() = Rsqrt;
        /// The cube root.
        cbrt() = Cbrt;
        /// *e* to this power.
        exp() = Exp;
        /// Two to this power.
        exp2() = Exp2;
        /// `exp() - 1`, accurate near zero.
        exp_m1() = ExpM1;
        /// The natural logarithm.
        ln() = Ln;
        /// The logarithm to base 2.
        log2() = Log2;
        /// The logarithm to base 10.
        log10() = Log10;
        /// The natural logarithm of one more than this, accurate near zero.
        ln_1p() = Ln1p;
        /// The sine, of radians.
        sin() = Sin;
        /// The cosine, of radians.
        cos() = Cos;
        /// The tangent, of radians.
        tan() = Tan;
        /// The inverse sine.
        asin() = Asin;
        /// The inverse cosine.
        acos() = Acos;
        /// The inverse tangent.
        atan() = Atan;
        /// The hyperbolic sine.
        sinh() = Sinh;
        /// The hyperbolic cosine.
        cosh() = Cosh;
        /// The hyperbolic tangent.
        tanh() = Tanh;
        /// The inverse hyperbolic sine.
        asinh() = Asinh;
        /// The inverse hyperbolic cosine.
        acosh() = Acosh;
        /// The inverse hyperbolic tangent.
        atanh() = Atanh;
        /// The error function.
        erf() = Erf;
        /// `1 - erf()`, accurate for large values.
        erfc() = Erfc;
        /// The next integer downwards.
        floor() = Floor;
        /// The next integer upwards.
        ceil() = Ceil;
        /// The next integer towards zero.
        trunc() = Trunc;
        /// The nearest integer, and of two the one further from zero.
        round() = Round;
        /// The nearest integer, and of two the even one.
        round_ties_even() = RoundTiesEven;
        /// This to the power of `exponent`.
        powf(exponent) = Pow;
        /// The angle of the point (`x`, `self`).
        atan2(x) = Atan2;
        /// The length of the vector (`self`, `other`), which overflows only if the result does.
        hypot(other) = Hypot;
        /// This magnitude with the sign of `sign`.
        copysign(sign) = Copysign;
    }

    /// `self * factor + addend`, with no rounding of the product.
    #[doc(alias = "fma")]
    pub fn mul_add(self, factor: impl Into<Self>, addend: impl Into<Self>) -> Self {
        let operands = [self.handle, factor.into().handle, addend.into().handle];
        Self::new(Handle::operation(Op::MulAdd, T::TYPE, &operands))
    }

    /// One over this.
    pub fn recip(self) -> Self {
        Self::constant(T::ONE) / self
    }

    /// As [`pow`](Self::pow), for an exponent that may be negative.
    pub fn powi(self, exponent: i32) -> Self {
        let power = self.pow(exponent.unsigned_abs());
        if exponent < 0 { power.recip() } else { power }
    }

    /// 1 or -1, by the sign bit, or NaN for a NaN.
    pub fn signum(self) -> Self {
        (self.is_nan()).select(self, Self::constant(T::ONE).copysign(self))
    }

    /// Whether this is a NaN.
    pub fn is_nan(self) -> Expr<bool> {
        self.ne(self)
    }

    /// Whether this is an infinity of either sign.
    pub fn is_infinite(self) -> Expr<bool> {
        self.abs().eq(Self::constant(T::GREATEST))
    }

    /// Whether this is neither an infinity nor a NaN.
    pub fn is_finite(self) -> Expr<bool> {
        self.abs().lt(Self::constant(T::GREATEST))
    }

    /// The bits.
    pub fn to_bits(self) -> Expr<T::Bits> {
        self.unary(Op::Reinterpret)
    }

    /// The float with these bits.
    pub fn from_bits(bits: Expr<T::Bits>) -> Self {
        bits.unary(Op::Reinterpret)
    }
}
