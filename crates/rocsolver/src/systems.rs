//! Linear systems that are solved once, so that no factorisation is kept.

use crate::operand::{Input, as_columns, check_beside, check_output_beside, check_square};
use crate::own::Part;
use crate::{
    FillMode, Matrix, MatrixInput, MatrixViewMut, Operation, Pending, Result, RocSolver, Scalar,
};

/// # Linear systems
///
/// If `a` or `b` is one matrix, it serves the whole of the other's batch. Members in errors are those of `a`.
impl RocSolver {
    /// The `X` for which `A·X = B`, by [LU](Self::lu).
    #[doc(alias("gesv", "gesv_strided_batched"))]
    pub fn solve<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixInput<'a, T>>,
        b: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Matrix<T>> {
        self.checked(|| self.queue_solve(a, b))
    }

    /// [`solve`](Self::solve) with no wait.
    pub fn queue_solve<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixInput<'a, T>>,
        b: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Pending<Matrix<T>>> {
        let (a, b) = check_system(a.into(), b.into())?;
        self.queue_lu(a)?.then(|lu, _| lu.solve(b))
    }

    /// Replaces `b` with what [`solve`](Self::solve) returns, and may overwrite `a`, also if that is singular.
    /// It is the fastest form: with `a` in either order and a column-major `b`, nothing is copied.
    pub fn solve_in_place<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixViewMut<'a, T>>,
        b: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        self.checked(|| self.queue_solve_in_place(a, b))
    }

    /// [`solve_in_place`](Self::solve_in_place) with no wait.
    pub fn queue_solve_in_place<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixViewMut<'a, T>>,
        b: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<Pending<()>> {
        let (a, b) = (a.into(), b.into());
        let n = check_square("matrix a", a.layout())?;
        check_output_beside(n, a.layout().batch_count(), b.layout())?;
        let stored = [
            (a.layout(), Operation::None),
            (a.layout().transposed(), Operation::Transpose),
        ];
        let usable = stored.into_iter().find_map(|(layout, op)| {
            let layout = as_columns::<T>(layout)?;
            let fits = self.check_size::<T>([layout.leading_dimension(), n]);
            fits.is_ok().then_some((layout, op))
        });
        let mut copy;
        let (mut a, op) = match usable {
            Some((layout, op)) => (MatrixViewMut::from_view(a.into_data(), layout)?, op),
            None => {
                copy = self.load(Input::new(a.as_view()), Part::ALL)?;
                (copy.as_view_mut(), Operation::None)
            }
        };
        // SAFETY: `a` is column-major and square, its size was checked, and so was `b` against it.
        unsafe {
            self.eliminate(a.reborrow(), true)?.then(|pivots, _| {
                self.update_columns(b, |b| self.substitute_lu(op, a.as_view(), &pivots, b))
            })
        }
    }

    /// The `X` for which `A·X = B`, by [Cholesky](Self::cholesky). Only this triangle of `a` is read.
    #[doc(alias("posv", "posv_strided_batched"))]
    pub fn solve_positive_definite<'a, T: Scalar>(
        &self,
        fill: FillMode,
        a: impl Into<MatrixInput<'a, T>>,
        b: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Matrix<T>> {
        self.checked(|| self.queue_solve_positive_definite(fill, a, b))
    }

    /// [`solve_positive_definite`](Self::solve_positive_definite) with no wait.
    pub fn queue_solve_positive_definite<'a, T: Scalar>(
        &self,
        fill: FillMode,
        a: impl Into<MatrixInput<'a, T>>,
        b: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Pending<Matrix<T>>> {
        let (a, b) = check_system(a.into(), b.into())?;
        (self.queue_cholesky(fill, a)?).then(|cholesky, _| cholesky.solve(b))
    }

    /// The `X` that minimises `‖A·X − B‖`, by [QR](Self::qr). If `A` is wide, the solution of least norm.
    ///
    /// `A` must have full rank, and is [`Singular`](crate::Error::Singular) otherwise. Then use its [SVD](Self::svd).
    ///
    /// ```
    /// # use rocsolver::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let solver = RocSolver::new(stream.clone())?;
    /// // The line nearest to (0, 1), (1, 2) and (2, 6).
    /// let a = Matrix::from_host(&stream, MatrixLayout::row_major(3, 2), &[1.0f32, 0.0, 1.0, 1.0, 1.0, 2.0])?;
    /// let b = Matrix::from_host(&stream, MatrixLayout::row_major(3, 1), &[1.0, 2.0, 6.0])?;
    /// let line = solver.least_squares(&a, &b)?.to_host()?;
    /// assert_eq!(format!("{:.3} + {:.3}·x", line[0], line[1]), "0.500 + 2.500·x");
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("gels", "gels_batched", "gels_strided_batched", "lstsq"))]
    pub fn least_squares<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixInput<'a, T>>,
        b: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Matrix<T>> {
        self.checked(|| self.queue_least_squares(a, b))
    }

    /// [`least_squares`](Self::least_squares) with no wait.
    pub fn queue_least_squares<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixInput<'a, T>>,
        b: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Pending<Matrix<T>>> {
        let (a, b) = (Input::new(a), Input::new(b));
        let [rows, cols] = a.layout().shape();
        check_beside(rows, a.layout().batch_count(), b.layout())?;
        let qr = self.queue_reflections(a.adjoint_if(rows < cols))?;
        qr.then(|qr, status| match rows < cols {
            true => qr.solve_least_norm(b, status),
            false => qr.solve_least_squares(b, status),
        })
    }
}

/// Refuses a system before its matrix is factorised.
fn check_system<'a, T: Scalar>(
    a: MatrixInput<'a, T>,
    b: MatrixInput<'a, T>,
) -> Result<(MatrixInput<'a, T>, MatrixInput<'a, T>)> {
    let [left, right] = [a, b].map(|matrix| Input::new(matrix).layout());
    check_beside(check_square("matrix a", left)?, left.batch_count(), right)?;
    Ok((a, b))
}
