//! LLVM ends the process when a write fails, so the folders that it will write to are tried first.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::job::Job;
use crate::{Error, Result};

/// Over twice what a small kernel takes, with the built-in header and the device libraries.
const TEMPORARY_FILES: usize = 8 << 20;
/// The compiler's cache holds only the outputs of its steps.
const CACHED_FILES: usize = 1 << 20;

/// Checks the temporary folder, where the compiler copies its inputs and then preprocesses them.
pub(crate) fn check_temporary(job: &Job, folder: &Path) -> Result<()> {
    let headers = job.headers.iter().map(|(_, text)| text.as_bytes());
    let bitcode = job.bitcode.iter().map(|part| part.as_bytes());
    let inputs: usize = headers
        .chain(bitcode)
        .chain([job.source.as_bytes()])
        .map(<[u8]>::len)
        .sum();
    tempfile::tempfile_in(folder)
        .and_then(|file| fill(file, TEMPORARY_FILES + 2 * inputs))
        .map_err(Error::io(
            "find room for the compiler's temporary files in",
            folder,
        ))
}

/// Checks the folder of comgr's own cache, which only the environment can turn off.
pub(crate) fn check_compiler_cache() -> Result<()> {
    let Some(cache) = compiler_cache() else {
        return Ok(());
    };
    let existing = cache.ancestors().find(|folder| folder.is_dir());
    // Where it cannot create a file, comgr does without.
    let Some(Ok(file)) = existing.map(tempfile::tempfile_in) else {
        return Ok(());
    };
    fill(file, CACHED_FILES).map_err(Error::io(
        "find room for the compiler's own cache, which AMD_COMGR_CACHE=0 turns off, in",
        cache,
    ))
}

fn compiler_cache() -> Option<PathBuf> {
    if env::var_os("AMD_COMGR_CACHE").is_some_and(|value| value == "0") {
        return None;
    }
    let folder = match env::var_os("AMD_COMGR_CACHE_DIR") {
        Some(folder) => folder.into(),
        None => crate::cache::user_cache_dir()?.join("comgr"),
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

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::CompileOptions;

    #[test]
    fn the_folder_that_comgr_caches_in_is_the_one_that_is_tried() {
        testkit::isolated(&[("AMD_COMGR_CACHE", "1")], || {
            let home = tempfile::tempdir().unwrap();
            // SAFETY: no other thread of this process is doing anything.
            unsafe {
                env::remove_var("AMD_COMGR_CACHE_DIR");
                env::set_var("XDG_CACHE_HOME", home.path());
            }
            let options = CompileOptions::new().cache(None);
            options.compile("", "gfx1100").unwrap();
            let folder = compiler_cache().unwrap();
            assert_ne!(fs::read_dir(&folder).unwrap().count(), 0);

            let limit = libc::rlimit {
                rlim_cur: 1000,
                rlim_max: 1000,
            };
            // SAFETY: this changes only a setting of this process.
            assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) }, 0);
            let error = check_compiler_cache().unwrap_err();
            assert!(matches!(error, Error::Io { path, .. } if path == folder));
            // SAFETY: no other thread of this process is doing anything.
            unsafe { env::set_var("AMD_COMGR_CACHE", "0") };
            check_compiler_cache().unwrap();
        })
        .assert_success();
    }
}
