//! The name of an algorithm's kernel, which only the library's C++ interface gives:
//! `std::string hipblaslt_ext::getKernelNameFromAlgo(hipblasLtHandle_t, hipblasLtMatmulAlgo_t &)`.
//!
//! Its mangled name says whose `std::string` that is. A string that is too long to be inline has no
//! pointer to itself, so it survives being moved. A shorter one names no kernel, and is left alone.

use std::ffi::c_void;
use std::mem::{self, MaybeUninit};
use std::slice;

use crate::sys::{self, hipblasLtHandle_t, hipblasLtMatmulAlgo_t};

/// The bytes that a string holds inline.
const INLINE: usize = 16;

#[cfg(not(windows))]
mod abi {
    use super::*;

    /// libstdc++'s `std::string`.
    #[repr(C)]
    pub(super) struct CxxString {
        pub(super) data: *mut u8,
        pub(super) len: usize,
        inline: MaybeUninit<[u8; INLINE]>,
    }

    pub(super) const GET_NAME: &str =
        "_ZN13hipblaslt_ext21getKernelNameFromAlgoB5cxx11EPvR22_hipblasLtMatmulAlgo_t";

    /// # Safety
    ///
    /// The string must not be inline.
    pub(super) unsafe fn destroy(mut string: CxxString) {
        const DESTROY: &str = "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEED1Ev";
        type Destroy = unsafe extern "C" fn(*mut CxxString);
        if let Some(destroy) = sys::library()
            .ok()
            .and_then(|library| library.address(DESTROY))
        {
            // SAFETY: that is `std::string::~string()`, and the string is not used again.
            unsafe { mem::transmute::<*mut c_void, Destroy>(destroy.as_ptr())(&mut string) }
        }
    }
}

#[cfg(windows)]
mod abi {
    use super::*;

    /// Microsoft's `std::string`, as a release build has it.
    #[repr(C)]
    pub(super) struct CxxString {
        pub(super) data: *mut u8,
        rest_of_inline: MaybeUninit<[u8; INLINE - 8]>,
        pub(super) len: usize,
        capacity: usize,
    }

    pub(super) const GET_NAME: &str = "?getKernelNameFromAlgo@hipblaslt_ext@@YA?AV?$basic_string@DU?\
        $char_traits@D@std@@V?$allocator@D@2@@std@@PEAXAEAU_hipblasLtMatmulAlgo_t@@@Z";

    /// # Safety
    ///
    /// The string must not be inline.
    pub(super) unsafe fn destroy(string: CxxString) {
        /// From this size on, the text does not start where its allocation does. No name is as long.
        const REALIGNED: usize = 4095;
        unsafe extern "C" {
            fn free(block: *mut c_void);
        }
        if string.capacity < REALIGNED {
            // SAFETY: the destructor, which is not exported, would do this. Every copy of the C runtime
            // allocates from the process's heap.
            unsafe { free(string.data.cast()) }
        }
    }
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
    type GetName =
        unsafe extern "C" fn(hipblasLtHandle_t, *mut hipblasLtMatmulAlgo_t) -> abi::CxxString;
    let get_name = sys::library().ok()?.address(abi::GET_NAME)?;
    // SAFETY: a mangled name fixes its function's signature, and C++ returns a string through a
    // hidden pointer, as C does a struct of this size. `data` is read only if it is not inline.
    unsafe {
        let string =
            mem::transmute::<*mut c_void, GetName>(get_name.as_ptr())(handle, &mut algorithm);
        (string.len >= INLINE).then(|| {
            let name = String::from_utf8_lossy(slice::from_raw_parts(string.data, string.len))
                .into_owned();
            abi::destroy(string);
            name
        })
    }
}
