//! The name of an algorithm's kernel, which only the library's C++ interface gives:
//! `std::string hipblaslt_ext::getKernelNameFromAlgo(hipblasLtHandle_t, hipblasLtMatmulAlgo_t &)`.
//!
//! Only a build with libstdc++ has the mangled name that is looked up here, so on Windows no kernel has a name.
//! A string that is too long to be inline has no
//! pointer to itself, so it survives being moved. A shorter one names no kernel, and is left alone.

use std::ffi::c_void;
use std::mem::{self, MaybeUninit};
use std::slice;

use crate::sys::{self, hipblasLtHandle_t, hipblasLtMatmulAlgo_t};

/// The bytes that a string holds inline.
const INLINE: usize = 16;

const GET_NAME: &str =
    "_ZN13hipblaslt_ext21getKernelNameFromAlgoB5cxx11EPvR22_hipblasLtMatmulAlgo_t";
const DESTROY: &str = "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEED1Ev";
type GetName = unsafe extern "C" fn(hipblasLtHandle_t, *mut hipblasLtMatmulAlgo_t) -> CxxString;
type Destroy = unsafe extern "C" fn(*mut CxxString);

/// libstdc++'s `std::string`.
#[repr(C)]
struct CxxString {
    data: *mut u8,
    len: usize,
    inline: MaybeUninit<[u8; INLINE]>,
}

/// `None` if the library does not tell.
///
/// # Safety
///
/// `handle` must be alive and not in use, with its device current. Its search returned `algorithm`.
pub(crate) unsafe fn kernel_name(
    handle: hipblasLtHandle_t,
    mut algorithm: hipblasLtMatmulAlgo_t,
) -> Option<String> {
    let library = sys::library().ok()?;
    let (get_name, destroy) = (library.address(GET_NAME)?, library.address(DESTROY)?);
    // SAFETY: a mangled name fixes its function's signature, and C++ returns a string through a hidden
    // pointer, as C does a struct of this size. The string is read and destroyed only if it is not inline.
    unsafe {
        let get_name = mem::transmute::<*mut c_void, GetName>(get_name.as_ptr());
        let mut string = get_name(handle, &mut algorithm);
        (string.len >= INLINE).then(|| {
            let text = slice::from_raw_parts(string.data, string.len);
            let name = String::from_utf8_lossy(text).into_owned();
            mem::transmute::<*mut c_void, Destroy>(destroy.as_ptr())(&mut string);
            name
        })
    }
}
