//! Values that careless arithmetic gets wrong, with each type and each fused step.

use half::f16;
use hipblaslt::DataType::{BF16, F8E4M3, F8E5M2, F16, F32, F64, I8, I32};
use hipblaslt::{Activation, HipBlasLT, MatmulOperands, MatmulProblem, MatrixLayout, Scaling};

use super::kernels::{is_gfx90a, is_gfx1201};
use crate::case::{Case, FAVOURED, all_orders};
use crate::fusion::check_if;
use crate::numbers::Values;
use crate::{flushing_handle, handle};

const ODD: [usize; 3] = [13, 7, 19];
const ACTIVATIONS: [Option<Activation>; 4] = [
    None,
    Some(Activation::Relu),
    Some(Activation::Gelu),
    Some(Activation::Silu),
];

/// `case` on each kind of values. Products of `huge` and `tiny` ones are near the ends of its range.
fn hardened(case: Case, [huge, tiny]: [f64; 2]) -> impl Iterator<Item = Case> {
    let kinds = [
        Values::LargeMean,
        Values::Constant,
        Values::Scaled(huge),
        Values::Scaled(tiny),
        Values::Special(f64::INFINITY),
        Values::Special(f64::NAN),
    ];
    kinds.into_iter().map(move |values| Case {
        values,
        ..case.padded()
    })
}

/// Products of the second are subnormal in `f32`, except on gfx90a, where the README says that those are lost.
fn range_of_bf16(lt: &HipBlasLT) -> [f64; 2] {
    [1e18, if is_gfx90a(lt) { 1e-16 } else { 1e-20 }]
}

#[testkit::needs(known_processor, amd)]
#[test]
fn plain_products_of_every_type() {
    let lt = handle();
    let types = [
        (F64, F64, [1e152, 1e-155]),
        (F32, F32, [1e18, 1e-20]),
        (BF16, BF16, range_of_bf16(&lt)),
        (F16, F16, [3e2, 1e-3]),
        (F16, F32, [6e4, 1e-6]),
    ];
    for ((input, output, range), orders) in types.into_iter().zip(all_orders()) {
        for case in hardened(Case::new(input, output, ODD, orders), range) {
            case.check(&lt);
            Case { alpha: 0.0, ..case }.check(&lt);
            Case { beta: 0.0, ..case }.check(&lt);
        }
    }
    for output in [I8, I32] {
        Case {
            values: Values::Scaled(26.0),
            ..Case::new(I8, output, ODD, FAVOURED)
        }
        .check(&lt);
    }
}

#[testkit::needs(known_processor, amd)]
#[test]
fn every_activation_with_a_bias() {
    let lt = handle();
    for (data_type, range) in [
        (F32, [1e18, 1e-20]),
        (BF16, range_of_bf16(&lt)),
        (F16, [1e2, 1e-3]),
    ] {
        for activation in ACTIVATIONS {
            let case = Case {
                activation,
                ..Case::new(data_type, data_type, ODD, FAVOURED)
            };
            let aux = (data_type == F16 && activation != Some(Activation::Silu)).then_some(case.d);
            let case = Case {
                aux: activation.and(aux),
                ..case.biased(F32)
            };
            hardened(case, range).for_each(|case| case.check(&lt));
        }
    }
}

#[testkit::needs(known_processor, amd)]
#[test]
fn scaled_fp8() {
    let lt = handle();
    for (input, output, range) in [(F8E4M3, F8E4M3, [4e2, 2e-2]), (F8E5M2, F32, [5e4, 2e-4])] {
        let scaling = Some(Scaling::PerTensor);
        let case = Case {
            scaling,
            d_scale: output != F32,
            ..Case::new(input, output, ODD, FAVOURED)
        };
        hardened(case, range).for_each(|case| check_if(is_gfx1201(&lt), case, &lt));
    }
}

#[testkit::needs(known_processor, amd)]
#[test]
fn amax_with_every_activation() {
    let lt = handle();
    for activation in ACTIVATIONS {
        let case = Case {
            activation,
            amax: true,
            ..Case::new(F32, F32, ODD, FAVOURED)
        };
        hardened(case.biased(F32), [1e18, 1e-20]).for_each(|case| case.check(&lt));
    }
}

/// A sum of equal terms stops growing after 2⁸ of them in `bf16`, and after 2¹¹ in `f16`.
#[testkit::needs(known_processor, amd)]
#[test]
fn halves_are_summed_in_single_precision() {
    let lt = handle();
    for data_type in [F16, BF16] {
        let case = Case::new(data_type, data_type, [3, 2, 8191], FAVOURED);
        Case {
            values: Values::Constant,
            alpha: 0.125,
            ..case
        }
        .check(&lt);
    }
}

#[testkit::needs(set_processor)]
#[test]
fn subnormal_halves_count_on_gfx90a_unless_they_may_be_flushed() {
    let variables = [("ROCM_SIM_ARCH", "gfx90a"), ("ROCM_RS_NO_CACHE", "1")];
    testkit::isolated(&variables, || {
        let lt = handle();
        for (orders, activation) in all_orders().zip(ACTIVATIONS.into_iter().cycle()) {
            let case = Case::new(F16, F32, ODD, orders).batched(3).padded();
            let case = Case {
                values: Values::Scaled(1e-5),
                b: case.b.with_batch_stride(0),
                alpha: 1e5,
                activation,
                ..case
            };
            case.biased(F16).check(&lt);
        }

        let (stream, one) = (lt.stream(), MatrixLayout::row_major(1, 1));
        let least = f16::MIN_POSITIVE_SUBNORMAL;
        let [a, b] = [least, f16::ONE].map(|value| stream.clone_htod(&[value]).unwrap());
        for (lt, expected) in [(lt, least), (flushing_handle(), f16::ZERO)] {
            let mut d = stream.alloc_zeros(1).unwrap();
            let problem = MatmulProblem::<f16>::new(one, one, one);
            lt.run_cached(&problem, MatmulOperands::new(&a, &b, &mut d))
                .unwrap();
            assert_eq!(stream.clone_dtoh(&d).unwrap(), [expected]);
        }
    })
    .assert_success();
}

/// AMD reports that some kernels before 7.2 miss the last elements of a factor whose last tile is tiny.
#[testkit::needs(amd)]
#[test]
fn a_last_tile_of_a_few_bytes_counts() {
    let lt = handle();
    for (input, output) in [(I8, I32), (F16, F16)] {
        for (shape, orders) in [[257, 129, 1], [65, 258, 1], [129, 33, 3]]
            .into_iter()
            .flat_map(|shape| all_orders().take(4).map(move |orders| (shape, orders)))
        {
            Case::new(input, output, shape, orders).check(&lt);
        }
    }
}
