use std::num::NonZeroUsize;

use hipblaslt::DataType::F32;

use crate::case::{Case, FAVOURED};
use crate::handle;

#[test]
fn the_cache_is_bounded_and_an_evicted_problem_still_runs() {
    let lt = handle();
    lt.set_cache_capacity(NonZeroUsize::new(3).unwrap())
        .unwrap();
    for (m, cached) in [(1, 1), (2, 2), (1, 2), (3, 3), (4, 3), (5, 3), (1, 3)] {
        Case::new(F32, F32, [m, 4, 4], FAVOURED).check(&lt);
        assert_eq!(lt.cached_plan_count().unwrap(), cached);
    }
    lt.set_cache_capacity(NonZeroUsize::MIN).unwrap();
    assert_eq!(lt.cached_plan_count().unwrap(), 1);
    lt.set_cache_capacity(NonZeroUsize::MAX).unwrap();
    lt.set_workspace_limit(0).unwrap();
    assert_eq!(lt.cached_plan_count().unwrap(), 0);
}

#[test]
fn problems_that_differ_in_anything_but_alpha_and_beta_have_their_own_plans() {
    let lt = handle();
    let case = Case::new(F32, F32, [4, 4, 4], FAVOURED);
    Case {
        alpha: 3.0,
        beta: 0.0,
        ..case
    }
    .check(&lt);
    let variants = [
        case,
        case.padded(),
        case.batched(2),
        case.biased(F32),
        Case {
            a: case.a.transposed(),
            ..case
        },
        Case {
            c: Some(case.d),
            ..case
        },
    ];
    for (index, variant) in variants.iter().enumerate() {
        variant.check(&lt);
        assert_eq!(lt.cached_plan_count().unwrap(), index + 1);
    }
}
