//! The ROCm releases that the workspace knows.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use rocm_sdk::lock;
use serde::Deserialize;

/// A link to the file of `rocm-loader`, which `cargo package` can follow.
const RELEASES: &str = include_str!("../../releases.toml");

#[derive(Debug, Deserialize)]
pub(super) struct Release {
    /// Major and minor version, such as `7.2`.
    #[serde(skip)]
    pub(super) name: String,
    /// The Debian suites that may hold it, in the order in which to try them.
    #[serde(default)]
    pub(super) suites: Vec<String>,
}

impl Release {
    /// Those that Debian has, the oldest first.
    pub(super) fn packaged() -> Result<Vec<Self>> {
        let all: BTreeMap<String, Self> = toml::from_str(RELEASES).context("releases.toml")?;
        let mut all = Vec::from_iter(all.into_iter().map(|(name, rest)| Self { name, ..rest }));
        all.retain(|release| !release.suites.is_empty());
        all.sort_by_key(|release| lock::order(&release.name));
        Ok(all)
    }

    /// Whether a package of this Debian version belongs to the release.
    pub(super) fn owns(&self, version: &str) -> bool {
        let upstream = version.split_once(':').map_or(version, |(_, rest)| rest);
        let rest = upstream.strip_prefix(&self.name);
        rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_owns_its_patch_versions_only() {
        let release = Release {
            name: "7.2".into(),
            suites: Vec::new(),
        };
        assert!(release.owns("7.2.4-1~exp2") && release.owns("1:7.2+dfsg-1"));
        assert!(!release.owns("7.20.0-1") && !release.owns("6.4.3-5"));
    }
}
