//! The name of an algorithm's kernel, which only the library's C++ interface gives.

use std::ffi::c_void;
use std::mem::{self, MaybeUninit};
use std::slice;

use crate::sys::{self, hipblasLtHandle_t, hipblasLtMatmulAlgo_t};

/// libstdc++'s `std::string`, which the symbol below names in its ABI tag.
#[repr(C)]
struct CxxString {
    data: *const u8,
    len: usize,
    inline: MaybeUninit<[u8; 16]>,
}

/// `std::string hipblaslt_ext::getKernelNameFromAlgo(hipblasLtHandle_t, hipblasLtMatmulAlgo_t &)`
const GET_NAME: &str =
    "_ZN13hipblaslt_ext21getKernelNameFromAlgoB5cxx11EPvR22_hipblasLtMatmulAlgo_t";
type GetName = unsafe extern "C" fn(hipblasLtHandle_t, *mut hipblasLtMatmulAlgo_t) -> CxxString;

/// `std::string::~string()`
const DESTROY: &str = "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEED1Ev";
type Destroy = unsafe extern "C" fn(*mut CxxString);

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
    // SAFETY: a mangled name fixes its function's signature, and C++ returns a string through a
    // hidden pointer, as C does a struct of this size. A string that is too long to be inline has
    // no pointer to itself, so it survives being moved; a shorter one is left alone.
    unsafe {
        let get_name = mem::transmute::<*mut c_void, GetName>(get_name.as_ptr());
        let destroy = mem::transmute::<*mut c_void, Destroy>(destroy.as_ptr());
        let mut string = get_name(handle, &mut algorithm);
        (string.len >= size_of_val(&string.inline)).then(|| {
            let name = String::from_utf8_lossy(slice::from_raw_parts(string.data, string.len))
                .into_owned();
            destroy(&mut string);
            name
        })
    }
}
