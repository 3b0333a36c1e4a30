use hip::HipSlice;

use super::{check_beside, check_block_stride};
use crate::operand::{A, Arg, B, C, by_columns, check_shape, size};
use crate::options::{Mirror, Raw};
use crate::sys::{rocblas_fill, rocblas_handle, rocblas_operation};
use crate::{
    FillMode, MatrixInput, MatrixViewMut, Operation, Result, RocBlas, Scalar, SideMode, Triangular,
    faults, result,
};

/// `syrk` or `herk`, with scalars of type `S`.
#[rustfmt::skip]
type RankK<T, S> = unsafe fn(
    rocblas_handle, rocblas_fill, rocblas_operation, i64, i64, *const S, *const T, i64, *const S,
    *mut T, i64,
) -> Result<()>;

/// `syr2k` or `her2k`, with a `beta` of type `S`.
#[rustfmt::skip]
type Rank2K<T, S> = unsafe fn(
    rocblas_handle, rocblas_fill, rocblas_operation, i64, i64, *const T, *const T, i64, *const T, i64,
    *const S, *mut T, i64,
) -> Result<()>;

/// # Symmetric and Hermitian matrices
///
/// Of such a matrix, only the triangle `fill` is read and written.
impl RocBlas {
    /// `C ← α·A·B + β·C`, or from the right `C ← α·B·A + β·C`, for a symmetric `A`.
    #[doc(alias = "symm")]
    #[expect(clippy::too_many_arguments, reason = "the formula has them")]
    pub fn symmetric_matmul<'a, T: Scalar>(
        &self,
        side: SideMode,
        fill: FillMode,
        alpha: T,
        a: impl Into<MatrixInput<'a, T>>,
        b: impl Into<MatrixInput<'a, T>>,
        beta: T,
        c: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let (a, b, c) = (Triangular::new(fill, a), b.into(), c.into());
        self.mirrored_matmul(Mirror::Symmetric, side, [alpha, beta], a, b, c)
    }

    /// `C ← α·A·B + β·C`, or from the right `C ← α·B·A + β·C`, for a Hermitian `A`.
    #[doc(alias = "hemm")]
    #[expect(clippy::too_many_arguments, reason = "the formula has them")]
    pub fn hermitian_matmul<'a, T: Scalar>(
        &self,
        side: SideMode,
        fill: FillMode,
        alpha: T,
        a: impl Into<MatrixInput<'a, T>>,
        b: impl Into<MatrixInput<'a, T>>,
        beta: T,
        c: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let (a, b, c) = (Triangular::new(fill, a), b.into(), c.into());
        self.mirrored_matmul(Mirror::Hermitian, side, [alpha, beta], a, b, c)
    }

    /// `C ← α·A·Aᵀ + β·C` for a symmetric `C`.
    #[doc(alias = "syrk")]
    pub fn symmetric_rank_k_update<'a, T: Scalar>(
        &self,
        fill: FillMode,
        alpha: T,
        a: impl Into<MatrixInput<'a, T>>,
        beta: T,
        c: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let update = Update::new("syrk", Mirror::Symmetric, fill, c.into());
        update.rank_k(self, result::syrk, alpha, a.into(), beta)
    }

    /// `C ← α·A·Aᴴ + β·C` for a Hermitian `C`.
    #[doc(alias = "herk")]
    pub fn hermitian_rank_k_update<'a, T: Scalar>(
        &self,
        fill: FillMode,
        alpha: T::Real,
        a: impl Into<MatrixInput<'a, T>>,
        beta: T::Real,
        c: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let update = Update::new("herk", Mirror::Hermitian, fill, c.into());
        update.rank_k(self, result::herk, alpha, a.into(), beta)
    }

    /// `C ← α·A·Bᵀ + α·B·Aᵀ + β·C` for a symmetric `C`.
    #[doc(alias = "syr2k")]
    pub fn symmetric_rank_2k_update<'a, T: Scalar>(
        &self,
        fill: FillMode,
        alpha: T,
        a: impl Into<MatrixInput<'a, T>>,
        b: impl Into<MatrixInput<'a, T>>,
        beta: T,
        c: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let update = Update::new("syr2k", Mirror::Symmetric, fill, c.into());
        update.rank_2k(self, result::syr2k, alpha, [a.into(), b.into()], beta)
    }

    /// `C ← α·A·Bᴴ + conj(α)·B·Aᴴ + β·C` for a Hermitian `C`.
    #[doc(alias = "her2k")]
    pub fn hermitian_rank_2k_update<'a, T: Scalar>(
        &self,
        fill: FillMode,
        alpha: T,
        a: impl Into<MatrixInput<'a, T>>,
        b: impl Into<MatrixInput<'a, T>>,
        beta: T::Real,
        c: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let update = Update::new("her2k", Mirror::Hermitian, fill, c.into());
        update.rank_2k(self, result::her2k, alpha, [a.into(), b.into()], beta)
    }

    fn mirrored_matmul<T: Scalar>(
        &self,
        mirror: Mirror,
        side: SideMode,
        [alpha, beta]: [T; 2],
        a: Triangular<'_, T>,
        b: MatrixInput<'_, T>,
        c: MatrixViewMut<'_, T>,
    ) -> Result<()> {
        check_shape(B, b.layout(), c.layout().shape())?;
        let (side, a, c, flips) = check_beside(side, a, C, c)?;
        let (mut spare_a, mut spare_b) = (None, None);
        let a = a.mirrored_if(mirror, a.matrix.is_row_major());
        let (uplo, a) = (a.fill.raw(), a.matrix.plain(self, &mut spare_a)?);
        let b = b.transposed_if(flips).plain(self, &mut spare_b)?;
        let name = mirror.pick(["symm", "hemm"]);
        check_block_stride(
            name,
            a.layout().rows() / 2,
            &[a.layout(), b.layout(), c.layout()],
        )?;
        let routine = mirror.pick([result::symm, result::hemm]);
        self.by_column_pieces(side, c, |columns, c, [m, n]| {
            let (side, operands) = (side.raw(), (a, b.columns(columns)?, c));
            // SAFETY: `b` and `c` are column-major and `m × n`, and `a` is the square on that side of them.
            self.gemm_call().run(operands, |h, (a, b, c)| unsafe {
                routine(
                    h, side, uplo, m, n, &alpha, a.ptr, a.step, b.ptr, b.step, &beta, c.ptr, c.step,
                )
            })
        })
    }
}

/// The output of a rank update, made column-major.
struct Update<'a, T> {
    name: &'static str,
    mirror: Mirror,
    fill: FillMode,
    c: MatrixViewMut<'a, T>,
    /// Whether `c` is the conjugate of the caller's matrix, as the transpose of a Hermitian one is.
    is_conjugated: bool,
}

impl<'a, T: Scalar> Update<'a, T> {
    fn new(name: &'static str, mirror: Mirror, fill: FillMode, c: MatrixViewMut<'a, T>) -> Self {
        let (c, flips) = by_columns(c);
        let (fill, is_conjugated) = (fill.flipped_if(flips), flips && mirror.conjugates::<T>());
        Self {
            name,
            mirror,
            fill,
            c,
            is_conjugated,
        }
    }

    /// Checks the factors, and returns them with the one operation that they all need. Unless the
    /// routine has such an operation, they are copied.
    fn factors<'s, const N: usize>(
        &self,
        blas: &RocBlas,
        mut factors: [MatrixInput<'s, T>; N],
        spares: &'s mut [Option<HipSlice<T>>; N],
    ) -> Result<([MatrixInput<'s, T>; N], Operation)> {
        let ([n, k], own) = (factors[0].layout().shape(), self.mirror.operation::<T>());
        check_shape(C, self.c.layout(), [n; 2])?;
        for (factor, name) in factors.iter_mut().zip([A, B]) {
            check_shape(name, factor.layout(), [n, k])?;
            *factor = factor.conjugated_if(self.is_conjugated);
        }
        let is_own = |a: &MatrixInput<'_, T>| {
            a.is_row_major() && a.changes_values() == self.mirror.conjugates::<T>()
        };
        let op = if factors.iter().all(is_own) {
            own
        } else {
            Operation::None
        };
        for (factor, spare) in factors.iter_mut().zip(spares) {
            if op == Operation::None {
                *factor = factor.plain(blas, spare)?;
            }
            check_block_stride(self.name, n / 2, &[factor.layout(), self.c.layout()])?;
        }
        Ok((factors, op))
    }

    fn rank_k<S: Scalar>(
        self,
        blas: &RocBlas,
        routine: RankK<T, S>,
        alpha: S,
        a: MatrixInput<'_, T>,
        beta: S,
    ) -> Result<()> {
        let mut spares = [None];
        let ([a], op) = self.factors(blas, [a], &mut spares)?;
        let (uplo, op) = (self.fill.raw(), op.raw());
        let (n, k, alpha, factor) = rank(a, alpha)?;
        // SAFETY: `c` is column-major and `n × n`, and the factor is `n × k` after `op`, or is not read.
        blas.gemm_call().run((a, self.c), |h, (a, c)| unsafe {
            let a = factor(a, c);
            routine(
                h, uplo, op, n, k, &alpha, a.ptr, a.step, &beta, c.ptr, c.step,
            )
        })
    }

    fn rank_2k<S>(
        self,
        blas: &RocBlas,
        routine: Rank2K<T, S>,
        alpha: T,
        factors: [MatrixInput<'_, T>; 2],
        beta: S,
    ) -> Result<()> {
        let mut spares = [None, None];
        let ([a, b], op) = self.factors(blas, factors, &mut spares)?;
        let (uplo, op) = (self.fill.raw(), op.raw());
        let (n, k, alpha, factor) = rank(a, alpha)?;
        // Exchanging the factors conjugates `alpha`.
        let (a, b) = if self.is_conjugated { (b, a) } else { (a, b) };
        // SAFETY: `c` is column-major and `n × n`, and the factors are `n × k` after `op`, or are not read.
        blas.gemm_call().run((a, b, self.c), |h, (a, b, c)| unsafe {
            let (a, b) = (factor(a, c), factor(b, c));
            routine(
                h, uplo, op, n, k, &alpha, a.ptr, a.step, b.ptr, b.step, &beta, c.ptr, c.step,
            )
        })
    }
}

/// Gives what to pass for a factor, from that factor and `C`.
type Substitute<T> = fn(Arg<*const T>, Arg<*mut T>) -> Arg<*const T>;

/// The `n`, `k` and `alpha` of a rank update by `a`. For [`faults::EMPTY_UPDATE`], a `k` of 0 becomes 1
/// with an `alpha` of 0, and `C` stands in for the factors, which are then not read.
fn rank<T: Scalar, S: Scalar>(
    a: MatrixInput<'_, T>,
    alpha: S,
) -> Result<(i64, i64, S, Substitute<T>)> {
    let [n, k] = a.layout().shape();
    if k > 0 || !faults::EMPTY_UPDATE.is_present() {
        return Ok((size(n)?, size(k)?, alpha, |a, _| a));
    }
    let output: Substitute<T> = |a, c| Arg {
        ptr: c.ptr,
        step: c.step,
        ..a
    };
    Ok((size(n)?, 1, S::zeroed(), output))
}
