//! Keeps the loading of a library with GPU code apart from calls that run ROCm's compiler.
//!
//! Once HIP has started, such a library's initialisers unpack their kernels. They take the
//! compiler's lock while the system's loader holds its own. The compiler takes the two in the
//! other order, so the two threads would wait for each other for ever.

use std::cell::Cell;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};
use std::time::{Duration, Instant};

use crate::{Library, LoadError, lifecycle};

/// A call that returns sooner has not run the compiler.
const SHORTEST_COMPILATION: Duration = Duration::from_millis(20);

static GATE: RwLock<()> = RwLock::new(());

thread_local! {
    /// A call may run the user's code, such as MIOpen's allocator, which must not wait for it.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// The outermost call of this thread that may compile.
struct Inside {
    _held: RwLockReadGuard<'static, ()>,
    start: Instant,
}

impl Drop for Inside {
    fn drop(&mut self) {
        IS_INSIDE.set(false);
        // LLVM registers destructors as it reaches new code.
        if self.start.elapsed() >= SHORTEST_COMPILATION {
            lifecycle::renew_handlers();
        }
    }
}

/// Holds back loading until the result is dropped. For a call into `library` that may compile.
pub fn compiles(library: fn() -> Result<&'static Library, LoadError>) -> impl Sized {
    // Its own load must pass the gate like any other. A failure is kept, and the call reports it.
    library().ok();
    (!IS_INSIDE.replace(true)).then(|| Inside {
        _held: GATE.read().unwrap_or_else(PoisonError::into_inner),
        start: Instant::now(),
    })
}

/// Waits until no call compiles, and holds back new ones until the result is dropped.
pub(crate) fn loads() -> impl Sized {
    (!IS_INSIDE.get()).then(|| GATE.write().unwrap_or_else(PoisonError::into_inner))
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::thread;
    use std::time::Duration;

    use super::*;
    use crate::LoadErrorKind;

    #[test]
    fn a_callback_does_not_wait_for_the_call_that_runs_it() {
        let absent = || Err(LoadError::new(LoadErrorKind::NotFound, String::new()));
        let (events, log) = mpsc::channel();
        thread::spawn(move || {
            // Twice, as the first call must leave the thread as it found it.
            for _ in 0..2 {
                let call = compiles(absent);
                let loader = thread::spawn({
                    let events = events.clone();
                    move || {
                        let _alone = loads();
                        events.send("loaded").unwrap();
                    }
                });
                // Lets the loader queue up, which holds back every new reader.
                thread::sleep(Duration::from_millis(50));
                drop(compiles(absent));
                drop(loads());
                events.send("called back").unwrap();
                drop(call);
                loader.join().unwrap();
            }
        });
        for expected in ["called back", "loaded", "called back", "loaded"] {
            assert_eq!(log.recv_timeout(Duration::from_secs(60)), Ok(expected));
        }
    }
}
