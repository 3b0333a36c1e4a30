//! What `test`, `nextest`, `run` and `sim` hand on. `ci/first-run` runs them on a real crate.

use std::process::Command;

use testkit::Outcome;

use crate::{Expect, PROGRAM, Sandbox};

const SETTINGS: [&str; 6] = [
    "ROCM_SIM_ARCH",
    "ROCM_SIM_DEVICES",
    "ROCM_SIM_CHECK",
    "ROCM_SIM_DIR",
    "ROCM_RS_NO_CACHE",
    "ROCM_RS_CHECKABLE",
];

const CARGO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/cargo-stand-in");

fn launch(sandbox: &Sandbox, line: &str, variables: &[(&str, &str)]) -> Outcome {
    // Not through this test's own launcher, which would add to the settings.
    let mut command = Command::new(PROGRAM);
    command.args(line.split(' ')).current_dir(sandbox.path(""));
    for name in SETTINGS {
        command.env_remove(name);
    }
    command.env("CARGO", CARGO);
    command.env("ROCM_SDK_CACHE", sandbox.path("a cache"));
    command.env("ROCM_SDK_MIRROR", "none");
    command.env("ROCM_SDK_SNAPSHOT", "none");
    testkit::run(command.envs(variables.iter().copied()))
}

#[testkit::needs(simulator)]
#[test]
fn cargo_gets_the_rest_and_only_tests_are_checked_by_default() {
    let checked = &[("ROCM_SIM_CHECK", "all"), ("ROCM_RS_NO_CACHE", "0")];
    for (line, variables, cargo, program) in [
        ("test", &[][..], "test (1)", "2 gfx1201 <all> (1,1)"),
        ("run", &[], "run ()", "1 gfx1201 <> (,)"),
        ("run", checked, "run (1)", "1 gfx1201 <all> (0,1)"),
        ("run --check all", &[], "run (1)", "1 gfx1201 <all> (1,1)"),
        (
            "test",
            &[("ROCM_SIM_CHECK", "none")],
            "test ()",
            "2 gfx1201 <none> (,)",
        ),
        (
            "test --check=none",
            checked,
            "test ()",
            "2 gfx1201 <none> (0,)",
        ),
        (
            "nextest run --arch gfx942 -p a --devices=3 -- --arch",
            &[],
            "nextest run -p a -- --arch (1)",
            "3 gfx942 <all> (1,1)",
        ),
    ] {
        let outcome = launch(&Sandbox::new(), line, variables);
        outcome.assert_code(42);
        assert_eq!(
            outcome.stdout,
            format!("cargo {cargo}\n{program}\n"),
            "{line}"
        );
    }
}

#[testkit::needs(simulator)]
#[test]
fn sim_runs_a_program_on_the_simulator_that_the_command_carries() {
    let sandbox = Sandbox::new();
    let maps = launch(&sandbox, "sim -- cat /proc/self/maps", &[]);
    maps.assert_code(0).assert_stdout("/a cache/simulators/");
    let missing = launch(&sandbox, "sim no-such-program", &[]);
    missing.assert_code(127).assert_stderr("no-such-program");
}

#[testkit::needs(simulator)]
#[test]
fn what_cannot_be_had_is_named() {
    for (line, code, complaint) in [
        ("test --arch sm_90", 2, "gfx1201"),
        ("run --devices 65", 2, "64"),
        (
            "test --target wasm32-wasip1",
            1,
            "none for `--target wasm32",
        ),
        ("sim", 2, "<PROGRAM>"),
        ("sim --rocm 5.7 true", 1, "choose from 6.4, 7.2"),
        ("sim --rocm 6.4 --only rccl true", 1, "no rccl for ROCm 6.4"),
        ("sim --rocm 7.2 true", 1, "set ROCM_SDK_MIRROR"),
    ] {
        let outcome = launch(&Sandbox::new(), line, &[]);
        outcome.assert_code(code).assert_stderr(complaint);
    }
}
