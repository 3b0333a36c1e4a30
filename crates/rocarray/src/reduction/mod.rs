//! The ways to combine values, for [reductions](crate::RocArray::reduce) and [scans](crate::RocArray::inclusive_scan).
//!
//! | Reduction | Result | Of no values | With a NaN |
//! |---|---|---|---|
//! | [`Sum`], [`Product`] | the values' type, but `f32` for the half types; integers wrap | 0, 1 | NaN |
//! | [`Min`], [`Max`] | the values' type | an error | NaN |
//! | [`ArgMin`], [`ArgMax`] | the first such position | an error | the first NaN's position |
//! | [`Any`], [`All`] | `bool`, or on the device a `u8` | `false`, `true` | |
//! | [`Mean`], [`Variance`] | `f32` for it and the half types, otherwise `f64` | an error | NaN |
//! | [`Operator`] | your own | its identity | |

mod moments;

use std::fmt;

pub use self::moments::{Mean, Variance};
use crate::{Expr, Number, Record};

type Exprs<R> = <R as Record>::Exprs;

/// A way to combine values of the type `T` into one. For most, [`Operator`] is shorter than implementing this.
///
/// Each value [starts](Self::start) a state, neighbouring states are [combined](Self::combine) until one is left,
/// and that is [finished](Self::finish). How they are grouped depends on the operands' types, shape and strides and on the
/// [`Tuning`](crate::Tuning), but is the same on every run. If a method breaks its rule, the result is wrong, but nothing is unsafe.
///
/// ```
/// use rocarray::{Expr, Reduction};
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// # let gpu = rocarray::RocArray::new(stream.clone());
///
/// /// How far apart the least and the greatest are.
/// struct Spread;
///
/// type Bounds = (Expr<f32>, Expr<f32>);
///
/// impl Reduction<f32> for Spread {
///     type State = (f32, f32);
///     type Output = f32;
///
///     fn identity(&self) -> Bounds { (f32::INFINITY.into(), f32::NEG_INFINITY.into()) }
///     fn start(&self, value: Expr<f32>, _: Expr<usize>) -> Bounds { (value, value) }
///     fn combine(&self, a: Bounds, b: Bounds) -> Bounds { (a.0.min(b.0), a.1.max(b.1)) }
///     fn finish(&self, (least, greatest): Bounds, _: Expr<usize>) -> Expr<f32> { greatest - least }
/// }
///
/// assert_eq!(gpu.reduce(Spread, &stream.clone_htod(&[3.0f32, -1.0, 4.0])?)?, 5.0);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait Reduction<T: Record> {
    /// What is known of a run of values.
    type State: Record;
    /// The result.
    type Output: Record;

    /// Whether the operands of [`combine`](Self::combine) may be swapped, which makes a reduction cheaper.
    const IS_COMMUTATIVE: bool = false;

    /// The state of no values. Combining it with any other, on either side, must give that other.
    fn identity(&self) -> Exprs<Self::State>;

    /// The state of one value, which is at `position` along the axis, or among all values.
    fn start(&self, value: Exprs<T>, position: Expr<usize>) -> Exprs<Self::State>;

    /// The state of two runs, of which `left` comes first. It must be associative, but for rounding.
    fn combine(&self, left: Exprs<Self::State>, right: Exprs<Self::State>) -> Exprs<Self::State>;

    /// The result for the state of `count` values.
    fn finish(&self, state: Exprs<Self::State>, count: Expr<usize>) -> Exprs<Self::Output>;

    /// With fewer values than this, a reduction is [`Error::TooFew`](crate::Error::TooFew). A scan does not ask.
    fn fewest_values(&self) -> usize {
        0
    }
}

/// Defines a commutative reduction whose state is its result.
macro_rules! simple {
    ($(
        $(#[$doc:meta])*
        $name:ident[$($generics:tt)*]: $input:ty => $state:ty, from $identity:expr, needs $fewest:literal,
        |$left:ident, $right:ident| $combine:expr;
    )*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default)]
        pub struct $name;

        impl<$($generics)*> Reduction<$input> for $name {
            type State = $state;
            type Output = $state;

            const IS_COMMUTATIVE: bool = true;

            fn identity(&self) -> Expr<$state> {
                Expr::constant($identity)
            }

            fn start(&self, value: Expr<$input>, _: Expr<usize>) -> Expr<$state> {
                cast::<$state>(value)
            }

            fn combine(&self, $left: Expr<$state>, $right: Expr<$state>) -> Expr<$state> {
                $combine
            }

            fn finish(&self, state: Expr<$state>, _: Expr<usize>) -> Expr<$state> {
                state
            }

            fn fewest_values(&self) -> usize {
                $fewest
            }
        }
    )*};
}

fn cast<To: Record>(exprs: impl crate::Exprs) -> To::Exprs {
    To::cast_from(exprs)
}

simple! {
    /// The sum. Integers wrap, so [cast](Expr::cast) them first if they need more room.
    Sum[T: Number]: T => T::Total, from Number::ZERO, needs 0, |left, right| left + right;
    /// The product. Integers wrap.
    Product[T: Number]: T => T::Total, from Number::ONE, needs 0, |left, right| left * right;
    /// The least value, as by [`Expr::minimum`].
    Min[T: Number]: T => T, from T::GREATEST, needs 1, |left, right| left.minimum(right);
    /// The greatest value, as by [`Expr::maximum`].
    Max[T: Number]: T => T, from T::LEAST, needs 1, |left, right| left.maximum(right);
    /// Whether any is true.
    Any[]: bool => bool, from false, needs 0, |left, right| left | right;
    /// Whether all are true.
    All[]: bool => bool, from true, needs 0, |left, right| left & right;
}

type Placed<T> = (Expr<T>, Expr<usize>);

macro_rules! position_of {
    ($($(#[$doc:meta])* $name:ident: $worst:ident, $beats:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default)]
        pub struct $name;

        impl<T: Number> Reduction<T> for $name {
            type State = (T, usize);
            type Output = usize;

            const IS_COMMUTATIVE: bool = true;

            fn identity(&self) -> Placed<T> {
                (Expr::constant(T::$worst), Expr::constant(usize::MAX))
            }

            fn start(&self, value: Expr<T>, position: Expr<usize>) -> Placed<T> {
                (value, position)
            }

            fn combine(&self, left: Placed<T>, right: Placed<T>) -> Placed<T> {
                let beats = |a: Expr<T>, b: Expr<T>| a.$beats(b) | (a.ne(a) & b.eq(b));
                let is_right = beats(right.0, left.0) | (!beats(left.0, right.0) & right.1.lt(left.1));
                (is_right.select(right.0, left.0), is_right.select(right.1, left.1))
            }

            fn finish(&self, (_, position): Placed<T>, _: Expr<usize>) -> Expr<usize> {
                position
            }

            fn fewest_values(&self) -> usize {
                1
            }
        }
    )*};
}

position_of! {
    /// The position of the first NaN, or else of the first of the least values.
    ArgMin: GREATEST, lt;
    /// The position of the first NaN, or else of the first of the greatest values.
    ArgMax: LEAST, gt;
}

/// A reduction of your own, from an identity and an associative closure. That need not be commutative.
///
/// Half types are widened first, so for them both are in `f32`. This scan solves the recurrence
/// *y*ᵢ = *a*ᵢ *y*ᵢ₋₁ + *b*ᵢ, by composing its steps:
///
/// ```
/// use rocarray::reduction::Operator;
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// # let gpu = rocarray::RocArray::new(stream.clone());
/// let a = stream.clone_htod(&[0.0f32, 2.0, 0.5])?;
/// let b = stream.clone_htod(&[1.0f32, 4.0, 1.0])?;
/// let compose = Operator::new((1.0f32, 0.0f32), |(a, b), (c, d)| (a * c, b * c + d));
/// let (_, y) = gpu.inclusive_scan(compose, (&a, &b))?;
/// assert_eq!(stream.clone_dtoh(&y)?, [1.0, 6.0, 4.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Operator<R, F> {
    identity: R,
    combine: F,
}

impl<R: Record, F: Fn(R::Exprs, R::Exprs) -> R::Exprs> Operator<R, F> {
    /// `combine` of `identity` and any value, in either order, must be that value.
    pub fn new(identity: R, combine: F) -> Self {
        Self { identity, combine }
    }
}

impl<T, R, F> Reduction<T> for Operator<R, F>
where
    T: Record<Wide = R>,
    R: Record,
    F: Fn(R::Exprs, R::Exprs) -> R::Exprs,
{
    type State = R;
    type Output = R;

    fn identity(&self) -> R::Exprs {
        self.identity.captured()
    }

    fn start(&self, value: T::Exprs, _: Expr<usize>) -> R::Exprs {
        cast::<R>(value)
    }

    fn combine(&self, left: R::Exprs, right: R::Exprs) -> R::Exprs {
        (self.combine)(left, right)
    }

    fn finish(&self, state: R::Exprs, _: Expr<usize>) -> R::Exprs {
        state
    }
}

impl<R: fmt::Debug, F> fmt::Debug for Operator<R, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Operator");
        fields.field("identity", &self.identity);
        fields.finish_non_exhaustive()
    }
}
