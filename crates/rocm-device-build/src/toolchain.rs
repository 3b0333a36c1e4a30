//! Finds a compiler that may use unstable features, and the source of its `core`.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use hsaco::Target;

use crate::cargo::TRIPLE;
use crate::{Error, Result, is_set};

const ALLOW_STABLE: &str = "ROCM_RS_ALLOW_STABLE";
const NAME: &str = "ROCM_RS_TOOLCHAIN";
const SOURCE: &str = "RUST_SRC_PATH";
/// The first release with `core::arch::amdgpu`.
const OLDEST_MINOR: u32 = 95;

/// The Rust toolchain that compiles kernels. It is the first of these:
///
/// 1. the toolchain of rustup that `ROCM_RS_TOOLCHAIN` names;
/// 2. the one in use, if it is a nightly or a stable one is allowed;
/// 3. rustup's `nightly`.
#[derive(Debug, Clone)]
pub struct Toolchain {
    cargo: PathBuf,
    rustc: PathBuf,
    /// Rustup's name for it, unless it is the one in use.
    name: Option<String>,
    library: PathBuf,
}

impl Toolchain {
    /// Looks for it, and installs nothing. `ROCM_RS_ALLOW_STABLE=1` counts as `allow_stable`.
    ///
    /// # Errors
    ///
    /// If it is missing or too old, or lacks the library's source. The message has the command that mends that.
    pub fn find(allow_stable: bool) -> Result<Self> {
        let in_use = |variable, default| {
            env::var_os(variable).map_or_else(|| PathBuf::from(default), PathBuf::from)
        };
        let (cargo, rustc) = (in_use("CARGO", "cargo"), in_use("RUSTC", "rustc"));
        let is_unlocked = allow_stable
            || is_set(ALLOW_STABLE)
            || env::var_os("RUSTC_BOOTSTRAP").is_some_and(|value| value == "1");
        let name = match env::var(NAME).ok().filter(|name| !name.is_empty()) {
            Some(name) => Some(name),
            None if is_unlocked || is_nightly(&release(&rustc)?) => None,
            None => Some("nightly".into()),
        };
        let (cargo, rustc) = match &name {
            Some(name) => (of_rustup(name, "cargo")?, of_rustup(name, "rustc")?),
            None => (cargo, rustc),
        };

        let release = release(&rustc)?;
        let minor = release
            .split('.')
            .nth(1)
            .and_then(|minor| minor.parse().ok());
        if minor.is_none_or(|minor: u32| minor < OLDEST_MINOR) {
            return Err(Error::OldToolchain { rustc, release });
        }
        // Its own source is sure to be of its version.
        let own =
            PathBuf::from(ask(&rustc, ["--print=sysroot"])?).join("lib/rustlib/src/rust/library");
        let is_source = |folder: &Path| folder.join("core/src/lib.rs").is_file();
        let library = match env::var_os(SOURCE).filter(|path| !path.is_empty()) {
            Some(other) if !is_source(&own) => other.into(),
            _ => own,
        };
        if !is_source(&library) {
            return Err(Error::NoSource {
                folder: library,
                toolchain: name,
            });
        }
        Ok(Self {
            library: std::path::absolute(&library).map_err(Error::io("find", &library))?,
            cargo,
            rustc,
            name,
        })
    }

    /// For a build script: has Cargo run it again when a variable changes that [`find`](Self::find) reads.
    pub fn watch() {
        for variable in [ALLOW_STABLE, NAME, SOURCE, "RUSTC_BOOTSTRAP"] {
            println!("cargo::rerun-if-env-changed={variable}");
        }
    }

    /// Cargo, with nothing of the build that runs us but its settings for fetching and its share of the cores.
    pub(crate) fn cargo(&self) -> Command {
        let mut cargo = Command::new(&self.cargo);
        let is_the_hosts = |name: &OsStr| {
            let starts = [
                "CARGO_CFG_",
                "CARGO_FEATURE_",
                "CARGO_PROFILE_",
                "CARGO_BUILD_BUILD_DIR",
                "CLIPPY_",
            ];
            starts
                .iter()
                .any(|start| name.to_string_lossy().starts_with(start))
        };
        for (name, _) in env::vars_os().filter(|(name, _)| is_the_hosts(name)) {
            cargo.env_remove(name);
        }
        // Under `cargo clippy` this is Clippy, of a toolchain that may be another.
        cargo.env("RUSTC_WORKSPACE_WRAPPER", "");
        cargo.env("RUSTC", &self.rustc).env("RUSTC_BOOTSTRAP", "1");
        cargo.env("__CARGO_TESTS_ONLY_SRC_ROOT", &self.library);
        cargo.envs(self.name.iter().map(|name| ("RUSTUP_TOOLCHAIN", name)));
        cargo
    }

    /// LLVM only warns of a processor that it does not know, and would compile `core` for none.
    pub(crate) fn check_knows(&self, target: &Target) -> Result<()> {
        let processors = ask(&self.rustc, ["--print=target-cpus", "--target", TRIPLE])?;
        let mut processors = processors
            .lines()
            .filter_map(|line| line.split_whitespace().next());
        let has_features = (target.features()).all(|(name, _)| matches!(name, "xnack" | "sramecc"));
        if has_features
            && processors.any(|name| name == target.processor() && name.starts_with("gfx"))
        {
            return Ok(());
        }
        Err(Error::UnknownTarget {
            rustc: self.rustc.clone(),
            target: target.clone(),
        })
    }

    pub(crate) fn library(&self) -> &Path {
        &self.library
    }
}

fn ask<const N: usize>(program: &Path, arguments: [&str; N]) -> Result<String> {
    let mut command = Command::new(program);
    let output = command
        .args(arguments)
        .env("RUSTUP_AUTO_INSTALL", "0")
        .output();
    let output = output.and_then(|output| match output.status.success() {
        true => Ok(output.stdout),
        false => Err(std::io::Error::other(
            String::from_utf8_lossy(&output.stderr).trim(),
        )),
    });
    Ok(
        String::from_utf8_lossy(&output.map_err(Error::io("run", program))?)
            .trim()
            .into(),
    )
}

/// Such as `1.95.0` or `1.97.0-nightly`.
fn release(rustc: &Path) -> Result<String> {
    let version = ask(rustc, ["--version"])?;
    Ok(version.split(' ').nth(1).unwrap_or_default().into())
}

fn is_nightly(release: &str) -> bool {
    release.ends_with("-nightly") || release.ends_with("-dev")
}

fn of_rustup(name: &str, program: &str) -> Result<PathBuf> {
    let path = ask(Path::new("rustup"), ["which", "--toolchain", name, program]);
    path.map(PathBuf::from)
        .map_err(|_| Error::NoToolchain { name: name.into() })
}
