//! Modules, their kernels, and launches.

use std::ffi::{c_char, c_int, c_uint, c_void};

use cudarc::driver::sys::{self as cu, CUfunction_attribute};
use hip_sys::{
    hipDeviceAttribute_t, hipError_t, hipFunction_attribute, hipFunction_t, hipJitInputType,
    hipJitOption, hipLinkState_t, hipModule_t, hipStream_t,
};

use super::error::{Check, INVALID, UNSUPPORTED};
use super::tables::FUNCTION_ATTRIBUTES;
use super::{context, properties};
use crate::rtc;

on_device! {
    fn hipModuleLoadData(module: *mut hipModule_t, image: *const c_void) {
        if image.is_null() {
            return Err(INVALID);
        }
        let cubin = rtc::find_cubin(image.cast()).ok_or(hipError_t::hipErrorNoBinaryForGpu)?;
        cu::cuModuleLoadData(module.cast(), cubin.cast()).check()
    }
    fn hipModuleUnload(module: hipModule_t) { cu::cuModuleUnload(module.cast()).check() }
    fn hipModuleGetFunction(output: *mut hipFunction_t, module: hipModule_t, name: *const c_char) {
        cu::cuModuleGetFunction(output.cast(), module.cast(), name).check()?;
        // HIP lets a kernel have all the shared memory there is. CUDA has to be asked.
        let function = output.read().cast();
        let most = hipDeviceAttribute_t::hipDeviceAttributeSharedMemPerBlockOptin;
        let most = properties::attribute(most, context::current())?;
        let mut fixed = 0;
        let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES;
        cu::cuFuncGetAttribute(&mut fixed, attribute, function).check()?;
        let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        cu::cuFuncSetAttribute(function, attribute, most - fixed).check()
    }
    fn hipModuleGetGlobal(
        address: *mut *mut c_void, bytes: *mut usize, module: hipModule_t, name: *const c_char,
    ) {
        cu::cuModuleGetGlobal_v2(address.cast(), bytes, module.cast(), name).check()
    }
    fn hipFuncGetAttribute(value: *mut c_int, attribute: hipFunction_attribute, function: hipFunction_t) {
        let attribute = FUNCTION_ATTRIBUTES.to_cuda(attribute).ok_or(UNSUPPORTED)?;
        cu::cuFuncGetAttribute(value, attribute, function.cast()).check()
    }
    fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: *mut c_int, function: hipFunction_t, block_size: c_int, shared: usize,
    ) {
        cu::cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function.cast(), block_size, shared)
            .check()
    }
    fn hipModuleOccupancyMaxPotentialBlockSize(
        grid: *mut c_int, block: *mut c_int, function: hipFunction_t, shared: usize, limit: c_int,
    ) {
        cu::cuOccupancyMaxPotentialBlockSize(grid, block, function.cast(), None, shared, limit).check()
    }
    fn hipModuleLaunchKernel(
        function: hipFunction_t, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint, shared: c_uint, stream: hipStream_t,
        arguments: *mut *mut c_void, extra: *mut *mut c_void,
    ) {
        // Its markers have other values to CUDA, and no safe crate uses it.
        if !extra.is_null() {
            return Err(UNSUPPORTED);
        }
        cu::cuLaunchKernel(
            function.cast(), grid_x, grid_y, grid_z, block_x, block_y, block_z, shared,
            stream.cast(), arguments, extra,
        ).check()
    }
    fn hipModuleLaunchCooperativeKernel(
        function: hipFunction_t, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint, shared: c_uint, stream: hipStream_t,
        arguments: *mut *mut c_void,
    ) {
        cu::cuLaunchCooperativeKernel(
            function.cast(), grid_x, grid_y, grid_z, block_x, block_y, block_z, shared,
            stream.cast(), arguments,
        ).check()
    }

    // `hip` links only SPIR-V, which CUDA does not take.
    fn hipLinkCreate(
        _len: c_uint, _options: *mut hipJitOption, _values: *mut *mut c_void, _state: *mut hipLinkState_t,
    ) {
        Err(UNSUPPORTED)
    }
    fn hipLinkAddData(
        _state: hipLinkState_t, _kind: hipJitInputType, _data: *mut c_void, _bytes: usize,
        _name: *const c_char, _len: c_uint, _options: *mut hipJitOption, _values: *mut *mut c_void,
    ) {
        Err(UNSUPPORTED)
    }
    fn hipLinkComplete(_state: hipLinkState_t, _image: *mut *mut c_void, _bytes: *mut usize) {
        Err(UNSUPPORTED)
    }
    fn hipLinkDestroy(_state: hipLinkState_t) { Err(UNSUPPORTED) }
}
