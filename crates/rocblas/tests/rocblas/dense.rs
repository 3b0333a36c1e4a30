//! The reference: textbook matrix arithmetic in `Complex<f64>`.

use std::ops::{Add, Index, Mul};

use rocblas::{DiagType, FillMode, Operation, SideMode};

use crate::number::Exact;

/// A matrix. A vector is one column.
#[derive(Debug, Clone)]
pub(crate) struct Dense {
    pub(crate) shape: [usize; 2],
    pub(crate) values: Vec<Exact>,
    /// For each value, the sum of the magnitudes of its terms, which bounds what rounding can do.
    /// It is NaN where a triangle's zero met an infinity or NaN, which BLAS may or may not multiply.
    pub(crate) magnitudes: Vec<f64>,
}

/// `a·b`. Real numbers stay real, though an infinity times an imaginary part of 0 is NaN.
fn product(a: Exact, b: Exact) -> Exact {
    if a.im == 0.0 && b.im == 0.0 {
        (a.re * b.re).into()
    } else {
        a * b
    }
}

pub(crate) fn cells([rows, cols]: [usize; 2]) -> impl Iterator<Item = (usize, usize)> {
    (0..cols).flat_map(move |j| (0..rows).map(move |i| (i, j)))
}

pub(crate) fn is_stored(uplo: FillMode, i: usize, j: usize) -> bool {
    if uplo == FillMode::Upper {
        i <= j
    } else {
        i >= j
    }
}

impl Dense {
    pub(crate) fn new(shape: [usize; 2], mut value: impl FnMut(usize, usize) -> Exact) -> Self {
        Self::of_sums(shape, |i, j| {
            let value = value(i, j);
            (value, value.l1_norm())
        })
    }

    fn of_sums(shape: [usize; 2], mut sum: impl FnMut(usize, usize) -> (Exact, f64)) -> Self {
        let (values, magnitudes) = cells(shape).map(|(i, j)| sum(i, j)).unzip();
        Self {
            shape,
            values,
            magnitudes,
        }
    }

    fn magnitude(&self, i: usize, j: usize) -> f64 {
        self.magnitudes[i + j * self.shape[0]]
    }

    pub(crate) fn op(&self, operation: Operation) -> Self {
        let [rows, cols] = self.shape;
        if operation == Operation::None {
            return self.clone();
        }
        Self::of_sums([cols, rows], |i, j| match operation {
            Operation::ConjugateTranspose => (self[(j, i)].conj(), self.magnitude(j, i)),
            _ => (self[(j, i)], self.magnitude(j, i)),
        })
    }

    /// This with each element times `factor(row, column)`.
    pub(crate) fn scaled(&self, factor: impl Fn(usize, usize) -> Exact) -> Self {
        Self::of_sums(self.shape, |i, j| {
            let factor = factor(i, j);
            (
                product(factor, self[(i, j)]),
                factor.l1_norm() * self.magnitude(i, j),
            )
        })
    }

    /// The symmetric or Hermitian matrix of which this holds one triangle.
    pub(crate) fn mirrored(&self, uplo: FillMode, mirror: Operation) -> Self {
        let other = self.op(mirror);
        Self::new(self.shape, |i, j| {
            if is_stored(uplo, i, j) {
                self[(i, j)]
            } else {
                other[(i, j)]
            }
        })
    }

    /// The triangular matrix that this holds.
    pub(crate) fn triangle(&self, uplo: FillMode, diag: DiagType) -> Self {
        Self::new(self.shape, |i, j| match is_stored(uplo, i, j) {
            true if i == j && diag == DiagType::Unit => Exact::ONE,
            true => self[(i, j)],
            false => Exact::ZERO,
        })
    }

    /// This as a factor of `other`, on `side`.
    pub(crate) fn beside(&self, side: SideMode, other: &Self) -> Self {
        if side == SideMode::Left {
            self * other
        } else {
            other * self
        }
    }

    /// The inverse of a triangular matrix, by substitution.
    pub(crate) fn inverse(&self) -> Self {
        let n = self.shape[0];
        if cells(self.shape).any(|(i, j)| i < j && self[(i, j)] != Exact::ZERO) {
            return self
                .op(Operation::Transpose)
                .inverse()
                .op(Operation::Transpose);
        }
        let mut inverse = Self::new(self.shape, |_, _| Exact::ZERO);
        for (i, j) in cells(self.shape).filter(|(i, j)| i >= j) {
            let known: Exact = (j..i).map(|k| self[(i, k)] * inverse[(k, j)]).sum();
            inverse.values[i + j * n] = (f64::from(i == j) - known) / self[(i, i)];
        }
        Self::new(self.shape, |i, j| inverse[(i, j)])
    }

    /// This times `factor`. As in BLAS, zero times anything is zero.
    pub(crate) fn times(&self, factor: Exact) -> Self {
        if factor == Exact::ZERO {
            Self::new(self.shape, |_, _| factor)
        } else {
            self.scaled(|_, _| factor)
        }
    }
}

impl Index<(usize, usize)> for Dense {
    type Output = Exact;

    fn index(&self, (i, j): (usize, usize)) -> &Exact {
        &self.values[i + j * self.shape[0]]
    }
}

impl Add for Dense {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        assert_eq!(self.shape, other.shape);
        Self::of_sums(self.shape, |i, j| {
            (
                self[(i, j)] + other[(i, j)],
                self.magnitude(i, j) + other.magnitude(i, j),
            )
        })
    }
}

impl Mul for &Dense {
    type Output = Dense;

    fn mul(self, other: Self) -> Dense {
        let ([m, k], [inner, n]) = (self.shape, other.shape);
        assert_eq!(k, inner);
        Dense::of_sums([m, n], |i, j| {
            let (mut sum, mut magnitude) = (Exact::ZERO, 0.0);
            for l in 0..k {
                let (left, right) = (i + l * m, l + j * k);
                let (a, b) = (self.values[left], other.values[right]);
                if a != Exact::ZERO && b != Exact::ZERO {
                    sum += product(a, b);
                }
                magnitude += self.magnitudes[left] * other.magnitudes[right];
            }
            (sum, magnitude)
        })
    }
}
