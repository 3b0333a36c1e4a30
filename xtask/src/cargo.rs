//! Calling Cargo, and what it knows of the workspace.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use rocm_sdk::cargo::command;
use rocm_sdk::process;
use serde::Deserialize;

/// The folder of the root manifest.
pub(crate) fn workspace_root() -> PathBuf {
    // Cargo does not rebuild us when the checkout moves, so what it says now beats what it said then.
    let started_by_cargo = env::var("CARGO_PKG_NAME").as_deref() == Ok(env!("CARGO_PKG_NAME"));
    let xtask = env::var_os("CARGO_MANIFEST_DIR").filter(|_| started_by_cargo);
    let mut root = PathBuf::from(xtask.unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into()));
    root.pop();
    root
}

/// `cargo SUBCOMMAND` for this workspace, whatever the current folder is.
pub(crate) fn in_workspace(subcommand: &str) -> Command {
    let mut command = command(subcommand);
    let manifest = workspace_root().join("Cargo.toml");
    command.arg("--manifest-path").arg(manifest);
    command
}

#[derive(Debug, Deserialize)]
pub(crate) struct Metadata {
    pub(crate) target_directory: PathBuf,
    pub(crate) packages: Vec<Package>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) features: BTreeMap<String, Vec<String>>,
    pub(crate) targets: Vec<Target>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Target {
    pub(crate) name: String,
    pub(crate) kind: Vec<String>,
    #[serde(default, rename = "required-features")]
    pub(crate) required_features: Vec<String>,
}

pub(crate) fn metadata() -> Result<Metadata> {
    let json = process::output(in_workspace("metadata").args(["--no-deps", "--format-version=1"]))?;
    serde_json::from_str(&json).context("cannot understand `cargo metadata`")
}

/// The value of the first `option` among Cargo's `arguments`. Those after `--` are the program's.
pub(crate) fn option_value<'a>(arguments: &'a [OsString], option: &str) -> Option<&'a str> {
    let words = arguments.iter().filter_map(|word| word.to_str());
    let mut words = words.take_while(|&word| word != "--");
    let is_short = !option.starts_with("--");
    while let Some(word) = words.next() {
        match word.strip_prefix(option) {
            Some("") => return words.next(),
            Some(rest) if rest.starts_with('=') => return Some(&rest[1..]),
            Some(rest) if is_short => return Some(rest),
            _ => {}
        }
    }
    None
}

pub(crate) fn chosen_package(arguments: &[OsString]) -> Option<&str> {
    option_value(arguments, "--package").or_else(|| option_value(arguments, "-p"))
}

pub(crate) fn chooses_features(arguments: &[OsString]) -> bool {
    let mut cargos = arguments.iter().take_while(|&word| word != "--");
    cargos.any(|word| word == "--all-features")
        || option_value(arguments, "--features").is_some()
        || option_value(arguments, "-F").is_some()
}

/// `implied`, and then the user's `arguments`.
pub(crate) fn preceded(
    implied: impl IntoIterator<Item: Into<OsString>>,
    arguments: &[OsString],
) -> Vec<OsString> {
    let implied = implied.into_iter().map(Into::into);
    implied.chain(arguments.iter().cloned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        line.split(' ').map(OsString::from).collect()
    }

    #[test]
    fn features_are_chosen_in_three_ways() {
        for line in ["--features link", "-q -Flink", "--all-features"] {
            assert!(chooses_features(&words(line)), "{line}");
        }
        assert!(!chooses_features(&words("-q -- --all-features -F x")));
    }

    #[test]
    fn options_are_read_in_each_of_cargos_spellings() {
        let package = |line| chosen_package(&words(line)).map(str::to_owned);
        for line in ["-p hip", "-phip", "-q --package hip", "--package=hip"] {
            assert_eq!(package(line).as_deref(), Some("hip"), "{line}");
        }
        for line in ["--packages hip", "-q -- -p hip", "-p"] {
            assert_eq!(package(line), None, "{line}");
        }
    }
}
