//! The operations as BLAS and cudarc state them, with every size and stride in a `…Config`.
//!
//! Each makes views of its buffers, which checks them under the names that BLAS gives them, and calls
//! the operation on views.

mod forms;
mod general;
mod structs;

use hip::interop::Extent;
use hip::{DevicePtr, DevicePtrMut};

pub use self::structs::*;
use crate::operand::{A, B, C, X, Y};
use crate::options::Mirror;
use crate::{
    DiagType, Element, Error, FillMode, MatrixInput, MatrixLayout, MatrixView, MatrixViewMut,
    Operation, Result, Scalar, Triangular, VectorView, VectorViewMut,
};

/// The count and the stride of a batch of one matrix.
const ONE: [usize; 2] = [1, 0];

#[inline]
fn vector<'a, T>(
    name: &'static str,
    buffer: &'a impl DevicePtr<T>,
    n: usize,
    inc: isize,
) -> Result<VectorView<'a, T>> {
    Extent::new([(n, inc.unsigned_abs())]).check(name, buffer.len())?;
    Ok(VectorView::new(buffer, n, inc)?)
}

#[inline]
fn vector_mut<'a, T>(
    name: &'static str,
    buffer: &'a mut impl DevicePtrMut<T>,
    n: usize,
    inc: isize,
) -> Result<VectorViewMut<'a, T>> {
    Extent::new([(n, inc.unsigned_abs())]).check_output(name, buffer.len())?;
    Ok(VectorViewMut::new(buffer, n, inc)?)
}

#[inline]
fn layout([rows, cols]: [usize; 2], ld: usize, [count, stride]: [usize; 2]) -> MatrixLayout {
    let one = MatrixLayout::column_major(rows, cols).with_leading_dimension(ld);
    one.batched(count).with_batch_stride(stride)
}

/// `op(A)` for each matrix of a batch. `shape` is that after the operation.
#[inline]
fn batch<'a, T: Element>(
    name: &'static str,
    buffer: &'a impl DevicePtr<T>,
    op: Operation,
    shape: [usize; 2],
    ld: usize,
    count_and_stride: [usize; 2],
) -> Result<MatrixInput<'a, T>> {
    let stored = layout(op.apply(shape), ld, count_and_stride);
    stored.check(name, buffer.len())?;
    Ok(MatrixInput::from(MatrixView::new(buffer, stored)?).after(op))
}

fn matrix<'a, T: Element>(
    name: &'static str,
    buffer: &'a impl DevicePtr<T>,
    shape: [usize; 2],
    ld: usize,
) -> Result<MatrixInput<'a, T>> {
    batch(name, buffer, Operation::None, shape, ld, ONE)
}

fn matrix_mut<'a, T>(
    name: &'static str,
    buffer: &'a mut impl DevicePtrMut<T>,
    shape: [usize; 2],
    ld: usize,
) -> Result<MatrixViewMut<'a, T>> {
    layout(shape, ld, ONE).check_output(name, buffer.len())?;
    Ok(MatrixViewMut::new(buffer, layout(shape, ld, ONE))?)
}

fn triangular<'a, T: Element>(
    name: &'static str,
    buffer: &'a impl DevicePtr<T>,
    fill: FillMode,
    op: Operation,
    diag: DiagType,
    order: usize,
    ld: usize,
) -> Result<Triangular<'a, T>> {
    let matrix = batch(name, buffer, op, [order; 2], ld, ONE)?;
    let fill = fill.flipped_if(op != Operation::None);
    Ok(Triangular { matrix, fill, diag })
}

/// A factor of a rank update, whose operation for complex elements must be the update's own kind.
fn factor<'a, T: Scalar>(
    name: &'static str,
    buffer: &'a impl DevicePtr<T>,
    mirror: Mirror,
    op: Operation,
    shape: [usize; 2],
    ld: usize,
) -> Result<MatrixInput<'a, T>> {
    let own = mirror.operation::<T>();
    if T::IS_COMPLEX && op != Operation::None && op != own {
        let message =
            format!("this rank update of a complex matrix takes None or {own:?}, not {op:?}");
        return Err(Error::invalid(message));
    }
    batch(name, buffer, op, shape, ld, ONE)
}

/// Checks the increment of an operation's only vector. BLAS would silently skip it unless that is positive.
fn positive(incx: isize) -> Result<isize> {
    let message = || format!("the increment of the {X} is {incx}, but must be positive");
    (incx > 0)
        .then_some(incx)
        .ok_or_else(|| Error::invalid(message()))
}

/// The leading dimension of a `B` that is also `C`.
fn in_place(ldb: usize, ldc: usize) -> Result<usize> {
    let message = || format!("in place, ldb ({ldb}) and ldc ({ldc}) must be equal");
    (ldb == ldc)
        .then_some(ldb)
        .ok_or_else(|| Error::invalid(message()))
}
