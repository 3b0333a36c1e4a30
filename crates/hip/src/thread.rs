//! What the calling thread may do, and the few helpers for living with other threads.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub(crate) use rocm_loader::__private::is_forked;

use crate::sys::hipStreamCaptureMode;
use crate::{Error, Result, result};

/// Why a thread must stay out of this crate for now.
#[derive(Clone, Copy)]
pub(crate) enum Restriction {
    Callback,
    Submit,
}

thread_local! {
    static RESTRICTION: Cell<Option<Restriction>> = const { Cell::new(None) };
    static IS_MID_CALL: Cell<bool> = const { Cell::new(false) };
}

/// Fails if this thread must not enter HIP or take a stream's lock.
#[inline]
pub(crate) fn check_unrestricted() -> Result<()> {
    match RESTRICTION.get() {
        None if is_forked() => Err(Error::Forked),
        None => Ok(()),
        Some(Restriction::Callback) => Err(Error::InCallback),
        Some(Restriction::Submit) => Err(Error::InSubmit),
    }
}

/// Whether [`check_unrestricted`] would pass.
#[inline]
pub(crate) fn is_unrestricted() -> bool {
    RESTRICTION.get().is_none() && !is_forked()
}

/// Fails if this thread must not enter HIP.
pub(crate) fn check_outside_callback() -> Result<()> {
    match RESTRICTION.get() {
        Some(Restriction::Callback) => Err(Error::InCallback),
        _ => Ok(()),
    }
}

/// Runs `body` with the calls of this crate failing.
#[inline(always)]
pub(crate) fn restricted<R>(restriction: Restriction, body: impl FnOnce() -> R) -> R {
    struct Restore(Option<Restriction>);
    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            RESTRICTION.set(self.0);
        }
    }
    let _restore = Restore(RESTRICTION.replace(Some(restriction)));
    body()
}

/// Runs `body`, in which foreign code may interrupt one of our calls: a destructor, or a `tracing` subscriber.
/// That code cannot begin a capture, which would swallow the fill of a buffer that is already allocated.
#[inline(never)]
pub(crate) fn mid_call<R>(body: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_MID_CALL.set(self.0);
        }
    }
    let _restore = Restore(IS_MID_CALL.replace(true));
    body()
}

/// Whether this thread is inside [`mid_call`].
pub(crate) fn is_mid_call() -> bool {
    IS_MID_CALL.get()
}

/// While it lives, this thread may allocate, free, query and wait without invalidating a capture,
/// whoever began it and in whatever mode.
pub(crate) struct Relaxed(hipStreamCaptureMode);

impl Relaxed {
    pub(crate) fn enter() -> Result<Self> {
        result::stream::exchange_capture_mode(hipStreamCaptureMode::hipStreamCaptureModeRelaxed)
            .map(Self)
    }
}

impl Drop for Relaxed {
    fn drop(&mut self) {
        // Cannot fail, since HIP itself returned this mode.
        let _ = result::stream::exchange_capture_mode(self.0);
    }
}

/// Runs `call` under [`Relaxed`].
pub(crate) fn relaxed<R>(call: impl FnOnce() -> Result<R>) -> Result<R> {
    let _relaxed = Relaxed::enter()?;
    call()
}

/// Locks `mutex` even if it is poisoned, for state that is consistent wherever a caller's code can panic.
#[inline(always)]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A number for the calling thread, above zero, that no other ever has. It works while the thread exits.
pub(crate) fn id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    thread_local! {
        static ID: u64 = NEXT.fetch_add(1, Ordering::Relaxed);
    }
    ID.with(|id| *id)
}

/// Sleeps until `done`. For rare collisions, where polling spares the common path a notification.
pub(crate) fn wait_until(mut done: impl FnMut() -> bool) {
    let mut pause = Duration::from_micros(10);
    while !done() {
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(1));
    }
}

/// One of HIP's handles, which unlike the pointer that it is may cross threads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct RawHandle<P>(pub(crate) P);

// SAFETY: only HIP dereferences a handle, in `unsafe` calls that each argue their own case.
unsafe impl<T> Send for RawHandle<*mut T> {}
// SAFETY: sharing gives out only copies of the pointer.
unsafe impl<T> Sync for RawHandle<*mut T> {}
