//! Values for which there is no result.

use rocsolver::{
    Basis, Complex, Error, ErrorKind, FillMode, GeneralizedForm, Pending, Result, Triangular,
};

use crate::host::Kind::*;
use crate::host::{Host, Number, from_rows, real};
use crate::trial::{Trial, download};

const LOWER: FillMode = FillMode::Lower;

/// The variant, member and index of each failure.
pub(crate) fn failures<V>(pending: Result<Pending<V>>) -> Vec<(&'static str, usize, usize)> {
    let describe = |error: Error| {
        assert_eq!(error.kind(), ErrorKind::Numerical);
        match error {
            Error::Singular { member, index, .. } => ("singular", member, index),
            Error::NotPositiveDefinite { member, index, .. } => ("indefinite", member, index),
            Error::NotFinite { member, .. } => ("not finite", member, 0),
            other => panic!("{other}"),
        }
    };
    let errors = pending.unwrap().failures().unwrap();
    errors.into_iter().map(describe).collect()
}

fn a_singular_member_is_named<T: Number>(t: &mut Trial<T>) {
    for (n, index) in [(4, 2), (34, if T::IS_COMPLEX { 1 } else { 33 })] {
        let mut batch = t.draw_hermitian(&[Random; 3], n, true);
        batch[1].row_mut(index).fill(real(0.0));
        batch[1].column_mut(index).fill(real(0.0));
        let sides = t.draw(&[Random], [n, 1]);
        let (a, b, solver) = (t.upload(&batch), t.upload(&sides), &t.solver);
        let singular = [("singular", 1, index)];
        assert_eq!(failures(solver.queue_lu_without_pivoting(&a)), singular);
        assert_eq!(failures(solver.queue_symmetric_ldl(LOWER, &a)), singular);
        let triangle = Triangular::new(LOWER, &a);
        assert_eq!(
            failures(solver.queue_triangular_inverse(triangle)),
            singular
        );
        assert_eq!(
            failures(solver.queue_cholesky(LOWER, &a)),
            [("indefinite", 1, index)]
        );
        let error = solver.lu(&a).unwrap_err().to_string();
        assert_eq!(
            error,
            format!("matrix 1 is singular to working precision at pivot {index}")
        );

        let x = solver.queue_solve(&a, &b).unwrap();
        for member in [0, 2] {
            t.assert_solves(&batch[member], &download(x.unchecked())[member], &sides[0]);
        }
        let words = t.stream.clone_dtoh(&x.status()).unwrap();
        assert!(matches!(words[..], [0, (1..), 0]));
        let determinant = solver.queue_lu(&a).unwrap().unchecked().determinant();
        assert_eq!(download(&determinant.unwrap().value)[1][0], real(0.0));
    }
}

/// Rounding leaves the last pivot of these a little off zero.
fn a_pivot_that_is_only_rounding_error_is_singular<T: Number>(t: &mut Trial<T>) {
    let counting = from_rows(&[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]]);
    let (a, b) = (
        t.upload(&[counting]),
        t.upload(&[Host::repeat(3, 1, real(1.0))]),
    );
    assert_eq!(failures(t.solver.queue_solve(&a, &b)), [("singular", 0, 2)]);
    assert_eq!(
        failures(t.solver.queue_least_squares(&a, &b)),
        [("singular", 0, 2)]
    );

    let deficient = t.draw(&[Random, Deficient, Constant], [12, 4]);
    let sides = t.draw(&[Random], [12, 1]);
    let (a, b) = (t.upload(&deficient), t.upload(&sides));
    let dependent = [("singular", 1, 2), ("singular", 2, 1)];
    assert_eq!(failures(t.solver.queue_least_squares(&a, &b)), dependent);
    let (wide, b) = (rocsolver::adjoint(&a), b.as_view().block(..4, ..).unwrap());
    assert_eq!(failures(t.solver.queue_least_squares(wide, b)), dependent);
}

/// Its first step leaves only rounding error, of which pivoting makes a block.
fn a_block_that_is_only_rounding_error_is_singular<T: Number>(t: &mut Trial<T>) {
    let a = t.upload(&[from_rows(&[
        [9.0, 9.0, 3.0],
        [9.0, 9.0, 3.0],
        [3.0, 3.0, 1.0],
    ])]);
    let expected = [("singular", 0, 1)];
    assert_eq!(failures(t.solver.queue_symmetric_ldl(LOWER, &a)), expected);
    assert_eq!(failures(t.solver.queue_hermitian_ldl(LOWER, &a)), expected);
}

fn an_indefinite_member_is_named<T: Number>(t: &mut Trial<T>) {
    let mut batch = t.draw_hermitian(&[Random; 2], 5, true);
    let a = t.upload(&batch);
    batch[1][(3, 3)] = real(-1.0);
    let (b, solver, expected) = (t.upload(&batch), &t.solver, [("indefinite", 1, 3)]);
    assert_eq!(
        failures(solver.queue_solve_positive_definite(LOWER, &b, &a)),
        expected
    );
    let eigen = solver.queue_generalized_eigen(GeneralizedForm::default(), LOWER, &a, &b);
    assert_eq!(failures(eigen), expected);
}

fn what_is_not_finite_is_named<T: Number>(t: &mut Trial<T>) {
    let mut batch = t.draw_hermitian(&[Random; 5], 4, true);
    batch[1][(2, 1)] = real(f64::NAN);
    batch[2][(3, 3)] = real(f64::INFINITY);
    batch[3].fill(real(f64::NAN));
    let (a, good, solver) = (t.upload(&batch), t.upload(&batch[..1]), &t.solver);
    let form = GeneralizedForm::default();
    for (index, found) in [
        failures(solver.queue_solve(&a, &good)),
        failures(solver.queue_lu_without_pivoting(&a)),
        failures(solver.queue_solve_positive_definite(LOWER, &a, &good)),
        failures(solver.queue_hermitian_ldl(LOWER, &a)),
        failures(solver.queue_triangular_inverse(Triangular::new(LOWER, &a))),
        failures(solver.queue_least_squares(&a, &good)),
        failures(solver.queue_bidiagonalize(&a)),
        failures(solver.queue_svd(&a, Basis::Thin)),
        failures(solver.queue_eigen(LOWER, &a)),
        failures(solver.queue_generalized_eigenvalues(form, LOWER, &a, &good)),
        failures(solver.queue_generalized_eigenvalues(form, LOWER, &good, &a)),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(
            found,
            [1, 2, 3].map(|member| ("not finite", member, 0)),
            "in {index}"
        );
    }
    let svd = solver.svd(&a, Basis::Thin);
    assert!(matches!(svd, Err(Error::NotFinite { member: 1, .. })));
    // Whoever ignores the status meets NaN, and no fault.
    let values = solver.queue_eigenvalues(LOWER, &a).unwrap();
    assert!(download(values.unchecked())[1][0].is_nan());
    let ldl = solver.queue_symmetric_ldl(LOWER, &a).unwrap();
    assert!(download(&ldl.unchecked().inverse().unwrap())[3][0].is_nan());
}

for_each_type!(
    a_singular_member_is_named,
    a_pivot_that_is_only_rounding_error_is_singular,
    a_block_that_is_only_rounding_error_is_singular,
    an_indefinite_member_is_named,
    what_is_not_finite_is_named,
);

#[test]
fn nan_is_named_in_every_kernel_for_lu() {
    let mut t = Trial::<f32>::new();
    for (n, count) in [(7, 2), (40, 1), (70, 1)] {
        let mut batch = t.draw(&vec![Random; count], [n, n]);
        batch[0].row_mut(n / 2).fill(real(f64::NAN));
        let a = t.upload(&batch);
        assert_eq!(
            failures(t.solver.queue_solve(&a, &a)),
            [("not finite", 0, 0)]
        );
    }
}

/// A regression with an intercept, and a quantity that never changed.
#[test]
fn long_columns_that_depend_are_singular() {
    const ROWS: usize = 40_000;
    let mut t = Trial::<f32>::new();
    let a = t.upload(&[Host::from_fn(ROWS, 2, |_, j| real([1.0, 0.7][j]))]);
    let no_sides = t.upload(&[Host::zeros(ROWS, 0)]);
    let fit = t.solver.queue_least_squares(&a, &no_sides);
    assert_eq!(failures(fit), [("singular", 0, 1)]);
}

/// Dividing by it gives 0.
#[test]
fn a_complex_pivot_at_the_end_of_the_range_is_named() {
    let mut t = Trial::<Complex<f32>>::new();
    let a = t.upload(&[Host::repeat(1, 1, Complex::new(2e38, 2e38))]);
    let expected = [("not finite", 0, 0)];
    assert_eq!(failures(t.solver.queue_lu(&a)), expected);
    assert_eq!(failures(t.solver.queue_symmetric_ldl(LOWER, &a)), expected);
    let inverse = t
        .solver
        .queue_triangular_inverse(Triangular::new(LOWER, &a));
    assert_eq!(failures(inverse), expected);
}

#[test]
fn a_result_that_overflows_is_named() {
    let mut t = Trial::<f32>::new();
    let a = t.upload(&[from_rows(&[[3e38, 3e38], [3e38, -3e38]])]);
    let expected = [("not finite", 0, 0)];
    assert_eq!(failures(t.solver.queue_lu(&a)), expected);
    assert_eq!(failures(t.solver.queue_qr(&a)), expected);
    assert_eq!(failures(t.solver.queue_eigenvalues(LOWER, &a)), expected);
}
