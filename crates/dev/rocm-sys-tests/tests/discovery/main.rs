//! Which ROCm a program gets. The libraries here are stand-ins, so these tests need no ROCm.

mod fixtures;
mod layouts;
mod pins_and_linking;

use std::fs;

use fixtures::{PLAIN, StandIn, assert_error};

#[test]
fn a_versioned_file_is_enough() {
    for file in ["libamdhip64.so.7", "libamdhip64.so.7.2.70200"] {
        let rocm = StandIn::empty(1, (7, 2), "lib").with(file);
        let printed = PLAIN.run(&[("ROCM_PATH", &rocm)], ["hip", "hipInit"]);
        assert_eq!(printed, [&rocm.report(file, "RocmPath"), "1"]);
    }
}

#[test]
fn an_unversioned_file_serves_only_if_there_is_no_other() {
    let rocm = StandIn::empty(1, (6, 4), "lib").with("libamdhip64.so");
    let printed = PLAIN.run(&[("ROCM_PATH", &rocm)], ["hip"]);
    assert_eq!(printed, [rocm.report("libamdhip64.so", "RocmPath")]);

    let rocm = rocm.with("libamdhip64.so.6");
    let printed = PLAIN.run(&[("ROCM_PATH", &rocm)], ["hip"]);
    assert_eq!(printed, [rocm.report("libamdhip64.so.6", "RocmPath")]);
}

#[test]
fn libraries_may_lie_in_lib64_and_under_odd_names() {
    for (dir, prefix) in [("lib64", ""), ("my röcm/lib64", "my röcm")] {
        let rocm = StandIn::empty(1, (7, 2), dir).with("libamdhip64.so.7");
        let prefix = std::path::Path::new(&rocm).join(prefix);
        let printed = PLAIN.run(&[("ROCM_PATH", &prefix)], ["hip"]);
        assert_eq!(printed, [rocm.report("libamdhip64.so.7", "RocmPath")]);
    }
}

#[test]
fn the_process_comes_first_then_the_variables_then_the_loader() {
    let [a, b, c, d] = [1, 2, 3, 4].map(|tag| StandIn::new(tag, (7, 2)));
    let preloaded = a.lib.join("libamdhip64.so.7");
    let variables: fixtures::Variables = &[
        ("LD_PRELOAD", &preloaded),
        ("ROCM_PATH", &b),
        ("HIP_PATH", &c),
        ("LD_LIBRARY_PATH", &d.lib),
    ];
    let expected = [
        (&a, "Process", "11"),
        (&b, "RocmPath", "22"),
        (&c, "HipPath", "33"),
        (&d, "SystemLoader", "44"),
    ];
    for (first, (rocm, origin, tags)) in expected.into_iter().enumerate() {
        let printed = PLAIN.run(&variables[first..], ["rocfft_setup", "hiprtc"]);
        assert_eq!(printed, [tags, &rocm.report("libhiprtc.so.7", origin)]);
    }
}

#[test]
fn a_variable_that_names_no_install_is_passed_over() {
    let (empty, rocm) = (StandIn::empty(1, (7, 2), "lib"), StandIn::new(2, (7, 2)));
    let a_file = rocm.lib.join("libhiprtc.so.7");
    let useless: [&dyn AsRef<_>; 4] = [&"", &"/no/such/folder", &empty, &a_file];
    for value in useless {
        let printed = PLAIN.run(&[("ROCM_PATH", value), ("HIP_PATH", &rocm)], ["hipInit"]);
        assert_eq!(printed, ["2"]);
    }
}

#[test]
fn two_installs_are_never_mixed() {
    let lacking = StandIn::new(1, (7, 2)).without("librocfft.so.0");
    let whole = StandIn::new(2, (7, 2));
    let both = std::env::join_paths([&lacking.lib, &whole.lib]).unwrap();
    let ways: [fixtures::Variables; 2] = [
        &[("ROCM_PATH", &lacking), ("HIP_PATH", &whole)],
        &[("LD_LIBRARY_PATH", &both)],
    ];
    for variables in ways {
        let [rocfft, hip] = PLAIN.run(variables, ["rocfft_setup", "hipInit"]);
        assert_error(
            &rocfft,
            "NotFound",
            &["no rocFFT", lacking.lib.to_str().unwrap()],
        );
        assert_eq!(hip, "1");
    }
}

#[test]
fn a_library_that_brings_another_hip_is_refused() {
    let old = StandIn::new(1, (6, 4));
    let rocm = StandIn::new(2, (7, 2)).with_rocfft_on(Some(&old));
    let [rocfft, hip] = PLAIN.run(
        &[("ROCM_PATH", &rocm), ("LD_LIBRARY_PATH", &old.lib)],
        ["rocfft_setup", "hipInit"],
    );
    assert_error(&rocfft, "MixedInstalls", &["librocfft.so.0"]);
    assert_eq!(hip, "2");

    let [rocfft] = PLAIN.run(
        &[("ROCM_PATH", &rocm.with_rocfft_on(None))],
        ["rocfft_setup"],
    );
    assert_eq!(rocfft, "22");
}

#[test]
fn a_missing_symbol_fails_that_call_alone() {
    let rocm = StandIn::new(1, (7, 2));
    let steps = ["hipStreamGetId", "hipInit", "hipStreamGetId", "hipInit"];
    let [missing, present, missing_again, present_again] =
        PLAIN.run(&[("ROCM_PATH", &rocm)], steps);
    assert_error(
        &missing,
        "MissingSymbol",
        &["hipStreamGetId", "libamdhip64.so.7"],
    );
    assert_eq!(
        [missing_again, present, present_again],
        [&missing, "1", "1"]
    );
}

#[test]
fn only_the_form_of_the_loaded_release_can_be_called() {
    let (old, new) = ("memset-6.4", "memset-7.2");
    for (version, steps) in [((6, 4), [old, new]), ((7, 0), [new, old])] {
        let [right, wrong] = PLAIN.run(&[("ROCM_PATH", &StandIn::new(1, version))], steps);
        assert_eq!(right, "1");
        assert_error(&wrong, "MissingSymbol", &["another signature"]);
    }
}

#[test]
fn hip_works_without_hiprtc() {
    let rocm = StandIn::new(1, (7, 2)).without("libhiprtc.so.7");
    let other = StandIn::new(2, (7, 2));
    let [hiprtc, hip, rocfft] = PLAIN.run(
        &[("ROCM_PATH", &rocm), ("LD_LIBRARY_PATH", &other.lib)],
        ["hiprtcVersion", "hipInit", "rocfft_setup"],
    );
    assert_error(&hiprtc, "NotFound", &["no hipRTC", "libhiprtc.so"]);
    assert_eq!([hip, rocfft], ["1", "11"]);
}

#[test]
fn hiprtc_works_without_hip_and_does_not_load_it() {
    let rocm = StandIn::empty(1, (7, 2), "lib").with("libhiprtc.so.7.2.70200");
    std::os::unix::fs::symlink("libhiprtc.so.7.2.70200", rocm.lib.join("libhiprtc.so.7")).unwrap();
    let [hiprtc, hip] = PLAIN.run(&[("ROCM_PATH", &rocm)], ["hiprtc", "hipInit"]);
    assert_eq!(hiprtc, rocm.report("libhiprtc.so.7", "RocmPath"));
    assert_error(&hip, "NotFound", &["no HIP"]);

    let rocm = rocm.with("libamdhip64.so.7");
    let ways: fixtures::Variables = &[("ROCM_PATH", &rocm), ("LD_LIBRARY_PATH", &rocm.lib)];
    for &way in ways {
        let printed = PLAIN.run(&[way], ["hiprtcVersion", "has-hip", "hipInit", "has-hip"]);
        assert_eq!(printed, ["1", "false", "1", "true"]);
    }
}

#[test]
fn a_search_for_hip_does_not_hide_a_lone_hiprtc() {
    let rocm = StandIn::empty(1, (7, 2), "lib").with("libhiprtc.so.7");
    let [_, hiprtc] = PLAIN.run(&[("LD_LIBRARY_PATH", &rocm.lib)], ["hip", "hiprtc"]);
    // Any path will do, as this machine may have a whole ROCm in a usual place.
    assert!(hiprtc.starts_with('/'), "{hiprtc}");
}

#[test]
fn one_file_may_stand_for_several_libraries() {
    let rocm = StandIn::empty(1, (7, 2), "lib").with("libeverything.so");
    for name in ["libamdhip64.so.7", "libhiprtc.so.7", "librocfft.so.0"] {
        std::os::unix::fs::symlink("libeverything.so", rocm.lib.join(name)).unwrap();
    }
    let steps = ["hiprtcVersion", "rocfft_setup", "hip"];
    let hip = rocm.report("libamdhip64.so.7", "RocmPath");
    assert_eq!(PLAIN.run(&[("ROCM_PATH", &rocm)], steps), ["1", "11", &hip]);
}

/// With ROCm's own libraries the two would deadlock.
#[test]
fn no_library_is_loaded_while_another_thread_compiles() {
    let rocm = StandIn::new(1, (7, 2));
    let overlapped = PLAIN.run(&[("ROCM_PATH", &rocm)], ["load-while-compiling"]);
    assert_eq!(overlapped, ["false"]);
}

#[test]
fn an_unseen_minor_release_loads() {
    for version in [(6, 1), (7, 16)] {
        let rocm = StandIn::new(1, version);
        let printed = PLAIN.run(&[("ROCM_PATH", &rocm)], ["rocfft", "rocfft_setup"]);
        assert_eq!(printed, [&rocm.report("librocfft.so.0", "RocmPath"), "11"]);
    }
}

#[test]
fn an_unseen_major_is_refused_unless_the_user_opts_in() {
    const OPT_IN: &str = "ROCM_RS_ALLOW_UNKNOWN_MAJOR";
    let good = StandIn::new(2, (7, 2));
    let nameless = StandIn::empty(1, (99, 0), "lib").with("libamdhip64.so");
    for rocm in [StandIn::new(1, (99, 0)), StandIn::new(1, (5, 7)), nameless] {
        let [refused] = PLAIN.run(&[("ROCM_PATH", &rocm), ("HIP_PATH", &good)], ["hipInit"]);
        assert_error(&refused, "UnsupportedVersion", &[OPT_IN]);
        let printed = PLAIN.run(&[("ROCM_PATH", &rocm), (OPT_IN, &"1")], ["hipInit"]);
        assert_eq!(printed, ["1"]);
    }
}

#[test]
fn a_damaged_file_is_an_error_that_names_it_and_the_places_tried() {
    let rocm = StandIn::empty(1, (7, 2), "lib");
    let file = rocm.lib.join("libamdhip64.so.7");
    fs::write(&file, "not a library").unwrap();
    let [error] = PLAIN.run(&[("ROCM_PATH", &"/nowhere"), ("HIP_PATH", &rocm)], ["hip"]);
    let words = [file.to_str().unwrap(), "too short", "ROCM_PATH: /nowhere"];
    assert_error(&error, "OpenFailed", &words);
}

/// The system's loader would die of `SIGBUS`.
#[test]
fn a_file_that_is_cut_short_is_an_error() {
    for (file, step) in [("libamdhip64.so.7", "hip"), ("librocfft.so.0", "rocfft")] {
        let rocm = StandIn::new(1, (7, 2));
        let whole = fs::read(rocm.lib.join(file)).unwrap();
        fs::write(rocm.lib.join(file), &whole[..1024]).unwrap();
        let [error] = PLAIN.run(&[("ROCM_PATH", &rocm)], [step]);
        assert_error(&error, "OpenFailed", &[file, "cut short"]);
    }
}

#[test]
fn main_may_return_while_another_thread_loads() {
    let rocm = StandIn::new(1, (7, 2)).with_slow_rocfft();
    let had_finished = PLAIN.run(&[("ROCM_PATH", &rocm)], ["exit-while-loading"]);
    assert_eq!(had_finished, ["false"]);
}

#[test]
fn a_link_cannot_pass_one_major_version_off_as_another() {
    let rocm = StandIn::new(1, (6, 4));
    let header = "HIP_VERSION_MAJOR=7\nHIP_VERSION_MINOR=2\n";
    fs::create_dir_all(rocm.lib.join("../share/hip")).unwrap();
    fs::write(rocm.lib.join("../share/hip/version"), header).unwrap();
    std::os::unix::fs::symlink("libamdhip64.so.6", rocm.lib.join("libamdhip64.so.7")).unwrap();
    let [wrong, right] = PLAIN.run(&[("ROCM_PATH", &rocm)], ["memset-7.2", "memset-6.4"]);
    assert_error(&wrong, "MissingSymbol", &["another signature"]);
    assert_eq!(right, "1");
}

#[test]
fn a_hip_in_the_process_whose_file_is_lost_does_not_bring_in_a_second() {
    let (first, second) = (StandIn::new(1, (7, 2)), StandIn::new(2, (6, 4)));
    let relative = "./libamdhip64.so.7";
    let variables: fixtures::Variables = &[("LD_PRELOAD", &relative), ("ROCM_PATH", &second)];
    let [_, error] = PLAIN.run_in(&first.lib, variables, ["leave-folder", "hipInit"]);
    assert_error(&error, "NotFound", &["absolute path"]);
}
