//! Streams, their capture, and events.

use std::ffi::{c_int, c_uint, c_ulonglong, c_void};
use std::ptr;

use cudarc::driver::sys as cu;
use hip_sys::{
    hipEvent_t, hipGraph_t, hipGraphNode_t, hipHostFn_t, hipStream_t, hipStreamCaptureMode,
    hipStreamCaptureStatus,
};

use super::error::{Check, INVALID, UNSUPPORTED};
use super::tables::{CAPTURE_MODES, CAPTURE_STATES};
use crate::export::put;

/// How far an AMD GPU flushes its caches at an event. CUDA always does the most that these ask.
const FENCE_FLAGS: c_uint = hip_sys::hipEventDisableSystemFence
    | hip_sys::hipEventReleaseToDevice
    | hip_sys::hipEventReleaseToSystem;

on_device! {
    fn hipStreamCreate(stream: *mut hipStream_t) { cu::cuStreamCreate(stream.cast(), 0).check() }
    fn hipStreamCreateWithFlags(stream: *mut hipStream_t, flags: c_uint) {
        cu::cuStreamCreate(stream.cast(), flags).check()
    }
    fn hipStreamCreateWithPriority(stream: *mut hipStream_t, flags: c_uint, priority: c_int) {
        cu::cuStreamCreateWithPriority(stream.cast(), flags, priority).check()
    }
    fn hipStreamDestroy(stream: hipStream_t) { cu::cuStreamDestroy_v2(stream.cast()).check() }
    fn hipStreamSynchronize(stream: hipStream_t) { cu::cuStreamSynchronize(stream.cast()).check() }
    fn hipStreamQuery(stream: hipStream_t) { cu::cuStreamQuery(stream.cast()).check() }
    fn hipStreamGetFlags(stream: hipStream_t, flags: *mut c_uint) {
        cu::cuStreamGetFlags(stream.cast(), flags).check()
    }
    fn hipStreamGetPriority(stream: hipStream_t, priority: *mut c_int) {
        cu::cuStreamGetPriority(stream.cast(), priority).check()
    }
    fn hipStreamGetDevice(stream: hipStream_t, device: *mut c_int) {
        cu::cuStreamGetDevice(stream.cast(), device).check()
    }
    fn hipStreamWaitEvent(stream: hipStream_t, event: hipEvent_t, flags: c_uint) {
        cu::cuStreamWaitEvent(stream.cast(), event.cast(), flags).check()
    }
    fn hipStreamWaitValue32(
        stream: hipStream_t, address: *mut c_void, value: u32, flags: c_uint, mask: u32,
    ) {
        if mask != u32::MAX {
            return Err(UNSUPPORTED);
        }
        cu::cuStreamWaitValue32_v2(stream.cast(), address as _, value, flags).check()
    }
    fn hipStreamWaitValue64(
        stream: hipStream_t, address: *mut c_void, value: u64, flags: c_uint, mask: u64,
    ) {
        if mask != u64::MAX {
            return Err(UNSUPPORTED);
        }
        cu::cuStreamWaitValue64_v2(stream.cast(), address as _, value, flags).check()
    }
    fn hipStreamWriteValue32(stream: hipStream_t, address: *mut c_void, value: u32, _flags: c_uint) {
        cu::cuStreamWriteValue32_v2(stream.cast(), address as _, value, 0).check()
    }
    fn hipStreamWriteValue64(stream: hipStream_t, address: *mut c_void, value: u64, _flags: c_uint) {
        cu::cuStreamWriteValue64_v2(stream.cast(), address as _, value, 0).check()
    }
    fn hipLaunchHostFunc(stream: hipStream_t, function: hipHostFn_t, data: *mut c_void) {
        cu::cuLaunchHostFunc(stream.cast(), function, data).check()
    }

    fn hipStreamBeginCapture(stream: hipStream_t, mode: hipStreamCaptureMode) {
        let mode = CAPTURE_MODES.to_cuda(mode).ok_or(INVALID)?;
        cu::cuStreamBeginCapture_v2(stream.cast(), mode).check()
    }
    fn hipStreamEndCapture(stream: hipStream_t, graph: *mut hipGraph_t) {
        cu::cuStreamEndCapture(stream.cast(), graph.cast()).check()
    }
    fn hipStreamIsCapturing(stream: hipStream_t, state: *mut hipStreamCaptureStatus) {
        let mut cuda = cu::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
        cu::cuStreamIsCapturing(stream.cast(), &mut cuda).check()?;
        put(state, CAPTURE_STATES.to_hip(cuda).ok_or(UNSUPPORTED)?)
    }
    fn hipStreamGetCaptureInfo_v2(
        stream: hipStream_t, state: *mut hipStreamCaptureStatus, id: *mut c_ulonglong,
        graph: *mut hipGraph_t, nodes: *mut *const hipGraphNode_t, len: *mut usize,
    ) {
        let mut cuda = cu::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
        // HIP has no data on edges, but CUDA fails rather than leave out any that it has.
        let mut edges = ptr::null();
        let edges = if nodes.is_null() { ptr::null_mut() } else { &raw mut edges };
        cu::cuStreamGetCaptureInfo_v3(
            stream.cast(), &mut cuda, id.cast(), graph.cast(), nodes.cast(), edges, len,
        ).check()?;
        put(state, CAPTURE_STATES.to_hip(cuda).ok_or(UNSUPPORTED)?)
    }
    fn hipStreamUpdateCaptureDependencies(
        stream: hipStream_t, nodes: *mut hipGraphNode_t, len: usize, flags: c_uint,
    ) {
        cu::cuStreamUpdateCaptureDependencies_v2(stream.cast(), nodes.cast(), ptr::null(), len, flags)
            .check()
    }
    fn hipThreadExchangeStreamCaptureMode(mode: *mut hipStreamCaptureMode) {
        let mut cuda = mode.as_ref().and_then(|mode| CAPTURE_MODES.to_cuda(*mode)).ok_or(INVALID)?;
        cu::cuThreadExchangeStreamCaptureMode(&mut cuda).check()?;
        put(mode, CAPTURE_MODES.to_hip(cuda).ok_or(UNSUPPORTED)?)
    }

    fn hipEventCreate(event: *mut hipEvent_t) { cu::cuEventCreate(event.cast(), 0).check() }
    fn hipEventCreateWithFlags(event: *mut hipEvent_t, flags: c_uint) {
        cu::cuEventCreate(event.cast(), flags & !FENCE_FLAGS).check()
    }
    fn hipEventDestroy(event: hipEvent_t) { cu::cuEventDestroy_v2(event.cast()).check() }
    fn hipEventRecord(event: hipEvent_t, stream: hipStream_t) {
        cu::cuEventRecord(event.cast(), stream.cast()).check()
    }
    fn hipEventQuery(event: hipEvent_t) { cu::cuEventQuery(event.cast()).check() }
    fn hipEventSynchronize(event: hipEvent_t) { cu::cuEventSynchronize(event.cast()).check() }
    fn hipEventElapsedTime(ms: *mut f32, start: hipEvent_t, end: hipEvent_t) {
        cu::cuEventElapsedTime_v2(ms, start.cast(), end.cast()).check()
    }
}
