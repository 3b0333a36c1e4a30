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

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::atomic::AtomicPtr;
use std::sync::{LazyLock, Mutex, PoisonError};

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

#[inline]
fn check(status: cublasStatus_t) -> Result {
    if status == cublasStatus_t::CUBLAS_STATUS_SUCCESS {
        return Ok(());
    }
    let failure = tables::STATUSES.to_hip(status);
    Err(failure.unwrap_or(hipblasStatus_t::HIPBLAS_STATUS_UNKNOWN))
}

#[inline]
fn ready() -> Result {
    // SAFETY: loading cuBLASLt asks nothing of us.
    static IS_INSTALLED: LazyLock<bool> = LazyLock::new(|| unsafe { lt::is_culib_present() });
    let is_ready = runtime::bind().is_ok() && *IS_INSTALLED;
    is_ready
        .then_some(())
        .ok_or(hipblasStatus_t::HIPBLAS_STATUS_NOT_INITIALIZED)
}

/// The one handle of the current context, which cuBLASLt lets threads and streams share.
///
/// It is never destroyed: that would invalidate any thread's capture, which hipBLASLt's does not.
fn shared_handle() -> Result<lt::cublasLtHandle_t> {
    static HANDLES: Mutex<BTreeMap<u64, AtomicPtr<lt::cublasLtContext>>> =
        Mutex::new(BTreeMap::new());
    let context = runtime::context_id().or(Err(hipblasStatus_t::HIPBLAS_STATUS_NOT_INITIALIZED))?;
    let mut handles = HANDLES.lock().unwrap_or_else(PoisonError::into_inner);
    let handle = handles.entry(context).or_default().get_mut();
    if handle.is_null() {
        // SAFETY: cuBLASLt is installed, and the output outlives the call.
        check(unsafe { lt::cublasLtCreate(handle) })?;
    }
    Ok(*handle)
}

with_cublas! {
    fn hipblasLtCreate(handle: *mut hipblasLtHandle_t) { put(handle, shared_handle()?.cast()) }
    fn hipblasLtDestroy(_handle: hipblasLtHandle_t) { Ok(()) }
    fn hipblasLtGetVersion(_handle: hipblasLtHandle_t, version: *mut c_int) { put(version, VERSION) }
}
