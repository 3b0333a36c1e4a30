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

    /// The folders on `PATH`, without those that depend on the working directory.
    fn path(&self) -> Vec<PathBuf> {
        let path = (self.variables)("PATH").unwrap_or_default();
        let folders = std::env::split_paths(&path);
        folders.filter(|folder| folder.is_absolute()).collect()
    }

    /// Where Windows looks for a DLL, without its own folders: the program's, and `PATH`.
    pub(crate) fn dll_path(&self) -> Vec<PathBuf> {
        let lower = |path: &Path| PathBuf::from(path.as_os_str().to_ascii_lowercase());
        let windows = self.folder("SystemRoot").map(|folder| lower(&folder));
        let program = std::env::current_exe().ok();
        let own = program.and_then(|file| file.parent().map(Path::to_owned));
        let is_windows = |folder: &PathBuf| windows.iter().any(|w| lower(folder).starts_with(w));
        let folders = own.into_iter().chain(self.path());
        folders.filter(|folder| !is_windows(folder)).collect()
    }

    /// Where AMD's installers, distributions, pip, conda and Nix put ROCm.
    pub(crate) fn usual(&self) -> Vec<PathBuf> {
        let mut prefixes = Vec::new();
        match self.platform {
            Platform::Unix => {
                let opt = self.root.join("opt");
                prefixes.extend(with_cores(opt.join("rocm")));
                prefixes.extend(newest_first(&opt, "rocm-"));
                prefixes.extend(self.system_prefixes());
            }
            Platform::Windows => {
                if let Some(programs) = self.folder("ProgramFiles") {
                    prefixes.extend(newest_first(&programs.join("AMD").join("ROCm"), ""));
                }
            }
        }
        // There are many of these, so only those that exist are worth a line in an error.
        let environments = ["VIRTUAL_ENV", "CONDA_PREFIX"].map(|name| self.folder(name));
        let mut others = self.pip_cores(environments.into_iter().flatten());
        others.extend(self.folder("CONDA_PREFIX"));
        others.extend(self.pip_cores(self.pythons()));
        others.extend(self.nix_profiles());
        for other in others {
            if other.is_dir() && !prefixes.contains(&other) {
                prefixes.push(other);
            }
        }
        prefixes
    }

    fn system_prefixes(&self) -> [PathBuf; 2] {
        ["usr/local", "usr"].map(|dir| self.root.join(dir))
    }

    /// The prefixes that may be a Python's: those on `PATH`, the user's, and the system's.
    fn pythons(&self) -> Vec<PathBuf> {
        let mut prefixes = Vec::new();
        for folder in self.path() {
            let is_inside = folder.ends_with("bin") || folder.ends_with("Scripts");
            prefixes.push(
                folder
                    .parent()
                    .filter(|_| is_inside)
                    .unwrap_or(&folder)
                    .to_owned(),
            );
        }
        // As in Python, a user's packages come before the system's, although those are on `PATH`.
        prefixes.retain(|prefix| !self.system_prefixes().contains(prefix));
        let user_base = self.folder("PYTHONUSERBASE");
        match self.platform {
            Platform::Unix => {
                prefixes.extend(user_base.or_else(|| Some(self.folder("HOME")?.join(".local"))));
                prefixes.extend(self.system_prefixes());
            }
            Platform::Windows => {
                let parents = [
                    user_base.or_else(|| Some(self.folder("APPDATA")?.join("Python"))),
                    (self.folder("LOCALAPPDATA")).map(|dir| dir.join("Programs").join("Python")),
                    self.folder("ProgramFiles"),
                ];
                let parents = parents.into_iter().flatten();
                prefixes.extend(parents.flat_map(|dir| newest_first(&dir, "Python")));
            }
        }
        prefixes
    }

    /// Where pip would put ROCm's core package under each of `prefixes`.
    fn pip_cores(&self, prefixes: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
        let libraries = prefixes.into_iter().flat_map(|prefix| match self.platform {
            Platform::Unix => ["lib", "lib64"]
                .map(|lib| newest_first(&prefix.join(lib), "python"))
                .concat(),
            Platform::Windows => vec![prefix.join("Lib"), prefix],
        });
        let packages =
            libraries.flat_map(|dir| ["site-packages", "dist-packages"].map(|name| dir.join(name)));
        packages.map(|dir| dir.join(PIP_CORE)).collect()
    }

    fn nix_profiles(&self) -> Vec<PathBuf> {
        let own = self.folder("HOME").map(|home| home.join(".nix-profile"));
        own.into_iter()
            .chain([self.root.join("run/current-system/sw")])
            .collect()
    }

    /// The folders of libraries that a Nix shell or profile offers.
    pub(crate) fn nix_library_dirs(&self) -> Vec<PathBuf> {
        let flags = (self.variables)("NIX_LDFLAGS").unwrap_or_default();
        let flags = flags.to_string_lossy();
        let named = flags
            .split_whitespace()
            .filter_map(|flag| flag.strip_prefix("-L"));
        let profiles = self.nix_profiles().into_iter().map(|dir| dir.join("lib"));
        named.map(PathBuf::from).chain(profiles).collect()
    }
}

/// The store of Nix or Guix that `path` leads into. There each package has a folder of its own,
/// which is named by a hash of 32 characters and a dash.
pub(crate) fn store_of(path: &Path) -> Option<PathBuf> {
    let is_package = |dir: &&Path| {
        let name = dir
            .file_name()
            .and_then(|name| name.to_str()?.split_once('-'));
        name.is_some_and(|(hash, _)| {
            hash.len() == 32 && hash.bytes().all(|c| c.is_ascii_alphanumeric())
        }) && dir.parent().is_some_and(|parent| parent.ends_with("store"))
    };
    let path = path.canonicalize().ok()?;
    path.ancestors()
        .find(is_package)?
        .parent()
        .map(Path::to_owned)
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
            // A free-threaded Python is `python3.13t`.
            let version = version.trim_end_matches('t');
            let numbers: Option<Vec<u32>> = version.split('.').map(|n| n.parse().ok()).collect();
            Some((Reverse(numbers?), path))
        })
        .collect();
    found.sort();
    found.into_iter().map(|(_, path)| path).collect()
}
