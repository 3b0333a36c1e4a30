//! One value, or a tuple of them.

use std::fmt::Debug;

use hip::{HipSlice, HipStream};

use crate::expr::{Expr, Results};
use crate::operand::{Arrays, Bind};
use crate::scalar::Type;
use crate::{Result, Scalar};

/// Calls a macro for each size of tuple that is supported, with each field's type and index.
macro_rules! for_tuples {
    ($implement:ident) => {
        $implement!(A 0, B 1);
        $implement!(A 0, B 1, C 2);
        $implement!(A 0, B 1, C 2, D 3);
        $implement!(A 0, B 1, C 2, D 3, E 4);
        $implement!(A 0, B 1, C 2, D 3, E 4, G 5);
        $implement!(A 0, B 1, C 2, D 3, E 4, G 5, H 6);
        $implement!(A 0, B 1, C 2, D 3, E 4, G 5, H 6, I 7);
    };
}

/// `(A, (B, End))` for `A, B`.
macro_rules! nested {
    () => { () };
    ($first:ty $(, $rest:ty)*) => { ($first, nested!($($rest),*)) };
}

/// A [`Scalar`], or a tuple of two to eight: one element of several arrays side by side. Sealed.
///
/// | The record | In a closure | In memory |
/// |---|---|---|
/// | `f32` | `Expr<f32>` | `HipSlice<f32>` |
/// | `(f32, bool)` | `(Expr<f32>, Expr<bool>)` | `(HipSlice<f32>, HipSlice<u8>)` |
pub trait Record:
    Fields<<Self as Record>::Exprs, <Self as Record>::Buffers> + Copy + Debug + 'static
{
    /// What stands for it in a closure.
    type Exprs: Exprs<Record = Self>;
    /// A buffer for each field.
    type Buffers;
    /// The record of its fields' [`Scalar::Stored`].
    type Stored: Record;
    /// The record of its fields' [`Scalar::Wide`].
    type Wide: Record;
    /// Its stored fields as nested pairs, such as `(f32, (u8, ()))`.
    type List;
}

/// An [`Expr`], or a tuple of two to eight: what a closure can return. Sealed.
pub trait Exprs: Results + Copy {
    /// What it stands for.
    type Record: Record<Exprs = Self>;
}

/// What this crate does with each field of a [`Record`], whose `Exprs` are `E` and whose `Buffers` are `B`.
pub(crate) trait Fields<E, B>: Sized {
    const TYPES: &[Type];

    /// The fields of the `argument`th parameter of the function that is being traced.
    fn parameter(argument: u32) -> E;
    /// Each field as a run-time scalar.
    fn captured(self) -> E;
    /// Casts each field of `exprs`, which has as many.
    fn cast_from(exprs: impl Results) -> E;

    /// # Safety
    ///
    /// The buffers are not initialised, and must be written before anyone reads them.
    unsafe fn allocate(stream: &HipStream, len: usize) -> Result<B>;
    fn bind<'a>(buffers: &'a mut B, arrays: &mut Arrays<'a>);
    /// Waits for buffers of one element.
    fn download(stream: &HipStream, buffers: &B) -> Result<Self>;
}

impl<T: Scalar> Record for T {
    type Exprs = Expr<T>;
    type Buffers = HipSlice<T::Stored>;
    type Stored = T::Stored;
    type Wide = T::Wide;
    type List = nested!(T::Stored);
}

impl<T: Scalar> Exprs for Expr<T> {
    type Record = T;
}

impl<T: Scalar> Fields<Expr<T>, HipSlice<T::Stored>> for T {
    const TYPES: &[Type] = &[T::TYPE];

    #[inline]
    fn parameter(argument: u32) -> Expr<T> {
        Expr::parameter(argument, 0)
    }

    #[inline]
    fn captured(self) -> Expr<T> {
        self.into()
    }

    fn cast_from(exprs: impl Results) -> Expr<T> {
        Expr::cast_of(exprs.handles()[0])
    }

    #[inline]
    unsafe fn allocate(stream: &HipStream, len: usize) -> Result<HipSlice<T::Stored>> {
        // SAFETY: the caller writes it first.
        Ok(unsafe { stream.alloc(len) }?)
    }

    #[inline]
    fn bind<'a>(buffer: &'a mut HipSlice<T::Stored>, arrays: &mut Arrays<'a>) {
        Bind::bind(buffer, arrays);
    }

    fn download(stream: &HipStream, buffer: &HipSlice<T::Stored>) -> Result<Self> {
        let mut value = [<T::Stored as crate::Number>::ZERO];
        stream.memcpy_dtoh(buffer, &mut value)?;
        Ok(T::from_word(crate::scalar::Repr::to_word(value[0])))
    }
}

macro_rules! record {
    ($($T:ident $field:tt),*) => {
        impl<$($T: Scalar),*> Record for ($($T,)*) {
            type Exprs = ($(Expr<$T>,)*);
            type Buffers = ($(HipSlice<$T::Stored>,)*);
            type Stored = ($($T::Stored,)*);
            type Wide = ($($T::Wide,)*);
            type List = nested!($($T::Stored),*);
        }

        impl<$($T: Scalar),*> Exprs for ($(Expr<$T>,)*) {
            type Record = ($($T,)*);
        }

        impl<$($T: Scalar),*> Fields<($(Expr<$T>,)*), ($(HipSlice<$T::Stored>,)*)> for ($($T,)*) {
            const TYPES: &[Type] = &[$($T::TYPE),*];

            #[inline]
            fn parameter(argument: u32) -> ($(Expr<$T>,)*) {
                ($(Expr::parameter(argument, $field),)*)
            }

            fn captured(self) -> ($(Expr<$T>,)*) {
                ($(self.$field.into(),)*)
            }

            fn cast_from(exprs: impl Results) -> ($(Expr<$T>,)*) {
                let handles = exprs.handles();
                ($(Expr::cast_of(handles[$field]),)*)
            }

            unsafe fn allocate(stream: &HipStream, len: usize) -> Result<($(HipSlice<$T::Stored>,)*)> {
                // SAFETY: the caller writes them first.
                Ok(unsafe { ($($T::allocate(stream, len)?,)*) })
            }

            fn bind<'a>(buffers: &'a mut ($(HipSlice<$T::Stored>,)*), arrays: &mut Arrays<'a>) {
                $(Bind::bind(&mut buffers.$field, arrays);)*
            }

            fn download(stream: &HipStream, buffers: &($(HipSlice<$T::Stored>,)*)) -> Result<Self> {
                Ok(($($T::download(stream, &buffers.$field)?,)*))
            }
        }
    };
}

for_tuples!(record);
