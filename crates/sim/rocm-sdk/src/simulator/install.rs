//! Where an installed or unpacked ROCm keeps things.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

#[derive(Debug, Clone)]
pub(super) struct Install {
    pub(super) prefix: PathBuf,
    /// The folder that holds HIP.
    pub(super) library_dir: PathBuf,
}

impl Install {
    pub(super) fn at(prefix: PathBuf) -> Result<Self> {
        let candidates = ["lib", "lib64", "lib/x86_64-linux-gnu"].map(|dir| prefix.join(dir));
        let has_hip = |dir: &PathBuf| !entries_starting_with(dir, "libamdhip64.so").is_empty();
        let library_dir = candidates.into_iter().find(has_hip).with_context(|| {
            let prefix = prefix.display();
            format!("there is no libamdhip64 under {prefix}; unset ROCM_PATH to use the SDK")
        })?;
        Ok(Self {
            prefix,
            library_dir,
        })
    }

    /// An unpacked SDK brings the C library that it needs, and the loader that goes with it.
    pub(super) fn dynamic_loader(&self) -> Option<PathBuf> {
        Some(self.library_dir.join("ld-linux-x86-64.so.2")).filter(|path| path.exists())
    }

    /// The folder in which Debian keeps the compiler's own headers.
    pub(super) fn debian_llvm(&self) -> Option<PathBuf> {
        let versions = entries_starting_with(&self.prefix.join("lib"), "llvm-").into_iter();
        versions.filter(|dir| dir.join("lib/clang").is_dir()).max()
    }
}

fn entries_starting_with(dir: &Path, start: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(start))
        .map(|entry| entry.path())
        .collect()
}
