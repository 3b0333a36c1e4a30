//! How each operating system names libraries and where a prefix keeps them.
//!
//! This is data rather than `cfg`, since a build script looks for its target's files.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use crate::components::HIP;
use crate::{Component, HipVersion};

/// An operating system, as far as file names go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    /// Linux, and systems that name libraries as it does.
    Unix,
    /// Windows.
    Windows,
}

/// A file that holds some version of a component.
#[derive(Clone, Debug)]
pub(crate) struct LibraryFile {
    pub(crate) path: PathBuf,
    /// The version in the name of the file, or of the one that it links to. May be empty.
    numbers: Vec<u32>,
}

impl LibraryFile {
    pub(crate) fn major(&self) -> Option<u32> {
        self.numbers.first().copied()
    }

    /// The version of HIP, if this is HIP or hipRTC and the name is long enough to tell.
    pub(crate) fn hip_version(&self) -> Option<HipVersion> {
        Some(HipVersion::new(self.major()?, *self.numbers.get(1)?))
    }
}

impl Platform {
    pub(crate) const HOST: Self = if cfg!(windows) {
        Self::Windows
    } else {
        Self::Unix
    };

    /// The folders of `prefix` that may hold libraries. Python wheels keep them in no subfolder.
    pub(crate) fn library_dirs(self, prefix: &Path) -> Vec<PathBuf> {
        let multiarch = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
        let names: &[&str] = match self {
            Self::Unix => &["lib", "lib64", &multiarch],
            Self::Windows => &["bin"],
        };
        let subfolders = names.iter().map(|name| prefix.join(name));
        subfolders.chain([prefix.to_owned()]).collect()
    }

    /// The name by which the system's loader knows HIP or hipRTC of this version.
    pub(crate) fn versioned_name(self, component: &Component, version: HipVersion) -> String {
        let (stem, major, minor) = (component.stem, version.major(), version.minor());
        match self {
            Self::Unix => format!("lib{stem}.so.{major}"),
            Self::Windows if *component == HIP => format!("{stem}_{major}.dll"),
            Self::Windows => format!("{stem}{major:02}{minor:02}.dll"),
        }
    }

    pub(crate) fn unversioned_name(self, component: &Component) -> String {
        match self {
            Self::Unix => format!("lib{}.so", component.stem),
            Self::Windows => format!("{}.dll", component.stem),
        }
    }

    /// The version numbers in the file's name, or `None` if it is not a name of `component`.
    pub(crate) fn numbers_in_name(self, component: &Component, path: &Path) -> Option<Vec<u32>> {
        let name = path.file_name()?.to_str()?;
        match self {
            Self::Unix => match name.strip_prefix(&self.unversioned_name(component))? {
                "" => Some(Vec::new()),
                // A nightly build ends in its commit: `.7.1.25424-4179531dcd`.
                suffix => {
                    let version = suffix.strip_prefix('.')?.split('-').next()?;
                    version.split('.').map(|part| part.parse().ok()).collect()
                }
            },
            Self::Windows => {
                let name = name.to_ascii_lowercase();
                let name = name.strip_prefix("lib").unwrap_or(&name);
                let suffix = name
                    .strip_prefix(&component.stem.to_ascii_lowercase())?
                    .strip_suffix(".dll")?;
                if suffix.is_empty() {
                    Some(Vec::new())
                } else if let Some(major) = suffix.strip_prefix('_') {
                    Some(vec![major.parse().ok()?])
                } else {
                    let (major, minor) = suffix.split_at_checked(2)?;
                    Some(vec![major.parse().ok()?, minor.parse().ok()?])
                }
            }
        }
    }

    /// Describes `path`, if it is a file of `component`.
    pub(crate) fn file(self, component: &Component, path: PathBuf) -> Option<LibraryFile> {
        let own = self.numbers_in_name(component, &path)?;
        let target = path.canonicalize().ok().filter(|target| target.is_file())?;
        // A link that was made to satisfy some program may claim another ABI than its target has.
        let contradicts = |real: &[u32]| real.first().is_some_and(|real| own.first() != Some(real));
        let numbers = self
            .numbers_in_name(component, &target)
            .filter(|real| real.len() > own.len() || contradicts(real))
            .unwrap_or(own);
        Some(LibraryFile { path, numbers })
    }

    /// The files of `component` in `dir`: highest major version first, and within one the soname.
    pub(crate) fn files(self, component: &Component, dir: &Path) -> Vec<LibraryFile> {
        let mut files: Vec<_> = children(dir)
            .filter_map(|path| self.file(component, path))
            .collect();
        files.sort_by_cached_key(|file| {
            let own = self.numbers_in_name(component, &file.path);
            let length = own.map_or(0, |numbers| numbers.len());
            let newest = Reverse(file.numbers.clone());
            (Reverse(file.major()), length == 0, length, newest)
        });
        files
    }
}

/// The entries of `dir`; none if it cannot be read.
pub(crate) fn children(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

#[cfg(test)]
mod tests {
    use super::Platform::{Unix, Windows};
    use super::*;
    use crate::components::{HIPBLASLT, HIPRTC, MIOPEN, ROCBLAS};

    #[test]
    fn names_yield_their_versions() {
        let cases: &[(_, _, _, Option<&[u32]>)] = &[
            (Unix, &HIP, "libamdhip64.so", Some(&[])),
            (Unix, &HIP, "libamdhip64.so.7.2.70200", Some(&[7, 2, 70200])),
            (Unix, &HIP, "libamdhip64.so.7.1.25-41af", Some(&[7, 1, 25])),
            (Unix, &HIP, "libamdhip64.so.7.bak", None),
            (Unix, &HIPRTC, "libhiprtc-builtins.so.7", None),
            (Unix, &MIOPEN, "libMIOpen.so.1", Some(&[1])),
            (Windows, &HIP, "amdhip64_7.dll", Some(&[7])),
            (Windows, &HIPRTC, "hiprtc0604.dll", Some(&[6, 4])),
            (Windows, &HIPRTC, "hiprtc-builtins0604.dll", None),
            (Windows, &ROCBLAS, "ROCBLAS.DLL", Some(&[])),
            (Windows, &HIPBLASLT, "libhipblaslt.dll", Some(&[])),
            (Windows, &MIOPEN, "MIOpen.dll", Some(&[])),
        ];
        for &(platform, component, name, numbers) in cases {
            let found = platform.numbers_in_name(component, Path::new(name));
            assert_eq!(found.as_deref(), numbers, "{name}");
        }
    }

    #[test]
    fn windows_names_carry_the_version_as_amd_writes_it() {
        let version = HipVersion::new(7, 2);
        assert_eq!(Windows.versioned_name(&HIP, version), "amdhip64_7.dll");
        assert_eq!(Windows.versioned_name(&HIPRTC, version), "hiprtc0702.dll");
    }
}
