//! Searches of machines that are laid out in a temporary folder. Nothing is loaded here: the tests
//! that load are in `rocm-sys-tests`.

use std::fs;

use tempfile::TempDir;

use super::*;
use crate::components::{HIPBLASLT, ROCBLAS};

struct Disk {
    root: TempDir,
    platform: Platform,
    policy: Policy,
}

impl Disk {
    fn with(files: &[&str]) -> Self {
        let disk = Self {
            root: TempDir::new().unwrap(),
            platform: Platform::Unix,
            policy: Policy::default(),
        };
        files.iter().for_each(|name| disk.write(name, ""));
        disk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Searches with each of `variables` set to a folder of this disk.
    fn search(&self, variables: &[(&str, &str)]) -> Result<Install, LoadError> {
        let folder = |name: &str| {
            let (_, folder) = variables.iter().find(|(variable, _)| *variable == name)?;
            Some(self.path(folder))
        };
        let machine = Machine {
            platform: self.platform,
            root: self.root.path(),
            variables: &|name| folder(name).map(Into::into),
        };
        let mut search = Search::new(machine, self.policy, Loading::Never);
        let outcome = search.at_build_time(|| folder("pkg-config").into_iter().collect());
        search.conclude(outcome)
    }
}

fn exactly(release: &'static str) -> Policy {
    Policy::new(None, Some(release), false).unwrap()
}

#[test]
fn places_are_tried_in_order() {
    let order = [
        "named/lib",
        "hip/lib",
        "package/lib",
        "opt/rocm/lib",
        "opt/rocm/core-7.14/lib",
        "opt/rocm-7.10.0/lib",
        "opt/rocm-7.2.4/lib64",
        "usr/local/lib",
        "usr/lib64",
        "venv/lib/python3.12/site-packages/_rocm_sdk_core/lib",
        "conda/lib/python3.13t/site-packages/_rocm_sdk_core/lib",
        "conda/lib",
        "pyenv/lib64/python3.11/site-packages/_rocm_sdk_core/lib",
        "home/.local/lib/python3.12/site-packages/_rocm_sdk_core/lib",
        "usr/local/lib/python3.12/dist-packages/_rocm_sdk_core/lib",
        "usr/lib/python3/dist-packages/_rocm_sdk_core/lib",
        "home/.nix-profile/lib",
        "run/current-system/sw/lib",
    ];
    let files = order.map(|dir| format!("{dir}/libamdhip64.so.7"));
    let disk = Disk::with(&files.each_ref().map(String::as_str));
    let variables = [
        ("ROCM_PATH", "named"),
        ("HIP_PATH", "hip"),
        ("pkg-config", "package/lib"),
        ("VIRTUAL_ENV", "venv"),
        ("CONDA_PREFIX", "conda"),
        ("PATH", "pyenv/bin"),
        ("HOME", "home"),
    ];
    for (dir, file) in order.iter().zip(&files) {
        let install = disk.search(&variables).unwrap();
        assert_eq!(install.library_dir(), disk.path(dir));
        assert_eq!(Some(install.prefix()), disk.path(dir).parent());
        fs::remove_file(disk.path(file)).unwrap();
    }

    let error = disk.search(&variables).unwrap_err();
    assert_eq!(error.kind(), LoadErrorKind::NotFound);
    for dir in order {
        let prefix = disk.path(dir).parent().unwrap().display().to_string();
        assert!(
            error.to_string().contains(&prefix),
            "no {prefix} in {error}"
        );
    }
}

#[test]
fn a_pin_passes_over_usual_places_but_not_over_a_named_one() {
    let mut disk = Disk::with(&[
        "opt/rocm/lib/libamdhip64.so.7.2.70200",
        "opt/rocm-6.4.1/lib/libamdhip64.so.6.4.60401",
    ]);
    disk.policy = exactly("6.4");
    assert_eq!(
        disk.search(&[]).unwrap().prefix(),
        disk.path("opt/rocm-6.4.1")
    );
    let named = disk.search(&[("ROCM_PATH", "opt/rocm")]);
    assert_eq!(named.unwrap_err().kind(), LoadErrorKind::PinMismatch);
    disk.policy = exactly("7.1");
    assert_eq!(
        disk.search(&[]).unwrap_err().kind(),
        LoadErrorKind::PinMismatch
    );
}

#[test]
fn releases_that_share_a_folder_are_kept_apart() {
    let lib = format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    let mut disk = Disk::with(&[]);
    for name in "amdhip64.so.6.4.1 amdhip64.so.7.2.1 amdhip64.so.99.0.0 hiprtc.so.6 hiprtc.so.7 \
                 rocblas.so rocblas.so.4 rocblas.so.4.4 rocblas.so.5 hipblaslt.so.1"
        .split(' ')
    {
        disk.write(&format!("{lib}/lib{name}"), "");
    }
    for (policy, expected) in [
        (
            Policy::default(),
            ["hiprtc.so.7", "rocblas.so.5", "hipblaslt.so.1"],
        ),
        (
            exactly("6.4"),
            ["hiprtc.so.6", "rocblas.so.4", "hipblaslt.so.1"],
        ),
    ] {
        disk.policy = policy;
        let install = disk.search(&[]).unwrap();
        assert_eq!(install.prefix(), disk.path("usr"));
        for (component, name) in [&HIPRTC, &ROCBLAS, &HIPBLASLT].into_iter().zip(expected) {
            let file = disk.path(&format!("{lib}/lib{name}"));
            assert_eq!(install.locate(component, false), Ok(file));
        }
    }
}

#[test]
fn a_library_of_an_unknown_abi_needs_the_opt_in() {
    let disk = Disk::with(&["usr/lib/libamdhip64.so.7", "usr/lib/librocblas.so.99"]);
    let install = disk.search(&[]).unwrap();
    let refused = install.locate(&ROCBLAS, false).unwrap_err();
    assert_eq!(refused.kind(), LoadErrorKind::UnsupportedVersion);
    assert!(install.locate(&ROCBLAS, true).is_ok());
}

#[test]
fn the_packages_of_pip_are_one_install() {
    let rocblas = "site/_rocm_sdk_libraries_gfx120X_all/lib/librocblas.so.5";
    let disk = Disk::with(&["site/_rocm_sdk_core/lib/libamdhip64.so.7", rocblas]);
    let header = "#define HIP_VERSION_MAJOR 7\n#define HIP_VERSION_MINOR 14\n";
    disk.write("site/_rocm_sdk_core/include/hip/hip_version.h", header);
    let install = disk
        .search(&[("ROCM_PATH", "site/_rocm_sdk_core")])
        .unwrap();
    assert_eq!(install.library_path(&ROCBLAS), Some(disk.path(rocblas)));
    assert_eq!(install.hip_version(), HipVersion::new(7, 14));
    assert_eq!(
        install.include_dir(),
        Some(&*install.prefix().join("include"))
    );
}

#[test]
fn headers_of_another_major_version_are_not_believed() {
    let disk = Disk::with(&["usr/lib/libamdhip64.so.6"]);
    disk.write(
        "usr/share/hip/version",
        "HIP_VERSION_MAJOR=7\nHIP_VERSION_MINOR=2\n",
    );
    assert_eq!(disk.search(&[]).unwrap().hip_version().major(), 6);
}

#[test]
fn the_layout_of_windows_is_understood() {
    let bin = "Programs/AMD/ROCm/7.1/bin";
    let mut disk = Disk::with(&["Programs/AMD/ROCm/6.4/bin/amdhip64_6.dll"]);
    for name in ["amdhip64_7.dll", "hiprtc0701.dll", "libhipblaslt.dll"] {
        disk.write(&format!("{bin}/{name}"), "");
    }
    disk.platform = Platform::Windows;
    let install = disk.search(&[("ProgramFiles", "Programs")]).unwrap();
    assert_eq!(install.hip_version(), HipVersion::new(7, 1));
    let hipblaslt = disk.path(bin).join("libhipblaslt.dll");
    assert_eq!(install.library_path(&HIPBLASLT), Some(hipblaslt));
    assert_eq!(install.library_path(&ROCBLAS), None);
}

#[test]
fn pip_is_found_on_windows() {
    for (variable, value, packages) in [
        ("VIRTUAL_ENV", "venv", "venv/Lib"),
        ("PATH", "venv/Scripts", "venv/Lib"),
        ("PATH", "Python313", "Python313/Lib"),
        ("APPDATA", "Roaming", "Roaming/Python/Python313"),
        (
            "LOCALAPPDATA",
            "Local",
            "Local/Programs/Python/Python313/Lib",
        ),
        ("ProgramFiles", "Programs", "Programs/Python313/Lib"),
    ] {
        let core = format!("{packages}/site-packages/_rocm_sdk_core");
        let mut disk = Disk::with(&[&format!("{core}/bin/amdhip64_7.dll")]);
        disk.platform = Platform::Windows;
        let install = disk.search(&[(variable, value)]).unwrap();
        assert_eq!(install.prefix(), disk.path(&core));
    }
}
