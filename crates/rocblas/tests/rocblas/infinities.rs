//! One infinity among ones, at the places where rocBLAS would multiply it by a zero of its own.

use rocblas::*;

use crate::setup;

const INFINITY: f32 = f32::INFINITY;
const ORDERS: [Order; 2] = [Order::ColumnMajor, Order::RowMajor];

/// A matrix of ones, but for an infinity in each of `cells`.
fn ones(blas: &RocBlas, layout: MatrixLayout, cells: &[[usize; 2]]) -> Matrix<f32> {
    let (mut values, [down, across]) = (vec![1.0; layout.rows() * layout.cols()], layout.strides());
    for [row, column] in cells {
        values[row * down + column * across] = INFINITY;
    }
    Matrix::from_host(&blas.stream(), layout, &values).unwrap()
}

#[test]
fn an_infinity_in_a_matrix_reaches_its_sums_as_one() -> Result<()> {
    let (stream, blas) = setup();
    for (n, order) in [5, 64, 67, 128]
        .into_iter()
        .flat_map(|n| ORDERS.map(|order| (n, order)))
    {
        for [i, j] in [[0, 0], [n - 1, 0], [n - 1, n - 1], [n - 1, n - 2]] {
            let a = ones(&blas, MatrixLayout::new(n, n, order), &[[i, j], [j, i]]);
            let x = ones(&blas, MatrixLayout::column_major(n, 1), &[]);
            let (vector, mut y) = (x.as_view().column(0)?, stream.alloc_zeros(6 * n)?);
            let mut outputs = MatrixViewMut::column_major(&mut y, n, 6)?;
            blas.matvec(1.0, &a, vector, 0.0, outputs.reborrow().column(0)?)?;
            for (fill, index) in [(FillMode::Lower, 1), (FillMode::Upper, 2)] {
                blas.symmetric_matvec(
                    fill,
                    1.0,
                    &a,
                    vector,
                    0.0,
                    outputs.reborrow().column(index)?,
                )?;
            }
            blas.matmul_views(1.0, &a, &x, 0.0, outputs.reborrow().block(.., 3..4)?)?;
            blas.matmul_each(1.0, 0.0, [(&a, &x, outputs.reborrow().block(.., 4..5)?)])?;
            let mut last = outputs.block(.., 5..)?.into_data();
            let row = MatrixViewMut::column_major(&mut last, 1, n)?;
            blas.matmul_views(1.0, x.as_view().transposed(), &a, 0.0, row)?;

            let sum = |row| {
                if row == i || row == j {
                    INFINITY
                } else {
                    n as f32
                }
            };
            for (form, found) in stream.clone_dtoh(&y)?.chunks(n).enumerate() {
                assert_eq!(
                    found,
                    Vec::from_iter((0..n).map(sum)),
                    "form {form}, {order:?}, ({i}, {j})"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn an_infinity_does_not_meet_the_zeros_outside_a_triangle() -> Result<()> {
    let (stream, blas) = setup();
    for (n, order) in [5, 67]
        .into_iter()
        .flat_map(|n| ORDERS.map(|order| (n, order)))
    {
        let (a, layout) = (
            ones(&blas, MatrixLayout::new(n, n, order), &[]),
            MatrixLayout::new(n, 1, order),
        );
        for fill in [FillMode::Lower, FillMode::Upper] {
            let triangle = Triangular::new(fill, &a);
            let [b, mut c, mut in_place, mut x] = [0; 4].map(|_| ones(&blas, layout, &[[2, 0]]));
            blas.triangular_matmul(SideMode::Left, 1.0, triangle, &b, &mut c)?;
            blas.triangular_matmul_in_place(
                SideMode::Left,
                1.0,
                triangle.with_unit_diagonal(),
                &mut in_place,
            )?;
            blas.triangular_matvec(triangle, x.as_view_mut().column(0)?)?;
            let sum = |row: usize| {
                let terms = if fill == FillMode::Lower {
                    0..row + 1
                } else {
                    row..n
                };
                if terms.contains(&2) {
                    INFINITY
                } else {
                    terms.len() as f32
                }
            };
            for (form, found) in [c, in_place, x].into_iter().enumerate() {
                let found = stream.clone_dtoh(&found.into_data())?;
                assert_eq!(
                    found,
                    Vec::from_iter((0..n).map(sum)),
                    "form {form}, {order:?}, {fill:?}"
                );
            }
        }
    }
    Ok(())
}
