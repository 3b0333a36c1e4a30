use crate::factors::{Factors, permutations, solving_methods};
use crate::operand::Input;
use crate::own::{self, Form, Part};
use crate::{
    Determinant, Matrix, MatrixInput, MatrixView, MatrixViewMut, Operation, Pending, Result,
    RocSolver, Scalar, routines,
};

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
