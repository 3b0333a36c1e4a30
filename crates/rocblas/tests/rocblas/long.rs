//! One very long axis. On gfx12 a grid has 16 bits for its second and third dimensions.

use rocblas::*;

use crate::suite::{Cases, run};
use crate::trial::Style;
use crate::{level1, level2, level3, products, setup};

/// The case of one type for each operation whose name starts with one of `names`.
fn of_one_type(operations: &[Cases], position: usize, names: &[&str]) -> Vec<Cases> {
    let is_named = |cases: &&Cases| names.iter().any(|name| cases[0].0.starts_with(name));
    let named = operations.iter().filter(is_named);
    named.map(|cases| &cases[position..=position]).collect()
}

#[test]
fn vectors() {
    run(&of_one_type(level1::ALL, 1, &[""]), Style::Long(0), 1);
}

#[test]
fn each_free_axis_of_a_matrix() {
    let names = ["gemv <", "ger <", "symm", "trmm", "trsm", "geam", "dgmm"];
    let cases = of_one_type(&[level2::ALL, level3::ALL].concat(), 1, &names);
    assert_eq!(cases.len(), 8);
    (0..2).for_each(|axis| run(&cases, Style::Long(axis), 1));
    let updates = of_one_type(level3::ALL, 3, &["herk", "syr2k"]);
    run(&updates, Style::Long(0), 1);
}

#[test]
fn each_axis_of_a_product() {
    let cases = of_one_type(products::UNIFORM, 1, &["gemm <"]);
    (0..3).for_each(|axis| run(&cases, Style::Long(axis), 1));
    let batches = of_one_type(products::UNIFORM, 1, &["gemm_"]);
    run(&batches, Style::Long(1), 1);
}

/// The kernel's tiles have 32 columns, so the last column is that of workgroup 65,536.
#[test]
fn a_product_has_more_tiles_across_than_a_grid() {
    let (stream, blas) = setup();
    let n = 2_097_153;
    let a = stream.clone_htod(&[1.0f64, 2.0, 3.0, 4.0]).unwrap();
    let b = Vec::from_iter((0..2 * n).map(|index| index as f64));
    let b_device = stream.clone_htod(&b).unwrap();
    let mut c = stream.alloc_zeros::<f64>(2 * n).unwrap();
    blas.matmul_views(
        1.0,
        MatrixView::column_major(&a, 2, 2).unwrap(),
        MatrixView::column_major(&b_device, 2, n).unwrap(),
        0.0,
        MatrixViewMut::column_major(&mut c, 2, n).unwrap(),
    )
    .unwrap();
    let c = stream.clone_dtoh(&c).unwrap();
    for (column, (b, c)) in b.chunks(2).zip(c.chunks(2)).enumerate() {
        let expected = [b[0] + 3.0 * b[1], 2.0 * b[0] + 4.0 * b[1]];
        assert!(c == expected, "column {column} is {c:?}, not {expected:?}");
    }
}

/// The kernel's tiles have one column, and 15 workgroups share each sum, so the last column is the first
/// beyond the grid. With a sum of 2,600 terms or fewer, one call of rocBLAS is right.
#[test]
fn a_product_has_more_parts_of_sums_than_a_grid() {
    let (stream, blas) = setup();
    let (n, k, transa, transb) = (4370, 4096, Operation::None, Operation::Transpose);
    let ones = stream.clone_htod(&vec![f16::ONE; n * k]).unwrap();
    let mut c = stream.alloc_zeros::<f32>(n).unwrap();
    let cfg = GemmConfig {
        transa,
        transb,
        m: 1,
        n,
        k,
        alpha: 1.0,
        lda: 1,
        ldb: n,
        beta: 0.0,
        ldc: 1,
    };
    blas.gemm_ex(cfg, &ones, &ones, &mut c).unwrap();
    assert!(stream.clone_dtoh(&c).unwrap() == vec![k as f32; n]);
}

#[test]
fn a_batch_of_matrix_vector_products_may_exceed_16_bits() {
    let (stream, blas) = setup();
    let values = Vec::from_iter((0..65_601).map(|index| index as f32));
    let a = stream.clone_htod(&values).unwrap();
    let x = stream.clone_htod(&[2.0]).unwrap();
    let mut y = stream.alloc_zeros(values.len()).unwrap();
    let gemv = GemvConfig {
        trans: Operation::Transpose,
        m: 1,
        n: 1,
        alpha: 1.0,
        lda: 1,
        incx: 1,
        beta: 0.0,
        incy: 1,
    };
    let cfg = GemvStridedBatchedConfig {
        gemv,
        batch_count: values.len(),
        stride_a: 1,
        stride_x: 0,
        stride_y: 1,
    };
    blas.gemv_strided_batched(cfg, &a, &x, &mut y).unwrap();
    let y = stream.clone_dtoh(&y).unwrap();
    assert!(y.into_iter().eq(values.iter().map(|value| 2.0 * value)));
}

/// A sum of ones stops at 256 in `bf16`, and at 2,048 in `f16`.
#[test]
fn halves_are_summed_in_single_precision() {
    fn check<T: GemmScalar<Compute = f32> + crate::number::Number>() {
        let (stream, blas) = setup();
        let (k, one) = (8192, T::round(1.0.into()));
        let ones = stream.clone_htod(&vec![one; 2 * k]).unwrap();
        let operations = [Operation::None, Operation::Transpose];
        for (transa, transb) in operations
            .into_iter()
            .flat_map(|a| operations.map(|b| (a, b)))
        {
            for (m, n) in [(1, 1), (1, 2), (2, 1), (2, 2)] {
                let (lda, ldb) = (transa.apply([m, k])[0], transb.apply([k, n])[0]);
                let cfg = GemmConfig {
                    transa,
                    transb,
                    m,
                    n,
                    k,
                    alpha: 1.0,
                    lda,
                    ldb,
                    beta: 0.0,
                    ldc: m,
                };
                let mut c = stream.alloc_zeros::<T>(m * n).unwrap();
                blas.gemm_ex(cfg, &ones, &ones, &mut c).unwrap();
                let sums = vec![T::round((k as f64).into()); m * n];
                assert_eq!(stream.clone_dtoh(&c).unwrap(), sums, "{cfg:?}");
            }
        }
    }
    check::<f16>();
    check::<bf16>();
}
