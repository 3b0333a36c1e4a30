//! `cargo xtask sim` and `cargo xtask runner`, with the host's own programs. `ci/sdk` tests `sdk`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use testkit::{Outcome, run};

/// Prints the files that the shell has mapped, without starting another program.
const SHOW_MAPS: &str = r#"while read -r line; do echo "$line"; done < /proc/$$/maps"#;
const SIMULATOR: &str = "librocm_sim.so";

fn xtask(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
    command.args(arguments).env("ROCM_SDK_SNAPSHOT", "none");
    command
}

fn sim(program: &[&str]) -> Outcome {
    run(xtask(&["sim", "--"]).args(program))
}

fn write_program(path: &Path, text: &str) {
    fs::write(path, text).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_program_is_found_by_name_and_keeps_its_arguments_and_exit_code() {
    let script = r#"printf '<%s>' "$@"; exit 42"#;
    let outcome = sim(&["sh", "-c", script, "sh", "a b", "", "*", "--arch"]);
    assert_eq!(outcome.stdout, "<a b><><*><--arch>");
    assert_eq!(outcome.status.code(), Some(42));
}

#[test]
fn a_missing_program_is_named() {
    let outcome = sim(&["no-such-program"]);
    outcome.assert_stderr("no-such-program");
    assert_eq!(outcome.status.code(), Some(127));
}

#[test]
fn a_scripts_interpreter_runs_on_the_simulator() {
    let dir = TempDir::new().unwrap();
    let script = dir.path().join("a script");
    for first_line in ["#!/bin/sh", "#! /bin/sh -e", "#!/usr/bin/env sh"] {
        write_program(
            &script,
            &format!("{first_line}\necho \"<$1>\"; {SHOW_MAPS}"),
        );
        sim(&[script.to_str().unwrap(), "a b"])
            .assert_success()
            .assert_stdout("<a b>")
            .assert_stdout(SIMULATOR);
    }
}

#[test]
fn a_child_gets_there_through_the_runner_variable() {
    let script = r#""$ROCM_SIM_RUNNER" cat /proc/self/maps"#;
    sim(&["sh", "-c", script]).assert_stdout(SIMULATOR);
}

#[test]
fn options_beat_variables_and_the_users_library_settings_stay() {
    let script = r#"echo "$ROCM_SIM_ARCH $ROCM_SIM_DEVICES $NCCL_IB_DISABLE $HIP_PATH.""#;
    run(xtask(&["sim", "--devices=5", "sh", "-c", script])
        .env("ROCM_SIM_ARCH", "gfx1100")
        .env("ROCM_SIM_DEVICES", "3")
        .env("NCCL_IB_DISABLE", "2")
        .env("HIP_PATH", "/another/install"))
    .assert_stdout("gfx1100 5 2 .");
}

#[test]
fn checking_asks_for_exact_sizes_and_line_tables_unless_the_user_has_chosen() {
    let script = r#"echo "<$ROCM_SIM_CHECK $ROCM_RS_NO_CACHE $ROCM_RS_CHECKABLE>""#;
    let shown = |options: &[&str], variables: &[(&str, &str)]| {
        let mut command = xtask(&["sim"]);
        command.args(options).args(["sh", "-c", script]);
        for name in ["ROCM_SIM_CHECK", "ROCM_RS_NO_CACHE", "ROCM_RS_CHECKABLE"] {
            command.env_remove(name);
        }
        run(command.envs(variables.iter().copied())).stdout
    };
    assert_eq!(shown(&[], &[]), "<  >\n");
    assert_eq!(shown(&["--check=all"], &[]), "<all 1 1>\n");
    let all = ("ROCM_SIM_CHECK", "all");
    assert_eq!(shown(&["--check=none"], &[all]), "<none  >\n");
    assert_eq!(shown(&[], &[all, ("ROCM_RS_NO_CACHE", "0")]), "<all 0 1>\n");
}

#[test]
fn an_install_without_a_loader_of_its_own_needs_no_sdk_and_covers_children() {
    let (install, cache) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let command = || {
        let mut command = xtask(&["sim", "sh", "-c", "cat /proc/self/maps; true"]);
        command.env("ROCM_PATH", install.path());
        run(command.env("ROCM_SDK_CACHE", cache.path()))
    };
    let refused = command();
    refused.assert_stderr("there is no libamdhip64 under");
    assert!(!refused.status.success());

    fs::create_dir(install.path().join("lib64")).unwrap();
    fs::write(install.path().join("lib64/libamdhip64.so.7"), "").unwrap();
    command().assert_success().assert_stdout(SIMULATOR);
    assert!(!cache.path().join("7.2").exists());
}

#[test]
fn a_checkout_that_has_moved_uses_its_own_files() {
    let moved = TempDir::new().unwrap();
    let manifest_dir = moved.path().join("xtask");
    let launcher = moved.path().join("crates/sim/rocm-sdk/bin/rocm-sim-run");
    fs::create_dir_all(launcher.parent().unwrap()).unwrap();
    write_program(&launcher, "#!/bin/sh\necho moved");
    run(xtask(&["sim", "true"]).env("CARGO_MANIFEST_DIR", manifest_dir)).assert_stdout("moved");
}

#[test]
fn a_written_runner_needs_no_environment_and_takes_settings_from_it() {
    let parent = TempDir::new().unwrap();
    let dir = parent.path().join("it's $here");
    let write = || run(xtask(&["runner", "--arch=gfx1100", "--devices=3"]).arg(&dir));
    write().assert_success();
    let runner = write().assert_success().stdout.trim_end().to_owned();

    let script = format!(r#"echo "$ROCM_SIM_ARCH $ROCM_SIM_DEVICES"; {SHOW_MAPS}"#);
    run(Command::new(runner)
        .args(["/bin/sh", "-c", &script])
        .env_clear()
        .env("ROCM_SIM_DEVICES", "4"))
    .assert_success()
    .assert_stdout("gfx1100 4\n")
    .assert_stdout(dir.join(SIMULATOR).to_str().unwrap());
}
