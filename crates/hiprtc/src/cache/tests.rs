//! What takes too many entries, too small a disk or a second compiler to test from outside.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use super::*;
use crate::dependencies::{Dependencies, FileState, Tracker};
use crate::job::{Job, Stage};
use crate::program::Output;
use crate::sys::HipVersion;
use crate::toolchain::{self, Toolchain};
use crate::{Bitcode, CompileOptions, Source};

fn key(seed: u8) -> Key {
    Key(blake3::hash(&[seed]))
}

fn entry(code: Vec<u8>) -> Entry {
    let output = Output {
        code,
        log: "log".into(),
        names: vec![("k<1>".into(), "_Z1k".into())],
    };
    Entry {
        output,
        dependencies: Dependencies::default(),
        has_signatures: true,
    }
}

/// If this fails, the bytes have changed: raise `FORMAT_VERSION` and update the manual.
#[test]
fn the_format_is_the_documented_one_and_any_damage_shows() {
    let hash = blake3::hash(b"header");
    let mut original = entry(vec![7; 3]);
    original.dependencies.0.insert(
        "/a".into(),
        Some(FileState {
            hash,
            stamp: Some([1, 2, 3, 4]),
        }),
    );
    original.dependencies.0.insert("/b".into(), None);

    let number = |number: u64| number.to_le_bytes().to_vec();
    let string = |bytes: &[u8]| [&number(bytes.len() as u64), bytes].concat();
    let body = [
        vec![string(&[7; 3]), string(b"log")],
        vec![number(1), string(b"k<1>"), string(b"_Z1k")],
        vec![
            number(2),
            string(b"/a"),
            string(hash.as_bytes()),
            string(&[1, 2, 3, 4].map(number).concat()),
        ],
        vec![string(b"/b"), string(b""), string(b"")],
        vec![number(1)],
    ];
    let body = body.concat().concat();
    let bytes = [
        &b"HIPRTCRS\x01\0\0\0"[..],
        key(0).as_bytes(),
        blake3::hash(&body).as_bytes(),
        &body,
    ]
    .concat();
    assert_eq!(original.encode(&key(0)), bytes);
    assert_eq!(
        Entry::decode(&bytes, &key(0)).unwrap().encode(&key(0)),
        bytes
    );

    assert!(Entry::decode(&bytes, &key(1)).is_none());
    for at in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1;
        assert!(
            Entry::decode(&flipped, &key(0)).is_none()
                && Entry::decode(&bytes[..at], &key(0)).is_none()
        );
    }
}

/// A job for a HIP 7.2 that consists of the one file `part`.
fn job_of_compiler(options: &CompileOptions, source: &str, part: &Path) -> Job {
    let options = options.clone().default_includes(false);
    let mut job = Job::new(&options, &Source::new(source), "gfx1100", Stage::CodeObject).unwrap();
    job.toolchain = Box::leak(Box::new(Toolchain {
        fingerprint: toolchain::fingerprint(HipVersion::new(7, 2), (9, 0), [part]),
        ..job.toolchain.clone()
    }));
    job
}

/// If this fails, the entries that users have are no longer found.
#[test]
fn the_key_is_the_documented_one() {
    let dir = tempfile::tempdir().unwrap();
    let part = dir.path().join("libhiprtc.so");
    let mut file = fs::File::create(&part).unwrap();
    file.write_all(b"abc").unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(5))
        .unwrap();
    let options = CompileOptions::new()
        .fast_math(true)
        .define("T", "float")
        .define("TILE", 4)
        .include_path("/include")
        .header("b.h", "B")
        .header("a.h", "A")
        .name_expression("&k<T>");
    let mut job = job_of_compiler(&options, "source", &part);
    // SAFETY: it is never linked.
    job.bitcode = vec![unsafe { Bitcode::from_binary(b"BC".into(), job.target.clone()) }];

    let working_dir = env::current_dir().unwrap();
    for (name, dir) in [("ROCM_PATH", None), ("CPATH", working_dir.to_str())] {
        let lists: [&[&str]; 8] = [
            &["7.2 9.0", part.to_str().unwrap(), "3 5000000000"],
            &[
                "#define T float\n\n#line 1 \"kernel.hip\"\nsource\n\n#line 1 \"<name expressions>\"\n",
            ],
            &[
                "--offload-arch=gfx1100",
                "-O3",
                "-std=c++17",
                "-ffast-math",
                "-DTILE=4",
                "-I/include",
            ],
            &["a.h", "A\n", "b.h", "B\n"],
            &["&k<T>"],
            &["BC"],
            &[name, "value"],
            dir.as_slice(),
        ];
        let mut bytes = Vec::new();
        for list in lists {
            for string in list {
                bytes.extend((string.len() as u64).to_le_bytes());
                bytes.extend(string.bytes());
            }
            bytes.extend([0xff; 8]);
        }
        let key = Key::in_environment(&job, |asked| (asked == name).then(|| "value".into()));
        let expected = format!("cache/v1/{}.kernel", blake3::hash(&bytes).to_hex());
        assert_eq!(Cache::new("cache").path(&key), Path::new(&expected));
    }
}

#[test]
fn a_header_that_is_changed_and_changed_back_while_compiling_is_not_trusted() {
    let dir = tempfile::tempdir().unwrap();
    let header = dir.path().join("a.h");
    fs::write(&header, "old").unwrap();
    let options = CompileOptions::new().include_path(dir.path());
    let job = Job::new(
        &options,
        &"#include <a.h>".into(),
        "gfx1100",
        Stage::CodeObject,
    )
    .unwrap();
    assert!(Tracker::start(&job).finish(Some(vec![header.clone()])).1);

    let tracker = Tracker::start(&job);
    // Longer than a tick of the clock for timestamps.
    thread::sleep(Duration::from_millis(50));
    fs::write(&header, "new").unwrap();
    fs::write(&header, "old").unwrap();
    assert!(!tracker.finish(Some(vec![header])).1);
}

#[test]
fn a_compiler_that_is_upgraded_in_place_changes_the_key() {
    let dir = tempfile::tempdir().unwrap();
    let part = dir.path().join("libamd_comgr.so");
    let key_after_writing = |contents: &str, seconds| {
        let mut file = fs::File::create(&part).unwrap();
        file.write_all(contents.as_bytes()).unwrap();
        let written = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        file.set_modified(written).unwrap();

        let job = job_of_compiler(&CompileOptions::new(), "", &part);
        Key::of(&job).0
    };
    let original = key_after_writing("old", 1);
    assert_eq!(key_after_writing("old", 1), original);
    assert_ne!(key_after_writing("new", 2), original);
    assert_ne!(key_after_writing("longer", 1), original);

    let installed = Toolchain::get().unwrap();
    assert!(
        installed
            .fingerprint
            .contains(&installed.library.path().into())
    );
}

#[test]
fn a_reader_never_sees_half_an_entry() {
    let dir = tempfile::tempdir().unwrap();
    let cache = &Cache::new(dir.path());
    cache.store(&key(0), &entry(vec![0; 100_000]));
    let done = &AtomicBool::new(false);
    thread::scope(|scope| {
        for byte in [1, 2] {
            scope.spawn(move || {
                (0..100).for_each(|_| cache.store(&key(0), &entry(vec![byte; 100_000])));
                done.store(true, Ordering::Relaxed);
            });
        }
        while !done.load(Ordering::Relaxed) {
            assert_eq!(cache.load(&key(0)).unwrap().output.code.len(), 100_000);
        }
    });
}

#[cfg(unix)]
#[test]
fn a_write_that_runs_out_of_room_leaves_the_old_entry_and_nothing_else() {
    testkit::isolated(&[], || {
        let limit = libc::rlimit {
            rlim_cur: 1000,
            rlim_max: 1000,
        };
        // SAFETY: both calls only change settings of this process, which runs nothing else.
        unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &limit), 0);
        }
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache::new(dir.path());
        cache.store(&key(0), &entry(vec![1; 10]));
        cache.store(&key(0), &entry(vec![2; 2000]));
        assert_eq!(cache.load(&key(0)).unwrap().output.code, [1; 10]);
        assert_eq!(fs::read_dir(cache.entries_dir()).unwrap().count(), 1);
    })
    .assert_success();
}
