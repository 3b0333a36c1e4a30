//! Matrices on the host, and the kinds of them that the tests draw.

use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand::rngs::StdRng;
use rocsolver::{Complex, Scalar};

pub(crate) type C64 = Complex<f64>;
pub(crate) type Host = DMatrix<C64>;

pub(crate) trait Widen: Scalar {
    fn wide(self) -> C64;
}

pub(crate) trait Number: Widen + Scalar<Real: Widen> {
    const EPSILON: f64;
    /// A factor whose square overflows, and whose inverse's square underflows.
    const HUGE: f64;

    fn narrow(value: C64) -> Self;
}

macro_rules! numbers {
    ($($real:ident: $huge:expr),*) => {$(
        impl Number for $real {
            const EPSILON: f64 = $real::EPSILON as f64;
            const HUGE: f64 = $huge;

            fn narrow(value: C64) -> Self {
                value.re as $real
            }
        }

        impl Widen for $real {
            fn wide(self) -> C64 {
                real(self.into())
            }
        }

        impl Number for Complex<$real> {
            const EPSILON: f64 = $real::EPSILON as f64;
            const HUGE: f64 = $huge;

            fn narrow(value: C64) -> Self {
                Self::new(value.re as $real, value.im as $real)
            }
        }

        impl Widen for Complex<$real> {
            fn wide(self) -> C64 {
                C64::new(self.re.into(), self.im.into())
            }
        }
    )*};
}

numbers!(f32: 1e25, f64: 1e180);

pub(crate) fn real(value: f64) -> C64 {
    C64::new(value, 0.0)
}

pub(crate) fn from_rows<const N: usize>(rows: &[[f64; N]]) -> Host {
    Host::from_fn(rows.len(), N, |i, j| real(rows[i][j]))
}

pub(crate) fn rounded<T: Number>(a: Host) -> Host {
    a.map(|value| T::narrow(value).wide())
}

/// The Frobenius norm, of elements of any size.
pub(crate) fn norm(a: &Host) -> f64 {
    a.iter().fold(0.0, |sum, value| value.norm().hypot(sum))
}

/// The matrix with the first column of `values` on its diagonal.
pub(crate) fn diagonal(values: &Host, [rows, cols]: [usize; 2]) -> Host {
    Host::from_fn(
        rows,
        cols,
        |i, j| if i == j { values[i] } else { real(0.0) },
    )
}

/// `values` as one column, from the least up.
pub(crate) fn sorted(values: &DVector<f64>) -> Host {
    let mut values = values.as_slice().to_vec();
    values.sort_by(f64::total_cmp);
    Host::from_iterator(values.len(), 1, values.into_iter().map(real))
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Random,
    /// Its condition number takes more than half of the digits.
    IllConditioned,
    /// Of half the rank.
    Deficient,
    /// A scaled permutation, so that one pivot alone will do at each step.
    Scattered,
    /// All elements equal.
    Constant,
    Zero,
    Huge,
    Tiny,
}

impl Kind {
    pub(crate) fn draw<T: Number>(self, rng: &mut StdRng, [rows, cols]: [usize; 2]) -> Host {
        let order = rows.min(cols);
        rounded::<T>(match self {
            Self::Random => random::<T>(rng, [rows, cols]),
            Self::IllConditioned | Self::Deficient => {
                let [u, v] = [rows, cols].map(|len| orthonormal::<T>(rng, [len, order]));
                u * self.spectrum::<T>(order) * v.adjoint()
            }
            Self::Scattered => {
                let mut a = diagonal(&random::<T>(rng, [order, 1]), [rows, cols]);
                (0..rows).for_each(|row| a.swap_rows(row, rng.random_range(row..rows)));
                a
            }
            Self::Constant => Host::repeat(rows, cols, random::<T>(rng, [1, 1])[0]),
            Self::Zero => Host::zeros(rows, cols),
            Self::Huge => random::<T>(rng, [rows, cols]).scale(T::HUGE),
            Self::Tiny => random::<T>(rng, [rows, cols]).unscale(T::HUGE),
        })
    }

    /// A Hermitian matrix, whose eigenvalues have both signs unless it `is_definite`.
    pub(crate) fn draw_hermitian<T: Number>(
        self,
        rng: &mut StdRng,
        n: usize,
        is_definite: bool,
    ) -> Host {
        let a = if is_definite || matches!(self, Self::IllConditioned | Self::Deficient) {
            let (q, mut values) = (orthonormal::<T>(rng, [n, n]), self.spectrum::<T>(n));
            for i in (0..n).step_by(2).filter(|_| !is_definite) {
                values[(i, i)] *= -1.0;
            }
            &q * values * q.adjoint()
        } else {
            self.draw::<T>(rng, [n, n])
        };
        rounded::<T>((&a + a.adjoint()).scale(0.5))
    }

    fn spectrum<T: Number>(self, order: usize) -> Host {
        let value = |i: usize| match self {
            Self::IllConditioned => T::EPSILON.powf(0.6 * i as f64 / (order.max(2) - 1) as f64),
            Self::Deficient => f64::from(i < order / 2),
            Self::Huge => T::HUGE / (1 + i) as f64,
            Self::Tiny => (1 + i) as f64 / T::HUGE,
            _ => (1 + i) as f64,
        };
        diagonal(&Host::from_fn(order, 1, |i, _| real(value(i))), [order; 2])
    }
}

pub(crate) fn random<T: Number>(rng: &mut StdRng, [rows, cols]: [usize; 2]) -> Host {
    let mut part = || rng.random_range(-1.0..1.0);
    rounded::<T>(Host::from_fn(rows, cols, |_, _| C64::new(part(), part())))
}

pub(crate) fn orthonormal<T: Number>(rng: &mut StdRng, shape: [usize; 2]) -> Host {
    let a = random::<T>(rng, shape);
    if a.is_empty() { a } else { a.qr().q() }
}
