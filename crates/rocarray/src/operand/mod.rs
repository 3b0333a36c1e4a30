//! What can be given to an algorithm as an array.

mod arrays;
mod columns;
mod group;
mod values;

use std::ops::{Range, RangeFrom};

use hip::matrix::{Matrix, MatrixView, MatrixViewMut, VectorView, VectorViewMut};
use hip::{
    DevicePtr, DevicePtrMut, GrowableBuffer, HipSlice, HipUnifiedSlice, HipView, HipViewMut,
    PinnedHostSlice,
};

pub(crate) use self::arrays::{Arrays, Kind, Memory, Place};
pub(crate) use self::columns::Columns;
pub use self::group::{Apply, Operands, Outputs};
pub(crate) use self::values::Source;
pub use self::values::{Mapped, Values, mapped};
use crate::layout::Layout;
use crate::view::Window;
use crate::{ArrayView, ArrayViewMut, Integer, Number};

/// One array. Sealed.
///
/// | Operand | Its shape |
/// |---|---|
/// | `&buffer` or a [`HipView`] | one axis. In generic code, pass `buffer.as_view()` |
/// | an [`ArrayView`] | its own |
/// | a [`VectorView`] | one axis |
/// | `&matrix` or a [`MatrixView`] | `[rows, cols]`, or `[batches, rows, cols]` |
/// | `&mut` and the mutable view of each of those | the same. It is an [`OperandMut`] |
/// | a range of integers, such as `0..n` | one axis. It takes no memory |
/// | a range with no end, such as `0u32..` | that of the other operands. It counts their elements in row-major order, and wraps |
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an array of numbers on the device",
    note = "pass `&buffer`, `&mut buffer`, a view or a range of integers; in generic code, `buffer.as_view()`"
)]
pub trait Operand: Bind {
    /// The type of its elements.
    type Item: Number;
    /// `(Self::Item, Rest)` if it is mutable, and otherwise `Rest`.
    type Written<Rest>;
}

/// An [`Operand`] that can be written. Sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be written",
    note = "pass `&mut buffer` or a mutable view"
)]
pub trait OperandMut: Operand {}

pub(crate) trait Bind: Sized {
    /// Adds its arrays, each of which it must borrow mutably if it is an [`OperandMut`].
    fn bind<'a>(self, arrays: &mut Arrays<'a>)
    where
        Self: 'a;

    #[inline]
    fn into_arrays<'a>(self) -> Arrays<'a>
    where
        Self: 'a,
    {
        let mut arrays = Arrays::default();
        self.bind(&mut arrays);
        arrays
    }
}

/// Implements the traits for `$type`, given how it adds itself to `$arrays`.
macro_rules! operand {
    (mut $type:ty, |$this:ident, $arrays:ident| $bind:expr) => {
        operand!(@both Number, $type, (T, Rest), |$this, $arrays| $bind);
        impl<T: Number> OperandMut for $type {}
    };
    ($bound:ident, $type:ty, |$this:ident, $arrays:ident| $bind:expr) => {
        operand!(@both $bound, $type, Rest, |$this, $arrays| $bind);
    };
    (@both $bound:ident, $type:ty, $written:ty, |$this:ident, $arrays:ident| $bind:expr) => {
        impl<T: $bound> Operand for $type {
            type Item = T;
            type Written<Rest> = $written;
        }

        impl<T: $bound> Bind for $type {
            #[inline]
            fn bind<'a>(self, $arrays: &mut Arrays<'a>)
            where
                Self: 'a,
            {
                let $this = self;
                $bind
            }
        }
    };
}

#[inline]
pub(crate) fn whole(len: usize) -> Window {
    Window {
        origin: 0,
        layout: Layout::flat(len),
    }
}

operand!(Number, HipView<'_, T>, |view, arrays| arrays
    .push_shared(view, &whole(view.len())));
operand!(mut HipViewMut<'_, T>, |view, arrays| {
    let window = whole(view.len());
    arrays.push_exclusive(view, &window);
});
operand!(Number, &HipView<'_, T>, |view, arrays| (*view).bind(arrays));

operand!(Number, ArrayView<'_, T>, |view, arrays| arrays
    .push_shared(view.data, &view.window));
operand!(mut ArrayViewMut<'_, T>, |view, arrays| arrays.push_exclusive(view.data, &view.window));

macro_rules! buffers {
    ($($buffer:ty),*) => {$(
        operand!(Number, &$buffer, |buffer, arrays| DevicePtr::as_view(buffer).bind(arrays));
        operand!(mut &mut $buffer, |buffer, arrays| DevicePtrMut::as_view_mut(buffer).bind(arrays));
    )*};
}

buffers!(
    HipSlice<T>,
    HipViewMut<'_, T>,
    HipUnifiedSlice<T>,
    PinnedHostSlice<T>,
    GrowableBuffer<T>
);
#[cfg(target_os = "linux")]
buffers!(hip::SharedBuffer<T>);

#[inline]
fn bind_converted<'a, V: Bind + 'a>(view: crate::Result<V>, arrays: &mut Arrays<'a>) {
    match view {
        Ok(view) => view.bind(arrays),
        Err(error) => arrays.refuse(error),
    }
}

operand!(Number, VectorView<'_, T>, |view, arrays| bind_converted(
    ArrayView::try_from(view),
    arrays
));
operand!(Number, MatrixView<'_, T>, |view, arrays| bind_converted(
    ArrayView::try_from(view),
    arrays
));
operand!(Number, &Matrix<T>, |matrix, arrays| matrix
    .as_view()
    .bind(arrays));
operand!(mut VectorViewMut<'_, T>, |view, arrays| bind_converted(ArrayViewMut::try_from(view), arrays));
operand!(mut MatrixViewMut<'_, T>, |view, arrays| bind_converted(ArrayViewMut::try_from(view), arrays));
operand!(mut &mut Matrix<T>, |matrix, arrays| matrix.as_view_mut().bind(arrays));

operand!(Integer, Range<T>, |range, arrays| {
    // A signed integer's word has its sign extended, so the difference is right.
    let (first, end) = (range.start.to_word(), range.end.to_word());
    let len = if range.is_empty() {
        0
    } else {
        end.wrapping_sub(first)
    };
    match Layout::row_major([len as usize]) {
        Ok(layout) => arrays.push_counter(T::TYPE, Kind::Counter, first, layout),
        Err(error) => arrays.refuse(error),
    }
});

operand!(Integer, RangeFrom<T>, |range, arrays| {
    arrays.push_counter(
        T::TYPE,
        Kind::Endless,
        range.start.to_word(),
        Layout::default(),
    );
});
