mod entry;
mod key;
mod private;
#[cfg(test)]
mod tests;

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, fs};

pub(crate) use self::entry::Entry;
use self::entry::FORMAT_VERSION;
pub(crate) use self::key::{COMPILER_VARIABLES, Key};
use crate::{Error, Result};

const DIR_VARIABLE: &str = "ROCM_RS_KERNEL_CACHE";
const SIZE_VARIABLE: &str = "ROCM_RS_KERNEL_CACHE_MIB";
const DEFAULT_MAX_SIZE: u64 = 512 << 20;
const ENTRY_SUFFIX: &str = ".kernel";
const UNFINISHED_SUFFIX: &str = ".unfinished";
/// An unfinished entry of this age was left by a process that died.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// A folder of compiled kernels, which any number of threads and processes may share.
///
/// An entry is used only if the source, every header, the options, the target and the compiler are
/// the same. The cache never makes a compilation fail: a damaged or foreign entry is compiled
/// again, and a full or read-only folder only costs time. `tracing` reports each miss and its reason.
///
/// ```
/// use hiprtc::{Cache, CompileOptions};
///
/// # let temporary = tempfile::tempdir().unwrap();
/// # let folder = temporary.path();
/// let cache = Cache::new(folder).with_max_size(64 << 20);
/// let options = CompileOptions::new().cache(cache.clone());
///
/// let source = r#"extern "C" __global__ void one(int* x) { *x = 1; }"#;
/// assert!(!options.compile(source, "gfx1201")?.is_cached());
/// assert!(options.compile(source, "gfx1201")?.is_cached());
///
/// cache.clear()?;
/// assert_eq!(cache.size()?, 0);
/// # Ok::<(), hiprtc::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cache {
    dir: PathBuf,
    max_size: u64,
}

/// Why the cache has no answer.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Miss {
    #[error("there is no entry")]
    Absent,
    #[error("the entry cannot be used: {0}")]
    Unusable(io::Error),
    #[error("the entry is damaged, or of another format or kernel")]
    Damaged,
    #[error("the header {} has changed, appeared or gone", .0.display())]
    Stale(PathBuf),
    #[error("the bitcode is from before signatures were recorded")]
    NoSignatures,
}

impl Cache {
    /// A cache of up to 512 MiB in `dir`, which is created when it is first written.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self {
            dir: dir.into(),
            max_size: DEFAULT_MAX_SIZE,
        }
    }

    /// The cache that is used by default: `rocm-rs/kernels` in the user's cache folder.
    ///
    /// `ROCM_RS_KERNEL_CACHE` names another folder, or is `off` or `0` for none.
    /// `ROCM_RS_KERNEL_CACHE_MIB` sets the size. There is also none if the user has no home.
    pub fn from_env() -> Option<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let dir = match variable(DIR_VARIABLE) {
            Some(value) if value == "0" || value.eq_ignore_ascii_case("off") => return None,
            Some(dir) => dir.into(),
            None => rocm_scratch::user_cache_dir()?
                .join("rocm-rs")
                .join("kernels"),
        };
        let max_size = variable(SIZE_VARIABLE).and_then(|value| {
            let mib = value
                .to_str()
                .and_then(|text| text.trim().parse::<u64>().ok());
            if mib.is_none() {
                tracing::warn!(
                    ?value,
                    "ignoring {SIZE_VARIABLE}, which must be a whole number"
                );
            }
            Some(mib?.saturating_mul(1 << 20))
        });
        Some(Self {
            dir,
            max_size: max_size.unwrap_or(DEFAULT_MAX_SIZE),
        })
    }

    /// Sets the most bytes that the entries may take. Those used least recently go first.
    #[must_use]
    pub fn with_max_size(mut self, bytes: u64) -> Self {
        self.max_size = bytes;
        self
    }

    /// The folder.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The most bytes that the entries may take.
    pub fn max_size(&self) -> u64 {
        self.max_size
    }

    /// The bytes that the entries take.
    ///
    /// # Errors
    ///
    /// If the folder exists but cannot be listed.
    pub fn size(&self) -> Result<u64> {
        Ok(self
            .files()
            .map_err(Error::io("list", &self.dir))?
            .iter()
            .map(|file| file.len)
            .sum())
    }

    /// Removes every entry, and no other file.
    ///
    /// # Errors
    ///
    /// If the folder cannot be listed, or an entry cannot be removed.
    pub fn clear(&self) -> Result<()> {
        let files = self.files().map_err(Error::io("list", &self.dir))?;
        files
            .iter()
            .try_for_each(|file| remove(&file.path).map_err(Error::io("remove", &file.path)))
    }

    pub(crate) fn load(&self, key: &Key) -> Result<Entry, Miss> {
        let (file, metadata) =
            private::open(&self.path(key)).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => Miss::Absent,
                _ => Miss::Unusable(error),
            })?;
        if metadata.len() > self.max_size {
            return Err(Miss::Damaged);
        }
        let mut bytes = Vec::new();
        (&file).read_to_end(&mut bytes).map_err(Miss::Unusable)?;
        let entry = Entry::decode(&bytes, key).ok_or(Miss::Damaged)?;
        if let Some(path) = entry.dependencies.first_change() {
            return Err(Miss::Stale(path.to_owned()));
        }
        // This only orders eviction, so a read-only cache does without it.
        let _ = file.set_modified(SystemTime::now());
        Ok(entry)
    }

    pub(crate) fn store(&self, key: &Key, entry: &Entry) {
        if let Err(error) = self.write(key, &entry.encode(key)) {
            tracing::warn!(dir = %self.dir.display(), %error, "cannot write to the kernel cache");
        }
    }

    fn write(&self, key: &Key, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() as u64 > self.max_size {
            return Err(io::Error::other(
                "the kernel is larger than the whole cache",
            ));
        }
        let dir = self.entries_dir();
        private::create_dir(&dir)?;
        // The rename makes the entry appear whole or not at all. There is no `fsync`: the checksum
        // catches what a power cut leaves.
        let mut file = tempfile::Builder::new()
            .suffix(UNFINISHED_SUFFIX)
            .tempfile_in(&dir)?;
        file.write_all(bytes)?;
        // The clock that `load` uses is finer than the one that stamps a write.
        let _ = file.as_file().set_modified(SystemTime::now());
        file.persist(self.path(key))?;
        self.evict()
    }

    fn evict(&self) -> io::Result<()> {
        let mut files = self.files()?;
        files.sort_by_key(|file| file.used);
        let mut size: u64 = files.iter().map(|file| file.len).sum();
        for file in files {
            if size > self.max_size || file.is_abandoned {
                remove(&file.path)?;
                size -= file.len;
            }
        }
        Ok(())
    }

    /// The entries, and the abandoned beginnings of entries.
    fn files(&self) -> io::Result<Vec<CacheFile>> {
        let listing = match fs::read_dir(self.entries_dir()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing?,
        };
        // Another process may remove a file at any point.
        let files = listing.flatten().filter_map(|file| {
            let name = file.file_name().into_string().ok()?;
            let metadata = file.metadata().ok().filter(|metadata| !metadata.is_dir())?;
            let used = metadata.modified().ok()?;
            let is_abandoned = name.ends_with(UNFINISHED_SUFFIX)
                && used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER);
            let is_entry = name
                .strip_suffix(ENTRY_SUFFIX)
                .is_some_and(|key| blake3::Hash::from_hex(key).is_ok());
            (is_entry || is_abandoned).then(|| CacheFile {
                path: file.path(),
                len: metadata.len(),
                used,
                is_abandoned,
            })
        });
        Ok(files.collect())
    }

    fn entries_dir(&self) -> PathBuf {
        self.dir.join(format!("v{FORMAT_VERSION}"))
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.entries_dir().join(format!("{key}{ENTRY_SUFFIX}"))
    }
}

struct CacheFile {
    path: PathBuf,
    len: u64,
    used: SystemTime,
    is_abandoned: bool,
}

fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| {
        if error.kind() == io::ErrorKind::NotFound {
            Ok(())
        } else {
            Err(error)
        }
    })
}
