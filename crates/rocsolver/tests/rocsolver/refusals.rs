//! Operands that do not agree.

use rocsolver::{
    Basis, Error, ErrorKind, FillMode, Matrix, MatrixLayout, MatrixView, Result, Triangular,
};

use crate::host::Kind::Random;
use crate::trial::{Trial, download};

#[track_caller]
fn assert_refused<V>(outcome: Result<V>, cause: &str) {
    let error = outcome.err().expect("it is refused");
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    assert!(error.to_string().contains(cause), "{error}");
}

#[test]
fn shapes_and_batches_must_agree() {
    let mut t = Trial::<f32>::new();
    let drawn = [(2, [3, 3]), (3, [3, 1]), (1, [3, 1]), (1, [2, 3])];
    let hosts = drawn.map(|(count, shape)| t.draw(&vec![Random; count], shape));
    let [mut pair, triple, mut one, wide] = hosts.each_ref().map(|batch| t.upload(batch));
    let (solver, fill) = (&t.solver, FillMode::Lower);

    assert_refused(solver.solve(&wide, &wide), "is 2 × 3, but must be square");
    assert_refused(solver.cholesky(fill, &wide), "square");
    assert_refused(solver.symmetric_ldl(fill, &wide), "square");
    assert_refused(solver.eigen(fill, &wide), "square");
    assert_refused(
        solver.generalized_eigen(Default::default(), fill, &pair, &one),
        "square",
    );
    assert_refused(
        solver.triangular_inverse(Triangular::new(fill, &wide)),
        "square",
    );
    assert_refused(solver.lu(&wide).unwrap().inverse(), "square");
    assert_refused(solver.lu(&wide).unwrap().determinant(), "square");
    assert_refused(
        solver.qr(&wide).unwrap().solve(&wide),
        "use `least_squares`",
    );
    assert_refused(
        solver.least_squares(&wide, &one),
        "has 3 rows, but must have 2",
    );
    assert_refused(solver.solve(&pair, &triple), "a batch of 2 meets one of 3");
    assert_refused(solver.solve_in_place(&mut pair, &mut one), "a batch of 2");
    assert_refused(
        solver.stack([&one, &wide]),
        "a 2 × 3 matrix cannot be stacked",
    );
    assert_refused(solver.stack(Vec::<&Matrix<f32>>::new()), "no matrices");
    assert_eq!(
        [download(&pair), download(&one)],
        [hosts[0].clone(), hosts[2].clone()]
    );
}

#[test]
fn a_matrix_beyond_32_bit_offsets_is_refused() {
    let t = Trial::<f32>::new();
    let column = t.stream.alloc_zeros::<f32>(50_000).unwrap();
    let tall = MatrixView::column_major(&column, 50_000, 1).unwrap();
    let outcome = t.solver.svd(tall, Basis::Full);
    assert!(matches!(
        outcome,
        Err(Error::TooLarge {
            rows: 50_000,
            cols: 50_000,
            ..
        })
    ));
    let nothing = MatrixView::column_major(&column, 0, usize::MAX).unwrap();
    assert_eq!(
        t.solver.lu(nothing).unwrap_err().kind(),
        ErrorKind::Unsupported
    );
}

#[test]
fn a_batch_may_have_no_members() {
    let t = Trial::<f32>::new();
    let none = Matrix::<f32>::zeros(&t.stream, MatrixLayout::row_major(3, 3).batched(0)).unwrap();
    let (solver, fill) = (&t.solver, FillMode::Upper);
    for result in [
        solver.solve(&none, &none),
        solver.solve_positive_definite(fill, &none, &none),
        solver.least_squares(&none, &none),
        solver.symmetric_ldl(fill, &none).unwrap().inverse(),
        solver.bidiagonalize(&none).unwrap().p(),
        solver.svd(&none, Basis::Full).map(|svd| svd.u),
        solver.eigen(fill, &none).map(|eigen| eigen.vectors),
    ] {
        assert_eq!(result.unwrap().layout(), none.layout());
    }
}

#[test]
fn the_version_is_that_of_a_known_release() {
    assert!(rocsolver::version().unwrap() >= rocsolver::Version::new(3, 28, 0));
}

/// That is enough for rocBLAS's kernels, but not for all that one call of rocSOLVER may load.
#[testkit::needs(set_memory)]
#[test]
fn a_nearly_full_device_is_an_error_and_no_crash() {
    testkit::isolated(&[("ROCM_SIM_MEMORY", "512M")], || {
        let mut t = Trial::<f32>::new();
        let batch = t.draw(&[Random], [3, 3]);
        let a = t.upload(&batch);
        t.stream.context().trim().unwrap();
        let (free, _) = t.stream.context().mem_get_info().unwrap();
        // SAFETY: it is never read. It has two parts, as HIP refuses one of nearly all its memory.
        let ballast =
            [(); 2].map(|()| unsafe { t.stream.alloc::<u8>(free / 2 - (24 << 20)) }.unwrap());
        assert_eq!(t.solver.lu(&a).unwrap_err().kind(), ErrorKind::OutOfMemory);
        drop(ballast);
        t.assert_inverts(
            &batch[0],
            &download(&t.solver.lu(&a).unwrap().inverse().unwrap())[0],
        );
    })
    .assert_success();
}
