//! QR, least squares and the bidiagonal form.

use rocsolver::{Basis, FillMode, Operation};

use crate::host::Kind::{self, *};
use crate::host::{Host, Number, diagonal, norm, rounded};
use crate::trial::{Trial, cases, download, like};

pub(crate) const ANY: &[Kind] = &[
    Random,
    IllConditioned,
    Deficient,
    Constant,
    Zero,
    Huge,
    Tiny,
];

/// Shapes, with the kinds of a batch.
pub(crate) fn any_matrices() -> Vec<([usize; 2], &'static [Kind])> {
    cases(
        &[
            ([0, 2], &[Random; 2]),
            ([2, 0], &[Random]),
            ([1, 1], ANY),
            ([7, 6], ANY),
            ([4, 5], &[Deficient]),
            ([3, 18], &[Random, Constant]),
        ],
        &[
            ([24, 24], ANY),
            ([70, 90], &[IllConditioned]),
            ([140, 135], &[Random, Constant]),
        ],
    )
}

fn qr_rebuilds_any_matrix<T: Number>(t: &mut Trial<T>) {
    for (shape, kinds) in any_matrices() {
        let (batch, sides) = (t.draw(kinds, shape), t.draw(&[Random], [shape[0], 2]));
        let (a, b) = (t.upload(&batch), t.upload(&sides));
        let qr = t.solver.qr(&a).unwrap();
        for basis in [Basis::Thin, Basis::Full] {
            let (q, r) = (like(&a, qr.q(basis)), like(&a, qr.r(basis)));
            for (i, a) in batch.iter().enumerate() {
                t.assert_orthonormal(&q[i]);
                assert_eq!(r[i], r[i].upper_triangle());
                t.assert_near(&(&q[i] * &r[i]), a, norm(a));
            }
        }
        let [plain, transposed, conjugated] = [
            Operation::None,
            Operation::Transpose,
            Operation::ConjugateTranspose,
        ]
        .map(|op| like(&b, qr.apply_q(op, &b)));
        for (i, q) in like(&a, qr.q(Basis::Full)).into_iter().enumerate() {
            let b = &sides[0];
            t.assert_near(&plain[i], &(&q * b), norm(b));
            t.assert_near(&transposed[i], &(q.transpose() * b), norm(b));
            t.assert_near(&conjugated[i], &(q.adjoint() * b), norm(b));
        }
    }
}

fn qr_solves<T: Number>(t: &mut Trial<T>) {
    let all = &[Random, IllConditioned, Scattered, Huge, Tiny][..];
    for (n, kinds) in cases(
        &[(0, all), (1, all), (5, all)],
        &[(70, all), (140, &[Random])],
    ) {
        let (batch, sides) = (
            t.draw(kinds, [n, n]),
            t.draw(&vec![Random; kinds.len()], [n, 2]),
        );
        let (a, b) = (t.upload(&batch), t.upload(&sides));
        let qr = t.solver.qr(&a).unwrap();
        let (x, inverse) = (like(&b, qr.solve(&b)), like(&a, qr.inverse()));
        t.assert_determinants(&batch, qr.determinant().unwrap());
        for (i, a) in batch.iter().enumerate() {
            t.assert_solves(a, &x[i], &sides[i]);
            t.assert_inverts(a, &inverse[i]);
        }
    }
}

fn least_squares_are_least<T: Number>(t: &mut Trial<T>) {
    let both = &[Random, IllConditioned][..];
    let quick = [
        ([0, 2], both),
        ([2, 0], both),
        ([20, 4], both),
        ([3, 7], both),
        ([4, 6], &[Random]),
        ([36, 34], &[IllConditioned]),
    ];
    for (shape @ [m, n], kinds) in cases(&quick, &[([300, 70], both), ([70, 100], both)]) {
        let (batch, sides) = (
            t.draw(kinds, shape),
            t.draw(&vec![Random; kinds.len()], [m, 2]),
        );
        let (a, b) = (t.upload(&batch), t.upload(&sides));
        let solutions = like(&b, t.solver.least_squares(&a, &b));
        for ((a, b), x) in batch.iter().zip(&sides).zip(solutions) {
            if m == 0 || n == 0 {
                assert_eq!(x, Host::zeros(n, 2));
            } else if m >= n {
                let scale = norm(a) * (norm(a) * norm(&x) + norm(b));
                t.assert_near(&(a.adjoint() * (a * &x)), &(a.adjoint() * b), scale);
            } else {
                t.assert_solves(a, &x, b);
                // The shortest solution lies in the span of the rows, which is known as well as they are conditioned.
                let (rows, r) = a.adjoint().qr().unpack();
                let condition = norm(&r) * norm(&r.try_inverse().unwrap());
                t.assert_near(&(&rows * (rows.adjoint() * &x)), &x, condition * norm(&x));
            }
        }
    }
}

fn the_scale_of_a_column_does_not_matter<T: Number>(t: &mut Trial<T>) {
    let (unit, b) = (
        t.draw(&[Random], [9, 3]).remove(0),
        t.draw(&[Random], [9, 1]),
    );
    let power = T::HUGE.log2().floor().exp2();
    let scales = Host::from_fn(3, 1, |i, _| [power, 1.0, 1.0 / power][i].into());
    let scales = diagonal(&scales, [3, 3]);
    let (a, side) = (t.upload(&[rounded::<T>(&unit * &scales)]), t.upload(&b));
    let x = like(&side, t.solver.least_squares(&a, &side)).remove(0);
    let expected = unit.svd(true, true).solve(&b[0], 0.0).unwrap();
    t.assert_near(&(scales * x), &expected, norm(&b[0]));
}

fn bidiagonal_forms_rebuild_any_matrix<T: Number>(t: &mut Trial<T>) {
    for (shape @ [m, n], kinds) in any_matrices() {
        let (batch, order) = (t.draw(kinds, shape), m.min(n));
        let a = t.upload(&batch);
        let form = t.solver.bidiagonalize(&a).unwrap();
        let (q, p) = (like(&a, form.q()), like(&a, form.p()));
        let (main, beside) = (download(form.diagonal()), download(form.off_diagonal()));
        for (i, a) in batch.iter().enumerate() {
            let mut b = diagonal(&main[i], [order; 2]);
            (1..order).for_each(|k| b[(k - 1, k)] = beside[i][k - 1]);
            if form.fill() == FillMode::Lower {
                b.transpose_mut();
            }
            t.assert_orthonormal(&q[i]);
            t.assert_orthonormal(&p[i]);
            t.assert_near(&(&q[i] * b * p[i].adjoint()), a, norm(a));
        }
    }
}

for_each_type!(
    qr_rebuilds_any_matrix,
    qr_solves,
    least_squares_are_least,
    the_scale_of_a_column_does_not_matter,
    bidiagonal_forms_rebuild_any_matrix,
);
