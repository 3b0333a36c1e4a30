use hip::{DevicePtr, DevicePtrMut};

use crate::operand::{Matrix, Shape, Vector, size};
use crate::options::{Mirror, Raw};
use crate::sys::{rocblas_fill, rocblas_handle};
use crate::{FillMode, Result, RocBlas, Scalar, result};

/// The arguments of [`RocBlas::ger`] and [`RocBlas::gerc`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GerConfig<T> {
    /// The rows of `A`, and the elements of `x`.
    pub m: usize,
    /// The columns of `A`, and the elements of `y`.
    pub n: usize,
    /// The factor `α`.
    pub alpha: T,
    /// The step between elements of `x`.
    pub incx: isize,
    /// The step between elements of `y`.
    pub incy: isize,
    /// The step between columns of `A`.
    pub lda: usize,
}

/// The arguments of [`RocBlas::syr`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SyrConfig<T> {
    /// The triangle of `A` that is stored.
    pub uplo: FillMode,
    /// The order of `A`.
    pub n: usize,
    /// The factor `α`.
    pub alpha: T,
    /// The step between elements of `x`.
    pub incx: isize,
    /// The step between columns of `A`.
    pub lda: usize,
}

/// The arguments of [`RocBlas::her`], whose `alpha` is real.
pub type HerConfig<Real> = SyrConfig<Real>;

/// The arguments of [`RocBlas::syr2`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Syr2Config<T> {
    /// The triangle of `A` that is stored.
    pub uplo: FillMode,
    /// The order of `A`.
    pub n: usize,
    /// The factor `α`.
    pub alpha: T,
    /// The step between elements of `x`.
    pub incx: isize,
    /// The step between elements of `y`.
    pub incy: isize,
    /// The step between columns of `A`.
    pub lda: usize,
}

/// The arguments of [`RocBlas::her2`].
pub type Her2Config<T> = Syr2Config<T>;

/// `syr` or `her`, with an `alpha` of type `S`.
type RankOne<T, S> = unsafe fn(
    rocblas_handle,
    rocblas_fill,
    i64,
    *const S,
    *const T,
    i64,
    *mut T,
    i64,
) -> Result<()>;

/// # Level 2: rank updates
impl RocBlas {
    /// `A ← α·x·yᵀ + A`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    #[doc(alias = "geru")]
    pub fn ger<T: Scalar>(
        &self,
        cfg: GerConfig<T>,
        x: &impl DevicePtr<T>,
        y: &impl DevicePtr<T>,
        a: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.outer_product(Mirror::Symmetric, cfg, x, y, a)
    }

    /// `A ← α·x·yᴴ + A`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn gerc<T: Scalar>(
        &self,
        cfg: GerConfig<T>,
        x: &impl DevicePtr<T>,
        y: &impl DevicePtr<T>,
        a: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.outer_product(Mirror::Hermitian, cfg, x, y, a)
    }

    /// `A ← α·x·xᵀ + A` for a symmetric `A`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn syr<T: Scalar>(
        &self,
        cfg: SyrConfig<T>,
        x: &impl DevicePtr<T>,
        a: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.rank_one(result::syr, cfg, x, a)
    }

    /// `A ← α·x·xᴴ + A` for a Hermitian `A`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn her<T: Scalar>(
        &self,
        cfg: HerConfig<T::Real>,
        x: &impl DevicePtr<T>,
        a: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.rank_one(result::her, cfg, x, a)
    }

    /// `A ← α·x·yᵀ + α·y·xᵀ + A` for a symmetric `A`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn syr2<T: Scalar>(
        &self,
        cfg: Syr2Config<T>,
        x: &impl DevicePtr<T>,
        y: &impl DevicePtr<T>,
        a: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.rank_two(Mirror::Symmetric, cfg, x, y, a)
    }

    /// `A ← α·x·yᴴ + conj(α)·y·xᴴ + A` for a Hermitian `A`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn her2<T: Scalar>(
        &self,
        cfg: Her2Config<T>,
        x: &impl DevicePtr<T>,
        y: &impl DevicePtr<T>,
        a: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.rank_two(Mirror::Hermitian, cfg, x, y, a)
    }

    fn outer_product<T: Scalar>(
        &self,
        mirror: Mirror,
        cfg: GerConfig<T>,
        x: &impl DevicePtr<T>,
        y: &impl DevicePtr<T>,
        a: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let x = Vector::nonzero("vector x", cfg.m, cfg.incx)?.read(x)?;
        let y = Vector::nonzero("vector y", cfg.n, cfg.incy)?.read(y)?;
        let a = Matrix::new("matrix a", [cfg.m, cfg.n], cfg.lda).write(a)?;
        let (m, n) = (size(cfg.m)?, size(cfg.n)?);
        let routine = match mirror {
            Mirror::Symmetric => result::ger,
            Mirror::Hermitian => result::gerc,
        };
        // SAFETY: the operands were checked for these sizes, and `run` sees to the rest.
        self.call().run((x, y, a), |h, (x, y, a)| unsafe {
            routine(
                h, m, n, &cfg.alpha, x.ptr, x.step, y.ptr, y.step, a.ptr, a.step,
            )
        })
    }

    fn rank_one<T, S>(
        &self,
        routine: RankOne<T, S>,
        cfg: SyrConfig<S>,
        x: &impl DevicePtr<T>,
        a: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let x = Vector::nonzero("vector x", cfg.n, cfg.incx)?.read(x)?;
        let a = Matrix::new("matrix a", [cfg.n; 2], cfg.lda).write(a)?;
        let n = size(cfg.n)?;
        // SAFETY: the operands were checked for these sizes, and `run` sees to the rest.
        self.call().run((x, a), |h, (x, a)| unsafe {
            routine(
                h,
                cfg.uplo.raw(),
                n,
                &cfg.alpha,
                x.ptr,
                x.step,
                a.ptr,
                a.step,
            )
        })
    }

    fn rank_two<T: Scalar>(
        &self,
        mirror: Mirror,
        cfg: Syr2Config<T>,
        x: &impl DevicePtr<T>,
        y: &impl DevicePtr<T>,
        a: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let x = Vector::nonzero("vector x", cfg.n, cfg.incx)?.read(x)?;
        let y = Vector::nonzero("vector y", cfg.n, cfg.incy)?.read(y)?;
        let a = Matrix::new("matrix a", [cfg.n; 2], cfg.lda).write(a)?;
        let n = size(cfg.n)?;
        let routine = match mirror {
            Mirror::Symmetric => result::syr2,
            Mirror::Hermitian => result::her2,
        };
        // SAFETY: the operands were checked for these sizes, and `run` sees to the rest.
        self.call().run((x, y, a), |h, (x, y, a)| unsafe {
            routine(
                h,
                cfg.uplo.raw(),
                n,
                &cfg.alpha,
                x.ptr,
                x.step,
                y.ptr,
                y.step,
                a.ptr,
                a.step,
            )
        })
    }
}
