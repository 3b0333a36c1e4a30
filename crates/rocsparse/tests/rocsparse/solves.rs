//! Triangular solves and incomplete factorisations, by their residuals.

use rocsparse::Order;

use crate::host::{Host, Number, Wide, assert_close, sizes};

for_each_type!(triangular, ilu0, ic0);

/// Checks that the product of the factors is `a` wherever that has an entry, which defines them.
#[track_caller]
pub(crate) fn assert_factors<T: Number>(what: &str, a: &Host, left: &Host, right: &Host) {
    let mask = a.map(|_| Wide::ONE).to_dense();
    let size = (&sizes(left) * &sizes(right)).to_dense();
    assert_close::<T>(
        what,
        &((left * right).to_dense() * mask),
        &a.to_dense(),
        &size,
        a.rows(),
    );
}

/// The columns, the orders of `B` and `X`, and the gap between their lines.
const SIDES: [(usize, Order, Order, usize); 6] = [
    (1, Order::RowMajor, Order::RowMajor, 2),
    (0, Order::RowMajor, Order::ColumnMajor, 0),
    (3, Order::RowMajor, Order::RowMajor, 1),
    (2, Order::ColumnMajor, Order::ColumnMajor, 3),
    (5, Order::RowMajor, Order::ColumnMajor, 0),
    (66, Order::ColumnMajor, Order::RowMajor, 0),
];

mod generic {
    use ndarray::Array2;
    use rand::RngExt;
    use rocsparse::format::{Csc, Csr};
    use rocsparse::{Diagonal, Index, Matrix, Order, RocSparse, Triangle};

    use super::{SIDES, assert_factors};
    use crate::host::{
        Draw, Host, Number, Wide, adjoint, assert_close, dense_sizes, from_fn, sizes,
    };
    use crate::operands::{download, download_dense, each_view, upload, upload_dense};

    /// A matrix that is diagonally dominant, and Hermitian if asked, until its rows and columns are scaled
    /// by up to 2¹². That makes its condition number about 10¹⁴.
    fn ill_conditioned<T: Number>(draw: &mut Draw, size: usize, is_hermitian: bool) -> Host {
        let mut a = from_fn([size; 2], |row, col| {
            (row != col && draw.0.random_bool(0.2)).then(|| draw.value::<T>(0))
        });
        if is_hermitian {
            a = &a + &adjoint(&a);
        }
        let scales = Vec::from_iter((0..size).map(|_| 2f64.powi(draw.0.random_range(-12..=12))));
        from_fn([size; 2], |row, col| {
            let diagonal = Wide::new(3.0 * size as f64, f64::from(!is_hermitian));
            let value = if row == col {
                Some(diagonal)
            } else {
                a.get(row, col).copied()
            };
            value.map(|value| T::narrow(value * scales[row] * scales[col]).wide())
        })
    }

    fn part(a: &Host, triangle: Triangle, diagonal: Diagonal) -> Host {
        from_fn(a.shape().into(), |row, col| {
            match row == col && diagonal == Diagonal::Unit {
                true => Some(Wide::ONE),
                false => a
                    .get(row, col)
                    .copied()
                    .filter(|_| row == col || (row > col) == (triangle == Triangle::Lower)),
            }
        })
    }

    /// Checks that `solve` gives an `X` for which the product of `factors` and `X` is a random `B`.
    #[track_caller]
    fn assert_solves<T: Number>(
        what: &str,
        (sparse, draw): (&RocSparse, &mut Draw),
        factors: &[&Host],
        (cols, b_order, x_order, gap): (usize, Order, Order, usize),
        solve: impl FnOnce(&Matrix<T>, &mut Matrix<T>) -> rocsparse::Result<()>,
    ) {
        let b = draw.dense::<T>(factors[0].rows(), cols);
        let mut x = upload_dense(
            sparse,
            &Array2::from_elem(b.dim(), f64::NAN.into()),
            x_order,
            gap,
        );
        solve(&upload_dense(sparse, &b, b_order, gap), &mut x).unwrap();
        let x = download_dense(&x);
        let product = factors.iter().rfold(x.clone(), |x, &factor| factor * &x);
        let size = factors
            .iter()
            .rfold(dense_sizes(&x), |x, &factor| &sizes(factor) * &x);
        assert!(size.iter().all(|size| size.is_finite()), "{what}");
        assert_close::<T>(what, &product, &b, &size, b.nrows());
    }

    const VECTOR: (usize, Order, Order, usize) = (1, Order::ColumnMajor, Order::ColumnMajor, 0);

    pub(super) fn triangular<T: Number, I: Index>(sparse: &RocSparse) {
        let kinds = [Triangle::Lower, Triangle::Upper].map(|triangle| {
            [Diagonal::Stored, Diagonal::Unit].map(|diagonal| (triangle, diagonal))
        });
        for mut draw in Draw::rounds() {
            let mut sides = SIDES.into_iter().cycle();
            for size in [0, 1, 7, 35] {
                let a = ill_conditioned::<T>(&mut draw, size, false);
                for &(triangle, diagonal) in kinds.as_flattened() {
                    // With ones on the diagonal, large values beside it would overflow the solution.
                    let a = a.map(|&value| {
                        if diagonal == Diagonal::Unit && value.norm() > 1.0 {
                            Wide::ONE
                        } else {
                            value
                        }
                    });
                    let solver = sparse
                        .triangular(&upload::<Csr, T, I>(sparse, &a), triangle, diagonal)
                        .unwrap();
                    let (what, exact) = (
                        format!("{triangle:?} {diagonal:?} {size}"),
                        part(&a, triangle, diagonal),
                    );
                    let solve = |b: &Matrix<T>, x: &mut Matrix<T>| {
                        solver.solve(b.as_view().column(0)?, x.as_view_mut().column(0)?)
                    };
                    assert_solves(&what, (sparse, &mut draw), &[&exact], VECTOR, solve);
                    for sides in sides.by_ref().take(2) {
                        assert_solves(&what, (sparse, &mut draw), &[&exact], sides, |b, x| {
                            solver.solve_matrix(b, x)
                        });
                    }
                }
            }
            let a = ill_conditioned::<T>(&mut draw, 9, false);
            let exact = part(&a, Triangle::Upper, Diagonal::Stored);
            each_view::<T, I>(sparse, &a, |what, view| {
                let solver = sparse
                    .triangular(view, Triangle::Upper, Diagonal::Stored)
                    .unwrap();
                assert_solves(what, (sparse, &mut draw), &[&exact], VECTOR, |b, x| {
                    solver.solve_matrix(b, x)
                });
            });
        }
    }

    pub(super) fn ilu0<T: Number, I: Index>(sparse: &RocSparse) {
        for mut draw in Draw::rounds() {
            for size in [0, 1, 20] {
                let a = ill_conditioned::<T>(&mut draw, size, false);
                let ilu = sparse.ilu0(&upload::<Csc, T, I>(sparse, &a)).unwrap();
                let both = download(ilu.factors());
                assert_eq!(both.structure_view(), a.structure_view());
                let (l, u) = (
                    part(&both, Triangle::Lower, Diagonal::Unit),
                    part(&both, Triangle::Upper, Diagonal::Stored),
                );
                assert_factors::<T>("ILU(0)", &a, &l, &u);
                let solve = |b: &Matrix<T>, x: &mut Matrix<T>| {
                    ilu.solve(b.as_view().column(0)?, x.as_view_mut().column(0)?)
                };
                assert_solves("ILU(0)", (sparse, &mut draw), &[&l, &u], VECTOR, solve);
                assert_solves(
                    "ILU(0)",
                    (sparse, &mut draw),
                    &[&l, &u],
                    SIDES[3],
                    |b, x| ilu.solve_matrix(b, x),
                );
            }
        }
    }

    pub(super) fn ic0<T: Number, I: Index>(sparse: &RocSparse) {
        for mut draw in Draw::rounds() {
            for size in [0, 1, 20] {
                let a = ill_conditioned::<T>(&mut draw, size, true);
                let ic = sparse.ic0(&upload::<Csr, T, I>(sparse, &a)).unwrap();
                let l = download(ic.factor());
                assert_eq!(
                    l.structure_view(),
                    part(&a, Triangle::Lower, Diagonal::Stored).structure_view()
                );
                assert_factors::<T>("IC(0)", &a, &l, &adjoint(&l));
                let solve = |b: &Matrix<T>, x: &mut Matrix<T>| {
                    ic.solve(b.as_view().column(0)?, x.as_view_mut().column(0)?)
                };
                assert_solves(
                    "IC(0)",
                    (sparse, &mut draw),
                    &[&l, &adjoint(&l)],
                    VECTOR,
                    solve,
                );
            }
        }
    }
}
