//! AMD's own library, for which the simulator otherwise stands in.

use std::ffi::CString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use amdsmi::{Gpu, sys};
use rocm_loader::components::AMDSMI;
use testkit::{isolated, without_simulator};

fn installed_file() -> PathBuf {
    rocm_loader::installs()[0].library_path(&AMDSMI).unwrap()
}

fn assert_gpus_need_a_driver() {
    let has_driver = Path::new("/sys/module/amdgpu").exists();
    assert_eq!(!Gpu::all().unwrap().is_empty(), has_driver);
}

fn open(file: &Path, scope: libc::c_int) {
    let file = CString::new(file.to_str().unwrap()).unwrap();
    // SAFETY: the library's initialisers ask nothing of the caller.
    assert!(!unsafe { libc::dlopen(file.as_ptr(), libc::RTLD_NOW | scope) }.is_null());
}

#[testkit::needs(simulator)]
#[test]
fn with_no_driver_it_loads_and_lists_no_gpu() {
    isolated(&[without_simulator()], || {
        assert_gpus_need_a_driver();
        assert_gpus_need_a_driver();
        assert_eq!(sys::library().unwrap().path(), installed_file());
        let file = installed_file().canonicalize().unwrap();
        let version = amdsmi::version().unwrap();
        assert!(
            file.ends_with(format!("libamd_smi.so.{version}")),
            "{version} in {file:?}"
        );
    })
    .assert_success();
}

#[testkit::needs(simulator)]
#[test]
fn main_may_exit_while_a_thread_is_starting_it() {
    testkit::exits_cleanly(&[without_simulator()], || {
        testkit::keep_busy(|| Gpu::all().map(drop));
    });
}

/// A program that is linked to RCCL shares all of ROCm SMI's names with every library.
#[testkit::needs(simulator)]
#[test]
fn it_never_calls_another_librarys_function_of_the_same_name() {
    isolated(&[without_simulator()], || {
        let dir = tempfile::tempdir().unwrap();
        fs::write(
            dir.path().join("other.c"),
            "void rsmi_init(void) { __builtin_trap(); }",
        )
        .unwrap();
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", "-o", "libother.so", "other.c"]);
        testkit::run(cc.current_dir(&dir)).assert_success();
        open(&dir.path().join("libother.so"), libc::RTLD_GLOBAL);
        assert_gpus_need_a_driver();
    })
    .assert_success();
}

#[testkit::needs(simulator)]
#[test]
fn no_other_library_gets_its_function_of_the_same_name() {
    isolated(&[without_simulator()], || {
        assert!(sys::library().unwrap().has_symbol("rsmi_init"));
        // SAFETY: it only looks the name up.
        assert!(unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"rsmi_init".as_ptr()) }.is_null());
    })
    .assert_success();
}

/// PyTorch's wheels bring one.
#[testkit::needs(simulator)]
#[test]
fn a_copy_that_is_in_the_process_is_the_one_used() {
    isolated(&[without_simulator()], || {
        let dir = tempfile::tempdir().unwrap();
        let copy = dir.path().join("libamd_smi.so");
        fs::copy(installed_file(), &copy).unwrap();
        open(&copy, libc::RTLD_LOCAL);
        assert_gpus_need_a_driver();
        assert_eq!(sys::library().unwrap().path(), copy);
    })
    .assert_success();
}
