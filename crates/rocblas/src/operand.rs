//! The only way from a buffer to a pointer for rocBLAS, which leads through the extent check.

use hip::interop::{Extent, Work};
use hip::matrix::MatrixLayout;
use hip::{DevicePtr, DevicePtrMut, HipView, HipViewMut};

use crate::{Error, Result};

/// A size as rocBLAS takes it.
#[inline]
pub(crate) fn size(value: usize) -> Result<i64> {
    i64::try_from(value)
        .map_err(|_| Error::invalid(format!("the size {value} is beyond rocBLAS's 63 bits")))
}

/// What an operation will touch of a buffer.
pub(crate) trait Shape: Sized {
    /// Checks that `len` elements hold the shape.
    fn check(&self, len: usize, written: bool) -> Result<Steps>;

    #[inline]
    fn read<T>(self, buffer: &impl DevicePtr<T>) -> Result<Checked<HipView<'_, T>>> {
        Ok(Checked {
            steps: self.check(buffer.len(), false)?,
            view: buffer.as_view(),
        })
    }

    #[inline]
    fn write<T>(self, buffer: &mut impl DevicePtrMut<T>) -> Result<Checked<HipViewMut<'_, T>>> {
        Ok(Checked {
            steps: self.check(buffer.len(), true)?,
            view: buffer.as_view_mut(),
        })
    }
}

/// The strides of a checked shape. No buffer bounds one that is never taken, so it is replaced by
/// the least valid value: rocBLAS would multiply it out all the same.
#[derive(Clone, Copy)]
pub(crate) struct Steps {
    /// The increment or the leading dimension.
    pub(crate) step: i64,
    /// From one member of a batch to the next.
    pub(crate) stride: i64,
}

/// `n` elements `inc` apart, perhaps `count` times over.
#[derive(Clone, Copy)]
pub(crate) struct Vector {
    name: &'static str,
    n: usize,
    inc: isize,
    count: usize,
    stride: usize,
}

impl Vector {
    /// A vector with any increment. Zero repeats an input, and makes an output overlap itself.
    #[inline]
    pub(crate) fn new(name: &'static str, n: usize, inc: isize) -> Self {
        Self {
            name,
            n,
            inc,
            count: 1,
            stride: 0,
        }
    }

    /// A vector of a level-2 operation, for which BLAS forbids an increment of zero.
    #[inline]
    pub(crate) fn nonzero(name: &'static str, n: usize, inc: isize) -> Result<Self> {
        if inc == 0 {
            return Err(Error::invalid(format!(
                "the increment of the {name} must not be 0"
            )));
        }
        Ok(Self::new(name, n, inc))
    }

    /// The only vector of an operation. BLAS would silently skip it unless the increment is positive.
    #[inline]
    pub(crate) fn forward(name: &'static str, n: usize, inc: isize) -> Result<Self> {
        if inc <= 0 {
            return Err(Error::invalid(format!(
                "the increment of the {name} is {inc}, but must be positive"
            )));
        }
        Ok(Self::new(name, n, inc))
    }

    #[inline]
    pub(crate) fn batched(self, count: usize, stride: usize) -> Self {
        Self {
            count,
            stride,
            ..self
        }
    }
}

impl Shape for Vector {
    #[inline]
    fn check(&self, len: usize, written: bool) -> Result<Steps> {
        let extent = Extent::new([(self.n, self.inc.unsigned_abs()), (self.count, self.stride)]);
        if written {
            extent.check_output(self.name, len)
        } else {
            extent.check(self.name, len)
        }?;
        let is_taken = |count| count > 1 && !extent.is_empty();
        Ok(Steps {
            step: if is_taken(self.n) { self.inc as i64 } else { 1 },
            stride: if is_taken(self.count) {
                size(self.stride)?
            } else {
                0
            },
        })
    }
}

/// A column-major matrix, perhaps many times over.
#[derive(Clone, Copy)]
pub(crate) struct Matrix {
    name: &'static str,
    layout: MatrixLayout,
}

impl Matrix {
    #[inline]
    pub(crate) fn new(name: &'static str, [rows, cols]: [usize; 2], ld: usize) -> Self {
        Self {
            name,
            layout: MatrixLayout::column_major(rows, cols).with_leading_dimension(ld),
        }
    }

    #[inline]
    pub(crate) fn batched(self, count: usize, stride: usize) -> Self {
        Self {
            layout: self.layout.batched(count).with_batch_stride(stride),
            ..self
        }
    }
}

impl Shape for Matrix {
    #[inline]
    fn check(&self, len: usize, written: bool) -> Result<Steps> {
        let Self { name, layout } = *self;
        if written {
            layout.check_output(name, len)
        } else {
            layout.check(name, len)
        }?;
        let is_empty = [layout.rows(), layout.cols(), layout.batch_count()].contains(&0);
        let is_taken = |count| count > 1 && !is_empty;
        Ok(Steps {
            step: size(if is_taken(layout.cols()) {
                layout.leading_dimension()
            } else {
                layout.rows().max(1)
            })?,
            stride: if is_taken(layout.batch_count()) {
                size(layout.batch_stride())?
            } else {
                0
            },
        })
    }
}

/// A view that is known to hold its shape.
#[derive(Clone, Copy)]
pub(crate) struct Checked<V> {
    view: V,
    pub(crate) steps: Steps,
}

/// An operand as rocBLAS takes it.
#[derive(Clone, Copy)]
pub(crate) struct Arg<P> {
    pub(crate) ptr: P,
    /// The increment or the leading dimension.
    pub(crate) step: i64,
    /// From one member of a batch to the next.
    pub(crate) stride: i64,
}

impl<T> Checked<HipView<'_, T>> {
    pub(crate) fn view(&self) -> HipView<'_, T> {
        self.view
    }

    /// The matrices from `member` on, each from the element at `[row, column]` on.
    #[inline]
    pub(crate) fn starting_at(&self, cell: [usize; 2], member: usize) -> Checked<HipView<'_, T>> {
        let start = self.steps.offset(cell, member).min(self.view.len());
        Checked {
            view: self.view.slice(start..),
            steps: self.steps,
        }
    }
}

impl<T> Checked<HipViewMut<'_, T>> {
    pub(crate) fn view_mut(&mut self) -> HipViewMut<'_, T> {
        self.view.as_view_mut()
    }

    /// The matrices from `member` on, each from the element at `[row, column]` on.
    #[inline]
    pub(crate) fn starting_at(
        &mut self,
        cell: [usize; 2],
        member: usize,
    ) -> Checked<HipViewMut<'_, T>> {
        let start = self.steps.offset(cell, member).min(self.view.len());
        Checked {
            view: self.view.slice_mut(start..),
            steps: self.steps,
        }
    }
}

impl Steps {
    /// Where an element of a matrix lies. For an empty matrix that may be beyond its buffer.
    #[inline]
    fn offset(self, [row, column]: [usize; 2], member: usize) -> usize {
        member * self.stride as usize + column * self.step as usize + row
    }

    #[inline]
    fn of<P>(self, ptr: P) -> Arg<P> {
        Arg {
            ptr,
            step: self.step,
            stride: self.stride,
        }
    }
}

/// The checked buffers of one call.
pub(crate) trait Operands {
    type Args: Copy;

    /// Makes `work` order and retain the buffers.
    fn declare<'w>(&'w mut self, work: &mut Work<'w>) -> Self::Args;
}

impl<T> Operands for Checked<HipView<'_, T>> {
    type Args = Arg<*const T>;

    #[inline]
    fn declare<'w>(&'w mut self, work: &mut Work<'w>) -> Self::Args {
        self.steps.of(work.read_view(self.view))
    }
}

impl<T> Operands for Checked<HipViewMut<'_, T>> {
    type Args = Arg<*mut T>;

    #[inline]
    fn declare<'w>(&'w mut self, work: &mut Work<'w>) -> Self::Args {
        self.steps.of(work.write_view(self.view.as_view_mut()))
    }
}

/// Buffers that rocBLAS reaches through a list of their addresses.
impl<O: Operands> Operands for &mut [O] {
    type Args = ();

    fn declare<'w>(&'w mut self, work: &mut Work<'w>) {
        for operand in self.iter_mut() {
            operand.declare(work);
        }
    }
}

macro_rules! tuples {
    ($(($($type:ident $index:tt),*))*) => {$(
        impl<$($type: Operands),*> Operands for ($($type,)*) {
            type Args = ($($type::Args,)*);

            #[inline]
            fn declare<'w>(&'w mut self, work: &mut Work<'w>) -> Self::Args {
                ($(self.$index.declare(work),)*)
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2));
