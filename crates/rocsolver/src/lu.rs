use rocblas::extension::{MOST_COLUMNS, has_short_grid};

use crate::factors::{Factors, permutations, solving_methods};
use crate::operand::{Input, uninitialized};
use crate::own::{self, Form, Part};
use crate::status::Status;
use crate::{
    Determinant, Matrix, MatrixInput, MatrixView, MatrixViewMut, Operation, Pending, Result,
    RocSolver, Scalar, faults, routines,
};

/// Beyond this many rows, a call for each member of a batch beats our kernel's one block for each.
const MOST_OWN_ROWS: usize = 256;

/// `P·A = L·U`, from [`RocSolver::lu`]. Only that of a square matrix can solve.
#[derive(Debug)]
pub struct Lu<T> {
    factors: Factors<T>,
    pivots: Matrix<i32>,
}

/// # LU
impl RocSolver {
    /// Factorises any matrix by Gaussian elimination, exchanging rows for stability.
    ///
    /// ```
    /// # use rocsolver::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let solver = RocSolver::new(stream.clone())?;
    /// let a = Matrix::from_host(&stream, MatrixLayout::row_major(2, 2), &[0.0f32, 2.0, 4.0, 1.0])?;
    /// let lu = solver.lu(&a)?;
    /// assert_eq!(lu.determinant()?.value.to_host()?, [-8.0]);
    /// assert_eq!(lu.inverse()?.to_host()?, [-0.125, 0.25, 0.5, 0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("getrf", "getrf_strided_batched", "partial_piv_lu"))]
    pub fn lu<'a, T: Scalar>(&self, a: impl Into<MatrixInput<'a, T>>) -> Result<Lu<T>> {
        self.checked(|| self.queue_lu(a))
    }

    /// [`lu`](Self::lu) with no wait. The factors of a singular matrix are right, and give its determinant.
    pub fn queue_lu<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Pending<Lu<T>>> {
        self.queue_elimination(Input::new(a), true)
    }

    /// Like [`lu`](Self::lu), with `P = I`. That is stable only for some matrices, such as diagonally dominant
    /// ones, and a zero pivot is [`Singular`](crate::Error::Singular) even if the matrix is not.
    #[doc(alias("getrf_npvt", "getrf_npvt_strided_batched"))]
    pub fn lu_without_pivoting<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Lu<T>> {
        self.checked(|| self.queue_lu_without_pivoting(a))
    }

    /// [`lu_without_pivoting`](Self::lu_without_pivoting) with no wait.
    pub fn queue_lu_without_pivoting<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Pending<Lu<T>>> {
        self.queue_elimination(Input::new(a), false)
    }

    fn queue_elimination<T: Scalar>(
        &self,
        a: Input<'_, T>,
        is_pivoted: bool,
    ) -> Result<Pending<Lu<T>>> {
        let mut packed = self.load(a, Part::ALL)?;
        // SAFETY: `load` has checked the size of the packed matrix.
        let pivots = unsafe { self.eliminate(packed.as_view_mut(), is_pivoted) }?;
        let factors = Factors::new(self, packed, a.layout());
        pivots.then(|pivots, _| Ok(Lu { factors, pivots }))
    }

    /// Replaces `a` with its factors, and returns the pivots.
    ///
    /// # Safety
    ///
    /// `a` must be column-major, and each matrix with its padding of a size that rocSOLVER can work on.
    pub(crate) unsafe fn eliminate<T: Scalar>(
        &self,
        mut a: MatrixViewMut<'_, T>,
        is_pivoted: bool,
    ) -> Result<Pending<Matrix<i32>>> {
        let (stream, [m, n], count) = (self.stream(), a.layout().shape(), a.layout().batch_count());
        let wave = self.context().properties().warp_size() as usize;
        let is_too_wide = n > MOST_COLUMNS && has_short_grid(self.blas());
        // Of such tall matrices only narrow ones get here, which the routine for one takes with no matrix product.
        let is_far = self.is_far::<T>([m, n]);
        let is_batched = count > 1 && !is_far && !faults::batch_spans_waves(m, wave);
        let races = match count {
            1 => faults::matrix_spans_waves([m, n], wave),
            _ => !is_batched && m <= MOST_OWN_ROWS,
        };
        // SAFETY: each branch writes every status, and a pivot for each step. Those are all that it has room for,
        // and the caller vouches for `a`.
        let (pivots, mut status) = unsafe {
            let mut pivots = uninitialized(&stream, [m.min(n), 1], count)?;
            let mut status = Status::uninitialized(&stream, count)?;
            let (call, a) = (self.call(count), a.reborrow());
            if m == 0 || n == 0 || is_too_wide || if is_pivoted { races } else { is_far } {
                own::lu(&stream, a, is_pivoted, &mut pivots, &mut status)?;
            } else if !is_pivoted {
                own::keep_rows(&stream, &mut pivots)?;
                call.run((a, status.as_info()), |h, (a, info), count| {
                    routines::getrf_npvt(h, m, n, a, info, count)
                })?;
            } else {
                let call = if is_batched { call } else { call.one_by_one() };
                let operands = (a, pivots.as_view_mut(), status.as_info());
                call.run(operands, |h, (a, pivots, info), count| match is_batched {
                    true => routines::getrf(h, m, n, a, pivots, info, count),
                    false => routines::getrf_one(h, m, n, a, pivots, info),
                })?;
            }
            (pivots, status)
        };
        own::inspect(&stream, a.as_view(), Form::Lu, &mut status)?;
        Ok(status.with(pivots))
    }

    /// `B ← op(A)⁻¹·B`.
    ///
    /// # Safety
    ///
    /// `factors` and `pivots` must be what [`eliminate`](Self::eliminate) made of one square matrix, or of as many
    /// as `b` has. `b` must be from [`update_columns`](Self::update_columns), with their order as its rows.
    pub(crate) unsafe fn substitute_lu<T: Scalar>(
        &self,
        op: Operation,
        factors: MatrixView<'_, T>,
        pivots: &Matrix<i32>,
        b: MatrixViewMut<'_, T>,
    ) -> Result<()> {
        let ([n, sides], op) = (b.layout().shape(), routines::operation::<T>(op));
        let call = self.call(b.layout().batch_count());
        // The routine for one matrix would pass a large one to rocBLAS's `trsm`, which may not conjugate.
        call.run((factors, pivots.as_view(), b), |h, (a, p, b), count| {
            // SAFETY: the caller's promise.
            unsafe { routines::getrs(h, op, n, sides, a, p, b, count) }
        })
    }
}

impl<T: Scalar> Lu<T> {
    solving_methods!("getrs", "getri");

    /// The `X` for which `op(A)·X = B`. Otherwise it is like [`solve`](Self::solve).
    #[doc(alias("getrs_strided_batched", "solve_transpose", "solve_adjoint"))]
    pub fn solve_with<'a>(
        &self,
        op: Operation,
        b: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Matrix<T>> {
        (self.factors).solve(Input::new(b), |b| self.substitute_with(op, b))
    }

    /// The determinant of `A`.
    pub fn determinant(&self) -> Result<Determinant<T>> {
        self.factors.check_square()?;
        let (stream, packed) = (self.factors.solver.stream(), &self.factors.packed);
        // SAFETY: the factors are square, and these are their pivots.
        unsafe { own::determinant(&stream, packed, Form::Lu, Some(&self.pivots), None) }
    }

    /// `L`, which has ones on its diagonal, and as many columns as `A` has rows or columns, whichever is less.
    pub fn l(&self) -> Result<Matrix<T>> {
        let [m, n] = self.factors.shape();
        self.factors.extract(Part::UNIT_LOWER, [m, m.min(n)])
    }

    /// `U`, which has a row for each column of `L`.
    pub fn u(&self) -> Result<Matrix<T>> {
        let [m, n] = self.factors.shape();
        self.factors.extract(Part::UPPER, [m.min(n), n])
    }

    /// Waits for `P`, as a list for each member: row `i` of `L·U` is row `list[i]` of `A`.
    #[doc(alias = "ipiv", alias = "pivots")]
    pub fn permutations(&self) -> Result<Vec<Vec<usize>>> {
        permutations(&self.pivots, self.factors.shape()[0])
    }

    fn substitute(&self, b: MatrixViewMut<'_, T>) -> Result<()> {
        self.substitute_with(Operation::None, b)
    }

    fn substitute_with(&self, op: Operation, b: MatrixViewMut<'_, T>) -> Result<()> {
        let Factors { solver, packed, .. } = &self.factors;
        // SAFETY: `Factors` has checked `b` against these factors, which `eliminate` made.
        unsafe { solver.substitute_lu(op, packed.as_view(), &self.pivots, b) }
    }
}
