//! LU, Cholesky, LDLᵀ and triangular inverses.

use rocsolver::{FillMode, Operation, Triangular, adjoint};

use crate::host::Kind::{self, *};
use crate::host::{Host, Number, norm, real, rounded};
use crate::trial::{Trial, cases, download, like};

const REGULAR: &[Kind] = &[Random, IllConditioned, Scattered, Huge, Tiny];

/// Orders, with the kinds of a batch. They fall on both sides of each size at which the algorithm changes.
fn regular() -> Vec<(usize, &'static [Kind])> {
    cases(
        &[
            (0, &[Random, Random]),
            (1, REGULAR),
            (4, REGULAR),
            (7, REGULAR),
            (12, &[Scattered]),
            (35, &[Random, IllConditioned]),
            (40, &[IllConditioned]),
        ],
        &[
            (16, REGULAR),
            (65, REGULAR),
            (70, &[Scattered]),
            (200, &[Random]),
            (260, &[Random; 2]),
        ],
    )
}

fn permuted(a: &Host, rows: &[usize]) -> Host {
    Host::from_fn(a.nrows(), a.ncols(), |i, j| a[(rows[i], j)])
}

fn lu_rebuilds_any_shape<T: Number>(t: &mut Trial<T>) {
    let all = &[Random, Deficient, Zero, Scattered][..];
    let quick = [
        ([0, 3], all),
        ([3, 0], all),
        ([8, 5], all),
        ([5, 9], all),
        ([34, 37], &[Random]),
        ([37, 9], &[Random]),
    ];
    for (shape, kinds) in cases(&quick, &[([150, 70], all), ([70, 150], &[Random])]) {
        let batch = t.draw(kinds, shape);
        let a = t.upload(&batch);
        let pending = t.solver.queue_lu(&a).unwrap();
        let lu = pending.unchecked();
        let (l, u, p) = (
            like(&a, lu.l()),
            like(&a, lu.u()),
            lu.permutations().unwrap(),
        );
        for (i, a) in batch.iter().enumerate() {
            t.assert_near(&(&l[i] * &u[i]), &permuted(a, &p[i]), norm(a));
            let largest = l[i].iter().map(|it| it.norm()).fold(0.0, f64::max);
            let most = if T::IS_COMPLEX { 1.415 } else { 1.001 };
            assert!(largest <= most, "a multiplier is {largest}");
        }
    }
}

fn lu_solves<T: Number>(t: &mut Trial<T>) {
    for (n, kinds) in regular() {
        let (batch, sides) = (
            t.draw(kinds, [n, n]),
            t.draw(&vec![Random; kinds.len()], [n, 3]),
        );
        let (mut a, mut b) = (t.upload(&batch), t.upload(&sides));
        let lu = t.solver.lu(&a).unwrap();
        let x = like(&b, lu.solve(&b));
        let transposed = like(&b, lu.solve_with(Operation::Transpose, &b));
        let conjugated = like(&b, lu.solve_with(Operation::ConjugateTranspose, &b));
        let inverse = like(&a, lu.inverse());
        t.assert_determinants(&batch, lu.determinant().unwrap());
        t.solver.solve_in_place(&mut a, &mut b).unwrap();
        let in_place = download(&b);
        for (i, (a, b)) in batch.iter().zip(&sides).enumerate() {
            t.assert_solves(a, &x[i], b);
            t.assert_solves(a, &in_place[i], b);
            t.assert_solves(&a.transpose(), &transposed[i], b);
            t.assert_solves(&a.adjoint(), &conjugated[i], b);
            t.assert_inverts(a, &inverse[i]);
        }
    }
}

fn lu_without_pivoting_keeps_the_rows<T: Number>(t: &mut Trial<T>) {
    for n in cases(&[0, 1, 6], &[45, 130]) {
        let (batch, sides) = (
            t.draw_hermitian(&[Random, IllConditioned], n, true),
            t.draw(&[Random], [n, 2]),
        );
        let (a, b) = (t.upload(&batch), t.upload(&sides));
        let lu = t.solver.lu_without_pivoting(&a).unwrap();
        assert_eq!(lu.permutations().unwrap(), vec![Vec::from_iter(0..n); 2]);
        let (l, u, x) = (like(&a, lu.l()), like(&a, lu.u()), like(&b, lu.solve(&b)));
        for (i, a) in batch.iter().enumerate() {
            t.assert_near(&(&l[i] * &u[i]), a, norm(a));
            t.assert_solves(a, &x[i], &sides[0]);
        }
    }
}

fn one_matrix_serves_a_batch<T: Number>(t: &mut Trial<T>) {
    let (one, sides) = (
        t.draw_hermitian(&[Random], 5, true),
        t.draw(&[Random; 3], [2, 5]),
    );
    let (a, b, solver) = (t.upload(&one), t.upload(&sides), &t.solver);
    let ldl = solver.hermitian_ldl(FillMode::Upper, &a).unwrap();
    for x in [
        solver.solve(adjoint(&a), adjoint(&b)),
        solver.solve_positive_definite(FillMode::Lower, &a, adjoint(&b)),
        solver.least_squares(&a, adjoint(&b)),
        ldl.solve(adjoint(&b)),
    ] {
        let x = download(&x.unwrap());
        assert_eq!(x.len(), 3);
        for (x, b) in x.iter().zip(&sides) {
            t.assert_solves(&one[0], x, &b.adjoint());
        }
    }
}

fn cholesky_solves<T: Number>(t: &mut Trial<T>) {
    for (n, kinds) in [regular(), vec![(70, &[IllConditioned])]].concat() {
        let (batch, sides) = (
            t.draw_hermitian(kinds, n, true),
            t.draw(&vec![Random; kinds.len()], [n, 2]),
        );
        let fill = t.fill();
        let (a, mut b) = (t.upload_triangle(fill, &batch), t.upload(&sides));
        let cholesky = t.solver.cholesky(fill, &a).unwrap();
        let (l, inverse) = (like(&a, cholesky.l()), like(&a, cholesky.inverse()));
        t.assert_determinants(&batch, cholesky.determinant().unwrap());
        cholesky.solve_in_place(&mut b).unwrap();
        for (i, (a, x)) in batch.iter().zip(download(&b)).enumerate() {
            assert_eq!(l[i], l[i].lower_triangle());
            t.assert_near(&(&l[i] * l[i].adjoint()), a, norm(a));
            t.assert_solves(a, &x, &sides[i]);
            t.assert_inverts(a, &inverse[i]);
        }
    }
}

fn ldl_solves<T: Number>(t: &mut Trial<T>) {
    for (index, (n, kinds)) in regular().into_iter().enumerate() {
        let is_hermitian = index % 2 == 1;
        let mirror = |a: &Host| {
            if is_hermitian {
                a.adjoint()
            } else {
                a.transpose()
            }
        };
        let mut batch = t.draw_hermitian(kinds, n, false);
        for (a, kind) in batch.iter_mut().zip(kinds) {
            if *kind == Scattered {
                // With nothing on the diagonal, the first pivot is a block.
                *a = t.draw_hermitian(&[Random], n, false).remove(0);
                a.fill_diagonal(real(f64::from(n == 1)));
            }
            if !is_hermitian && *kind != IllConditioned {
                a.fill_upper_triangle_with_lower_triangle();
            } else if !is_hermitian {
                let half = t.draw(&[Random], [n, n]).remove(0).qr().q();
                let values = Host::from_diagonal(&a.clone().symmetric_eigenvalues().map(real));
                *a = rounded::<T>(&half * values * half.transpose());
                a.fill_upper_triangle_with_lower_triangle();
            }
        }
        let (fill, sides) = (t.fill(), t.draw(&vec![Random; kinds.len()], [n, 2]));
        let (a, b) = (t.upload_triangle(fill, &batch), t.upload(&sides));
        let ldl = match is_hermitian {
            true => t.solver.hermitian_ldl(fill, &a).unwrap(),
            false => t.solver.symmetric_ldl(fill, &a).unwrap(),
        };
        let (l, d, p) = (
            like(&a, ldl.l()),
            like(&a, ldl.d()),
            ldl.permutations().unwrap(),
        );
        let (x, inverse) = (like(&b, ldl.solve(&b)), like(&a, ldl.inverse()));
        t.assert_determinants(&batch, ldl.determinant().unwrap());
        for (i, a) in batch.iter().enumerate() {
            let exchanged = permuted(&permuted(a, &p[i]).transpose(), &p[i]).transpose();
            t.assert_near(&(&l[i] * &d[i] * mirror(&l[i])), &exchanged, norm(a));
            t.assert_solves(a, &x[i], &sides[i]);
            t.assert_inverts(a, &inverse[i]);
        }
    }
}

fn triangles_are_inverted<T: Number>(t: &mut Trial<T>) {
    for (index, (n, kinds)) in regular().into_iter().enumerate() {
        let (fill, is_unit) = (t.fill(), index % 3 == 2);
        let triangle = |a: Host| {
            // The factor of a QR is as well conditioned as its matrix, which a random triangle is not.
            let size = norm(&a);
            let mut r = if a.is_empty() {
                a
            } else {
                a.unscale(size).qr().r().scale(size)
            };
            if is_unit {
                r = r.unscale(size);
            }
            rounded::<T>(if fill == FillMode::Lower {
                r.adjoint()
            } else {
                r
            })
        };
        let mut batch: Vec<_> = t.draw(kinds, [n, n]).into_iter().map(triangle).collect();
        let a = t.upload_triangle(fill, &batch);
        let mut triangular = Triangular::new(fill, &a);
        if is_unit {
            triangular = triangular.with_unit_diagonal();
            batch.iter_mut().for_each(|a| a.fill_diagonal(real(1.0)));
        }
        for (a, inverse) in batch
            .iter()
            .zip(like(&a, t.solver.triangular_inverse(triangular)))
        {
            t.assert_inverts(a, &inverse);
        }
    }
}

for_each_type!(
    lu_rebuilds_any_shape,
    lu_solves,
    lu_without_pivoting_keeps_the_rows,
    one_matrix_serves_a_batch,
    cholesky_solves,
    ldl_solves,
    triangles_are_inverted,
);

#[test]
fn matrices_from_anywhere_are_stacked() {
    let mut t = Trial::<f32>::new();
    let batch = t.draw(&[Random; 3], [3, 2]);
    let (first, rest) = (t.upload(&batch[..1]), t.upload(&batch[1..]));
    assert_eq!(like(&first, t.solver.stack([&first, &rest])), batch);
}
