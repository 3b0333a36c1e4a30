use bytemuck::{Pod, Zeroable};
use hip::{DevicePtr, DevicePtrMut, HipViewMut, interop};

use crate::call::Call;
use crate::element::Arithmetic;
use crate::operand::{Shape, Vector, size};
use crate::own::{self, Extreme};
use crate::sys::rocblas_handle;
use crate::{Result, RocBlas, Scalar, faults, result};

/// The arguments of [`RocBlas::asum`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AsumConfig {
    /// The number of elements.
    pub n: usize,
    /// The step between elements of `x`, which must be positive.
    pub incx: isize,
}

/// The arguments of [`RocBlas::dot`] and [`RocBlas::dotc`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DotConfig {
    /// The number of elements.
    pub n: usize,
    /// The step between elements of `x`. With 0, one element is repeated.
    pub incx: isize,
    /// The step between elements of `y`, likewise.
    pub incy: isize,
}

/// The arguments of [`RocBlas::iamax`].
pub type IamaxConfig = AsumConfig;

/// The arguments of [`RocBlas::iamin`].
pub type IaminConfig = AsumConfig;

/// The arguments of [`RocBlas::nrm2`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Nrm2Config {
    /// The number of elements.
    pub n: usize,
    /// The step between elements of `x`, which must be positive.
    pub incx: isize,
}

/// An index as [`RocBlas::iamax_into`] leaves it on the device. To a kernel it is an `int64_t`
/// that counts from 1, with 0 for an empty vector.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Position(i64);

// SAFETY: a transparent `i64`.
unsafe impl Zeroable for Position {}
// SAFETY: as above.
unsafe impl Pod for Position {}

impl Position {
    /// The index counting from 0, or `None` for an empty vector.
    pub fn index(self) -> Option<usize> {
        usize::try_from(self.0).ok()?.checked_sub(1)
    }
}

/// A C function that reduces one vector to an `R`.
type Unary<T, R> = unsafe fn(rocblas_handle, i64, *const T, i64, *mut R) -> Result<()>;
/// One that reduces two.
type Binary<T> = unsafe fn(rocblas_handle, i64, *const T, i64, *const T, i64, *mut T) -> Result<()>;

/// # Level 1: reductions
///
/// Each has two forms. One waits for the stream and returns the result, and so cannot be captured.
/// The other, `…_into`, only queues the work, which writes the first element of `result`.
impl RocBlas {
    /// `Σ |re xᵢ| + |im xᵢ|`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    /// Also during a capture.
    pub fn asum<T: Scalar>(&self, cfg: AsumConfig, x: &impl DevicePtr<T>) -> Result<T::Real> {
        self.fetch(|out| self.call().unary(result::asum, cfg.n, cfg.incx, x, out))
    }

    /// [`asum`](Self::asum), to the device.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn asum_into<T: Scalar>(
        &self,
        cfg: AsumConfig,
        x: &impl DevicePtr<T>,
        result: &mut impl DevicePtrMut<T::Real>,
    ) -> Result<()> {
        self.call().unary(result::asum, cfg.n, cfg.incx, x, result)
    }

    /// `Σ xᵢ·yᵢ`.
    ///
    /// ```
    /// # use rocblas::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let blas = RocBlas::new(stream.clone())?;
    /// let x = stream.clone_htod(&[1.0f32, 2.0, 3.0])?;
    /// let cfg = DotConfig { n: 3, incx: 1, incy: 1 };
    /// assert_eq!(blas.dot(cfg, &x, &x)?, 14.0);
    ///
    /// let mut results = stream.alloc_zeros(2)?;
    /// blas.dot_into(cfg, &x, &x, &mut results.slice_mut(1..))?;
    /// assert_eq!(stream.clone_dtoh(&results)?, [0.0, 14.0]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    /// Also during a capture.
    #[doc(alias = "dotu")]
    pub fn dot<T: Scalar>(
        &self,
        cfg: DotConfig,
        x: &impl DevicePtr<T>,
        y: &impl DevicePtr<T>,
    ) -> Result<T> {
        self.fetch(|out| self.call().binary(result::dot, cfg, x, y, out))
    }

    /// [`dot`](Self::dot), to the device.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn dot_into<T: Scalar>(
        &self,
        cfg: DotConfig,
        x: &impl DevicePtr<T>,
        y: &impl DevicePtr<T>,
        result: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.call().binary(result::dot, cfg, x, y, result)
    }

    /// `Σ conj(xᵢ)·yᵢ`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    /// Also during a capture.
    pub fn dotc<T: Scalar>(
        &self,
        cfg: DotConfig,
        x: &impl DevicePtr<T>,
        y: &impl DevicePtr<T>,
    ) -> Result<T> {
        self.fetch(|out| self.call().binary(result::dotc, cfg, x, y, out))
    }

    /// [`dotc`](Self::dotc), to the device.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn dotc_into<T: Scalar>(
        &self,
        cfg: DotConfig,
        x: &impl DevicePtr<T>,
        y: &impl DevicePtr<T>,
        result: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.call().binary(result::dotc, cfg, x, y, result)
    }

    /// The first `i`, counting from 0, with the greatest `|re xᵢ| + |im xᵢ|`; `None` if `n` is 0.
    /// If there is a NaN, it is the first of those.
    ///
    /// ```
    /// # use rocblas::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let blas = RocBlas::new(stream.clone())?;
    /// let x = stream.clone_htod(&[1.0f32, -7.0, 7.0])?;
    /// assert_eq!(blas.iamax(IamaxConfig { n: 3, incx: 1 }, &x)?, Some(1));
    /// assert_eq!(blas.iamax(IamaxConfig { n: 0, incx: 1 }, &x)?, None);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    /// Also during a capture.
    pub fn iamax<T: Scalar>(
        &self,
        cfg: IamaxConfig,
        x: &impl DevicePtr<T>,
    ) -> Result<Option<usize>> {
        let position = self.fetch(|out| self.search(Extreme::Greatest, cfg, x, out))?;
        Ok(Position(position).index())
    }

    /// [`iamax`](Self::iamax), to the device.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn iamax_into<T: Scalar>(
        &self,
        cfg: IamaxConfig,
        x: &impl DevicePtr<T>,
        result: &mut impl DevicePtrMut<Position>,
    ) -> Result<()> {
        self.search(Extreme::Greatest, cfg, x, &mut as_integers(result))
    }

    /// The first `i`, counting from 0, with the least `|re xᵢ| + |im xᵢ|`; `None` if `n` is 0.
    /// If there is a NaN, it is the first of those.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    /// Also during a capture.
    pub fn iamin<T: Scalar>(
        &self,
        cfg: IaminConfig,
        x: &impl DevicePtr<T>,
    ) -> Result<Option<usize>> {
        let position = self.fetch(|out| self.search(Extreme::Least, cfg, x, out))?;
        Ok(Position(position).index())
    }

    /// [`iamin`](Self::iamin), to the device.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn iamin_into<T: Scalar>(
        &self,
        cfg: IaminConfig,
        x: &impl DevicePtr<T>,
        result: &mut impl DevicePtrMut<Position>,
    ) -> Result<()> {
        self.search(Extreme::Least, cfg, x, &mut as_integers(result))
    }

    /// `√Σ |xᵢ|²`, also where the squares are too large or too small for the type.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    /// Also during a capture.
    pub fn nrm2<T: Scalar>(&self, cfg: Nrm2Config, x: &impl DevicePtr<T>) -> Result<T::Real> {
        let norm = self.fetch(|out| self.call().unary(result::nrm2, cfg.n, cfg.incx, x, out))?;
        if norm.is_sound_norm(cfg.n.saturating_mul(2)) {
            return Ok(norm);
        }
        self.fetch(|out| self.nrm2_into(cfg, x, out))
    }

    /// [`nrm2`](Self::nrm2), to the device.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn nrm2_into<T: Scalar>(
        &self,
        cfg: Nrm2Config,
        x: &impl DevicePtr<T>,
        result: &mut impl DevicePtrMut<T::Real>,
    ) -> Result<()> {
        if faults::UNSCALED_NORM.is_present() {
            return own::norm(
                &self.stream(),
                (cfg.n, cfg.incx),
                x.as_view(),
                result.as_view_mut(),
            );
        }
        self.call().unary(result::nrm2, cfg.n, cfg.incx, x, result)
    }

    fn search<T: Scalar>(
        &self,
        which: Extreme,
        AsumConfig { n, incx }: AsumConfig,
        x: &impl DevicePtr<T>,
        position: &mut HipViewMut<'_, i64>,
    ) -> Result<()> {
        if faults::NAN_HIDES_EXTREME.is_present() {
            return own::extreme(
                &self.stream(),
                which,
                (n, incx),
                x.as_view(),
                position.as_view_mut(),
            );
        }
        let routine = match which {
            Extreme::Greatest => result::iamax,
            Extreme::Least => result::iamin,
        };
        self.call().unary(routine, n, incx, x, position)
    }

    /// Reduces to the device and copies from there. In host pointer mode rocBLAS would do the same,
    /// but wait with the handle and the stream locked.
    fn fetch<R: Pod>(
        &self,
        reduce: impl FnOnce(&mut HipViewMut<'_, R>) -> Result<()>,
    ) -> Result<R> {
        let stream = self.stream();
        let mut refusal = stream.work();
        refusal.not_capturable("a reduction that returns to the host");
        refusal.submit(|_| Ok::<_, hip::Error>(()))?;
        // SAFETY: it is read only after the reduction has written it.
        let mut bytes = unsafe { interop::workspace(&stream, size_of::<R>()) }?;
        let mut on_device = bytes.transmute_mut(1).expect("a workspace is aligned");
        reduce(&mut on_device)?;
        let mut value = [R::zeroed()];
        stream.memcpy_dtoh(&on_device, &mut value[..])?;
        Ok(value[0])
    }
}

fn as_integers(positions: &mut impl DevicePtrMut<Position>) -> HipViewMut<'_, i64> {
    let len = positions.len();
    positions
        .as_view_mut()
        .into_transmuted(len)
        .expect("the layouts are the same")
}

impl Call<'_> {
    fn unary<T, R>(
        self,
        routine: Unary<T, R>,
        n: usize,
        incx: isize,
        x: &impl DevicePtr<T>,
        out: &mut impl DevicePtrMut<R>,
    ) -> Result<()> {
        let x = Vector::forward("vector x", n, incx)?.read(x)?;
        let out = Vector::new("result", 1, 1).write(out)?;
        let n = size(n)?;
        // SAFETY: the operands were checked for these sizes, and `run` sees to the rest.
        self.reducing().run((x, out), |h, (x, out)| unsafe {
            routine(h, n, x.ptr, x.step, out.ptr)
        })
    }

    fn binary<T>(
        self,
        routine: Binary<T>,
        cfg: DotConfig,
        x: &impl DevicePtr<T>,
        y: &impl DevicePtr<T>,
        out: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let x = Vector::new("vector x", cfg.n, cfg.incx).read(x)?;
        let y = Vector::new("vector y", cfg.n, cfg.incy).read(y)?;
        let out = Vector::new("result", 1, 1).write(out)?;
        let n = size(cfg.n)?;
        // With increments beyond 32 bits, rocBLAS reads outside the vectors if `x` runs backwards.
        // Reversing both pairs the same elements.
        let reverses = x.steps.step < 0 && faults::BACKWARD_DOT.is_present();
        let sign = if reverses { -1 } else { 1 };
        // SAFETY: the operands were checked for these sizes, and `run` sees to the rest.
        self.reducing().run((x, y, out), |h, (x, y, out)| unsafe {
            routine(h, n, x.ptr, sign * x.step, y.ptr, sign * y.step, out.ptr)
        })
    }
}
