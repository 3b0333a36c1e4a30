//! The inputs that meet rocSOLVER's faults.

use rocsolver::{Basis, Complex, Matrix, MatrixLayout, Operation};

use crate::host::Kind::*;
use crate::host::{Host, Number, from_rows, norm, real, rounded};
use crate::spectra::{check_eigen, check_svd};
use crate::trial::{Trial, cases, download, like};

/// Each step of a reduction leaves of these a matrix like the last, `ε` times as large.
fn equal_elements_leave_orthogonal_factors<T: Number>(t: &mut Trial<T>) {
    let n = if T::EPSILON > 1e-10 { 10 } else { 16 };
    let batch = t.draw(&[Constant; 6], [n + 3, n]);
    let a = t.upload(&batch);
    for q in like(&a, t.solver.qr(&a).unwrap().q(Basis::Thin)) {
        t.assert_orthonormal(&q);
    }
}

for_each_type!(
    equal_elements_leave_orthogonal_factors,
    no_pivot_is_hidden_by_the_last
);

/// The squares of the first column are subnormal, and its reflection acts on all the rest.
#[test]
fn a_faint_coupling_changes_no_eigenvalue() {
    let mut t = Trial::<f32>::new();
    let batch = [1e-21, 1e-22, 1e-27, 1e-28].map(|faint| {
        let a = t.draw_hermitian(&[Random], 5, false).remove(0);
        let scale = |i, j| if (i == 0) != (j == 0) { faint } else { 1.0 };
        rounded::<f32>(a.map_with_location(|i, j, value| value * scale(i, j)))
    });
    check_eigen(&mut t, &batch);
}

/// The first reflection spreads the diagonal, whose squares are subnormal, over the next column.
#[test]
fn a_faint_diagonal_leaves_orthogonal_factors() {
    let mut t = Trial::<f32>::new();
    let both_sizes = |matrix: fn(f64) -> Host| [1e-27, 1e-28].map(matrix).map(rounded::<f32>);
    let arrows = both_sizes(|faint| {
        Host::from_fn(4, 4, |i, j| match (i, j) {
            (0, _) | (_, 0) => real(1.0),
            _ => real(f64::from(i == j) * faint * i as f64),
        })
    });
    check_eigen(&mut t, &arrows);

    let batch = arrows.map(|arrow| arrow.upper_triangle());
    let a = t.upload(&batch);
    let svd = t.solver.svd(&a, Basis::Thin).unwrap();
    let values = t.solver.singular_values(&a).unwrap();
    check_svd(&t, &batch, Basis::Thin, svd, values);

    let a = t.upload(&both_sizes(|faint| {
        from_rows(&[
            [1.0, 0.0, 1.0],
            [0.0, 1.0, 0.0],
            [0.0, 1.0, faint],
            [0.0, 1.0, 0.0],
        ])
    }));
    for q in like(&a, t.solver.qr(&a).unwrap().q(Basis::Thin)) {
        t.assert_orthonormal(&q);
    }
}

/// Pairs along the diagonal and one element after them are as many blocks as an odd matrix can have.
#[test]
fn an_odd_matrix_may_fall_into_many_blocks() {
    let mut t = Trial::<Complex<f64>>::new();
    for n in [3, 5] {
        let in_pairs = |i: usize, j: usize, value| if i / 2 == j / 2 { value } else { real(0.0) };
        let mut batch = t.draw(&[Random; 3], [n, n]);
        batch
            .iter_mut()
            .for_each(|a| *a = a.map_with_location(in_pairs));
        let a = t.upload(&batch);
        let svd = t.solver.svd(&a, Basis::Thin).unwrap();
        check_svd(
            &t,
            &batch,
            Basis::Thin,
            svd,
            t.solver.singular_values(&a).unwrap(),
        );
    }
}

/// In waves of 32, rocSOLVER would put some of these matrices across two.
#[test]
fn small_batches_choose_the_right_pivots() {
    let mut t = Trial::<f32>::new();
    for n in cases(&[5, 13, 22], &Vec::from_iter(1..=66)) {
        let batch = t.draw(&[Random; 8], [n, n]);
        let a = t.upload(&batch);
        let lu = t.solver.lu(&a).unwrap();
        for (a, found) in batch.iter().zip(lu.permutations().unwrap()) {
            let mut rows = Host::from_fn(n, 1, |i, _| real(i as f64));
            a.clone().lu().p().permute_rows(&mut rows);
            assert_eq!(
                found,
                Vec::from_iter(rows.iter().map(|row| row.re as usize))
            );
        }
    }
}

/// Every other pivot is smaller than the last, and in a row that the thread of that one's row would gather.
fn no_pivot_is_hidden_by_the_last<T: Number>(t: &mut Trial<T>) {
    let small = (7..=33).map(|n| [n, n]);
    let quick = [
        [32, 5],
        [9, 32],
        [70, 70],
        [40, 70],
        [1024, 4],
        [1025, 4],
        [1029, 12],
    ];
    for [m, n] in small.chain(cases(&quick, &[[260, 260], [1100, 150], [1200, 70]])) {
        let (mut a, mut rows) = (
            t.draw(&[Random], [m, n])[0].scale(1e-5),
            Vec::from_iter(0..m),
        );
        for k in 0..m.min(n) {
            let distance = [2, 1 + (k + 2).next_power_of_two()][k % 2];
            rows.swap(k, if k + distance < m { k + distance } else { k });
            a[(rows[k], k)] = real(1.0 / (k + 1) as f64);
        }
        let a = rounded::<T>(a);
        for count in [1, 2] {
            let uploaded = t.upload(&vec![a.clone(); count]);
            let lu = t.solver.lu(&uploaded).unwrap();
            assert_eq!(
                lu.permutations().unwrap(),
                vec![rows.clone(); count],
                "{m} × {n}"
            );
            let [l, u] = [lu.l(), lu.u()].map(|factor| like(&uploaded, factor));
            t.assert_near(
                &(&l[count - 1] * &u[count - 1]),
                &a.select_rows(&rows),
                norm(&a),
            );
        }
    }
}

/// At this size rocBLAS's `trsm` would not conjugate the diagonal.
#[test]
fn an_adjoint_system_is_conjugated_throughout() {
    let mut t = Trial::<Complex<f32>>::new();
    for n in cases(&[65], &[490]) {
        let (batch, sides) = (t.draw(&[Random], [n, n]), t.draw(&[Random], [n, 33]));
        let (a, b) = (t.upload(&batch), t.upload(&sides));
        let lu = t.solver.lu(&a).unwrap();
        let x = like(&b, lu.solve_with(Operation::ConjugateTranspose, &b));
        t.assert_solves(&batch[0].adjoint(), &x[0], &sides[0]);
    }
}

/// More members than one dimension of a grid holds on gfx12.
#[test]
fn a_long_batch_is_factorised_to_its_end() {
    const COUNT: usize = 66_000;
    let t = Trial::<f32>::new();
    let mut values = Vec::from_iter((1..=COUNT).map(|value| value as f32));
    values[COUNT - 2] = 0.0;
    let layout = MatrixLayout::row_major(1, 1).batched(COUNT);
    let mut a = Matrix::from_host(&t.stream, layout, &values).unwrap();
    let mut no_sides =
        Matrix::zeros(&t.stream, MatrixLayout::row_major(1, 0).batched(COUNT)).unwrap();
    let outcome = t.solver.solve_in_place(&mut a, &mut no_sides);
    assert!(
        matches!(outcome, Err(rocsolver::Error::Singular { member, .. }) if member == COUNT - 2)
    );
}

/// More columns than one matrix product writes on gfx12.
#[test]
fn every_column_of_a_very_wide_matrix_is_reached() {
    const COLS: usize = 65_600;
    let mut t = Trial::<f32>::new();
    let (square, wide) = (t.draw(&[Random], [2, 2]), t.draw(&[Random], [2, COLS]));
    let (a, b) = (t.upload(&square), t.upload(&wide));
    let last = |a: &Host| a.columns(COLS - 9, 9).into_owned();
    let (lu, end) = (t.solver.lu(&b).unwrap(), last(&wide[0]));
    let product = &download(&lu.l().unwrap())[0] * last(&download(&lu.u().unwrap())[0]);
    let rows = &lu.permutations().unwrap()[0];
    t.assert_near(&product, &end.select_rows(rows), norm(&end));
    let x = like(&b, t.solver.solve(&a, &b));
    t.assert_solves(&square[0], &last(&x[0]), &end);
}
