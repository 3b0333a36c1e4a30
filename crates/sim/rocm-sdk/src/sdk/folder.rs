//! A release's folder in the cache.
//!
//! It holds `root` and `clang`, the unpacked files, and `done`, with a stamp for each package. A stamp
//! is written after the work that it stands for, so an interrupted run is simply repeated.
//!
//! Running programs may use a folder at any time, so it only ever gains packages. Where it has another
//! version of one than the lock, the release gets a second folder, which is named after the lock.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::lock::{Package, Release};
use super::{cannot_write_to, clang, short_digest};
use crate::say;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Folder(PathBuf);

impl Folder {
    /// The folder in `cache` for the release `name`, as it is locked.
    pub(super) fn choose(cache: &Path, name: &str, release: &Release) -> Self {
        let hashes = String::from_iter(release.packages.iter().map(|p| p.sha256.as_str()));
        let own = Self(cache.join(format!("{name}-{}", short_digest(hashes.as_bytes()))));
        let plain = Self(cache.join(name));
        if own.0.exists() || plain.differs_from(release) {
            own
        } else {
            plain
        }
    }

    fn differs_from(&self, release: &Release) -> bool {
        let stamps = fs::read_dir(self.0.join("done")).into_iter().flatten();
        let differs = |stamp: fs::DirEntry| {
            let stamp = stamp.file_name();
            let (name, version) = stamp.to_str()?.split_once('=')?;
            let locked = release.packages.iter().find(|p| p.name == name)?;
            Some(locked.version != version)
        };
        self.prefix().is_dir() && stamps.flatten().filter_map(differs).any(|differs| differs)
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    /// The folder that holds `include` and `lib`.
    pub(super) fn prefix(&self) -> PathBuf {
        self.0.join("root/usr")
    }

    /// The folder into which `package` is unpacked.
    pub(super) fn root_of(&self, package: &Package) -> PathBuf {
        let is_clang = clang::owns(&package.name);
        self.0.join(if is_clang { clang::NAME } else { "root" })
    }

    pub(super) fn is_done(&self, stamp: &str) -> bool {
        self.0.join("done").join(stamp).exists() && self.prefix().is_dir()
    }

    pub(super) fn mark_done(&self, stamp: &str) -> Result<()> {
        let path = self.0.join("done").join(stamp);
        fs::write(&path, "").with_context(|| format!("cannot write {}", path.display()))
    }

    /// Keeps other runs from writing here until the file is dropped.
    pub(super) fn lock(&self) -> Result<File> {
        let lock = fs::create_dir_all(&self.0)
            .and_then(|()| File::create(self.0.join("lock")))
            .with_context(|| cannot_write_to(&self.0))?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            let dir = self.0.display();
            say(format_args!("Waiting for another run to unpack into {dir}"));
        }
        lock.lock().context("cannot lock the SDK's folder")?;

        let done = self.0.join("done");
        if done.exists() && !self.prefix().is_dir() {
            fs::remove_dir_all(&done)?;
        }
        fs::create_dir_all(done)?;
        Ok(lock)
    }
}
