//! Products that are too long for a grid of gfx12, or for a kernel's 32-bit steps.

use hip::matrix::MatrixLayout;
use hipblaslt::{BiasAxis, Error, MatmulOperands, MatmulProblem};

use crate::handle;

/// Multiplies a batch of `rows × 2` matrices by one of 2 × 2, and adds a bias.
fn check(rows: usize, count: usize) {
    let lt = handle();
    let stream = lt.stream();
    let tall = MatrixLayout::row_major(rows, 2).batched(count);
    let problem = MatmulProblem::<f32>::new(tall, MatrixLayout::row_major(2, 2), tall)
        .with_bias(BiasAxis::PerColumn);
    let a = Vec::from_iter((0..2 * rows * count).map(|index| index as f32));
    let [a_device, b, bias] = [&a[..], &[1.0, 2.0, 3.0, 4.0], &[5.0, 6.0]]
        .map(|values| stream.clone_htod(values).unwrap());
    let mut d = stream.alloc_zeros(a.len()).unwrap();
    lt.run_cached(
        &problem,
        MatmulOperands::new(&a_device, &b, &mut d).bias(&bias),
    )
    .unwrap();
    let d = stream.clone_dtoh(&d).unwrap();
    for (row, (a, d)) in a.chunks(2).zip(d.chunks(2)).enumerate() {
        let expected = [a[0] + 3.0 * a[1] + 5.0, 2.0 * a[0] + 4.0 * a[1] + 6.0];
        assert!(d == expected, "row {row} is {d:?}, not {expected:?}");
    }
}

/// The kernel's tiles have 8 rows, so the last row is that of workgroup 65,536.
#[testkit::needs(set_memory)]
#[test]
fn a_product_has_more_tiles_than_a_grid() {
    check(524_289, 1);
}

#[testkit::needs(set_memory)]
#[test]
fn a_batch_has_more_matrices_than_a_grid() {
    check(1, 65_537);
}

/// A step of the kernel's loop, over 8 columns of A, is 2 GiB with the last of these strides.
#[testkit::needs(set_memory)]
#[test]
fn a_sum_along_far_columns_is_right_or_has_no_algorithm() {
    testkit::isolated(
        &[("ROCM_RS_NO_CACHE", "1"), ("ROCM_SIM_MEMORY", "256G")],
        || {
            let lt = handle();
            let (stream, k) = (lt.stream(), 256);
            for ld in [1 << 22, 1 << 26] {
                let a = MatrixLayout::column_major(16, k).with_leading_dimension(ld);
                let [b, d] = [k, 16].map(|rows| MatrixLayout::column_major(rows, 64));
                let plan = match lt.plan(&MatmulProblem::<f32>::new(a, b, d)) {
                    Err(Error::NoAlgorithm { .. }) if ld == 1 << 26 => continue,
                    planned => planned.unwrap(),
                };
                // SAFETY: every element that is read is written here.
                let mut a = unsafe { stream.alloc(a.extent().span().unwrap()) }.unwrap();
                for column in 0..k {
                    stream
                        .fill(
                            &mut a.slice_mut(column * ld..column * ld + 16),
                            column as f32,
                        )
                        .unwrap();
                }
                let b = stream.clone_htod(&vec![1.0; k * 64]).unwrap();
                let mut d = stream.alloc_zeros(16 * 64).unwrap();
                lt.run(&plan, MatmulOperands::new(&a, &b, &mut d)).unwrap();
                assert_eq!(
                    stream.clone_dtoh(&d).unwrap(),
                    [(k * (k - 1) / 2) as f32; 16 * 64]
                );
            }
        },
    )
    .assert_success();
}
