//! Ending a process while its other threads are at work.

use std::fmt::Display;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use crate::{command, current_exe, run};

/// Holds the number of the run, in a child.
const RUN: &str = "TESTKIT_EXIT_RUN";

/// Runs `body` in a process whose `main` then returns, and panics unless that ends with status 0.
///
/// It does so twice, or `EXIT_TEST_RUNS` times, each time after another pause. Make it the test's
/// only statement.
#[track_caller]
pub fn exits_cleanly(variables: &[(&str, &str)], body: impl FnOnce()) {
    if let Some(run) = number_in(RUN) {
        linger_at_exit();
        body();
        return thread::sleep(Duration::from_micros(run * 7919 % 20_000));
    }
    let (thread, runs) = (thread::current(), number_in("EXIT_TEST_RUNS").unwrap_or(2));
    let test = thread.name().expect("a test's thread bears its name");
    let outcomes = (0..runs).map(|number| {
        let mut child = command(current_exe());
        child.args([test, "--exact", "--nocapture"]);
        child.env(RUN, number.to_string());
        run(child.envs(variables.iter().copied()))
    });
    let failures: Vec<_> = outcomes
        .filter(|outcome| !(outcome.status.success() && outcome.stdout.contains("running 1 test")))
        .collect();
    if let Some(first) = failures.first() {
        panic!("{} of {runs} runs failed, first: {first}", failures.len());
    }
}

fn number_in(variable: &str) -> Option<u64> {
    let text = env::var(variable).ok()?;
    Some(text.parse().expect("the variable holds a number"))
}

/// Registered before ROCm loads, the pause comes after its destructors, and leaves the other threads
/// time to trip over them.
fn linger_at_exit() {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    extern "C" fn linger() {
        thread::sleep(Duration::from_millis(50));
    }
    assert_eq!(atexit(linger), 0);
}

/// Starts a thread that repeats `step` for ever, and returns once it has succeeded.
///
/// A later failure, unless it says that the process is exiting, aborts the process.
pub fn keep_busy<E: Display>(mut step: impl FnMut() -> Result<(), E> + Send + 'static) {
    let (stepped, first) = mpsc::channel();
    thread::spawn(move || {
        let error = loop {
            match step() {
                Ok(()) => _ = stepped.send(()),
                Err(error) => break error.to_string(),
            }
        };
        if !error.contains("the process is exiting") {
            eprintln!("a busy thread failed: {error}");
            std::process::abort();
        }
    });
    first.recv().expect("the first step succeeds");
}
