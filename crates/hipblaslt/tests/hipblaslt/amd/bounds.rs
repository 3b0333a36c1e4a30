//! With caching off, each operand ends where its allocation does, and the simulator faults on the
//! first byte outside.

use half::f16;
use hip::matrix::{MatrixLayout, Order};
use hipblaslt::DataType::{BF16, F8E4M3, F16, F32, F64, I8, I32};
use hipblaslt::{Activation, Error, HipBlasLT, MatmulOperands, MatmulProblem, Scaling};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::kernels::{is_gfx90a, is_gfx1201};
use crate::algorithms::{WITH_WORKSPACES, plan_with_workspace};
use crate::case::{Case, FAVOURED, ORDERS, pad};
use crate::{flushing_handle, handle};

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

#[testkit::needs(known_processor, amd)]
#[test]
fn what_fits_exactly_runs_inside_its_buffers_and_a_byte_less_is_refused() {
    testkit::isolated(&[EXACT_SIZES], || {
        let (lt, flushing) = (handle(), flushing_handle());
        let mut lacking = 0;
        for (seed, lt) in (0..300).zip([&lt, &flushing].into_iter().cycle()) {
            let mut case = draw(&mut StdRng::seed_from_u64(seed), is_gfx1201(lt));
            if is_gfx90a(lt) && case.types.a == BF16 {
                // It fuses nothing with this pair of types.
                (case.bias, case.activation) = (None, None);
            }
            match lt.plan(&case.problem()) {
                Err(Error::NoAlgorithm { .. }) => lacking += 1,
                _ => check_edges(lt, case, seed),
            }
        }
        // gfx1100 and gfx90a have no kernel for some narrow matrices.
        assert!(
            lacking <= if is_gfx1201(&lt) { 0 } else { 45 },
            "{lacking} had no algorithm"
        );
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

#[testkit::needs(known_processor, workspaces, amd)]
#[test]
fn an_algorithm_stays_inside_the_workspace_that_it_asks_for() {
    testkit::isolated(&[EXACT_SIZES, WITH_WORKSPACES], || {
        let lt = handle();
        let (case, plan) = plan_with_workspace(&lt);
        assert_eq!(
            lt.workspace_size().unwrap(),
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

#[testkit::needs(set_processor)]
#[test]
fn kernels_that_load_whole_tiles_are_offered_only_for_whole_tiles() {
    testkit::isolated(&[EXACT_SIZES, ("ROCM_SIM_ARCH", "gfx1201")], || {
        let lt = handle();
        let orders = [Order::ColumnMajor, Order::RowMajor, Order::ColumnMajor];
        for shape in [[24, 8, 8], [64, 64, 33], [64, 64, 64], [64, 64, 0]] {
            let case = Case::new(I8, I8, shape, orders);
            for algorithm in lt.algorithms(&case.problem(), 6).unwrap() {
                let plan = lt.plan_with(&case.problem(), algorithm.id()).unwrap();
                let mut data = case.data(&lt.stream(), 1);
                data.with(|operands| lt.run(&plan, operands)).unwrap();
                data.verify();
            }
        }
        let offered = |k| {
            lt.algorithms(
                &Case::new(I8, I8, [64, 64, k], orders).problem(),
                usize::MAX,
            )
            .unwrap()
            .len()
        };
        assert!(offered(128) > offered(129));
    })
    .assert_success();
}

/// Multiplies 8 × 8 matrices of ones, and returns whether there was an algorithm. The gaps in the
/// layouts are never touched, so the simulator needs no memory for them.
fn runs_when_spread_out(lt: &HipBlasLT, [a, b, d, aux]: [MatrixLayout; 4], has_aux: bool) -> bool {
    let stream = lt.stream();
    let lines = |layout: MatrixLayout| {
        let start =
            move |line| line / 8 * layout.batch_stride() + line % 8 * layout.leading_dimension();
        (0..8 * layout.batch_count()).map(move |line| start(line)..start(line) + 8)
    };
    let problem = MatmulProblem::<f16>::new(a, b, d).with_activation(Activation::Relu);
    let plan = match lt.plan(&if has_aux {
        problem.with_aux(aux)
    } else {
        problem
    }) {
        Err(Error::NoAlgorithm { .. }) => return false,
        planned => planned.unwrap(),
    };
    let [a_data, b_data, mut d_data, mut aux_data] = [a, b, d, aux].map(|layout| {
        // SAFETY: every element that is read is written here.
        let mut buffer = unsafe { stream.alloc(layout.extent().span().unwrap()) }.unwrap();
        lines(layout).for_each(|line| stream.fill(&mut buffer.slice_mut(line), f16::ONE).unwrap());
        buffer
    });
    let operands = MatmulOperands::new(&a_data, &b_data, &mut d_data);
    let operands = if has_aux {
        operands.aux(&mut aux_data)
    } else {
        operands
    };
    lt.run(&plan, operands).unwrap();
    for (layout, buffer) in [(d, d_data), (aux, aux_data)]
        .into_iter()
        .take(1 + usize::from(has_aux))
    {
        for line in lines(layout) {
            assert_eq!(
                stream.clone_dtoh(&buffer.slice(line)).unwrap(),
                [f16::from_f32(8.0); 8],
                "{:?}",
                plan.problem()
            );
        }
    }
    true
}

#[testkit::needs(set_memory)]
#[test]
fn the_largest_strides_are_right_or_have_no_algorithm() {
    testkit::isolated(&[EXACT_SIZES, ("ROCM_SIM_MEMORY", "64G")], || {
        let (lt, flushing) = (handle(), flushing_handle());
        // On gfx90a our own kernels reach everything, and the library's have few with an auxiliary output.
        let check = |layouts, is_reachable: bool| {
            let is_ours = is_gfx90a(&lt);
            assert_eq!(
                runs_when_spread_out(&lt, layouts, true),
                is_reachable || is_ours
            );
            if is_ours {
                runs_when_spread_out(&flushing, layouts, false);
            }
        };
        let dense = MatrixLayout::column_major(8, 8).batched(2);
        for operand in 0..4 {
            let with =
                |layout| std::array::from_fn(|index| if index == operand { layout } else { dense });
            check(with(dense.with_batch_stride(u32::MAX as usize)), true);
            // With this one an output just fits in 2 GiB, and a factor's column 14 wraps around.
            let edge = (1 << 30) / 7 - 1;
            for (ld, is_reachable) in [
                (1 << 25, true),
                (edge, operand >= 2),
                (edge + 8, false),
                ((1 << 28) + 8, false),
            ] {
                check(with(dense.with_leading_dimension(ld)), is_reachable);
            }
        }
    })
    .assert_success();
}
