//! Copies that may be captured.

use std::ffi::c_void;

use super::recording::REPLACE;
use crate::fault::Fault;
use crate::order::permit::is_anyone_capturing;
use crate::sys::hipStream_t;
use crate::{HipVersion, Result, result};

/// A captured `hipMemcpyAsync` makes its node twice, and forgets the first. Seen in 7.2.4, and not in 6.4.3.
const LEAKS_A_NODE: Fault = Fault::since(HipVersion::new(7, 0));

/// Like [`copy_async`](result::memory::copy_async), but it leaks no memory if the stream is being captured.
///
/// # Errors
///
/// If HIP refuses the copy.
///
/// # Safety
///
/// Both addresses must be valid for `bytes` whenever the copy runs. The stream must be alive, and if it is
/// being captured, that must be by this thread.
#[inline]
pub unsafe fn queue_copy(
    dst: *mut c_void,
    src: *const c_void,
    bytes: usize,
    stream: hipStream_t,
) -> Result<()> {
    // SAFETY: the caller vouches for the addresses and the stream, and the nodes are that graph's.
    unsafe {
        if is_anyone_capturing()
            && !stream.is_null()
            && LEAKS_A_NODE.is_present()
            && let Some((graph, after)) = result::stream::active_capture(stream)?
        {
            let node = result::graph::add_copy(graph, &after, dst, src, bytes)?;
            return result::stream::update_capture_dependencies(stream, &[node], REPLACE.0 as _);
        }
        result::memory::copy_async(dst, src, bytes, stream)
    }
}
