//! The only way from a view to a pointer for rocBLAS. A view is known to lie within its buffer, so
//! what remains to be checked is that the views of one call agree.

use hip::interop::Work;

use crate::{
    Error, MatrixInput, MatrixLayout, MatrixView, MatrixViewMut, Order, Result, VectorView,
    VectorViewMut,
};

// What errors call the operands.
pub(crate) const A: &str = "matrix a";
pub(crate) const B: &str = "matrix b";
pub(crate) const C: &str = "matrix c";
pub(crate) const X: &str = "vector x";
pub(crate) const Y: &str = "vector y";

/// A size as rocBLAS takes it.
#[inline]
pub(crate) fn size(value: usize) -> Result<i64> {
    i64::try_from(value)
        .map_err(|_| Error::invalid(format!("the size {value} is beyond rocBLAS's 63 bits")))
}

/// Checks that a vector has `needed` elements, and returns that size.
#[inline]
pub(crate) fn check_len(name: &str, len: usize, needed: usize) -> Result<i64> {
    if len != needed {
        return Err(Error::invalid(format!(
            "the {name} has {len} elements, but must have {needed}"
        )));
    }
    size(len)
}

/// Like [`check_len`], for an operation in which BLAS does not let a vector repeat one element.
#[inline]
pub(crate) fn check_vector<T>(name: &str, x: VectorView<'_, T>, needed: usize) -> Result<i64> {
    if x.step() == 0 {
        return Err(Error::invalid(format!(
            "the increment of the {name} must not be 0"
        )));
    }
    check_len(name, x.len(), needed)
}

/// Checks that `layout` is one matrix of this shape, and returns the sizes.
pub(crate) fn check_shape(
    name: &str,
    layout: MatrixLayout,
    [m, n]: [usize; 2],
) -> Result<[i64; 2]> {
    let problem = match (layout.batch_count(), layout.shape()) {
        (1, shape) if shape == [m, n] => return Ok([size(m)?, size(n)?]),
        (1, [rows, cols]) => format!("is {rows} × {cols}, but must be {m} × {n}"),
        (count, _) => format!("is a batch of {count}, but this operation takes one matrix"),
    };
    Err(Error::invalid(format!("the {name} {problem}")))
}

/// `c` or its transpose, whichever is column-major, and whether it is the transpose.
#[inline]
pub(crate) fn by_columns<T>(c: MatrixViewMut<'_, T>) -> (MatrixViewMut<'_, T>, bool) {
    match c.layout().order() {
        Order::ColumnMajor => (c, false),
        Order::RowMajor => (c.transposed(), true),
    }
}

/// The strides of a matrix as it is stored. No buffer bounds one that is never taken, so that is replaced
/// by the least valid value: rocBLAS would multiply it out all the same.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Steps {
    pub(crate) leading_dimension: usize,
    /// How many contiguous rows or columns there are.
    pub(crate) lines: usize,
    /// From one member of a batch to the next.
    pub(crate) stride: usize,
}

impl Steps {
    #[inline]
    pub(crate) fn of(layout: MatrixLayout) -> Self {
        let [line, lines] = match layout.order() {
            Order::ColumnMajor => layout.shape(),
            Order::RowMajor => layout.transposed().shape(),
        };
        let count = layout.batch_count();
        let taken = |times, step| (times > 1 && ![line, lines, count].contains(&0)).then_some(step);
        Self {
            leading_dimension: taken(lines, layout.leading_dimension()).unwrap_or(line.max(1)),
            lines,
            stride: taken(count, layout.batch_stride()).unwrap_or(0),
        }
    }
}

/// An operand as rocBLAS takes it.
#[derive(Debug, Clone, Copy)]
pub struct Arg<P> {
    /// The first element.
    pub ptr: P,
    /// The increment or the leading dimension.
    pub step: i64,
    /// From one member of a batch to the next.
    pub stride: i64,
}

impl<P> Arg<P> {
    #[inline]
    fn vector(len: usize, step: isize, ptr: P) -> Self {
        let (step, stride) = (if len > 1 { step as i64 } else { 1 }, 0);
        Self { ptr, step, stride }
    }

    #[inline]
    fn matrix(layout: MatrixLayout, ptr: P) -> Self {
        let steps = Steps::of(layout);
        let (step, stride) = (steps.leading_dimension as i64, steps.stride as i64);
        Self { ptr, step, stride }
    }
}

/// The views of one call.
pub trait Operands {
    /// Their pointers and strides.
    type Args: Copy;

    /// Makes `work` order and retain the buffers.
    fn declare<'w>(&'w mut self, work: &mut Work<'w>) -> Self::Args;
}

macro_rules! operands {
    ($([$($generic:tt)*] $type:ty => $args:ty, |$this:ident, $work:ident| $declare:expr;)*) => {$(
        impl<$($generic)*> Operands for $type {
            type Args = $args;

            #[inline]
            fn declare<'w>(&'w mut self, $work: &mut Work<'w>) -> $args {
                let $this = self;
                $declare
            }
        }
    )*};
}

operands! {
    [T] VectorView<'_, T> => Arg<*const T>,
        |x, work| Arg::vector(x.len(), x.step(), work.read_view(x.data()));
    [T] VectorViewMut<'_, T> => Arg<*mut T>,
        |x, work| Arg::vector(x.len(), x.step(), work.write_view(x.reborrow().into_data()));
    [T] MatrixInput<'_, T> => Arg<*const T>,
        |a, work| Arg::matrix(a.view.layout(), work.read_view(a.view.data()));
    [T] MatrixView<'_, T> => Arg<*const T>,
        |a, work| Arg::matrix(a.layout(), work.read_view(a.data()));
    [T] MatrixViewMut<'_, T> => Arg<*mut T>,
        |a, work| Arg::matrix(a.layout(), work.write_view(a.reborrow().into_data()));
    [P: Operands, Q: Operands] (P, Q) => (P::Args, Q::Args),
        |all, work| (all.0.declare(work), all.1.declare(work));
    [P: Operands, Q: Operands, R: Operands] (P, Q, R) => (P::Args, Q::Args, R::Args),
        |all, work| (all.0.declare(work), all.1.declare(work), all.2.declare(work));
    // rocBLAS reaches the members of a list through a table of their addresses.
    [P: Operands] Vec<P> => (),
        |list, work| for member in list { member.declare(work); };
}
