//! The C functions that this crate uses, generic over the element type. Hermitian matrices are always given
//! by their lower triangle.
//!
//! # Safety
//!
//! For each, the handle must be locked and in host pointer mode. The operands must hold what the sizes
//! describe, and be part of the work that is being submitted. Sizes must fit in 31 bits.

#![allow(clippy::too_many_arguments, reason = "these are LAPACK's signatures")]

use std::ptr;

use rocblas::extension::Arg;
use rocblas::result::check;
use rocblas::sys::{
    self as blas, rocblas_diagonal as Diagonal, rocblas_fill as Fill, rocblas_handle,
    rocblas_operation as Op, rocblas_side as Side,
};

use crate::sys::{self, rocblas_evect, rocblas_svect, rocblas_workmode};
use crate::{Operation, Scalar};

pub(crate) type In<T> = Arg<*const T>;
pub(crate) type Out<T> = Arg<*mut T>;

pub(crate) const LOWER: Fill = Fill::rocblas_fill_lower;
pub(crate) const UPPER: Fill = Fill::rocblas_fill_upper;
pub(crate) const LEFT: Side = Side::rocblas_side_left;
pub(crate) const RIGHT: Side = Side::rocblas_side_right;
pub(crate) const UNIT: Diagonal = Diagonal::rocblas_diagonal_unit;
pub(crate) const NON_UNIT: Diagonal = Diagonal::rocblas_diagonal_non_unit;

/// `op` as routines for `T` take it. Those for real types may refuse a conjugation.
pub(crate) fn operation<T: Scalar>(op: Operation) -> Op {
    match op {
        Operation::None => Op::rocblas_operation_none,
        Operation::ConjugateTranspose if T::IS_COMPLEX => Op::rocblas_operation_conjugate_transpose,
        _ => Op::rocblas_operation_transpose,
    }
}

/// A real number as any element type.
pub(crate) fn real<T: Scalar>(value: f32) -> T {
    let mut number = T::zeroed();
    let part = &mut bytemuck::bytes_of_mut(&mut number)[..size_of::<T::Real>()];
    match part.len() {
        4 => part.copy_from_slice(&value.to_ne_bytes()),
        _ => part.copy_from_slice(&f64::from(value).to_ne_bytes()),
    }
    number
}

macro_rules! routines {
    ($(
        fn $name:ident($($input:ident: $type:ty),*)
            = $sys:ident::[$s:ident, $d:ident, $c:ident, $z:ident]($($arg:expr),*);
    )*) => {$(
        #[inline]
        pub(crate) unsafe fn $name<T: Scalar>(handle: rocblas_handle, $($input: $type),*) -> rocblas::Result<()> {
            // SAFETY: in each arm `T` has the layout of the C function's type. The caller vouches for the rest.
            unsafe {
                match (T::IS_COMPLEX, size_of::<T::Real>()) {
                    (false, 4) => check(stringify!($s), $sys::$s(handle, $($arg as _),*)),
                    (false, _) => check(stringify!($d), $sys::$d(handle, $($arg as _),*)),
                    (true, 4) => check(stringify!($c), $sys::$c(handle, $($arg as _),*)),
                    (true, _) => check(stringify!($z), $sys::$z(handle, $($arg as _),*)),
                }
            }
        }
    )*};
}

routines! {
    fn getrf_one(m: usize, n: usize, a: Out<T>, pivots: Out<i32>, info: Out<i32>)
        = sys::[rocsolver_sgetrf, rocsolver_dgetrf,
            rocsolver_cgetrf, rocsolver_zgetrf]
        (m, n, a.ptr, a.step, pivots.ptr, info.ptr);
    fn getrf(m: usize, n: usize, a: Out<T>, pivots: Out<i32>, info: Out<i32>, count: usize)
        = sys::[rocsolver_sgetrf_strided_batched, rocsolver_dgetrf_strided_batched,
            rocsolver_cgetrf_strided_batched, rocsolver_zgetrf_strided_batched]
        (m, n, a.ptr, a.step, a.stride, pivots.ptr, pivots.stride, info.ptr, count);
    fn getrf_npvt(m: usize, n: usize, a: Out<T>, info: Out<i32>, count: usize)
        = sys::[rocsolver_sgetrf_npvt_strided_batched, rocsolver_dgetrf_npvt_strided_batched,
            rocsolver_cgetrf_npvt_strided_batched, rocsolver_zgetrf_npvt_strided_batched]
        (m, n, a.ptr, a.step, a.stride, info.ptr, count);
    fn getrs(op: Op, n: usize, sides: usize, a: In<T>, pivots: In<i32>, b: Out<T>, count: usize)
        = sys::[rocsolver_sgetrs_strided_batched, rocsolver_dgetrs_strided_batched,
            rocsolver_cgetrs_strided_batched, rocsolver_zgetrs_strided_batched]
        (op, n, sides, a.ptr, a.step, a.stride, pivots.ptr, pivots.stride, b.ptr, b.step, b.stride, count);
    fn potrf(n: usize, a: Out<T>, info: Out<i32>, count: usize)
        = sys::[rocsolver_spotrf_strided_batched, rocsolver_dpotrf_strided_batched,
            rocsolver_cpotrf_strided_batched, rocsolver_zpotrf_strided_batched]
        (LOWER, n, a.ptr, a.step, a.stride, info.ptr, count);
    fn potrs(n: usize, sides: usize, a: In<T>, b: Out<T>, count: usize)
        = sys::[rocsolver_spotrs_strided_batched, rocsolver_dpotrs_strided_batched,
            rocsolver_cpotrs_strided_batched, rocsolver_zpotrs_strided_batched]
        (LOWER, n, sides, a.ptr, a.step, a.stride, b.ptr, b.step, b.stride, count);
    fn trtri(fill: Fill, n: usize, a: Out<T>, info: Out<i32>, count: usize)
        = sys::[rocsolver_strtri_strided_batched, rocsolver_dtrtri_strided_batched,
            rocsolver_ctrtri_strided_batched, rocsolver_ztrtri_strided_batched]
        (fill, NON_UNIT, n, a.ptr, a.step, a.stride, info.ptr, count);
    fn geqrf(m: usize, n: usize, a: Out<T>, tau: Out<T>, count: usize)
        = sys::[rocsolver_sgeqrf_strided_batched, rocsolver_dgeqrf_strided_batched,
            rocsolver_cgeqrf_strided_batched, rocsolver_zgeqrf_strided_batched]
        (m, n, a.ptr, a.step, a.stride, tau.ptr, tau.stride, count);
    fn orgqr(m: usize, n: usize, k: usize, a: Out<T>, tau: Out<T>)
        = sys::[rocsolver_sorgqr, rocsolver_dorgqr,
            rocsolver_cungqr, rocsolver_zungqr]
        (m, n, k, a.ptr, a.step, tau.ptr);
    fn ormqr(op: Op, m: usize, n: usize, k: usize, a: Out<T>, tau: Out<T>, c: Out<T>)
        = sys::[rocsolver_sormqr, rocsolver_dormqr,
            rocsolver_cunmqr, rocsolver_zunmqr]
        (LEFT, op, m, n, k, a.ptr, a.step, tau.ptr, c.ptr, c.step);
    fn gebrd(
        m: usize, n: usize, a: Out<T>, d: Out<T::Real>, e: Out<T::Real>, tau_q: Out<T>, tau_p: Out<T>,
        count: usize
    )
        = sys::[rocsolver_sgebrd_strided_batched, rocsolver_dgebrd_strided_batched,
            rocsolver_cgebrd_strided_batched, rocsolver_zgebrd_strided_batched]
        (m, n, a.ptr, a.step, a.stride, d.ptr, d.stride, e.ptr, e.stride,
            tau_q.ptr, tau_q.stride, tau_p.ptr, tau_p.stride, count);
    fn gesvd(
        vectors: rocblas_svect, mode: rocblas_workmode, m: usize, n: usize, a: Out<T>, s: Out<T::Real>,
        u: Out<T>, v: Out<T>, e: Out<T::Real>, info: Out<i32>, count: usize
    )
        = sys::[rocsolver_sgesvd_strided_batched, rocsolver_dgesvd_strided_batched,
            rocsolver_cgesvd_strided_batched, rocsolver_zgesvd_strided_batched]
        (vectors, vectors, m, n, a.ptr, a.step, a.stride, s.ptr, s.stride, u.ptr, u.step, u.stride,
            v.ptr, v.step, v.stride, e.ptr, e.stride, mode, info.ptr, count);
    fn syev(
        vectors: rocblas_evect, n: usize, a: Out<T>, d: Out<T::Real>, e: Out<T::Real>, info: Out<i32>,
        count: usize
    )
        = sys::[rocsolver_ssyev_strided_batched, rocsolver_dsyev_strided_batched,
            rocsolver_cheev_strided_batched, rocsolver_zheev_strided_batched]
        (vectors, LOWER, n, a.ptr, a.step, a.stride, d.ptr, d.stride, e.ptr, e.stride, info.ptr, count);
    fn syevd(
        vectors: rocblas_evect, n: usize, a: Out<T>, d: Out<T::Real>, e: Out<T::Real>, info: Out<i32>,
        count: usize
    )
        = sys::[rocsolver_ssyevd_strided_batched, rocsolver_dsyevd_strided_batched,
            rocsolver_cheevd_strided_batched, rocsolver_zheevd_strided_batched]
        (vectors, LOWER, n, a.ptr, a.step, a.stride, d.ptr, d.stride, e.ptr, e.stride, info.ptr, count);
    fn trsm(side: Side, fill: Fill, op: Op, diagonal: Diagonal, m: usize, n: usize, a: In<T>, b: Out<T>, count: usize)
        = blas::[rocblas_strsm_strided_batched, rocblas_dtrsm_strided_batched,
            rocblas_ctrsm_strided_batched, rocblas_ztrsm_strided_batched]
        (side, fill, op, diagonal, m, n, ptr::from_ref(&real::<T>(1.0)), a.ptr, a.step, a.stride,
            b.ptr, b.step, b.stride, count);
    fn subtract_square(n: usize, k: usize, a: In<T>, c: Out<T>, count: usize)
        = blas::[rocblas_ssyrk_strided_batched, rocblas_dsyrk_strided_batched,
            rocblas_cherk_strided_batched, rocblas_zherk_strided_batched]
        (LOWER, Op::rocblas_operation_none, n, k, ptr::from_ref(&real::<T::Real>(-1.0)), a.ptr, a.step, a.stride,
            ptr::from_ref(&real::<T::Real>(1.0)), c.ptr, c.step, c.stride, count);
    fn subtract_product(ops: [Op; 2], m: usize, n: usize, k: usize, a: In<T>, b: In<T>, c: Out<T>, count: usize)
        = blas::[rocblas_sgemm_strided_batched, rocblas_dgemm_strided_batched,
            rocblas_cgemm_strided_batched, rocblas_zgemm_strided_batched]
        (ops[0], ops[1], m, n, k, ptr::from_ref(&real::<T>(-1.0)), a.ptr, a.step, a.stride,
            b.ptr, b.step, b.stride, ptr::from_ref(&real::<T>(1.0)), c.ptr, c.step, c.stride, count);
}
