//! The inputs on which rocSPARSE alone goes wrong, and the sizes at which it changes kernels.

use hip::interop::lock;
use ndarray::Array2;
use rocsparse::format::Csr;
use rocsparse::{
    Complex, CsrMatrix, Diagonal, Index, Matrix, MatrixLayout, MatrixView, Order, RocSparse,
    Triangle,
};

use crate::host::{Draw, Number, Wide, adjoint, assert_close, from_fn, sizes};
use crate::operands::{ORDERS, download, download_dense, upload, upload_dense};
use crate::solves::assert_factors;
use crate::{CAPTURES, handle};

#[test]
fn what_y_held_does_not_spoil_a_long_row() {
    let sparse = &handle();
    let stream = sparse.stream();
    let entries = (0..7000).map(|col| (1, col, 1.0)).chain([(0, 0, 5.0)]);
    let a = CsrMatrix::<f32>::from_triplets(sparse, [3, 7000], entries).unwrap();
    let (plan, x) = (
        sparse.plan_spmv(&a).unwrap(),
        stream.clone_htod(&vec![1.0; 7000]).unwrap(),
    );
    let huge = 2f32.powi(100);
    for (old, beta, added) in [
        (f32::NAN, 0.0, 0.0),
        (huge, 0.0, 0.0),
        (huge, huge.recip(), 1.0),
    ] {
        let mut y = stream.clone_htod(&[old; 3]).unwrap();
        plan.run(1.0, &a, &x, beta, &mut y).unwrap();
        assert_eq!(
            stream.clone_dtoh(&y).unwrap(),
            [5.0 + added, 7000.0 + added, added]
        );
    }
}

#[test]
fn empty_rows_at_either_end_are_scaled() {
    let sparse = &handle();
    let stream = sparse.stream();
    let a = CsrMatrix::<f32>::from_triplets(sparse, [17_000, 1], [(8500, 0, 5.0)]).unwrap();
    let (x, mut y) = (
        stream.clone_htod(&[1.0]).unwrap(),
        stream.clone_htod(&vec![1.0; 17_000]).unwrap(),
    );
    sparse
        .plan_spmv(&a)
        .unwrap()
        .run(1.0, &a, &x, 2.0, &mut y)
        .unwrap();
    let exact = Vec::from_iter((0..17_000).map(|row| if row == 8500 { 7.0 } else { 2.0 }));
    assert!(stream.clone_dtoh(&y).unwrap() == exact);
}

#[test]
fn blocks_of_every_kernel_leave_the_output_unread() {
    let sparse = &handle();
    let mut draw = Draw::rounds().next().unwrap();
    for size in [1, 2, 3, 4, 5, 8, 9, 16, 17, 33] {
        let (a, b) = (
            draw.sparse::<f32>([3 * size, 2 * size], 0.5),
            draw.dense::<f32>(2 * size, 3),
        );
        let bsr = sparse
            .to_bsr(&upload::<Csr, f32, i32>(sparse, &a), size)
            .unwrap();
        let (exact, size) = (&a * &b, &sizes(&a) * &crate::host::dense_sizes(&b));
        let nans = Array2::from_elem(exact.dim(), f64::NAN.into());
        let b = upload_dense::<f32>(sparse, &b, Order::ColumnMajor, 0);
        let [mut whole, mut by_columns] =
            [(); 2].map(|()| upload_dense::<f32>(sparse, &nans, Order::ColumnMajor, 0));
        sparse.spmm(1.0, &bsr, &b, 0.0, &mut whole).unwrap();
        for col in 0..3 {
            let (x, y) = (
                b.as_view().column(col).unwrap(),
                by_columns.as_view_mut().column(col).unwrap(),
            );
            sparse.spmv(1.0, &bsr, x, 0.0, y).unwrap();
        }
        for found in [whole, by_columns] {
            assert_close::<f32>(
                &format!("{bsr:?}"),
                &download_dense(&found),
                &exact,
                &size,
                a.cols(),
            );
        }
    }
}

#[test]
fn an_infinity_reaches_only_the_rows_that_meet_it() {
    let sparse = &handle();
    let diagonal =
        CsrMatrix::<f32>::from_triplets(sparse, [12, 12], (0..12).map(|k| (k, k, 2.0))).unwrap();
    for (block, cols, order) in [1, 2, 3].into_iter().flat_map(|block| {
        [
            (block, 3, ORDERS[0]),
            (block, 3, ORDERS[1]),
            (block, 40, ORDERS[0]),
        ]
    }) {
        let (a, mut b) = (
            sparse.to_bsr(&diagonal, block).unwrap(),
            Array2::from_elem((12, cols), Wide::ONE),
        );
        let mut c = upload_dense::<f32>(sparse, &b, order, 0);
        b[(block - 1, 2)] = f64::INFINITY.into();
        sparse
            .spmm(1.0, &a, &upload_dense(sparse, &b, order, 0), 3.0, &mut c)
            .unwrap();
        for ((row, col), &found) in c.to_ndarray().unwrap().indexed_iter() {
            match (row < block && col == 2, row + 1 == block) {
                (true, true) => assert_eq!(found, f32::INFINITY),
                (true, false) => assert!(found.is_nan(), "the block stores a zero there"),
                (false, _) => assert_eq!(found, 5.0, "({row}, {col}) with blocks of {block}"),
            }
        }
    }
}

/// rocSPARSE has a kernel for each power of two in the length of a product's row.
#[test]
fn products_with_rows_of_every_length_are_right() {
    fn check<T: Number, I: Index>(sparse: &RocSparse) {
        let lengths = [9, 30, 200, 500, 1000, 2000, 4000, 8000, 9000];
        let entries = lengths
            .iter()
            .enumerate()
            .flat_map(|(row, &len)| (0..len).map(move |col| (row, col, T::real(col as f64))));
        let b = CsrMatrix::<T, I>::from_triplets(sparse, [9, 9000], entries.clone()).unwrap();
        let a =
            CsrMatrix::from_triplets(sparse, [9, 9], (0..9).map(|k| (k, k, T::real(2.0)))).unwrap();
        let product = sparse.spgemm(T::real(0.5), &a, &b).unwrap();
        assert!(product.to_triplets().unwrap().into_iter().eq(entries));
    }
    let sparse = &handle();
    check::<f32, i32>(sparse);
    check::<Complex<f64>, i64>(sparse);
}

/// The rows of `B` lie on different pages.
#[test]
fn right_hand_sides_may_be_in_virtual_memory() {
    let sparse = &handle();
    let _alone = lock(&CAPTURES);
    let (stream, pitch) = (sparse.stream(), 300_000);
    let a = CsrMatrix::<f32>::from_triplets(sparse, [3, 3], (0..3).map(|k| (k, k, 2.0))).unwrap();
    let solver = sparse
        .triangular(&a, Triangle::Lower, Diagonal::Stored)
        .unwrap();
    let mut pages = stream.alloc_growable::<f32>(3 * pitch).unwrap();
    pages.resize(2 * pitch + 2).unwrap();
    for (row, values) in [[2.0, 4.0], [6.0, 8.0], [10.0, 12.0]].iter().enumerate() {
        stream
            .memcpy_htod(values, &mut pages.slice_mut(row * pitch..))
            .unwrap();
    }
    let layout = MatrixLayout::row_major(3, 2);
    let b = MatrixView::new(&pages, layout.with_leading_dimension(pitch)).unwrap();
    let [mut x, mut replayed] = [(); 2].map(|()| Matrix::zeros(&stream, layout).unwrap());
    solver.solve_matrix(b, &mut x).unwrap();
    let graph = stream.capture(|| solver.solve_matrix(b, &mut replayed));
    graph.unwrap().launch().unwrap();
    for x in [x, replayed] {
        assert_eq!(x.to_host().unwrap(), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    }
}

/// The last row has `len` entries. It lacks the first column, which the second row has.
#[test]
fn rows_that_fill_a_table_or_have_none_are_factored() {
    let sparse = &handle();
    for len in [31, 32, 64, 513] {
        let lower = from_fn([len + 1; 2], |row, col| match (row, col) {
            _ if row == col => Some((len as f64).into()),
            (1, 0) => Some(Wide::ONE),
            _ => (row == len && col > 0).then_some(Wide::ONE),
        });
        let l = download(
            sparse
                .ic0(&upload::<Csr, f32, i32>(sparse, &lower))
                .unwrap()
                .factor(),
        );
        assert_factors::<f32>("IC(0)", &lower, &l, &adjoint(&l));
    }
}
