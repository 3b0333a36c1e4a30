//! Leaving the process while another thread compiles.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{env, thread};

use hiprtc::Error;

use crate::{REVEAL_N, target, uncached};

/// Compiles over and over on a thread that is never joined, and reports the start of each round.
fn compile_in_the_background() -> Receiver<()> {
    static HAS_STOPPED: AtomicBool = AtomicBool::new(false);
    /// Runs after the compiler's destructors, and leaves the thread time to trip over them.
    extern "C" fn linger() {
        while !HAS_STOPPED.load(Ordering::SeqCst) {
            thread::sleep(Duration::from_millis(1));
        }
    }
    let target = target();
    // SAFETY: the handler only waits.
    assert_eq!(unsafe { libc::atexit(linger) }, 0);

    let (started, rounds) = mpsc::channel();
    thread::spawn(move || {
        let error = (1..100).find_map(|round| {
            let _ = started.send(());
            uncached()
                .define("N", round)
                .compile(REVEAL_N, target)
                .err()
        });
        eprintln!("refused: {}", matches!(error, Some(Error::Exiting)));
        HAS_STOPPED.store(true, Ordering::SeqCst);
    });
    rounds
}

#[test]
fn main_returns_during_the_first_compilation() {
    const IS_CHILD: &str = "RETURN_WHILE_COMPILING";
    if env::var_os(IS_CHILD).is_some() {
        compile_in_the_background().recv().unwrap();
        return thread::sleep(Duration::from_millis(100));
    }
    let mut child = testkit::command(testkit::current_exe());
    child.args([
        "--exact",
        "--nocapture",
        "exit::main_returns_during_the_first_compilation",
    ]);
    testkit::run(child.env(IS_CHILD, "1"))
        .assert_success()
        .assert_stderr("refused: true");
}

#[test]
fn another_thread_exits_during_a_later_compilation() {
    testkit::isolated(&[], || {
        compile_in_the_background().iter().nth(1).unwrap();
        thread::sleep(Duration::from_millis(20));
        let _ = thread::spawn(|| std::process::exit(0)).join();
    })
    .assert_success()
    .assert_stderr("refused: true");
}
