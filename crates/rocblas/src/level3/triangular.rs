use super::{check_beside, check_block_stride};
use crate::element::Arithmetic;
use crate::operand::{Arg, B, C, check_shape};
use crate::options::Raw;
use crate::sys::rocblas_handle;
use crate::{
    DiagType, MatrixInput, MatrixViewMut, Operation, Result, RocBlas, Scalar, SideMode, Triangular,
    faults, own, result,
};

/// The order of the diagonal blocks that rocBLAS inverts as one batch.
const TRSM_BLOCK: usize = 128;

/// # Triangular matrices
impl RocBlas {
    /// `C ← α·A·B`, or from the right `C ← α·B·A`.
    #[doc(alias = "trmm")]
    pub fn triangular_matmul<'a, T: Scalar>(
        &self,
        side: SideMode,
        alpha: T,
        a: Triangular<'_, T>,
        b: impl Into<MatrixInput<'a, T>>,
        c: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let (b, c, mut spare_a, mut spare_b) = (b.into(), c.into(), None, None);
        check_shape(B, b.layout(), c.layout().shape())?;
        let (side, whole, mut c, flips) = check_beside(side, a, C, c)?;
        let (a, op) = whole.stored(self, &mut spare_a)?;
        let b = b.transposed_if(flips).plain(self, &mut spare_b)?;
        let (uplo, op, diag, a) = (a.fill.raw(), op.raw(), a.diag.raw(), a.matrix);
        check_block_stride(
            "trmm",
            a.layout().rows() / 2,
            &[a.layout(), b.layout(), c.layout()],
        )?;
        self.by_column_pieces(side, c.reborrow(), |columns, c, [m, n]| {
            let (side, operands) = (side.raw(), (a, b.columns(columns)?, c));
            // SAFETY: `b` and `c` are column-major and `m × n`, and `a` is the square on that side of them.
            self.gemm_call().run(operands, |h, (a, b, c)| unsafe {
                result::trmm(
                    h, side, uplo, op, diag, m, n, &alpha, a.ptr, a.step, b.ptr, b.step, c.ptr,
                    c.step,
                )
            })
        })?;
        if !faults::FILLED_TRIANGLE.is_present() {
            return Ok(());
        }
        let (a, b, c) = match side {
            SideMode::Left => (whole, b, c),
            SideMode::Right => (whole.transposed(), b.transposed_if(true), c.transposed()),
        };
        // SAFETY: the shapes were checked for a product from this side, which is now the left.
        unsafe { own::mend_triangular(&self.stream(), alpha, a, b, c) }
    }

    /// `B ← α·A·B`, or from the right `B ← α·B·A`. It takes memory for a copy of `B`.
    pub fn triangular_matmul_in_place<'a, T: Scalar>(
        &self,
        side: SideMode,
        alpha: T,
        a: Triangular<'_, T>,
        b: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let ((side, a, b, _), mut spare) = (check_beside(side, a, B, b.into())?, None);
        let copy = own::copy(&self.stream(), b.as_view().into(), &mut spare)?;
        self.triangular_matmul(side, alpha, a, copy, b)
    }

    /// `B ← α·A⁻¹·B`, or from the right `B ← α·B·A⁻¹`. A singular `A` gives infinities or NaN.
    ///
    /// ```
    /// # use rocblas::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let blas = RocBlas::new(stream.clone())?;
    /// let a = Matrix::from_host(&stream, MatrixLayout::row_major(2, 2), &[2.0f32, 0.0, 1.0, 4.0])?;
    /// let mut b = Matrix::from_host(&stream, MatrixLayout::row_major(2, 1), &[2.0, 9.0])?;
    /// blas.triangular_solve(SideMode::Left, 1.0, Triangular::new(FillMode::Lower, &a), &mut b)?;
    /// assert_eq!(b.to_host()?, [1.0, 2.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias = "trsm")]
    pub fn triangular_solve<'a, T: Scalar>(
        &self,
        side: SideMode,
        alpha: T,
        a: Triangular<'_, T>,
        b: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let ((side, a, b, _), mut spare) = (check_beside(side, a, B, b.into())?, None);
        let (a, op) = a.stored(self, &mut spare)?;
        let layout = a.matrix.layout();
        check_block_stride("trsm", TRSM_BLOCK.min(layout.rows() / 2), &[layout])?;
        // `Aᵀ` with all else conjugated gives the conjugate of the solution.
        let conjugates = a.matrix.changes_values()
            && a.diag == DiagType::NonUnit
            && faults::UNCONJUGATED_DIAGONAL.is_present();
        let (op, alpha) = if conjugates {
            (Operation::Transpose, alpha.conjugated())
        } else {
            (op, alpha)
        };
        let (uplo, op, diag) = (a.fill.raw(), op.raw(), a.diag.raw());
        let call = self.gemm_call().with_full_workspace();
        self.by_column_pieces(side, b, |_, b, [m, n]| {
            let (side, operands) = (side.raw(), (a.matrix, b));
            // SAFETY: `b` is column-major and `m × n`, and `a` is the square on that side of it. Only
            // complex elements are conjugated.
            call.run(operands, |h, (a, b)| unsafe {
                let solve = || {
                    result::trsm(
                        h, side, uplo, op, diag, m, n, &alpha, a.ptr, a.step, b.ptr, b.step,
                    )
                };
                if !conjugates {
                    return solve();
                }
                conjugate(h, m, n, b)?;
                let solved = solve();
                conjugate(h, m, n, b).and(solved)
            })
        })
    }
}

/// Negates the imaginary parts of an `m × n` matrix.
///
/// # Safety
///
/// `T` must be complex, the handle locked and in host pointer mode, and the matrix checked.
unsafe fn conjugate<T: Scalar>(
    handle: rocblas_handle,
    m: i64,
    n: i64,
    matrix: Arg<*mut T>,
) -> Result<()> {
    if m == 0 || n == 0 {
        return Ok(());
    }
    let (len, count) = if matrix.step == m { (m * n, 1) } else { (m, n) };
    let imaginary = matrix.ptr.cast::<T::Real>().wrapping_add(1);
    let (factor, stride) = (T::Real::MINUS_ONE, 2 * matrix.step);
    // SAFETY: these are every second real of each column.
    unsafe { result::scal_strided_batched(handle, len, &factor, imaginary, 2, stride, count) }
}
