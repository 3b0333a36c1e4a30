//! The simulator's shared library, under the names that ROCm looks for, and its launcher.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};

use crate::process::replace_program;
use crate::{sdk, variable};

const FILE: &str = "librocm_sim.so";
pub(super) const HSA_NAME: &str = "libhsa-runtime64.so.1";
/// RCCL opens the unversioned name too, and asks the management library for the topology.
const NAMES: [&str; 3] = [HSA_NAME, "libhsa-runtime64.so", "librocm_smi64.so.7"];

/// The script that starts a program on the simulator, given the environment.
pub(super) const LAUNCHER: &str = "rocm-sim-run";
const LAUNCHER_TEXT: &[u8] = include_bytes!("../../bin/rocm-sim-run");

/// Builds or unpacks the simulator. It is not called on a machine with a GPU.
pub type Supply = fn() -> Result<Files>;

/// Where the simulator's files are.
#[derive(Debug, Clone)]
pub struct Files {
    /// Holds the library under each of its names.
    pub library_dir: PathBuf,
    /// Holds `rocm-sim-run`.
    pub launcher_dir: PathBuf,
}

impl Files {
    /// The folder of the simulator that `ROCM_SIM_DIR` puts in place of ours.
    pub fn chosen_library_dir() -> Result<Option<PathBuf>> {
        let Some(dir) = variable("ROCM_SIM_DIR") else {
            return Ok(None);
        };
        let dir = std::path::absolute(dir)?;
        let found = dir.join(HSA_NAME).exists();
        ensure!(found, "ROCM_SIM_DIR: {} has no {HSA_NAME}", dir.display());
        Ok(Some(dir))
    }

    /// Names the library that Cargo has built in `profile_dir`, and returns the folder of the names.
    pub fn link_built_library(profile_dir: &Path) -> Result<PathBuf> {
        let dir = profile_dir.join("lib");
        link_names(&dir, &Path::new("..").join(FILE))
            .with_context(|| format!("cannot write to {}", dir.display()))?;
        Ok(dir)
    }

    /// Keeps `library` and the launcher in the SDK's cache, apart from every other version of them.
    pub fn cache(library: &[u8]) -> Result<Self> {
        let name = sdk::short_digest(&[library, LAUNCHER_TEXT].concat());
        let dir = sdk::cache_dir()?.join("simulators").join(name);
        Self::write(&dir, library).with_context(|| sdk::cannot_write_to(&dir))
    }

    pub(super) fn write(dir: &Path, library: &[u8]) -> Result<Self> {
        link_names(dir, Path::new(FILE))?;
        replace_program(&dir.join(FILE), library)?;
        replace_program(&dir.join(LAUNCHER), LAUNCHER_TEXT)?;
        Ok(Self {
            library_dir: dir.to_owned(),
            launcher_dir: dir.to_owned(),
        })
    }
}

/// Gives the library at `file`, which is relative to `dir`, each of its names in `dir`.
fn link_names(dir: &Path, file: &Path) -> io::Result<()> {
    fs::create_dir_all(dir)?;
    NAMES
        .into_iter()
        .try_for_each(|name| match symlink(file, dir.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            result => result,
        })
}
