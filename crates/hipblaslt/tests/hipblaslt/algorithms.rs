use std::collections::HashSet;
use std::time::Duration;

use hipblaslt::DataType::{F16, F32};
use hipblaslt::{AlgorithmId, Error, HipBlasLT, MatmulPlan};

use crate::case::{Case, FAVOURED};
use crate::{assert_refused, handle, square};

/// Where the device is simulated, makes it one whose kernels use a workspace.
pub(crate) const WITH_WORKSPACES: (&str, &str) = ("ROCM_SIM_ARCH", "gfx1100");

/// A long sum for a small result, which algorithms split over a workspace.
fn long_sum() -> Case {
    Case::new(F16, F16, [16, 16, 4096], FAVOURED)
}

pub(crate) fn plan_with_workspace(lt: &HipBlasLT) -> (Case, MatmulPlan<u8>) {
    let case = long_sum();
    let algorithms = lt.algorithms(&case.problem(), usize::MAX).unwrap();
    let splitting = algorithms
        .iter()
        .find(|algorithm| algorithm.workspace_size() > 0)
        .unwrap();
    (case, lt.plan_with(&case.problem(), splitting.id()).unwrap())
}

#[test]
fn every_listed_algorithm_can_be_saved_chosen_and_is_right() {
    let lt = handle();
    let case = Case::new(F16, F16, [40, 24, 56], FAVOURED);
    let algorithms = lt.algorithms(&case.problem(), 5).unwrap();
    let ids: HashSet<_> = algorithms.iter().map(|algorithm| algorithm.id()).collect();
    assert!(
        (2..=5).contains(&ids.len()) && ids.len() == algorithms.len(),
        "{algorithms:?}"
    );
    for id in ids {
        let plan = lt
            .plan_with(&case.problem(), id.to_string().parse().unwrap())
            .unwrap();
        assert_eq!(plan.algorithm().unwrap().id(), id);
        let mut data = case.data(&lt.stream(), 1);
        data.with(|operands| lt.run(&plan, operands)).unwrap();
        data.verify();
    }
    assert!(lt.algorithms(&case.problem(), 0).unwrap().is_empty());
    assert!(lt.algorithms(&square(0), 5).unwrap().is_empty());
}

#[test]
fn an_id_of_another_version_or_problem_is_refused() {
    let lt = handle();
    let own = lt
        .plan(&square(32))
        .unwrap()
        .algorithm()
        .unwrap()
        .id()
        .to_string();
    let (version, index) = own.split_once('-').unwrap();
    let stale = format!("1200-{index}").parse().unwrap();
    let made_up = format!("{version}-{}", u32::MAX).parse().unwrap();
    let halves = Case::new(F16, F16, [256, 256, 256], FAVOURED).problem();
    let foreign = lt.plan(&halves).unwrap().algorithm().unwrap().id();
    for id in [stale, made_up, foreign] {
        let planned = lt.plan_with(&square(32), id);
        assert!(
            matches!(planned, Err(Error::AlgorithmUnavailable { id: named, .. }) if named == id),
            "{planned:?}"
        );
    }
    for text in ["", "7", "1-", "1-2-3", "a-1"] {
        assert_refused(text.parse::<AlgorithmId>(), "not an algorithm id");
    }
}

#[test]
fn the_fastest_is_a_candidate_and_is_right() {
    let lt = handle();
    let case = Case::new(F32, F32, [24, 16, 8], FAVOURED).biased(F32);
    let plan = lt.plan_fastest(&case.problem(), 3).unwrap();
    let candidates = lt.algorithms(&case.problem(), 3).unwrap();
    assert!(
        candidates
            .iter()
            .any(|candidate| candidate.id() == plan.algorithm().unwrap().id())
    );
    assert!(lt.time(&plan).unwrap() > Duration::ZERO);
    let mut data = case.data(&lt.stream(), 1);
    data.with(|operands| lt.run(&plan, operands)).unwrap();
    data.verify();

    assert_refused(
        lt.plan_fastest(&case.problem(), 0),
        "at least one candidate",
    );
    assert!(
        lt.plan_fastest(&square(0), 3)
            .unwrap()
            .algorithm()
            .is_none()
    );
}

#[testkit::needs(workspaces)]
#[test]
fn the_workspace_limit_bounds_what_is_offered_and_held() {
    testkit::isolated(&[WITH_WORKSPACES], || {
        let lt = handle();
        let case = long_sum();
        let needs = || {
            lt.algorithms(&case.problem(), usize::MAX)
                .unwrap()
                .iter()
                .map(|a| a.workspace_size())
                .max()
                .unwrap()
        };
        lt.set_workspace_limit(usize::MAX).unwrap();
        let most = needs();
        assert_ne!(most, 0);
        for limit in [most - 1, 0] {
            lt.set_workspace_limit(limit).unwrap();
            assert_eq!(lt.workspace_limit().unwrap(), limit);
            assert!(needs() <= limit);
            case.check(&lt);
            assert!(lt.workspace_size().unwrap() <= limit);
        }
    })
    .assert_success();
}
