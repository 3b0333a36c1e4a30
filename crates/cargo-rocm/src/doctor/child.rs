//! Runs a probe in a process of its own.

use std::io::{self, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, thread};

use serde::de::DeserializeOwned;

use super::probe::{Answer, Probe};
use super::report::Finding;

pub(crate) const PROBE_COMMAND: &str = "internal-probe";
/// Sets the answer apart from what ROCm's libraries print.
pub(super) const ANSWER_MARK: &str = "cargo-rocm answers: ";
/// How much of what the libraries print is shown.
const LAST_LINES: usize = 8;

pub(super) fn ask<T: DeserializeOwned>(probe: &Probe, timeout: Duration) -> Answer<T> {
    let (status, printed) = match run(probe, timeout) {
        Ok(Some(ended)) => ended,
        Ok(None) => {
            let remedy = format!(
                "raise --timeout if the machine is busy; else {}",
                probe.remedy()
            );
            return Err(Finding::failed(
                format!("no answer within {timeout:?}"),
                remedy,
            ));
        }
        Err(error) => {
            return Err(Finding::failed(
                format!("cannot start a process for this check: {error}"),
                "check the limits on processes, open files and memory",
            ));
        }
    };

    let (before, rest) = printed.rsplit_once(ANSWER_MARK).unwrap_or((&printed, ""));
    let (answer, after) = rest.split_once('\n').unwrap_or((rest, ""));
    // A crash at exit counts too, as it would end every program.
    let answer = serde_json::from_str(answer)
        .ok()
        .filter(|_| status.success());
    let crash = || {
        Err(Finding::failed(
            format!("ROCm ended the process ({status})"),
            probe.remedy(),
        ))
    };
    let answer: Answer<T> = answer.unwrap_or_else(crash);
    answer.map_err(|finding| finding.with_output(&last_lines(&[before, after].concat())))
}

/// How the child ended and all that it printed, or `None` if it took too long.
fn run(probe: &Probe, timeout: Duration) -> io::Result<Option<(ExitStatus, String)>> {
    let start = Instant::now();
    let (mut reader, writer) = io::pipe()?;
    let mut child = this_program()?
        .args([PROBE_COMMAND, &serde_json::to_string(probe)?])
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;

    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let mut printed = Vec::new();
        let read = reader.read_to_end(&mut printed);
        sender.send(read.map(|_| printed)).ok()
    })?;
    let left = timeout.checked_sub(start.elapsed());
    let Some(printed) = left.and_then(|left| receiver.recv_timeout(left).ok()) else {
        // There is no waiting for it: a process that is stuck in the driver does not die.
        child.kill()?;
        return Ok(None);
    };
    Ok(Some((
        child.wait()?,
        String::from_utf8_lossy(&printed?).into(),
    )))
}

/// A command that starts this program the way this process was started.
#[cfg(target_os = "linux")]
fn this_program() -> io::Result<Command> {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    // If it was started as `ld.so OPTION... PROGRAM`, for a ROCm that brings its own C library, the
    // executable is the dynamic loader, and only the kernel remembers the words before ours.
    let line = std::fs::read("/proc/self/cmdline")?;
    let words = line
        .strip_suffix(b"\0")
        .unwrap_or(&line)
        .split(|&byte| byte == 0);
    let of_the_loader = words.clone().count().saturating_sub(env::args_os().len());
    let mut command = Command::new(env::current_exe()?);
    command.args(words.skip(1).take(of_the_loader).map(OsStr::from_bytes));
    Ok(command)
}

#[cfg(not(target_os = "linux"))]
fn this_program() -> io::Result<Command> {
    env::current_exe().map(Command::new)
}

fn last_lines(text: &str) -> String {
    let lines = Vec::from_iter(
        text.lines()
            .map(str::trim_end)
            .filter(|line| !line.is_empty()),
    );
    lines[lines.len().saturating_sub(LAST_LINES)..].join("\n")
}
