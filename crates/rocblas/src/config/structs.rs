//! The `…Config` structs. A field has the same meaning in all of them, so it is documented once.

#[cfg(doc)]
use crate::RocBlas;
use crate::{DiagType, FillMode, Operation, Scalar, SideMode};

/// The documentation of a field.
#[rustfmt::skip]
macro_rules! meaning {
    (m) => { "A number of rows. The struct's own description says of what." };
    (n) => { "A number of elements or columns, or an order. The struct's own description says of what." };
    (k) => { "The length of each sum: the columns of `op(A)`." };
    (alpha) => { "The factor `α`." };
    (beta) => { "The factor `β`. If it is 0, the values that it would scale are ignored, even NaN." };
    (c) => { "The cosine." };
    (s) => { "The sine." };
    (incx) => { "The step between elements of `x`." };
    (incy) => { "The step between elements of `y`." };
    (lda) => { "The step between columns of `A`." };
    (ldb) => { "The step between columns of `B`." };
    (ldc) => { "The step between columns of `C`." };
    (trans) => { "What `op` does." };
    (transa) => { "What `op` does to `A`." };
    (transb) => { "What `op` does to `B`." };
    (uplo) => { "The triangle of the square matrix that is stored." };
    (diag) => { "Whether the diagonal of `A` is taken to be ones." };
    (side) => { "The side on which the square matrix stands." };
    (gemv) => { "The arguments of each product." };
    (gemm) => { "The arguments of each product." };
    (batch_count) => { "The number of products." };
    (stride_a) => { "The step from one `A` to the next. With 0, all products share one." };
    (stride_b) => { "The step from one `B` to the next. With 0, all products share one." };
    (stride_x) => { "The step from one `x` to the next. With 0, all products share one." };
    (stride_c) => { "The step from one `C` to the next. They may interleave, but not overlap." };
    (stride_y) => { "The step from one `y` to the next. They may interleave, but not overlap." };
}

macro_rules! configs {
    ($(
        $(#[$meta:meta])*
        $name:ident $(<$scalar:ident $(: $bound:ident)?>)? { $($field:ident: $type:ty),* $(,)? }
    )*) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq)]
        pub struct $name $(<$scalar $(: $bound)?>)? {
            $(#[doc = meaning!($field)] pub $field: $type,)*
        }
    )*};
}

configs! {
    /// The arguments of [`RocBlas::asum`], for `n` elements. `incx` must be positive.
    #[derive(Eq)]
    AsumConfig { n: usize, incx: isize }

    /// The arguments of [`RocBlas::nrm2`], for `n` elements. `incx` must be positive.
    #[derive(Eq)]
    Nrm2Config { n: usize, incx: isize }

    /// The arguments of [`RocBlas::scal`], for `n` elements. `incx` must be positive.
    ScalConfig<T> { n: usize, alpha: T, incx: isize }

    /// The arguments of [`RocBlas::axpy`], for `n` elements. An `incx` of 0 repeats one.
    AxpyConfig<T> { n: usize, alpha: T, incx: isize, incy: isize }

    /// The arguments of [`RocBlas::copy`], for `n` elements. An `incx` of 0 repeats one.
    #[derive(Eq)]
    CopyConfig { n: usize, incx: isize, incy: isize }

    /// The arguments of [`RocBlas::dot`] and [`RocBlas::dotc`], for `n` elements. A step of 0 repeats one.
    #[derive(Eq)]
    DotConfig { n: usize, incx: isize, incy: isize }

    /// The arguments of [`RocBlas::rot`], for `n` elements.
    RotConfig<T: Scalar> { n: usize, incx: isize, incy: isize, c: T::Real, s: T }

    /// The arguments of [`RocBlas::swap`], for `n` elements.
    #[derive(Eq)]
    SwapConfig { n: usize, incx: isize, incy: isize }

    /// The arguments of [`RocBlas::gemv`]. `A` is `m × n` before `op`.
    GemvConfig<T> {
        trans: Operation, m: usize, n: usize, alpha: T, lda: usize, incx: isize, beta: T, incy: isize,
    }

    /// The arguments of [`RocBlas::gemv_strided_batched`].
    GemvStridedBatchedConfig<T> {
        gemv: GemvConfig<T>, batch_count: usize, stride_a: usize, stride_x: usize, stride_y: usize,
    }

    /// The arguments of [`RocBlas::symv`]. `A` is `n × n`.
    SymvConfig<T> { uplo: FillMode, n: usize, alpha: T, lda: usize, incx: isize, beta: T, incy: isize }

    /// The arguments of [`RocBlas::ger`] and [`RocBlas::gerc`]. `A` is `m × n`.
    GerConfig<T> { m: usize, n: usize, alpha: T, incx: isize, incy: isize, lda: usize }

    /// The arguments of [`RocBlas::syr`]. `A` is `n × n`.
    SyrConfig<T> { uplo: FillMode, n: usize, alpha: T, incx: isize, lda: usize }

    /// The arguments of [`RocBlas::syr2`]. `A` is `n × n`.
    Syr2Config<T> { uplo: FillMode, n: usize, alpha: T, incx: isize, incy: isize, lda: usize }

    /// The arguments of [`RocBlas::trmv`]. `A` is `n × n`.
    #[derive(Eq)]
    TrmvConfig { uplo: FillMode, trans: Operation, diag: DiagType, n: usize, lda: usize, incx: isize }

    /// The arguments of [`RocBlas::gemm`]. `op(A)` is `m × k`, `op(B)` is `k × n`, and `C` is `m × n`.
    GemmConfig<T> {
        transa: Operation, transb: Operation, m: usize, n: usize, k: usize,
        alpha: T, lda: usize, ldb: usize, beta: T, ldc: usize,
    }

    /// The arguments of [`RocBlas::gemm_strided_batched`]. cudarc calls `batch_count` `batch_size`.
    #[doc(alias = "batch_size")]
    StridedBatchedConfig<T> {
        gemm: GemmConfig<T>, batch_count: usize, stride_a: usize, stride_b: usize, stride_c: usize,
    }

    /// The arguments of [`RocBlas::symm`]. `B` and `C` are `m × n`.
    SymmConfig<T> {
        side: SideMode, uplo: FillMode, m: usize, n: usize,
        alpha: T, lda: usize, ldb: usize, beta: T, ldc: usize,
    }

    /// The arguments of [`RocBlas::syrk`]. `op(A)` is `n × k`, and `C` is `n × n`.
    SyrkConfig<T> {
        uplo: FillMode, trans: Operation, n: usize, k: usize, alpha: T, lda: usize, beta: T, ldc: usize,
    }

    /// The arguments of [`RocBlas::syr2k`]. `op(A)` and `op(B)` are `n × k`, and `C` is `n × n`.
    Syr2kConfig<T> {
        uplo: FillMode, trans: Operation, n: usize, k: usize,
        alpha: T, lda: usize, ldb: usize, beta: T, ldc: usize,
    }

    /// The arguments of [`RocBlas::her2k`]. `op(A)` and `op(B)` are `n × k`, and `C` is `n × n`.
    Her2kConfig<T: Scalar> {
        uplo: FillMode, trans: Operation, n: usize, k: usize,
        alpha: T, lda: usize, ldb: usize, beta: T::Real, ldc: usize,
    }

    /// The arguments of [`RocBlas::trmm`]. `B` and `C` are `m × n`.
    TrmmConfig<T> {
        side: SideMode, uplo: FillMode, trans: Operation, diag: DiagType, m: usize, n: usize,
        alpha: T, lda: usize, ldb: usize, ldc: usize,
    }

    /// The arguments of [`RocBlas::trsm`]. `B` is `m × n`.
    TrsmConfig<T> {
        side: SideMode, uplo: FillMode, trans: Operation, diag: DiagType, m: usize, n: usize,
        alpha: T, lda: usize, ldb: usize,
    }

    /// The arguments of [`RocBlas::geam`]. `op(A)`, `op(B)` and `C` are `m × n`.
    GeamConfig<T> {
        transa: Operation, transb: Operation, m: usize, n: usize,
        alpha: T, lda: usize, beta: T, ldb: usize, ldc: usize,
    }

    /// The arguments of [`RocBlas::dgmm`]. `A` and `C` are `m × n`. An `incx` of 0 repeats one element.
    #[derive(Eq)]
    DgmmConfig { side: SideMode, m: usize, n: usize, lda: usize, incx: isize, ldc: usize }
}

/// The arguments of [`RocBlas::iamax`].
pub type IamaxConfig = AsumConfig;
/// The arguments of [`RocBlas::iamin`].
pub type IaminConfig = AsumConfig;
/// The arguments of [`RocBlas::hemv`].
pub type HemvConfig<T> = SymvConfig<T>;
/// The arguments of [`RocBlas::her`], whose `alpha` is real.
pub type HerConfig<Real> = SyrConfig<Real>;
/// The arguments of [`RocBlas::her2`].
pub type Her2Config<T> = Syr2Config<T>;
/// The arguments of [`RocBlas::trsv`].
pub type TrsvConfig = TrmvConfig;
/// The arguments of [`RocBlas::hemm`].
pub type HemmConfig<T> = SymmConfig<T>;
/// The arguments of [`RocBlas::herk`], whose `alpha` and `beta` are real.
pub type HerkConfig<Real> = SyrkConfig<Real>;
