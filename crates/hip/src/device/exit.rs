//! Brings a device to rest before HIP's destructors run.
//!
//! It takes none of our locks, which the threads that the exit has stopped may hold.

use std::ffi::{c_int, c_void};
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::thread::wait_until;
use crate::{result, sys};

/// `hsa_amd_async_function`, which runs a function on HIP's callback thread. HSA is the runtime below HIP.
type RunOnCallbackThread = unsafe extern "C" fn(extern "C" fn(*mut c_void), *mut c_void) -> c_int;

/// HSA may take a new function ahead of finished work, and then turns to that work.
const ROUNDS: usize = 3;

/// Waits for the device, and then for HIP's callback thread. Returns whether both are at rest.
///
/// That thread tidies up after finished work some time later, and crashes if HIP is gone by then. A callback
/// queued through HIP cannot show that it has caught up, as that is more work to tidy up after.
pub(super) fn settle(device: c_int) -> bool {
    let is_idle = result::device::set_current(device).and_then(|()| result::device::synchronize());
    is_idle.is_ok() && run_on_callback_thread().is_none_or(|run| (0..ROUNDS).all(|_| visit(run)))
}

/// `None` for a HIP that is not built on HSA, and so has no such thread.
fn run_on_callback_thread() -> Option<RunOnCallbackThread> {
    let address = sys::library().ok()?.address("hsa_amd_async_function")?;
    // SAFETY: `hsa_ext_amd.h` declares it so, and the library is never unloaded.
    Some(unsafe { std::mem::transmute::<NonNull<c_void>, RunOnCallbackThread>(address) })
}

/// Waits until the callback thread is between two of HIP's handlers.
fn visit(run: RunOnCallbackThread) -> bool {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    extern "C" fn note(_: *mut c_void) {
        HAS_RUN.store(true, Release);
    }

    HAS_RUN.store(false, Release);
    // SAFETY: HIP has started HSA, and the function reads no argument.
    let is_queued = unsafe { run(note, ptr::null_mut()) } == 0;
    wait_until(|| !is_queued || HAS_RUN.load(Acquire));
    is_queued
}
