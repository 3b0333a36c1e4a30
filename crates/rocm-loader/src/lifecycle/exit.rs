//! What happens when the process exits.
//!
//! [`close`] refuses new calls, and waits for the running ones and then for the devices. If they do
//! not settle, ROCm's destructors would crash or hang, so the process leaves without them. It also
//! does if a crate has [asked for that](super::skip_destructors_at_exit).
//!
//! It must run before those destructors. glibc first destroys the exiting thread's locals, and then
//! runs the exit handlers, newest first. So the main thread has a local that closes. For an exit from
//! any other thread there is a handler, which moves ahead whenever ROCm may have added its own.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::{OnceLock, mpsc};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use super::{EXITING, SETTLE, SKIPS_DESTRUCTORS, STATE, is_forked, threads};
use crate::Component;
use crate::components::HIPRTC;

/// How long exit waits for the other threads and the devices together.
const PATIENCE: Duration = Duration::from_secs(5);
/// How long after that a refused thread waits for the process to end.
const STAND_BY: Duration = Duration::from_secs(1);

static CLOSED_AT: OnceLock<Instant> = OnceLock::new();

thread_local! {
    /// This thread is ending the process, so its calls do not race with the destructors.
    static IS_CLOSING: Cell<bool> = const { Cell::new(false) };
    /// The handler is being run only to take it off the list.
    static IS_MOVING: Cell<bool> = const { Cell::new(false) };
}

unsafe extern "C" {
    /// What the exit handlers of this program or shared library are registered under.
    static __dso_handle: *mut c_void;
    fn __cxa_atexit(
        handler: extern "C" fn(*mut c_void),
        _: *mut c_void,
        owner: *mut c_void,
    ) -> c_int;
    /// Runs the handlers of `owner`, and takes them off the list.
    fn __cxa_finalize(owner: *mut c_void);
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), _: *mut c_void) -> c_int;
}

/// Whether this thread may call `component` during the exit. The program's own handlers may, except
/// for the compiler, whose destructors can have run before any of them.
pub(super) fn admits(component: &Component) -> bool {
    IS_CLOSING.get() && *component != HIPRTC
}

/// Holds a refused thread, which could only panic or run destructors beside ROCm's. The process has
/// usually ended by the time that it would return, unless an exit handler is waiting for the thread.
pub(super) fn stand_by() {
    let is_due = || CLOSED_AT.get().is_some_and(|at| at.elapsed() >= STAND_BY);
    while !IS_CLOSING.get() && !is_due() {
        thread::sleep(Duration::from_millis(10));
    }
}

/// Makes our exit handler the newest.
pub(super) fn move_ahead() {
    static IS_LOCKED: AtomicBool = AtomicBool::new(false);
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    extern "C" fn handler(_: *mut c_void) {
        if !IS_MOVING.get() {
            close();
        }
    }

    // Whoever holds the lock is about to do the same.
    if STATE.load(Relaxed) & EXITING != 0 || IS_LOCKED.swap(true, Acquire) {
        return;
    }
    let owner = |flag: &'static AtomicBool| flag.as_ptr().cast();
    // SAFETY: the handler stays loaded, and may run on any thread. No other has these owners.
    unsafe {
        if !IS_REGISTERED.swap(true, Relaxed) {
            // This one never moves, so there is a handler while the other is off the list.
            __cxa_atexit(handler, ptr::null_mut(), owner(&IS_REGISTERED));
        }
        IS_MOVING.set(true);
        __cxa_finalize(owner(&IS_LOCKED));
        IS_MOVING.set(false);
        __cxa_atexit(handler, ptr::null_mut(), owner(&IS_LOCKED));
    }
    IS_LOCKED.store(false, Release);
}

fn close() {
    IS_CLOSING.set(true);
    if STATE.fetch_or(EXITING, SeqCst) & EXITING != 0 {
        return;
    }
    let deadline = Instant::now() + PATIENCE;
    let is_settled = !is_forked() && wait_for_threads(deadline) && wait_for_devices(deadline);
    if !is_settled || SKIPS_DESTRUCTORS.load(SeqCst) {
        // SAFETY: the handler stays loaded. As the newest, it is the next to run.
        unsafe { on_exit(leave_without_rocm, ptr::null_mut()) };
    }
    CLOSED_AT.get_or_init(Instant::now);
}

fn wait_for_threads(deadline: Instant) -> bool {
    threads::show_marks();
    while threads::is_another_busy() {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(Duration::from_millis(1));
    }
    true
}

/// On a new thread, because the wait may never end, and HIP's locals on this one are gone.
fn wait_for_devices(deadline: Instant) -> bool {
    let Some(settle) = SETTLE.get() else {
        return true;
    };
    let (sender, verdict) = mpsc::channel();
    let waiter = thread::Builder::new().spawn(move || {
        IS_CLOSING.set(true);
        sender.send(settle())
    });
    let patience = deadline.saturating_duration_since(Instant::now());
    verdict.recv_timeout(patience) == Ok(true) && waiter.is_ok_and(|waiter| waiter.join().is_ok())
}

/// Ends the process with the program's own exit handlers, and those of no shared library.
extern "C" fn leave_without_rocm(status: c_int, _: *mut c_void) {
    // SAFETY: the process is exiting, and this does a part of what `exit` would do next.
    unsafe {
        // It is null in a program that is not position-independent, and would then select all.
        if !__dso_handle.is_null() {
            __cxa_finalize(__dso_handle);
        }
        libc::fflush(ptr::null_mut());
        libc::_exit(status);
    }
}

struct CloseOnDrop;

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        close();
    }
}

thread_local!(static AT_MAIN_THREAD_END: CloseOnDrop = const { CloseOnDrop });

// SAFETY: the section holds pointers to C functions, and this one needs nothing set up.
#[unsafe(link_section = ".init_array")]
#[used]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    // SAFETY: the call takes no arguments and cannot fail.
    let thread = unsafe { libc::syscall(libc::SYS_gettid) };
    // glibc never unloads a library that has a thread-local to destroy.
    if u32::try_from(thread) == Ok(std::process::id()) {
        let _ = AT_MAIN_THREAD_END.try_with(|_| ());
    } else {
        stay_loaded();
    }
}

/// Keeps `dlclose` from unloading the shared library that this code is in, and its handlers with it.
fn stay_loaded() {
    let mut library = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` fills the record if it succeeds, and nothing new is loaded.
    unsafe {
        if libc::dladdr(on_load as *const c_void, library.as_mut_ptr()) != 0 {
            let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
            libc::dlopen(library.assume_init().dli_fname, flags);
        }
    }
}
