//! Rust's operators, for [`Expr`].

use std::ops::{
    Add, AddAssign, BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Div, DivAssign,
    Mul, MulAssign, Neg, Not, Rem, RemAssign, Shl, ShlAssign, Shr, ShrAssign, Sub, SubAssign,
};

use hip::{bf16, f16};

use super::{Expr, Op};
use crate::{Integer, Number, Scalar};

/// Implements an operator and its assigning form, for an `Expr<T>` with anything that makes an `Expr<$right>`.
macro_rules! binary {
    ([$($bound:tt)*] $right:ty: $($Trait:ident $method:ident $Assign:ident $assign:ident $op:ident,)*) => {
        binary!(@each ([$($bound)*] $right) $($Trait $method $Assign $assign $op,)*);
    };
    (@each $shared:tt $($Trait:ident $method:ident $Assign:ident $assign:ident $op:ident,)*) => {
        $(binary!(@one $shared $Trait $method $Assign $assign $op);)*
    };
    (@one ([$($bound:tt)*] $right:ty) $Trait:ident $method:ident $Assign:ident $assign:ident $op:ident) => {
        impl<T: $($bound)*, R: Into<Expr<$right>>> $Trait<R> for Expr<T> {
            type Output = Self;

            #[inline]
            fn $method(self, right: R) -> Self {
                self.binary(Op::$op, right.into())
            }
        }

        impl<T: $($bound)*, R: Into<Expr<$right>>> $Assign<R> for Expr<T> {
            #[inline]
            fn $assign(&mut self, right: R) {
                *self = self.$method(right);
            }
        }
    };
}

binary! { [Number] T:
    Add add AddAssign add_assign Add,
    Sub sub SubAssign sub_assign Subtract,
    Mul mul MulAssign mul_assign Multiply,
    Div div DivAssign div_assign Divide,
    Rem rem RemAssign rem_assign Remainder,
}

// The scalars that have `!` are the integers and `bool`.
binary! { [Scalar + Not<Output = T>] T:
    BitAnd bitand BitAndAssign bitand_assign And,
    BitOr bitor BitOrAssign bitor_assign Or,
    BitXor bitxor BitXorAssign bitxor_assign Xor,
}

binary! { [Integer] u32:
    Shl shl ShlAssign shl_assign ShiftLeft,
    Shr shr ShrAssign shr_assign ShiftRight,
}

impl<T: Number + Neg> Neg for Expr<T> {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        self.unary(Op::Negate)
    }
}

impl<T: Scalar + Not<Output = T>> Not for Expr<T> {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        self.binary(Op::Xor, Self::constant(!T::from_word(0)))
    }
}

/// Implements operators with a plain number on the left, which cannot be done for a type parameter.
macro_rules! plain_on_the_left {
    ($operators:tt for $($type:ty),*) => {
        $(plain_on_the_left!(@type $type, $operators);)*
    };
    (@type $type:ty, [$($Trait:ident $method:ident),*]) => {$(
        impl $Trait<Expr<$type>> for $type {
            type Output = Expr<$type>;

            #[inline]
            fn $method(self, right: Expr<$type>) -> Expr<$type> {
                Expr::<$type>::from(self).$method(right)
            }
        }
    )*};
}

plain_on_the_left! {
    [Add add, Sub sub, Mul mul, Div div, Rem rem]
    for i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f16, bf16, f32, f64
}

plain_on_the_left! {
    [BitAnd bitand, BitOr bitor, BitXor bitxor]
    for i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, bool
}
