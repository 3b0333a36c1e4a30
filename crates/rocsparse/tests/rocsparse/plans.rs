//! Plans and solvers with changing values, and in graphs.

use hip::interop::lock;
use rocsparse::{CsrMatrix, Diagonal, Error, ErrorKind, Matrix, MatrixLayout, RocSparse, Triangle};

use crate::{CAPTURES, handle};

/// `[[4, 2], [2, 5]]`
fn definite(sparse: &RocSparse) -> CsrMatrix<f32> {
    CsrMatrix::from_triplets(
        sparse,
        [2, 2],
        [(0, 0, 4.0), (0, 1, 2.0), (1, 0, 2.0), (1, 1, 5.0)],
    )
    .unwrap()
}

fn values(a: &CsrMatrix<f32>) -> Vec<f32> {
    a.values().stream().clone_dtoh(&a.values()).unwrap()
}

#[test]
fn a_plan_serves_whatever_shares_its_structure() {
    let sparse = &handle();
    let (stream, a) = (sparse.stream(), definite(sparse));
    let spmv = sparse.plan_spmv(&a).unwrap();
    let (sum, spgemm) = (
        sparse.plan_sum(&a, a.transposed()).unwrap(),
        sparse.plan_spgemm(&a, a.transposed()).unwrap(),
    );
    let (mut total, mut product) = (sum.new_output().unwrap(), spgemm.new_output().unwrap());
    for scale in [1.0, 2.0] {
        let b = a
            .with_values(
                &stream
                    .clone_htod(&[1.0, 2.0, 3.0, 4.0].map(|value| value * scale))
                    .unwrap(),
            )
            .unwrap();
        let (x, mut y) = (
            stream.clone_htod(&[1.0, 10.0]).unwrap(),
            stream.alloc_zeros(2).unwrap(),
        );
        spmv.run(1.0, &b, &x, 0.0, &mut y).unwrap();
        assert_eq!(stream.clone_dtoh(&y).unwrap(), [21.0 * scale, 43.0 * scale]);
        sum.run(1.0, &b, -1.0, b.transposed(), &mut total).unwrap();
        assert_eq!(values(&total), [0.0, -scale, scale, 0.0]);
        spgemm.run(1.0, &b, a.transposed(), &mut product).unwrap();
        assert_eq!(
            values(&product),
            [8.0, 12.0, 20.0, 26.0].map(|value| value * scale)
        );
    }
}

#[test]
fn a_graph_sees_new_values_and_outlives_its_operands() {
    let sparse = &handle();
    let _alone = lock(&CAPTURES);
    let (stream, mut a) = (sparse.stream(), definite(sparse));
    let (plan, sum) = (
        sparse.plan_spmv(&a).unwrap(),
        sparse.plan_sum(&a, &a).unwrap(),
    );
    let ones = Matrix::from_host(&stream, MatrixLayout::row_major(2, 2), &[1.0; 4]).unwrap();
    let (mut y, mut c) = (
        stream.alloc_zeros(2).unwrap(),
        Matrix::zeros(&stream, ones.layout()).unwrap(),
    );
    let (mut twice, mut sampled) = (sum.new_output().unwrap(), a.try_clone().unwrap());
    let graph = stream.capture(|| {
        plan.run(1.0, &a, ones.as_view().row(0)?, 0.0, &mut y)?;
        sum.run(1.0, &a, 1.0, &a, &mut twice)?;
        sparse.spmv(1.0, twice.transposed(), ones.as_view().row(0)?, 1.0, &mut y)?;
        sparse.spmm(1.0, &a, &ones, 0.0, &mut c)?;
        sparse.sddmm(1.0, &c, &ones, 0.0, &mut sampled)
    });
    stream
        .memcpy_htod(&[1.0, 2.0, 3.0, 4.0], &mut a.values_mut())
        .unwrap();
    drop((a, plan, sum, twice, ones));
    stream.context().synchronize().unwrap();
    graph.unwrap().launch().unwrap();
    assert_eq!(stream.clone_dtoh(&y).unwrap(), [11.0, 19.0]);
    assert_eq!(values(&sampled), [6.0, 6.0, 14.0, 14.0]);
}

#[test]
fn a_captured_solve_follows_updates_and_a_failed_one_changes_nothing() {
    let sparse = &handle();
    let _alone = lock(&CAPTURES);
    let (stream, mut a) = (sparse.stream(), definite(sparse));
    let (mut ilu, mut ic) = (sparse.ilu0(&a).unwrap(), sparse.ic0(&a).unwrap());
    let mut lower = sparse
        .triangular(&a, Triangle::Lower, Diagonal::Stored)
        .unwrap();
    let b = Matrix::from_host(
        &stream,
        MatrixLayout::column_major(2, 2),
        &[8.0, 4.0, 8.0, 4.0],
    )
    .unwrap();
    let [mut x, mut y] = [(); 2].map(|()| Matrix::zeros(&stream, b.layout()).unwrap());
    let refused = stream
        .capture(|| lower.solve_matrix(&b, &mut y))
        .unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::Capture, "{refused}");
    lower.solve_matrix(&b, &mut y).unwrap();
    let graph = stream.capture(|| {
        ilu.solve(b.as_view().column(0)?, x.as_view_mut().column(0)?)?;
        ic.solve(b.as_view().column(1)?, x.as_view_mut().column(1)?)?;
        lower.solve_matrix(&b, &mut y)
    });
    let graph = graph.unwrap();
    let assert_gives = |first: f32| {
        graph.launch().unwrap();
        assert_eq!(
            [x.to_host().unwrap(), y.to_host().unwrap()],
            [[first, 0.0, first, 0.0]; 2]
        );
    };
    assert_gives(2.0);

    stream
        .memcpy_htod(&[0.0, 2.0, 2.0, 5.0], &mut a.values_mut())
        .unwrap();
    assert!(matches!(
        ilu.update(&a),
        Err(Error::Singular { row: 0, .. })
    ));
    assert!(matches!(
        ic.update(&a),
        Err(Error::NotPositiveDefinite { row: 0, .. })
    ));
    assert!(matches!(
        lower.update(&a),
        Err(Error::Singular { row: 0, .. })
    ));
    assert_gives(2.0);

    stream
        .memcpy_htod(&[16.0, 8.0, 8.0, 20.0], &mut a.values_mut())
        .unwrap();
    ilu.update(&a)
        .and(ic.update(&a))
        .and(lower.update(&a))
        .unwrap();
    assert_gives(0.5);
}

#[test]
fn what_waits_is_refused_in_a_capture_and_spoils_nothing() {
    let sparse = &handle();
    let _alone = lock(&CAPTURES);
    let (stream, a) = (sparse.stream(), definite(sparse));
    let (x, mut y) = (
        stream.clone_htod(&[1.0, 1.0]).unwrap(),
        stream.alloc_zeros(2).unwrap(),
    );
    let doomed = sparse.ilu0(&a).unwrap();
    let graph = stream.capture(|| {
        drop(doomed);
        let outcomes = [
            CsrMatrix::<f32>::from_triplets(sparse, [1, 1], []).map(drop),
            sparse.plan_spmv(&a).map(drop),
            sparse.to_csc(&a).map(drop),
            sparse.spgemm(1.0, &a, &a).map(drop),
            sparse.ic0(&a).map(drop),
        ];
        assert_eq!(
            outcomes.map(|outcome| outcome.unwrap_err().kind()),
            [ErrorKind::Capture; 5]
        );
        sparse.spmv(1.0, &a, &x, 0.0, &mut y)
    });
    graph.unwrap().launch().unwrap();
    assert_eq!(stream.clone_dtoh(&y).unwrap(), [6.0, 7.0]);
}

/// rocSPARSE's destructors synchronise the device, and some abort the process if that fails.
#[test]
fn another_thread_may_synchronise_during_a_capture() {
    let (sparse, doomed) = (&handle(), handle());
    let _alone = lock(&CAPTURES);
    let (stream, a) = (sparse.stream(), definite(sparse));
    let x = stream.clone_htod(&[1.0, 1.0]).unwrap();
    let mut y = stream.alloc_zeros(2).unwrap();
    let plans = (doomed.ilu0(&a).unwrap(), doomed.plan_spmv(&a).unwrap());
    let graph = stream.capture(|| {
        drop((plans, doomed));
        let synchronize = || stream.context().synchronize();
        std::thread::scope(|scope| scope.spawn(synchronize).join().unwrap())?;
        sparse.spmv(1.0, &a, &x, 0.0, &mut y)
    });
    graph.unwrap().launch().unwrap();
    assert_eq!(stream.clone_dtoh(&y).unwrap(), [6.0, 7.0]);
}
