use crate::operand::{A, B, C, X, by_columns, check_len, check_shape};
use crate::options::Raw;
use crate::{MatrixInput, MatrixViewMut, Result, RocBlas, Scalar, SideMode, VectorView, result};

/// # Sums and scaling of matrices
impl RocBlas {
    /// `C ← α·A + β·B`.
    ///
    /// It is also how to change a matrix's order:
    ///
    /// ```
    /// # use rocblas::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let blas = RocBlas::new(stream.clone())?;
    /// let a = Matrix::from_host(&stream, MatrixLayout::row_major(2, 2), &[1.0f32, 2.0, 3.0, 4.0])?;
    /// let mut c = Matrix::zeros(&stream, MatrixLayout::column_major(2, 2))?;
    /// blas.add_matrices(1.0, &a, 0.0, &a, &mut c)?;
    /// assert_eq!(c.to_host()?, [1.0, 3.0, 2.0, 4.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias = "geam")]
    pub fn add_matrices<'a, T: Scalar>(
        &self,
        alpha: T,
        a: impl Into<MatrixInput<'a, T>>,
        beta: T,
        b: impl Into<MatrixInput<'a, T>>,
        c: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let (a, b, c) = (a.into(), b.into(), c.into());
        check_shape(A, a.layout(), c.layout().shape())?;
        check_shape(B, b.layout(), c.layout().shape())?;
        let ((c, flips), mut spare_a, mut spare_b) = (by_columns(c), None, None);
        let [m, n] = check_shape(C, c.layout(), c.layout().shape())?;
        if m == 0 || n == 0 {
            // Empty buffers may share an address, which rocBLAS would take for a sum in place.
            return Ok(());
        }
        let (a, op_a) = a.transposed_if(flips).with_operation(self, &mut spare_a)?;
        let (b, op_b) = b.transposed_if(flips).with_operation(self, &mut spare_b)?;
        let (op_a, op_b) = (op_a.raw(), op_b.raw());
        // SAFETY: all three are `m × n`, the inputs after their operations.
        self.call().run((a, b, c), |h, (a, b, c)| unsafe {
            result::geam(
                h, op_a, op_b, m, n, &alpha, a.ptr, a.step, &beta, b.ptr, b.step, c.ptr, c.step,
            )
        })
    }

    /// `C ← diag(x)·A`, which scales the rows, or from the right `C ← A·diag(x)`, which scales the columns.
    #[doc(alias = "dgmm")]
    pub fn diagonal_matmul<'a, T: Scalar>(
        &self,
        side: SideMode,
        x: impl Into<VectorView<'a, T>>,
        a: impl Into<MatrixInput<'a, T>>,
        c: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let (x, a, c) = (x.into(), a.into(), c.into());
        check_shape(A, a.layout(), c.layout().shape())?;
        check_len(X, x.len(), side.order(c.layout().shape()))?;
        let ((c, flips), mut spare) = (by_columns(c), None);
        let [m, n] = check_shape(C, c.layout(), c.layout().shape())?;
        let a = a.transposed_if(flips).plain(self, &mut spare)?;
        let side = side.flipped_if(flips).raw();
        // SAFETY: `a` and `c` are column-major and `m × n`, and `x` is as long as that side of them.
        self.call().run((a, x, c), |h, (a, x, c)| unsafe {
            result::dgmm(h, side, m, n, a.ptr, a.step, x.ptr, x.step, c.ptr, c.step)
        })
    }
}
