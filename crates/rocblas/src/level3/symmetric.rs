use hip::{DevicePtr, DevicePtrMut};

use super::check_block_stride;
use crate::operand::{Arg, Matrix, Shape, size};
use crate::options::{Mirror, Raw};
use crate::sys::{rocblas_fill, rocblas_handle, rocblas_operation, rocblas_side};
use crate::{Error, FillMode, Operation, Result, RocBlas, Scalar, SideMode, faults, result};

/// The arguments of [`RocBlas::symm`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SymmConfig<T> {
    /// The side on which `A` stands.
    pub side: SideMode,
    /// The triangle of `A` that is stored.
    pub uplo: FillMode,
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
    /// The factor `β`. If it is 0, the output's old values are ignored, even NaN.
    pub beta: T,
    /// The step between columns of `C`.
    pub ldc: usize,
}

/// The arguments of [`RocBlas::hemm`].
pub type HemmConfig<T> = SymmConfig<T>;

/// The arguments of [`RocBlas::syrk`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SyrkConfig<T> {
    /// The triangle of `C` that is stored.
    pub uplo: FillMode,
    /// What `op` does to `A`.
    pub trans: Operation,
    /// The order of `C`, and the rows of `op(A)`.
    pub n: usize,
    /// The columns of `op(A)`.
    pub k: usize,
    /// The factor `α`.
    pub alpha: T,
    /// The step between columns of `A`.
    pub lda: usize,
    /// The factor `β`. If it is 0, the output's old values are ignored, even NaN.
    pub beta: T,
    /// The step between columns of `C`.
    pub ldc: usize,
}

/// The arguments of [`RocBlas::herk`], whose `alpha` and `beta` are real.
pub type HerkConfig<Real> = SyrkConfig<Real>;

/// The arguments of [`RocBlas::syr2k`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Syr2kConfig<T> {
    /// The triangle of `C` that is stored.
    pub uplo: FillMode,
    /// What `op` does to `A` and `B`.
    pub trans: Operation,
    /// The order of `C`, and the rows of `op(A)` and `op(B)`.
    pub n: usize,
    /// The columns of `op(A)` and `op(B)`.
    pub k: usize,
    /// The factor `α`.
    pub alpha: T,
    /// The step between columns of `A`.
    pub lda: usize,
    /// The step between columns of `B`.
    pub ldb: usize,
    /// The factor `β`. If it is 0, the output's old values are ignored, even NaN.
    pub beta: T,
    /// The step between columns of `C`.
    pub ldc: usize,
}

/// The arguments of [`RocBlas::her2k`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Her2kConfig<T: Scalar> {
    /// The triangle of `C` that is stored.
    pub uplo: FillMode,
    /// What `op` does to `A` and `B`.
    pub trans: Operation,
    /// The order of `C`, and the rows of `op(A)` and `op(B)`.
    pub n: usize,
    /// The columns of `op(A)` and `op(B)`.
    pub k: usize,
    /// The factor `α`.
    pub alpha: T,
    /// The step between columns of `A`.
    pub lda: usize,
    /// The step between columns of `B`.
    pub ldb: usize,
    /// The factor `β`. If it is 0, the output's old values are ignored, even NaN.
    pub beta: T::Real,
    /// The step between columns of `C`.
    pub ldc: usize,
}

/// `symm` or `hemm`.
#[rustfmt::skip]
type Routine<T> = unsafe fn(
    rocblas_handle, rocblas_side, rocblas_fill, i64, i64, *const T, *const T, i64, *const T, i64,
    *const T, *mut T, i64,
) -> Result<()>;

/// `syrk` or `herk`, with scalars of type `S`.
#[rustfmt::skip]
type RankK<T, S> = unsafe fn(
    rocblas_handle, rocblas_fill, rocblas_operation, i64, i64, *const S, *const T, i64, *const S,
    *mut T, i64,
) -> Result<()>;

impl Mirror {
    /// Checks the operation of a rank update, which for complex elements must be its own kind.
    fn operation<T: Scalar>(self, trans: Operation) -> Result<rocblas_operation> {
        let own = match self {
            Self::Hermitian if T::IS_COMPLEX => Operation::ConjugateTranspose,
            _ => Operation::Transpose,
        };
        match trans {
            Operation::None => Ok(trans.raw()),
            _ if trans == own || !T::IS_COMPLEX => Ok(own.raw()),
            _ => Err(Error::invalid(format!(
                "this rank update of a complex matrix takes None or {own:?}, not {trans:?}"
            ))),
        }
    }
}

/// The `k` and `alpha` of a rank update.
///
/// With a `k` of 0, rocBLAS's 64-bit routines return without scaling `C`. So that case becomes a
/// `k` of 1 and an `alpha` of 0, with `C` standing in for the factors, which are then not read.
struct Rank<S> {
    k: i64,
    alpha: S,
    is_empty: bool,
}

impl<S: Scalar> Rank<S> {
    fn new(k: usize, alpha: S) -> Result<Self> {
        let is_empty = k == 0 && faults::EMPTY_UPDATE.is_present();
        Ok(Self {
            k: if is_empty { 1 } else { size(k)? },
            alpha: if is_empty { S::zeroed() } else { alpha },
            is_empty,
        })
    }

    fn factor<T>(&self, factor: Arg<*const T>, c: Arg<*mut T>) -> (*const T, i64) {
        if self.is_empty {
            (c.ptr.cast_const(), c.step)
        } else {
            (factor.ptr, factor.step)
        }
    }
}

/// # Level 3: symmetric and Hermitian matrices
impl RocBlas {
    /// `C ← α·A·B + β·C`, or `C ← α·B·A + β·C`, for a symmetric `A`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn symm<T: Scalar>(
        &self,
        cfg: SymmConfig<T>,
        a: &impl DevicePtr<T>,
        b: &impl DevicePtr<T>,
        c: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.mirrored_mm(Mirror::Symmetric, cfg, a, b, c)
    }

    /// `C ← α·A·B + β·C`, or `C ← α·B·A + β·C`, for a Hermitian `A`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn hemm<T: Scalar>(
        &self,
        cfg: HemmConfig<T>,
        a: &impl DevicePtr<T>,
        b: &impl DevicePtr<T>,
        c: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.mirrored_mm(Mirror::Hermitian, cfg, a, b, c)
    }

    /// `C ← α·op(A)·op(A)ᵀ + β·C` for a symmetric `C`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    /// Also if `op` conjugates complex elements.
    pub fn syrk<T: Scalar>(
        &self,
        cfg: SyrkConfig<T>,
        a: &impl DevicePtr<T>,
        c: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.rank_k("syrk", Mirror::Symmetric, result::syrk, cfg, a, c)
    }

    /// `C ← α·op(A)·op(A)ᴴ + β·C` for a Hermitian `C`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    /// Also if `op` only transposes complex elements.
    pub fn herk<T: Scalar>(
        &self,
        cfg: HerkConfig<T::Real>,
        a: &impl DevicePtr<T>,
        c: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.rank_k("herk", Mirror::Hermitian, result::herk, cfg, a, c)
    }

    /// `C ← α·op(A)·op(B)ᵀ + α·op(B)·op(A)ᵀ + β·C` for a symmetric `C`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    /// Also if `op` conjugates complex elements.
    pub fn syr2k<T: Scalar>(
        &self,
        cfg: Syr2kConfig<T>,
        a: &impl DevicePtr<T>,
        b: &impl DevicePtr<T>,
        c: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let trans = Mirror::Symmetric.operation::<T>(cfg.trans)?;
        let stored = cfg.trans.apply([cfg.n, cfg.k]);
        let a = Matrix::new("matrix a", stored, cfg.lda).read(a)?;
        let b = Matrix::new("matrix b", stored, cfg.ldb).read(b)?;
        let c = Matrix::new("matrix c", [cfg.n; 2], cfg.ldc).write(c)?;
        check_block_stride("syr2k", cfg.n / 2, &[a.steps, b.steps, c.steps])?;
        let (uplo, n, rank) = (cfg.uplo.raw(), size(cfg.n)?, Rank::new(cfg.k, cfg.alpha)?);
        // SAFETY: the operands were checked for these sizes, and `run` sees to the rest.
        self.gemm_call().run((a, b, c), |h, (a, b, c)| unsafe {
            let ((a, lda), (b, ldb)) = (rank.factor(a, c), rank.factor(b, c));
            result::syr2k(
                h,
                uplo,
                trans,
                n,
                rank.k,
                &rank.alpha,
                a,
                lda,
                b,
                ldb,
                &cfg.beta,
                c.ptr,
                c.step,
            )
        })
    }

    /// `C ← α·op(A)·op(B)ᴴ + conj(α)·op(B)·op(A)ᴴ + β·C` for a Hermitian `C`.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    /// Also if `op` only transposes complex elements.
    pub fn her2k<T: Scalar>(
        &self,
        cfg: Her2kConfig<T>,
        a: &impl DevicePtr<T>,
        b: &impl DevicePtr<T>,
        c: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let trans = Mirror::Hermitian.operation::<T>(cfg.trans)?;
        let stored = cfg.trans.apply([cfg.n, cfg.k]);
        let a = Matrix::new("matrix a", stored, cfg.lda).read(a)?;
        let b = Matrix::new("matrix b", stored, cfg.ldb).read(b)?;
        let c = Matrix::new("matrix c", [cfg.n; 2], cfg.ldc).write(c)?;
        check_block_stride("her2k", cfg.n / 2, &[a.steps, b.steps, c.steps])?;
        let (uplo, n, rank) = (cfg.uplo.raw(), size(cfg.n)?, Rank::new(cfg.k, cfg.alpha)?);
        // SAFETY: the operands were checked for these sizes, and `run` sees to the rest.
        self.gemm_call().run((a, b, c), |h, (a, b, c)| unsafe {
            let ((a, lda), (b, ldb)) = (rank.factor(a, c), rank.factor(b, c));
            result::her2k(
                h,
                uplo,
                trans,
                n,
                rank.k,
                &rank.alpha,
                a,
                lda,
                b,
                ldb,
                &cfg.beta,
                c.ptr,
                c.step,
            )
        })
    }

    fn rank_k<T: Scalar, S: Scalar>(
        &self,
        name: &'static str,
        mirror: Mirror,
        routine: RankK<T, S>,
        cfg: SyrkConfig<S>,
        a: &impl DevicePtr<T>,
        c: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let trans = mirror.operation::<T>(cfg.trans)?;
        let a = Matrix::new("matrix a", cfg.trans.apply([cfg.n, cfg.k]), cfg.lda).read(a)?;
        let c = Matrix::new("matrix c", [cfg.n; 2], cfg.ldc).write(c)?;
        check_block_stride(name, cfg.n / 2, &[a.steps, c.steps])?;
        let (uplo, n, rank) = (cfg.uplo.raw(), size(cfg.n)?, Rank::new(cfg.k, cfg.alpha)?);
        // SAFETY: the operands were checked for these sizes, and `run` sees to the rest.
        self.gemm_call().run((a, c), |h, (a, c)| unsafe {
            let (a, lda) = rank.factor(a, c);
            routine(
                h,
                uplo,
                trans,
                n,
                rank.k,
                &rank.alpha,
                a,
                lda,
                &cfg.beta,
                c.ptr,
                c.step,
            )
        })
    }

    fn mirrored_mm<T: Scalar>(
        &self,
        mirror: Mirror,
        cfg: SymmConfig<T>,
        a: &impl DevicePtr<T>,
        b: &impl DevicePtr<T>,
        c: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let a = Matrix::new("matrix a", [cfg.side.order(cfg.m, cfg.n); 2], cfg.lda).read(a)?;
        let b = Matrix::new("matrix b", [cfg.m, cfg.n], cfg.ldb).read(b)?;
        let mut c = Matrix::new("matrix c", [cfg.m, cfg.n], cfg.ldc).write(c)?;
        let (side, uplo, m) = (cfg.side.raw(), cfg.uplo.raw(), size(cfg.m)?);
        let (name, routine) = match mirror {
            Mirror::Symmetric => ("symm", result::symm as Routine<T>),
            Mirror::Hermitian => ("hemm", result::hemm as Routine<T>),
        };
        check_block_stride(
            name,
            cfg.side.order(cfg.m, cfg.n) / 2,
            &[a.steps, b.steps, c.steps],
        )?;
        self.column_pieces(cfg.side, [cfg.m, cfg.n])
            .try_for_each(|columns| {
                let (first, n) = ([0, columns.start], size(columns.len())?);
                let operands = (a, b.starting_at(first, 0), c.starting_at(first, 0));
                // SAFETY: the operands hold these columns, and `run` has ordered them and locked the handle.
                self.gemm_call().run(operands, |h, (a, b, c)| unsafe {
                    routine(
                        h, side, uplo, m, n, &cfg.alpha, a.ptr, a.step, b.ptr, b.step, &cfg.beta,
                        c.ptr, c.step,
                    )
                })
            })
    }
}
