//! Installs that pip, conda and Nix lay out, and the two libraries of markers.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::fixtures::{PLAIN, Probe, StandIn, assert_error};

const SDK_ROCTX: &str = "librocprofiler-sdk-roctx.so.1";

#[test]
fn a_users_pip_install_is_found() {
    let lib = ".local/lib/python3.12/site-packages/_rocm_sdk_core/lib";
    let home = StandIn::empty(1, (7, 17), lib).with("libamdhip64.so.7");
    let libraries = home.lib.join("../../_rocm_sdk_libraries_gfx120X_all/lib");
    let home = home
        .with_rocfft_on(None)
        .moving("librocfft.so.0", &libraries);
    // The pin passes over any ROCm that this machine has.
    let probe = Probe::build("today", "rocm-10-2", &[]).unwrap();
    assert_eq!(probe.run(&[("HOME", &home)], ["rocfft_setup"]), ["11"]);
}

/// HIP in one path of a store, and the folder of a rocFFT in another, named `package`.
fn split_install(package: &str) -> (StandIn, PathBuf) {
    let clr = "store/0c7c96gikmzv87i7lv3vq5s1cmfjd6zf-clr-7.2.4/lib";
    let store = StandIn::empty(1, (7, 2), clr).with("libamdhip64.so.7");
    let rocfft = Path::new(&store).join(package).join("lib");
    let store = store.with_rocfft_on(None).moving("librocfft.so.0", &rocfft);
    (store, rocfft)
}

#[test]
fn the_paths_of_a_nix_store_are_one_install() {
    let (store, rocfft) = split_install("store/9yq2ad8hn1w0sbcx4l7k5zrjf3mvp6gi-rocfft-7.2.4");
    let both = std::env::join_paths([&store.lib, &rocfft]).unwrap();
    assert_eq!(
        PLAIN.run(&[("LD_LIBRARY_PATH", &both)], ["rocfft_setup"]),
        ["11"]
    );

    // What `nix-shell -p rocmPackages.clr rocmPackages.rocfft` sets.
    let mut flags = OsString::from("-rpath /out/lib  -L");
    flags.push(&rocfft);
    let clr = store.lib.parent().unwrap();
    let printed = PLAIN.run(
        &[("HIP_PATH", &clr), ("NIX_LDFLAGS", &flags)],
        ["rocfft_setup"],
    );
    assert_eq!(printed, ["11"]);

    let [error] = PLAIN.run(&[("HIP_PATH", &clr)], ["rocfft_setup"]);
    assert_error(&error, "NotFound", &["no rocFFT", "LD_LIBRARY_PATH"]);
}

#[test]
fn a_nix_install_takes_nothing_from_outside_its_store() {
    let (store, rocfft) = split_install("opt/rocm");
    let both = std::env::join_paths([&store.lib, &rocfft]).unwrap();
    let mut flags = OsString::from("-L");
    flags.push(&rocfft);
    let [error] = PLAIN.run(
        &[("LD_LIBRARY_PATH", &both), ("NIX_LDFLAGS", &flags)],
        ["rocfft_setup"],
    );
    assert_error(&error, "NotFound", &["no rocFFT"]);
}

/// The stand-ins of rocprofiler-sdk answer with their tag plus 100.
#[test]
fn markers_go_to_the_library_that_a_profiler_hears() {
    let rocm = StandIn::new(1, (7, 2)).with("libroctx64.so.4");
    let tools = StandIn::empty(2, (7, 2), "lib")
        .with(SDK_ROCTX)
        .with("libroctracer64.so.4");
    let push = |rocm: &StandIn, preloaded: &[&str]| {
        let preloaded = std::env::join_paths(preloaded.iter().map(|file| tools.lib.join(file)));
        PLAIN.run(
            &[("ROCM_PATH", rocm), ("LD_PRELOAD", &preloaded.unwrap())],
            ["push"],
        )
    };
    assert_eq!(push(&rocm, &[]), ["1"]);
    assert_eq!(push(&rocm, &[SDK_ROCTX]), ["102"]);

    let rocm = rocm.with(SDK_ROCTX);
    assert_eq!(push(&rocm, &[]), ["101"]);
    assert_eq!(push(&rocm, &["libroctracer64.so.4"]), ["1"]);
    assert_eq!(push(&rocm, &["libroctracer64.so.4", SDK_ROCTX]), ["102"]);
    assert_eq!(push(&rocm.without("libroctx64.so.4"), &[]), ["101"]);
}
