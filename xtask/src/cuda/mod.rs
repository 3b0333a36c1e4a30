//! Building the adapter that runs HIP programs on NVIDIA's GPUs.

mod bundle;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Args;
use rocm_sdk::process;
use serde::Deserialize;

use crate::cargo;

const LIBRARY: &str = "libhip_cuda.so";
/// The one library answers to the names of all three.
const NAMES: [&str; 3] = ["libamdhip64.so.7", "libhiprtc.so.7", "libhipblaslt.so.1"];
const VERSION_FILE: &str = "HIP_VERSION_MAJOR=7\nHIP_VERSION_MINOR=2\n";

#[derive(Debug, Args)]
pub(crate) struct CudaOptions {
    /// Add the tests, the benchmark and a script `run`, for a machine with no Rust
    #[arg(long)]
    bundle: bool,
    /// Build the adapter without optimisation
    #[arg(long, conflicts_with = "bundle")]
    debug: bool,
}

impl CudaOptions {
    /// Builds the prefix, and returns it.
    pub(crate) fn build(&self) -> Result<PathBuf> {
        let name = if self.bundle { "cuda-bundle" } else { "cuda" };
        let prefix = cargo::metadata()?.target_directory.join(name);

        let mut build = cargo::in_workspace("build");
        build
            .arg("--package=hip-cuda")
            .args((!self.debug).then_some("--release"));
        let files = artifacts(&mut build)?
            .into_iter()
            .flat_map(|artifact| artifact.filenames);
        let library = { files }.find(|file| file.ends_with(LIBRARY));
        let library = library.with_context(|| format!("Cargo built no {LIBRARY}"))?;

        install(&library, &prefix).with_context(|| format!("cannot fill {}", prefix.display()))?;
        if self.bundle {
            strip(&prefix.join("lib").join(LIBRARY))?;
            bundle::add_to(&prefix)?;
        }
        Ok(prefix)
    }
}

fn install(library: &Path, prefix: &Path) -> Result<()> {
    if prefix.exists() {
        fs::remove_dir_all(prefix)?;
    }
    let (lib, share) = (prefix.join("lib"), prefix.join("share/hip"));
    fs::create_dir_all(&lib)?;
    fs::create_dir_all(&share)?;
    fs::copy(library, lib.join(LIBRARY))?;
    for name in NAMES {
        symlink(LIBRARY, lib.join(name))?;
    }
    Ok(fs::write(share.join("version"), VERSION_FILE)?)
}

fn strip(file: &Path) -> Result<()> {
    process::run(Command::new("strip").arg(file))
}

/// What Cargo says of one target that it built.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    target: cargo::Target,
    filenames: Vec<PathBuf>,
    executable: Option<PathBuf>,
}

fn artifacts(cargo: &mut Command) -> Result<Vec<Artifact>> {
    cargo
        .arg("--message-format=json-render-diagnostics")
        .stderr(Stdio::inherit());
    let output = cargo.output().context("cannot start Cargo")?;
    ensure!(output.status.success(), "Cargo failed ({})", output.status);
    let messages = output.stdout.split(|&byte| byte == b'\n');
    Ok(messages
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect())
}
