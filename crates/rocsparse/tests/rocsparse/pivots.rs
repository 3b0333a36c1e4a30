//! Pivots that are bad, or that rocSPARSE alone cannot divide by.

use ndarray::array;
use rocsparse::format::Csr;
use rocsparse::{Complex, CsrMatrix, Diagonal, Error, Triangle};

use crate::handle;
use crate::host::{Wide, from_fn};
use crate::operands::{download, upload};
use crate::solves::assert_factors;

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

#[test]
fn complex_pivots_may_be_far_from_each_other_and_from_the_diagonal() {
    let sparse = &handle();
    let [tiny, huge, greatest] = [-80, 80, 127].map(|exponent| 2f64.powi(exponent));
    let matrices = [
        array![[tiny, 0.5], [0.5, huge]],
        array![[huge, 0.5], [0.5, tiny]],
        array![[greatest, 0.0], [greatest, greatest]],
        array![[1.0, 1.0, 0.0], [1.0, tiny, 1.0], [0.0, 1.0, tiny]],
        array![[huge, huge, 0.0], [huge, 0.0, huge], [0.0, huge, 0.0]],
    ];
    for dense in matrices {
        let shape = dense.dim().into();
        let a = from_fn(shape, |row, col| Some(Wide::I * dense[(row, col)]));
        let ilu = sparse
            .ilu0(&upload::<Csr, Complex<f32>, i32>(sparse, &a))
            .unwrap();
        let both = download(ilu.factors());
        assert!(both.data().iter().all(|value| value.is_finite()), "{dense}");
        let l = from_fn(shape, |row, col| {
            (col <= row).then(|| {
                if col == row {
                    Wide::ONE
                } else {
                    both[[row, col]]
                }
            })
        });
        let u = from_fn(shape, |row, col| (col >= row).then(|| both[[row, col]]));
        assert_factors::<Complex<f32>>(&dense.to_string(), &a, &l, &u);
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
