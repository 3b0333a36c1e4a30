//! Generates the sys crates' declarations. `docs/linking.md` says when and how to run it.
//!
//! An install's headers are [`read`] into a [`ledger`], whose releases are [`merge`]d into one API,
//! from which [`emit`] writes the Rust.

mod config;
mod emit;
mod item;
mod ledger;
mod merge;
mod read;
#[cfg(test)]
mod tests;
mod workspace;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Parser;

use config::{Config, HIP, RELEASES_FILE, Version};
use read::Prefix;
use workspace::{Workspace, ledger_path};

/// Regenerates the sys crates from ROCm's headers: by default those of every listed release.
#[derive(Debug, Parser)]
#[command(name = "cargo xtask bindgen", bin_name = "cargo xtask bindgen")]
struct Arguments {
    /// Read only this release
    #[arg(long, value_name = "VERSION", conflicts_with = "rocm_path")]
    rocm: Option<Version>,
    /// Read the install in this folder, passing over libraries that it lacks. May be repeated
    #[arg(long, value_name = "DIR")]
    rocm_path: Vec<PathBuf>,
    /// Write nothing, and fail if the committed bindings differ
    #[arg(long)]
    check: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    // bindgen would panic, and only after ROCm had been unpacked.
    clang_sys::load().map_err(|cause| {
        anyhow!(cause).context("reading headers needs libclang (Debian: install libclang-dev)")
    })?;
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut prefixes = arguments.rocm_path;
    if prefixes.is_empty() {
        let config = Config::load(&root)?;
        let packaged = config.releases.iter().filter(|(_, r)| !r.suites.is_empty());
        let all = packaged.map(|(name, _)| *name).collect();
        for release in arguments.rocm.map_or(all, |release| vec![release]) {
            prefixes.push(unpack_sdk(&root, &config, release)?);
        }
    }
    regenerate(&root, &prefixes, arguments.check)
}

fn regenerate(root: &Path, prefixes: &[PathBuf], check: bool) -> Result<()> {
    let mut workspace = Workspace::load(root)?;
    let mut upstream = Vec::new();
    for prefix in prefixes {
        let news = read_install(&mut workspace, &Prefix(prefix.clone()));
        upstream.extend(news.with_context(|| format!("cannot read {}", prefix.display()))?);
    }
    let mut changes = workspace.changes()?;
    if !check {
        eprintln!("{} files changed", changes.len());
        return workspace.write(&changes);
    }

    // New headers always change a hash in the ledger. Only changed bindings are a failure.
    changes.retain(|path, _| upstream.iter().all(|(key, _)| *path != ledger_path(key)));
    let news: String = upstream
        .iter()
        .map(|(_, what)| format!("\n  {what}"))
        .collect();
    let paths: String = changes
        .keys()
        .map(|p| format!("\n  {}", p.display()))
        .collect();
    match (changes.is_empty(), upstream.is_empty()) {
        (true, true) => eprintln!("the bindings are up to date"),
        (true, false) => eprintln!("the bindings are up to date, though headers changed:{news}"),
        (false, true) => bail!(
            "the bindings are stale: the headers are the recorded ones, and yet these files \
             differ. Run `cargo xtask bindgen`.{paths}"
        ),
        (false, false) => bail!(
            "the headers have changed upstream:{news}\nRun `cargo xtask bindgen` to take that \
             into these files:{paths}"
        ),
    }
    Ok(())
}

/// Records each library of an install. Returns the key and a description of each whose headers
/// are not the recorded ones.
fn read_install(workspace: &mut Workspace, prefix: &Prefix) -> Result<Vec<(String, String)>> {
    let Config {
        releases,
        libraries,
    } = &workspace.config;
    let hip: Version = prefix.version_of(&libraries[HIP])?.parse()?;
    let Some((&install_release, _)) = releases.iter().find(|(_, release)| release.hip == hip)
    else {
        bail!(
            "no release in {RELEASES_FILE} has HIP {hip}. Add this line, with the number of the \
             ROCm release for X.Y:\n\"X.Y\" = {{ hip = \"{hip}\", suites = [] }}"
        );
    };
    let mut news = Vec::new();
    for (key, library) in libraries {
        let name = &library.name;
        if !prefix.has(library) {
            eprintln!("ROCm {install_release}: passing over {name}, which is not installed");
            continue;
        }
        let version = prefix.version_of(library)?;
        let shipped_with = library.shipped_with.get(&version.parse()?);
        let release = *shipped_with.unwrap_or(&install_release);
        if releases.keys().all(|&listed| release < listed) {
            eprintln!("ROCm {install_release}: passing over {name}, which is of ROCm {release}");
            continue;
        }
        eprintln!("ROCm {release}: reading {name} {version}");
        let reading = prefix.read(library, release).context(name.clone())?;
        let ledger = workspace.ledgers.entry(key.clone()).or_default();
        let was = match ledger.readings.get(&release) {
            Some(old)
                if (&old.headers_sha256, &old.version) == (&reading.headers_sha256, &version) =>
            {
                None
            }
            Some(old) => Some(format!("differs from the recorded {}", old.version)),
            None => Some("is not recorded".to_owned()),
        };
        news.extend(was.map(|was| {
            (
                key.clone(),
                format!("{name} {version} of ROCm {release} {was}"),
            )
        }));
        ledger.record(library, reading)?;
    }
    Ok(news)
}

fn unpack_sdk(root: &Path, config: &Config, release: Version) -> Result<PathBuf> {
    let large = config.libraries.iter().filter(|(_, l)| l.on_request);
    // These describe us, and Cargo would build xtask's `ring` again for their sake.
    let is_ours = |name: &OsStr| {
        let name = name.to_string_lossy();
        name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
    };
    let output = Command::new(env!("CARGO"))
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| !is_ours(name)))
        .args(["xtask", "sdk", "--rocm", &release.to_string()])
        .args(large.map(|(key, _)| format!("--with={key}")))
        .current_dir(root)
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "cannot unpack ROCm {release}");
    let printed = String::from_utf8(output.stdout)?;
    let prefix = printed.lines().last().context("`sdk` printed no prefix")?;
    Ok(prefix.into())
}
