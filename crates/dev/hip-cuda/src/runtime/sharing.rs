//! Memory that other processes can open.

use std::ffi::{c_uint, c_void};

use cudarc::driver::sys as cu;
use hip_sys::{hipDeviceptr_t, hipIpcMemHandle_t};

use super::error::Check;
use crate::export::put;

on_device! {
    fn hipMemGetAddressRange(start: *mut hipDeviceptr_t, bytes: *mut usize, address: hipDeviceptr_t) {
        cu::cuMemGetAddressRange_v2(start.cast(), bytes, address as _).check()
    }
    fn hipIpcGetMemHandle(handle: *mut hipIpcMemHandle_t, address: *mut c_void) {
        let mut cuda = cu::CUipcMemHandle { reserved: [0; 64] };
        cu::cuIpcGetMemHandle(&mut cuda, address as _).check()?;
        put(handle, hipIpcMemHandle_t { reserved: cuda.reserved })
    }
    fn hipIpcOpenMemHandle(output: *mut *mut c_void, handle: hipIpcMemHandle_t, flags: c_uint) {
        let cuda = cu::CUipcMemHandle { reserved: handle.reserved };
        cu::cuIpcOpenMemHandle_v2(output.cast(), cuda, flags).check()
    }
    fn hipIpcCloseMemHandle(address: *mut c_void) { cu::cuIpcCloseMemHandle(address as _).check() }
}

const _: () = assert!(
    hip_sys::hipIpcMemLazyEnablePeerAccess
        == cu::CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as c_uint
);
