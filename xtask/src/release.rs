//! The ROCm releases that the workspace knows.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;

/// A link to the file of `rocm-loader`, which `cargo package` can follow.
const RELEASES: &str = include_str!("../releases.toml");

#[derive(Debug, Deserialize)]
pub(crate) struct Release {
    /// Major and minor version, such as `7.2`.
    #[serde(skip)]
    pub(crate) name: String,
    /// The Debian suites that may hold it, in the order in which to try them.
    #[serde(default)]
    pub(crate) suites: Vec<String>,
}

impl Release {
    /// The release of this name, or the newest that Debian has.
    pub(crate) fn find(name: Option<&str>) -> Result<Self> {
        let mut all: BTreeMap<String, Self> = toml::from_str(RELEASES).context("releases.toml")?;
        all.retain(|_, release| !release.suites.is_empty());
        let mut names: Vec<_> = all.keys().cloned().collect();
        names.sort_by_key(|name| Vec::from_iter(name.split('.').map(|n| n.parse::<u32>().ok())));
        let name = name.or(names.last().map(String::as_str)).unwrap_or("");
        let (name, release) = all.remove_entry(name).with_context(|| {
            format!(
                "there is no SDK of ROCm `{name}`; choose from {}",
                names.join(", ")
            )
        })?;
        Ok(Self { name, ..release })
    }

    /// Whether a package of this Debian version belongs to the release.
    pub(crate) fn owns(&self, version: &str) -> bool {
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
        let release = Release::find(Some("7.2")).unwrap();
        assert!(release.owns("7.2.4-1~exp2") && release.owns("1:7.2+dfsg-1"));
        assert!(!release.owns("7.20.0-1") && !release.owns("6.4.3-5"));
    }

    #[test]
    fn an_unknown_release_lists_the_known() {
        let error = Release::find(Some("1.0")).unwrap_err().to_string();
        assert!(error.contains("6.4, 7.2"), "{error}");
    }
}
