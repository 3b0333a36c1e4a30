//! The functions of integers.

use super::{Expr, Op};
use crate::Integer;

impl<T: Integer> Expr<T> {
    const WIDTH: u32 = 8 * size_of::<T>() as u32;

    /// The number of bits that are set.
    pub fn count_ones(self) -> Expr<u32> {
        self.unary(Op::CountOnes)
    }

    /// The number of zeros above the highest bit that is set.
    pub fn leading_zeros(self) -> Expr<u32> {
        self.unary(Op::LeadingZeros)
    }

    /// The number of zeros below the lowest bit that is set.
    pub fn trailing_zeros(self) -> Expr<u32> {
        let below = self - Self::constant(T::ONE);
        below
            .binary::<T, T>(Op::Xor, self)
            .binary::<T, T>(Op::And, below)
            .count_ones()
    }

    /// Shifts left, and brings the bits that drop out back in on the right.
    pub fn rotate_left(self, by: impl Into<Expr<u32>>) -> Self {
        let width = Expr::constant(Self::WIDTH);
        let by = by.into() % width;
        let bits = self.cast::<u64>() & Expr::constant(u64::MAX >> (64 - Self::WIDTH));
        (bits << by | bits >> (width - by)).cast()
    }

    /// The sum, or the nearest value of the type if that overflows.
    pub fn saturating_add(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        let (sum, is_negative) = (self + other, other.lt(Self::constant(T::ZERO)));
        let bound: Self = is_negative.select(Self::constant(T::LEAST), Self::constant(T::GREATEST));
        sum.lt(self).eq(is_negative).select(sum, bound)
    }

    /// The difference, or the nearest value of the type if that overflows.
    pub fn saturating_sub(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        let (difference, is_negative) = (self - other, other.lt(Self::constant(T::ZERO)));
        let bound: Self = is_negative.select(Self::constant(T::GREATEST), Self::constant(T::LEAST));
        difference
            .gt(self)
            .eq(is_negative)
            .select(difference, bound)
    }

    /// The remainder that is not negative. For a `divisor` of zero it is `self`.
    pub fn rem_euclid(self, divisor: impl Into<Self>) -> Self {
        let divisor = divisor.into();
        let remainder = self % divisor;
        (remainder.lt(Self::constant(T::ZERO))).select(remainder + divisor.abs(), remainder)
    }
}
