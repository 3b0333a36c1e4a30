use hip::{DevicePtr, DevicePtrMut};

use crate::operand::{Shape, Vector, size};
use crate::{Result, RocBlas, Scalar, result};

/// The arguments of [`RocBlas::axpy`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct AxpyConfig<T> {
    /// The number of elements.
    pub n: usize,
    /// The factor `α`.
    pub alpha: T,
    /// The step between elements of `x`. With 0, one element is repeated.
    pub incx: isize,
    /// The step between elements of `y`.
    pub incy: isize,
}

/// The arguments of [`RocBlas::copy`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CopyConfig {
    /// The number of elements.
    pub n: usize,
    /// The step between elements of `x`. With 0, one element is repeated.
    pub incx: isize,
    /// The step between elements of `y`.
    pub incy: isize,
}

/// The arguments of [`RocBlas::rot`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RotConfig<T: Scalar> {
    /// The number of elements.
    pub n: usize,
    /// The step between elements of `x`.
    pub incx: isize,
    /// The step between elements of `y`.
    pub incy: isize,
    /// The cosine.
    pub c: T::Real,
    /// The sine.
    pub s: T,
}

/// The arguments of [`RocBlas::scal`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ScalConfig<T> {
    /// The number of elements.
    pub n: usize,
    /// The factor `α`.
    pub alpha: T,
    /// The step between elements of `x`, which must be positive.
    pub incx: isize,
}

/// The arguments of [`RocBlas::swap`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SwapConfig {
    /// The number of elements.
    pub n: usize,
    /// The step between elements of `x`.
    pub incx: isize,
    /// The step between elements of `y`.
    pub incy: isize,
}

/// # Level 1: vectors
impl RocBlas {
    /// `y ← α·x + y`.
    ///
    /// ```
    /// # use rocblas::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let blas = RocBlas::new(stream.clone())?;
    /// let x = stream.clone_htod(&[1.0f32, 2.0, 3.0])?;
    /// let mut y = stream.clone_htod(&[0.5; 3])?;
    /// blas.axpy(AxpyConfig { n: 3, alpha: 10.0, incx: -1, incy: 1 }, &x, &mut y)?;
    /// assert_eq!(stream.clone_dtoh(&y)?, [30.5, 20.5, 10.5]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn axpy<T: Scalar>(
        &self,
        cfg: AxpyConfig<T>,
        x: &impl DevicePtr<T>,
        y: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let x = Vector::new("vector x", cfg.n, cfg.incx).read(x)?;
        let y = Vector::new("vector y", cfg.n, cfg.incy).write(y)?;
        let n = size(cfg.n)?;
        // SAFETY: the operands were checked for these sizes, and `run` sees to the rest.
        self.call().run((x, y), |h, (x, y)| unsafe {
            result::axpy(h, n, &cfg.alpha, x.ptr, x.step, y.ptr, y.step)
        })
    }

    /// `y ← x`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn copy<T: Scalar>(
        &self,
        cfg: CopyConfig,
        x: &impl DevicePtr<T>,
        y: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let x = Vector::new("vector x", cfg.n, cfg.incx).read(x)?;
        let y = Vector::new("vector y", cfg.n, cfg.incy).write(y)?;
        let n = size(cfg.n)?;
        // SAFETY: the operands were checked for these sizes, and `run` sees to the rest.
        self.call().run((x, y), |h, (x, y)| unsafe {
            result::copy(h, n, x.ptr, x.step, y.ptr, y.step)
        })
    }

    /// Rotates each pair of elements: `(x, y) ← (c·x + s·y, c·y − conj(s)·x)`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn rot<T: Scalar>(
        &self,
        cfg: RotConfig<T>,
        x: &mut impl DevicePtrMut<T>,
        y: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let x = Vector::new("vector x", cfg.n, cfg.incx).write(x)?;
        let y = Vector::new("vector y", cfg.n, cfg.incy).write(y)?;
        let n = size(cfg.n)?;
        // SAFETY: the operands were checked for these sizes, and `run` sees to the rest.
        self.call().run((x, y), |h, (x, y)| unsafe {
            result::rot(h, n, x.ptr, x.step, y.ptr, y.step, &cfg.c, &cfg.s)
        })
    }

    /// `x ← α·x`. It multiplies even by 0, so an infinity or NaN then gives NaN.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn scal<T: Scalar>(&self, cfg: ScalConfig<T>, x: &mut impl DevicePtrMut<T>) -> Result<()> {
        let x = Vector::forward("vector x", cfg.n, cfg.incx)?.write(x)?;
        let n = size(cfg.n)?;
        // SAFETY: the operands were checked for these sizes, and `run` sees to the rest.
        self.call().run(x, |h, x| unsafe {
            result::scal(h, n, &cfg.alpha, x.ptr, x.step)
        })
    }

    /// `(x, y) ← (y, x)`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn swap<T: Scalar>(
        &self,
        cfg: SwapConfig,
        x: &mut impl DevicePtrMut<T>,
        y: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let x = Vector::new("vector x", cfg.n, cfg.incx).write(x)?;
        let y = Vector::new("vector y", cfg.n, cfg.incy).write(y)?;
        let n = size(cfg.n)?;
        // SAFETY: the operands were checked for these sizes, and `run` sees to the rest.
        self.call().run((x, y), |h, (x, y)| unsafe {
            result::swap(h, n, x.ptr, x.step, y.ptr, y.step)
        })
    }
}
