//! Calling Cargo, and what it knows of the workspace.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::process;

/// The folder of the root manifest.
pub(crate) fn workspace_root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask)
}

/// `cargo SUBCOMMAND` for the package of the current folder.
pub(crate) fn command(subcommand: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.arg(subcommand);
    command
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
    packages: Vec<Package>,
}

#[derive(Debug, Deserialize)]
struct Package {
    name: String,
    targets: Vec<Target>,
}

#[derive(Debug, Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
    #[serde(default, rename = "required-features")]
    required_features: Vec<String>,
}

pub(crate) fn metadata() -> Result<Metadata> {
    let json = process::output(in_workspace("metadata").args(["--no-deps", "--format-version=1"]))?;
    serde_json::from_str(&json).context("cannot understand `cargo metadata`")
}

/// The package and the required features of the example that `arguments` name, if they name one.
pub(crate) fn example_requirements(arguments: &[OsString]) -> Result<Option<Vec<String>>> {
    let mut words = arguments.iter().filter_map(|word| word.to_str());
    let name = match words.find_map(|word| word.strip_prefix("--example")) {
        Some("") => words.next(),
        Some(rest) => rest.strip_prefix('='),
        None => None,
    };
    let Some(name) = name else { return Ok(None) };

    Ok(metadata()?.packages.into_iter().find_map(|package| {
        let mut targets = package.targets.into_iter();
        let example = targets.find(|target| target.name == name && target.kind == ["example"])?;
        Some([vec![package.name], example.required_features].concat())
    }))
}
