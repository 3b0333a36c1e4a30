//! HIP's constants, and the CUDA driver's.

use cudarc::driver::sys::{
    CUdevice_attribute, CUfunc_cache, CUfunction_attribute, CUgraphNodeType, CUlimit, CUmem_advise,
    CUmemAccess_flags, CUmemAllocationGranularity_flags, CUmemPool_attribute, CUresult,
    CUstreamCaptureMode, CUstreamCaptureStatus,
};
use hip_sys::{
    hipDeviceAttribute_t, hipError_t, hipFuncCache_t, hipFunction_attribute, hipGraphNodeType,
    hipLimit_t, hipMemAccessFlags, hipMemAllocationGranularity_flags, hipMemPoolAttr,
    hipMemoryAdvise, hipStreamCaptureMode, hipStreamCaptureStatus,
};

#[cfg(test)]
mod tests;

tables! {
    ERRORS: hipError_t => CUresult {
        hipSuccess => CUDA_SUCCESS,
        hipErrorInvalidValue => CUDA_ERROR_INVALID_VALUE,
        hipErrorOutOfMemory => CUDA_ERROR_OUT_OF_MEMORY,
        hipErrorNotInitialized => CUDA_ERROR_NOT_INITIALIZED,
        hipErrorDeinitialized => CUDA_ERROR_DEINITIALIZED,
        hipErrorProfilerDisabled => CUDA_ERROR_PROFILER_DISABLED,
        hipErrorProfilerNotInitialized => CUDA_ERROR_PROFILER_NOT_INITIALIZED,
        hipErrorProfilerAlreadyStarted => CUDA_ERROR_PROFILER_ALREADY_STARTED,
        hipErrorProfilerAlreadyStopped => CUDA_ERROR_PROFILER_ALREADY_STOPPED,
        hipErrorInsufficientDriver => CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER,
        hipErrorNoDevice => CUDA_ERROR_NO_DEVICE,
        hipErrorInvalidDevice => CUDA_ERROR_INVALID_DEVICE,
        hipErrorInvalidImage => CUDA_ERROR_INVALID_IMAGE,
        hipErrorInvalidContext => CUDA_ERROR_INVALID_CONTEXT,
        hipErrorContextAlreadyCurrent => CUDA_ERROR_CONTEXT_ALREADY_CURRENT,
        hipErrorMapFailed => CUDA_ERROR_MAP_FAILED,
        hipErrorUnmapFailed => CUDA_ERROR_UNMAP_FAILED,
        hipErrorArrayIsMapped => CUDA_ERROR_ARRAY_IS_MAPPED,
        hipErrorAlreadyMapped => CUDA_ERROR_ALREADY_MAPPED,
        hipErrorNoBinaryForGpu => CUDA_ERROR_NO_BINARY_FOR_GPU,
        hipErrorAlreadyAcquired => CUDA_ERROR_ALREADY_ACQUIRED,
        hipErrorNotMapped => CUDA_ERROR_NOT_MAPPED,
        hipErrorNotMappedAsArray => CUDA_ERROR_NOT_MAPPED_AS_ARRAY,
        hipErrorNotMappedAsPointer => CUDA_ERROR_NOT_MAPPED_AS_POINTER,
        hipErrorECCNotCorrectable => CUDA_ERROR_ECC_UNCORRECTABLE,
        hipErrorUnsupportedLimit => CUDA_ERROR_UNSUPPORTED_LIMIT,
        hipErrorContextAlreadyInUse => CUDA_ERROR_CONTEXT_ALREADY_IN_USE,
        hipErrorPeerAccessUnsupported => CUDA_ERROR_PEER_ACCESS_UNSUPPORTED,
        hipErrorInvalidKernelFile => CUDA_ERROR_INVALID_PTX,
        hipErrorInvalidGraphicsContext => CUDA_ERROR_INVALID_GRAPHICS_CONTEXT,
        hipErrorInvalidSource => CUDA_ERROR_INVALID_SOURCE,
        hipErrorFileNotFound => CUDA_ERROR_FILE_NOT_FOUND,
        hipErrorSharedObjectSymbolNotFound => CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND,
        hipErrorSharedObjectInitFailed => CUDA_ERROR_SHARED_OBJECT_INIT_FAILED,
        hipErrorOperatingSystem => CUDA_ERROR_OPERATING_SYSTEM,
        hipErrorInvalidHandle => CUDA_ERROR_INVALID_HANDLE,
        hipErrorIllegalState => CUDA_ERROR_ILLEGAL_STATE,
        hipErrorNotFound => CUDA_ERROR_NOT_FOUND,
        hipErrorNotReady => CUDA_ERROR_NOT_READY,
        hipErrorIllegalAddress => CUDA_ERROR_ILLEGAL_ADDRESS,
        hipErrorLaunchOutOfResources => CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
        hipErrorLaunchTimeOut => CUDA_ERROR_LAUNCH_TIMEOUT,
        hipErrorPeerAccessAlreadyEnabled => CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED,
        hipErrorPeerAccessNotEnabled => CUDA_ERROR_PEER_ACCESS_NOT_ENABLED,
        hipErrorSetOnActiveProcess => CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE,
        hipErrorContextIsDestroyed => CUDA_ERROR_CONTEXT_IS_DESTROYED,
        hipErrorAssert => CUDA_ERROR_ASSERT,
        hipErrorHostMemoryAlreadyRegistered => CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED,
        hipErrorHostMemoryNotRegistered => CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED,
        hipErrorLaunchFailure => CUDA_ERROR_LAUNCH_FAILED,
        hipErrorCooperativeLaunchTooLarge => CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
        hipErrorNotSupported => CUDA_ERROR_NOT_SUPPORTED,
        hipErrorStreamCaptureUnsupported => CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
        hipErrorStreamCaptureInvalidated => CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
        hipErrorStreamCaptureMerge => CUDA_ERROR_STREAM_CAPTURE_MERGE,
        hipErrorStreamCaptureUnmatched => CUDA_ERROR_STREAM_CAPTURE_UNMATCHED,
        hipErrorStreamCaptureUnjoined => CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
        hipErrorStreamCaptureIsolation => CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
        hipErrorStreamCaptureImplicit => CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
        hipErrorCapturedEvent => CUDA_ERROR_CAPTURED_EVENT,
        hipErrorStreamCaptureWrongThread => CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD,
        hipErrorGraphExecUpdateFailure => CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE,
        hipErrorUnknown => CUDA_ERROR_UNKNOWN,
    }

    DEVICE_ATTRIBUTES: hipDeviceAttribute_t => CUdevice_attribute {
        hipDeviceAttributeEccEnabled => CU_DEVICE_ATTRIBUTE_ECC_ENABLED,
        hipDeviceAttributeAsyncEngineCount => CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT,
        hipDeviceAttributeCanMapHostMemory => CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY,
        hipDeviceAttributeCanUseHostPointerForRegisteredMem => CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM,
        hipDeviceAttributeClockRate => CU_DEVICE_ATTRIBUTE_CLOCK_RATE,
        hipDeviceAttributeComputeMode => CU_DEVICE_ATTRIBUTE_COMPUTE_MODE,
        hipDeviceAttributeComputePreemptionSupported => CU_DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED,
        hipDeviceAttributeConcurrentKernels => CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS,
        hipDeviceAttributeConcurrentManagedAccess => CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS,
        hipDeviceAttributeCooperativeLaunch => CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH,
        hipDeviceAttributeDirectManagedMemAccessFromHost => CU_DEVICE_ATTRIBUTE_DIRECT_MANAGED_MEM_ACCESS_FROM_HOST,
        hipDeviceAttributeGlobalL1CacheSupported => CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED,
        hipDeviceAttributeHostNativeAtomicSupported => CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED,
        hipDeviceAttributeIntegrated => CU_DEVICE_ATTRIBUTE_INTEGRATED,
        hipDeviceAttributeIsMultiGpuBoard => CU_DEVICE_ATTRIBUTE_MULTI_GPU_BOARD,
        hipDeviceAttributeKernelExecTimeout => CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT,
        hipDeviceAttributeL2CacheSize => CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE,
        hipDeviceAttributeLocalL1CacheSupported => CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED,
        hipDeviceAttributeComputeCapabilityMajor => CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        hipDeviceAttributeComputeCapabilityMinor => CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        hipDeviceAttributeManagedMemory => CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY,
        hipDeviceAttributeMaxBlocksPerMultiProcessor => CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR,
        hipDeviceAttributeMaxBlockDimX => CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
        hipDeviceAttributeMaxBlockDimY => CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
        hipDeviceAttributeMaxBlockDimZ => CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z,
        hipDeviceAttributeMaxGridDimX => CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X,
        hipDeviceAttributeMaxGridDimY => CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
        hipDeviceAttributeMaxGridDimZ => CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z,
        hipDeviceAttributeMaxThreadsPerBlock => CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
        hipDeviceAttributeMaxThreadsPerMultiProcessor => CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
        hipDeviceAttributeMaxPitch => CU_DEVICE_ATTRIBUTE_MAX_PITCH,
        hipDeviceAttributeMemoryBusWidth => CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH,
        hipDeviceAttributeMemoryClockRate => CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE,
        hipDeviceAttributeMultiprocessorCount => CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
        hipDeviceAttributePageableMemoryAccess => CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS,
        hipDeviceAttributePageableMemoryAccessUsesHostPageTables => CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES,
        hipDeviceAttributePciBusId => CU_DEVICE_ATTRIBUTE_PCI_BUS_ID,
        hipDeviceAttributePciDeviceId => CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID,
        hipDeviceAttributePciDomainId => CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID,
        hipDeviceAttributeMaxRegistersPerBlock => CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK,
        hipDeviceAttributeMaxRegistersPerMultiprocessor => CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR,
        hipDeviceAttributeReservedSharedMemPerBlock => CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK,
        hipDeviceAttributeMaxSharedMemoryPerBlock => CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK,
        hipDeviceAttributeSharedMemPerBlockOptin => CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
        hipDeviceAttributeMaxSharedMemoryPerMultiprocessor => CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
        hipDeviceAttributeStreamPrioritiesSupported => CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED,
        hipDeviceAttributeTextureAlignment => CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT,
        hipDeviceAttributeTexturePitchAlignment => CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT,
        hipDeviceAttributeTotalConstantMemory => CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY,
        hipDeviceAttributeUnifiedAddressing => CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING,
        hipDeviceAttributeWarpSize => CU_DEVICE_ATTRIBUTE_WARP_SIZE,
        hipDeviceAttributeMemoryPoolsSupported => CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED,
        hipDeviceAttributeVirtualMemoryManagementSupported => CU_DEVICE_ATTRIBUTE_VIRTUAL_ADDRESS_MANAGEMENT_SUPPORTED,
        hipDeviceAttributeHostRegisterSupported => CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED,
        hipDeviceAttributeCanUseStreamWaitValue => CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS,
    }

    LIMITS: hipLimit_t => CUlimit {
        hipLimitStackSize => CU_LIMIT_STACK_SIZE,
        hipLimitPrintfFifoSize => CU_LIMIT_PRINTF_FIFO_SIZE,
        hipLimitMallocHeapSize => CU_LIMIT_MALLOC_HEAP_SIZE,
    }

    CACHE_CONFIGS: hipFuncCache_t => CUfunc_cache {
        hipFuncCachePreferNone => CU_FUNC_CACHE_PREFER_NONE,
        hipFuncCachePreferShared => CU_FUNC_CACHE_PREFER_SHARED,
        hipFuncCachePreferL1 => CU_FUNC_CACHE_PREFER_L1,
        hipFuncCachePreferEqual => CU_FUNC_CACHE_PREFER_EQUAL,
    }

    FUNCTION_ATTRIBUTES: hipFunction_attribute => CUfunction_attribute {
        HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
        HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
        HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES => CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES,
        HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES => CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
        HIP_FUNC_ATTRIBUTE_NUM_REGS => CU_FUNC_ATTRIBUTE_NUM_REGS,
        HIP_FUNC_ATTRIBUTE_PTX_VERSION => CU_FUNC_ATTRIBUTE_PTX_VERSION,
        HIP_FUNC_ATTRIBUTE_BINARY_VERSION => CU_FUNC_ATTRIBUTE_BINARY_VERSION,
        HIP_FUNC_ATTRIBUTE_CACHE_MODE_CA => CU_FUNC_ATTRIBUTE_CACHE_MODE_CA,
        HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        HIP_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
    }

    POOL_ATTRIBUTES: hipMemPoolAttr => CUmemPool_attribute {
        hipMemPoolReuseFollowEventDependencies => CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES,
        hipMemPoolReuseAllowOpportunistic => CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC,
        hipMemPoolReuseAllowInternalDependencies => CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES,
        hipMemPoolAttrReleaseThreshold => CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
        hipMemPoolAttrReservedMemCurrent => CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT,
        hipMemPoolAttrReservedMemHigh => CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH,
        hipMemPoolAttrUsedMemCurrent => CU_MEMPOOL_ATTR_USED_MEM_CURRENT,
        hipMemPoolAttrUsedMemHigh => CU_MEMPOOL_ATTR_USED_MEM_HIGH,
    }

    ACCESS_FLAGS: hipMemAccessFlags => CUmemAccess_flags {
        hipMemAccessFlagsProtNone => CU_MEM_ACCESS_FLAGS_PROT_NONE,
        hipMemAccessFlagsProtRead => CU_MEM_ACCESS_FLAGS_PROT_READ,
        hipMemAccessFlagsProtReadWrite => CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
    }

    GRANULARITIES: hipMemAllocationGranularity_flags => CUmemAllocationGranularity_flags {
        hipMemAllocationGranularityMinimum => CU_MEM_ALLOC_GRANULARITY_MINIMUM,
        hipMemAllocationGranularityRecommended => CU_MEM_ALLOC_GRANULARITY_RECOMMENDED,
    }

    ADVICE: hipMemoryAdvise => CUmem_advise {
        hipMemAdviseSetReadMostly => CU_MEM_ADVISE_SET_READ_MOSTLY,
        hipMemAdviseUnsetReadMostly => CU_MEM_ADVISE_UNSET_READ_MOSTLY,
        hipMemAdviseSetPreferredLocation => CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
        hipMemAdviseUnsetPreferredLocation => CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION,
        hipMemAdviseSetAccessedBy => CU_MEM_ADVISE_SET_ACCESSED_BY,
        hipMemAdviseUnsetAccessedBy => CU_MEM_ADVISE_UNSET_ACCESSED_BY,
    }

    CAPTURE_MODES: hipStreamCaptureMode => CUstreamCaptureMode {
        hipStreamCaptureModeGlobal => CU_STREAM_CAPTURE_MODE_GLOBAL,
        hipStreamCaptureModeThreadLocal => CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
        hipStreamCaptureModeRelaxed => CU_STREAM_CAPTURE_MODE_RELAXED,
    }

    CAPTURE_STATES: hipStreamCaptureStatus => CUstreamCaptureStatus {
        hipStreamCaptureStatusNone => CU_STREAM_CAPTURE_STATUS_NONE,
        hipStreamCaptureStatusActive => CU_STREAM_CAPTURE_STATUS_ACTIVE,
        hipStreamCaptureStatusInvalidated => CU_STREAM_CAPTURE_STATUS_INVALIDATED,
    }

    NODE_TYPES: hipGraphNodeType => CUgraphNodeType {
        hipGraphNodeTypeKernel => CU_GRAPH_NODE_TYPE_KERNEL,
        hipGraphNodeTypeMemcpy => CU_GRAPH_NODE_TYPE_MEMCPY,
        hipGraphNodeTypeMemset => CU_GRAPH_NODE_TYPE_MEMSET,
        hipGraphNodeTypeHost => CU_GRAPH_NODE_TYPE_HOST,
        hipGraphNodeTypeGraph => CU_GRAPH_NODE_TYPE_GRAPH,
        hipGraphNodeTypeEmpty => CU_GRAPH_NODE_TYPE_EMPTY,
        hipGraphNodeTypeWaitEvent => CU_GRAPH_NODE_TYPE_WAIT_EVENT,
        hipGraphNodeTypeEventRecord => CU_GRAPH_NODE_TYPE_EVENT_RECORD,
        hipGraphNodeTypeExtSemaphoreSignal => CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL,
        hipGraphNodeTypeExtSemaphoreWait => CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT,
        hipGraphNodeTypeMemAlloc => CU_GRAPH_NODE_TYPE_MEM_ALLOC,
        hipGraphNodeTypeMemFree => CU_GRAPH_NODE_TYPE_MEM_FREE,
        hipGraphNodeTypeBatchMemOp => CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
    }
}
