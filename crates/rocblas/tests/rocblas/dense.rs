//! The reference: textbook matrix arithmetic in `Complex<f64>`.

use std::ops::{Add, Index, Mul};

use rocblas::{DiagType, FillMode, Operation, SideMode};

use crate::number::Exact;

/// A matrix. A vector is one column.
#[derive(Debug, Clone)]
pub(crate) struct Dense {
    pub(crate) shape: [usize; 2],
    pub(crate) values: Vec<Exact>,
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
        Self {
            shape,
            values: cells(shape).map(|(i, j)| value(i, j)).collect(),
        }
    }

    pub(crate) fn op(&self, operation: Operation) -> Self {
        let [rows, cols] = self.shape;
        match operation {
            Operation::None => self.clone(),
            Operation::Transpose => Self::new([cols, rows], |i, j| self[(j, i)]),
            Operation::ConjugateTranspose => Self::new([cols, rows], |i, j| self[(j, i)].conj()),
        }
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
        inverse
    }

    /// This times `factor`. As in BLAS, zero times anything is zero.
    pub(crate) fn times(&self, factor: Exact) -> Self {
        Self::new(self.shape, |i, j| {
            if factor == Exact::ZERO {
                factor
            } else {
                factor * self[(i, j)]
            }
        })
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
        Self::new(self.shape, |i, j| self[(i, j)] + other[(i, j)])
    }
}

impl Mul for &Dense {
    type Output = Dense;

    fn mul(self, other: Self) -> Dense {
        let ([m, k], [inner, n]) = (self.shape, other.shape);
        assert_eq!(k, inner);
        Dense::new([m, n], |i, j| {
            (0..k).map(|l| self[(i, l)] * other[(l, j)]).sum()
        })
    }
}
