//! Lets a build script use a ROCm that it cannot load as Cargo started it.
//!
//! An unpacked ROCm can bring a newer C library than the host has, with the dynamic loader that goes
//! with it. Cargo's runner starts tests through that loader, but Cargo gives it no build script. A
//! process cannot change its C library, so the script is started again, in the same process.

use std::env;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Error, Result, toolchain};

const LIBRARIES: &str = "lib/x86_64-linux-gnu";
const LOADER: &str = "ld-linux-x86-64.so.2";
/// A link to ROCm's prefix, in the folder of a runner that `cargo xtask runner` wrote.
const RUNNER_PREFIX: &str = "rocm-prefix";

/// Returns at once, unless this is a build script that has to be started again.
pub(crate) fn if_needed() -> Result<()> {
    let Some(script) = this_build_script() else {
        return Ok(());
    };
    let named = ["ROCM_PATH", "HIP_PATH"]
        .into_iter()
        .filter_map(env::var_os);
    let named = named
        .filter(|path| !path.is_empty())
        .map(PathBuf::from)
        .next();
    let Some(prefix) = named.clone().or_else(|| Some(runner_and_prefix()?.1)) else {
        return Ok(());
    };
    let is_running = |loader: &PathBuf| env::current_exe().is_ok_and(|exe| exe == *loader);
    let mut command = match own_loader(&prefix).filter(|loader| !is_running(loader)) {
        Some(loader) => {
            let folders = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
            let mut path = prefix.join(LIBRARIES).into_os_string();
            path.extend(
                [":".as_ref(), folders.as_os_str()]
                    .into_iter()
                    .filter(|_| !folders.is_empty()),
            );
            let mut command = Command::new(loader);
            command.arg("--library-path").arg(path).arg(&script);
            // A compiler that has been moved does not find its own headers.
            let headers = toolchain::clang_include(&prefix);
            let llvm = headers.as_ref().and_then(|dir| dir.ancestors().nth(4));
            command.envs(llvm.map(|dir| ("LLVM_PATH", dir)));
            command
        }
        None if named.is_none() => Command::new(&script),
        None => return Ok(()),
    };
    command.env("ROCM_PATH", &prefix);
    if let Some(package) = env::var_os("CARGO_MANIFEST_DIR") {
        command.current_dir(package);
    }
    Err(Error::io("restart the build script", script)(
        command.exec(),
    ))
}

/// The whole process is replaced, so a program that merely runs under a build script must not count.
fn this_build_script() -> Option<PathBuf> {
    let program = PathBuf::from(env::args_os().next()?);
    let name = program.file_name()?.to_str()?.replace('_', "-");
    (name.starts_with("build-script-") && env::var_os("OUT_DIR").is_some()).then_some(program)
}

/// Tells Cargo that the choice of ROCm rests on the runner. Restarting must not do that itself: the
/// first such line stops Cargo from watching the whole package, which the script may rely on.
pub(super) fn watch_runner() {
    if let Some(variable) = runner_variable() {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    if let Some((runner, _)) = runner_and_prefix() {
        println!("cargo::rerun-if-changed={}", runner.display());
    }
}

fn runner_variable() -> Option<String> {
    let target = env::var("TARGET").ok()?.to_uppercase().replace('-', "_");
    Some(format!("CARGO_TARGET_{target}_RUNNER"))
}

fn runner_and_prefix() -> Option<(PathBuf, PathBuf)> {
    let command = env::var(runner_variable()?).ok()?;
    let runner = PathBuf::from(command.split_whitespace().next()?);
    let prefix = runner.with_file_name(RUNNER_PREFIX).read_link().ok()?;
    runner.is_absolute().then_some((runner, prefix))
}

/// The dynamic loader in `prefix`, unless that is the host's.
pub(super) fn own_loader(prefix: &Path) -> Option<PathBuf> {
    let loader = prefix.join(LIBRARIES).join(LOADER).canonicalize().ok()?;
    let hosts = Path::new("/lib64").join(LOADER).canonicalize();
    (!hosts.is_ok_and(|hosts| hosts == loader)).then_some(loader)
}
