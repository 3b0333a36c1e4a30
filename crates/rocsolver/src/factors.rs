//! What the factorisations have in common.

use crate::operand::{Input, check_beside, check_output_beside, check_square};
use crate::own::Part;
use crate::{Matrix, MatrixLayout, MatrixViewMut, Order, Result, RocSolver, Scalar};

/// The determinants of a batch. Each field is a 1 × 1 matrix for each member, on the device.
#[derive(Debug)]
#[non_exhaustive]
#[doc(alias = "slogdet")]
pub struct Determinant<T: Scalar> {
    /// The determinant, which for a large matrix easily overflows or underflows.
    pub value: Matrix<T>,
    /// The determinant divided by its modulus, or 0.
    pub sign: Matrix<T>,
    /// The natural logarithm of its modulus.
    pub ln_abs: Matrix<T::Real>,
}

/// The factors of a batch, packed as LAPACK packs them.
#[derive(Debug)]
pub(crate) struct Factors<T> {
    pub(crate) solver: RocSolver,
    pub(crate) packed: Matrix<T>,
    /// That of the matrix which was factorised.
    pub(crate) order: Order,
}

impl<T: Scalar> Factors<T> {
    pub(crate) fn new(solver: &RocSolver, packed: Matrix<T>, source: MatrixLayout) -> Self {
        Self {
            solver: solver.clone(),
            packed,
            order: source.order(),
        }
    }

    pub(crate) fn shape(&self) -> [usize; 2] {
        self.packed.layout().shape()
    }

    pub(crate) fn count(&self) -> usize {
        self.packed.layout().batch_count()
    }

    pub(crate) fn check_square(&self) -> Result<usize> {
        check_square("factorised matrix", self.packed.layout())
    }

    /// A copy of the first `rows` and `cols`.
    pub(crate) fn extract(&self, part: Part, [rows, cols]: [usize; 2]) -> Result<Matrix<T>> {
        let block = self.packed.as_view().block(..rows, ..cols)?;
        self.solver.copy(Input::new(block), part, self.order)
    }

    /// Runs `substitute` on column-major parts of `b`, which have the order of the factors as their rows.
    pub(crate) fn solve_in_place(
        &self,
        b: MatrixViewMut<'_, T>,
        substitute: impl Fn(MatrixViewMut<'_, T>) -> Result<()>,
    ) -> Result<()> {
        check_output_beside(self.check_square()?, self.count(), b.layout())?;
        self.solver.update_columns(b, substitute)
    }

    /// The same on a copy of `b`.
    pub(crate) fn solve(
        &self,
        b: Input<'_, T>,
        substitute: impl Fn(MatrixViewMut<'_, T>) -> Result<()>,
    ) -> Result<Matrix<T>> {
        let count = check_beside(self.check_square()?, self.count(), b.layout())?;
        let mut x = self.solver.load_sides(b, count)?;
        self.solver.update_columns(x.as_view_mut(), substitute)?;
        self.solver.reorder(x, b.layout().order())
    }

    /// The same on the identity.
    pub(crate) fn inverse(
        &self,
        substitute: impl Fn(MatrixViewMut<'_, T>) -> Result<()>,
    ) -> Result<Matrix<T>> {
        let mut x = (self.solver).identity([self.check_square()?; 2], self.count())?;
        self.solver.update_columns(x.as_view_mut(), substitute)?;
        self.solver.reorder(x, self.order)
    }
}

/// For each member, the rows that the exchanges in `pivots` bring to the places `0..rows`.
pub(crate) fn permutations(pivots: &Matrix<i32>, rows: usize) -> Result<Vec<Vec<usize>>> {
    let (all, steps) = (pivots.to_host()?, pivots.layout().rows());
    let permutation = |member| {
        let mut sources: Vec<_> = (0..rows).collect();
        for (row, &pivot) in all[member * steps..][..steps].iter().enumerate() {
            sources.swap(row, pivot as usize - 1);
        }
        sources
    };
    Ok((0..pivots.layout().batch_count())
        .map(permutation)
        .collect())
}

/// Defines the solves of a type with a field `factors`, and a method `substitute` as [`Factors::solve`] takes it.
/// The arguments are LAPACK's names for the solve and the inverse.
macro_rules! solving_methods {
    ($solve:literal, $inverse:literal) => {
        /// The `X` for which `A·X = B`, in the order of `b`. If either side is one matrix, it serves the whole
        /// of the other's batch. This does not wait, so it can be captured.
        #[doc(alias = $solve)]
        pub fn solve<'a>(&self, b: impl Into<$crate::MatrixInput<'a, T>>) -> Result<Matrix<T>> {
            (self.factors).solve($crate::operand::Input::new(b), |b| self.substitute(b))
        }

        /// Replaces `b` with what [`solve`](Self::solve) returns. If it is column-major, nothing is copied.
        pub fn solve_in_place<'a>(&self, b: impl Into<MatrixViewMut<'a, T>>) -> Result<()> {
            (self.factors).solve_in_place(b.into(), |b| self.substitute(b))
        }

        /// `A⁻¹`. To apply that, [`solve`](Self::solve) is faster and more accurate.
        #[doc(alias = $inverse)]
        pub fn inverse(&self) -> Result<Matrix<T>> {
            self.factors.inverse(|b| self.substitute(b))
        }
    };
}

pub(crate) use solving_methods;
