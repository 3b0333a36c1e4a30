use hip::{DevicePtr, DevicePtrMut};

use crate::operand::{Matrix, Shape, Vector, size};
use crate::options::Raw;
use crate::sys::{rocblas_diagonal, rocblas_fill, rocblas_handle, rocblas_operation};
use crate::{DiagType, FillMode, Operation, Result, RocBlas, Scalar, result};

/// The arguments of [`RocBlas::trmv`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TrmvConfig {
    /// The triangle of `A` that is stored.
    pub uplo: FillMode,
    /// What `op` does to `A`.
    pub trans: Operation,
    /// Whether the diagonal of `A` is taken to be ones.
    pub diag: DiagType,
    /// The order of `A`.
    pub n: usize,
    /// The step between columns of `A`.
    pub lda: usize,
    /// The step between elements of `x`.
    pub incx: isize,
}

/// The arguments of [`RocBlas::trsv`].
pub type TrsvConfig = TrmvConfig;

/// `trmv` or `trsv`.
type Routine<T> = unsafe fn(
    rocblas_handle,
    rocblas_fill,
    rocblas_operation,
    rocblas_diagonal,
    i64,
    *const T,
    i64,
    *mut T,
    i64,
) -> Result<()>;

/// # Level 2: triangular matrices
impl RocBlas {
    /// `x ← op(A)·x` for a triangular `A`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn trmv<T: Scalar>(
        &self,
        cfg: TrmvConfig,
        a: &impl DevicePtr<T>,
        x: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.triangular_mv(result::trmv, cfg, a, x)
    }

    /// `x ← op(A)⁻¹·x` for a triangular `A`. A singular one gives infinities or NaN.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn trsv<T: Scalar>(
        &self,
        cfg: TrsvConfig,
        a: &impl DevicePtr<T>,
        x: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.triangular_mv(result::trsv, cfg, a, x)
    }

    fn triangular_mv<T>(
        &self,
        routine: Routine<T>,
        cfg: TrmvConfig,
        a: &impl DevicePtr<T>,
        x: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let a = Matrix::new("matrix a", [cfg.n; 2], cfg.lda).read(a)?;
        let x = Vector::nonzero("vector x", cfg.n, cfg.incx)?.write(x)?;
        let (uplo, trans, diag, n) = (
            cfg.uplo.raw(),
            cfg.trans.raw(),
            cfg.diag.raw(),
            size(cfg.n)?,
        );
        // SAFETY: the operands were checked for these sizes, and `run` sees to the rest.
        self.call().run((a, x), |h, (a, x)| unsafe {
            routine(h, uplo, trans, diag, n, a.ptr, a.step, x.ptr, x.step)
        })
    }
}
