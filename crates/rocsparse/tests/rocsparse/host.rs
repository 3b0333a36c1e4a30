//! Matrices on the host, in double precision, and how results are judged against them.

use ndarray::Array2;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rocsparse::{Complex, Element};
use sprs::{CsMat, TriMat};

pub(crate) type Wide = Complex<f64>;
pub(crate) type Host = CsMat<Wide>;

pub(crate) trait Number: Element {
    const EPSILON: f64;
    fn wide(self) -> Wide;
    fn narrow(value: Wide) -> Self;

    fn real(value: f64) -> Self {
        Self::narrow(value.into())
    }
}

macro_rules! numbers {
    ($($real:ident)*) => {$(
        impl Number for $real {
            const EPSILON: f64 = $real::EPSILON as f64;
            fn wide(self) -> Wide {
                f64::from(self).into()
            }
            fn narrow(value: Wide) -> Self {
                value.re as $real
            }
        }

        impl Number for Complex<$real> {
            const EPSILON: f64 = $real::EPSILON as f64;
            fn wide(self) -> Wide {
                Wide::new(self.re.into(), self.im.into())
            }
            fn narrow(value: Wide) -> Self {
                Self::new(value.re as $real, value.im as $real)
            }
        }
    )*};
}

numbers!(f32 f64);

/// Draws values that `T` holds exactly.
pub(crate) struct Draw(pub(crate) StdRng);

impl Draw {
    /// One for each round. `ROCSPARSE_TEST_ROUNDS` asks for more than one.
    pub(crate) fn rounds() -> impl Iterator<Item = Self> {
        let rounds = std::env::var("ROCSPARSE_TEST_ROUNDS").map_or(1, |text| text.parse().unwrap());
        (0..rounds).map(|seed| Self(StdRng::seed_from_u64(seed)))
    }

    /// A value whose size is within `decades` of 1.
    pub(crate) fn value<T: Number>(&mut self, decades: i32) -> Wide {
        let scale = 10f64.powi(self.0.random_range(-decades..=decades));
        let [re, im] = [(); 2].map(|()| self.0.random_range(-1.0..1.0) * scale);
        T::narrow(Wide::new(re, im)).wide()
    }

    pub(crate) fn dense<T: Number>(&mut self, rows: usize, cols: usize) -> Array2<Wide> {
        Array2::from_shape_simple_fn((rows, cols), || self.value::<T>(2))
    }

    /// A matrix whose values span twelve decades. Every fifth row is empty, so it lacks full rank.
    pub(crate) fn sparse<T: Number>(&mut self, [rows, cols]: [usize; 2], density: f64) -> Host {
        from_fn([rows, cols], |row, _| {
            (row % 5 != 3 && self.0.random_bool(density)).then(|| self.value::<T>(6))
        })
    }

    /// Matrices that are empty in each way, 1 × 1, tall, wide and square.
    pub(crate) fn assortment<T: Number>(&mut self) -> Vec<Host> {
        let kinds = [
            ([0, 0], 1.0),
            ([0, 4], 1.0),
            ([3, 0], 1.0),
            ([4, 6], 0.0),
            ([1, 1], 1.0),
            ([15, 6], 0.4),
            ([8, 40], 0.3),
            ([14, 14], 0.15),
        ];
        kinds
            .map(|(shape, density)| self.sparse::<T>(shape, density))
            .into()
    }
}

pub(crate) fn from_fn(
    [rows, cols]: [usize; 2],
    mut entry: impl FnMut(usize, usize) -> Option<Wide>,
) -> Host {
    let mut triplets = TriMat::new((rows, cols));
    for (row, col) in (0..rows).flat_map(|row| (0..cols).map(move |col| (row, col))) {
        entry(row, col).inspect(|&value| triplets.add_triplet(row, col, value));
    }
    triplets.to_csr()
}

pub(crate) fn adjoint(a: &Host) -> Host {
    a.transpose_view().to_csr().map(Wide::conj)
}

/// The magnitudes of the values, from which the bounds on rounding errors are computed.
pub(crate) fn sizes(a: &Host) -> Host {
    a.map(|value| value.norm().into())
}

pub(crate) fn dense_sizes(a: &Array2<Wide>) -> Array2<Wide> {
    a.mapv(|value| value.norm().into())
}

/// Checks that each element of `found` is that of `exact`, but for the rounding of a sum of this many `terms`
/// whose magnitudes add up to that of `size`.
#[track_caller]
pub(crate) fn assert_close<T: Number>(
    what: &str,
    found: &Array2<Wide>,
    exact: &Array2<Wide>,
    size: &Array2<Wide>,
    terms: usize,
) {
    assert_eq!(found.dim(), exact.dim(), "{what}");
    for (place, found) in found.indexed_iter() {
        let (exact, bound) = (
            exact[place],
            2.0 * (terms + 4) as f64 * T::EPSILON * size[place].norm(),
        );
        assert!(
            (found - exact).norm() <= bound,
            "{what}, {}: {found:e} at {place:?} is not within {bound:e} of {exact:e}",
            std::any::type_name::<T>()
        );
    }
}
