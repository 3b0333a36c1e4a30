//! Modules, their kernels, and launches.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;

use crate::LaunchConfig;
use crate::sys::{
    hipFunction_attribute, hipFunction_t, hipJitInputType, hipLinkState_t, hipModule_t, hipStream_t,
};

wrap! { unsafe:
    #[doc(alias = "load_data")]
    fn load(image: *const c_void) -> (module: hipModule_t) = hipModuleLoadData(&mut module, image);
    fn unload(module: hipModule_t) = hipModuleUnload(module);
    fn link_create() -> (state: hipLinkState_t) = hipLinkCreate(0, null_mut(), null_mut(), &mut state);
    fn link_add_spirv(state: hipLinkState_t, spirv: &[u8]) = hipLinkAddData(
        state, hipJitInputType::hipJitInputSpirv, spirv.as_ptr().cast_mut().cast(), spirv.len(),
        c"module.spv".as_ptr(), 0, null_mut(), null_mut(),
    );
    fn link_complete(state: hipLinkState_t) -> (image: *mut c_void, bytes: usize) =
        hipLinkComplete(state, &mut image, &mut bytes);
    fn link_destroy(state: hipLinkState_t) = hipLinkDestroy(state);
    #[doc(alias = "get_function")]
    fn function(module: hipModule_t, name: &CStr) -> (function: hipFunction_t) =
        hipModuleGetFunction(&mut function, module, name.as_ptr());
    #[doc(alias = "get_global")]
    fn global(module: hipModule_t, name: &CStr) -> (ptr: *mut c_void, bytes: usize) =
        hipModuleGetGlobal(&mut ptr, &mut bytes, module, name.as_ptr());
    #[doc(alias = "get_function_attribute")]
    fn function_attribute(function: hipFunction_t, attribute: hipFunction_attribute)
        -> (value: c_int) = hipFuncGetAttribute(&mut value, attribute, function);
    #[doc(alias = "max_active_blocks_per_multiprocessor")]
    fn max_active_blocks(function: hipFunction_t, block_size: c_int, shared_bytes: usize)
        -> (blocks: c_int) = hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
            &mut blocks, function, block_size, shared_bytes,
        );
    fn max_potential_block_size(function: hipFunction_t, shared_bytes: usize, limit: c_int)
        -> (grid: c_int, block: c_int) = hipModuleOccupancyMaxPotentialBlockSize(
            &mut grid, &mut block, function, shared_bytes, limit,
        );
    #[doc(alias = "launch_kernel")]
    fn launch(
        function: hipFunction_t, config: LaunchConfig, stream: hipStream_t,
        params: *mut *mut c_void,
    ) = hipModuleLaunchKernel(
        function,
        config.grid_dim.0, config.grid_dim.1, config.grid_dim.2,
        config.block_dim.0, config.block_dim.1, config.block_dim.2,
        config.shared_mem_bytes, stream, params, std::ptr::null_mut(),
    );
    #[doc(alias = "launch_cooperative_kernel")]
    fn launch_cooperative(
        function: hipFunction_t, config: LaunchConfig, stream: hipStream_t,
        params: *mut *mut c_void,
    ) = hipModuleLaunchCooperativeKernel(
        function,
        config.grid_dim.0, config.grid_dim.1, config.grid_dim.2,
        config.block_dim.0, config.block_dim.1, config.block_dim.2,
        config.shared_mem_bytes, stream, params,
    );
}
