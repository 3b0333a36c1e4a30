//! The two data files: which releases there are, and which libraries.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use regex::RegexSet;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

pub(crate) const RELEASES_FILE: &str = "crates/rocm-loader/releases.toml";
pub(crate) const LIBRARIES_FILE: &str = "xtask/bindgen/libraries.toml";
/// The key of the library whose types the others share.
pub(crate) const HIP: &str = "hip";

/// The major and minor version of a release or a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Version {
    pub(crate) major: u32,
    pub(crate) minor: u32,
}

impl Version {
    /// The Cargo feature that pins this release.
    pub(crate) fn feature(self) -> String {
        format!("rocm-{}-{}", self.major, self.minor)
    }
}

impl FromStr for Version {
    type Err = anyhow::Error;

    /// Ignores what follows the minor version.
    fn from_str(text: &str) -> Result<Self> {
        let mut numbers = text.split('.').map(|part| part.parse().ok());
        let (major, minor) = (numbers.next().flatten())
            .zip(numbers.next().flatten())
            .with_context(|| format!("`{text}` is no version such as 7.2"))?;
        Ok(Self { major, minor })
    }
}

impl TryFrom<String> for Version {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

#[derive(Debug, Deserialize)]
pub(crate) struct Release {
    pub(crate) hip: Version,
    pub(crate) suites: Vec<String>,
}

/// An entry of `libraries.toml`, which describes the fields.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Library {
    pub(crate) name: String,
    pub(crate) about: String,
    pub(crate) stem: String,
    pub(crate) headers: Vec<String>,
    pub(crate) version: VersionSource,
    pub(crate) version_call: Option<(String, String)>,
    pub(crate) anchor: String,
    pub(crate) clashes_on: Option<String>,
    #[serde(default)]
    pub(crate) own: Vec<String>,
    #[serde(default)]
    pub(crate) defines: Vec<String>,
    #[serde(default)]
    pub(crate) needs: Vec<String>,
    #[serde(default)]
    pub(crate) types_from: Vec<String>,
    #[serde(default)]
    pub(crate) on_request: bool,
    #[serde(default)]
    pub(crate) skip: Vec<String>,
    #[serde(default)]
    pub(crate) compiles: Vec<String>,
    #[serde(default)]
    pub(crate) shipped_with: BTreeMap<Version, Version>,
    #[serde(default)]
    pub(crate) soversions: Vec<(u32, u32)>,
    #[serde(default)]
    pub(crate) conflicts: BTreeMap<String, Rule>,
    // `xtask` reads these two.
    #[serde(default, rename = "packages")]
    pub(crate) _packages: IgnoredAny,
    #[serde(default, rename = "simulator")]
    pub(crate) _simulator: IgnoredAny,
}

impl Library {
    /// The keys of the libraries whose sys crates define types that this one uses, HIP first.
    pub(crate) fn bases(&self) -> impl Iterator<Item = &str> {
        let hip = self.needs.iter().filter(|key| *key == HIP);
        hip.chain(&self.types_from).map(String::as_str)
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct VersionSource {
    pub(crate) header: String,
    pub(crate) macros: Vec<String>,
    pub(crate) packed: Option<(u32, u32)>,
}

/// What to do with an item that differs between releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Rule {
    Newest,
    Split,
}

#[derive(Debug)]
pub(crate) struct Config {
    pub(crate) releases: BTreeMap<Version, Release>,
    pub(crate) libraries: BTreeMap<String, Library>,
}

impl Config {
    pub(crate) fn load(root: &Path) -> Result<Self> {
        let config = Self {
            releases: load_toml(&root.join(RELEASES_FILE))?,
            libraries: load_toml(&root.join(LIBRARIES_FILE))?,
        };
        ensure!(!config.releases.is_empty(), "{RELEASES_FILE} is empty");
        let libraries = config.libraries.values();
        let needs = libraries.flat_map(|library| library.needs.iter().chain(&library.types_from));
        for key in needs.map(String::as_str).chain([HIP]) {
            let is_listed = config.libraries.contains_key(key);
            ensure!(is_listed, "{LIBRARIES_FILE} needs `{key}` and lacks it");
        }
        Ok(config)
    }

    /// The HIP of `release`. One that is not listed is taken to share HIP's number.
    pub(crate) fn hip_of(&self, release: Version) -> Version {
        self.releases.get(&release).map_or(release, |r| r.hip)
    }
}

/// Matches the names that one of `patterns` matches whole.
pub(crate) fn name_set(patterns: &[String]) -> Result<RegexSet> {
    Ok(RegexSet::new(
        patterns.iter().map(|p| format!("^(?:{p})$")),
    )?)
}

fn load_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    toml::from_str(&read_text(path)?).with_context(|| format!("{} is not valid", path.display()))
}

/// Reads a file, tolerating the odd Latin-1 byte of a header's comments.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
