use hip::{DevicePtr, DevicePtrMut};

use crate::operand::{Matrix, Shape, Vector, size};
use crate::options::{Mirror, Raw};
use crate::{FillMode, Operation, Result, RocBlas, Scalar, result};

/// The arguments of [`RocBlas::gemv`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GemvConfig<T> {
    /// What `op` does to `A`.
    pub trans: Operation,
    /// The rows of `A`, before `op`.
    pub m: usize,
    /// The columns of `A`, before `op`.
    pub n: usize,
    /// The factor `α`.
    pub alpha: T,
    /// The step between columns of `A`.
    pub lda: usize,
    /// The step between elements of `x`.
    pub incx: isize,
    /// The factor `β`. If it is 0, the output's old values are ignored, even NaN.
    pub beta: T,
    /// The step between elements of `y`.
    pub incy: isize,
}

/// The arguments of [`RocBlas::gemv_strided_batched`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GemvStridedBatchedConfig<T> {
    /// Those of each product.
    pub gemv: GemvConfig<T>,
    /// The number of products.
    pub batch_count: usize,
    /// The step from one `A` to the next. With 0, all products share one.
    pub stride_a: usize,
    /// The step from one `x` to the next, likewise.
    pub stride_x: usize,
    /// The step from one `y` to the next. They may interleave, but not overlap.
    pub stride_y: usize,
}

/// The arguments of [`RocBlas::symv`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SymvConfig<T> {
    /// The triangle of `A` that is stored.
    pub uplo: FillMode,
    /// The order of `A`.
    pub n: usize,
    /// The factor `α`.
    pub alpha: T,
    /// The step between columns of `A`.
    pub lda: usize,
    /// The step between elements of `x`.
    pub incx: isize,
    /// The factor `β`. If it is 0, the output's old values are ignored, even NaN.
    pub beta: T,
    /// The step between elements of `y`.
    pub incy: isize,
}

/// The arguments of [`RocBlas::hemv`].
pub type HemvConfig<T> = SymvConfig<T>;

impl<T> GemvConfig<T> {
    fn shapes(&self) -> Result<(Matrix, Vector, Vector)> {
        let [outputs, inputs] = self.trans.apply([self.m, self.n]);
        Ok((
            Matrix::new("matrix a", [self.m, self.n], self.lda),
            Vector::nonzero("vector x", inputs, self.incx)?,
            Vector::nonzero("vector y", outputs, self.incy)?,
        ))
    }
}

/// # Level 2: a matrix times a vector
impl RocBlas {
    /// `y ← α·op(A)·x + β·y`. As in every BLAS, if `A` is empty `y` is not even scaled.
    ///
    /// ```
    /// # use rocblas::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let blas = RocBlas::new(stream.clone())?;
    /// let a = stream.clone_htod(&[1.0f32, 2.0, 3.0, 4.0])?; // the columns are (1, 2) and (3, 4)
    /// let x = stream.clone_htod(&[1.0, 10.0])?;
    /// let mut y = stream.alloc_zeros(2)?;
    /// let trans = Operation::None;
    /// let cfg = GemvConfig { trans, m: 2, n: 2, alpha: 1.0, lda: 2, incx: 1, beta: 0.0, incy: 1 };
    /// blas.gemv(cfg, &a, &x, &mut y)?;
    /// assert_eq!(stream.clone_dtoh(&y)?, [31.0, 42.0]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn gemv<T: Scalar>(
        &self,
        cfg: GemvConfig<T>,
        a: &impl DevicePtr<T>,
        x: &impl DevicePtr<T>,
        y: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let shapes = cfg.shapes()?;
        let operands = (shapes.0.read(a)?, shapes.1.read(x)?, shapes.2.write(y)?);
        let (trans, m, n) = (cfg.trans.raw(), size(cfg.m)?, size(cfg.n)?);
        // SAFETY: the operands were checked for these sizes, and `run` sees to the rest.
        self.call().run(operands, |h, (a, x, y)| unsafe {
            result::gemv(
                h, trans, m, n, &cfg.alpha, a.ptr, a.step, x.ptr, x.step, &cfg.beta, y.ptr, y.step,
            )
        })
    }

    /// [`gemv`](Self::gemv) on evenly spaced matrices and vectors.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn gemv_strided_batched<T: Scalar>(
        &self,
        cfg: GemvStridedBatchedConfig<T>,
        a: &impl DevicePtr<T>,
        x: &impl DevicePtr<T>,
        y: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let GemvStridedBatchedConfig {
            gemv, batch_count, ..
        } = cfg;
        let shapes = gemv.shapes()?;
        let a = shapes.0.batched(batch_count, cfg.stride_a).read(a)?;
        let x = shapes.1.batched(batch_count, cfg.stride_x).read(x)?;
        let y = shapes.2.batched(batch_count, cfg.stride_y).write(y)?;
        let (trans, m, n, count) = (
            gemv.trans.raw(),
            size(gemv.m)?,
            size(gemv.n)?,
            size(batch_count)?,
        );
        // SAFETY: the operands were checked for these sizes, and `run` sees to the rest.
        self.call().run((a, x, y), |h, (a, x, y)| unsafe {
            result::gemv_strided_batched(
                h,
                trans,
                m,
                n,
                &gemv.alpha,
                a.ptr,
                a.step,
                a.stride,
                x.ptr,
                x.step,
                x.stride,
                &gemv.beta,
                y.ptr,
                y.step,
                y.stride,
                count,
            )
        })
    }

    /// `y ← α·A·x + β·y` for a symmetric `A`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn symv<T: Scalar>(
        &self,
        cfg: SymvConfig<T>,
        a: &impl DevicePtr<T>,
        x: &impl DevicePtr<T>,
        y: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.mirrored_mv(Mirror::Symmetric, cfg, a, x, y)
    }

    /// `y ← α·A·x + β·y` for a Hermitian `A`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn hemv<T: Scalar>(
        &self,
        cfg: HemvConfig<T>,
        a: &impl DevicePtr<T>,
        x: &impl DevicePtr<T>,
        y: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.mirrored_mv(Mirror::Hermitian, cfg, a, x, y)
    }

    fn mirrored_mv<T: Scalar>(
        &self,
        mirror: Mirror,
        cfg: SymvConfig<T>,
        a: &impl DevicePtr<T>,
        x: &impl DevicePtr<T>,
        y: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let a = Matrix::new("matrix a", [cfg.n; 2], cfg.lda).read(a)?;
        let x = Vector::nonzero("vector x", cfg.n, cfg.incx)?.read(x)?;
        let y = Vector::nonzero("vector y", cfg.n, cfg.incy)?.write(y)?;
        let n = size(cfg.n)?;
        let routine = match mirror {
            Mirror::Symmetric => result::symv,
            Mirror::Hermitian => result::hemv,
        };
        // SAFETY: the operands were checked for these sizes, and `run` sees to the rest.
        self.call().run((a, x, y), |h, (a, x, y)| unsafe {
            routine(
                h,
                cfg.uplo.raw(),
                n,
                &cfg.alpha,
                a.ptr,
                a.step,
                x.ptr,
                x.step,
                &cfg.beta,
                y.ptr,
                y.step,
            )
        })
    }
}
