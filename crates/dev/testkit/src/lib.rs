//! Lets tests say what they need and start child processes, on a GPU or on the simulator.

mod exit;
mod memory;

use std::ffi::OsStr;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

pub use exit::{exits_cleanly, keep_busy};
pub use memory::{Ballast, take_last_memory};
pub use testkit_needs::needs;

/// Names the test whose body this process was started to run.
const ISOLATED_TEST: &str = "TESTKIT_ISOLATED_TEST";
/// What the child prints before the body, to show that the test was found.
const STARTED: &str = "testkit: started\n";
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// A command that starts `program` the way this process was started: on the simulator if this
/// process runs there.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    match env::var_os("ROCM_SIM_RUNNER") {
        Some(runner) => {
            let mut command = Command::new(runner);
            command.arg(program);
            command
        }
        None => Command::new(program),
    }
}

/// A variable for [`isolated`] that puts ROCm's own libraries in the simulator's place.
pub fn without_simulator() -> (&'static str, &'static str) {
    const NAME: &str = "ROCM_SIM_LIBRARY_PATH";
    let folders = env::var(NAME).unwrap_or_default().leak();
    (NAME, folders.rsplit(':').next().unwrap_or_default())
}

/// The running program. On the simulator [`env::current_exe`] gives the dynamic loader instead.
pub fn current_exe() -> PathBuf {
    let program = env::args_os().next().expect("a program has a name");
    std::path::absolute(program).expect("a program's name is not empty")
}

/// Runs `body` in a process of its own, with `variables` added to its environment.
///
/// That process runs the calling test again, up to this call, and exits after `body`. So call this
/// once in a test, first, and on the test's own thread.
///
/// ```no_run
/// testkit::isolated(&[("ROCM_SIM_MEMORY", "64M")], || {
///     println!("{}", std::env::var("ROCM_SIM_MEMORY").unwrap());
/// })
/// .assert_success()
/// .assert_stdout("64M");
/// ```
///
/// # Panics
///
/// If the process cannot start, does not reach `body`, or still runs after five minutes.
#[track_caller]
pub fn isolated(variables: &[(&str, &str)], body: impl FnOnce()) -> Outcome {
    let thread = thread::current();
    let test = thread.name().expect("a test's thread bears its name");
    if env::var(ISOLATED_TEST).is_ok_and(|name| name == test) {
        print!("{STARTED}");
        body();
        std::process::exit(0);
    }

    let mut child = command(current_exe());
    child.args([test, "--exact", "--nocapture"]);
    child
        .env(ISOLATED_TEST, test)
        .envs(variables.iter().copied());
    let mut outcome = run(&mut child);
    let Some((_, printed)) = outcome.stdout.split_once(STARTED) else {
        panic!("the process did not reach the body of `{test}`: {outcome}");
    };
    outcome.stdout = printed.to_owned();
    outcome
}

/// Runs `command` to its end, and collects what it prints.
///
/// # Panics
///
/// If it cannot start, or still runs after five minutes.
#[track_caller]
pub fn run(command: &mut Command) -> Outcome {
    let command = command.stdin(Stdio::null());
    let spawned = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let mut child = spawned.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let stdout = collect(child.stdout.take().expect("it is piped"));
    let stderr = collect(child.stderr.take().expect("it is piped"));

    let deadline = Instant::now() + TIME_LIMIT;
    while child.try_wait().is_ok_and(|status| status.is_none()) && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(5));
    }
    let hung = child.try_wait().is_ok_and(|status| status.is_none()) && child.kill().is_ok();
    let outcome = Outcome {
        status: child.wait().expect("the child is ours to wait for"),
        stdout: stdout.join().expect("reading does not panic"),
        stderr: stderr.join().expect("reading does not panic"),
    };
    assert!(!hung, "still running after {TIME_LIMIT:?}: {outcome}");
    outcome
}

fn collect(mut pipe: impl Read + Send + 'static) -> thread::JoinHandle<String> {
    thread::spawn(move || {
        let mut bytes = Vec::new();
        // What was read before an error is still worth showing.
        let _ = pipe.read_to_end(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    })
}

/// How a process ended, and what it printed.
#[derive(Debug)]
#[must_use = "a panic in the child fails the test only if its outcome is checked"]
pub struct Outcome {
    /// Its exit code, or the signal that killed it.
    pub status: ExitStatus,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Outcome {
    /// Panics unless the process exited with 0.
    #[track_caller]
    pub fn assert_success(&self) -> &Self {
        assert!(self.status.success(), "the process failed: {self}");
        self
    }

    /// Panics unless the standard output contains `text`.
    #[track_caller]
    pub fn assert_stdout(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text), "no {text:?} in stdout: {self}");
        self
    }

    /// Panics unless the standard error contains `text`.
    #[track_caller]
    pub fn assert_stderr(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "no {text:?} in stderr: {self}");
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            status,
            stdout,
            stderr,
        } = self;
        // Marked, so that a child's test results are not taken for this program's.
        let [stdout, stderr] =
            [stdout, stderr].map(|text| format!("| {}", text.replace('\n', "\n| ")));
        write!(f, "{status}\n--- stdout\n{stdout}\n--- stderr\n{stderr}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_body_runs_in_another_process_with_the_variables() {
        let outcome = isolated(&[("GREETING", "hello")], || {
            print!("{} {}", env::var("GREETING").unwrap(), std::process::id());
        });
        outcome.assert_success().assert_stdout("hello ");
        assert_ne!(outcome.stdout, format!("hello {}", std::process::id()));
    }

    #[test]
    fn a_panic_in_the_body_is_a_failure() {
        let outcome = isolated(&[], || panic!("on purpose"));
        assert!(!outcome.assert_stderr("on purpose").status.success());
    }
}
