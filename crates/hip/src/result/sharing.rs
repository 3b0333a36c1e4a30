//! Memory that other processes can open, and the values through which streams signal to them.

use std::ffi::c_void;

use crate::sys::{self, hipIpcMemHandle_t, hipStream_t};

wrap! { unsafe:
    fn address_range(ptr: *mut c_void) -> (start: *mut c_void, bytes: usize) =
        hipMemGetAddressRange(&mut start, &mut bytes, ptr);
    fn export(start: *mut c_void) -> (handle: hipIpcMemHandle_t) =
        hipIpcGetMemHandle(&mut handle, start);
    fn open(handle: hipIpcMemHandle_t) -> (start: *mut c_void) =
        hipIpcOpenMemHandle(&mut start, handle, sys::hipIpcMemLazyEnablePeerAccess);
    fn close(start: *mut c_void) = hipIpcCloseMemHandle(start);
    fn write_value(stream: hipStream_t, ptr: *mut c_void, value: u64) =
        hipStreamWriteValue64(stream, ptr, value, 0);
    fn wait_for_at_least(stream: hipStream_t, ptr: *mut c_void, value: u64) =
        hipStreamWaitValue64(stream, ptr, value, sys::hipStreamWaitValueGte, u64::MAX);
}
