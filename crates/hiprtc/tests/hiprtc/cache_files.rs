//! The cache's folder under damage, pressure and contention.
#![cfg(unix)]

use std::ffi::CString;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{env, thread};

use hiprtc::{Cache, CompileOptions};

use crate::{REVEAL_N, Sandbox, n, target};

/// Compiles the kernel numbered `value`, checks it, and says whether it came from the cache.
fn hits(cache: &Cache, value: usize) -> bool {
    let compiled = CompileOptions::new()
        .cache(cache.clone())
        .define("N", value)
        .compile(REVEAL_N, target())
        .unwrap();
    assert_eq!(n(&compiled), value);
    compiled.is_cached()
}

fn make_pipe(path: &Path) {
    let path = CString::new(path.to_str().unwrap()).unwrap();
    // SAFETY: the path is a C string.
    assert_eq!(unsafe { libc::mkfifo(path.as_ptr(), 0o600) }, 0);
}

#[test]
fn a_damaged_or_foreign_entry_is_replaced() {
    let sandbox = Sandbox::new();
    let cache = sandbox.cache();
    hits(&cache, 2);
    let other = fs::read(sandbox.entries().remove(0)).unwrap();
    cache.clear().unwrap();
    hits(&cache, 1);
    let path = sandbox.entries().remove(0);
    let mut flipped = fs::read(&path).unwrap();
    let copy = sandbox.write("copy", &flipped);
    flipped[200] ^= 1;

    let replacements: [&dyn Fn(); 5] = [
        &|| fs::write(&path, &flipped).unwrap(),
        &|| fs::write(&path, &other).unwrap(),
        &|| make_pipe(&path),
        &|| symlink(&copy, &path).unwrap(),
        &|| {
            fs::copy(&copy, &path).unwrap();
            fs::set_permissions(&path, Permissions::from_mode(0o666)).unwrap();
        },
    ];
    for (index, replace) in replacements.iter().enumerate() {
        fs::remove_file(&path).unwrap();
        replace();
        assert!(!hits(&cache, 1) && hits(&cache, 1), "replacement {index}");
    }
}

#[test]
fn it_is_private() {
    let sandbox = Sandbox::new();
    hits(&sandbox.cache(), 1);
    for path in [
        sandbox.path("cache"),
        sandbox.path("cache/v1"),
        sandbox.entries().remove(0),
    ] {
        assert_eq!(
            fs::metadata(&path).unwrap().permissions().mode() & 0o077,
            0,
            "{path:?}"
        );
    }
    fs::set_permissions(sandbox.path("cache/v1"), Permissions::from_mode(0o777)).unwrap();
    hits(&sandbox.cache(), 2);
    assert_eq!(sandbox.entries().len(), 1);
}

#[test]
fn a_folder_that_cannot_be_written_only_costs_time() {
    let sandbox = Sandbox::new();
    assert!(!hits(
        &Cache::new(sandbox.write("a file", "").join("cache")),
        1
    ));
    assert!(!hits(&sandbox.cache().with_max_size(100), 1));
    assert!(sandbox.entries().is_empty());
}

/// Makes file permissions bind this thread, and those that it starts, even if it is root's.
#[cfg(target_os = "linux")]
fn give_up_capabilities() {
    const VERSION_3: u32 = 0x2008_0522;
    let (mut header, none) = ([VERSION_3, 0], [0u32; 6]);
    // SAFETY: the arrays have the layouts of the header and of the two sets that this version takes.
    let status = unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), none.as_ptr()) };
    assert_eq!(status, 0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_read_only_cache_still_serves_what_it_has() {
    testkit::isolated(&[], || {
        let sandbox = Sandbox::new();
        let (cache, folder) = (sandbox.cache(), sandbox.path("cache/v1"));
        hits(&cache, 1);
        fs::set_permissions(&sandbox.entries()[0], Permissions::from_mode(0o400)).unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o500)).unwrap();
        give_up_capabilities();

        assert!(hits(&cache, 1) && !hits(&cache, 2));
        assert_eq!(sandbox.entries().len(), 1);
        crate::assert_mentions(&cache.clear().unwrap_err(), "cannot remove");
        fs::set_permissions(&folder, Permissions::from_mode(0o700)).unwrap();
    })
    .assert_success();
}

#[test]
fn the_least_recently_used_go_first_and_other_files_stay() {
    let sandbox = Sandbox::new();
    hits(&sandbox.cache(), 1);
    let cache = sandbox
        .cache()
        .with_max_size(sandbox.cache().size().unwrap() * 5 / 2);
    let [notes, in_progress, abandoned] = ["notes.kernel", "a.unfinished", "b.unfinished"]
        .map(|name| sandbox.write(format!("cache/v1/{name}"), "x"));
    for old in [&notes, &abandoned] {
        File::open(old)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(7200))
            .unwrap();
    }

    assert!(!hits(&cache, 2) && hits(&cache, 1) && !hits(&cache, 3));
    assert!(cache.size().unwrap() <= cache.max_size());
    assert!(hits(&cache, 1) && hits(&cache, 3) && !hits(&cache, 2));

    assert!(!abandoned.exists());
    cache.clear().unwrap();
    assert!(notes.exists() && in_progress.exists() && sandbox.entries().len() == 2);
}

#[test]
fn processes_and_threads_share_a_folder() {
    const FOLDER: &str = "SHARED_CACHE_FOLDER";
    let work = |cache: Cache| {
        thread::scope(|scope| {
            for value in [1, 2] {
                let cache = &cache;
                scope.spawn(move || (0..20).for_each(|_| _ = hits(cache, value)));
            }
        })
    };
    if let Some(folder) = env::var_os(FOLDER) {
        return work(Cache::new(folder));
    }

    let sandbox = Sandbox::new();
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                let mut child = testkit::command(testkit::current_exe());
                child.args([
                    "--exact",
                    "cache_files::processes_and_threads_share_a_folder",
                ]);
                testkit::run(child.env(FOLDER, sandbox.cache().dir()))
                    .assert_success()
                    .assert_stdout("1 passed");
            });
        }
    });
    assert_eq!(sandbox.entries().len(), 2);
    assert!(hits(&sandbox.cache(), 1) && hits(&sandbox.cache(), 2));
}
