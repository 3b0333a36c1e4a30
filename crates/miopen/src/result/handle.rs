//! Handles.

use std::ffi::c_void;

use crate::sys::{hipStream_t, miopenAllocatorFunction, miopenDeallocatorFunction, miopenHandle_t};

wrap! { safe:
    fn version() -> (major: usize, minor: usize, patch: usize) =
        miopenGetVersion(&mut major, &mut minor, &mut patch);
}

wrap! { unsafe:
    fn create(stream: hipStream_t) -> (handle: miopenHandle_t) =
        miopenCreateWithStream(&mut handle, stream);
    fn destroy(handle: miopenHandle_t) = miopenDestroy(handle);
    fn set_stream(handle: miopenHandle_t, stream: hipStream_t) = miopenSetStream(handle, stream);
    fn enable_profiling(handle: miopenHandle_t, enable: bool) =
        miopenEnableProfiling(handle, enable);
    fn kernel_time_ms(handle: miopenHandle_t) -> (ms: f32) = miopenGetKernelTime(handle, &mut ms);
    fn set_allocator(
        handle: miopenHandle_t, allocate: miopenAllocatorFunction, free: miopenDeallocatorFunction,
        context: *mut c_void,
    ) = miopenSetAllocator(handle, allocate, free, context);
}
