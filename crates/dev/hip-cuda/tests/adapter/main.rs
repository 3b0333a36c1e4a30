//! The built library, on a machine that need have no CUDA.

#![cfg(target_os = "linux")]

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

fn library() -> PathBuf {
    testkit::current_exe().with_file_name("libhip_cuda.so")
}

fn in_crates(path: &str) -> PathBuf {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).join(path)
}

/// The code under `path`, without comments and aliases.
fn code(path: &Path) -> String {
    if path.is_dir() {
        return fs::read_dir(path)
            .unwrap()
            .map(|entry| code(&entry.unwrap().path()))
            .collect();
    }
    let text = fs::read_to_string(path).unwrap();
    text.lines()
        .filter(|line| !line.trim_start().starts_with("#[doc"))
        .flat_map(|line| [line.split("//").next().unwrap(), "\n"])
        .collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

#[track_caller]
fn assert_exports_all_that_is_named_in(name: &str) {
    // SAFETY: the library has no initialisers.
    let library = unsafe { libloading::Library::new(library()) }.unwrap();
    let declarations = code(&in_crates(&format!(
        "{name}-sys/src/generated/functions.rs"
    )));
    let declared: BTreeSet<_> = declarations
        .split(" fn ")
        .filter_map(|rest| words(rest).next())
        .filter(|word| word.starts_with("hip"))
        .collect();
    let source = code(&in_crates(&format!("{name}/src")));
    let used: BTreeSet<_> = words(&source)
        .filter(|word| declared.contains(word))
        .collect();
    assert!(used.len() > 10, "the search of {name} found only {used:?}");

    // SAFETY: the address is not used.
    let is_missing = |name: &&str| unsafe { library.get::<*const ()>(*name) }.is_err();
    let missing: Vec<_> = used.into_iter().filter(is_missing).collect();
    assert!(missing.is_empty(), "{name} calls {missing:?}");
}

#[test]
fn it_exports_every_function_that_the_safe_crates_name() {
    assert_exports_all_that_is_named_in("hip");
    assert_exports_all_that_is_named_in("hiprtc");
    assert_exports_all_that_is_named_in("hipblaslt");
}

#[test]
fn without_cuda_it_reports_no_device() {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("hip-cuda");
    let link = prefix.join("lib/libamdhip64.so.7");
    fs::create_dir_all(prefix.join("lib")).unwrap();
    let _ = fs::remove_file(&link);
    symlink(library(), link).unwrap();
    let variables = [
        ("ROCM_PATH", prefix.to_str().unwrap()),
        // Hides the GPU of a machine that does have CUDA.
        ("CUDA_VISIBLE_DEVICES", ""),
    ];
    testkit::isolated(&variables, || {
        let loaded = hip_sys::library().unwrap().path().canonicalize().unwrap();
        assert_eq!(loaded, library().canonicalize().unwrap());
        let (mut count, mut address) = (-1, std::ptr::null_mut());
        // SAFETY: the outputs outlive the calls.
        let statuses = unsafe {
            [
                hip_sys::hipInit(0),
                hip_sys::hipGetDeviceCount(&mut count),
                hip_sys::hipMalloc(&mut address, 1),
            ]
        };
        assert_eq!(
            statuses.map(Result::unwrap),
            [hip_sys::hipError_t::hipErrorNoDevice; 3]
        );
        assert_eq!(count, 0);
    })
    .assert_success();
}
