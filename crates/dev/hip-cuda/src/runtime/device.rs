//! Choosing and configuring devices.

use std::ffi::{c_int, c_uint};

use cudarc::driver::sys as cu;
use hip_sys::{hipError_t, hipFuncCache_t, hipLimit_t};

use super::context;
use super::error::{Check, INVALID, UNSUPPORTED};
use super::tables::{CACHE_CONFIGS, LIMITS};
use crate::export::put;

/// The HIP whose interface this is: 7.2.
const VERSION: c_int = 70_200_000;

export! { hip_sys -> hipError_t, after Ok::<_, hipError_t>(());
    fn hipInit(flags: c_uint) {
        if flags == 0 { context::devices().map(drop) } else { Err(INVALID) }
    }
    fn hipRuntimeGetVersion(version: *mut c_int) { put(version, VERSION) }
    fn hipDriverGetVersion(version: *mut c_int) { put(version, VERSION) }
    fn hipGetDeviceCount(count: *mut c_int) {
        let devices = context::devices();
        put::<_, hipError_t>(count, devices.map_or(0, |devices| devices.len() as c_int))?;
        devices.map(drop)
    }
    fn hipGetDevice(device: *mut c_int) {
        context::devices()?;
        put(device, context::current())
    }
    fn hipSetDevice(device: c_int) { context::select(device) }
    fn hipDeviceCanAccessPeer(can: *mut c_int, device: c_int, peer: c_int) {
        context::slot(device).and(context::slot(peer))?;
        cu::cuDeviceCanAccessPeer(can, device, peer).check()
    }
}

on_device! {
    fn hipDeviceSynchronize() { cu::cuCtxSynchronize().check() }
    fn hipDeviceReset() { context::reset() }
    fn hipSetDeviceFlags(flags: c_uint) {
        // CUDA always maps host memory, and refuses to be asked to.
        let flags = flags & !hip_sys::hipDeviceMapHost;
        cu::cuDevicePrimaryCtxSetFlags_v2(context::current(), flags).check()
    }
    fn hipGetDeviceFlags(flags: *mut c_uint) { cu::cuCtxGetFlags(flags).check() }
    fn hipDeviceGetLimit(value: *mut usize, limit: hipLimit_t) {
        let limit = LIMITS.to_cuda(limit).ok_or(hipError_t::hipErrorUnsupportedLimit)?;
        cu::cuCtxGetLimit(value, limit).check()
    }
    fn hipDeviceSetLimit(limit: hipLimit_t, value: usize) {
        let limit = LIMITS.to_cuda(limit).ok_or(hipError_t::hipErrorUnsupportedLimit)?;
        cu::cuCtxSetLimit(limit, value).check()
    }
    fn hipDeviceGetCacheConfig(config: *mut hipFuncCache_t) {
        let mut cuda = cu::CUfunc_cache::CU_FUNC_CACHE_PREFER_NONE;
        cu::cuCtxGetCacheConfig(&mut cuda).check()?;
        put(config, CACHE_CONFIGS.to_hip(cuda).ok_or(UNSUPPORTED)?)
    }
    fn hipDeviceSetCacheConfig(config: hipFuncCache_t) {
        cu::cuCtxSetCacheConfig(CACHE_CONFIGS.to_cuda(config).ok_or(INVALID)?).check()
    }
    fn hipDeviceGetStreamPriorityRange(least: *mut c_int, greatest: *mut c_int) {
        cu::cuCtxGetStreamPriorityRange(least, greatest).check()
    }
    fn hipDeviceEnablePeerAccess(peer: c_int, flags: c_uint) {
        cu::cuCtxEnablePeerAccess(context::primary(peer)?, flags).check()
    }
    fn hipProfilerStart() { cu::cuProfilerStart().check() }
    fn hipProfilerStop() { cu::cuProfilerStop().check() }
}
