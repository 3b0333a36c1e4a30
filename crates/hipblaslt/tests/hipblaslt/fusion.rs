//! Bias, activations, the auxiliary output, scales and amax.

use hip::matrix::Order;
use hipblaslt::DataType::{BF16, F8E4M3, F8E5M2, F16, F32};
use hipblaslt::{Activation, BiasAxis, DataTypes, Error, Scaling};

use crate::case::{Case, FAVOURED, ORDERS, all_orders, pad};
use crate::handle;

#[test]
fn the_bias_follows_its_axis_in_every_order() {
    let lt = handle();
    for orders in all_orders() {
        Case::new(F32, F32, [11, 6, 5], orders)
            .biased(F32)
            .check(&lt);
        // Only the values tell the axes of a square apart.
        Case::new(F32, F32, [8, 8, 5], orders)
            .batched(2)
            .biased(F32)
            .check(&lt);
    }
}

#[test]
fn a_vector_takes_a_bias_along_either_axis() {
    let lt = handle();
    for (shape, order) in [[1, 7, 3], [7, 1, 3], [1, 1, 3]]
        .into_iter()
        .flat_map(|shape| ORDERS.map(|order| (shape, order)))
    {
        for axis in [BiasAxis::PerRow, BiasAxis::PerColumn] {
            Case {
                bias: Some((F32, axis)),
                ..Case::new(F32, F32, shape, [order; 3])
            }
            .check(&lt);
        }
    }
}

#[test]
fn activations_come_after_the_bias() {
    let lt = handle();
    for data_type in [F32, F16, BF16] {
        for activation in [Activation::Relu, Activation::Gelu] {
            let case = Case {
                activation: Some(activation),
                ..Case::new(data_type, data_type, [24, 9, 16], FAVOURED)
            };
            case.check(&lt);
            case.biased(data_type).check(&lt);
        }
    }
}

#[test]
fn the_auxiliary_output_is_the_input_of_gelu() {
    let lt = handle();
    for order in ORDERS {
        let case = Case::new(
            F16,
            F16,
            [24, 16, 8],
            [Order::RowMajor, Order::ColumnMajor, order],
        );
        for case in [case, case.batched(2)] {
            Case {
                activation: Some(Activation::Gelu),
                aux: Some(pad(case.d, 8)),
                ..case
            }
            .check(&lt);
        }
    }
}

/// gfx1100 and gfx90a have no fp8 unit, and that of gfx942 takes the FNUZ types.
fn has_fp8(lt: &hipblaslt::HipBlasLT) -> bool {
    !["gfx1100", "gfx90a", "gfx942"].contains(&lt.context().target().processor())
}

/// Checks `case` if the device is known to have a kernel for it, and otherwise that it has none.
#[track_caller]
pub(crate) fn check_if(has_kernel: bool, case: Case, lt: &hipblaslt::HipBlasLT) {
    if has_kernel {
        case.check(lt);
    } else {
        let planned = lt.plan(&case.problem());
        assert!(
            matches!(planned, Err(Error::NoAlgorithm { .. })),
            "{planned:?}"
        );
    }
}

#[testkit::needs(known_processor)]
#[test]
fn fp8_factors_keep_their_own_types_and_scales_in_both_orders() {
    let lt = handle();
    for order in ORDERS {
        let fp8 = |output| {
            Case::new(
                F8E4M3,
                output,
                [32, 16, 48],
                [Order::RowMajor, Order::ColumnMajor, order],
            )
        };
        for output in [F16, BF16, F32] {
            check_if(
                has_fp8(&lt),
                Case {
                    scaling: Some(Scaling::PerTensor),
                    ..fp8(output)
                },
                &lt,
            );
        }
        let types = DataTypes {
            b: F8E5M2,
            ..DataTypes::new(F8E4M3, BF16)
        };
        check_if(
            has_fp8(&lt),
            Case {
                types,
                scaling: Some(Scaling::PerTensor),
                ..fp8(BF16)
            }
            .biased(BF16),
            &lt,
        );
        check_if(
            has_fp8(&lt),
            Case {
                scaling: Some(Scaling::PerVector),
                ..fp8(BF16)
            },
            &lt,
        );
    }
}

#[testkit::needs(known_processor)]
#[test]
fn amax_is_taken_before_the_scale_of_an_fp8_result() {
    let lt = handle();
    let case = Case::new(F8E4M3, F8E4M3, [32, 16, 48], FAVOURED);
    let types = DataTypes {
        c: BF16,
        ..case.types
    };
    let case = Case {
        types,
        c: Some(case.d),
        scaling: Some(Scaling::PerTensor),
        d_scale: true,
        amax: true,
        ..case
    };
    check_if(has_fp8(&lt), case, &lt);
}
