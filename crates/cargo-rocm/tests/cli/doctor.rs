use std::fs;

use hip::HipContext;
use rocm_loader::components::{self, HIP, HIPRTC, ROCBLAS, ROCRAND};
use rocm_loader::{Component, Install};
use serde_json::Value;

use crate::{Expect, NO_DEVICE, Sandbox, code_when_bare, named};

/// Spares the time of launching on the others.
const ONE_DEVICE: (&str, &str) = ("HIP_VISIBLE_DEVICES", "0");

fn install() -> &'static Install {
    HIP.load().unwrap().install()
}

/// The report of `doctor OPTIONS`, which must exit with `code`.
#[track_caller]
fn report(options: &str, variables: &[(&str, &str)], code: i32) -> Value {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("doctor --json {options}"));
    let report = testkit::run(command.envs(variables.iter().copied()))
        .assert_code(code)
        .json();
    assert_eq!(report["healthy"], code == 0);
    for check in report["checks"].as_array().unwrap() {
        let needs_remedy = check["status"] == "failed" || check["status"] == "warning";
        assert_eq!(check["remedy"].is_string(), needs_remedy, "{check}");
    }
    report
}

#[track_caller]
fn assert_check(report: &Value, name: &str, status: &str, words: &[&str]) {
    let check = named(&report["checks"], name);
    assert_eq!(check["status"], status, "{check:#}");
    let text = check.to_string();
    assert!(
        words.iter().all(|word| text.contains(word)),
        "not all of {words:?} in {check:#}"
    );
}

/// An install that has only these of the real one's libraries.
#[cfg(unix)]
fn partial_install(libraries: &[&Component]) -> Sandbox {
    let prefix = Sandbox::new();
    fs::create_dir(prefix.path("lib")).unwrap();
    for library in libraries {
        let file = install().library_path(library).unwrap();
        std::os::unix::fs::symlink(&file, prefix.path("lib").join(file.file_name().unwrap()))
            .unwrap();
    }
    prefix
}

#[test]
fn a_working_install_is_described_and_tried() {
    // Debian builds no kernels of hipBLASLt for gfx942, which the doctor must notice.
    let lacks_hipblaslt = std::env::var("ROCM_SIM_ARCH").is_ok_and(|arch| arch == "gfx942");
    let report = report("", &[], lacks_hipblaslt.into());
    assert_eq!(
        report["installs"][0]["prefix"],
        install().prefix().to_str().unwrap()
    );
    assert_eq!(report["installs"][0]["in_use"], true);

    for component in components::ALL {
        // The SDK has the largest libraries only on request.
        let Ok(loaded) = component.load() else {
            assert_eq!(install().library_path(component), None);
            assert_check(&report, component.name(), "absent", &[]);
            continue;
        };
        let library = named(&report["libraries"], component.name());
        assert_eq!(library["path"], loaded.path().to_str().unwrap());
        assert!(
            library["version"]
                .as_str()
                .unwrap()
                .starts_with(char::is_numeric),
            "{library}"
        );
    }
    let hip = named(&report["libraries"], "HIP")["version"]
        .as_str()
        .unwrap();
    assert!(hip.starts_with(&format!("{}.", install().hip_version())));

    let checks = report["checks"].as_array().unwrap();
    let count = HipContext::device_count().unwrap();
    assert_eq!(report["devices"].as_array().unwrap().len(), count);
    for ordinal in 0..count {
        let address = report["devices"][ordinal]["pci_address"].as_str().unwrap();
        let digits = Vec::from_iter(address.split([':', '.']).map(str::len));
        assert_eq!(digits, [4, 2, 2, 1], "{address}");
        assert_eq!(
            report["devices"][ordinal]["target"],
            HipContext::new(ordinal).unwrap().target().as_str()
        );
        assert!(
            checks
                .iter()
                .any(|check| check["name"] == "launch" && check["device"] == ordinal)
        );
    }
    for trial in ["compile", "headers", "launch", "rocBLAS kernels"] {
        assert_check(&report, trial, "ok", &[]);
    }
    let (status, words): (_, &[_]) = match lacks_hipblaslt {
        true => ("failed", &["no kernels for gfx942"]),
        false => ("ok", &[]),
    };
    assert_check(&report, "hipBLASLt kernels", status, words);
}

#[testkit::needs(set_memory)]
#[test]
fn a_device_is_shown_with_its_readings() {
    let report = report("--only amdsmi", &[ONE_DEVICE, ("ROCM_SIM_MEMORY", "3G")], 0);
    assert_check(&report, "AMD SMI", "ok", &["27.1.0"]);
    let words = [
        "of 3.0 GiB in use, 0 other",
        "driver rocm-sim",
        "no sensors",
    ];
    assert_check(&report, "readings", "ok", &words);
}

#[test]
fn with_no_rocm_it_says_where_it_looked() {
    let outcome = Sandbox::new().run_bare("doctor --only hip");
    outcome.assert_code(code_when_bare());
    if outcome.status.success() {
        outcome.assert_stdout("ROCm works");
    } else {
        outcome
            .assert_stdout("FAILED  install")
            .assert_stdout("/opt/rocm");
        outcome.assert_stdout("remedy: install ROCm, or set ROCM_PATH");
    }
}

#[test]
fn with_no_device_it_names_the_variable_and_still_compiles() {
    let report = report("--only hip", &[NO_DEVICE], 4);
    assert_check(
        &report,
        "devices",
        "failed",
        &["unset HIP_VISIBLE_DEVICES=-1"],
    );
    assert_check(&report, "compile", "ok", &[]);
    assert_eq!(report["libraries"].as_array().unwrap().len(), 2);
}

#[test]
fn missing_kernels_are_found_for_each_library() {
    let folder = Sandbox::new();
    folder.write("TensileLibrary_lazy_gfx803.dat", b"\x80");
    let folder_path = folder.path("");
    let path = folder_path.to_str().unwrap();
    let variables = [
        ONE_DEVICE,
        ("ROCBLAS_TENSILE_LIBPATH", path),
        ("HIPBLASLT_TENSILE_LIBPATH", path),
    ];
    let report = report("--only rocblas,hipBLASLt", &variables, 1);

    let processor = HipContext::new(0).unwrap().target().processor().to_owned();
    assert_check(&report, "launch", "ok", &[]);
    assert_check(
        &report,
        "rocBLAS kernels",
        "failed",
        &[&format!("no kernels for {processor}")],
    );
    assert_check(
        &report,
        "hipBLASLt kernels",
        "failed",
        &[&processor, "HIPBLASLT_TENSILE_LIBPATH"],
    );
    assert_eq!(report["variables"]["ROCBLAS_TENSILE_LIBPATH"], path);
}

#[test]
fn it_outlives_a_library_that_aborts() {
    let folder = Sandbox::new();
    let path = folder.path("");
    let variables = [
        ONE_DEVICE,
        ("ROCBLAS_TENSILE_LIBPATH", path.to_str().unwrap()),
        ("ROCM_RS_SKIP_KERNEL_CHECK", "1"),
    ];
    let report = report("--only rocblas", &variables, 1);
    assert_check(
        &report,
        "rocBLAS kernels",
        "failed",
        &["SIGABRT", "it printed: ", "TensileLibrary"],
    );
}

#[test]
fn a_step_that_takes_too_long_is_given_up() {
    let report = report("--timeout 0.00001", &[], 3);
    assert_check(
        &report,
        "install",
        "failed",
        &["no answer within 10µs", "raise --timeout"],
    );
}

#[test]
fn a_wrong_pin_exits_with_3() {
    let hip = install().hip_version();
    let (this, next) = (
        hip.to_string(),
        format!("{}.{}", hip.major(), hip.minor() + 1),
    );
    for (options, variable, code, status, detail) in [
        (
            format!("--at-least {this}"),
            &*this,
            4,
            "ok",
            format!("has {this}"),
        ),
        (
            String::new(),
            &*next,
            3,
            "failed",
            format!("exactly HIP {next}"),
        ),
        (
            format!("--at-least {next}"),
            "",
            3,
            "failed",
            format!("HIP {next} or later"),
        ),
        (
            String::new(),
            "latest",
            3,
            "failed",
            "ROCM_RS_PIN=latest names no release".into(),
        ),
    ] {
        let report = report(
            &format!("--only hip {options}"),
            &[NO_DEVICE, ("ROCM_RS_PIN", variable)],
            code,
        );
        assert_check(&report, "pin", status, &[&detail]);
    }
}

#[cfg(unix)]
#[test]
fn a_missing_library_fails_only_if_it_is_asked_for() {
    let prefix = partial_install(&[&HIP, &HIPRTC]);
    let path = prefix.path("");
    let variables = [ONE_DEVICE, ("ROCM_PATH", path.to_str().unwrap())];
    assert_check(&report("", &variables, 0), "rocBLAS", "absent", &[]);
    let asked = report("--only rocblas", &variables, 1);
    assert_check(
        &asked,
        "rocBLAS",
        "failed",
        &["has no rocBLAS", "install rocBLAS"],
    );
}

#[cfg(unix)]
#[test]
fn damaged_libraries_are_told_apart() {
    use std::io::Read;

    let prefix = partial_install(&[&HIP]);
    for (library, kept) in [(&ROCBLAS, 10), (&ROCRAND, 8192)] {
        let file = install().library_path(library).unwrap();
        let mut start = vec![0; kept];
        fs::File::open(&file)
            .unwrap()
            .read_exact(&mut start)
            .unwrap();
        fs::write(prefix.path("lib").join(file.file_name().unwrap()), start).unwrap();
    }
    let path = prefix.path("");
    let report = report("", &[ONE_DEVICE, ("ROCM_PATH", path.to_str().unwrap())], 1);
    assert_check(
        &report,
        "rocBLAS",
        "failed",
        &["file too short", "install rocBLAS again"],
    );
    assert_check(
        &report,
        "rocRAND",
        "failed",
        &["cut short", "install rocRAND again"],
    );
    assert_check(&report, "hipRTC", "failed", &["has no hipRTC"]);
    assert_check(&report, "devices", "ok", &[]);
}

#[test]
fn a_variable_that_leads_nowhere_is_a_warning() {
    let variables = [
        NO_DEVICE,
        ("ROCM_PATH", "nowhere"),
        ("HIP_PATH", install().prefix().to_str().unwrap()),
    ];
    let report = report("--only hip", &variables, 4);
    assert_check(&report, "variables", "warning", &["ROCM_PATH is nowhere"]);
    assert_check(&report, "install", "ok", &["from HIP_PATH"]);
    assert_eq!(report["installs"][0]["origin"], "hip_path");
}
