//! Running other programs.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Error, Result, ensure};

/// Becomes `command`, so that its signals and its exit code are the caller's to see.
pub fn replace(command: &mut Command) -> Result<()> {
    let error = Error::new(command.exec());
    Err(error.context(cannot_start(command)))
}

/// Runs `command`, which speaks for itself on the terminal.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| cannot_start(command))?;
    let program = command.get_program().display();
    ensure!(status.success(), "`{program}` failed ({status})");
    Ok(())
}

/// Runs `command` and returns what it printed. On failure the error holds its complaints.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| cannot_start(command))?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|s| String::from_utf8_lossy(s));
    ensure!(
        output.status.success(),
        "`{}` failed ({}):\n{}",
        command.get_program().display(),
        output.status,
        [stdout.trim(), stderr.trim()].join("\n").trim(),
    );
    Ok(stdout.into_owned())
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start `{}`", command.get_program().display())
}

/// Writes a new file and renames it, since a running program may have the old one mapped.
pub(crate) fn replace_program(path: &Path, bytes: &[u8]) -> Result<()> {
    // Build scripts run again when the runner is newer than they are.
    if fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    let dir = path.parent().context("a program lies in a folder")?;
    let mode = fs::Permissions::from_mode(0o755);
    let mut new = tempfile::Builder::new()
        .permissions(mode)
        .tempfile_in(dir)?;
    new.write_all(bytes)?;
    // It is closed first, as nobody can start a file that is open for writing.
    Ok(new.into_temp_path().persist(path).map_err(|e| e.error)?)
}
