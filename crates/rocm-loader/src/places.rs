//! The prefixes in which an install may lie.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::Origin;
use crate::platform::{Platform, children};

/// The core package of a ROCm that pip installed. The other libraries lie in packages beside it.
pub(crate) const PIP_CORE: &str = "_rocm_sdk_core";

/// What a search reads of the machine, so that tests can lay out their own.
pub(crate) struct Machine<'a> {
    pub(crate) platform: Platform,
    pub(crate) root: &'a Path,
    pub(crate) variables: &'a dyn Fn(&str) -> Option<OsString>,
}

impl Machine<'_> {
    pub(crate) fn this(platform: Platform) -> Self {
        Self {
            platform,
            root: Path::new("/"),
            variables: &|name| std::env::var_os(name),
        }
    }

    /// The folder that a variable names. Absolute, as libraries load long after the search.
    fn folder(&self, variable: &str) -> Option<PathBuf> {
        std::path::absolute((self.variables)(variable)?).ok()
    }

    /// The prefixes that `ROCM_PATH` or `HIP_PATH` stands for; none if it is not set.
    pub(crate) fn named_by(&self, origin: Origin) -> Vec<PathBuf> {
        self.folder(&origin.to_string())
            .map_or_else(Vec::new, with_cores)
    }

    /// Where AMD's installers, distributions and Python environments put ROCm.
    pub(crate) fn usual(&self) -> Vec<PathBuf> {
        let mut prefixes = Vec::new();
        match self.platform {
            Platform::Unix => {
                let opt = self.root.join("opt");
                prefixes.extend(with_cores(opt.join("rocm")));
                prefixes.extend(newest_first(&opt, "rocm-"));
                prefixes.extend(["usr/local", "usr"].map(|dir| self.root.join(dir)));
            }
            Platform::Windows => {
                if let Some(programs) = self.folder("ProgramFiles") {
                    prefixes.extend(newest_first(&programs.join("AMD").join("ROCm"), ""));
                }
            }
        }
        let environments = ["VIRTUAL_ENV", "CONDA_PREFIX"].map(|name| self.folder(name));
        for environment in environments.into_iter().flatten() {
            let pythons = match self.platform {
                Platform::Unix => newest_first(&environment.join("lib"), "python"),
                Platform::Windows => vec![environment.join("Lib")],
            };
            let packages = pythons.iter().map(|dir| dir.join("site-packages"));
            prefixes.extend(packages.map(|dir| dir.join(PIP_CORE)));
        }
        prefixes
    }
}

/// `prefix`, and the `core-X.Y` folders in which ROCm 7.14 and later keep each release.
fn with_cores(prefix: PathBuf) -> Vec<PathBuf> {
    let mut prefixes = newest_first(&prefix, "core-");
    prefixes.insert(0, prefix);
    prefixes
}

/// The entries of `dir` that are named `stem` and a version.
fn newest_first(dir: &Path, stem: &str) -> Vec<PathBuf> {
    let mut found: Vec<_> = children(dir)
        .filter_map(|path| {
            let version = path.file_name()?.to_str()?.strip_prefix(stem)?;
            let numbers: Option<Vec<u32>> = version.split('.').map(|n| n.parse().ok()).collect();
            Some((Reverse(numbers?), path))
        })
        .collect();
    found.sort();
    found.into_iter().map(|(_, path)| path).collect()
}
