//! Keeps the process from exiting while the compiler runs or a library loads.
//!
//! `exit` destroys LLVM's static objects while other threads go on using them, so a program whose
//! `main` returns during a compilation in the background would crash. Windows stops the other
//! threads first, and needs none of this.

use std::cell::Cell;
use std::process;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::time::{Duration, Instant};

/// A call that returns sooner has not run the compiler.
const SHORTEST_COMPILATION: Duration = Duration::from_millis(20);

// Atomics and not a lock, which the child of a `fork` could find held for ever.
static HOLDS: AtomicUsize = AtomicUsize::new(0);
static HOLDING_PROCESS: AtomicU32 = AtomicU32::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Set on the compiler's own threads, which must not wait for themselves if LLVM calls `exit`.
    pub static IS_COMPILER: Cell<bool> = const { Cell::new(false) };
}

/// Delays the exit of the process until it is dropped.
#[derive(Debug)]
pub struct Hold {
    has_compiled: bool,
}

impl Hold {
    /// For a compilation. `None` if the process is exiting already.
    pub fn new() -> Option<Self> {
        HOLDING_PROCESS.store(process::id(), SeqCst);
        // Counted before the check, so that either `wait` sees the hold or this sees the exit.
        HOLDS.fetch_add(1, SeqCst);
        let hold = Self { has_compiled: true };
        (!IS_EXITING.load(SeqCst)).then_some(hold)
    }

    /// Holds for a `call` that may compile, or run a library's initialisers, on this thread.
    pub fn during<R>(call: impl FnOnce() -> R) -> Option<R> {
        let (mut hold, start) = (Self::new()?, Instant::now());
        let was_compiler = IS_COMPILER.replace(true);
        let result = call();
        IS_COMPILER.set(was_compiler);
        hold.has_compiled = start.elapsed() >= SHORTEST_COMPILATION;
        Some(result)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        // Exit handlers run newest first, and LLVM registers its own as it reaches new code.
        if self.has_compiled && !IS_EXITING.load(SeqCst) {
            #[cfg(unix)]
            // SAFETY: `wait` may run on any thread, any number of times.
            unsafe {
                libc::atexit(wait)
            };
        }
        HOLDS.fetch_sub(1, SeqCst);
    }
}

#[cfg(unix)]
extern "C" fn wait() {
    IS_EXITING.store(true, SeqCst);
    while HOLDS.load(SeqCst) != 0
        && HOLDING_PROCESS.load(SeqCst) == process::id()
        && !IS_COMPILER.get()
    {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// No exit handler can be newer than those of a compilation that is still running. But glibc
/// destroys the exiting thread's locals before it runs any, so the main thread is given one.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod main_thread {
    struct WaitOnDrop;

    impl Drop for WaitOnDrop {
        fn drop(&mut self) {
            super::wait();
        }
    }

    thread_local!(static WAITER: WaitOnDrop = const { WaitOnDrop });

    // SAFETY: the section holds pointers to C functions, and this one needs nothing set up.
    #[unsafe(link_section = ".init_array")]
    #[used]
    static ON_LOAD: extern "C" fn() = on_load;

    extern "C" fn on_load() {
        // A shared library can be loaded by another thread, whose end is not that of the process.
        // SAFETY: the call takes no arguments and cannot fail.
        let thread = unsafe { libc::syscall(libc::SYS_gettid) };
        if u32::try_from(thread) == Ok(std::process::id()) {
            let _ = WAITER.try_with(|_| ());
        }
    }
}
