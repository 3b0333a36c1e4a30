//! Products with nothing fused.

use hip::matrix::MatrixLayout;
use hipblaslt::DataType::{BF16, F16, F32, F64, I8, I32};
use hipblaslt::{MatmulOperands, Precision};

use crate::case::{Case, FAVOURED, all_orders, pad};
use crate::{handle, square};

#[test]
fn every_float_type_in_every_order_with_odd_sizes_and_padding() {
    let lt = handle();
    for (input, output) in [
        (F32, F32),
        (F64, F64),
        (F16, F16),
        (F16, F32),
        (BF16, BF16),
        (BF16, F32),
    ] {
        for orders in all_orders() {
            Case::new(input, output, [19, 17, 13], orders)
                .padded()
                .check(&lt);
        }
    }
}

#[test]
fn sizes_beyond_one_tile() {
    let lt = handle();
    for data_type in [F32, BF16] {
        Case::new(data_type, data_type, [139, 67, 75], FAVOURED).check(&lt);
    }
}

#[test]
fn integers_are_exact() {
    Case::new(I8, I32, [32, 16, 48], FAVOURED).check(&handle());
}

#[test]
fn c_apart_from_d_has_its_own_padding() {
    let lt = handle();
    for orders in all_orders() {
        let case = Case::new(F32, F32, [9, 5, 3], orders);
        Case {
            c: Some(pad(case.d, 4)),
            ..case
        }
        .check(&lt);
    }
}

#[test]
fn batches_may_have_gaps_be_interleaved_or_broadcast_an_input() {
    let lt = handle();
    for orders in all_orders() {
        let one = Case::new(F32, F32, [5, 6, 7], orders);
        let three = one.batched(3);
        three.check(&lt);
        Case {
            a: three.a.with_batch_stride(41),
            d: three.d.with_batch_stride(33),
            ..three
        }
        .check(&lt);
        Case {
            a: three.a.with_batch_stride(0),
            ..three
        }
        .check(&lt);
        Case {
            b: one.b,
            c: Some(one.d),
            ..three
        }
        .check(&lt);
        let line = one.d.leading_dimension();
        Case {
            d: three
                .d
                .with_leading_dimension(3 * line)
                .with_batch_stride(line),
            ..three
        }
        .check(&lt);
    }
}

#[test]
fn empty_products_do_nothing_and_empty_sums_scale_c() {
    let lt = handle();
    for shape in [[0, 3, 4], [3, 0, 4], [3, 4, 0], [0, 0, 0]] {
        Case::new(F32, F32, shape, FAVOURED).check(&lt);
    }
    Case::new(F32, F32, [3, 4, 5], FAVOURED)
        .batched(0)
        .check(&lt);
    Case {
        amax: true,
        ..Case::new(F32, F32, [0, 4, 5], FAVOURED)
    }
    .check(&lt);
}

#[test]
fn a_zero_alpha_or_beta_drops_its_term() {
    let lt = handle();
    Case {
        alpha: 0.0,
        ..Case::new(F32, F32, [5, 6, 7], FAVOURED)
    }
    .check(&lt);

    let stream = lt.stream();
    let (ones, mut d) = (
        stream.clone_htod(&[1f32; 9]).unwrap(),
        stream.clone_htod(&[f32::NAN; 9]).unwrap(),
    );
    lt.run_cached(&square(3), MatmulOperands::new(&ones, &ones, &mut d))
        .unwrap();
    assert_eq!(stream.clone_dtoh(&d).unwrap(), [3.0; 9]);
}

#[test]
fn full_precision_keeps_every_bit_and_tf32_the_first_ten() {
    let lt = handle();
    let stream = lt.stream();
    let x = 1.0 + 2f32.powi(-20);
    let identity: Vec<f32> = (0..64 * 64).map(|i| f32::from(i % 65 == 0)).collect();
    let (a, identity) = (
        stream.clone_htod(&vec![x; 64 * 64]).unwrap(),
        stream.clone_htod(&identity).unwrap(),
    );
    for (precision, allowed) in [(Precision::Full, [x, x]), (Precision::Tf32, [x, 1.0])] {
        let mut d = stream.alloc_zeros(64 * 64).unwrap();
        lt.run_cached(
            &square(64).with_precision(precision),
            MatmulOperands::new(&a, &identity, &mut d),
        )
        .unwrap();
        assert!(
            stream
                .clone_dtoh(&d)
                .unwrap()
                .iter()
                .all(|value| allowed.contains(value)),
            "{precision:?}"
        );
    }
}

#[test]
fn a_vector_counts_as_either_order() {
    let lt = handle();
    let row = Case::new(F32, F32, [1, 6, 4], FAVOURED);
    Case {
        c: Some(MatrixLayout::row_major(1, 6)),
        ..row
    }
    .check(&lt);
}
