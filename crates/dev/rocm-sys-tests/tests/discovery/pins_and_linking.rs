//! What is decided when a program is built.

use std::fs;

use crate::fixtures::{Probe, StandIn, Variables, assert_error};

#[test]
fn of_several_features_the_highest_is_the_floor() {
    let probe = Probe::build("floor", "rocm-6-4,rocm-7-2", &[]).unwrap();
    for version in [(7, 2), (7, 16)] {
        let printed = probe.run(&[("ROCM_PATH", &StandIn::new(1, version))], ["hipInit"]);
        assert_eq!(printed, ["1"]);
    }
    for version in [(6, 4), (7, 1)] {
        let rocm = StandIn::new(1, version);
        for error in probe.run(&[("ROCM_PATH", &rocm)], ["hiprtcVersion", "hipInit"]) {
            assert_error(&error, "PinMismatch", &["`rocm-7-2`"]);
        }
    }
}

#[test]
fn the_rocm_version_of_a_base_image_pins_nothing() {
    let probe = Probe::build("image", "", &[("ROCM_VERSION", &"10.1.0")]).unwrap();
    for version in [(7, 16), (7, 2)] {
        let printed = probe.run(&[("ROCM_PATH", &StandIn::new(1, version))], ["hipInit"]);
        assert_eq!(printed, ["1"]);
    }
}

#[test]
fn rocm_10_is_pinned_by_its_own_number() {
    let probe = Probe::build("ten", "rocm-10-0", &[("ROCM_RS_PIN", &"10.1.0")]).unwrap();
    let run = |minor| probe.run(&[("ROCM_PATH", &StandIn::new(1, (7, minor)))], ["hipInit"]);
    assert_eq!(run(16), ["1"]);
    assert_error(&run(17)[0], "PinMismatch", &["asks for HIP 7.16"]);
}

#[test]
fn the_variable_means_exactly_that_release() {
    let probe = Probe::build("exact", "", &[("ROCM_RS_PIN", &"6.4.1")]).unwrap();
    let (wanted, newer) = (StandIn::new(1, (6, 4)), StandIn::new(2, (7, 2)));
    let both = std::env::join_paths([&newer.lib, &wanted.lib]).unwrap();
    assert_eq!(
        probe.run(&[("LD_LIBRARY_PATH", &both)], ["rocfft_setup"]),
        ["11"]
    );

    for rocm in [StandIn::new(1, (6, 3)), newer] {
        let [error] = probe.run(
            &[("ROCM_PATH", &rocm), ("ROCM_RS_PIN", &"7.2")],
            ["hipInit"],
        );
        assert_error(&error, "PinMismatch", &["ROCM_RS_PIN=6.4.1"]);
    }
}

#[test]
fn a_linked_program_uses_what_it_is_linked_to() {
    let (rocm, other) = (linkable(1, (6, 4)), StandIn::new(2, (7, 2)));
    describe_to_pkg_config(&[&rocm]);
    let probe = Probe::build("linked", "link", &[("PKG_CONFIG_PATH", &rocm.lib)]).unwrap();

    let steps = [
        "has-hip",
        "rocfft_setup",
        "memset-6.4",
        "hiprtc",
        "hipStreamGetId",
    ];
    let [printed @ .., missing] = probe.run(&[("ROCM_PATH", &other)], steps);
    let hiprtc = rocm.report("libhiprtc.so.6", "Process");
    assert_eq!(printed, ["true", "11", "1", &hiprtc]);
    assert_error(&missing, "MissingSymbol", &["hipStreamGetId"]);

    // rocFFT has one soname in both releases, so the system's loader may take the other's.
    let [mixed] = probe.run(&[("LD_LIBRARY_PATH", &other.lib)], ["rocfft"]);
    assert_error(&mixed, "MixedInstalls", &[other.lib.to_str().unwrap()]);
}

#[test]
fn a_pin_on_one_crate_decides_what_all_link_or_fails_the_build() {
    let old = StandIn::new(1, (6, 4));
    let new = linkable(2, (7, 2)).with_version_file();
    let build = |variables: Variables| Probe::build("pinned", "link,rocm-7-2", variables);

    let output = build(&[("ROCM_PATH", &old)]).unwrap_err();
    assert!(output.contains("the feature `rocm-7-2` asks"), "{output}");

    // Only hiprtc-sys has the feature, and yet no crate may take the first that pkg-config offers.
    describe_to_pkg_config(&[&old, &new]);
    let probe = build(&[("PKG_CONFIG_PATH", &old.lib)]).unwrap();
    let steps = ["hipInit", "hiprtcVersion", "rocfft_setup"];
    assert_eq!(probe.run(&[], steps), ["2", "2", "22"]);

    let output = build(&[("ROCM_PATH", &new.without("librocfft.so.0"))]).unwrap_err();
    assert!(output.contains("has no rocFFT"), "{output}");
}

#[test]
fn a_linked_program_finds_each_package_of_pip() {
    let rocm = StandIn::empty(1, (7, 2), "_rocm_sdk_core/lib")
        .with("libamdhip64.so.7")
        .with("libhiprtc.so.7")
        .with("libroctx64.so.4")
        .with_rocfft_on(None);
    let core = rocm.lib.parent().unwrap().to_owned();
    let beside = core.with_file_name("_rocm_sdk_libraries").join("lib");
    let _rocm = rocm.moving("librocfft.so.0", &beside);

    let probe = Probe::build("pip", "link", &[("ROCM_PATH", &core)]).unwrap();
    assert_eq!(probe.run(&[], ["rocfft_setup"]), ["11"]);
}

/// An install with every library that the probe is linked to.
fn linkable(tag: u32, version: (u32, u32)) -> StandIn {
    StandIn::new(tag, version).with("libroctx64.so.4")
}

/// Writes a `hip.pc` that names all of `installs` into the first one's `lib`.
fn describe_to_pkg_config(installs: &[&StandIn]) {
    let flag = |rocm: &&StandIn| format!(" -L'{}'", rocm.lib.display());
    let flags: String = installs.iter().map(flag).collect();
    let package = format!("Name: hip\nDescription:\nVersion: 0\nLibs:{flags}\n");
    fs::write(installs[0].lib.join("hip.pc"), package).unwrap();
}
