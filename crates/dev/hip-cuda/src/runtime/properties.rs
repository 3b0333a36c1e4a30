//! What a device is and can do.

use std::ffi::{c_char, c_int};

use cudarc::driver::sys as cu;
use hip_sys::{hipDeviceAttribute_t, hipDeviceProp_tR0600, hipError_t};

use super::context;
use super::error::{Check, Result, UNSUPPORTED};
use super::tables::DEVICE_ATTRIBUTES;
use crate::export::put;

export! { hip_sys -> hipError_t, after context::devices();
    fn hipDeviceGetAttribute(value: *mut c_int, which: hipDeviceAttribute_t, device: c_int) {
        put(value, attribute(which, device)?)
    }
    fn hipGetDevicePropertiesR0600(output: *mut hipDeviceProp_tR0600, device: c_int) {
        put(output, properties(device)?)
    }
}

pub(super) fn attribute(which: hipDeviceAttribute_t, device: c_int) -> Result<c_int> {
    context::slot(device)?;
    let which = DEVICE_ATTRIBUTES.to_cuda(which).ok_or(UNSUPPORTED)?;
    let mut value = 0;
    // SAFETY: the driver is loaded, and the output outlives the call.
    unsafe { cu::cuDeviceGetAttribute(&mut value, which, device) }.check()?;
    Ok(value)
}

fn properties(device: c_int) -> Result<hipDeviceProp_tR0600> {
    let mut all = hipDeviceProp_tR0600::default();
    macro_rules! fill {
        ($($field:ident $([$index:literal])? = $attribute:ident,)*) => {$(
            all.$field $([$index])? = attribute(hipDeviceAttribute_t::$attribute, device)? as _;
        )*};
    }
    fill! {
        major = hipDeviceAttributeComputeCapabilityMajor,
        minor = hipDeviceAttributeComputeCapabilityMinor,
        multiProcessorCount = hipDeviceAttributeMultiprocessorCount,
        warpSize = hipDeviceAttributeWarpSize,
        clockRate = hipDeviceAttributeClockRate,
        maxThreadsPerBlock = hipDeviceAttributeMaxThreadsPerBlock,
        maxThreadsPerMultiProcessor = hipDeviceAttributeMaxThreadsPerMultiProcessor,
        maxBlocksPerMultiProcessor = hipDeviceAttributeMaxBlocksPerMultiProcessor,
        maxThreadsDim[0] = hipDeviceAttributeMaxBlockDimX,
        maxThreadsDim[1] = hipDeviceAttributeMaxBlockDimY,
        maxThreadsDim[2] = hipDeviceAttributeMaxBlockDimZ,
        maxGridSize[0] = hipDeviceAttributeMaxGridDimX,
        maxGridSize[1] = hipDeviceAttributeMaxGridDimY,
        maxGridSize[2] = hipDeviceAttributeMaxGridDimZ,
        regsPerBlock = hipDeviceAttributeMaxRegistersPerBlock,
        regsPerMultiprocessor = hipDeviceAttributeMaxRegistersPerMultiprocessor,
        sharedMemPerBlock = hipDeviceAttributeMaxSharedMemoryPerBlock,
        sharedMemPerBlockOptin = hipDeviceAttributeSharedMemPerBlockOptin,
        sharedMemPerMultiprocessor = hipDeviceAttributeMaxSharedMemoryPerMultiprocessor,
        maxSharedMemoryPerMultiProcessor = hipDeviceAttributeMaxSharedMemoryPerMultiprocessor,
        reservedSharedMemPerBlock = hipDeviceAttributeReservedSharedMemPerBlock,
        totalConstMem = hipDeviceAttributeTotalConstantMemory,
        l2CacheSize = hipDeviceAttributeL2CacheSize,
        memPitch = hipDeviceAttributeMaxPitch,
        memoryBusWidth = hipDeviceAttributeMemoryBusWidth,
        memoryClockRate = hipDeviceAttributeMemoryClockRate,
        ECCEnabled = hipDeviceAttributeEccEnabled,
        integrated = hipDeviceAttributeIntegrated,
        asyncEngineCount = hipDeviceAttributeAsyncEngineCount,
        canMapHostMemory = hipDeviceAttributeCanMapHostMemory,
        computeMode = hipDeviceAttributeComputeMode,
        concurrentKernels = hipDeviceAttributeConcurrentKernels,
        concurrentManagedAccess = hipDeviceAttributeConcurrentManagedAccess,
        cooperativeLaunch = hipDeviceAttributeCooperativeLaunch,
        hostRegisterSupported = hipDeviceAttributeHostRegisterSupported,
        managedMemory = hipDeviceAttributeManagedMemory,
        memoryPoolsSupported = hipDeviceAttributeMemoryPoolsSupported,
        pageableMemoryAccess = hipDeviceAttributePageableMemoryAccess,
        streamPrioritiesSupported = hipDeviceAttributeStreamPrioritiesSupported,
        unifiedAddressing = hipDeviceAttributeUnifiedAddressing,
        pciBusID = hipDeviceAttributePciBusId,
        pciDeviceID = hipDeviceAttributePciDeviceId,
        pciDomainID = hipDeviceAttributePciDomainId,
    }
    // SAFETY: each output has the size given, or that of CUDA's type: a UUID is 16 bytes to both.
    unsafe {
        cu::cuDeviceGetName(all.name.as_mut_ptr(), all.name.len() as c_int, device).check()?;
        cu::cuDeviceGetUuid_v2((&raw mut all.uuid).cast(), device).check()?;
        cu::cuDeviceTotalMem_v2(&mut all.totalGlobalMem, device).check()?;
    }
    let target = format!("sm_{}{}", all.major, all.minor);
    for (slot, byte) in all.gcnArchName.iter_mut().zip(target.bytes()) {
        *slot = byte as c_char;
    }
    Ok(all)
}
