//! The C functions that this crate uses, returning [`Result`].
//!
//! Nothing here checks a size, orders work or takes a lock; see
//! [`RocBlas::lock`](crate::RocBlas::lock) for that. Each routine is generic over its element
//! type, and calls the C function for that type that takes 64-bit sizes. [`check`] serves any
//! other function of [`sys`](crate::sys).

mod handle;
mod routines;

pub use self::handle::*;
pub use self::routines::*;
use crate::sys::{LoadError, rocblas_status};
use crate::{Error, Result};

/// Turns what the C function named `call` returned into a [`Result`].
///
/// Having taken a slower path for want of workspace counts as success, and so do the answers to a
/// workspace query. After a failure it clears HIP's last error.
///
/// # Errors
///
/// For any other status.
#[inline]
#[doc(alias = "result")]
pub fn check(call: &'static str, status: Result<rocblas_status, LoadError>) -> Result<()> {
    match status? {
        rocblas_status::rocblas_status_success
        | rocblas_status::rocblas_status_perf_degraded
        | rocblas_status::rocblas_status_size_increased
        | rocblas_status::rocblas_status_size_unchanged => Ok(()),
        status => Err(explain(call, status).or_hips(call)),
    }
}

#[cold]
fn explain(call: &'static str, status: rocblas_status) -> Error {
    match status {
        rocblas_status::rocblas_status_memory_error => Error::OutOfMemory {
            call,
            bytes: None,
            usage: None,
        },
        rocblas_status::rocblas_status_not_implemented
        | rocblas_status::rocblas_status_excluded_from_build
        | rocblas_status::rocblas_status_arch_mismatch => Error::NotSupported { call, status },
        _ => Error::Call { call, status },
    }
}
