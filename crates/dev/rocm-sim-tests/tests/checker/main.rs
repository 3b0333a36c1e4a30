//! The simulator's checker, through AMD's HIP: each wrong kernel is reported at its lines, and no right one is.

mod expected;
mod large_grids;

use std::collections::BTreeMap;

use rocm_sim_tests::cases;
use testkit::Outcome;

use self::expected::{FAULTS, IN_SHARED, REPORTS};

const FAILURE: Option<i32> = Some(66);

fn run(variables: &[(&str, &str)], names: impl IntoIterator<Item = String>) -> Outcome {
    let mut command = testkit::command(env!("CARGO_BIN_EXE_checker-cases"));
    command
        .env("ROCM_SIM_CHECK", "all")
        .envs(variables.iter().copied());
    testkit::run(command.args(names))
}

/// What was printed while each case ran.
fn by_case(outcome: &Outcome) -> BTreeMap<&str, &str> {
    let printed = outcome.stderr.split("rocm-sim: the checker found").next();
    let cases = printed.unwrap_or_default().split("case ").skip(1);
    cases.filter_map(|text| text.split_once('\n')).collect()
}

fn wrong(cases: impl IntoIterator<Item = &'static str>) -> impl Iterator<Item = String> {
    cases.into_iter().map(|case| format!("{case}_wrong"))
}

fn assert_reported(outcome: &Outcome, case: &str, words: &str) {
    let name = format!("{case}_wrong");
    let report = by_case(outcome).get(&*name).copied().unwrap_or_default();
    let is_right = report.starts_with("rocm-sim: ")
        && report.contains(&format!("`{name}`"))
        && report.contains(words);
    assert!(is_right, "{name} is not reported with {words:?}: {outcome}");
    let places = cases::all().find(|case| case.name == name).unwrap().places;
    assert!(!places.is_empty());
    for place in places {
        let is_named = report.split([' ', ',', '\n']).any(|word| word == place);
        assert!(
            is_named,
            "the report of {name} does not name {place}:\n{report}"
        );
    }
    assert_eq!(outcome.status.code(), FAILURE);
}

fn assert_right_ones_pass(variables: &[(&str, &str)]) {
    let names = cases::all()
        .map(|case| case.name.to_owned())
        .filter(|name| name.ends_with("_right"));
    let outcome = run(variables, names);
    let printed = by_case(outcome.assert_success());
    assert_eq!(printed.len(), FAULTS.len() + REPORTS.len());
    assert!(printed.values().all(|text| text.is_empty()), "{outcome}");
}

fn assert_wrong_ones_fail(variables: &[(&str, &str)]) {
    let outcome = run(variables, wrong(REPORTS.map(|(case, ..)| case)));
    for (case, _, words) in REPORTS {
        assert_reported(&outcome, case, words);
    }
}

fn check_table(processor: &str) {
    let variables = [("ROCM_SIM_ARCH", processor)];
    assert_right_ones_pass(&variables);
    assert_wrong_ones_fail(&variables);
    for (case, words) in FAULTS {
        assert_reported(&run(&variables, wrong([case])), case, words);
    }
}

#[test]
fn the_table_holds_as_gfx1201() {
    check_table("gfx1201");
}

#[test]
fn the_table_holds_as_gfx1100() {
    check_table("gfx1100");
}

#[test]
fn the_table_holds_as_gfx942() {
    check_table("gfx942");
}

#[test]
fn the_table_holds_as_gfx90a() {
    check_table("gfx90a");
}

#[test]
fn right_kernels_pass_in_any_order() {
    for seed in ["1", "2", "3"] {
        assert_right_ones_pass(&[("ROCM_SIM_ORDER_SEED", seed), ("ROCM_SIM_DELAY_SEED", seed)]);
    }
}

#[test]
fn a_seed_changes_which_workgroup_and_wave_come_first() {
    let first_thread = |seed| {
        let outcome = run(&[("ROCM_SIM_ORDER_SEED", seed)], wrong(["unwritten_sum"]));
        let line = outcome
            .stderr
            .lines()
            .find(|line| line.contains("stores it"));
        line.expect("it is reported").to_owned()
    };
    assert!(first_thread("").contains("thread [0, 0, 0] of workgroup [0, 0, 0]"));
    let shuffled = ["1", "2", "3", "4"].map(first_thread);
    assert_eq!(first_thread("1"), shuffled[0]);
    for first in ["thread [0, 0, 0]", "workgroup [0, 0, 0]"] {
        assert!(shuffled.iter().any(|line| !line.contains(first)));
    }
}

#[test]
fn each_check_finds_its_own_kind_alone() {
    let one_of_each = [
        "neighbour",
        "unwritten_sum",
        "lost_update",
        "second_stream",
        "two_barriers",
    ];
    for check in ["bounds", "unwritten", "races", "streams", "barriers"] {
        let outcome = run(&[("ROCM_SIM_CHECK", check)], wrong(one_of_each));
        for (case, found_by, _) in REPORTS
            .into_iter()
            .filter(|(case, ..)| one_of_each.contains(case))
        {
            let is_reported = !by_case(&outcome)[&*format!("{case}_wrong")].is_empty();
            assert_eq!(
                is_reported,
                found_by == check,
                "{case} under {check}: {outcome}"
            );
        }
    }
    let outcome = run(&[("ROCM_SIM_CHECK", "none")], wrong(one_of_each));
    assert!(
        !outcome.assert_success().stderr.contains("rocm-sim"),
        "{outcome}"
    );
}

#[test]
fn without_line_tables_a_report_names_the_instruction() {
    let outcome = run(&[("ROCM_RS_CHECKABLE", "0")], wrong(["missing_barrier"]));
    outcome
        .assert_stderr(IN_SHARED)
        .assert_stderr("in a code object with no line table");
}

#[test]
fn a_misspelt_check_is_refused() {
    let outcome = run(&[("ROCM_SIM_CHECK", "race")], wrong(["lost_update"]));
    assert!(
        !outcome
            .assert_stderr("ROCM_SIM_CHECK is `race`, but must be")
            .status
            .success()
    );
}
