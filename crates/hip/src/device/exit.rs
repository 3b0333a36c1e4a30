//! Brings a device to rest before HIP's destructors run.
//!
//! It takes none of our locks, which the threads that the exit has stopped may hold.

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::thread::wait_until;
use crate::{Result, result, sys};

/// Waits for the device, and then for HIP's callback thread. That tidies up after finished work some time
/// later, and crashes if HIP is gone by then.
pub(super) fn settle(device: c_int) -> Result<()> {
    static HAS_CAUGHT_UP: AtomicBool = AtomicBool::new(false);
    extern "C" fn note(_: *mut c_void) {
        HAS_CAUGHT_UP.store(true, Release);
    }

    result::device::set_current(device)?;
    result::device::synchronize()?;
    HAS_CAUGHT_UP.store(false, Release);
    let stream = result::stream::create(sys::hipStreamNonBlocking, 0)?;
    // SAFETY: the stream is new and is never destroyed, and the callback reads no argument.
    unsafe { result::stream::launch_host_fn(stream, Some(note), std::ptr::null_mut()) }?;
    // Being woken by that thread could take its processor away just before it has finished.
    wait_until(|| HAS_CAUGHT_UP.load(Acquire));
    result::device::synchronize()
}
