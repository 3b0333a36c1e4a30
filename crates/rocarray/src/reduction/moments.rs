//! The mean and the variance.

use super::Reduction;
use crate::scalar::Type;
use crate::{Expr, Number};

/// The mean. The sum behind it is an `f64`, and neither wraps nor overflows.
#[derive(Debug, Clone, Copy, Default)]
pub struct Mean;

/// The sum, and for values of `f64` the sum of each over [`SHRINKING`], which stands in if the first overflows.
type Sums = (Expr<f64>, Expr<f64>);

/// More than any number of values.
const SHRINKING: f64 = (1u128 << 64) as f64;

impl<T: Number> Reduction<T> for Mean {
    type State = (f64, f64);
    type Output = T::Real;

    const IS_COMMUTATIVE: bool = true;

    fn identity(&self) -> Sums {
        (Expr::constant(0.0), Expr::constant(0.0))
    }

    fn start(&self, value: Expr<T>, _: Expr<usize>) -> Sums {
        let value = value.cast::<f64>();
        match T::TYPE {
            Type::F64 => (value, value * Expr::constant(SHRINKING.recip())),
            _ => (value, Expr::constant(0.0)),
        }
    }

    fn combine(&self, left: Sums, right: Sums) -> Sums {
        (left.0 + right.0, left.1 + right.1)
    }

    fn finish(&self, (sum, shrunk): Sums, count: Expr<usize>) -> Expr<T::Real> {
        let count = count.cast::<f64>();
        let mean = match T::TYPE {
            Type::F64 => {
                (sum.is_finite()).select(sum / count, shrunk / count * Expr::constant(SHRINKING))
            }
            _ => sum / count,
        };
        mean.cast()
    }

    fn fewest_values(&self) -> usize {
        1
    }
}

/// The variance, in one pass. It is as accurate for values far from zero as for those near it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Variance {
    /// The mean of the squared deviations.
    Population,
    /// Their sum, over one less than their number.
    Sample,
}

/// Of a run of values: their number, one of them, their mean less that one, and their variance. Keeping the
/// mean relative to a value spares it the rounding of their common magnitude.
type Moments<T> = (Real<T>, Expr<<T as Number>::Total>, Real<T>, Real<T>);
type Real<T> = Expr<<T as Number>::Real>;

/// `to - from`. Integers of 64 bits are subtracted before they are converted, which would round them.
fn difference<T: Number, R: Number>(to: Expr<T>, from: Expr<T>) -> Expr<R> {
    if T::TYPE.is_float() || size_of::<T>() < size_of::<u64>() {
        return to.cast::<R>() - from.cast::<R>();
    }
    let distance = (to.max(from) - to.min(from)).cast::<u64>().cast::<R>();
    (to.lt(from)).select(Expr::constant(R::ZERO) - distance, distance)
}

impl<T: Number> Reduction<T> for Variance {
    type State = (T::Real, T::Total, T::Real, T::Real);
    type Output = T::Real;

    const IS_COMMUTATIVE: bool = true;

    fn identity(&self) -> Moments<T> {
        let zero = Expr::constant(Number::ZERO);
        (zero, Expr::constant(Number::ZERO), zero, zero)
    }

    fn start(&self, value: Expr<T>, _: Expr<usize>) -> Moments<T> {
        let [zero, one] = [Number::ZERO, Number::ONE].map(Expr::<T::Real>::constant);
        // The variance of an infinity is NaN.
        (one, value.cast(), zero, value.cast::<T::Real>() * zero)
    }

    fn combine(&self, left: Moments<T>, right: Moments<T>) -> Moments<T> {
        let [zero, one] = [Number::ZERO, Number::ONE].map(Expr::<T::Real>::constant);
        let (count, is_left_empty) = (left.0 + right.0, left.0.eq(zero));
        let [left_share, right_share] = [left.0, right.0].map(|part| part / count.max(one));
        let pivot: Expr<T::Total> = is_left_empty.select(right.1, left.1);
        let gap = difference::<T::Total, T::Real>(right.1, pivot) + (right.2 - left.2);
        let within = left_share * left.3 + right_share * right.3;
        let between = (left_share * gap) * (right_share * gap);
        (count, pivot, left.2 + right_share * gap, within + between)
    }

    fn finish(&self, (.., variance): Moments<T>, count: Expr<usize>) -> Expr<T::Real> {
        let divisor = count.saturating_sub(usize::from(*self == Self::Sample));
        variance * (count.cast::<T::Real>() / divisor.cast::<T::Real>())
    }

    fn fewest_values(&self) -> usize {
        1 + usize::from(*self == Self::Sample)
    }
}
