use crate::faults::{PADDING, is_padded};
use crate::operand::{A, X, Y, check_len, check_shape, check_vector, size};
use crate::options::{Mirror, Raw};
use crate::own::{self, Terms};
use crate::{
    FillMode, MatrixInput, Operation, Result, RocBlas, Scalar, Triangular, VectorView,
    VectorViewMut, result,
};

/// # A matrix and a vector
impl RocBlas {
    /// `y ← α·A·x + β·y`. For a batch, give [`matmul_views`](Self::matmul_views) matrices of one column.
    ///
    /// ```
    /// # use rocblas::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let blas = RocBlas::new(stream.clone())?;
    /// let a = Matrix::from_host(&stream, MatrixLayout::row_major(2, 2), &[1.0f32, 2.0, 3.0, 4.0])?;
    /// let mut y = stream.alloc_zeros(2)?;
    /// blas.matvec(1.0, &a, a.as_view().column(0)?, 0.0, &mut y)?;
    /// assert_eq!(stream.clone_dtoh(&y)?, [7.0, 15.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias = "gemv")]
    pub fn matvec<'a, T: Scalar>(
        &self,
        alpha: T,
        a: impl Into<MatrixInput<'a, T>>,
        x: impl Into<VectorView<'a, T>>,
        beta: T,
        y: impl Into<VectorViewMut<'a, T>>,
    ) -> Result<()> {
        let a = a.into();
        check_shape(A, a.layout(), a.layout().shape())?;
        // SAFETY: there is one matrix, so no stride is taken.
        unsafe { self.matvec_batch(alpha, a, x.into(), beta, y.into(), [0; 2]) }
    }

    /// `y ← α·A·x + β·y` for a symmetric `A`, of which the triangle `fill` is read.
    #[doc(alias = "symv")]
    pub fn symmetric_matvec<'a, T: Scalar>(
        &self,
        fill: FillMode,
        alpha: T,
        a: impl Into<MatrixInput<'a, T>>,
        x: impl Into<VectorView<'a, T>>,
        beta: T,
        y: impl Into<VectorViewMut<'a, T>>,
    ) -> Result<()> {
        let a = Triangular::new(fill, a);
        self.mirrored_matvec(Mirror::Symmetric, [alpha, beta], a, x.into(), y.into())
    }

    /// `y ← α·A·x + β·y` for a Hermitian `A`, of which the triangle `fill` is read.
    #[doc(alias = "hemv")]
    pub fn hermitian_matvec<'a, T: Scalar>(
        &self,
        fill: FillMode,
        alpha: T,
        a: impl Into<MatrixInput<'a, T>>,
        x: impl Into<VectorView<'a, T>>,
        beta: T,
        y: impl Into<VectorViewMut<'a, T>>,
    ) -> Result<()> {
        let a = Triangular::new(fill, a);
        self.mirrored_matvec(Mirror::Hermitian, [alpha, beta], a, x.into(), y.into())
    }

    /// `x ← A·x`.
    #[doc(alias = "trmv")]
    pub fn triangular_matvec<'a, T: Scalar>(
        &self,
        a: Triangular<'_, T>,
        x: impl Into<VectorViewMut<'a, T>>,
    ) -> Result<()> {
        self.apply_triangle(false, a, x.into())
    }

    /// `x ← A⁻¹·x`. A singular `A` gives infinities or NaN.
    #[doc(alias = "trsv")]
    pub fn triangular_solve_vector<'a, T: Scalar>(
        &self,
        a: Triangular<'_, T>,
        x: impl Into<VectorViewMut<'a, T>>,
    ) -> Result<()> {
        self.apply_triangle(true, a, x.into())
    }

    /// A product for each matrix of `a`. The first has `x` and `y`, and the others' lie `strides` apart.
    ///
    /// # Safety
    ///
    /// The buffers of `x` and `y` must hold all of those vectors, and those of `y` must not overlap.
    pub(crate) unsafe fn matvec_batch<T: Scalar>(
        &self,
        alpha: T,
        a: MatrixInput<'_, T>,
        x: VectorView<'_, T>,
        beta: T,
        y: VectorViewMut<'_, T>,
        strides: [usize; 2],
    ) -> Result<()> {
        let ([rows, terms], count) = (a.layout().shape(), a.layout().batch_count());
        check_vector(X, x, terms)?;
        check_len(Y, y.len(), rows)?;
        // With no terms, BLAS would not scale `y`.
        let is_right =
            |op: &Operation| terms > 0 && !(*op == Operation::None && is_padded::<T>(terms));
        let Some(op) = a.operation().filter(is_right) else {
            let all = Terms::Batch(count, strides);
            // SAFETY: the lengths fit the matrix, and the caller vouches for the batch.
            return unsafe { own::matvec(&self.stream(), [alpha, beta], a, x, y, all) };
        };
        let [m, n] = op.apply([rows, terms]);
        let (op, m, n, count) = (op.raw(), size(m)?, size(n)?, size(count)?);
        let [next_x, next_y] = strides.map(|stride| stride as i64);
        // SAFETY: `a` is stored as `m × n`, the lengths fit it, and the caller vouches for the batch.
        self.call().run((a, x, y), |h, (a, x, y)| unsafe {
            if count == 1 {
                return result::gemv(
                    h, op, m, n, &alpha, a.ptr, a.step, x.ptr, x.step, &beta, y.ptr, y.step,
                );
            }
            result::gemv_strided_batched(
                h, op, m, n, &alpha, a.ptr, a.step, a.stride, x.ptr, x.step, next_x, &beta, y.ptr,
                y.step, next_y, count,
            )
        })
    }

    fn mirrored_matvec<T: Scalar>(
        &self,
        mirror: Mirror,
        [alpha, beta]: [T; 2],
        a: Triangular<'_, T>,
        x: VectorView<'_, T>,
        mut y: VectorViewMut<'_, T>,
    ) -> Result<()> {
        let order = a.matrix.layout().rows();
        check_shape(A, a.matrix.layout(), [order; 2])?;
        check_vector(X, x, order)?;
        check_len(Y, y.len(), order)?;
        let a = a.mirrored_if(mirror, a.matrix.is_row_major());
        // rocBLAS takes as much of the matrix as it gets right, and our kernel the rest.
        let done = match a.matrix.changes_values() {
            true => 0,
            false if is_padded::<T>(order) => order - order % PADDING,
            false => order,
        };
        let routine = mirror.pick([result::symv, result::hemv]);
        let (uplo, n) = (a.fill.raw(), size(done)?);
        let leading = (a.matrix, x.slice(..done)?, y.reborrow().slice(..done)?);
        // SAFETY: the vectors have `n` elements, and `a` is column-major and at least `n × n`.
        self.call().run(leading, |h, (a, x, y)| unsafe {
            routine(
                h, uplo, n, &alpha, a.ptr, a.step, x.ptr, x.step, &beta, y.ptr, y.step,
            )
        })?;
        if done == order {
            return Ok(());
        }
        let lower = a.mirrored_if(mirror, a.fill == FillMode::Upper).matrix;
        let rest = Terms::Mirrored(mirror, done);
        // SAFETY: `lower` is one square matrix, whose order is the length of both vectors.
        unsafe { own::matvec(&self.stream(), [alpha, beta], lower, x, y, rest) }
    }

    fn apply_triangle<T: Scalar>(
        &self,
        solves: bool,
        a: Triangular<'_, T>,
        x: VectorViewMut<'_, T>,
    ) -> Result<()> {
        let [n, _] = check_shape(A, a.matrix.layout(), [x.len(); 2])?;
        let mut spare = None;
        let (a, op) = a.stored(self, &mut spare)?;
        let (uplo, op, diag) = (a.fill.raw(), op.raw(), a.diag.raw());
        let routine = if solves { result::trsv } else { result::trmv };
        // SAFETY: `a` is `n × n`, and `x` has `n` elements.
        self.call().run((a.matrix, x), |h, (a, x)| unsafe {
            routine(h, uplo, op, diag, n, a.ptr, a.step, x.ptr, x.step)
        })
    }
}
