//! Allocation, copies and fills.

use std::ffi::{c_int, c_uint, c_void};

use crate::sys::{
    hipExternalMemory_t, hipExternalMemoryBufferDesc, hipExternalMemoryHandleDesc, hipMemPool_t,
    hipMemPoolAttr, hipMemcpyKind, hipMemoryAdvise, hipStream_t,
};

wrap! { safe:
    fn info() -> (free: usize, total: usize) = hipMemGetInfo(&mut free, &mut total);
    fn malloc(bytes: usize) -> (ptr: *mut c_void) = hipMalloc(&mut ptr, bytes);
    fn malloc_host(bytes: usize, flags: c_uint) -> (ptr: *mut c_void) =
        hipHostMalloc(&mut ptr, bytes, flags);
    fn malloc_managed(bytes: usize, flags: c_uint) -> (ptr: *mut c_void) =
        hipMallocManaged(&mut ptr, bytes, flags);
    fn current_pool(device: c_int) -> (pool: hipMemPool_t) = hipDeviceGetMemPool(&mut pool, device);
}

wrap! { unsafe:
    fn malloc_async(bytes: usize, stream: hipStream_t) -> (ptr: *mut c_void) =
        hipMallocAsync(&mut ptr, bytes, stream);
    fn free(ptr: *mut c_void) = hipFree(ptr);
    fn free_async(ptr: *mut c_void, stream: hipStream_t) = hipFreeAsync(ptr, stream);
    fn free_host(ptr: *mut c_void) = hipHostFree(ptr);
    fn set_pool_attribute(pool: hipMemPool_t, attribute: hipMemPoolAttr, value: *mut c_void) =
        hipMemPoolSetAttribute(pool, attribute, value);
    fn trim_pool(pool: hipMemPool_t, keep_bytes: usize) = hipMemPoolTrimTo(pool, keep_bytes);
    fn register_host(ptr: *mut c_void, bytes: usize, flags: c_uint) =
        hipHostRegister(ptr, bytes, flags);
    fn unregister_host(ptr: *mut c_void) = hipHostUnregister(ptr);
    fn host_device_pointer(host: *mut c_void) -> (ptr: *mut c_void) =
        hipHostGetDevicePointer(&mut ptr, host, 0);
    fn attach_async(stream: hipStream_t, ptr: *mut c_void, flags: c_uint) =
        hipStreamAttachMemAsync(stream, ptr, 0, flags);
    fn prefetch_async(ptr: *const c_void, bytes: usize, device: c_int, stream: hipStream_t) =
        hipMemPrefetchAsync(ptr, bytes, device, stream);
    fn advise(ptr: *const c_void, bytes: usize, advice: hipMemoryAdvise, device: c_int) =
        hipMemAdvise(ptr, bytes, advice, device);
    fn copy_async(dst: *mut c_void, src: *const c_void, bytes: usize, stream: hipStream_t) =
        hipMemcpyAsync(dst, src, bytes, hipMemcpyKind::hipMemcpyDefault, stream);
    fn copy_2d_async(
        dst: *mut c_void, dst_pitch: usize, src: *const c_void, src_pitch: usize,
        width: usize, height: usize, stream: hipStream_t,
    ) = hipMemcpy2DAsync(
        dst, dst_pitch, src, src_pitch, width, height, hipMemcpyKind::hipMemcpyDefault, stream,
    );
    fn set_8_async(dst: *mut c_void, value: u8, count: usize, stream: hipStream_t) =
        hipMemsetD8Async(dst, value, count, stream);
    fn set_16_async(dst: *mut c_void, value: u16, count: usize, stream: hipStream_t) =
        hipMemsetD16Async(dst, value, count, stream);
    fn set_32_async(dst: *mut c_void, value: u32, count: usize, stream: hipStream_t) =
        hipMemsetD32Async(dst, value.cast_signed(), count, stream);
    fn import_external(description: &hipExternalMemoryHandleDesc) -> (memory: hipExternalMemory_t) =
        hipImportExternalMemory(&mut memory, description);
    fn map_external(memory: hipExternalMemory_t, description: &hipExternalMemoryBufferDesc)
        -> (ptr: *mut c_void) = hipExternalMemoryGetMappedBuffer(&mut ptr, memory, description);
    fn destroy_external(memory: hipExternalMemory_t) = hipDestroyExternalMemory(memory);
}
