//! Addresses that are reserved apart from the memory behind them.
//!
//! HIP's map and unmap report success whatever the driver says, and crash on an address that is not mapped.

use std::ffi::{c_int, c_ulonglong, c_void};
use std::ptr::null_mut;

use crate::sys::{
    hipMemAccessDesc, hipMemAccessFlags, hipMemAllocationGranularity_flags, hipMemAllocationProp,
    hipMemAllocationType, hipMemGenericAllocationHandle_t, hipMemLocation, hipMemLocationType,
};

wrap! { safe:
    fn granularity(device: c_int, which: hipMemAllocationGranularity_flags) -> (bytes: usize) =
        hipMemGetAllocationGranularity(&mut bytes, &memory_of(device), which);
    fn reserve(bytes: usize, alignment: usize) -> (ptr: *mut c_void) =
        hipMemAddressReserve(&mut ptr, bytes, alignment, null_mut(), 0);
    fn create(bytes: usize, device: c_int) -> (memory: hipMemGenericAllocationHandle_t) =
        hipMemCreate(&mut memory, bytes, &memory_of(device), 0);
}

wrap! { unsafe:
    fn free(ptr: *mut c_void, bytes: usize) = hipMemAddressFree(ptr, bytes);
    fn release(memory: hipMemGenericAllocationHandle_t) = hipMemRelease(memory);
    fn map(ptr: *mut c_void, bytes: usize, memory: hipMemGenericAllocationHandle_t) =
        hipMemMap(ptr, bytes, 0, memory, 0);
    fn unmap(ptr: *mut c_void, bytes: usize) = hipMemUnmap(ptr, bytes);
    fn set_access(ptr: *mut c_void, bytes: usize, device: c_int, flags: hipMemAccessFlags) =
        hipMemSetAccess(ptr, bytes, &hipMemAccessDesc { location: location(device), flags }, 1);
    fn access(ptr: *mut c_void, device: c_int) -> (flags: c_ulonglong) =
        hipMemGetAccess(&mut flags, &location(device), ptr);
}

fn location(device: c_int) -> hipMemLocation {
    hipMemLocation {
        type_: hipMemLocationType::hipMemLocationTypeDevice,
        id: device,
    }
}

/// Describes the ordinary memory of `device`.
fn memory_of(device: c_int) -> hipMemAllocationProp {
    hipMemAllocationProp {
        type_: hipMemAllocationType::hipMemAllocationTypePinned,
        location: location(device),
        ..Default::default()
    }
}
