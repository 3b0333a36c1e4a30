//! `matmul` and `matmul_views`, with types that the compiler knows.

use half::{bf16, f16};
use hip::matrix::{MatrixView, MatrixViewMut, Operation};
use hip::{HipSlice, HipStream};
use hipblaslt::{Activation, Element, MatmulConfig};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::handle;
use crate::numbers::{decode, encode};

/// Whole numbers, small enough that every result is exact in every type.
fn whole<T: Element>(stream: &HipStream, len: usize, rng: &mut StdRng) -> (Vec<f64>, HipSlice<T>) {
    let values: Vec<f64> = (0..len).map(|_| rng.random_range(-3..=3).into()).collect();
    let elements = values
        .iter()
        .map(|&value| bytemuck::pod_read_unaligned(&encode(T::DATA_TYPE, value)));
    let device = stream.clone_htod(&elements.collect::<Vec<T>>()).unwrap();
    (values, device)
}

fn download<T: Element>(buffer: &HipSlice<T>) -> Vec<f64> {
    decode(
        T::DATA_TYPE,
        bytemuck::cast_slice(&buffer.stream().clone_dtoh(buffer).unwrap()),
    )
}

fn check_config<T: Element>(is_fused: bool) {
    let (lt, mut rng) = (handle(), StdRng::seed_from_u64(2));
    let stream = lt.stream();
    let operations = [
        Operation::None,
        Operation::Transpose,
        Operation::ConjugateTranspose,
    ];
    for (transa, transb) in operations
        .into_iter()
        .flat_map(|a| operations.map(|b| (a, b)))
    {
        let (m, n, k, lda, ldb, ldc) = (5, 3, 7, 8, 9, 6);
        let config = MatmulConfig {
            transa,
            transb,
            m,
            n,
            k,
            lda,
            ldb,
            ldc,
            alpha: 2.into(),
            beta: (-1).into(),
            stride_a: Some(60),
            stride_b: Some(0),
            stride_c: None,
            batch_size: Some(2),
        };
        let [
            (a, a_device),
            (b, b_device),
            (mut c, mut c_device),
            (bias, bias_device),
        ] = [120, 63, 36, m].map(|len| whole::<T>(&stream, len, &mut rng));
        let (fused_bias, relu) = (
            is_fused.then_some(&bias_device),
            is_fused.then_some(&Activation::Relu),
        );
        lt.matmul(
            config,
            &a_device,
            &b_device.as_view(),
            &mut c_device,
            fused_bias,
            relu,
        )
        .unwrap();

        let at = |operation, ld, row, col| {
            if operation == Operation::None {
                row + col * ld
            } else {
                col + row * ld
            }
        };
        for (batch, row, col) in (0..2 * m * n).map(|i| (i / (m * n), i % m, i / m % n)) {
            let sum: f64 = (0..k)
                .map(|i| a[batch * 60 + at(transa, lda, row, i)] * b[at(transb, ldb, i, col)])
                .sum();
            let c = &mut c[batch * ldc * n + col * ldc + row];
            *c = if is_fused {
                (2.0 * sum - *c + bias[row]).max(0.0)
            } else {
                2.0 * sum - *c
            };
        }
        assert_eq!(download(&c_device), c, "{config:?}");
    }
}

#[test]
fn a_config_means_what_it_does_in_blas() {
    check_config::<f32>(false);
    check_config::<f64>(false);
}

#[test]
fn a_config_takes_a_bias_per_row_and_an_activation() {
    check_config::<f32>(true);
    check_config::<f16>(true);
    check_config::<bf16>(true);
}

#[test]
fn views_may_be_blocks_transposes_and_of_two_types() {
    let (lt, mut rng) = (handle(), StdRng::seed_from_u64(3));
    let [(a, a_device), (b, b_device)] =
        [6 * 7, 4 * 5].map(|len| whole::<f16>(&lt.stream(), len, &mut rng));
    let (mut c, mut c_device) = whole::<f32>(&lt.stream(), 5 * 6, &mut rng);
    lt.matmul_views(
        3.0,
        MatrixView::row_major(&a_device, 6, 7)
            .unwrap()
            .block(2..5, 1..6)
            .unwrap(),
        MatrixView::row_major(&b_device, 4, 5).unwrap().transposed(),
        1.0,
        MatrixViewMut::row_major(&mut c_device, 5, 6)
            .unwrap()
            .block(1..4, 2..)
            .unwrap(),
    )
    .unwrap();

    for (row, col) in (0..12).map(|i| (i / 4, i % 4)) {
        c[(row + 1) * 6 + col + 2] += (0..5)
            .map(|i| 3.0 * a[(row + 2) * 7 + i + 1] * b[col * 5 + i])
            .sum::<f64>();
    }
    assert_eq!(download(&c_device), c);
}
