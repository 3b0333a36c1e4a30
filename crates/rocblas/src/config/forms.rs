//! The table of the `…Config` methods that only make views and pass them on.

use hip::{DevicePtr, DevicePtrMut};

use super::*;
use crate::options::Mirror::{Hermitian, Symmetric};
use crate::{Position, RocBlas};

/// The type of the buffer from which this function of [`super`] makes a view.
#[rustfmt::skip]
macro_rules! buffer {
    (vector_mut) => { &mut impl DevicePtrMut<T> };
    (matrix_mut) => { &mut impl DevicePtrMut<T> };
    ($input:ident) => { &impl DevicePtr<T> };
}

/// What errors call an operand.
#[rustfmt::skip]
macro_rules! name { (a) => { A }; (b) => { B }; (c) => { C }; (x) => { X }; (y) => { Y } }

/// Defines the methods. After each operand stands the function that makes its view, with the arguments
/// that follow the operand's name and buffer. After `=` stands the operation on those views.
macro_rules! forms {
    ($(
        $(#[$meta:meta])*
        fn $name:ident(
            $cfg:ident: $config:ty, $($operand:ident: $view:ident($($shape:expr),*)),* $(; $result:ident: $element:ty)?
        ) $(-> $output:ty)? = $operation:ident $arguments:tt;
    )*) => {
        /// # BLAS's own forms: all but general products
        #[allow(unused_parens, reason = "there may be one output, or none")]
        impl RocBlas {$(
            $(#[$meta])*
            #[doc = concat!("\nIt calls [`", stringify!($operation), "`](Self::", stringify!($operation), ").")]
            pub fn $name<T: Scalar>(
                &self, $cfg: $config, $($operand: buffer!($view),)* $($result: &mut impl DevicePtrMut<$element>)?
            ) -> Result<($($output)?)> {
                $(let $operand = $view(name!($operand), $operand, $($shape),*)?;)*
                self.$operation $arguments
            }
        )*}
    };
}

forms! {
    /// `y ← α·x + y`.
    fn axpy(cfg: AxpyConfig<T>, x: vector(cfg.n, cfg.incx), y: vector_mut(cfg.n, cfg.incy))
        = add_scaled(cfg.alpha, x, y);
    /// `y ← x`.
    fn copy(cfg: CopyConfig, x: vector(cfg.n, cfg.incx), y: vector_mut(cfg.n, cfg.incy))
        = copy_vector(x, y);
    /// `(x, y) ← (c·x + s·y, c·y − conj(s)·x)`.
    fn rot(cfg: RotConfig<T>, x: vector_mut(cfg.n, cfg.incx), y: vector_mut(cfg.n, cfg.incy))
        = rotate(cfg.c, cfg.s, x, y);
    /// `x ← α·x`.
    fn scal(cfg: ScalConfig<T>, x: vector_mut(cfg.n, positive(cfg.incx)?))
        = scale(cfg.alpha, x);
    /// `(x, y) ← (y, x)`.
    fn swap(cfg: SwapConfig, x: vector_mut(cfg.n, cfg.incx), y: vector_mut(cfg.n, cfg.incy))
        = swap_vectors(x, y);
    /// `Σ |re xᵢ| + |im xᵢ|`.
    fn asum(cfg: AsumConfig, x: vector(cfg.n, positive(cfg.incx)?)) -> T::Real
        = absolute_sum(x);
    /// [`asum`](Self::asum), to the device.
    fn asum_into(cfg: AsumConfig, x: vector(cfg.n, positive(cfg.incx)?); result: T::Real)
        = absolute_sum_into(x, result);
    /// `√Σ |xᵢ|²`.
    fn nrm2(cfg: Nrm2Config, x: vector(cfg.n, positive(cfg.incx)?)) -> T::Real
        = norm(x);
    /// [`nrm2`](Self::nrm2), to the device.
    fn nrm2_into(cfg: Nrm2Config, x: vector(cfg.n, positive(cfg.incx)?); result: T::Real)
        = norm_into(x, result);
    /// The index of the greatest magnitude, counting from 0.
    fn iamax(cfg: IamaxConfig, x: vector(cfg.n, positive(cfg.incx)?)) -> Option<usize>
        = index_of_largest(x);
    /// [`iamax`](Self::iamax), to the device.
    fn iamax_into(cfg: IamaxConfig, x: vector(cfg.n, positive(cfg.incx)?); result: Position)
        = index_of_largest_into(x, result);
    /// The index of the least magnitude, counting from 0.
    fn iamin(cfg: IaminConfig, x: vector(cfg.n, positive(cfg.incx)?)) -> Option<usize>
        = index_of_smallest(x);
    /// [`iamin`](Self::iamin), to the device.
    fn iamin_into(cfg: IaminConfig, x: vector(cfg.n, positive(cfg.incx)?); result: Position)
        = index_of_smallest_into(x, result);
    /// `Σ xᵢ·yᵢ`.
    fn dot(cfg: DotConfig, x: vector(cfg.n, cfg.incx), y: vector(cfg.n, cfg.incy)) -> T
        = inner_product(x, y);
    /// [`dot`](Self::dot), to the device.
    fn dot_into(cfg: DotConfig, x: vector(cfg.n, cfg.incx), y: vector(cfg.n, cfg.incy); result: T)
        = inner_product_into(x, y, result);
    /// `Σ conj(xᵢ)·yᵢ`.
    fn dotc(cfg: DotConfig, x: vector(cfg.n, cfg.incx), y: vector(cfg.n, cfg.incy)) -> T
        = conjugate_inner_product(x, y);
    /// [`dotc`](Self::dotc), to the device.
    fn dotc_into(cfg: DotConfig, x: vector(cfg.n, cfg.incx), y: vector(cfg.n, cfg.incy); result: T)
        = conjugate_inner_product_into(x, y, result);
    /// `y ← α·A·x + β·y` for a symmetric `A`.
    fn symv(cfg: SymvConfig<T>,
        a: matrix([cfg.n; 2], cfg.lda), x: vector(cfg.n, cfg.incx), y: vector_mut(cfg.n, cfg.incy))
        = symmetric_matvec(cfg.uplo, cfg.alpha, a, x, cfg.beta, y);
    /// `y ← α·A·x + β·y` for a Hermitian `A`.
    fn hemv(cfg: HemvConfig<T>,
        a: matrix([cfg.n; 2], cfg.lda), x: vector(cfg.n, cfg.incx), y: vector_mut(cfg.n, cfg.incy))
        = hermitian_matvec(cfg.uplo, cfg.alpha, a, x, cfg.beta, y);
    /// `A ← α·x·yᵀ + A`.
    fn ger(cfg: GerConfig<T>,
        x: vector(cfg.m, cfg.incx), y: vector(cfg.n, cfg.incy), a: matrix_mut([cfg.m, cfg.n], cfg.lda))
        = add_outer_product(cfg.alpha, x, y, a);
    /// `A ← α·x·yᴴ + A`.
    fn gerc(cfg: GerConfig<T>,
        x: vector(cfg.m, cfg.incx), y: vector(cfg.n, cfg.incy), a: matrix_mut([cfg.m, cfg.n], cfg.lda))
        = add_conjugate_outer_product(cfg.alpha, x, y, a);
    /// `A ← α·x·xᵀ + A`.
    fn syr(cfg: SyrConfig<T>, x: vector(cfg.n, cfg.incx), a: matrix_mut([cfg.n; 2], cfg.lda))
        = symmetric_rank_1_update(cfg.uplo, cfg.alpha, x, a);
    /// `A ← α·x·xᴴ + A`.
    fn her(cfg: HerConfig<T::Real>, x: vector(cfg.n, cfg.incx), a: matrix_mut([cfg.n; 2], cfg.lda))
        = hermitian_rank_1_update(cfg.uplo, cfg.alpha, x, a);
    /// `A ← α·x·yᵀ + α·y·xᵀ + A`.
    fn syr2(cfg: Syr2Config<T>,
        x: vector(cfg.n, cfg.incx), y: vector(cfg.n, cfg.incy), a: matrix_mut([cfg.n; 2], cfg.lda))
        = symmetric_rank_2_update(cfg.uplo, cfg.alpha, x, y, a);
    /// `A ← α·x·yᴴ + conj(α)·y·xᴴ + A`.
    fn her2(cfg: Her2Config<T>,
        x: vector(cfg.n, cfg.incx), y: vector(cfg.n, cfg.incy), a: matrix_mut([cfg.n; 2], cfg.lda))
        = hermitian_rank_2_update(cfg.uplo, cfg.alpha, x, y, a);
    /// `x ← op(A)·x` for a triangular `A`.
    fn trmv(cfg: TrmvConfig,
        a: triangular(cfg.uplo, cfg.trans, cfg.diag, cfg.n, cfg.lda), x: vector_mut(cfg.n, cfg.incx))
        = triangular_matvec(a, x);
    /// `x ← op(A)⁻¹·x` for a triangular `A`.
    fn trsv(cfg: TrsvConfig,
        a: triangular(cfg.uplo, cfg.trans, cfg.diag, cfg.n, cfg.lda), x: vector_mut(cfg.n, cfg.incx))
        = triangular_solve_vector(a, x);
    /// `C ← α·A·B + β·C`, or `C ← α·B·A + β·C`, for a symmetric `A`.
    fn symm(cfg: SymmConfig<T>,
        a: matrix([cfg.side.order([cfg.m, cfg.n]); 2], cfg.lda), b: matrix([cfg.m, cfg.n], cfg.ldb),
        c: matrix_mut([cfg.m, cfg.n], cfg.ldc))
        = symmetric_matmul(cfg.side, cfg.uplo, cfg.alpha, a, b, cfg.beta, c);
    /// `C ← α·A·B + β·C`, or `C ← α·B·A + β·C`, for a Hermitian `A`.
    fn hemm(cfg: HemmConfig<T>,
        a: matrix([cfg.side.order([cfg.m, cfg.n]); 2], cfg.lda), b: matrix([cfg.m, cfg.n], cfg.ldb),
        c: matrix_mut([cfg.m, cfg.n], cfg.ldc))
        = hermitian_matmul(cfg.side, cfg.uplo, cfg.alpha, a, b, cfg.beta, c);
    /// `C ← α·op(A)·op(A)ᵀ + β·C`. For complex elements, `op(A)` must be `A` or `Aᵀ`.
    fn syrk(cfg: SyrkConfig<T>,
        a: factor(Symmetric, cfg.trans, [cfg.n, cfg.k], cfg.lda), c: matrix_mut([cfg.n; 2], cfg.ldc))
        = symmetric_rank_k_update(cfg.uplo, cfg.alpha, a, cfg.beta, c);
    /// `C ← α·op(A)·op(A)ᴴ + β·C`. For complex elements, `op(A)` must be `A` or `Aᴴ`.
    fn herk(cfg: HerkConfig<T::Real>,
        a: factor(Hermitian, cfg.trans, [cfg.n, cfg.k], cfg.lda), c: matrix_mut([cfg.n; 2], cfg.ldc))
        = hermitian_rank_k_update(cfg.uplo, cfg.alpha, a, cfg.beta, c);
    /// `C ← α·op(A)·op(B)ᵀ + α·op(B)·op(A)ᵀ + β·C`. For complex elements, `op(A)` must be `A` or `Aᵀ`.
    fn syr2k(cfg: Syr2kConfig<T>,
        a: factor(Symmetric, cfg.trans, [cfg.n, cfg.k], cfg.lda),
        b: factor(Symmetric, cfg.trans, [cfg.n, cfg.k], cfg.ldb), c: matrix_mut([cfg.n; 2], cfg.ldc))
        = symmetric_rank_2k_update(cfg.uplo, cfg.alpha, a, b, cfg.beta, c);
    /// `C ← α·op(A)·op(B)ᴴ + conj(α)·op(B)·op(A)ᴴ + β·C`. For complex elements, `op(A)` must be `A` or `Aᴴ`.
    fn her2k(cfg: Her2kConfig<T>,
        a: factor(Hermitian, cfg.trans, [cfg.n, cfg.k], cfg.lda),
        b: factor(Hermitian, cfg.trans, [cfg.n, cfg.k], cfg.ldb), c: matrix_mut([cfg.n; 2], cfg.ldc))
        = hermitian_rank_2k_update(cfg.uplo, cfg.alpha, a, b, cfg.beta, c);
    /// `C ← α·op(A)·B`, or `C ← α·B·op(A)`, for a triangular `A`.
    fn trmm(cfg: TrmmConfig<T>,
        a: triangular(cfg.uplo, cfg.trans, cfg.diag, cfg.side.order([cfg.m, cfg.n]), cfg.lda),
        b: matrix([cfg.m, cfg.n], cfg.ldb), c: matrix_mut([cfg.m, cfg.n], cfg.ldc))
        = triangular_matmul(cfg.side, cfg.alpha, a, b, c);
    /// [`trmm`](Self::trmm) with `B` as its own output, as other BLAS libraries have it. `ldc` must be `ldb`.
    fn trmm_in_place(cfg: TrmmConfig<T>,
        a: triangular(cfg.uplo, cfg.trans, cfg.diag, cfg.side.order([cfg.m, cfg.n]), cfg.lda),
        b: matrix_mut([cfg.m, cfg.n], in_place(cfg.ldb, cfg.ldc)?))
        = triangular_matmul_in_place(cfg.side, cfg.alpha, a, b);
    /// `B ← α·op(A)⁻¹·B`, or `B ← α·B·op(A)⁻¹`, for a triangular `A`.
    fn trsm(cfg: TrsmConfig<T>,
        a: triangular(cfg.uplo, cfg.trans, cfg.diag, cfg.side.order([cfg.m, cfg.n]), cfg.lda),
        b: matrix_mut([cfg.m, cfg.n], cfg.ldb))
        = triangular_solve(cfg.side, cfg.alpha, a, b);
    /// `C ← α·op(A) + β·op(B)`.
    fn geam(cfg: GeamConfig<T>,
        a: batch(cfg.transa, [cfg.m, cfg.n], cfg.lda, ONE),
        b: batch(cfg.transb, [cfg.m, cfg.n], cfg.ldb, ONE), c: matrix_mut([cfg.m, cfg.n], cfg.ldc))
        = add_matrices(cfg.alpha, a, cfg.beta, b, c);
    /// `C ← diag(x)·A`, or `C ← A·diag(x)`.
    fn dgmm(cfg: DgmmConfig,
        a: matrix([cfg.m, cfg.n], cfg.lda), x: vector(cfg.side.order([cfg.m, cfg.n]), cfg.incx),
        c: matrix_mut([cfg.m, cfg.n], cfg.ldc))
        = diagonal_matmul(cfg.side, x, a, c);
}
