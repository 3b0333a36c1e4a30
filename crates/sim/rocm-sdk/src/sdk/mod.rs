//! Real ROCm, unpacked from Debian's packages into a cache.

pub mod clang;
mod folder;
mod library;
pub mod lock;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use clap::Args;
use indicatif::DecimalBytes;

use self::folder::Folder;
pub use self::library::Library;
use self::lock::{Package, Release};
use crate::{debian, say, variable};

/// Which release to unpack, and which of its libraries.
#[derive(Debug, Default, Args)]
pub struct SdkOptions {
    /// The ROCm release to unpack [default: the newest]
    #[arg(long, value_name = "RELEASE")]
    pub rocm: Option<String>,
    /// Unpack only these libraries, beside HIP
    #[arg(long, value_name = "LIBRARIES", value_delimiter = ',')]
    pub only: Vec<Library>,
    /// Unpack these libraries too
    #[arg(long, value_name = "LIBRARIES", value_delimiter = ',')]
    #[arg(hide_possible_values = true)]
    pub with: Vec<Library>,
    /// What to unpack without `only`, where Debian has it. If this is empty too, all but the largest.
    #[arg(skip)]
    pub used: Vec<Library>,
}

impl SdkOptions {
    /// Unpacks whatever is missing.
    pub fn install(&self) -> Result<Sdk> {
        let mut sdk = Sdk::new(self.rocm.as_deref())?;
        let is_named = |library: &Library| {
            *library == Library::hip() || self.only.contains(library) || self.with.contains(library)
        };
        let is_default = |library: &Library| match self.used.as_slice() {
            [] => !library.on_request,
            used => used.contains(library),
        };
        let mut parts = Vec::new();
        for library in Library::all() {
            let part = library.to_string();
            let is_implied = self.only.is_empty() && is_default(library);
            if is_named(library) || (is_implied && sdk.release.parts.contains_key(&part)) {
                parts.push(part);
            } else if is_implied && !self.used.is_empty() {
                let release = &sdk.name;
                say(format_args!(
                    "Leaving out {part}: Debian has none for ROCm {release}"
                ));
            }
        }
        sdk.install(&parts)?;
        Ok(sdk)
    }
}

/// One release in the cache.
#[derive(Debug)]
pub struct Sdk {
    name: String,
    release: Release,
    folder: Folder,
}

impl Sdk {
    fn new(name: Option<&str>) -> Result<Self> {
        ensure!(
            cfg!(all(target_os = "linux", target_arch = "x86_64")),
            "the SDK is for Linux on x86-64 only"
        );
        let (name, release) = lock::find(name)?;
        let folder = Folder::choose(&cache_dir()?, &name, &release);
        Ok(Self {
            name,
            release,
            folder,
        })
    }

    /// The folder that holds `include` and `lib`.
    pub fn prefix(&self) -> PathBuf {
        self.folder.prefix()
    }

    /// Unpacks what is missing of `parts`, as the lock names them. This can change the prefix.
    pub fn install(&mut self, parts: &[String]) -> Result<()> {
        let mut wanted = Vec::new();
        for part in parts {
            let packages = self.release.packages_of(part);
            let lacking = || format!("Debian has no {part} for ROCm {}", self.name);
            wanted.extend(packages.with_context(lacking)?);
        }
        wanted.sort_by_key(|package| &package.name);
        wanted.dedup();

        let has_clang = parts.iter().any(|part| part == clang::NAME);
        let mut stamps = Vec::from_iter(wanted.iter().map(|package| package.id()));
        stamps.extend(has_clang.then(|| clang::NAME.to_owned()));
        if stamps.iter().all(|stamp| self.folder.is_done(stamp)) {
            return Ok(());
        }
        let _lock = loop {
            let lock = self.folder.lock()?;
            // The run that we waited for may have unpacked other versions.
            let chosen = Folder::choose(&cache_dir()?, &self.name, &self.release);
            if chosen == self.folder {
                break lock;
            }
            self.folder = chosen;
        };

        let mut missing = wanted.clone();
        missing.retain(|package| !self.folder.is_done(&package.id()));
        if !missing.is_empty() {
            match self.fetch_and_unpack(&missing) {
                Err(error) if is_out_of_space(&error) => {
                    return Err(error.context(cannot_write_to(self.folder.path())));
                }
                outcome => outcome?,
            }
        }
        if has_clang {
            let names = wanted.iter().map(|package| package.name.as_str());
            clang::write_scripts(&self.prefix(), names)?;
            self.folder.mark_done(clang::NAME)?;
        }
        Ok(())
    }

    fn fetch_and_unpack(&self, packages: &[&Package]) -> Result<()> {
        let (count, release) = (packages.len(), &self.name);
        let size = DecimalBytes(packages.iter().map(|package| package.size).sum());
        let noun = if count == 1 { "package" } else { "packages" };
        say(format_args!(
            "Fetching {count} {noun} of ROCm {release} ({size})"
        ));
        let downloads = self.folder.path().join("downloads");
        fs::create_dir_all(&downloads).with_context(|| cannot_write_to(&downloads))?;
        debian::fetch(&self.release, packages, &downloads)?;

        say(format_args!(
            "Unpacking into {}",
            self.folder.path().display()
        ));
        fs::create_dir_all(self.prefix())?;
        debian::for_each(packages, "Unpacking", |package, progress| {
            let archive = debian::archive_in(&downloads, package);
            debian::unpack(&archive, &self.folder.root_of(package), progress)
                .with_context(|| format!("cannot unpack {}", package.id()))?;
            self.folder.mark_done(&package.id())?;
            Ok(fs::remove_file(archive)?)
        })?;
        Ok(fs::remove_dir_all(downloads)?)
    }
}

/// Where unpacked releases, simulators and the libraries' kernel caches are kept.
pub(crate) fn cache_dir() -> Result<PathBuf> {
    let path = |name| variable(name).map(PathBuf::from);
    let user_cache = path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let dir = path("ROCM_SDK_CACHE").or_else(|| Some(user_cache?.join("rocm-sdk")));
    let dir = dir.context("no home folder: set ROCM_SDK_CACHE to a folder for the SDK")?;
    Ok(std::path::absolute(dir)?)
}

/// What to say when `dir`, in the cache, cannot be written.
pub(crate) fn cannot_write_to(dir: &Path) -> String {
    let dir = dir.display();
    format!("cannot write to {dir}; ROCM_SDK_CACHE chooses another folder")
}

/// Whether the disk or the user's share of it is full.
pub(crate) fn is_out_of_space(error: &anyhow::Error) -> bool {
    use io::ErrorKind::{QuotaExceeded, StorageFull};
    let kind = error.downcast_ref().map(io::Error::kind);
    matches!(kind, Some(StorageFull | QuotaExceeded))
}

/// A name for a folder that tells `bytes` from others.
pub(crate) fn short_digest(bytes: &[u8]) -> String {
    let mut digest = debian::sha256(bytes);
    digest.truncate(12);
    digest
}
