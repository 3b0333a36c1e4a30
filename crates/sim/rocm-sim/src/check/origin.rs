//! Tells the kernels of AMD's libraries from a program's own.

use std::ffi::{CStr, c_void};
use std::{mem, ptr};

/// How the files of the libraries that launch kernels begin.
const LIBRARIES: [&str; 9] = [
    "libMIOpen",
    "libhipblas",
    "libhipsparse",
    "librccl",
    "librocblas",
    "librocfft",
    "librocrand",
    "librocsolver",
    "librocsparse",
];
const MAX_FRAMES: usize = 64;

/// Whether a kernel of this name is one with which HIP copies or fills memory.
pub(super) fn is_hips(kernel: &str) -> bool {
    kernel.starts_with("__amd_rocclr_")
}

/// Whether one of AMD's libraries is among the callers. HIP loads a library's code when the library first needs it.
pub(crate) fn is_called_by_library() -> bool {
    let mut frames = [ptr::null_mut(); MAX_FRAMES];
    // SAFETY: there is room for that many addresses.
    let count = unsafe { libc::backtrace(frames.as_mut_ptr(), MAX_FRAMES as i32) };
    frames.into_iter().take(count as usize).any(is_in_library)
}

fn is_in_library(address: *mut c_void) -> bool {
    // SAFETY: zeros are a valid `Dl_info`. Its name is a C string that lives as long as the caller's code is loaded.
    let path = unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        if libc::dladdr(address, &mut info) == 0 || info.dli_fname.is_null() {
            return false;
        }
        CStr::from_ptr(info.dli_fname).to_string_lossy()
    };
    let file = path.rsplit('/').next().unwrap_or_default();
    file.contains(".so") && LIBRARIES.iter().any(|name| file.starts_with(name))
}
