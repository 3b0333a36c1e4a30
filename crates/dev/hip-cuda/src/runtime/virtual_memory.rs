//! Reserved addresses, and a device's ordinary memory mapped at them.

use std::ffi::{c_ulonglong, c_void};
use std::ptr;

use cudarc::driver::sys as cu;
use hip_sys::{
    hipMemAccessDesc, hipMemAllocationGranularity_flags, hipMemAllocationProp,
    hipMemAllocationType, hipMemGenericAllocationHandle_t, hipMemLocation, hipMemLocationType,
};

use super::error::{Check, INVALID, Result, UNSUPPORTED};
use super::tables::{ACCESS_FLAGS, GRANULARITIES};
use crate::export::{array, put};

fn location(hip: &hipMemLocation) -> Result<cu::CUmemLocation> {
    let (type_, id) = (cu::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE, hip.id);
    let is_device = hip.type_ == hipMemLocationType::hipMemLocationTypeDevice;
    is_device
        .then_some(cu::CUmemLocation { type_, id })
        .ok_or(UNSUPPORTED)
}

fn properties(hip: Option<&hipMemAllocationProp>) -> Result<cu::CUmemAllocationProp> {
    let hip = hip.ok_or(INVALID)?;
    // SAFETY: both of the union's fields are this integer.
    let handle_types = unsafe { hip.anon_1.requestedHandleType };
    if hip.type_ != hipMemAllocationType::hipMemAllocationTypePinned || handle_types.0 != 0 {
        return Err(UNSUPPORTED);
    }
    Ok(cu::CUmemAllocationProp {
        type_: cu::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
        requestedHandleTypes: cu::CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
        location: location(&hip.location)?,
        win32HandleMetaData: ptr::null_mut(),
        // SAFETY: they are integers, and zero asks for nothing.
        allocFlags: unsafe { std::mem::zeroed() },
    })
}

fn access(hip: &hipMemAccessDesc) -> Result<cu::CUmemAccessDesc> {
    Ok(cu::CUmemAccessDesc {
        location: location(&hip.location)?,
        flags: ACCESS_FLAGS.to_cuda(hip.flags).ok_or(INVALID)?,
    })
}

on_device! {
    fn hipMemGetAllocationGranularity(
        bytes: *mut usize, memory: *const hipMemAllocationProp,
        which: hipMemAllocationGranularity_flags,
    ) {
        let which = GRANULARITIES.to_cuda(which).ok_or(INVALID)?;
        cu::cuMemGetAllocationGranularity(bytes, &properties(memory.as_ref())?, which).check()
    }
    fn hipMemAddressReserve(
        output: *mut *mut c_void, bytes: usize, alignment: usize, hint: *mut c_void, flags: c_ulonglong,
    ) {
        match cu::cuMemAddressReserve(output.cast(), bytes, alignment, hint as _, flags).check() {
            // More addresses than exist are out of memory to HIP, and may be an invalid value to CUDA.
            Err(INVALID) if bytes >= 1 << 47 => Err(hip_sys::hipError_t::hipErrorOutOfMemory),
            reserved => reserved,
        }
    }
    fn hipMemAddressFree(address: *mut c_void, bytes: usize) {
        cu::cuMemAddressFree(address as _, bytes).check()
    }
    fn hipMemCreate(
        handle: *mut hipMemGenericAllocationHandle_t, bytes: usize,
        memory: *const hipMemAllocationProp, flags: c_ulonglong,
    ) {
        let mut cuda = 0;
        cu::cuMemCreate(&mut cuda, bytes, &properties(memory.as_ref())?, flags).check()?;
        put(handle, ptr::without_provenance_mut(cuda as usize))
    }
    fn hipMemRelease(handle: hipMemGenericAllocationHandle_t) {
        cu::cuMemRelease(handle.addr() as _).check()
    }
    fn hipMemMap(
        address: *mut c_void, bytes: usize, offset: usize, handle: hipMemGenericAllocationHandle_t,
        flags: c_ulonglong,
    ) {
        cu::cuMemMap(address as _, bytes, offset, handle.addr() as _, flags).check()
    }
    fn hipMemUnmap(address: *mut c_void, bytes: usize) { cu::cuMemUnmap(address as _, bytes).check() }
    fn hipMemSetAccess(address: *mut c_void, bytes: usize, grants: *const hipMemAccessDesc, count: usize) {
        let grants = array::<_, hip_sys::hipError_t>(grants, count)?;
        let grants = grants.iter().map(access).collect::<Result<Vec<_>>>()?;
        cu::cuMemSetAccess(address as _, bytes, grants.as_ptr(), grants.len()).check()
    }
    fn hipMemGetAccess(flags: *mut c_ulonglong, device: *const hipMemLocation, address: *mut c_void) {
        let device = location(device.as_ref().ok_or(INVALID)?)?;
        // Both vendors number the flags alike.
        cu::cuMemGetAccess(flags, &device, address as _).check()
    }
}
