//! The lock: the exact packages that make up each release of the SDK.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::variable;

/// The variable that names a lock to use in place of the built-in one.
pub const VARIABLE: &str = "ROCM_SDK_LOCK";
const BUILT_IN: &str = include_str!("../../sdk.lock");

/// Each release, by its name, such as `7.2`.
pub type Lock = BTreeMap<String, Release>;

/// The packages of one release of ROCm.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Release {
    /// The Debian suites that listed them when they were locked.
    pub suites: Vec<String>,
    /// Times at which Debian's snapshot archive should have them, as it writes those.
    pub snapshots: Vec<String>,
    /// The names of the packages that each part needs beside HIP's. One that Debian lacks is absent.
    pub parts: BTreeMap<String, Vec<String>>,
    /// Every package of every part.
    pub packages: Vec<Package>,
}

/// One `.deb` file.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, Serialize)]
pub struct Package {
    /// Its name in Debian.
    pub name: String,
    /// Its version in Debian.
    pub version: String,
    /// Where it lies in a mirror.
    pub path: String,
    /// In bytes.
    pub size: u64,
    /// In hexadecimal.
    pub sha256: String,
}

impl Package {
    /// How apt names this exact version.
    pub fn id(&self) -> String {
        format!("{}={}", self.name, self.version)
    }
}

/// The name and the packages of the release `name`, or of the newest.
pub(super) fn find(name: Option<&str>) -> Result<(String, Release)> {
    let mut lock: Lock = match variable(VARIABLE) {
        Some(path) => {
            let read = || anyhow::Ok(toml::from_str(&fs::read_to_string(&path)?)?);
            read().with_context(|| format!("{VARIABLE}: cannot read {}", path.display()))?
        }
        None => toml::from_str(BUILT_IN).context("cannot read sdk.lock")?,
    };
    let mut names = Vec::from_iter(lock.keys().cloned());
    names.sort_by_key(|name| order(name));
    let name = name.or(names.last().map(String::as_str)).unwrap_or("");
    lock.remove_entry(name).with_context(|| {
        let names = names.join(", ");
        format!("there is no SDK of ROCm `{name}`; choose from {names}")
    })
}

/// A key that sorts the names of releases from the oldest to the newest.
pub fn order(name: &str) -> Vec<Option<u32>> {
    name.split('.').map(|number| number.parse().ok()).collect()
}

impl Release {
    /// The packages that `part` needs beside HIP's, if Debian has it.
    pub(super) fn packages_of(&self, part: &str) -> Option<impl Iterator<Item = &Package>> {
        let names = self.parts.get(part)?;
        let all = self.packages.iter();
        Some(all.filter(|package| names.contains(&package.name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Library;

    #[test]
    fn the_newest_release_has_every_library_and_each_part_has_its_packages() {
        let (name, newest) = find(None).unwrap();
        assert_eq!(name, "7.2");
        for library in Library::all().iter().filter(|l| **l != Library::clang()) {
            let packages = Vec::from_iter(newest.packages_of(&library.to_string()).unwrap());
            for name in &library.packages {
                let is_locked = packages.iter().any(|package| package.name == *name);
                assert!(is_locked, "{name} is not locked: run `cargo xtask lock`");
            }
        }
        for release in toml::from_str::<Lock>(BUILT_IN).unwrap().values() {
            for (part, names) in &release.parts {
                assert_eq!(release.packages_of(part).unwrap().count(), names.len());
            }
        }
    }

    #[test]
    fn an_unknown_release_lists_the_known() {
        let error = find(Some("1.0")).unwrap_err().to_string();
        assert!(error.contains("6.4, 7.2"), "{error}");
    }

    #[test]
    fn releases_are_ordered_by_number() {
        assert!(order("7.2") < order("7.13") && order("7.13") < order("10.0"));
    }
}
