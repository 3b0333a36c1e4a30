//! The inputs on which rocSPARSE alone goes wrong, and the sizes at which it changes kernels.

use ndarray::Array2;
use rocsparse::format::Csr;
use rocsparse::{Complex, CsrMatrix, Diagonal, Error, Index, Order, RocSparse, Triangle};

use crate::handle;
use crate::host::{Draw, Number, Wide, adjoint, assert_close, from_fn, sizes};
use crate::operands::{ORDERS, download, download_dense, upload, upload_dense};
use crate::solves::assert_factors;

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

#[test]
fn complex_pivots_may_be_huge_or_tiny() {
    let sparse = &handle();
    let stream = sparse.stream();
    for scale in [2f32.powi(80), 2f32.powi(-80)] {
        let value = |re, im| Complex::new(re, im) * scale;
        let entries = [
            (0, 0, value(0.0, 2.0)),
            (0, 1, value(1.0, 0.0)),
            (1, 0, value(4.0, 0.0)),
            (1, 1, value(1.0, -2.0)),
        ];
        let a = CsrMatrix::<_, i32>::from_triplets(sparse, [2, 2], entries).unwrap();
        let (b, mut x) = (
            stream
                .clone_htod(&[value(1.0, 2.0), value(5.0, -2.0)])
                .unwrap(),
            stream.alloc_zeros(2).unwrap(),
        );
        sparse.ilu0(&a).unwrap().solve(&b, &mut x).unwrap();
        assert_eq!(stream.clone_dtoh(&x).unwrap(), [Complex::ONE; 2]);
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

#[test]
fn a_bad_pivot_is_an_error_that_names_its_row() {
    let sparse = &handle();
    let matrix = |last: Option<f32>| {
        let entries = [
            (0, 0, 1.0),
            (1, 1, 4.0),
            (2, 1, 2.0),
            (1, 2, 2.0),
            (3, 3, 1.0),
        ];
        CsrMatrix::<f32>::from_triplets(
            sparse,
            [4, 4],
            entries.into_iter().chain(last.map(|value| (2, 2, value))),
        )
        .unwrap()
    };
    for last in [
        None,
        Some(0.0),
        Some(1e-45),
        Some(f32::NAN),
        Some(f32::INFINITY),
    ] {
        let error = sparse
            .triangular(&matrix(last), Triangle::Lower, Diagonal::Stored)
            .unwrap_err();
        assert!(
            matches!(error, Error::Singular { row: 2, .. }),
            "{last:?}: {error}"
        );
        sparse
            .triangular(&matrix(last), Triangle::Lower, Diagonal::Unit)
            .unwrap();
    }
    // With a 1 there, the third row is half the second.
    for last in [None, Some(1.0), Some(f32::NAN)] {
        let error = sparse.ilu0(&matrix(last)).unwrap_err();
        assert!(
            matches!(error, Error::Singular { row: 2, .. }),
            "{last:?}: {error}"
        );
    }
    for last in [None, Some(1.0), Some(0.5), Some(f32::NAN)] {
        let error = sparse.ic0(&matrix(last)).unwrap_err();
        assert!(
            matches!(error, Error::NotPositiveDefinite { row: 2, .. }),
            "{last:?}: {error}"
        );
    }
    let entries = [
        (0, 0, Complex::new(3.0, 0.0)),
        (1, 0, Complex::new(1.1, 2.3)),
        (1, 1, Complex::ONE),
    ];
    let error = sparse
        .ic0(&CsrMatrix::<Complex<f64>>::from_triplets(sparse, [2, 2], entries).unwrap())
        .unwrap_err();
    assert!(
        matches!(error, Error::NotPositiveDefinite { row: 1, .. }),
        "{error}"
    );
}
