use cudarc::driver::sys as cu;

use super::*;

#[test]
fn errors() {
    ERRORS.audit(
        hipError_t,
        ["hipError", "CUDA_ERROR_"],
        &[
            ("hipsuccess", "cudasuccess"),
            ("insufficientdriver", "callrequiresnewerdriver"),
            ("eccnotcorrectable", "eccuncorrectable"),
            ("invalidkernelfile", "invalidptx"),
            ("setonactiveprocess", "primarycontextactive"),
            ("launchfailure", "launchfailed"),
        ],
        "invalidconfiguration invalidpitchvalue invalidsymbol invaliddevicepointer
         invalidmemcpydirection missingconfiguration priorlaunchfailure invaliddevicefunction
         invalidchanneldescriptor invalidtexture runtimememory runtimeother tbd",
    );
}

#[test]
fn device_attributes() {
    DEVICE_ATTRIBUTES.audit(
        hipDeviceAttribute_t,
        ["hipDeviceAttribute", "CU_DEVICE_ATTRIBUTE_"],
        &[
            ("cudacompatiblebegin", "eccenabled"),
            ("ismultigpuboard", "multigpuboard"),
            ("memorybuswidth", "globalmemorybuswidth"),
            ("reservedsharedmemperblock", "reservedsharedmemoryperblock"),
            ("sharedmemperblockoptin", "maxsharedmemoryperblockoptin"),
            (
                "virtualmemorymanagementsupported",
                "virtualaddressmanagementsupported",
            ),
            ("canusestreamwaitvalue", "canuse64bitstreammemops"),
        ],
        "accesspolicymaxwindowsize cooperativemultidevicelaunch deviceoverlap luid
         luiddevicenodemask maxsurface1d maxsurface1dlayered maxsurface2d maxsurface2dlayered
         maxsurface3d maxsurfacecubemap maxsurfacecubemaplayered maxtexture1dwidth
         maxtexture1dlayered maxtexture1dlinear maxtexture1dmipmap maxtexture2dwidth
         maxtexture2dheight maxtexture2dgather maxtexture2dlayered maxtexture2dlinear
         maxtexture2dmipmap maxtexture3dwidth maxtexture3dheight maxtexture3ddepth maxtexture3dalt
         maxtexturecubemap maxtexturecubemaplayered maxthreadsdim multigpuboardgroupid unused1
         persistingl2cachemaxsize sharedmempermultiprocessor singletodoubleprecisionperfratio
         surfacealignment tccdriver totalglobalmem unused2
         memorypoolsupportedhandletypes hostnumaid",
    );
}

#[test]
fn virtual_memory() {
    ACCESS_FLAGS.audit(hipMemAccessFlags, ["hip", "CU_"], &[], "");
    assert!((ACCESS_FLAGS.0.iter()).all(|&(hip, cuda)| hip.0 == cuda as u32));
    let prefixes = ["hipMemAllocation", "CU_MEM_ALLOC_"];
    GRANULARITIES.audit(hipMemAllocationGranularity_flags, prefixes, &[], "");
}

#[test]
fn device_and_function_settings() {
    LIMITS.audit(hipLimit_t, ["hipLimit", "CU_LIMIT_"], &[], "rangev64");
    CACHE_CONFIGS.audit(hipFuncCache_t, ["hip", "CU_"], &[], "");
    FUNCTION_ATTRIBUTES.audit(
        hipFunction_attribute,
        ["HIP_", "CU_"],
        &[],
        "funcattributemax",
    );
}

#[test]
fn memory_settings() {
    POOL_ATTRIBUTES.audit(
        hipMemPoolAttr,
        ["hipMemPool", "CU_MEMPOOL_"],
        &[
            (
                "reusefolloweventdependencies",
                "attrreusefolloweventdependencies",
            ),
            ("reuseallowopportunistic", "attrreuseallowopportunistic"),
            (
                "reuseallowinternaldependencies",
                "attrreuseallowinternaldependencies",
            ),
        ],
        "",
    );
    let prefixes = ["hipMemAdvise", "CU_MEM_ADVISE_"];
    ADVICE.audit(
        hipMemoryAdvise,
        prefixes,
        &[],
        "setcoarsegrain unsetcoarsegrain",
    );
}

#[test]
fn capture_and_graphs() {
    CAPTURE_MODES.audit(hipStreamCaptureMode, ["hip", "CU_"], &[], "");
    CAPTURE_STATES.audit(hipStreamCaptureStatus, ["hip", "CU_"], &[], "");
    NODE_TYPES.audit(
        hipGraphNodeType,
        ["hipGraphNodeType", "CU_GRAPH_NODE_TYPE_"],
        &[
            ("extsemaphoresignal", "extsemassignal"),
            ("extsemaphorewait", "extsemaswait"),
        ],
        "memcpyfromsymbol memcpytosymbol count",
    );
}

#[test]
fn the_flags_that_are_passed_on_unchanged_have_the_same_bits() {
    use hip_sys as hip;
    macro_rules! same {
        ($($hip:expr => $cuda:expr,)*) => {$( assert_eq!($hip, $cuda as u32, stringify!($hip)); )*};
    }
    same! {
        hip::hipStreamNonBlocking => cu::CUstream_flags::CU_STREAM_NON_BLOCKING,
        hip::hipEventBlockingSync => cu::CUevent_flags::CU_EVENT_BLOCKING_SYNC,
        hip::hipEventDisableTiming => cu::CUevent_flags::CU_EVENT_DISABLE_TIMING,
        hip::hipEventInterprocess => cu::CUevent_flags::CU_EVENT_INTERPROCESS,
        hip::hipEventWaitExternal => cu::CUevent_wait_flags::CU_EVENT_WAIT_EXTERNAL,
        hip::hipDeviceScheduleSpin => cu::CUctx_flags::CU_CTX_SCHED_SPIN,
        hip::hipDeviceScheduleYield => cu::CUctx_flags::CU_CTX_SCHED_YIELD,
        hip::hipDeviceScheduleBlockingSync => cu::CUctx_flags::CU_CTX_SCHED_BLOCKING_SYNC,
        hip::hipHostMallocWriteCombined => cu::CU_MEMHOSTALLOC_WRITECOMBINED,
        hip::hipHostRegisterIoMemory => cu::CU_MEMHOSTREGISTER_IOMEMORY,
        hip::hipHostRegisterReadOnly => cu::CU_MEMHOSTREGISTER_READ_ONLY,
        hip::hipMemAttachGlobal => cu::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL,
        hip::hipMemAttachHost => cu::CUmemAttach_flags::CU_MEM_ATTACH_HOST,
        hip::hipMemAttachSingle => cu::CUmemAttach_flags::CU_MEM_ATTACH_SINGLE,
        hip::hipStreamWaitValueGte => cu::CUstreamWaitValue_flags::CU_STREAM_WAIT_VALUE_GEQ,
        hip::hipStreamWaitValueEq => cu::CUstreamWaitValue_flags::CU_STREAM_WAIT_VALUE_EQ,
        hip::hipStreamWaitValueAnd => cu::CUstreamWaitValue_flags::CU_STREAM_WAIT_VALUE_AND,
        hip::hipStreamWaitValueNor => cu::CUstreamWaitValue_flags::CU_STREAM_WAIT_VALUE_NOR,
        hip::hipStreamUpdateCaptureDependenciesFlags::hipStreamSetCaptureDependencies.0
            => cu::CUstreamUpdateCaptureDependencies_flags::CU_STREAM_SET_CAPTURE_DEPENDENCIES,
        hip::hipGraphDebugDotFlags::hipGraphDebugDotFlagsVerbose.0
            => cu::CUgraphDebugDot_flags::CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE,
    }
}
