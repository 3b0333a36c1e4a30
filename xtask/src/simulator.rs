//! The simulator of this checkout.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use rocm_sdk::{Files, MachineOptions, process};

use crate::cargo;

/// The checkout's launcher, with the library of `ROCM_SIM_DIR` or of a fresh build.
pub(crate) fn build() -> Result<Files> {
    Ok(Files {
        library_dir: Files::chosen_library_dir()?.map_or_else(build_library, Ok)?,
        launcher_dir: cargo::workspace_root().join("crates/sim/rocm-sdk/bin"),
    })
}

fn build_library() -> Result<PathBuf> {
    let mut build = cargo::in_workspace("build");
    process::run(build.args(["--package", "rocm-sim", "--profile", "sim"]))
        .context("cannot build the simulator")?;
    Files::link_built_library(&cargo::metadata()?.target_directory.join("sim"))
}

/// `cargo SUBCOMMAND ARGUMENTS`, set up to run its programs on `machine`.
pub(crate) fn cargo(
    machine: &mut MachineOptions,
    subcommand: &str,
    arguments: &[OsString],
) -> Result<Command> {
    // Our tests load libraries whose crates they do not depend on, so all but the largest come anyway.
    if machine.is_simulated() && machine.simulator.lacks_libraries() {
        let used = rocm_sdk::cargo::libraries_used(arguments)?.into_iter();
        let with = &mut machine.simulator.sdk.with;
        with.extend(used.filter(|library| library.on_request));
    }
    machine.cargo(subcommand, arguments, build)
}
