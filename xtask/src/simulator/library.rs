//! The simulator's shared library, under the names that ROCm looks for.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};

use crate::{cargo, process};

pub(super) const FILE: &str = "librocm_sim.so";
pub(super) const HSA_NAME: &str = "libhsa-runtime64.so.1";
/// RCCL opens the unversioned name too, and asks the management library for the topology.
const NAMES: [&str; 3] = [HSA_NAME, "libhsa-runtime64.so", "librocm_smi64.so.7"];

/// The folder that holds it: `ROCM_SIM_DIR`, or a fresh build.
pub(super) fn find_or_build() -> Result<PathBuf> {
    if let Some(dir) = env::var_os("ROCM_SIM_DIR").filter(|dir| !dir.is_empty()) {
        let dir = std::path::absolute(dir)?;
        let found = dir.join(HSA_NAME).exists();
        ensure!(found, "ROCM_SIM_DIR: {} has no {HSA_NAME}", dir.display());
        return Ok(dir);
    }

    let mut build = cargo::in_workspace("build");
    process::run(build.args(["--package", "rocm-sim", "--profile", "sim"]))
        .context("cannot build the simulator")?;
    let dir = cargo::metadata()?.target_directory.join("sim/lib");
    link_names(&dir, &Path::new("..").join(FILE))
        .with_context(|| format!("cannot write to {}", dir.display()))?;
    Ok(dir)
}

/// Gives the library at `file`, which is relative to `dir`, each of its names in `dir`.
pub(super) fn link_names(dir: &Path, file: &Path) -> io::Result<()> {
    fs::create_dir_all(dir)?;
    NAMES
        .into_iter()
        .try_for_each(|name| match symlink(file, dir.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            result => result,
        })
}
