//! Values at the ends of a type's range, for the operations whose results lie well inside it.

use rocblas::*;

use crate::number::{Exact, Field, Number};
use crate::operand::is_close;
use crate::setup;
use crate::trial::slack;

/// Magnitudes whose squares overflow, whose squares underflow, and that are themselves subnormal.
fn scales<T: Number>() -> [f64; 5] {
    let [least, greatest] = T::LIMITS;
    [
        greatest / 1024.0,
        4.0 * greatest.sqrt(),
        least.sqrt() / 64.0,
        least,
        least / 64.0,
    ]
}

/// The norm from the host's form, the device's form, and a replay of that.
fn norms<T: Field>(blas: &RocBlas, values: &[T]) -> [T::Real; 3] {
    let stream = blas.stream();
    let spread = values.iter().flat_map(|&value| [T::poison(), value]);
    let x = stream.clone_htod(&Vec::from_iter(spread)).unwrap();
    let (x, cfg) = (
        x.slice(1..),
        Nrm2Config {
            n: values.len(),
            incx: 2,
        },
    );
    let mut results = stream.alloc_zeros(2).unwrap();
    let graph = stream.capture(|| blas.nrm2_into(cfg, &x, &mut results.slice_mut(1..)));
    graph.unwrap().launch().unwrap();
    blas.nrm2_into(cfg, &x, &mut results).unwrap();
    let results = stream.clone_dtoh(&results).unwrap();
    [blas.nrm2(cfg, &x).unwrap(), results[0], results[1]]
}

fn check_norms<T: Field>() {
    let (_, blas) = setup();
    let [least, greatest] = T::LIMITS;
    let wave = |scale: f64, n| (0..n).map(move |i| Exact::from_polar(scale, 0.5 + f64::from(i)));
    let mut vectors = Vec::new();
    for scale in scales::<T>() {
        vectors.extend([1, 2100].map(|n| Vec::from_iter(wave(scale, n))));
        vectors.push(wave(scale, 5).chain(wave(1.0, 5)).collect());
    }
    // Around these, a sum with scaling moves from one of its ranges to the next.
    for edge in [
        least.sqrt(),
        greatest.sqrt() / 2f64.powi(24),
        greatest.sqrt() / 2f64.powi(32),
    ] {
        vectors.push(wave(edge / 4.0, 9).chain(wave(edge * 4.0, 2)).collect());
    }
    for special in [0.0, greatest, f64::NEG_INFINITY, f64::NAN] {
        for other in [0.0, least, 1.0, greatest] {
            vectors.push(vec![other.into(), special.into()]);
        }
    }
    for vector in vectors {
        let values = Vec::from_iter(vector.into_iter().map(T::round));
        let parts = || {
            values
                .iter()
                .flat_map(|value| [value.exact().re, value.exact().im])
        };
        let largest = parts().map(f64::abs).fold(least, f64::max).min(greatest);
        let expected = largest
            * parts()
                .map(|part| (part / largest).powi(2))
                .sum::<f64>()
                .sqrt();
        for norm in norms(&blas, &values) {
            assert!(
                is_close(norm, expected.into(), slack::<T>(16), expected),
                "{norm:?} is not {expected:e}, for {} values from {:?}",
                values.len(),
                values[0]
            );
        }
    }
}

#[test]
fn a_norm_is_right_where_squares_overflow_or_underflow() {
    check_norms::<f32>();
    check_norms::<f64>();
    check_norms::<Complex<f32>>();
    check_norms::<Complex<f64>>();
}

/// Solves `s·A·x = s·b` for a large or small `s`, with each routine.
fn check_solves<T: Field>() {
    let (stream, blas) = setup();
    let (uplo, trans, diag) = (FillMode::Lower, Operation::None, DiagType::NonUnit);
    let diagonal = T::round(Exact::new(1.0, 0.5)).exact();
    for scale in &scales::<T>()[..4] {
        for n in [1, 5, 70, 130] {
            let a = (0..n * n).map(|i| T::round(diagonal * scale * f64::from(i % (n + 1) == 0)));
            let a = stream.clone_htod(&Vec::from_iter(a)).unwrap();
            let [mut x, mut left, mut right] = [n, 2 * n, 2 * n].map(|len| {
                stream
                    .clone_htod(&vec![T::round(diagonal * scale * 2.0); len])
                    .unwrap()
            });
            blas.trsv(
                TrsvConfig {
                    uplo,
                    trans,
                    diag,
                    n,
                    lda: n,
                    incx: 1,
                },
                &a,
                &mut x,
            )
            .unwrap();
            let (side, alpha) = (SideMode::Left, T::round(Exact::ONE));
            let cfg = TrsmConfig {
                side,
                uplo,
                trans,
                diag,
                m: n,
                n: 2,
                alpha,
                lda: n,
                ldb: n,
            };
            blas.trsm(cfg, &a, &mut left).unwrap();
            let cfg = TrsmConfig {
                side: SideMode::Right,
                m: 2,
                n,
                ldb: 2,
                ..cfg
            };
            blas.trsm(cfg, &a, &mut right).unwrap();
            for (name, solution) in [("trsv", x), ("left trsm", left), ("right trsm", right)] {
                for value in stream.clone_dtoh(&solution).unwrap() {
                    assert!(
                        is_close(value, 2.0.into(), slack::<T>(1), 2.0),
                        "{name} of order {n} at {scale:e} gave {value:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_solve_is_right_where_the_square_of_the_diagonal_is_out_of_range() {
    check_solves::<f32>();
    check_solves::<f64>();
    check_solves::<Complex<f32>>();
    check_solves::<Complex<f64>>();
}

/// With the NaN second, rocBLAS gives the last element, which is neither that nor the greatest.
#[test]
fn a_search_finds_the_first_nan_or_else_an_infinity() {
    let (stream, blas) = setup();
    let search = |values: &[f32]| {
        let (x, cfg) = (
            stream.clone_htod(values).unwrap(),
            IamaxConfig {
                n: values.len(),
                incx: 1,
            },
        );
        [blas.iamax(cfg, &x), blas.iamin(cfg, &x)].map(|found| found.unwrap().unwrap())
    };
    assert_eq!(search(&[1.0, f32::NAN, 3.0, 9.0, 4.0, 5.0, 6.0]), [1, 1]);
    assert_eq!(search(&[f32::INFINITY; 3]), [0, 0]);
    let mut long = vec![1.0; 5000];
    (long[4500], long[300], long[2100], long[2000]) = (f32::INFINITY, -f32::INFINITY, 0.0, -0.0);
    assert_eq!(search(&long), [300, 2000]);
    (long[4999], long[2500]) = (f32::NAN, f32::NAN);
    assert_eq!(search(&long), [2500, 2500]);
}
