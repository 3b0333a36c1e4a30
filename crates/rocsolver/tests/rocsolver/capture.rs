//! Graphs.

use rocsolver::{Basis, Error, ErrorKind, FillMode, GeneralizedForm, Matrix, Triangular};

use crate::host::Kind::*;
use crate::host::{Host, diagonal, norm};
use crate::trial::{Trial, download};

const LOWER: FillMode = FillMode::Lower;

#[test]
fn each_launch_renews_the_results_and_the_status() {
    const N: usize = 5;
    let mut t = Trial::<f64>::new();
    let (stream, solver, sides) = (
        t.stream.clone(),
        t.solver.clone(),
        t.draw(&[Random], [N, 1]),
    );
    let layout = rocsolver::MatrixLayout::column_major(N, N);
    let (mut a, b) = (
        Matrix::<f64>::zeros(&stream, layout).unwrap(),
        t.upload(&sides),
    );
    let captured = stream.capture_with(|| {
        let solutions = [
            solver.queue_solve(&a, &b)?,
            solver.queue_solve_positive_definite(LOWER, &a, &b)?,
            solver.queue_least_squares(&a, &b)?,
        ];
        let ldl = solver.queue_symmetric_ldl(LOWER, &a)?;
        let (x, determinant) = (ldl.unchecked().solve(&b)?, ldl.unchecked().determinant()?);
        let inverse = solver.queue_triangular_inverse(Triangular::new(LOWER, &a))?;
        let form = GeneralizedForm::ABxLambdaX;
        let squared = solver.queue_generalized_eigenvalues(form, LOWER, &a, &a)?;
        let eigen = solver.queue_eigen(LOWER, &a)?;
        let svd = solver.queue_svd(&a, Basis::Thin)?;
        Ok::<_, Error>((solutions, x, determinant, inverse, eigen, squared, svd))
    });
    let (graph, (solutions, x, determinant, inverse, eigen, squared, svd)) = captured.unwrap();
    assert_eq!(
        eigen.check().unwrap_err().kind(),
        ErrorKind::Capture,
        "nothing has run"
    );

    graph.launch().unwrap();
    for solution in &solutions {
        assert_eq!(solution.check().unwrap_err().kind(), ErrorKind::Numerical);
    }

    let matrix = t.draw_hermitian(&[Random], N, true).remove(0);
    let values: Vec<_> = matrix.iter().map(|value| value.re).collect();
    (stream.memcpy_htod(&values, &mut a.as_view_mut().into_data())).unwrap();
    graph.launch().unwrap();
    let one =
        |result: rocsolver::Result<Matrix<f64>>| -> Host { download(&result.unwrap()).remove(0) };
    for solution in solutions
        .map(|solution| solution.wait())
        .into_iter()
        .chain([Ok(x)])
    {
        t.assert_solves(&matrix, &one(solution), &sides[0]);
    }
    t.assert_determinants(std::slice::from_ref(&matrix), determinant);
    t.assert_inverts(&matrix.lower_triangle(), &one(inverse.wait()));
    let svd = svd.wait().unwrap();
    let weighted = one(Ok(svd.u)) * diagonal(&one(Ok(svd.values)), [N, N]);
    t.assert_near(&(weighted * one(Ok(svd.v_adjoint))), &matrix, norm(&matrix));
    let eigen = eigen.wait().unwrap();
    let (values, vectors) = (one(Ok(eigen.values)), one(Ok(eigen.vectors)));
    let scaled = &vectors * diagonal(&values, [N, N]);
    t.assert_near(&(&matrix * vectors), &scaled, norm(&matrix));
    t.assert_near(
        &one(squared.wait()),
        &values.component_mul(&values),
        norm(&matrix).powi(2),
    );
}

/// Beyond order 32 a Cholesky factorisation is many calls, as an LU is beyond 64. The workspace grows during the capture.
#[test]
fn a_divided_factorisation_is_captured() {
    let mut t = Trial::<f32>::new();
    let batch = t.draw_hermitian(&[Random], 66, true);
    let a = t.upload(&batch);
    let queue = || Ok::<_, Error>((t.solver.queue_lu(&a)?, t.solver.queue_cholesky(LOWER, &a)?));
    let (graph, (lu, cholesky)) = t.stream.capture_with(queue).unwrap();
    graph.launch().unwrap();
    let l = download(&cholesky.wait().unwrap().l().unwrap()).remove(0);
    t.assert_near(&(&l * l.adjoint()), &batch[0], norm(&batch[0]));
    let inverse = lu.wait().unwrap().inverse().unwrap();
    t.assert_inverts(&batch[0], &download(&inverse)[0]);
}

#[test]
fn what_waits_is_refused_and_spoils_no_capture() {
    let mut t = Trial::<f32>::new();
    let batch = t.draw(&[Random], [2, 2]);
    let (mut a, mut b) = (t.upload(&batch), t.upload(&batch));
    let graph = t.stream.capture_with(|| {
        let errors = [
            t.solver.svd(&a, Basis::Thin).unwrap_err(),
            t.solver.solve_in_place(&mut a, &mut b).unwrap_err(),
        ];
        assert_eq!(errors.map(|error| error.kind()), [ErrorKind::Capture; 2]);
        t.solver.stack([&a, &b])
    });
    let (graph, both) = graph.unwrap();
    graph.launch().unwrap();
    assert_eq!(download(&both), [batch.clone(), batch].concat());
}
