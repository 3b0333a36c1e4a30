//! Where singular ends and ill-conditioned begins. Rounding leaves most of these matrices no pivot of zero.

use rand::RngExt;
use rocsolver::FillMode;

use crate::failures::failures;
use crate::host::{Host, Number, orthonormal, random, real, rounded};
use crate::trial::{Trial, cases};

/// Orders on both sides of that up to which one kernel judges all, and how many matrices to draw of each kind.
fn sizes() -> Vec<(usize, usize)> {
    cases(&[(3, 16), (8, 16), (33, 2)], &[(32, 8), (70, 4), (260, 1)])
}

/// The members of a Hermitian `batch` that each factorisation refuses.
fn refused<T: Number>(
    t: &mut Trial<T>,
    batch: &[Host],
    is_semidefinite: bool,
) -> Vec<(&'static str, Vec<usize>)> {
    let no_sides = t.upload(&[Host::zeros(batch[0].nrows(), 0)]);
    let (a, solver, lower) = (t.upload(batch), &t.solver, FillMode::Lower);
    let mut found = vec![
        ("LU", failures(solver.queue_lu(&a))),
        ("LDL", failures(solver.queue_hermitian_ldl(lower, &a))),
        ("QR", failures(solver.queue_least_squares(&a, &no_sides))),
    ];
    if is_semidefinite {
        found.push(("Cholesky", failures(solver.queue_cholesky(lower, &a))));
        found.push(("unpivoted", failures(solver.queue_lu_without_pivoting(&a))));
    }
    let members = |list: Vec<(_, usize, _)>| list.iter().map(|failure| failure.1).collect();
    (found.into_iter().map(|(name, list)| (name, members(list)))).collect()
}

/// That of a random connected graph with weights. It takes a constant vector to zero.
fn laplacian<T: Number>(t: &mut Trial<T>, n: usize, density: f64) -> Host {
    let mut a = Host::zeros(n, n);
    for (i, j) in (0..n).flat_map(|i| (0..i).map(move |j| (i, j))) {
        if i == j + 1 || t.rng.random_bool(density) {
            let weight = real(t.rng.random_range(0.1..1.0));
            (a[(i, j)], a[(j, i)]) = (-weight, -weight);
            (a[(i, i)], a[(j, j)]) = (a[(i, i)] + weight, a[(j, j)] + weight);
        }
    }
    rounded::<T>(a)
}

/// A Hermitian matrix whose eigenvalues are ±1, but for the last.
fn with_least_eigenvalue<T: Number>(
    t: &mut Trial<T>,
    n: usize,
    least: f64,
    is_semidefinite: bool,
) -> Host {
    let q = orthonormal::<T>(&mut t.rng, [n, n]);
    let values = Host::from_fn(n, n, |i, j| match i {
        _ if i != j => real(0.0),
        _ if i == n - 1 => real(least),
        _ if is_semidefinite || i % 2 == 0 => real(1.0),
        _ => real(-1.0),
    });
    let a = &q * values * q.adjoint();
    rounded::<T>((&a + a.adjoint()).scale(0.5))
}

/// A projection that takes a vector to zero whose last element is about `√ε`. So the leading square is nearly
/// singular too, and its errors can leave the last pivot large.
fn lopsided_projection<T: Number>(t: &mut Trial<T>, n: usize) -> Host {
    let mut vector = random::<T>(&mut t.rng, [n, 1]);
    let share = T::EPSILON.sqrt() * 10f64.powf(t.rng.random_range(-1.0..2.0));
    vector[(n - 1, 0)] = real(share * vector.norm());
    let vector = vector.normalize();
    let mut a = -&vector * vector.adjoint();
    // Subtracting from 1 would cancel.
    for k in 0..n {
        a[(k, k)] = real(vector.clone().remove_row(k).norm_squared());
    }
    rounded::<T>(a)
}

/// `a` with each row and its column in another unit, which rounds nothing.
fn in_other_units<T: Number>(t: &mut Trial<T>, a: &Host) -> Host {
    let unit = |_| 2f64.powi(t.rng.random_range(-12..=12));
    let units: Vec<_> = (0..a.nrows()).map(unit).collect();
    a.map_with_location(|i, j, value| value * units[i] * units[j])
}

fn a_rank_that_is_one_short_is_refused<T: Number>(t: &mut Trial<T>) {
    for (n, count) in sizes() {
        let (mut semidefinite, mut indefinite) = (Vec::new(), Vec::new());
        for _ in 0..count {
            let columns = random::<T>(&mut t.rng, [n, n - 1]);
            semidefinite.push(rounded::<T>(&columns * columns.adjoint()));
            semidefinite.extend([0.1, 1.0].map(|density| laplacian(t, n, density)));
            semidefinite.push(lopsided_projection(t, n));
            indefinite.push(with_least_eigenvalue(t, n, 0.0, false));
        }
        for (batch, is_semidefinite) in [(semidefinite, true), (indefinite, false)] {
            for (name, members) in refused(t, &batch, is_semidefinite) {
                assert_eq!(members, Vec::from_iter(0..batch.len()), "{name} of {n}");
            }
        }
    }
}

/// In a complete graph all elements round alike. Along a path whose weights halve down to `16·ε`, no pivot cancels much.
fn graphs_with_regular_weights_are_refused<T: Number>(t: &mut Trial<T>) {
    for n in cases(&[20, 70, 80], &Vec::from_iter((90..=300).step_by(30))) {
        let complete = Host::from_fn(n, n, |i, j| {
            real(if i == j { n as f64 - 1.0 } else { -1.0 })
        });
        let mut path = Host::zeros(n, n);
        for k in 1..n {
            let weight = real(0.5f64.powi(k as i32).max(16.0 * T::EPSILON));
            (path[(k, k - 1)], path[(k - 1, k)]) = (-weight, -weight);
            (path[(k, k)], path[(k - 1, k - 1)]) = (weight, path[(k - 1, k - 1)] + weight);
        }
        for (name, members) in refused(t, &[complete, rounded::<T>(path)], true) {
            assert_eq!(members, [0, 1], "{name} of {n}");
        }
    }
}

/// Two digits of a solution are left.
fn a_matrix_that_is_nearly_singular_is_taken<T: Number>(t: &mut Trial<T>) {
    for (n, count) in sizes() {
        for is_semidefinite in [true, false] {
            let draw = |_| with_least_eigenvalue(t, n, 200.0 * T::EPSILON, is_semidefinite);
            let batch: Vec<_> = (0..count).map(draw).collect();
            for (name, members) in refused(t, &batch, is_semidefinite) {
                assert_eq!(members, [], "{name} of {n}");
            }
        }
    }
}

fn units_do_not_change_the_verdict<T: Number>(t: &mut Trial<T>) {
    for (n, count) in sizes() {
        let draw = |member: usize| {
            let least = [0.0, 200.0 * T::EPSILON][member % 2];
            let a = with_least_eigenvalue(t, n, least, true);
            in_other_units(t, &a)
        };
        let batch: Vec<_> = (0..2 * count).map(draw).collect();
        let (a, singular) = (t.upload(&batch), Vec::from_iter((0..2 * count).step_by(2)));
        for found in [
            failures(t.solver.queue_cholesky(FillMode::Lower, &a)),
            failures(t.solver.queue_lu_without_pivoting(&a)),
        ] {
            let members: Vec<_> = found.iter().map(|failure| failure.1).collect();
            assert_eq!(members, singular, "of {n}");
        }
    }
}

for_each_type!(
    a_rank_that_is_one_short_is_refused,
    graphs_with_regular_weights_are_refused,
    a_matrix_that_is_nearly_singular_is_taken,
    units_do_not_change_the_verdict,
);
