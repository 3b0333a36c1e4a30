#![doc = include_str!("../README.md")]

use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

/// Over twice what a small kernel takes, with the built-in header and the device libraries.
const TEMPORARY_FILES: usize = 8 << 20;
/// The compiler's cache holds only the outputs of its steps.
const CACHED_FILES: usize = 1 << 20;

/// A folder that the compiler would fail to write to.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {cause}", path.display())]
pub struct NoRoom {
    /// What was tried.
    pub action: &'static str,
    /// The folder.
    pub path: PathBuf,
    /// What the operating system reported.
    pub cause: io::Error,
}

/// Checks the compiler's folders for a compilation whose sources have `input_bytes`. It takes milliseconds.
///
/// # Errors
///
/// If the temporary folder is missing, read-only or full, the compiler's own cache is full, or the
/// working directory has been removed.
pub fn check(input_bytes: usize) -> Result<(), NoRoom> {
    // Without it LLVM aborts, and says that it is out of memory.
    env::current_dir().map_err(|cause| NoRoom {
        action: "run the compiler in the working directory",
        path: ".".into(),
        cause,
    })?;
    // The compiler copies its inputs, and then preprocesses them.
    let (path, bytes) = (temp_dir(), TEMPORARY_FILES + 2 * input_bytes);
    let filled = tempfile::tempfile_in(&path).and_then(|file| fill(file, bytes));
    filled.map_err(|cause| NoRoom {
        action: "find room for the compiler's temporary files, which TMPDIR moves, in",
        path,
        cause,
    })?;
    check_compiler_cache()
}

/// Checks the folder of comgr's own cache, which only the environment can turn off.
///
/// # Errors
///
/// If it is full.
pub fn check_compiler_cache() -> Result<(), NoRoom> {
    let Some(path) = compiler_cache() else {
        return Ok(());
    };
    let existing = path.ancestors().find(|folder| folder.is_dir());
    // Where it cannot create a file, comgr does without.
    let Some(Ok(file)) = existing.map(tempfile::tempfile_in) else {
        return Ok(());
    };
    fill(file, CACHED_FILES).map_err(|cause| NoRoom {
        action: "find room for the compiler's own cache, which AMD_COMGR_CACHE=0 turns off, in",
        path,
        cause,
    })
}

/// The temporary folder as LLVM finds it. Rust looks only at `TMPDIR`.
pub fn temp_dir() -> PathBuf {
    let named = ["TMPDIR", "TMP", "TEMP", "TEMPDIR"]
        .into_iter()
        .find_map(env::var_os);
    named
        .filter(|_| cfg!(unix))
        .map_or_else(env::temp_dir, PathBuf::from)
}

/// The folder of the user's caches.
pub fn user_cache_dir() -> Option<PathBuf> {
    let variable = if cfg!(windows) {
        "LOCALAPPDATA"
    } else {
        "XDG_CACHE_HOME"
    };
    let named = env::var_os(variable)
        .map(PathBuf::from)
        .filter(|dir| dir.is_absolute());
    named.or_else(|| {
        Some(
            env::home_dir()
                .filter(|home| home.is_absolute())?
                .join(".cache"),
        )
    })
}

/// The folder of comgr's own cache, unless that is off.
pub fn compiler_cache() -> Option<PathBuf> {
    if env::var_os("AMD_COMGR_CACHE").is_some_and(|value| value == "0") {
        return None;
    }
    let folder = match env::var_os("AMD_COMGR_CACHE_DIR") {
        Some(folder) => folder.into(),
        None => user_cache_dir()?.join("comgr"),
    };
    std::path::absolute(folder).ok()
}

/// Writing meets quotas too, which the free space does not show. The file goes before it is flushed.
fn fill(mut file: fs::File, len: usize) -> io::Result<()> {
    let block = vec![0; 1 << 18];
    let blocks = len.div_ceil(block.len());
    if exceeds_file_size_limit(blocks * block.len()) {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    (0..blocks).try_for_each(|_| file.write_all(&block))
}

/// Writing past `ulimit -f` raises a signal that ends the process.
#[cfg(unix)]
fn exceeds_file_size_limit(len: usize) -> bool {
    let mut limit = libc::rlimit {
        rlim_cur: libc::RLIM_INFINITY,
        rlim_max: libc::RLIM_INFINITY,
    };
    // SAFETY: the pointer is to a live `rlimit`, which a failure leaves as it is.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    len as libc::rlim_t > limit.rlim_cur
}

#[cfg(not(unix))]
fn exceeds_file_size_limit(_: usize) -> bool {
    false
}
