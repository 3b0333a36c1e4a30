#![allow(clippy::too_many_arguments, reason = "these are BLAS's signatures")]

use super::check;
use crate::sys::{
    self, rocblas_diagonal, rocblas_fill, rocblas_gemm_algo, rocblas_handle, rocblas_operation,
    rocblas_side,
};
use crate::{Element, GemmInput, Result, Scalar};

/// Defines a generic wrapper over the C functions for `f32`, `f64` and their complex forms.
macro_rules! routines {
    ($(
        $(#[$meta:meta])*
        fn $name:ident($($arg:ident: $type:ty),*) = $s:ident, $d:ident, $c:ident, $z:ident;
    )*) => {$(
        #[doc = concat!(
            "Calls [`", stringify!($s), "`](sys::", stringify!($s), "), `", stringify!($d), "`, `",
            stringify!($c), "` or `", stringify!($z), "`."
        )]
        ///
        /// # Errors
        ///
        /// If the function cannot be loaded, or fails.
        ///
        /// # Safety
        ///
        /// The handle must be live and used by no other thread meanwhile. Scalars must be where
        /// its pointer mode says. Vectors and matrices must hold what the sizes describe, and be
        /// free of conflicting use, until the work has run.
        $(#[$meta])*
        #[inline]
        pub unsafe fn $name<T: Scalar>(handle: rocblas_handle, $($arg: $type),*) -> Result<()> {
            // SAFETY: in each arm `T` has the layout of the C function's type. The caller vouches
            // for the arguments.
            unsafe {
                match (T::IS_COMPLEX, size_of::<T::Real>()) {
                    (false, 4) => check(stringify!($s), sys::$s(handle, $($arg as _),*)),
                    (false, _) => check(stringify!($d), sys::$d(handle, $($arg as _),*)),
                    (true, 4) => check(stringify!($c), sys::$c(handle, $($arg as _),*)),
                    (true, _) => check(stringify!($z), sys::$z(handle, $($arg as _),*)),
                }
            }
        }
    )*};
}

routines! {
    #[doc(alias = "sasum", alias = "dasum")]
    fn asum(n: i64, x: *const T, incx: i64, result: *mut T::Real)
        = rocblas_sasum_64, rocblas_dasum_64, rocblas_scasum_64, rocblas_dzasum_64;
    #[doc(alias = "saxpy", alias = "daxpy")]
    fn axpy(n: i64, alpha: *const T, x: *const T, incx: i64, y: *mut T, incy: i64)
        = rocblas_saxpy_64, rocblas_daxpy_64, rocblas_caxpy_64, rocblas_zaxpy_64;
    #[doc(alias = "scopy", alias = "dcopy")]
    fn copy(n: i64, x: *const T, incx: i64, y: *mut T, incy: i64)
        = rocblas_scopy_64, rocblas_dcopy_64, rocblas_ccopy_64, rocblas_zcopy_64;
    #[doc(alias = "sdot", alias = "ddot")]
    fn dot(n: i64, x: *const T, incx: i64, y: *const T, incy: i64, result: *mut T)
        = rocblas_sdot_64, rocblas_ddot_64, rocblas_cdotu_64, rocblas_zdotu_64;
    fn dotc(n: i64, x: *const T, incx: i64, y: *const T, incy: i64, result: *mut T)
        = rocblas_sdot_64, rocblas_ddot_64, rocblas_cdotc_64, rocblas_zdotc_64;
    fn iamax(n: i64, x: *const T, incx: i64, result: *mut i64)
        = rocblas_isamax_64, rocblas_idamax_64, rocblas_icamax_64, rocblas_izamax_64;
    fn iamin(n: i64, x: *const T, incx: i64, result: *mut i64)
        = rocblas_isamin_64, rocblas_idamin_64, rocblas_icamin_64, rocblas_izamin_64;
    #[doc(alias = "snrm2", alias = "dnrm2")]
    fn nrm2(n: i64, x: *const T, incx: i64, result: *mut T::Real)
        = rocblas_snrm2_64, rocblas_dnrm2_64, rocblas_scnrm2_64, rocblas_dznrm2_64;
    fn rot(n: i64, x: *mut T, incx: i64, y: *mut T, incy: i64, cos: *const T::Real, sin: *const T)
        = rocblas_srot_64, rocblas_drot_64, rocblas_crot_64, rocblas_zrot_64;
    #[doc(alias = "sscal", alias = "dscal")]
    fn scal(n: i64, alpha: *const T, x: *mut T, incx: i64)
        = rocblas_sscal_64, rocblas_dscal_64, rocblas_cscal_64, rocblas_zscal_64;
    fn scal_strided_batched(
        n: i64, alpha: *const T, x: *mut T, incx: i64, stride_x: i64, batch_count: i64
    )
        = rocblas_sscal_strided_batched_64, rocblas_dscal_strided_batched_64,
          rocblas_cscal_strided_batched_64, rocblas_zscal_strided_batched_64;
    fn swap(n: i64, x: *mut T, incx: i64, y: *mut T, incy: i64)
        = rocblas_sswap_64, rocblas_dswap_64, rocblas_cswap_64, rocblas_zswap_64;

    #[doc(alias = "sgemv", alias = "dgemv")]
    fn gemv(
        trans: rocblas_operation, m: i64, n: i64, alpha: *const T, a: *const T, lda: i64,
        x: *const T, incx: i64, beta: *const T, y: *mut T, incy: i64
    )
        = rocblas_sgemv_64, rocblas_dgemv_64, rocblas_cgemv_64, rocblas_zgemv_64;
    fn gemv_strided_batched(
        trans: rocblas_operation, m: i64, n: i64, alpha: *const T, a: *const T, lda: i64,
        stride_a: i64, x: *const T, incx: i64, stride_x: i64, beta: *const T, y: *mut T, incy: i64,
        stride_y: i64, batch_count: i64
    )
        = rocblas_sgemv_strided_batched_64, rocblas_dgemv_strided_batched_64,
          rocblas_cgemv_strided_batched_64, rocblas_zgemv_strided_batched_64;
    fn ger(
        m: i64, n: i64, alpha: *const T, x: *const T, incx: i64, y: *const T, incy: i64, a: *mut T,
        lda: i64
    )
        = rocblas_sger_64, rocblas_dger_64, rocblas_cgeru_64, rocblas_zgeru_64;
    fn gerc(
        m: i64, n: i64, alpha: *const T, x: *const T, incx: i64, y: *const T, incy: i64, a: *mut T,
        lda: i64
    )
        = rocblas_sger_64, rocblas_dger_64, rocblas_cgerc_64, rocblas_zgerc_64;
    fn symv(
        uplo: rocblas_fill, n: i64, alpha: *const T, a: *const T, lda: i64, x: *const T, incx: i64,
        beta: *const T, y: *mut T, incy: i64
    )
        = rocblas_ssymv_64, rocblas_dsymv_64, rocblas_csymv_64, rocblas_zsymv_64;
    fn hemv(
        uplo: rocblas_fill, n: i64, alpha: *const T, a: *const T, lda: i64, x: *const T, incx: i64,
        beta: *const T, y: *mut T, incy: i64
    )
        = rocblas_ssymv_64, rocblas_dsymv_64, rocblas_chemv_64, rocblas_zhemv_64;
    fn syr(uplo: rocblas_fill, n: i64, alpha: *const T, x: *const T, incx: i64, a: *mut T, lda: i64)
        = rocblas_ssyr_64, rocblas_dsyr_64, rocblas_csyr_64, rocblas_zsyr_64;
    fn her(
        uplo: rocblas_fill, n: i64, alpha: *const T::Real, x: *const T, incx: i64, a: *mut T,
        lda: i64
    )
        = rocblas_ssyr_64, rocblas_dsyr_64, rocblas_cher_64, rocblas_zher_64;
    fn syr2(
        uplo: rocblas_fill, n: i64, alpha: *const T, x: *const T, incx: i64, y: *const T, incy: i64,
        a: *mut T, lda: i64
    )
        = rocblas_ssyr2_64, rocblas_dsyr2_64, rocblas_csyr2_64, rocblas_zsyr2_64;
    fn her2(
        uplo: rocblas_fill, n: i64, alpha: *const T, x: *const T, incx: i64, y: *const T, incy: i64,
        a: *mut T, lda: i64
    )
        = rocblas_ssyr2_64, rocblas_dsyr2_64, rocblas_cher2_64, rocblas_zher2_64;
    fn trmv(
        uplo: rocblas_fill, trans: rocblas_operation, diag: rocblas_diagonal, n: i64, a: *const T,
        lda: i64, x: *mut T, incx: i64
    )
        = rocblas_strmv_64, rocblas_dtrmv_64, rocblas_ctrmv_64, rocblas_ztrmv_64;
    fn trsv(
        uplo: rocblas_fill, trans: rocblas_operation, diag: rocblas_diagonal, n: i64, a: *const T,
        lda: i64, x: *mut T, incx: i64
    )
        = rocblas_strsv_64, rocblas_dtrsv_64, rocblas_ctrsv_64, rocblas_ztrsv_64;

    fn gemm_batched(
        transa: rocblas_operation, transb: rocblas_operation, m: i64, n: i64, k: i64,
        alpha: *const T, a: *const *const T, lda: i64, b: *const *const T, ldb: i64, beta: *const T,
        c: *const *mut T, ldc: i64, batch_count: i64
    )
        = rocblas_sgemm_batched_64, rocblas_dgemm_batched_64, rocblas_cgemm_batched_64,
          rocblas_zgemm_batched_64;
    fn gemm_strided_batched(
        transa: rocblas_operation, transb: rocblas_operation, m: i64, n: i64, k: i64,
        alpha: *const T, a: *const T, lda: i64, stride_a: i64, b: *const T, ldb: i64, stride_b: i64,
        beta: *const T, c: *mut T, ldc: i64, stride_c: i64, batch_count: i64
    )
        = rocblas_sgemm_strided_batched_64, rocblas_dgemm_strided_batched_64,
          rocblas_cgemm_strided_batched_64, rocblas_zgemm_strided_batched_64;
    fn symm(
        side: rocblas_side, uplo: rocblas_fill, m: i64, n: i64, alpha: *const T, a: *const T,
        lda: i64, b: *const T, ldb: i64, beta: *const T, c: *mut T, ldc: i64
    )
        = rocblas_ssymm_64, rocblas_dsymm_64, rocblas_csymm_64, rocblas_zsymm_64;
    fn hemm(
        side: rocblas_side, uplo: rocblas_fill, m: i64, n: i64, alpha: *const T, a: *const T,
        lda: i64, b: *const T, ldb: i64, beta: *const T, c: *mut T, ldc: i64
    )
        = rocblas_ssymm_64, rocblas_dsymm_64, rocblas_chemm_64, rocblas_zhemm_64;
    fn syrk(
        uplo: rocblas_fill, trans: rocblas_operation, n: i64, k: i64, alpha: *const T, a: *const T,
        lda: i64, beta: *const T, c: *mut T, ldc: i64
    )
        = rocblas_ssyrk_64, rocblas_dsyrk_64, rocblas_csyrk_64, rocblas_zsyrk_64;
    fn herk(
        uplo: rocblas_fill, trans: rocblas_operation, n: i64, k: i64, alpha: *const T::Real,
        a: *const T, lda: i64, beta: *const T::Real, c: *mut T, ldc: i64
    )
        = rocblas_ssyrk_64, rocblas_dsyrk_64, rocblas_cherk_64, rocblas_zherk_64;
    fn syr2k(
        uplo: rocblas_fill, trans: rocblas_operation, n: i64, k: i64, alpha: *const T, a: *const T,
        lda: i64, b: *const T, ldb: i64, beta: *const T, c: *mut T, ldc: i64
    )
        = rocblas_ssyr2k_64, rocblas_dsyr2k_64, rocblas_csyr2k_64, rocblas_zsyr2k_64;
    fn her2k(
        uplo: rocblas_fill, trans: rocblas_operation, n: i64, k: i64, alpha: *const T, a: *const T,
        lda: i64, b: *const T, ldb: i64, beta: *const T::Real, c: *mut T, ldc: i64
    )
        = rocblas_ssyr2k_64, rocblas_dsyr2k_64, rocblas_cher2k_64, rocblas_zher2k_64;
    fn trmm(
        side: rocblas_side, uplo: rocblas_fill, trans: rocblas_operation, diag: rocblas_diagonal,
        m: i64, n: i64, alpha: *const T, a: *const T, lda: i64, b: *const T, ldb: i64, c: *mut T,
        ldc: i64
    )
        = rocblas_strmm_64, rocblas_dtrmm_64, rocblas_ctrmm_64, rocblas_ztrmm_64;
    fn trsm(
        side: rocblas_side, uplo: rocblas_fill, trans: rocblas_operation, diag: rocblas_diagonal,
        m: i64, n: i64, alpha: *const T, a: *const T, lda: i64, b: *mut T, ldb: i64
    )
        = rocblas_strsm_64, rocblas_dtrsm_64, rocblas_ctrsm_64, rocblas_ztrsm_64;
    fn geam(
        transa: rocblas_operation, transb: rocblas_operation, m: i64, n: i64, alpha: *const T,
        a: *const T, lda: i64, beta: *const T, b: *const T, ldb: i64, c: *mut T, ldc: i64
    )
        = rocblas_sgeam_64, rocblas_dgeam_64, rocblas_cgeam_64, rocblas_zgeam_64;
    fn dgmm(
        side: rocblas_side, m: i64, n: i64, a: *const T, lda: i64, x: *const T, incx: i64,
        c: *mut T, ldc: i64
    )
        = rocblas_sdgmm_64, rocblas_ddgmm_64, rocblas_cdgmm_64, rocblas_zdgmm_64;
}

/// Defines a wrapper of a product in mixed precision. The C function's arguments after `k` follow its name.
macro_rules! mixed {
    ($(
        $(#[$meta:meta])*
        fn $name:ident($($arg:ident: $type:ty),*) = $c:ident($($passed:expr),*);
    )*) => {$(
        #[doc = concat!("Calls [`", stringify!($c), "`](sys::", stringify!($c), "),")]
        /// with the standard algorithm and `c` as its output too.
        ///
        /// # Errors
        ///
        /// If the function cannot be loaded, or fails.
        ///
        /// # Safety
        ///
        /// The handle, the scalars and the matrices must be as [`gemm_strided_batched`] requires.
        $(#[$meta])*
        #[inline]
        pub unsafe fn $name<I: GemmInput<O>, O: Element>(
            handle: rocblas_handle, transa: rocblas_operation, transb: rocblas_operation,
            m: i64, n: i64, k: i64, $($arg: $type),*
        ) -> Result<()> {
            let (sums, standard) = (I::Compute::DATA_TYPE, rocblas_gemm_algo::rocblas_gemm_algo_standard);
            // SAFETY: each type is named as what it is. The caller vouches for the arguments.
            let status = unsafe { sys::$c(handle, transa, transb, m, n, k, $($passed,)* sums, standard, 0, 0) };
            check(stringify!($c), status)
        }
    )*};
}

mixed! {
    #[doc(alias("hgemm", "sgemm", "dgemm", "gemm_ex", "hgemm_strided_batched"))]
    #[doc(alias("sgemm_strided_batched", "dgemm_strided_batched"))]
    fn gemm_strided_batched_ex(
        alpha: *const I::Compute, a: *const I, lda: i64, stride_a: i64, b: *const I, ldb: i64, stride_b: i64,
        beta: *const I::Compute, c: *mut O, ldc: i64, stride_c: i64, batch_count: i64
    ) = rocblas_gemm_strided_batched_ex_64(
        alpha.cast(), a.cast(), I::DATA_TYPE, lda, stride_a, b.cast(), I::DATA_TYPE, ldb, stride_b,
        beta.cast(), c.cast(), O::DATA_TYPE, ldc, stride_c, c.cast(), O::DATA_TYPE, ldc, stride_c, batch_count
    );
    fn gemm_batched_ex(
        alpha: *const I::Compute, a: *const *const I, lda: i64, b: *const *const I, ldb: i64,
        beta: *const I::Compute, c: *const *mut O, ldc: i64, batch_count: i64
    ) = rocblas_gemm_batched_ex_64(
        alpha.cast(), a.cast(), I::DATA_TYPE, lda, b.cast(), I::DATA_TYPE, ldb,
        beta.cast(), c.cast(), O::DATA_TYPE, ldc, c.cast_mut().cast(), O::DATA_TYPE, ldc, batch_count
    );
}
