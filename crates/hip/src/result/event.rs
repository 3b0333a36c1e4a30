//! Events.

use std::ffi::c_uint;

use crate::Result;
use crate::sys::{self, hipEvent_t, hipStream_t};

wrap! { safe:
    #[doc(alias = "create_with_flags")]
    fn create(flags: c_uint) -> (event: hipEvent_t) = hipEventCreateWithFlags(&mut event, flags);
}

wrap! { unsafe:
    fn destroy(event: hipEvent_t) = hipEventDestroy(event);
    fn record(event: hipEvent_t, stream: hipStream_t) = hipEventRecord(event, stream);
    fn synchronize(event: hipEvent_t) = hipEventSynchronize(event);
    #[doc(alias = "elapsed")]
    fn elapsed_ms(start: hipEvent_t, end: hipEvent_t) -> (ms: f32) =
        hipEventElapsedTime(&mut ms, start, end);
}

/// Calls [`hipEventQuery`](sys::hipEventQuery): whether the event's work has finished.
///
/// # Errors
///
/// If the function cannot be loaded, or fails.
///
/// # Safety
///
/// `event` must be a live event.
pub unsafe fn query(event: hipEvent_t) -> Result<bool> {
    // SAFETY: the caller keeps the event alive.
    super::check_ready("hipEventQuery", unsafe { sys::hipEventQuery(event) })
}
