//! Allocation, copies and fills.
//!
//! CUDA tells host from device memory by the address, so the direction of a copy goes unread.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr;

use cudarc::driver::sys::{
    self as cu, CUmemLocationType, CUmemorytype, CUpointer_attribute as Attribute,
};
use hip_sys::{
    hipError_t, hipExternalMemory_t, hipExternalMemoryBufferDesc, hipExternalMemoryHandleDesc,
    hipExternalMemoryHandleType, hipMemPool_t, hipMemPoolAttr, hipMemcpyKind, hipMemoryAdvise,
    hipMemoryType, hipPointerAttribute_t, hipStream_t,
};

use super::context;
use super::error::{Check, INVALID, Result, UNSUPPORTED};
use super::tables::{ADVICE, POOL_ATTRIBUTES};
use crate::export::put;

/// HIP's pinned memory is visible to every device, whatever the flags say.
const PINNED: c_uint = cu::CU_MEMHOSTALLOC_PORTABLE | cu::CU_MEMHOSTALLOC_DEVICEMAP;
const REGISTERED: c_uint = cu::CU_MEMHOSTREGISTER_PORTABLE | cu::CU_MEMHOSTREGISTER_DEVICEMAP;

/// To HIP, no bytes are a null pointer. To CUDA they are an error.
///
/// # Safety
///
/// `output` must be null or valid for a write.
unsafe fn allocate(
    output: *mut *mut c_void,
    bytes: usize,
    cuda: impl FnOnce() -> cu::CUresult,
) -> Result {
    // SAFETY: the caller's promise.
    unsafe { put::<_, hipError_t>(output, ptr::null_mut()) }?;
    if bytes == 0 { Ok(()) } else { cuda().check() }
}

fn location(device: c_int) -> cu::CUmemLocation {
    let (type_, id) = match device {
        hip_sys::hipCpuDeviceId => (CUmemLocationType::CU_MEM_LOCATION_TYPE_HOST, 0),
        _ => (CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE, device),
    };
    cu::CUmemLocation { type_, id }
}

/// Attributes of `address`. The memory type is zero if CUDA does not know it.
fn look_up<const N: usize>(address: *const c_void, mut asked: [Attribute; N]) -> [c_uint; N] {
    let mut values = [0; N];
    let mut outputs = values.each_mut().map(|value| ptr::from_mut(value).cast());
    let (asked, outputs) = (asked.as_mut_ptr(), outputs.as_mut_ptr());
    // SAFETY: no attribute that this file asks for is wider than an integer.
    let _ = unsafe { cu::cuPointerGetAttributes(N as c_uint, asked, outputs, address as _) };
    values
}

fn is_on_host(address: *const c_void) -> bool {
    let [kind] = look_up(address, [Attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE]);
    kind != CUmemorytype::CU_MEMORYTYPE_DEVICE as c_uint
}

fn describe(address: *const c_void) -> hipPointerAttribute_t {
    let asked = [
        Attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        Attribute::CU_POINTER_ATTRIBUTE_IS_MANAGED,
        Attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
    ];
    let [kind, is_managed, device] = look_up(address, asked);
    let (address, null) = (address.cast_mut(), ptr::null_mut());
    let (type_, on_device, on_host) = match kind {
        0 => (hipMemoryType::hipMemoryTypeUnregistered, null, null),
        _ if is_managed != 0 => (hipMemoryType::hipMemoryTypeManaged, address, address),
        _ if is_on_host(address) => (hipMemoryType::hipMemoryTypeHost, address, address),
        _ => (hipMemoryType::hipMemoryTypeDevice, address, null),
    };
    hipPointerAttribute_t {
        type_,
        device: device.cast_signed(),
        devicePointer: on_device,
        hostPointer: on_host,
        isManaged: is_managed.cast_signed(),
        allocationFlags: 0,
    }
}

/// Waits for `stream` if the copy is within host memory. CUDA would wait too, but holding a lock
/// that keeps other threads from creating an event, which HIP does not.
///
/// # Safety
///
/// `stream` must be alive.
unsafe fn wait_if_on_host(dst: *const c_void, src: *const c_void, stream: hipStream_t) -> Result {
    if !is_on_host(dst) || !is_on_host(src) {
        return Ok(());
    }
    let mut state = cu::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
    // In any other mode, waiting could invalidate another stream's capture.
    let mut mode = cu::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
    // SAFETY: the caller's promise; the outputs outlive the calls.
    unsafe {
        cu::cuStreamIsCapturing(stream.cast(), &mut state).check()?;
        if state != cu::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE {
            return Ok(());
        }
        cu::cuThreadExchangeStreamCaptureMode(&mut mode).check()?;
        let waited = cu::cuStreamSynchronize(stream.cast()).check();
        cu::cuThreadExchangeStreamCaptureMode(&mut mode).check()?;
        waited
    }
}

/// A copy of `height` rows of `width` bytes. Each side is an address and a pitch.
pub(super) fn rows(
    (dst, dst_pitch): (*mut c_void, usize),
    (src, src_pitch): (*const c_void, usize),
    width: usize,
    height: usize,
) -> cu::CUDA_MEMCPY3D {
    cu::CUDA_MEMCPY3D {
        srcXInBytes: 0,
        srcY: 0,
        srcZ: 0,
        srcLOD: 0,
        srcMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
        srcHost: ptr::null(),
        srcDevice: src as _,
        srcArray: ptr::null_mut(),
        reserved0: ptr::null_mut(),
        srcPitch: src_pitch,
        srcHeight: height,
        dstXInBytes: 0,
        dstY: 0,
        dstZ: 0,
        dstLOD: 0,
        dstMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
        dstHost: ptr::null_mut(),
        dstDevice: dst as _,
        dstArray: ptr::null_mut(),
        reserved1: ptr::null_mut(),
        dstPitch: dst_pitch,
        dstHeight: height,
        WidthInBytes: width,
        Height: height,
        Depth: 1,
    }
}

on_device! {
    fn hipMemGetInfo(free: *mut usize, total: *mut usize) { cu::cuMemGetInfo_v2(free, total).check() }
    fn hipMalloc(output: *mut *mut c_void, bytes: usize) {
        allocate(output, bytes, || cu::cuMemAlloc_v2(output.cast(), bytes))
    }
    fn hipMallocManaged(output: *mut *mut c_void, bytes: usize, flags: c_uint) {
        allocate(output, bytes, || cu::cuMemAllocManaged(output.cast(), bytes, flags))
    }
    fn hipFree(address: *mut c_void) {
        if address.is_null() { Ok(()) } else { cu::cuMemFree_v2(address as _).check() }
    }

    fn hipMallocAsync(output: *mut *mut c_void, bytes: usize, stream: hipStream_t) {
        allocate(output, bytes, || cu::cuMemAllocAsync(output.cast(), bytes, stream.cast()))
    }
    fn hipFreeAsync(address: *mut c_void, stream: hipStream_t) {
        cu::cuMemFreeAsync(address as _, stream.cast()).check()
    }
    fn hipDeviceGetMemPool(pool: *mut hipMemPool_t, device: c_int) {
        cu::cuDeviceGetMemPool(pool.cast(), device).check()
    }
    fn hipMemPoolGetAttribute(pool: hipMemPool_t, attribute: hipMemPoolAttr, value: *mut c_void) {
        let attribute = POOL_ATTRIBUTES.to_cuda(attribute).ok_or(UNSUPPORTED)?;
        cu::cuMemPoolGetAttribute(pool.cast(), attribute, value).check()
    }
    fn hipMemPoolSetAttribute(pool: hipMemPool_t, attribute: hipMemPoolAttr, value: *mut c_void) {
        let attribute = POOL_ATTRIBUTES.to_cuda(attribute).ok_or(UNSUPPORTED)?;
        cu::cuMemPoolSetAttribute(pool.cast(), attribute, value).check()
    }
    fn hipMemPoolTrimTo(pool: hipMemPool_t, keep: usize) {
        cu::cuMemPoolTrimTo(pool.cast(), keep).check()
    }

    fn hipHostMalloc(output: *mut *mut c_void, bytes: usize, flags: c_uint) {
        let flags = PINNED | flags & hip_sys::hipHostMallocWriteCombined;
        allocate(output, bytes, || cu::cuMemHostAlloc(output, bytes, flags))
    }
    fn hipHostFree(address: *mut c_void) {
        if address.is_null() { Ok(()) } else { cu::cuMemFreeHost(address).check() }
    }
    fn hipHostRegister(address: *mut c_void, bytes: usize, flags: c_uint) {
        let kept = hip_sys::hipHostRegisterIoMemory | hip_sys::hipHostRegisterReadOnly;
        cu::cuMemHostRegister_v2(address, bytes, REGISTERED | flags & kept).check()
    }
    fn hipHostUnregister(address: *mut c_void) { cu::cuMemHostUnregister(address).check() }
    fn hipHostGetDevicePointer(output: *mut *mut c_void, host: *mut c_void, flags: c_uint) {
        cu::cuMemHostGetDevicePointer_v2(output.cast(), host, flags).check()
    }
    fn hipPointerGetAttributes(output: *mut hipPointerAttribute_t, address: *const c_void) {
        put(output, describe(address))
    }

    fn hipStreamAttachMemAsync(stream: hipStream_t, address: *mut c_void, bytes: usize, flags: c_uint) {
        cu::cuStreamAttachMemAsync(stream.cast(), address as _, bytes, flags).check()
    }
    fn hipMemPrefetchAsync(address: *const c_void, bytes: usize, device: c_int, stream: hipStream_t) {
        cu::cuMemPrefetchAsync_v2(address as _, bytes, location(device), 0, stream.cast()).check()
    }
    fn hipMemAdvise(address: *const c_void, bytes: usize, advice: hipMemoryAdvise, device: c_int) {
        let advice = ADVICE.to_cuda(advice).ok_or(UNSUPPORTED)?;
        cu::cuMemAdvise_v2(address as _, bytes, advice, location(device)).check()
    }

    fn hipMemcpy(dst: *mut c_void, src: *const c_void, bytes: usize, _direction: hipMemcpyKind) {
        cu::cuMemcpy(dst as _, src as _, bytes).check()?;
        // CUDA may return once it has staged the data, and HIP may not.
        cu::cuStreamSynchronize(ptr::null_mut()).check()
    }
    fn hipMemcpyAsync(
        dst: *mut c_void, src: *const c_void, bytes: usize, _direction: hipMemcpyKind,
        stream: hipStream_t,
    ) {
        wait_if_on_host(dst, src, stream)?;
        cu::cuMemcpyAsync(dst as _, src as _, bytes, stream.cast()).check()
    }
    fn hipMemcpyPeerAsync(
        dst: *mut c_void, dst_device: c_int, src: *const c_void, src_device: c_int, bytes: usize,
        stream: hipStream_t,
    ) {
        let (to, from) = (context::primary(dst_device)?, context::primary(src_device)?);
        cu::cuMemcpyPeerAsync(dst as _, to, src as _, from, bytes, stream.cast()).check()
    }
    fn hipMemcpy2DAsync(
        dst: *mut c_void, dst_pitch: usize, src: *const c_void, src_pitch: usize, width: usize,
        height: usize, _direction: hipMemcpyKind, stream: hipStream_t,
    ) {
        wait_if_on_host(dst, src, stream)?;
        let copy = rows((dst, dst_pitch), (src, src_pitch), width, height);
        cu::cuMemcpy3DAsync_v2(&copy, stream.cast()).check()
    }
    fn hipMemsetAsync(dst: *mut c_void, value: c_int, bytes: usize, stream: hipStream_t) {
        cu::cuMemsetD8Async(dst as _, value as u8, bytes, stream.cast()).check()
    }
    fn hipMemsetD8Async(dst: *mut c_void, value: u8, count: usize, stream: hipStream_t) {
        cu::cuMemsetD8Async(dst as _, value, count, stream.cast()).check()
    }
    fn hipMemsetD16Async(dst: *mut c_void, value: u16, count: usize, stream: hipStream_t) {
        cu::cuMemsetD16Async(dst as _, value, count, stream.cast()).check()
    }
    fn hipMemsetD32Async(dst: *mut c_void, value: c_int, count: usize, stream: hipStream_t) {
        cu::cuMemsetD32Async(dst as _, value.cast_unsigned(), count, stream.cast()).check()
    }

    fn hipImportExternalMemory(
        memory: *mut hipExternalMemory_t, description: *const hipExternalMemoryHandleDesc,
    ) {
        let hip = description.as_ref().ok_or(INVALID)?;
        if hip.type_ != hipExternalMemoryHandleType::hipExternalMemoryHandleTypeOpaqueFd {
            return Err(UNSUPPORTED);
        }
        let mut cuda = cu::CUDA_EXTERNAL_MEMORY_HANDLE_DESC {
            type_: cu::CUexternalMemoryHandleType::CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD,
            handle: std::mem::zeroed(),
            size: hip.size,
            flags: hip.flags,
            reserved: [0; 16],
        };
        cuda.handle.fd = hip.handle.fd;
        cu::cuImportExternalMemory(memory.cast(), &cuda).check()
    }
    fn hipExternalMemoryGetMappedBuffer(
        output: *mut *mut c_void, memory: hipExternalMemory_t,
        description: *const hipExternalMemoryBufferDesc,
    ) {
        let &hipExternalMemoryBufferDesc { offset, size, flags, .. } =
            description.as_ref().ok_or(INVALID)?;
        let cuda = cu::CUDA_EXTERNAL_MEMORY_BUFFER_DESC { offset, size, flags, reserved: [0; 16] };
        cu::cuExternalMemoryGetMappedBuffer(output.cast(), memory.cast(), &cuda).check()
    }
    fn hipDestroyExternalMemory(memory: hipExternalMemory_t) {
        cu::cuDestroyExternalMemory(memory.cast()).check()
    }
}
