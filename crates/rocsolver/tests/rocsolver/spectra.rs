//! Singular values and eigenproblems.

use rocsolver::{Basis, FillMode, GeneralizedForm, Matrix, Svd};

use crate::host::Kind::*;
use crate::host::{Host, Number, diagonal, norm, real, rounded, sorted};
use crate::reflections::{ANY, any_matrices};
use crate::trial::{Trial, cases, download, like};

/// What `spectrum` gives for `a`, from the least up. nalgebra sees it at a moderate scale.
fn reference(a: &Host, spectrum: impl Fn(Host) -> nalgebra::DVector<f64>) -> Host {
    match norm(a) {
        0.0 => Host::zeros(a.nrows().min(a.ncols()), 1),
        size => sorted(&spectrum(a.unscale(size))).scale(size),
    }
}

fn reversed(values: &Host) -> Host {
    Host::from_fn(values.len(), 1, |i, _| values[values.len() - 1 - i])
}

pub(crate) fn check_svd<T: Number>(
    t: &Trial<T>,
    batch: &[Host],
    basis: Basis,
    svd: Svd<T>,
    alone: Matrix<T::Real>,
) {
    let (u, values, v) = (
        download(&svd.u),
        download(&svd.values),
        download(&svd.v_adjoint),
    );
    for (i, (a, alone)) in batch.iter().zip(download(&alone)).enumerate() {
        let middle = match basis {
            Basis::Full => a.shape().into(),
            Basis::Thin => [alone.len(); 2],
        };
        t.assert_orthonormal(&u[i]);
        t.assert_orthonormal(&v[i].adjoint());
        t.assert_near(
            &(&u[i] * diagonal(&values[i], middle) * &v[i]),
            a,
            4.0 * norm(a),
        );
        let expected = reversed(&reference(a, |a| a.singular_values()));
        t.assert_near(&values[i], &expected, norm(a));
        t.assert_near(&alone, &expected, norm(a));
    }
}

fn svd_rebuilds_any_matrix<T: Number>(t: &mut Trial<T>) {
    let mut bases = [Basis::Full, Basis::Thin];
    bases.rotate_left(usize::from(T::IS_COMPLEX));
    for (shape, kinds) in any_matrices() {
        let batch = t.draw(kinds, shape);
        let (a, solver) = (t.upload(&batch), &t.solver);
        let svd = solver.svd(&a, bases[0]).unwrap();
        assert_eq!(
            [&svd.u, &svd.v_adjoint].map(|it| it.layout().order()),
            [a.layout().order(); 2]
        );
        check_svd(
            t,
            &batch,
            bases[0],
            svd,
            solver.singular_values(&a).unwrap(),
        );

        let svd = solver.queue_svd(&a, bases[1]).unwrap().wait().unwrap();
        let alone = solver.queue_singular_values(&a).unwrap().wait().unwrap();
        check_svd(t, &batch, bases[1], svd, alone);
        bases.reverse();
    }
}

pub(crate) fn check_eigen<T: Number>(t: &mut Trial<T>, batch: &[Host]) {
    let fill = t.fill();
    let a = t.upload_triangle(fill, batch);
    let eigen = t.solver.eigen(fill, &a).unwrap();
    let (values, vectors) = (download(&eigen.values), like(&a, Ok(eigen.vectors)));
    let alone = download(&t.solver.eigenvalues(fill, &a).unwrap());
    for (i, a) in batch.iter().enumerate() {
        let (x, n) = (&vectors[i], a.nrows());
        t.assert_orthonormal(x);
        t.assert_near(&(a * x), &(x * diagonal(&values[i], [n, n])), norm(a));
        let expected = reference(a, |a| a.symmetric_eigenvalues());
        t.assert_near(&values[i], &expected, norm(a));
        t.assert_near(&alone[i], &expected, norm(a));
    }
}

fn eigenvectors_are_found<T: Number>(t: &mut Trial<T>) {
    let quick = [(0, ANY), (1, ANY), (6, ANY), (18, &[Deficient])];
    for (n, kinds) in cases(&quick, &[(40, ANY), (130, &[IllConditioned])]) {
        let batch = t.draw_hermitian(kinds, n, false);
        check_eigen(t, &batch);
    }
}

fn generalized_problems_are_solved<T: Number>(t: &mut Trial<T>) {
    use GeneralizedForm::*;
    let quick = [
        (0, AxLambdaBx),
        (1, ABxLambdaX),
        (5, AxLambdaBx),
        (4, ABxLambdaX),
        (4, BAxLambdaX),
    ];
    for (n, form) in cases(
        &quick,
        &[(70, AxLambdaBx), (40, ABxLambdaX), (40, BAxLambdaX)],
    ) {
        let batch = t.draw_hermitian(&[Random, Deficient], n, false);
        let kinds = &[Random, IllConditioned][..1 + n % 2];
        let (weights, fill) = (t.draw_hermitian(kinds, n, true), t.fill());
        let (a, b) = (
            t.upload_triangle(fill, &batch),
            t.upload_triangle(fill, &weights),
        );
        let eigen = t.solver.generalized_eigen(form, fill, &a, &b).unwrap();
        let (values, vectors) = (download(&eigen.values), like(&a, Ok(eigen.vectors)));
        let alone = download(
            &t.solver
                .generalized_eigenvalues(form, fill, &a, &b)
                .unwrap(),
        );
        for (i, (a, b)) in batch.iter().zip(weights.iter().cycle()).enumerate() {
            let (x, scaled) = (&vectors[i], &vectors[i] * diagonal(&values[i], [n, n]));
            let (inverse, product) = (
                b.clone().try_inverse().unwrap(),
                norm(a) * norm(b) * norm(x),
            );
            let (left, right, scale, metric) = match form {
                AxLambdaBx => (a * x, b * &scaled, product * norm(&inverse), b),
                ABxLambdaX => (a * b * x, scaled, product, b),
                BAxLambdaX => (b * a * x, scaled, product, &inverse),
            };
            t.assert_near(&left, &right, scale);
            let identity = Host::identity(n, n);
            t.assert_near(
                &(x.adjoint() * metric * x),
                &identity,
                norm(b) * norm(&inverse),
            );
            t.assert_near(&alone[i], &values[i], norm(&values[i]));
            assert!(values[i].iter().map(|value| value.re).is_sorted());
        }
    }
}

for_each_type!(
    svd_rebuilds_any_matrix,
    eigenvectors_are_found,
    generalized_problems_are_solved,
);

/// Wilkinson's matrix has pairs of eigenvalues that agree to many digits.
#[test]
fn close_eigenvalues_have_orthogonal_vectors() {
    let element = |i: usize, j: usize| match i.abs_diff(j) {
        0 => i.abs_diff(10) as f64,
        distance => f64::from(distance == 1),
    };
    let wilkinson = Host::from_fn(21, 21, |i, j| real(element(i, j)));
    let small = rounded::<f32>(wilkinson.scale(1e-7));
    check_eigen(&mut Trial::<f32>::new(), &[wilkinson, small]);
}

#[test]
fn a_diagonal_matrix_has_exact_eigenvalues() {
    let mut t = Trial::<f64>::new();
    let values = Host::from_fn(5, 1, |i, _| real([-3.0, 0.0, 1e-100, 0.1, 7.0][i]));
    let a = t.upload(&[diagonal(&values, [5, 5])]);
    let found = t.solver.eigenvalues(FillMode::Lower, &a).unwrap();
    assert_eq!(download(&found), [values]);
}
