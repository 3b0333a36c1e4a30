//! Factorisations and solves with a block of threads for each matrix or column.

use std::ops::Range;

use hip::HipStream;
use rocm_kernels::KernelFile;

use super::{batch, by_blocks, by_columns, by_items, kernel};
use crate::status::Status;
use crate::{Matrix, MatrixView, MatrixViewMut, Result, Scalar};

static KERNELS: KernelFile = KernelFile::new(
    "factor.hip",
    concat!(include_str!("batch.h"), include_str!("factor.hip")),
);

/// Replaces the columns `panel` of `a`, from the diagonal down, with their LU factors. It writes their `pivots`, and
/// clears `status`.
///
/// # Safety
///
/// `a` must have those columns, and fewer than 2³¹ rows and columns. `pivots` must be packed, with one for each step
/// of each member.
pub(crate) unsafe fn lu<T: Scalar>(
    stream: &HipStream,
    a: MatrixViewMut<'_, T>,
    panel: Range<usize>,
    is_pivoted: bool,
    pivots: &mut Matrix<i32>,
    status: &mut Status,
) -> Result<()> {
    let (lu, layout) = (kernel::<T>(&KERNELS, stream, "lu")?, a.layout());
    let shape = batch(layout);
    let mut launch = stream.launch_builder(&lu);
    launch.arg(&shape).arg(a.into_data());
    launch.arg(panel.start as u32).arg(panel.end as u32);
    launch.arg(u32::from(is_pivoted));
    launch.arg(pivots.as_view_mut().into_data());
    launch.arg(status.of(layout));
    // SAFETY: the kernel stays inside `a` whatever its values, and the caller vouches for the pivots.
    Ok(unsafe { launch.launch(by_blocks(layout.batch_count(), layout.rows())) }?)
}

/// Repeats in the other columns of `a` the exchanges of rows that factorising `panel` has made.
///
/// # Safety
///
/// That of [`lu`], and each column of `panel` must have a pivot.
pub(crate) unsafe fn exchange_rows<T: Scalar>(
    stream: &HipStream,
    a: MatrixViewMut<'_, T>,
    panel: Range<usize>,
    pivots: &Matrix<i32>,
) -> Result<()> {
    let (exchange_rows, layout) = (kernel::<T>(&KERNELS, stream, "exchange_rows")?, a.layout());
    let shape = batch(layout);
    let mut launch = stream.launch_builder(&exchange_rows);
    launch.arg(&shape).arg(a.into_data());
    launch.arg(panel.start as u32).arg(panel.end as u32);
    launch.arg(pivots.as_view().data());
    // SAFETY: the kernel passes over a pivot that is no row of `a`, and the caller vouches for the panel.
    Ok(unsafe { launch.launch(by_items(layout.cols() * layout.batch_count())) }?)
}

/// Writes the pivots that exchange no rows.
pub(crate) fn keep_rows(stream: &HipStream, pivots: &mut Matrix<i32>) -> Result<()> {
    let keep_rows = KERNELS.function(stream.context(), "keep_rows")?;
    let (order, count) = (pivots.layout().rows(), pivots.layout().batch_count());
    let mut launch = stream.launch_builder(&keep_rows);
    launch.arg(order as u64).arg(count as u64);
    launch.arg(pivots.as_view_mut().into_data());
    // SAFETY: the members of a `Matrix` do not overlap, so its buffer has at least this many elements.
    Ok(unsafe { launch.launch(by_items(order * count)) }?)
}

/// Replaces the lower triangle of `a`, whose upper is zero, with its LDLᵀ or LDLᴴ factors.
///
/// # Safety
///
/// `a` must be square, and `pivots` be packed, with one for each row of each member.
pub(crate) unsafe fn ldl<T: Scalar>(
    stream: &HipStream,
    a: &mut Matrix<T>,
    is_hermitian: bool,
    pivots: &mut Matrix<i32>,
) -> Result<()> {
    let (ldl, layout) = (kernel::<T>(&KERNELS, stream, "ldl")?, a.layout());
    let shape = batch(layout);
    let mut launch = stream.launch_builder(&ldl);
    launch.arg(&shape).arg(a.as_view_mut().into_data());
    launch.arg(u32::from(is_hermitian));
    launch.arg(pivots.as_view_mut().into_data());
    // SAFETY: the kernel stays inside `a` whatever its values, and the caller vouches for the pivots.
    Ok(unsafe { launch.launch(by_blocks(layout.batch_count(), layout.rows())) }?)
}

/// Replaces `b` with the solution.
///
/// # Safety
///
/// `factors` and `pivots` must be from [`ldl`], of one matrix or of as many as `b` has. `b` must be
/// column-major, with their order as its rows.
pub(crate) unsafe fn ldl_solve<T: Scalar>(
    stream: &HipStream,
    factors: &Matrix<T>,
    is_hermitian: bool,
    pivots: &Matrix<i32>,
    b: MatrixViewMut<'_, T>,
) -> Result<()> {
    let (solve, layout) = (kernel::<T>(&KERNELS, stream, "ldl_solve")?, b.layout());
    let (shape, sides) = (batch(factors.layout()), batch(layout));
    let mut launch = stream.launch_builder(&solve);
    launch.arg(&shape).arg(factors.as_view().data());
    launch.arg(u32::from(is_hermitian));
    launch.arg(pivots.as_view().data());
    launch.arg(&sides).arg(b.into_data());
    let config = by_blocks(layout.cols() * layout.batch_count(), layout.rows());
    // SAFETY: every pivot that `ldl` writes is a row of `b`, and the caller vouches for the shapes.
    Ok(unsafe { launch.launch(config) }?)
}

/// `C ← Q·C` or `Qᴴ·C`, where `Q` has a reflection for each column of `vectors`.
///
/// # Safety
///
/// `c` must be column-major with the rows of `vectors`, which are fewer than 2³¹ and at least its columns.
/// `tau` must have a row for each of those. Both must be one matrix, or as many as `c`.
pub(crate) unsafe fn reflect<T: Scalar>(
    stream: &HipStream,
    vectors: MatrixView<'_, T>,
    tau: MatrixView<'_, T>,
    is_adjoint: bool,
    c: MatrixViewMut<'_, T>,
) -> Result<()> {
    let reflect = kernel::<T>(&KERNELS, stream, "reflect")?;
    let (team, config) = by_columns(c.layout());
    let [shape, scalars, targets] = [vectors.layout(), tau.layout(), c.layout()].map(batch);
    let mut launch = stream.launch_builder(&reflect);
    launch.arg(&team).arg(&shape).arg(vectors.data());
    launch.arg(&scalars).arg(tau.data());
    launch.arg(u32::from(is_adjoint));
    launch.arg(&targets).arg(c.into_data());
    // SAFETY: the kernel touches only the elements that the caller vouches for.
    Ok(unsafe { launch.launch(config) }?)
}
