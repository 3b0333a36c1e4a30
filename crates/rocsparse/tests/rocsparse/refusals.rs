//! Bad input is an error that names its cause.

use std::fmt::Debug;

use hip::interop::lock;
use rocsparse::{
    BsrMatrix, CooMatrix, CscMatrix, CsrMatrix, Diagonal, ErrorKind, Matrix, MatrixLayout,
    MatrixView, MatrixViewMut, Triangle,
};

use crate::{CAPTURES, handle};

#[track_caller]
fn assert_refused(outcome: rocsparse::Result<impl Debug>, cause: &str) {
    let error = outcome.unwrap_err();
    assert!(
        error.kind() == ErrorKind::InvalidInput && error.to_string().contains(cause),
        "{error}"
    );
}

#[test]
fn every_flaw_of_a_structure_is_found() {
    let sparse = &handle();
    let stream = sparse.stream();
    let values = stream.clone_htod(&[1f32; 3]).unwrap();
    let flawed: [(&[i32], &[i32], &str); 12] = [
        (&[0, 3], &[0, 1, 2], "2 offsets, but must be 3"),
        (&[], &[0, 1, 2], "0 offsets"),
        (&[1, 2, 3], &[0, 1, 2], "offset 0 is 1"),
        (&[0, -1, 3], &[0, 1, 2], "offset 1 is -1"),
        (&[0, i32::MAX, 3], &[0, 1, 2], "offset 2 is 3"),
        (&[0, 1, 2], &[0, 1, 2], "offset 2 is 2"),
        (&[0, 1, 4], &[0, 1, 2], "offset 2 is 4"),
        (&[0, 1, 3], &[0, 1, 3], "index 2 is 3, which is not in 0..3"),
        (&[0, 1, 3], &[-1, 1, 2], "index 0 is -1"),
        (&[0, 1, 3], &[0, 2, 1], "index 2 is 1 and follows 2"),
        (&[0, 0, 3], &[1, 1, 2], "index 1 is 1 and follows 1"),
        (&[0, 1, 2], &[2, 0], "3 values, but the indices call for 2"),
    ];
    for (offsets, indices, cause) in flawed {
        let (offsets, indices) = (
            stream.clone_htod(offsets).unwrap(),
            stream.clone_htod(indices).unwrap(),
        );
        assert_refused(
            CsrMatrix::from_buffers(sparse, [2, 3], &offsets, &indices, &values),
            cause,
        );
        assert_refused(
            CscMatrix::from_buffers(sparse, [3, 2], &offsets, &indices, &values),
            cause,
        );
    }
    let indices = stream.clone_htod(&[0, 1, 3]).unwrap();
    assert_refused(
        BsrMatrix::from_buffers(sparse, [4, 6], 2, &indices, &indices, &values),
        "not in 0..3",
    );
    let triplets =
        |shape, cols| CooMatrix::from_device_triplets(sparse, shape, &indices, &cols, &values);
    assert_refused(
        triplets([3, 4], indices.as_view()),
        "the row of triplet 2 is 3",
    );
    assert_refused(
        triplets([4, 1], indices.as_view()),
        "the column of triplet 1 is 1",
    );
    assert_refused(
        triplets([4, 4], indices.slice(1..)),
        "2 columns for 3 values",
    );
}

#[test]
fn an_earlier_graph_cannot_change_a_structure() {
    let sparse = &handle();
    let _alone = lock(&CAPTURES);
    let stream = sparse.stream();
    let (offsets, mut indices) = (
        stream.clone_htod(&[0, 1]).unwrap(),
        stream.clone_htod(&[0]).unwrap(),
    );
    let spoil = stream
        .capture(|| stream.fill(&mut indices, i32::MAX))
        .unwrap();
    let a = CsrMatrix::from_buffers(
        sparse,
        [1, 1],
        &offsets,
        &indices,
        &stream.clone_htod(&[2f32]).unwrap(),
    );
    spoil.launch().unwrap();
    assert_eq!(a.unwrap().to_triplets().unwrap(), [(0, 0, 2.0)]);
}

#[test]
fn impossible_shapes_are_refused() {
    let sparse = handle();
    assert_refused(
        CsrMatrix::<f32>::from_triplets(&sparse, [2, 3], [(0, 0, 1.0), (1, 3, 1.0)]),
        "triplet 1 is at (1, 3)",
    );
    assert_refused(
        CsrMatrix::<f32>::from_triplets(&sparse, [1, 1 << 31], []),
        "use i64",
    );
    assert_refused(
        CsrMatrix::<f32, i64>::from_triplets(&sparse, [usize::MAX, 1], []),
        "too many",
    );
    assert_refused(
        BsrMatrix::<f32>::from_triplets(&sparse, [4, 6], 4, []),
        "does not divide",
    );
    assert_refused(
        BsrMatrix::<f32>::from_triplets(&sparse, [0, 0], 0, []),
        "does not divide",
    );
    let vast = CsrMatrix::<f32, i64>::from_triplets(&sparse, [1 << 59, 1], []);
    assert_eq!(vast.unwrap_err().kind(), ErrorKind::OutOfMemory);
}

#[test]
fn operands_that_do_not_agree_are_refused_and_untouched() {
    let sparse = handle();
    let stream = sparse.stream();
    let new = || CsrMatrix::<f32>::from_triplets(&sparse, [2, 3], [(0, 1, 1.0)]).unwrap();
    let (a, mut other, plan) = (new(), new(), sparse.plan_spmv(&new()).unwrap());
    let (x, mut y) = (
        stream.clone_htod(&[1.0; 3]).unwrap(),
        stream.clone_htod(&[7.0; 2]).unwrap(),
    );
    assert_refused(
        sparse.spmv(1.0, &a, &x.slice(1..), 0.0, &mut y),
        "x is 2 × 1, but must be 3 × 1",
    );
    assert_refused(
        sparse.spmv(1.0, a.transposed(), &x.slice(1..), 0.0, &mut y),
        "y is 2 × 1",
    );
    assert_refused(
        plan.run(1.0, &a, &x, 0.0, &mut y),
        "does not share the structure",
    );
    assert_refused(
        sparse
            .plan_spmv(a.transposed())
            .unwrap()
            .run(1.0, &a, &x, 0.0, &mut y),
        "for the transpose",
    );
    assert_eq!(stream.clone_dtoh(&y).unwrap(), [7.0; 2]);

    let dense = |rows, cols, count| {
        Matrix::zeros(&stream, MatrixLayout::row_major(rows, cols).batched(count)).unwrap()
    };
    assert_refused(
        sparse.spmm(1.0, &a, &dense(2, 4, 1), 0.0, &mut dense(2, 4, 1)),
        "B is 2 × 4",
    );
    assert_refused(
        sparse.spmm(1.0, &a, &dense(3, 4, 1), 0.0, &mut dense(2, 3, 1)),
        "C is 2 × 3",
    );
    assert_refused(
        sparse.spmm(1.0, &a, &dense(3, 4, 2), 0.0, &mut dense(2, 4, 2)),
        "one dense matrix at a time",
    );
    assert_refused(
        sparse.sddmm(1.0, &dense(2, 4, 1), &dense(5, 3, 1), 0.0, &mut other),
        "B is 5 × 3",
    );
    assert_refused(sparse.write_dense(&a, &mut dense(3, 2, 1)), "must be 2 × 3");
    assert_refused(sparse.spgemm(1.0, &a, &a), "B is 2 × 3");
    assert_refused(sparse.sum(1.0, &a, 1.0, a.transposed()), "B is 3 × 2");
    assert_refused(
        sparse
            .plan_sum(&a, &a)
            .unwrap()
            .run(1.0, &a, 1.0, &a, &mut other),
        "C does not share",
    );
    assert_refused(
        sparse.triangular(&a, Triangle::Lower, Diagonal::Unit),
        "must be square",
    );
    assert_refused(sparse.ilu0(&a), "must be square");
    assert_refused(sparse.ic0(&a), "must be square");
    assert_refused(a.with_values(&x), "3 values");
}

/// Each of these scales or clears its output before the kernel that reads the inputs.
#[test]
fn an_input_that_the_stream_refuses_leaves_the_output_untouched() {
    let sparse = handle();
    let _alone = lock(&CAPTURES);
    let (stream, len) = (sparse.stream(), 4000);
    let long =
        CsrMatrix::<f32>::from_triplets(&sparse, [1, len], (0..len).map(|col| (0, col, 1.0)))
            .unwrap();
    let plan = sparse.plan_spmv(&long).unwrap();
    let mut one = CsrMatrix::<f32>::from_triplets(&sparse, [1, 1], [(0, 0, 7.0)]).unwrap();
    let square = BsrMatrix::<f32>::from_triplets(&sparse, [2, 2], 2, [(0, 0, 1.0)]).unwrap();
    // What a capture allocates has no contents until its graph is launched.
    let mut unwritten = None;
    let _graph = stream
        .capture(|| -> rocsparse::Result<()> {
            unwritten = Some((stream.alloc_zeros::<f32>(len)?, one.try_clone()?));
            Ok(())
        })
        .unwrap();
    let ((x, a), mut y) = (unwritten.unwrap(), stream.clone_htod(&[7.0; 2]).unwrap());
    let dense = MatrixView::row_major(&x, 1, 1).unwrap();
    let outcomes = [
        plan.run(1.0, &long, &x, 0.0, &mut y.slice_mut(..1)),
        sparse.spmv(1.0, square.transposed(), &x.slice(..2), 0.0, &mut y),
        sparse.write_dense(&a, MatrixViewMut::row_major(&mut y, 1, 1).unwrap()),
        sparse.sddmm(1.0, dense, dense, 0.0, &mut one),
    ];
    assert_eq!(
        outcomes.map(|outcome| outcome.unwrap_err().kind()),
        [ErrorKind::Capture; 4]
    );
    assert_eq!(stream.clone_dtoh(&y).unwrap(), [7.0; 2]);
    assert_eq!(one.to_triplets().unwrap(), [(0, 0, 7.0)]);
}
