use hip::{DevicePtr, DevicePtrMut};

use super::check_block_stride;
use crate::element::Arithmetic;
use crate::operand::{Arg, Matrix, Shape, size};
use crate::options::Raw;
use crate::sys::rocblas_handle;
use crate::{
    DiagType, Error, FillMode, Operation, Result, RocBlas, Scalar, SideMode, faults, result,
};

/// The order of the diagonal blocks that rocBLAS inverts as one batch.
const TRSM_BLOCK: usize = 128;

/// The arguments of [`RocBlas::trmm`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TrmmConfig<T> {
    /// The side on which `A` stands.
    pub side: SideMode,
    /// The triangle of `A` that is stored.
    pub uplo: FillMode,
    /// What `op` does to `A`.
    pub trans: Operation,
    /// Whether the diagonal of `A` is taken to be ones.
    pub diag: DiagType,
    /// The rows of `B` and `C`.
    pub m: usize,
    /// The columns of `B` and `C`.
    pub n: usize,
    /// The factor `α`.
    pub alpha: T,
    /// The step between columns of `A`.
    pub lda: usize,
    /// The step between columns of `B`.
    pub ldb: usize,
    /// The step between columns of `C`.
    pub ldc: usize,
}

/// The arguments of [`RocBlas::trsm`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TrsmConfig<T> {
    /// The side on which `A` stands.
    pub side: SideMode,
    /// The triangle of `A` that is stored.
    pub uplo: FillMode,
    /// What `op` does to `A`.
    pub trans: Operation,
    /// Whether the diagonal of `A` is taken to be ones.
    pub diag: DiagType,
    /// The rows of `B`.
    pub m: usize,
    /// The columns of `B`.
    pub n: usize,
    /// The factor `α`.
    pub alpha: T,
    /// The step between columns of `A`.
    pub lda: usize,
    /// The step between columns of `B`.
    pub ldb: usize,
}

impl<T: Scalar> TrmmConfig<T> {
    fn order(&self) -> usize {
        self.side.order(self.m, self.n)
    }

    fn shapes(&self) -> [Matrix; 3] {
        [
            Matrix::new("matrix a", [self.order(); 2], self.lda),
            Matrix::new("matrix b", [self.m, self.n], self.ldb),
            Matrix::new("matrix c", [self.m, self.n], self.ldc),
        ]
    }

    /// # Safety
    ///
    /// As [`result::trmm`], in host pointer mode.
    unsafe fn multiply(
        &self,
        handle: rocblas_handle,
        a: Arg<*const T>,
        (b, ldb): (*const T, i64),
        c: Arg<*mut T>,
    ) -> Result<()> {
        let (side, uplo) = (self.side.raw(), self.uplo.raw());
        let (trans, diag) = (self.trans.raw(), self.diag.raw());
        let (m, n, alpha) = (size(self.m)?, size(self.n)?, &self.alpha);
        // SAFETY: the caller's promise.
        unsafe {
            result::trmm(
                handle, side, uplo, trans, diag, m, n, alpha, a.ptr, a.step, b, ldb, c.ptr, c.step,
            )
        }
    }
}

/// # Level 3: triangular matrices
impl RocBlas {
    /// `C ← α·op(A)·B`, or `C ← α·B·op(A)`, for a triangular `A`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn trmm<T: Scalar>(
        &self,
        cfg: TrmmConfig<T>,
        a: &impl DevicePtr<T>,
        b: &impl DevicePtr<T>,
        c: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let shapes = cfg.shapes();
        let (a, b, mut c) = (shapes[0].read(a)?, shapes[1].read(b)?, shapes[2].write(c)?);
        check_block_stride("trmm", cfg.order() / 2, &[a.steps, b.steps, c.steps])?;
        self.column_pieces(cfg.side, [cfg.m, cfg.n])
            .try_for_each(|columns| {
                let (first, n) = ([0, columns.start], columns.len());
                let operands = (a, b.starting_at(first, 0), c.starting_at(first, 0));
                // SAFETY: the operands hold these columns, and `run` has ordered them and locked the handle.
                self.gemm_call().run(operands, |h, (a, b, c)| unsafe {
                    TrmmConfig { n, ..cfg }.multiply(h, a, (b.ptr, b.step), c)
                })
            })
    }

    /// [`trmm`](Self::trmm) with `B` as its own output, as other BLAS libraries have it.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    /// Also if `ldc` is not `ldb`.
    pub fn trmm_in_place<T: Scalar>(
        &self,
        cfg: TrmmConfig<T>,
        a: &impl DevicePtr<T>,
        b: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        if cfg.ldb != cfg.ldc {
            return Err(Error::invalid(format!(
                "in place, ldb ({}) and ldc ({}) must be equal",
                cfg.ldb, cfg.ldc
            )));
        }
        let shapes = cfg.shapes();
        let (a, mut b) = (shapes[0].read(a)?, shapes[1].write(b)?);
        check_block_stride("trmm", cfg.order() / 2, &[a.steps, b.steps])?;
        self.column_pieces(cfg.side, [cfg.m, cfg.n])
            .try_for_each(|columns| {
                let (operands, n) = ((a, b.starting_at([0, columns.start], 0)), columns.len());
                // SAFETY: the operands hold these columns, `run` has ordered them and locked the handle,
                // and rocBLAS allows `C` to be exactly `B`.
                self.gemm_call().run(operands, |h, (a, b)| unsafe {
                    TrmmConfig { n, ..cfg }.multiply(h, a, (b.ptr, b.step), b)
                })
            })
    }

    /// `B ← α·op(A)⁻¹·B`, or `B ← α·B·op(A)⁻¹`, for a triangular `A`. A singular one gives
    /// infinities or NaN.
    ///
    /// ```
    /// # use rocblas::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let blas = RocBlas::new(stream.clone())?;
    /// let a = stream.clone_htod(&[2.0f32, 1.0, 0.0, 4.0])?; // the rows are (2, 0) and (1, 4)
    /// let mut b = stream.clone_htod(&[2.0, 9.0])?;
    /// let (side, uplo, trans, diag) = (SideMode::Left, FillMode::Lower, Operation::None, DiagType::NonUnit);
    /// blas.trsm(TrsmConfig { side, uplo, trans, diag, m: 2, n: 1, alpha: 1.0, lda: 2, ldb: 2 }, &a, &mut b)?;
    /// assert_eq!(stream.clone_dtoh(&b)?, [1.0, 2.0]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn trsm<T: Scalar>(
        &self,
        cfg: TrsmConfig<T>,
        a: &impl DevicePtr<T>,
        b: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let a = Matrix::new("matrix a", [cfg.side.order(cfg.m, cfg.n); 2], cfg.lda).read(a)?;
        let mut b = Matrix::new("matrix b", [cfg.m, cfg.n], cfg.ldb).write(b)?;
        check_block_stride(
            "trsm",
            TRSM_BLOCK.min(cfg.side.order(cfg.m, cfg.n) / 2),
            &[a.steps],
        )?;
        let (side, uplo, trans, diag) = (
            cfg.side.raw(),
            cfg.uplo.raw(),
            cfg.trans.raw(),
            cfg.diag.raw(),
        );
        let m = size(cfg.m)?;
        // At some sizes rocBLAS forgets to conjugate the diagonal. `Aᵀ` with all else conjugated
        // gives the conjugate of the solution.
        let conjugates = T::IS_COMPLEX
            && cfg.trans == Operation::ConjugateTranspose
            && cfg.diag == DiagType::NonUnit
            && faults::UNCONJUGATED_DIAGONAL.is_present();
        let (trans, alpha) = if conjugates {
            (Operation::Transpose.raw(), cfg.alpha.conjugated())
        } else {
            (trans, cfg.alpha)
        };
        let call = self.gemm_call().with_full_workspace();
        self.column_pieces(cfg.side, [cfg.m, cfg.n])
            .try_for_each(|columns| {
                let (operands, n) = (
                    (a, b.starting_at([0, columns.start], 0)),
                    size(columns.len())?,
                );
                // SAFETY: the operands hold these columns, and `run` has ordered them and locked the handle.
                call.run(operands, |h, (a, b)| unsafe {
                    let solve = || {
                        result::trsm(
                            h, side, uplo, trans, diag, m, n, &alpha, a.ptr, a.step, b.ptr, b.step,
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
    // SAFETY: these are every second real of each column.
    unsafe {
        result::scal_strided_batched(
            handle,
            len,
            &T::Real::MINUS_ONE,
            imaginary,
            2,
            2 * matrix.step,
            count,
        )
    }
}
