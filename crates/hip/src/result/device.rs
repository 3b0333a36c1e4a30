//! Devices.

use std::ffi::{c_int, c_uint};

use crate::Result;
use crate::sys::{self, hipDeviceAttribute_t, hipDeviceProp_tR0600, hipFuncCache_t, hipLimit_t};

wrap! { safe:
    fn init() = hipInit(0);
    #[doc(alias = "runtime")]
    fn runtime_version() -> (version: c_int) = hipRuntimeGetVersion(&mut version);
    #[doc(alias = "get_count")]
    fn count() -> (count: c_int) = hipGetDeviceCount(&mut count);
    #[doc(alias = "get_device")]
    fn current() -> (device: c_int) = hipGetDevice(&mut device);
    #[doc(alias = "set_device")]
    fn set_current(device: c_int) = hipSetDevice(device);
    #[doc(alias("get_properties", "get_name", "get_uuid", "total_mem"))]
    fn properties(device: c_int) -> (properties: hipDeviceProp_tR0600) =
        hipGetDevicePropertiesR0600(&mut properties, device);
    fn synchronize() = hipDeviceSynchronize();
    fn set_flags(flags: c_uint) = hipSetDeviceFlags(flags);
    #[doc(alias = "get_limit")]
    fn limit(limit: hipLimit_t) -> (value: usize) = hipDeviceGetLimit(&mut value, limit);
    fn set_limit(limit: hipLimit_t, value: usize) = hipDeviceSetLimit(limit, value);
    #[doc(alias = "get_cache_config")]
    fn cache_config() -> (config: hipFuncCache_t) = hipDeviceGetCacheConfig(&mut config);
    fn set_cache_config(config: hipFuncCache_t) = hipDeviceSetCacheConfig(config);
    fn stream_priority_range() -> (least: c_int, greatest: c_int) =
        hipDeviceGetStreamPriorityRange(&mut least, &mut greatest);
    fn can_access_peer(device: c_int, peer: c_int) -> (can: c_int) =
        hipDeviceCanAccessPeer(&mut can, device, peer);
    fn enable_peer_access(peer: c_int) = hipDeviceEnablePeerAccess(peer, 0);
    fn profiler_start() = hipProfilerStart();
    fn profiler_stop() = hipProfilerStop();
}

wrap! { unsafe:
    fn reset() = hipDeviceReset();
}

/// Calls [`hipDeviceGetAttribute`](sys::hipDeviceGetAttribute).
///
/// # Errors
///
/// If the function cannot be loaded, or fails.
#[doc(alias = "get_attribute")]
pub fn attribute(attribute: hipDeviceAttribute_t, device: c_int) -> Result<c_int> {
    // For a few attributes HIP stores a pointer through the `int *`.
    #[repr(C, align(8))]
    struct Output([c_int; 8]);

    let mut output = Output([0; 8]);
    // SAFETY: the output has room and alignment for anything that HIP stores.
    let status = unsafe { sys::hipDeviceGetAttribute(output.0.as_mut_ptr(), attribute, device) };
    super::check("hipDeviceGetAttribute", status)?;
    Ok(output.0[0])
}
