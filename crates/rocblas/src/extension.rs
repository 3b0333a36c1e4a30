//! What the `rocsolver` crate needs to call another library on this crate's handle. It is no part of
//! the API, and may change in any release.

pub use crate::call::Call;
pub use crate::element::name;
use crate::level3::has_far_columns;
pub use crate::level3::{MOST_COLUMNS, pieces};
use crate::operand::Steps;
pub use crate::operand::{Arg, Operands};
use crate::{
    DiagType, FillMode, MatrixInput, MatrixLayout, MatrixView, RocBlas, Triangular, faults,
};

/// A call of routines that may use rocBLAS's GEMM kernels.
#[inline]
pub fn call(blas: &RocBlas) -> Call<'_> {
    blas.gemm_call()
}

/// Whether the columns of such a matrix are too far apart for the GEMM kernels.
#[inline]
pub fn is_too_far_for_gemm<T>(blas: &RocBlas, layout: MatrixLayout) -> bool {
    has_far_columns(Steps::of(layout), size_of::<T>(), blas.platform)
        && faults::FAR_COLUMNS.is_present()
}

/// Whether the GEMM kernels may leave columns beyond [`MOST_COLUMNS`] unwritten.
pub fn has_short_grid(blas: &RocBlas) -> bool {
    blas.platform.is_gfx12 && faults::SHORT_GRID.is_present()
}

/// What is stored, and whether its elements are to be conjugated.
#[inline]
pub fn input_parts<T>(input: MatrixInput<'_, T>) -> (MatrixView<'_, T>, bool) {
    (input.view, input.is_conjugated)
}

/// The whole matrix, and which of it counts.
pub fn triangular_parts<T>(a: Triangular<'_, T>) -> (MatrixInput<'_, T>, FillMode, DiagType) {
    (a.matrix, a.fill, a.diag)
}
