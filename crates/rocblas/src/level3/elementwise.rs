use hip::{DevicePtr, DevicePtrMut};

use crate::operand::{Matrix, Shape, Vector, size};
use crate::options::Raw;
use crate::{Operation, Result, RocBlas, Scalar, SideMode, result};

/// The arguments of [`RocBlas::geam`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GeamConfig<T> {
    /// What `op` does to `A`.
    pub transa: Operation,
    /// What `op` does to `B`.
    pub transb: Operation,
    /// The rows of `C`.
    pub m: usize,
    /// The columns of `C`.
    pub n: usize,
    /// The factor `α`.
    pub alpha: T,
    /// The step between columns of `A`.
    pub lda: usize,
    /// The factor `β`.
    pub beta: T,
    /// The step between columns of `B`.
    pub ldb: usize,
    /// The step between columns of `C`.
    pub ldc: usize,
}

/// The arguments of [`RocBlas::dgmm`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DgmmConfig {
    /// The side on which the diagonal matrix stands: left scales rows, and right columns.
    pub side: SideMode,
    /// The rows of `A` and `C`.
    pub m: usize,
    /// The columns of `A` and `C`.
    pub n: usize,
    /// The step between columns of `A`.
    pub lda: usize,
    /// The step between elements of `x`. With 0, one element is repeated.
    pub incx: isize,
    /// The step between columns of `C`.
    pub ldc: usize,
}

/// # Level 3: sums and scaling
impl RocBlas {
    /// `C ← α·op(A) + β·op(B)`.
    ///
    /// It is also how to transpose:
    ///
    /// ```
    /// # use rocblas::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let blas = RocBlas::new(stream.clone())?;
    /// let a = stream.clone_htod(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
    /// let mut c = stream.alloc_zeros(6)?;
    /// let (transa, transb) = (Operation::Transpose, Operation::Transpose);
    /// let cfg = GeamConfig { transa, transb, m: 3, n: 2, alpha: 1.0, lda: 2, beta: 0.0, ldb: 2, ldc: 3 };
    /// blas.geam(cfg, &a, &a, &mut c)?;
    /// assert_eq!(stream.clone_dtoh(&c)?, [1.0, 3.0, 5.0, 2.0, 4.0, 6.0]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn geam<T: Scalar>(
        &self,
        cfg: GeamConfig<T>,
        a: &impl DevicePtr<T>,
        b: &impl DevicePtr<T>,
        c: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let shape = [cfg.m, cfg.n];
        let a = Matrix::new("matrix a", cfg.transa.apply(shape), cfg.lda).read(a)?;
        let b = Matrix::new("matrix b", cfg.transb.apply(shape), cfg.ldb).read(b)?;
        let c = Matrix::new("matrix c", shape, cfg.ldc).write(c)?;
        if shape.contains(&0) {
            // Empty buffers may share an address, which rocBLAS would take for a sum in place.
            return Ok(());
        }
        let (transa, transb, m, n) = (
            cfg.transa.raw(),
            cfg.transb.raw(),
            size(cfg.m)?,
            size(cfg.n)?,
        );
        // SAFETY: the operands were checked for these sizes, and `run` sees to the rest.
        self.call().run((a, b, c), |h, (a, b, c)| unsafe {
            result::geam(
                h, transa, transb, m, n, &cfg.alpha, a.ptr, a.step, &cfg.beta, b.ptr, b.step,
                c.ptr, c.step,
            )
        })
    }

    /// `C ← diag(x)·A`, or `C ← A·diag(x)`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn dgmm<T: Scalar>(
        &self,
        cfg: DgmmConfig,
        a: &impl DevicePtr<T>,
        x: &impl DevicePtr<T>,
        c: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let a = Matrix::new("matrix a", [cfg.m, cfg.n], cfg.lda).read(a)?;
        let x = Vector::new("vector x", cfg.side.order(cfg.m, cfg.n), cfg.incx).read(x)?;
        let c = Matrix::new("matrix c", [cfg.m, cfg.n], cfg.ldc).write(c)?;
        let (m, n) = (size(cfg.m)?, size(cfg.n)?);
        // SAFETY: the operands were checked for these sizes, and `run` sees to the rest.
        self.call().run((a, x, c), |h, (a, x, c)| unsafe {
            result::dgmm(
                h,
                cfg.side.raw(),
                m,
                n,
                a.ptr,
                a.step,
                x.ptr,
                x.step,
                c.ptr,
                c.step,
            )
        })
    }
}
