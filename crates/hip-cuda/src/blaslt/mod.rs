//! hipBLASLt's matmul over cuBLASLt. Handles and descriptors are cuBLASLt's own.

/// Exports functions that need cuBLASLt and a current device.
macro_rules! with_cublas {
    ($($functions:tt)*) => {
        export! {
            hipblaslt_sys -> hipblaslt_sys::hipblasStatus_t, after $crate::blaslt::ready();
            $($functions)*
        }
    };
}

mod algorithms;
mod descriptors;
mod matmul;
mod tables;

use std::ffi::c_int;
use std::sync::LazyLock;

use cudarc::cublaslt::sys::{self as lt, cublasStatus_t};
use hipblaslt_sys::{hipblasLtHandle_t, hipblasStatus_t};

use crate::export::{Status, put};
use crate::runtime;

type Result<T = ()> = std::result::Result<T, hipblasStatus_t>;

const INVALID: hipblasStatus_t = hipblasStatus_t::HIPBLAS_STATUS_INVALID_VALUE;
const UNSUPPORTED: hipblasStatus_t = hipblasStatus_t::HIPBLAS_STATUS_NOT_SUPPORTED;

/// The hipBLASLt whose interface this is: 1.2.0, of ROCm 7.2.
const VERSION: c_int = 100_200;

impl Status for hipblasStatus_t {
    const SUCCESS: Self = Self::HIPBLAS_STATUS_SUCCESS;
    const INVALID_VALUE: Self = INVALID;
    const INTERNAL_ERROR: Self = Self::HIPBLAS_STATUS_INTERNAL_ERROR;
}

fn check(status: cublasStatus_t) -> Result {
    match tables::STATUSES.to_hip(status) {
        Some(hipblasStatus_t::SUCCESS) => Ok(()),
        failure => Err(failure.unwrap_or(hipblasStatus_t::HIPBLAS_STATUS_UNKNOWN)),
    }
}

fn ready() -> Result {
    // SAFETY: loading cuBLASLt asks nothing of us.
    static IS_INSTALLED: LazyLock<bool> = LazyLock::new(|| unsafe { lt::is_culib_present() });
    let is_ready = runtime::bind().is_ok() && *IS_INSTALLED;
    is_ready
        .then_some(())
        .ok_or(hipblasStatus_t::HIPBLAS_STATUS_NOT_INITIALIZED)
}

with_cublas! {
    fn hipblasLtCreate(handle: *mut hipblasLtHandle_t) { check(lt::cublasLtCreate(handle.cast())) }
    fn hipblasLtDestroy(handle: hipblasLtHandle_t) { check(lt::cublasLtDestroy(handle.cast())) }
    fn hipblasLtGetVersion(_handle: hipblasLtHandle_t, version: *mut c_int) { put(version, VERSION) }
}
