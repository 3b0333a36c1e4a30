//! What the child of a `fork` may still use.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{FORKED_AFTER_HIP, FORKED_IN_A_CALL, HAS_HIP_STARTED, STATE, threads};

pub(super) fn watch() {
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.swap(true, Relaxed) {
        // SAFETY: the handler touches only atomics and a plain thread-local, as such a child may.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
}

extern "C" fn in_child() {
    if HAS_HIP_STARTED.load(Relaxed) {
        STATE.fetch_or(FORKED_AFTER_HIP, Relaxed);
    }
    if threads::is_another_busy() {
        STATE.fetch_or(FORKED_IN_A_CALL, Relaxed);
    }
}
