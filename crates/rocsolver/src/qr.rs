use rocblas::extension::{MOST_COLUMNS, has_short_grid};

use crate::factors::Factors;
use crate::householder::Reflections;
use crate::operand::{Input, check_beside, vectors, zeros};
use crate::own::{self, Form, Part, Scaling, Scope};
use crate::routines::{self, LEFT, NON_UNIT, UPPER};
use crate::status::Status;
use crate::triangular::Substitution;
use crate::{
    Basis, Determinant, Error, Matrix, MatrixInput, MatrixViewMut, Operation, Order, Pending,
    Result, RocSolver, Scalar,
};

/// `A = Q·R`, from [`RocSolver::qr`].
#[derive(Debug)]
pub struct Qr<T> {
    factors: Factors<T>,
    tau: Matrix<T>,
}

/// # QR
impl RocSolver {
    /// Factorises any matrix into a unitary and an upper triangular one, by Householder reflections. The
    /// rank matters only to [`Qr::solve`].
    #[doc(alias("geqrf", "geqrf_batched", "geqrf_strided_batched"))]
    pub fn qr<'a, T: Scalar>(&self, a: impl Into<MatrixInput<'a, T>>) -> Result<Qr<T>> {
        self.checked(|| self.queue_qr(a))
    }

    /// [`qr`](Self::qr) with no wait.
    pub fn queue_qr<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Pending<Qr<T>>> {
        self.queue_reflections(Input::new(a))
    }

    pub(crate) fn queue_reflections<T: Scalar>(&self, a: Input<'_, T>) -> Result<Pending<Qr<T>>> {
        let (stream, [m, n], count) = (self.stream(), a.layout().shape(), a.layout().batch_count());
        let mut packed = self.load(a, Part::ALL)?;
        let mut status = Status::new(&stream, count)?;
        let mut tau = vectors(&stream, m.min(n), count)?;
        let scaling = Scaling::normalize(&stream, &mut packed, Scope::Column, &mut status)?;
        // Columns beyond the reach of one matrix product are reflected afterwards.
        let is_too_wide = n > MOST_COLUMNS.max(m) && has_short_grid(self.blas());
        let width = if is_too_wide { m } else { n };
        let operands = (packed.as_view_mut(), tau.as_view_mut());
        self.call(count).run(operands, |h, (a, tau), count| {
            // SAFETY: `load` has checked the size of the packed matrix, and each reflection has a `tau`.
            unsafe { routines::geqrf(h, m, width, a, tau, count) }
        })?;
        if is_too_wide {
            let square = self.load(Input::new(packed.as_view().block(.., ..m)?), Part::ALL)?;
            let rest = packed.as_view_mut().block(.., m..)?;
            Reflections::new(self, &square, &tau, m)?.apply(true, rest)?;
        }
        scaling.restore(&stream, &mut packed, &mut status)?;
        let factors = Factors::new(self, packed, a.layout());
        Ok(status.with(Qr { factors, tau }))
    }
}

impl<T: Scalar> Qr<T> {
    /// `Q`, whose columns are orthonormal.
    #[doc(alias("orgqr", "ungqr"))]
    pub fn q(&self, basis: Basis) -> Result<Matrix<T>> {
        let q = self.reflections()?.expand(basis)?;
        self.factors.solver.reorder(q, self.factors.order)
    }

    /// `R`, with a row for each column of [that `Q`](Self::q).
    pub fn r(&self, basis: Basis) -> Result<Matrix<T>> {
        let [m, n] = self.factors.shape();
        let rows = if basis == Basis::Thin { m.min(n) } else { m };
        self.factors.extract(Part::UPPER, [rows, n])
    }

    /// `op(Q)·B` for the full `Q`, which is never formed. For `B·Q`, apply `Qᴴ` to [`adjoint(b)`](crate::adjoint),
    /// and take the adjoint of that.
    #[doc(alias("ormqr", "unmqr"))]
    pub fn apply_q<'a>(
        &self,
        op: Operation,
        b: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Matrix<T>> {
        let (solver, mut b) = (&self.factors.solver, Input::new(b));
        let count = check_beside(self.factors.shape()[0], self.factors.count(), b.layout())?;
        // `Qᵀ·B` is the conjugate of `Qᴴ` times the conjugate of `B`.
        let is_conjugated = T::IS_COMPLEX && op == Operation::Transpose;
        b.is_conjugated ^= is_conjugated;
        let mut product = solver.load_sides(b, count)?;
        (self.reflections()?).apply(op != Operation::None, product.as_view_mut())?;
        if !is_conjugated {
            return solver.reorder(product, b.layout().order());
        }
        let conjugate = Input::new(&product).adjoint_if(true).transposed();
        solver.copy(conjugate, Part::ALL, b.layout().order())
    }

    /// The `X` that minimises `‖A·X − B‖`, in the order of `b`. `A` must not be wide, and is
    /// [`Singular`](Error::Singular) unless its columns are independent.
    pub fn solve<'a>(&self, b: impl Into<MatrixInput<'a, T>>) -> Result<Matrix<T>> {
        self.factors.solver.checked(|| self.queue_solve(b))
    }

    /// [`solve`](Self::solve) with no wait.
    pub fn queue_solve<'a>(&self, b: impl Into<MatrixInput<'a, T>>) -> Result<Pending<Matrix<T>>> {
        let mut status = Status::new(&self.factors.solver.stream(), self.factors.count())?;
        let x = self.solve_least_squares(Input::new(b), &mut status)?;
        Ok(status.with(x))
    }

    /// `A⁻¹`, or for a tall matrix of full rank its pseudo-inverse.
    pub fn inverse(&self) -> Result<Matrix<T>> {
        self.factors.solver.checked(|| self.queue_inverse())
    }

    /// [`inverse`](Self::inverse) with no wait.
    pub fn queue_inverse(&self) -> Result<Pending<Matrix<T>>> {
        let solver = &self.factors.solver;
        let mut status = Status::new(&solver.stream(), self.factors.count())?;
        self.check_rank(&mut status)?;
        let q = self.reflections()?.expand(Basis::Thin)?;
        let mut x = solver.copy(
            Input::new(&q).adjoint_if(true),
            Part::ALL,
            Order::ColumnMajor,
        )?;
        self.divide_by_r(Operation::None, x.as_view_mut())?;
        Ok(status.with(solver.reorder(x, self.factors.order)?))
    }

    /// The determinant of a square `A`.
    pub fn determinant(&self) -> Result<Determinant<T>> {
        self.factors.check_square()?;
        let (stream, packed) = (self.factors.solver.stream(), &self.factors.packed);
        // SAFETY: the factors are square, and this is their `tau`.
        unsafe { own::determinant(&stream, packed, Form::Qr, None, Some(&self.tau)) }
    }

    pub(crate) fn solve_least_squares(
        &self,
        b: Input<'_, T>,
        status: &mut Status,
    ) -> Result<Matrix<T>> {
        let (solver, [m, n]) = (&self.factors.solver, self.factors.shape());
        let count = check_beside(m, self.factors.count(), b.layout())?;
        self.check_rank(status)?;
        let mut rotated = solver.load_sides(b, count)?;
        self.reflections()?.apply(true, rotated.as_view_mut())?;
        let top = Input::new(rotated.as_view().block(..n, ..)?);
        let mut x = solver.load_sides(top, count)?;
        self.divide_by_r(Operation::None, x.as_view_mut())?;
        solver.reorder(x, b.layout().order())
    }

    /// The shortest `X` for which `Aᴴ·X = B`.
    pub(crate) fn solve_least_norm(
        &self,
        b: Input<'_, T>,
        status: &mut Status,
    ) -> Result<Matrix<T>> {
        let (solver, [m, n]) = (&self.factors.solver, self.factors.shape());
        let (stream, count) = (
            solver.stream(),
            check_beside(n, self.factors.count(), b.layout())?,
        );
        self.check_rank(status)?;
        let mut x = zeros(&stream, [m, b.layout().cols()], count)?;
        let mut top = x.as_view_mut().block(..n, ..)?;
        own::copy(&stream, b, Part::ALL, top.reborrow())?;
        self.divide_by_r(Operation::ConjugateTranspose, top)?;
        self.reflections()?.apply(false, x.as_view_mut())?;
        solver.reorder(x, b.layout().order())
    }

    fn reflections(&self) -> Result<Reflections<'_, T>> {
        let Factors { solver, packed, .. } = &self.factors;
        Reflections::new(solver, packed, &self.tau, self.tau.layout().rows())
    }

    fn check_rank(&self, status: &mut Status) -> Result<()> {
        let [m, n] = self.factors.shape();
        if m < n {
            return Err(Error::invalid(format!(
                "the QR of a {m} × {n} matrix cannot solve, as that is wide; use `least_squares`"
            )));
        }
        let Factors { solver, packed, .. } = &self.factors;
        own::inspect(&solver.stream(), packed.as_view(), Form::Qr, status)
    }

    /// `B ← op(R)⁻¹·B`, where `b` has been checked against the thin `R`.
    fn divide_by_r(&self, op: Operation, b: MatrixViewMut<'_, T>) -> Result<()> {
        let (solver, n) = (&self.factors.solver, self.factors.shape()[1]);
        // Within a tall matrix, its columns may be too far apart for a matrix product.
        let r = Input::new(self.factors.packed.as_view().block(..n, ..)?);
        let r = solver.load(r, Part::UPPER)?;
        // SAFETY: `r` is packed and square, with the rows of `b`, and one matrix or as many.
        solver.update_columns(b, |b| unsafe {
            solver.substitute(Substitution(LEFT, UPPER, op, NON_UNIT), r.as_view(), b)
        })
    }
}
