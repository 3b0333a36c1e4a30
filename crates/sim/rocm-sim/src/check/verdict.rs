//! Counts the mistakes, and makes a process with any fail.

use std::process;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

/// The exit status of a process in which the checker found a mistake.
const FAILURE: i32 = 66;
const MAX_SHOWN: u32 = 100;

static MISTAKES: AtomicU32 = AtomicU32::new(0);
/// The process that is checked. A forked child has not made its parent's mistakes.
static CHECKED: AtomicU32 = AtomicU32::new(0);

/// Has the exit look at the count. Handlers run in reverse, so this one follows the program's and HIP's.
pub(crate) fn watch_exit() {
    extern "C" fn judge() {
        let count = MISTAKES.swap(0, SeqCst);
        if count != 0 && CHECKED.load(SeqCst) == process::id() {
            let noun = if count == 1 { "mistake" } else { "mistakes" };
            crate::report(format_args!(
                "the checker found {count} {noun}, so this process fails"
            ));
            // SAFETY: glibc lets a handler call this, and goes on with the remaining ones under the new status.
            unsafe { libc::exit(FAILURE) };
        }
    }
    if CHECKED.swap(process::id(), SeqCst) == 0 {
        // SAFETY: this library is never unloaded.
        unsafe { libc::atexit(judge) };
    }
}

/// Counts a mistake, and returns whether there is still room to show it.
pub(crate) fn count_mistake() -> bool {
    MISTAKES.fetch_add(1, SeqCst) < MAX_SHOWN
}
