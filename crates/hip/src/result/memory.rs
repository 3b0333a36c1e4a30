//! Allocation, copies and fills.

use std::ffi::{c_int, c_uint, c_void};

use crate::sys::{
    self, LoadError, hipError_t, hipExternalMemory_t, hipExternalMemoryBufferDesc,
    hipExternalMemoryHandleDesc, hipMemPool_t, hipMemPoolAttr, hipMemcpyKind, hipMemoryAdvise,
    hipPointerAttribute_t, hipStream_t,
};
use crate::{Error, Result};

wrap! { safe:
    #[doc(alias = "mem_get_info")]
    fn info() -> (free: usize, total: usize) = hipMemGetInfo(&mut free, &mut total);
    #[doc(alias = "get_mem_pool")]
    fn current_pool(device: c_int) -> (pool: hipMemPool_t) = hipDeviceGetMemPool(&mut pool, device);
}

wrap! { unsafe:
    #[doc(alias = "free_sync")]
    fn free(ptr: *mut c_void) = hipFree(ptr);
    fn free_async(ptr: *mut c_void, stream: hipStream_t) = hipFreeAsync(ptr, stream);
    fn free_host(ptr: *mut c_void) = hipHostFree(ptr);
    fn set_pool_attribute(pool: hipMemPool_t, attribute: hipMemPoolAttr, value: *mut c_void) =
        hipMemPoolSetAttribute(pool, attribute, value);
    fn trim_pool(pool: hipMemPool_t, keep_bytes: usize) = hipMemPoolTrimTo(pool, keep_bytes);
    fn register_host(ptr: *mut c_void, bytes: usize, flags: c_uint) =
        hipHostRegister(ptr, bytes, flags);
    fn unregister_host(ptr: *mut c_void) = hipHostUnregister(ptr);
    fn pointer_attributes(ptr: *const c_void) -> (attributes: hipPointerAttribute_t) =
        hipPointerGetAttributes(&mut attributes, ptr);
    #[doc(alias = "attach_mem_async")]
    fn attach_async(stream: hipStream_t, ptr: *mut c_void, flags: c_uint) =
        hipStreamAttachMemAsync(stream, ptr, 0, flags);
    #[doc(alias = "mem_prefetch_async")]
    fn prefetch_async(ptr: *const c_void, bytes: usize, device: c_int, stream: hipStream_t) =
        hipMemPrefetchAsync(ptr, bytes, device, stream);
    #[doc(alias = "mem_advise")]
    fn advise(ptr: *const c_void, bytes: usize, advice: hipMemoryAdvise, device: c_int) =
        hipMemAdvise(ptr, bytes, advice, device);
    #[doc(alias("memcpy_htod_async", "memcpy_dtoh_async", "memcpy_dtod_async"))]
    #[doc(alias("memcpy_peer_async", "memcpy_htod_sync", "memcpy_dtoh_sync"))]
    #[doc(alias("memcpy_dtod_sync"))]
    fn copy_async(dst: *mut c_void, src: *const c_void, bytes: usize, stream: hipStream_t) =
        hipMemcpyAsync(dst, src, bytes, hipMemcpyKind::hipMemcpyDefault, stream);
    fn copy_2d_async(
        dst: *mut c_void, dst_pitch: usize, src: *const c_void, src_pitch: usize,
        width: usize, height: usize, stream: hipStream_t,
    ) = hipMemcpy2DAsync(
        dst, dst_pitch, src, src_pitch, width, height, hipMemcpyKind::hipMemcpyDefault, stream,
    );
    #[doc(alias = "memset_d8_async", alias = "memset_d8_sync")]
    fn set_8_async(dst: *mut c_void, value: u8, count: usize, stream: hipStream_t) =
        hipMemsetD8Async(dst, value, count, stream);
    fn set_16_async(dst: *mut c_void, value: u16, count: usize, stream: hipStream_t) =
        hipMemsetD16Async(dst, value, count, stream);
    fn set_32_async(dst: *mut c_void, value: u32, count: usize, stream: hipStream_t) =
        hipMemsetD32Async(dst, value.cast_signed(), count, stream);
    #[doc(alias("import_external_memory_opaque_fd"))]
    #[doc(alias("import_external_memory_opaque_win32"))]
    fn import_external(description: &hipExternalMemoryHandleDesc) -> (memory: hipExternalMemory_t) =
        hipImportExternalMemory(&mut memory, description);
    #[doc(alias = "destroy_external_memory")]
    fn destroy_external(memory: hipExternalMemory_t) = hipDestroyExternalMemory(memory);
}

/// Makes a `call` that stores the address of `bytes` of memory. HIP has been known to report success
/// with a null pointer when it has none left (ROCm/hip#3223).
#[inline]
fn obtain(
    name: &'static str,
    bytes: usize,
    call: impl FnOnce(*mut *mut c_void) -> Result<hipError_t, LoadError>,
) -> Result<*mut c_void> {
    let mut ptr = std::ptr::null_mut();
    super::check(name, call(&raw mut ptr))?;
    if ptr.is_null() && bytes > 0 {
        return Err(Error::out_of_memory(name, None));
    }
    Ok(ptr)
}

/// Defines wrappers that [`obtain`] memory. Each says after `for` how many bytes it asks for.
macro_rules! obtaining {
    ($(
        $(#[$meta:meta])* [$($unsafe:tt $safety:literal)?]
        fn $name:ident $inputs:tt for $bytes:expr => $c:ident($($arg:expr),*);
    )*) => {$(
        #[doc = concat!("Calls [`", stringify!($c), "`](sys::", stringify!($c), ").")]
        ///
        /// # Errors
        ///
        /// If the function cannot be loaded, fails, or gives no memory.
        ///
        $(#[doc = concat!("# Safety\n\n", $safety)])?
        $(#[$meta])*
        #[inline]
        pub $($unsafe)? fn $name $inputs -> Result<*mut c_void> {
            // SAFETY: `ptr` is valid for one pointer. A wrapper that takes any other is `unsafe`.
            obtain(stringify!($c), $bytes, |ptr| unsafe { sys::$c(ptr, $($arg),*) })
        }
    )*};
}

obtaining! {
    #[doc(alias = "malloc_sync")]
    [] fn malloc(bytes: usize) for bytes => hipMalloc(bytes);
    [] fn malloc_host(bytes: usize, flags: c_uint) for bytes => hipHostMalloc(bytes, flags);
    [] fn malloc_managed(bytes: usize, flags: c_uint) for bytes => hipMallocManaged(bytes, flags);
    [unsafe "`stream` must be alive."]
    fn malloc_async(bytes: usize, stream: hipStream_t) for bytes => hipMallocAsync(bytes, stream);
    [unsafe "`host` must point into pinned or registered memory."]
    fn host_device_pointer(host: *mut c_void) for 1 => hipHostGetDevicePointer(host, 0);
    #[doc(alias = "get_mapped_buffer")]
    [unsafe "`memory` must be alive, and hold the range of `description`."]
    fn map_external(memory: hipExternalMemory_t, description: &hipExternalMemoryBufferDesc)
        for description.size as usize => hipExternalMemoryGetMappedBuffer(memory, description);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn success_with_a_null_pointer_is_running_out_of_memory() {
        // HIP answers so to a request for nothing.
        // SAFETY: `ptr` is valid for one pointer.
        let null = |ptr| unsafe { sys::hipMalloc(ptr, 0) };
        assert!(obtain("hipMalloc", 0, null).unwrap().is_null());
        let refused = obtain("hipMalloc", 1, null);
        assert!(matches!(refused, Err(Error::OutOfMemory { .. })));
    }
}
