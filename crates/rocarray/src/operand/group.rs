//! Several operands side by side.

use super::{Arrays, Bind, Operand, OperandMut};
use crate::{Expr, Record};

/// An [`Operand`], or a tuple of two to eight. Sealed.
///
/// Operands of different shapes are *broadcast*, as in NumPy: shapes are lined up at their last axes, and an
/// array is repeated along each axis that it lacks or in which it has one element.
pub trait Operands: Bind {
    /// One element of each.
    type Item: Record;
    /// The element types of those that are mutable, as a [`Record::List`].
    type Written;
}

/// [`Operands`] that are all mutable. Sealed.
pub trait Outputs: Operands {}

/// [`Operands`] for which `F` is a closure that takes an [`Expr`] for each, and returns `R`. Sealed.
#[diagnostic::on_unimplemented(
    message = "this closure cannot be applied to `{Self}`",
    note = "the operands are one array or a tuple of up to eight, and the closure takes an `Expr` for each"
)]
pub trait Apply<F, R>: Operands {
    /// Calls `closure` with the fields of `item`.
    fn apply(closure: F, item: <Self::Item as Record>::Exprs) -> R;
}

impl<A: Operand> Operands for A {
    type Item = A::Item;
    type Written = A::Written<()>;
}

impl<A: OperandMut> Outputs for A {}

impl<A: Operand, F: FnOnce(Expr<A::Item>) -> R, R> Apply<F, R> for A {
    #[inline]
    fn apply(closure: F, item: Expr<A::Item>) -> R {
        closure(item)
    }
}

macro_rules! written {
    () => { () };
    ($first:ident $(, $rest:ident)*) => { $first::Written<written!($($rest),*)> };
}

macro_rules! group {
    ($($T:ident $field:tt),*) => {
        impl<$($T: Operand),*> Bind for ($($T,)*) {
            #[inline]
            fn bind<'a>(self, arrays: &mut Arrays<'a>)
            where
                Self: 'a,
            {
                $(self.$field.bind(arrays);)*
            }
        }

        impl<$($T: Operand),*> Operands for ($($T,)*) {
            type Item = ($($T::Item,)*);
            type Written = written!($($T),*);
        }

        impl<$($T: OperandMut),*> Outputs for ($($T,)*) {}

        impl<$($T: Operand,)* F: FnOnce($(Expr<$T::Item>),*) -> R, R> Apply<F, R> for ($($T,)*) {
            #[inline]
            fn apply(closure: F, item: ($(Expr<$T::Item>,)*)) -> R {
                closure($(item.$field),*)
            }
        }
    };
}

for_tuples!(group);
