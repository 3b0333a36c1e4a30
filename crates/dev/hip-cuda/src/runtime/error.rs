//! Error codes, and each thread's last one.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CString, c_char};
use std::ptr;
use std::sync::{Mutex, PoisonError};

use cudarc::driver::sys::{self as cu, CUresult};
use hip_sys::hipError_t;

use super::context;
use super::tables::ERRORS;
use crate::export::Status;

pub(super) type Result<T = ()> = std::result::Result<T, hipError_t>;

pub(super) const INVALID: hipError_t = hipError_t::hipErrorInvalidValue;
pub(super) const UNSUPPORTED: hipError_t = hipError_t::hipErrorNotSupported;

thread_local! {
    static LAST: Cell<hipError_t> = const { Cell::new(hipError_t::hipSuccess) };
}

impl Status for hipError_t {
    const SUCCESS: Self = Self::hipSuccess;
    const INVALID_VALUE: Self = INVALID;
    const INTERNAL_ERROR: Self = Self::hipErrorUnknown;

    fn note(self) {
        if self != Self::hipErrorNotReady {
            LAST.set(self);
        }
    }
}

pub(super) trait Check {
    fn check(self) -> Result;
}

impl Check for CUresult {
    #[inline]
    fn check(self) -> Result {
        match self {
            Self::CUDA_SUCCESS => Ok(()),
            failure => Err(translate(failure)),
        }
    }
}

#[cold]
fn translate(failure: CUresult) -> hipError_t {
    use cu::cudaError_enum::*;
    // HIP draws fewer distinctions.
    let nearest = match failure {
        CUDA_ERROR_MISALIGNED_ADDRESS | CUDA_ERROR_INVALID_ADDRESS_SPACE => {
            CUDA_ERROR_ILLEGAL_ADDRESS
        }
        CUDA_ERROR_HARDWARE_STACK_ERROR
        | CUDA_ERROR_ILLEGAL_INSTRUCTION
        | CUDA_ERROR_INVALID_PC => CUDA_ERROR_LAUNCH_FAILED,
        CUDA_ERROR_STUB_LIBRARY => CUDA_ERROR_NO_DEVICE,
        CUDA_ERROR_NOT_PERMITTED => CUDA_ERROR_NOT_SUPPORTED,
        other => other,
    };
    ERRORS
        .to_hip(nearest)
        .unwrap_or(hipError_t::hipErrorUnknown)
}

#[unsafe(no_mangle)]
extern "C" fn hipGetLastError() -> hipError_t {
    LAST.replace(hipError_t::hipSuccess)
}

#[unsafe(no_mangle)]
extern "C" fn hipPeekAtLastError() -> hipError_t {
    LAST.get()
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorName(error: hipError_t) -> *const c_char {
    static NAMES: Mutex<BTreeMap<u32, CString>> = Mutex::new(BTreeMap::new());
    let name = format!("{error:?}");
    if name.ends_with(')') {
        return c"hipErrorUnknown".as_ptr();
    }
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    let name = CString::new(name).unwrap_or_default();
    names.entry(error.0).or_insert(name).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorString(error: hipError_t) -> *const c_char {
    let mut text = ptr::null();
    if let (Some(code), Ok(_)) = (ERRORS.to_cuda(error), context::devices()) {
        // SAFETY: the driver is loaded. It stores a static string, or null.
        unsafe { cu::cuGetErrorString(code, &mut text) };
    }
    if text.is_null() {
        hipGetErrorName(error)
    } else {
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_device_fault_stays_a_device_fault() {
        for (cuda, hip) in [
            (CUresult::CUDA_ERROR_ILLEGAL_ADDRESS, 700),
            (CUresult::CUDA_ERROR_MISALIGNED_ADDRESS, 700),
            (CUresult::CUDA_ERROR_ASSERT, 710),
            (CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION, 719),
            (CUresult::CUDA_ERROR_HARDWARE_STACK_ERROR, 719),
        ] {
            assert_eq!(cuda.check(), Err(hipError_t(hip)));
        }
    }

    #[test]
    fn a_number_that_means_something_else_to_hip_is_not_passed_on() {
        let cuda = CUresult::CUDA_ERROR_EXTERNAL_DEVICE;
        assert_eq!(cuda as u32, hipError_t::hipErrorInvalidChannelDescriptor.0);
        assert_eq!(cuda.check(), Err(hipError_t::hipErrorUnknown));
    }

    #[test]
    fn the_last_error_stays_until_it_is_read() {
        use crate::export::run;
        run(|| Err(INVALID));
        run::<hipError_t>(|| Ok(()));
        run(|| Err(hipError_t::hipErrorNotReady));
        assert_eq!(hipPeekAtLastError(), INVALID);
        assert_eq!(hipGetLastError(), INVALID);
        assert_eq!(hipGetLastError(), hipError_t::hipSuccess);
    }

    #[test]
    fn a_panic_becomes_an_error() {
        let status = crate::export::run::<hipError_t>(|| panic!("on purpose"));
        assert_eq!(status, hipError_t::hipErrorUnknown);
    }
}
