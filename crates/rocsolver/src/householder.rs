//! Unitary matrices that are stored as a product of reflections.

use crate::operand::{Input, UNBLOCKED_COLUMNS, zeros};
use crate::own::{self, Part};
use crate::{
    Matrix, MatrixView, MatrixViewMut, Operation, Order, Result, RocSolver, Scalar, routines,
};

/// How much of a unitary factor is wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Basis {
    /// As many vectors as the matrix has rows or columns, whichever is less. They suffice to rebuild it.
    #[doc(alias = "economy", alias = "reduced")]
    Thin,
    /// The whole square matrix.
    Full,
}

/// `Q`, as LAPACK stores it.
#[derive(Clone, Copy)]
pub(crate) struct Reflections<'a, T> {
    solver: &'a RocSolver,
    /// One below the diagonal of each column. They are column-major, and no more than their rows.
    vectors: MatrixView<'a, T>,
    tau: MatrixView<'a, T>,
}

impl<'a, T: Scalar> Reflections<'a, T> {
    /// The first `count` reflections in `packed` and `tau`, which are equal batches of sizes that were checked.
    pub(crate) fn new(
        solver: &'a RocSolver,
        packed: &'a Matrix<T>,
        tau: &'a Matrix<T>,
        count: usize,
    ) -> Result<Self> {
        let layout = packed.layout();
        assert!(count <= layout.rows() && layout.batch_count() == tau.layout().batch_count());
        Ok(Self {
            solver,
            vectors: packed.as_view().block(.., ..count)?,
            tau: tau.as_view().block(..count, ..)?,
        })
    }

    /// rocSOLVER takes one matrix at a time, which pays only if that is large or alone.
    fn suits_rocsolver(self, members: usize) -> bool {
        members == 1 || self.vectors.layout().cols() > 2 * UNBLOCKED_COLUMNS
    }

    /// `C ← Q·C`, or `Qᴴ·C`. There must be one `Q`, or one for each `C`.
    pub(crate) fn apply(self, is_adjoint: bool, c: MatrixViewMut<'_, T>) -> Result<()> {
        let (solver, layout, count) =
            (self.solver, self.vectors.layout(), c.layout().batch_count());
        let [m, k] = layout.shape();
        assert!(c.layout().rows() == m && [1, count].contains(&layout.batch_count()));
        if k == 0 {
            return Ok(());
        }
        let op = match is_adjoint {
            true => routines::operation::<T>(Operation::ConjugateTranspose),
            false => routines::operation::<T>(Operation::None),
        };
        solver.update_columns(c, |c| {
            if !self.suits_rocsolver(count) {
                // SAFETY: the shapes were checked above, and by `new`.
                return unsafe {
                    own::reflect(&solver.stream(), self.vectors, self.tau, is_adjoint, c)
                };
            }
            let (mut vectors, mut tau) = (self.copy(self.vectors)?, self.copy(self.tau)?);
            let (n, operands) = (
                c.layout().cols(),
                (vectors.as_view_mut(), tau.as_view_mut(), c),
            );
            (solver.call(count).one_by_one()).run(operands, |h, (a, tau, c), _| {
                // SAFETY: the shapes were checked above, and by `new`.
                unsafe { routines::ormqr(h, op, m, n, k, a, tau, c) }
            })
        })
    }

    /// The first columns of `Q`, packed: one for each reflection, or all.
    pub(crate) fn expand(self, basis: Basis) -> Result<Matrix<T>> {
        let (solver, layout) = (self.solver, self.vectors.layout());
        let ([m, k], count) = (layout.shape(), layout.batch_count());
        let n = if basis == Basis::Thin { k } else { m };
        solver.check_size::<T>([m, n])?;
        if k == 0 || !self.suits_rocsolver(count) {
            let mut q = solver.identity([m, n], count)?;
            self.apply(false, q.as_view_mut())?;
            return Ok(q);
        }
        let stream = solver.stream();
        let (mut q, mut tau) = (zeros(&stream, [m, n], count)?, self.copy(self.tau)?);
        let start = q.as_view_mut().block(.., ..k)?;
        own::copy(&stream, Input::new(self.vectors), Part::ALL, start)?;
        let operands = (q.as_view_mut(), tau.as_view_mut());
        (solver.call(count).one_by_one()).run(operands, |h, (q, tau), _| {
            // SAFETY: `q` is packed and of a size that was checked, and `k ≤ n ≤ m`.
            unsafe { routines::orgqr(h, m, n, k, q, tau) }
        })?;
        Ok(q)
    }

    /// rocSOLVER writes to the reflections that it applies and then restores them, while other streams might read.
    fn copy(self, part: MatrixView<'_, T>) -> Result<Matrix<T>> {
        (self.solver).copy(Input::new(part), Part::ALL, Order::ColumnMajor)
    }
}
