//! Runs the `cargo-rocm` program, as Cargo does.

mod compile;
mod doctor;
mod inspect;
#[cfg(target_os = "linux")]
mod launch;
mod spirv;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use testkit::Outcome;

const PROGRAM: &str = env!("CARGO_BIN_EXE_cargo-rocm");
const KERNELS: &str = include_str!("kernels.hip");
/// Hides every device, from a GPU's driver as from the simulator.
const NO_DEVICE: (&str, &str) = ("HIP_VISIBLE_DEVICES", "-1");

/// A folder to run in.
struct Sandbox(tempfile::TempDir);

impl Sandbox {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// `cargo rocm` with the words of `line`, on the ROCm of this test.
    fn command(&self, line: &str) -> Command {
        let mut command = testkit::command(PROGRAM);
        command.arg("rocm").args(line.split_whitespace());
        command.current_dir(self.0.path());
        command.env("ROCM_RS_KERNEL_CACHE", self.path("cache"));
        command.env_remove("ROCM_RS_PIN").env("NO_COLOR", "1");
        command
    }

    fn run(&self, line: &str) -> Outcome {
        testkit::run(&mut self.command(line))
    }

    /// Runs with no simulator and no variable that leads to ROCm.
    fn run_bare(&self, line: &str) -> Outcome {
        let mut command = Command::new(PROGRAM);
        command.args(line.split_whitespace()).env_clear();
        testkit::run(command.current_dir(self.0.path()))
    }
}

trait Expect {
    fn assert_code(&self, code: i32) -> &Self;
    fn json(&self) -> Value;
}

impl Expect for Outcome {
    #[track_caller]
    fn assert_code(&self, code: i32) -> &Self {
        assert_eq!(self.status.code(), Some(code), "{self}");
        self
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self}"))
    }
}

/// The element of `array` that has this `name`.
#[track_caller]
fn named<'a>(array: &'a Value, name: &str) -> &'a Value {
    let found = array
        .as_array()
        .unwrap()
        .iter()
        .find(|item| item["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {array:#}"))
}

/// The exit code of a command that needs ROCm, in [`Sandbox::run_bare`]. No variable can hide an
/// install that lies in one of the usual places.
fn code_when_bare() -> i32 {
    let is_usual = |install: &rocm_loader::Install| {
        install.prefix().starts_with("/opt") || install.prefix().starts_with("/usr")
    };
    if rocm_loader::installs().iter().any(is_usual) {
        0
    } else {
        3
    }
}

#[test]
fn a_wrong_command_line_exits_with_2() {
    let sandbox = Sandbox::new();
    for (line, complaint) in [
        ("", "Usage: cargo rocm"),
        ("heal", "unrecognized subcommand"),
        ("doctor --only cublas", "rocblas"),
        ("doctor --timeout 0", "positive"),
        ("doctor --timeout nan", "positive"),
        ("doctor --at-least 7", "such as 6.4, 7.2, 7.13"),
        ("doctor --exactly latest", "such as 6.4, 7.2, 7.13"),
        ("compile a.hip", "--target native"),
        ("compile a.hip --offload-arch=gfx942", "--target native"),
        ("compile a.hip -t gfx942 gfx1201", "with commas"),
        ("compile a.hip -t gfx942 -std=c++20", "--std c++20"),
        ("compile a.hip -t gfx942 -Wall", "`-- -Wall`"),
        ("inspect a.hsaco -t native", "cargo rocm doctor"),
        ("compile a.hip -t gfx90a:xnack", "not a GPU target"),
        ("compile a.hip -t gfx1201 -O9", "possible values"),
        ("inspect", "<FILE>"),
    ] {
        sandbox.run(line).assert_code(2).assert_stderr(complaint);
    }
}

#[test]
fn cargo_finds_it_as_a_subcommand() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["rocm", "--version"]);
    // An empty home holds no other cargo-rocm.
    let home = Sandbox::new();
    cargo
        .env("CARGO_HOME", home.path(""))
        .env("PATH", Path::new(PROGRAM).parent().unwrap());
    let version = concat!("cargo-rocm ", env!("CARGO_PKG_VERSION"));
    testkit::run(&mut cargo)
        .assert_success()
        .assert_stdout(version);
}
