//! Keeps calls into ROCm apart from the two events that pull its state from under them.
//!
//! `exit` destroys the libraries' static objects while other threads go on running. The child of a
//! `fork` inherits those objects, but none of the threads that serve them or hold their locks.
//!
//! Every call therefore runs inside a [`Call`], which marks its thread as busy and then reads
//! [`STATE`]. Exit sets the state and then waits until no thread is busy, so each call either
//! finishes first or is refused. A fork sets the state in the child.
//!
//! Only glibc is served. Windows has no `fork`, and stops the other threads before it tears down.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod exit;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod fork;
mod threads;

use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{MutexGuard, OnceLock};

use self::threads::Busy;
use crate::components::{HIP, HIPRTC};
use crate::{Component, LoadError, LoadErrorKind};

/// A set of the flags below, empty in a process that may use ROCm.
static STATE: AtomicU8 = AtomicU8::new(0);
const EXITING: u8 = 1;
/// This is the child of a process that had started HIP. The compiler still works.
const FORKED_AFTER_HIP: u8 = 2;
/// This is the child of a process in which another thread was inside ROCm, perhaps with a lock.
const FORKED_IN_A_CALL: u8 = 4;

static HAS_HIP_STARTED: AtomicBool = AtomicBool::new(false);
static SKIPS_DESTRUCTORS: AtomicBool = AtomicBool::new(false);
static SETTLE: OnceLock<fn() -> bool> = OnceLock::new();

/// Holds back the process's exit while this thread is inside ROCm. Calls may nest.
#[derive(Debug)]
#[must_use = "the call ends when this is dropped"]
pub struct Call {
    _busy: Busy,
    may_add_destructors: bool,
    /// Like a lock's guard, it must be dropped on the thread that made it.
    _on_one_thread: PhantomData<MutexGuard<'static, ()>>,
}

impl Call {
    /// Begins a call into `component`, or a stretch of calls between which its own threads work.
    ///
    /// # Errors
    ///
    /// If the process is exiting, or has lost ROCm in a `fork`.
    #[inline(always)]
    pub fn enter(component: &'static Component) -> Result<Self, LoadError> {
        Ok(Self::new(Self::mark(component)?, false))
    }

    #[inline(always)]
    fn mark(component: &Component) -> Result<Busy, LoadError> {
        let busy = Busy::mark();
        if STATE.load(Relaxed) != 0 {
            return admit(busy, component);
        }
        Ok(busy)
    }

    #[inline(always)]
    fn new(busy: Busy, may_add_destructors: bool) -> Self {
        Self {
            _busy: busy,
            may_add_destructors,
            _on_one_thread: PhantomData,
        }
    }

    /// Like [`Self::enter`], for a function that has a flag of its own in `was_called`.
    ///
    /// # Errors
    ///
    /// As [`Self::enter`].
    #[inline(always)]
    pub fn enter_function(
        component: &'static Component,
        was_called: &AtomicBool,
    ) -> Result<Self, LoadError> {
        let busy = Self::mark(component)?;
        let is_first = !was_called.load(Relaxed);
        if is_first {
            note_first_call(component, was_called);
        }
        Ok(Self::new(busy, is_first))
    }

    /// Says that the call may construct static objects, whose destructors exit must not run first.
    #[inline]
    pub(crate) fn reaches_new_code(&mut self) {
        self.may_add_destructors = true;
    }
}

impl Drop for Call {
    #[inline(always)]
    fn drop(&mut self) {
        if self.may_add_destructors {
            renew_handlers();
        }
    }
}

#[cold]
fn note_first_call(component: &Component, was_called: &AtomicBool) {
    was_called.store(true, Relaxed);
    HAS_HIP_STARTED.fetch_or(*component == HIP, Relaxed);
}

/// Decides on a call in a process that is exiting or was forked.
#[cold]
fn admit(busy: Busy, component: &Component) -> Result<Busy, LoadError> {
    let state = STATE.load(Relaxed);
    if state & FORKED_IN_A_CALL != 0 || (state & FORKED_AFTER_HIP != 0 && *component != HIPRTC) {
        let message = format!(
            "{component} cannot be used in the child of a `fork` that came after ROCm's first use; \
             fork before that, or start the child with `exec`"
        );
        return Err(LoadError::new(LoadErrorKind::Forked, message));
    }
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if state & EXITING != 0 && !busy.is_nested() && !exit::admits(component) {
        drop(busy);
        exit::stand_by();
        let message = format!("{component} cannot be used, as the process is exiting");
        return Err(LoadError::new(LoadErrorKind::Exiting, message));
    }
    Ok(busy)
}

/// Makes sure that `exit` and `fork` call us, and `exit` before any destructor of ROCm's so far.
#[cold]
pub(crate) fn renew_handlers() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        fork::watch();
        exit::move_ahead();
    }
}

/// Whether this is the child of a `fork` that cannot use HIP, in which any lock may be held for good.
#[inline]
pub fn is_forked() -> bool {
    STATE.load(Relaxed) & (FORKED_AFTER_HIP | FORKED_IN_A_CALL) != 0
}

/// Whether the process is exiting, so that only the exiting thread's calls go through.
pub fn is_exiting() -> bool {
    STATE.load(Relaxed) & EXITING != 0
}

/// Has the exit run `settle`, on a thread of its own, once no other thread is inside ROCm. It should
/// wait for the devices, and return whether they are fit for ROCm's destructors.
pub fn settle_at_exit(settle: fn() -> bool) {
    SETTLE.get_or_init(|| settle);
}

/// Has the process end without ROCm's destructors, for a library that has left threads of its own
/// running which need the destroyed objects. Call it inside a [`Call`], so that no exit can miss it.
pub fn skip_destructors_at_exit() {
    SKIPS_DESTRUCTORS.store(true, SeqCst);
}
