//! The table in the README: what Debian's build has kernels for, at any size and alignment.

use hipblaslt::DataType::{BF16, F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, F16, F32, F64, I8, I32};
use hipblaslt::{Activation, DataTypes, HipBlasLT, Order, Scaling};

use crate::case::{Case, FAVOURED, all_orders, pad};
use crate::fusion::check_if;
use crate::{flushing_handle, handle};

const ODD: [usize; 3] = [13, 7, 19];

pub(crate) fn is_gfx1201(lt: &HipBlasLT) -> bool {
    lt.context().target().processor() == "gfx1201"
}

pub(crate) fn is_gfx90a(lt: &HipBlasLT) -> bool {
    lt.context().target().processor() == "gfx90a"
}

#[testkit::needs(known_processor, amd)]
#[test]
fn integers_in_every_order_saturate_and_take_relu() {
    let lt = flushing_handle();
    for output in [I8, I32] {
        let is_limited = output == I8 && is_gfx90a(&lt);
        for orders in all_orders() {
            let is_lacking = is_limited && orders[..2] == [Order::RowMajor; 2];
            check_if(
                !is_lacking,
                Case::new(I8, output, ODD, orders).padded(),
                &lt,
            );
        }
        let case = Case {
            activation: Some(Activation::Relu),
            ..Case::new(I8, output, ODD, FAVOURED)
        };
        check_if(!is_limited, case, &lt);
    }
}

#[testkit::needs(known_processor, amd)]
#[test]
fn every_bias_type_with_every_activation() {
    let lt = flushing_handle();
    for (input, output) in [
        (F32, F32),
        (F16, F16),
        (F16, F32),
        (BF16, BF16),
        (BF16, F32),
    ] {
        for activation in [
            None,
            Some(Activation::Relu),
            Some(Activation::Gelu),
            Some(Activation::Silu),
        ] {
            for bias in [input, F32] {
                let case = Case {
                    activation,
                    ..Case::new(input, output, ODD, FAVOURED)
                };
                let has_kernel = (input, output) != (BF16, F32) || !is_gfx90a(&lt);
                check_if(has_kernel, case.padded().biased(bias), &lt);
            }
        }
    }
}

#[testkit::needs(known_processor, amd)]
#[test]
fn the_auxiliary_output_in_every_order() {
    let lt = handle();
    for (orders, activation) in
        all_orders().zip([Activation::Relu, Activation::Gelu].into_iter().cycle())
    {
        let has_bf16 = !is_gfx1201(&lt) && !is_gfx90a(&lt);
        for (data_type, has_kernel) in [(F16, true), (BF16, has_bf16)] {
            let case = Case::new(data_type, data_type, ODD, orders)
                .batched(2)
                .biased(F32);
            check_if(
                has_kernel,
                Case {
                    activation: Some(activation),
                    aux: Some(pad(case.d, 1)),
                    ..case.padded()
                },
                &lt,
            );
        }
    }
}

#[testkit::needs(known_processor, amd)]
#[test]
fn fp8_in_every_order_with_every_scale() {
    let lt = flushing_handle();
    for orders in all_orders() {
        let case = Case::new(F8E4M3, F8E4M3, ODD, orders).padded().biased(F16);
        let case = Case {
            scaling: Some(Scaling::PerTensor),
            c_scale: true,
            d_scale: true,
            ..case
        };
        check_if(
            is_gfx1201(&lt),
            Case {
                activation: Some(Activation::Gelu),
                ..case
            },
            &lt,
        );
    }
}

#[testkit::needs(known_processor, amd)]
#[test]
fn every_pair_of_fp8_types_into_every_output() {
    let lt = flushing_handle();
    for (a, b) in [
        (F8E4M3, F8E4M3),
        (F8E4M3, F8E5M2),
        (F8E5M2, F8E4M3),
        (F8E5M2, F8E5M2),
    ] {
        for output in [F8E4M3, F8E5M2, F16, BF16, F32] {
            let types = DataTypes {
                b,
                ..DataTypes::new(a, output)
            };
            check_if(
                is_gfx1201(&lt),
                Case {
                    types,
                    ..Case::new(a, output, ODD, FAVOURED)
                }
                .padded(),
                &lt,
            );
        }
    }
}

#[testkit::needs(known_processor, amd)]
#[test]
fn what_the_build_lacks_is_no_algorithm() {
    let lt = flushing_handle();
    let plain = |input, output| Case::new(input, output, ODD, FAVOURED);
    let halves = plain(F16, F32);
    let lacking = [
        plain(F8E4M3Fnuz, F16),
        plain(F8E5M2Fnuz, F8E5M2Fnuz),
        plain(I32, I32),
        plain(F64, F64).biased(F64),
        Case {
            types: DataTypes {
                c: F16,
                ..halves.types
            },
            c: Some(halves.d),
            ..halves
        },
        Case {
            scaling: Some(Scaling::PerTensor),
            ..halves
        },
        Case {
            amax: true,
            ..plain(F64, F64)
        },
        Case {
            activation: Some(Activation::Silu),
            aux: Some(halves.d),
            ..plain(F16, F16)
        },
    ];
    lacking
        .into_iter()
        .for_each(|case| check_if(false, case, &lt));
}

/// The build has no kernel for amax, and AMD's get it wrong, so all of this is done by ours.
#[testkit::needs(known_processor, amd)]
#[test]
fn amax_goes_with_every_other_option() {
    let lt = flushing_handle();
    let activations = [
        None,
        Some(Activation::Relu),
        Some(Activation::Gelu),
        Some(Activation::Silu),
    ];
    for (orders, activation) in all_orders().zip(activations.into_iter().cycle()) {
        let case = Case::new(BF16, BF16, [35, 33, 19], orders)
            .batched(2)
            .biased(F32);
        let aux = activation.map(|_| pad(case.d, 2));
        Case {
            amax: true,
            activation,
            aux,
            ..case.padded()
        }
        .check(&lt);

        let output = if aux.is_some() { F8E4M3 } else { F8E5M2 };
        let case = Case::new(F8E4M3, output, [40, 9, 19], orders)
            .padded()
            .biased(F16);
        let scaling = Some(if activation == Some(Activation::Relu) {
            Scaling::PerTensor
        } else {
            Scaling::PerVector
        });
        let case = Case {
            amax: true,
            activation,
            scaling,
            c: Some(pad(case.d, 1)),
            c_scale: true,
            d_scale: true,
            ..case
        };
        check_if(is_gfx1201(&lt), case, &lt);
        // Results beyond the range of fp8 saturate, and those below it are subnormal.
        for alpha in [1e6, 1e-2] {
            check_if(
                is_gfx1201(&lt),
                Case {
                    alpha,
                    beta: 0.0,
                    bias: None,
                    ..case
                },
                &lt,
            );
        }
    }
}

#[testkit::needs(set_processor)]
#[test]
fn a_processor_that_the_build_leaves_out_has_no_algorithm() {
    testkit::isolated(&[("ROCM_SIM_ARCH", "gfx942")], || {
        let lt = flushing_handle();
        for input in [F32, F16, F8E4M3Fnuz] {
            check_if(false, Case::new(input, F32, ODD, FAVOURED), &lt);
        }
    })
    .assert_success();
}
