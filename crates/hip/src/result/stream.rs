//! Streams and their capture.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr;

use crate::Result;
use crate::sys::{
    self, hipEvent_t, hipGraph_t, hipGraphNode_t, hipHostFn_t, hipStream_t, hipStreamCaptureMode,
    hipStreamCaptureStatus,
};

wrap! { safe:
    #[doc(alias = "create_with_priority")]
    fn create(flags: c_uint, priority: c_int) -> (stream: hipStream_t) =
        hipStreamCreateWithPriority(&mut stream, flags, priority);
}

wrap! { unsafe:
    fn destroy(stream: hipStream_t) = hipStreamDestroy(stream);
    fn synchronize(stream: hipStream_t) = hipStreamSynchronize(stream);
    fn wait_event(stream: hipStream_t, event: hipEvent_t) = hipStreamWaitEvent(stream, event, 0);
    #[doc(alias = "get_priority")]
    fn priority(stream: hipStream_t) -> (priority: c_int) =
        hipStreamGetPriority(stream, &mut priority);
    fn device(stream: hipStream_t) -> (device: c_int) = hipStreamGetDevice(stream, &mut device);
    fn launch_host_fn(stream: hipStream_t, function: hipHostFn_t, data: *mut c_void) =
        hipLaunchHostFunc(stream, function, data);
    fn begin_capture(stream: hipStream_t, mode: hipStreamCaptureMode) =
        hipStreamBeginCapture(stream, mode);
    fn end_capture(stream: hipStream_t) -> (graph: hipGraph_t) =
        hipStreamEndCapture(stream, &mut graph);
    #[doc(alias = "is_capturing")]
    fn capture_status(stream: hipStream_t) -> (status: hipStreamCaptureStatus) =
        hipStreamIsCapturing(stream, &mut status);
    fn update_capture_dependencies(stream: hipStream_t, nodes: &[hipGraphNode_t], flags: c_uint) =
        hipStreamUpdateCaptureDependencies(stream, super::graph::list(nodes).cast_mut(), nodes.len(), flags);
}

/// Calls [`hipStreamQuery`](sys::hipStreamQuery): whether the stream's work has finished.
///
/// # Errors
///
/// If the function cannot be loaded, or fails.
///
/// # Safety
///
/// `stream` must be a live stream.
pub unsafe fn query(stream: hipStream_t) -> Result<bool> {
    // SAFETY: the caller keeps the stream alive.
    super::check_ready("hipStreamQuery", unsafe { sys::hipStreamQuery(stream) })
}

/// Sets this thread's capture mode, and returns the previous one.
///
/// # Errors
///
/// If the function cannot be loaded, or fails.
pub fn exchange_capture_mode(mut mode: hipStreamCaptureMode) -> Result<hipStreamCaptureMode> {
    // SAFETY: `mode` outlives the call.
    let status = unsafe { sys::hipThreadExchangeStreamCaptureMode(&mut mode) };
    super::check("hipThreadExchangeStreamCaptureMode", status).map(|()| mode)
}

/// The nodes that the next operation captured on `stream` will depend on.
///
/// # Errors
///
/// If the function cannot be loaded, or fails.
///
/// # Safety
///
/// `stream` must be a live stream that no other thread is using.
pub unsafe fn capture_dependencies(stream: hipStream_t) -> Result<Vec<hipGraphNode_t>> {
    // SAFETY: the conditions are the same.
    Ok(unsafe { active_capture(stream) }?
        .map(|(_, nodes)| nodes)
        .unwrap_or_default())
}

/// The graph that `stream` is being captured into, unless that has been invalidated, and the stream's
/// [dependencies](capture_dependencies).
pub(crate) unsafe fn active_capture(
    stream: hipStream_t,
) -> Result<Option<(hipGraph_t, Vec<hipGraphNode_t>)>> {
    let mut state = hipStreamCaptureStatus::hipStreamCaptureStatusNone;
    let (mut id, mut graph, mut nodes, mut len) = (0, ptr::null_mut(), ptr::null(), 0);
    // SAFETY: the caller keeps the stream alive, and the outputs outlive the call.
    let status = unsafe {
        sys::hipStreamGetCaptureInfo_v2(
            stream, &mut state, &mut id, &mut graph, &mut nodes, &mut len,
        )
    };
    super::check("hipStreamGetCaptureInfo_v2", status)?;
    if state != hipStreamCaptureStatus::hipStreamCaptureStatusActive {
        return Ok(None);
    }
    if nodes.is_null() {
        return Ok(Some((graph, Vec::new())));
    }
    // SAFETY: the list stays valid until the next call on the stream.
    let nodes = unsafe { std::slice::from_raw_parts(nodes, len) };
    Ok(Some((graph, nodes.to_vec())))
}
