use std::ffi::{CStr, c_void};

use hip::sys::hipStream_t;

use super::check;
use crate::Result;
use crate::sys::{self, rocblas_atomics_mode, rocblas_handle, rocblas_pointer_mode};

/// Defines wrappers of functions on a handle. A type after `->` is that of a last, output parameter.
macro_rules! on_handle {
    ($(fn $name:ident($($input:ident: $type:ty),*) $(-> $output:ident: $output_type:ty)? = $c:ident;)*) => {$(
        #[doc = concat!("Calls [`", stringify!($c), "`](sys::", stringify!($c), ").")]
        ///
        /// # Errors
        ///
        /// If the function cannot be loaded, or fails.
        ///
        /// # Safety
        ///
        /// The handle must be live and used by no other thread meanwhile. Any other pointer or
        /// handle must stay valid for as long as rocBLAS uses it.
        #[inline]
        #[allow(unused_parens, clippy::unused_unit, reason = "there may be one output, or none")]
        pub unsafe fn $name(handle: rocblas_handle, $($input: $type),*) -> Result<($($output_type)?)> {
            // SAFETY: the output is an integer, and outlives the call. The caller vouches for the rest.
            unsafe {
                $(let mut $output: $output_type = std::mem::zeroed();)?
                check(stringify!($c), sys::$c(handle, $($input,)* $(&raw mut $output)?))?;
                Ok(($($output)?))
            }
        }
    )*};
}

on_handle! {
    fn destroy_handle() = rocblas_destroy_handle;
    fn set_stream(stream: hipStream_t) = rocblas_set_stream;
    fn get_pointer_mode() -> mode: rocblas_pointer_mode = rocblas_get_pointer_mode;
    fn set_pointer_mode(mode: rocblas_pointer_mode) = rocblas_set_pointer_mode;
    fn get_atomics_mode() -> mode: rocblas_atomics_mode = rocblas_get_atomics_mode;
    fn set_atomics_mode(mode: rocblas_atomics_mode) = rocblas_set_atomics_mode;
    fn get_device_memory_size() -> bytes: usize = rocblas_get_device_memory_size;
    fn set_workspace(address: *mut c_void, bytes: usize) = rocblas_set_workspace;
    fn start_device_memory_size_query() = rocblas_start_device_memory_size_query;
    fn stop_device_memory_size_query() -> bytes: usize = rocblas_stop_device_memory_size_query;
}

/// Calls [`rocblas_create_handle`](sys::rocblas_create_handle), for the current device.
///
/// # Errors
///
/// If the function cannot be loaded, or fails.
///
/// # Safety
///
/// No stream of the process may be capturing: a rocBLAS that is built on hipBLASLt would exit.
pub unsafe fn create_handle() -> Result<rocblas_handle> {
    let mut handle = std::ptr::null_mut();
    // SAFETY: the output outlives the call.
    check("rocblas_create_handle", unsafe {
        sys::rocblas_create_handle(&raw mut handle)
    })?;
    Ok(handle)
}

/// Calls [`rocblas_get_version_string`](sys::rocblas_get_version_string).
///
/// # Errors
///
/// If the function cannot be loaded, or fails.
pub fn get_version_string() -> Result<String> {
    let mut len = 0;
    // SAFETY: the output outlives the call.
    check("rocblas_get_version_string_size", unsafe {
        sys::rocblas_get_version_string_size(&raw mut len)
    })?;
    let mut text = vec![0u8; len];
    // SAFETY: the buffer holds `len` bytes.
    check("rocblas_get_version_string", unsafe {
        sys::rocblas_get_version_string(text.as_mut_ptr().cast(), len)
    })?;
    Ok(CStr::from_bytes_until_nul(&text)
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned())
}
