use crate::factors::Factors;
use crate::householder::Reflections;
use crate::operand::{Input, vectors};
use crate::own::{Part, Scaling, Scope};
use crate::status::Status;
use crate::{Basis, FillMode, Matrix, MatrixInput, Pending, Result, RocSolver, Scalar, routines};

/// `A = Q·B·Pᴴ`, from [`RocSolver::bidiagonalize`]. `B` is real and square, and has two diagonals.
#[derive(Debug)]
pub struct Bidiagonal<T: Scalar> {
    /// Those of `A` if it is tall, and else of its adjoint.
    factors: Factors<T>,
    is_wide: bool,
    diagonal: Matrix<T::Real>,
    off_diagonal: Matrix<T::Real>,
    tau_left: Matrix<T>,
    tau_right: Matrix<T>,
}

/// # Bidiagonal form
impl RocSolver {
    /// Reduces any matrix to a bidiagonal one with the same singular values.
    #[doc(alias("gebrd", "gebrd_batched", "gebrd_strided_batched"))]
    pub fn bidiagonalize<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Bidiagonal<T>> {
        self.checked(|| self.queue_bidiagonalize(a))
    }

    /// [`bidiagonalize`](Self::bidiagonalize) with no wait.
    pub fn queue_bidiagonalize<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Pending<Bidiagonal<T>>> {
        let (a, stream) = (Input::new(a), self.stream());
        let is_wide = a.layout().rows() < a.layout().cols();
        let mut packed = self.load(a.adjoint_if(is_wide), Part::ALL)?;
        let ([m, n], count) = (packed.layout().shape(), packed.layout().batch_count());
        let mut status = Status::new(&stream, count)?;
        let scaling = Scaling::normalize(&stream, &mut packed, Scope::Matrix, &mut status)?;
        let (mut diagonal, mut beside) = (vectors(&stream, n, count)?, vectors(&stream, n, count)?);
        let (mut tau_left, mut tau_right) =
            (vectors(&stream, n, count)?, vectors(&stream, n, count)?);
        let operands = (
            packed.as_view_mut(),
            (diagonal.as_view_mut(), beside.as_view_mut()),
            (tau_left.as_view_mut(), tau_right.as_view_mut()),
        );
        (self.call(count)).run(operands, |h, (a, (d, e), (left, right)), count| {
            // SAFETY: `load` has checked the size of the packed matrix, and each vector has one for each column.
            unsafe { routines::gebrd(h, m, n, a, d, e, left, right, count) }
        })?;
        let beside = Input::new(beside.as_view().block(..n.saturating_sub(1), ..)?);
        let mut off_diagonal = self.load(beside, Part::ALL)?;
        scaling.restore(&stream, &mut diagonal, &mut status)?;
        scaling.restore(&stream, &mut off_diagonal, &mut status)?;
        Ok(status.with(Bidiagonal {
            factors: Factors::new(self, packed, a.layout()),
            is_wide,
            diagonal,
            off_diagonal,
            tau_left,
            tau_right,
        }))
    }
}

impl<T: Scalar> Bidiagonal<T> {
    /// The diagonal of `B`, as a column for each member.
    pub fn diagonal(&self) -> &Matrix<T::Real> {
        &self.diagonal
    }

    /// The other diagonal, which is one shorter, as a column for each member.
    pub fn off_diagonal(&self) -> &Matrix<T::Real> {
        &self.off_diagonal
    }

    /// Where that lies: below the diagonal if `A` is wide, and else above.
    pub fn fill(&self) -> FillMode {
        match self.is_wide {
            true => FillMode::Lower,
            false => FillMode::Upper,
        }
    }

    /// `Q`, which has orthonormal columns, one for each row of `B`.
    #[doc(alias("orgbr", "ungbr"))]
    pub fn q(&self) -> Result<Matrix<T>> {
        self.factor(!self.is_wide)
    }

    /// `P`, which has orthonormal columns, one for each column of `B`.
    pub fn p(&self) -> Result<Matrix<T>> {
        self.factor(self.is_wide)
    }

    /// The left or the right factor of the tall matrix.
    fn factor(&self, is_left: bool) -> Result<Matrix<T>> {
        let Factors { solver, packed, .. } = &self.factors;
        let n = packed.layout().cols();
        if is_left {
            let left = Reflections::new(solver, packed, &self.tau_left, n)?;
            return solver.reorder(left.expand(Basis::Thin)?, self.factors.order);
        }
        let mut right = solver.identity([n, n], self.factors.count())?;
        if n > 1 {
            // These reflections leave the first column alone, and are stored conjugated in the rows.
            let rows = packed.as_view().block(..n - 1, 1..)?;
            let columns = solver.load(Input::new(rows).adjoint_if(true), Part::ALL)?;
            Reflections::new(solver, &columns, &self.tau_right, n - 1)?
                .apply(false, right.as_view_mut().block(1.., 1..)?)?;
        }
        solver.reorder(right, self.factors.order)
    }
}
