//! With caching off, each operand ends where its allocation does, and the simulator faults on the
//! first byte outside.

use hip::matrix::MatrixLayout;
use hipblaslt::DataType::{BF16, F8E4M3, F16, F32, F64, I8, I32};
use hipblaslt::{Activation, Error, HipBlasLT, Scaling};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::kernels::is_gfx1201;
use crate::algorithms::{WITH_WORKSPACES, plan_with_workspace};
use crate::case::{Case, FAVOURED, ORDERS, pad};
use crate::handle;

const EXACT_SIZES: (&str, &str) = ("ROCM_RS_NO_CACHE", "1");

fn pick<T: Copy>(rng: &mut StdRng, choices: &[T]) -> T {
    *choices.choose(rng).unwrap()
}

/// Pads `layout`, and makes it a batch of `count` with or without gaps.
fn spread(rng: &mut StdRng, layout: MatrixLayout, count: usize) -> MatrixLayout {
    let layout = pad(layout, pick(rng, &[0, 0, 1, 5])).batched(count);
    layout.with_batch_stride(layout.batch_stride() + pick(rng, &[0, 0, 3]))
}

/// As an input, it may also be broadcast, or overlap itself.
fn spread_input(rng: &mut StdRng, layout: MatrixLayout, count: usize) -> MatrixLayout {
    let layout = spread(rng, layout, count);
    pick(
        rng,
        &[
            layout,
            layout,
            layout.batched(1),
            layout.with_batch_stride(1),
        ],
    )
}

fn draw(rng: &mut StdRng, has_fp8: bool) -> Case {
    let types = [
        (F32, F32),
        (F64, F64),
        (F16, F16),
        (F16, F16),
        (BF16, F32),
        (I8, I32),
        (I8, I8),
        (F8E4M3, F8E4M3),
        (F8E4M3, BF16),
    ];
    let (input, output) = pick(rng, &types[..if has_fp8 { 9 } else { 7 }]);
    let shape = [(); 3].map(|()| pick(rng, &[0, 1, 1, 2, 3, 7, 8, 15, 16, 17, 31, 33, 65]));
    let dense = Case::new(input, output, shape, [(); 3].map(|()| pick(rng, &ORDERS)));
    let count = pick(rng, &[1, 1, 2, 3]);
    let mut case = Case {
        a: spread_input(rng, dense.a, count),
        b: spread_input(rng, dense.b, count),
        c: rng
            .random_bool(0.4)
            .then(|| spread_input(rng, dense.d, count)),
        d: spread(rng, dense.d, count),
        alpha: pick(rng, &[dense.alpha, dense.alpha, 1.0, 0.0]),
        beta: pick(rng, &[dense.beta, 1.0, 0.0]),
        offset: pick(rng, &[0, 0, 1, 3]),
        ..dense
    };
    if input == F8E4M3 {
        case = Case {
            scaling: Some(Scaling::PerTensor),
            c_scale: rng.random(),
            d_scale: rng.random(),
            ..case
        };
    }
    if ![F64, I8].contains(&input) {
        case.activation = pick(rng, &[None, Some(Activation::Relu), Some(Activation::Gelu)]);
        let has_aux_kernel = shape[0].min(shape[1]) >= 4 && shape[2] > 0;
        if output == F16 && case.activation.is_some() && has_aux_kernel && rng.random() {
            case.aux = Some(spread(rng, dense.d, count));
        }
        if rng.random() {
            case = case.biased(if case.aux.is_some() || input == F8E4M3 {
                F32
            } else {
                pick(rng, &[input, F32])
            });
        }
    }
    case
}

/// One byte less of any operand is refused and changes nothing; what fits exactly is right.
fn check_edges(lt: &HipBlasLT, case: Case, seed: u64) {
    // A fault ends the process, so this must be out before it.
    eprintln!("{case:?}");
    let plan = lt.plan(&case.problem()).unwrap();
    let mut data = case.data(&lt.stream(), seed);
    for index in 0..data.buffers().len() {
        if !data.buffers()[index].is_empty() {
            data.buffers()[index].cut = 1;
            let ran = data.with(|operands| lt.run(&plan, operands));
            assert!(
                matches!(ran, Err(Error::Hip(hip::Error::TooShort { .. }))),
                "{ran:?}"
            );
            data.buffers()[index].cut = 0;
        }
    }
    data.with(|operands| lt.run(&plan, operands)).unwrap();
    data.verify();
}

#[test]
fn what_fits_exactly_runs_inside_its_buffers_and_a_byte_less_is_refused() {
    testkit::isolated(&[EXACT_SIZES], || {
        let lt = handle();
        for seed in 0..300 {
            check_edges(
                &lt,
                draw(&mut StdRng::seed_from_u64(seed), is_gfx1201(&lt)),
                seed,
            );
        }
        for shape in [[1, 1, 1], [17, 3, 5], [2, 33, 16]]
            .into_iter()
            .filter(|_| is_gfx1201(&lt))
        {
            let case = Case::new(F8E4M3, BF16, shape, FAVOURED).batched(2);
            check_edges(
                &lt,
                Case {
                    scaling: Some(Scaling::PerVector),
                    ..case
                },
                0,
            );
        }
    })
    .assert_success();
}

#[test]
fn an_algorithm_stays_inside_the_workspace_that_it_asks_for() {
    testkit::isolated(&[EXACT_SIZES, WITH_WORKSPACES], || {
        let lt = handle();
        let (case, plan) = plan_with_workspace(&lt);
        assert_eq!(
            lt.workspace_size(),
            plan.algorithm().unwrap().workspace_size()
        );
        for (alpha, beta) in [(0.75, -0.5), (0.0, 2.0), (1.0, 0.0)] {
            let mut data = Case {
                alpha,
                beta,
                ..case
            }
            .data(&lt.stream(), 1);
            data.with(|operands| lt.run(&plan, operands)).unwrap();
            data.verify();
        }
    })
    .assert_success();
}
