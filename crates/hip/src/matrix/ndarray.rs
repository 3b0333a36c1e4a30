//! To and from the arrays of `ndarray`.

use bytemuck::Pod;
use ndarray::{Array2, ArrayView2};

use super::{Matrix, MatrixLayout, MatrixView, Order};
use crate::{Error, HipStream, Result};

impl<T: Pod> Matrix<T> {
    /// Uploads `array`, whatever its strides. The matrix is column-major if the array is, and otherwise
    /// row-major. It needs the feature `ndarray`.
    ///
    /// ```
    /// use hip::matrix::Matrix;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let array = ndarray::array![[1, 2, 3], [4, 5, 6]];
    /// let matrix = Matrix::from_ndarray(&stream, array.t())?;
    /// assert_eq!(matrix.as_view().block(1.., ..)?.to_ndarray()?, ndarray::array![[2, 5], [3, 6]]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If memory runs out.
    pub fn from_ndarray<'a>(
        stream: &HipStream,
        array: impl Into<ArrayView2<'a, T>>,
    ) -> Result<Self> {
        let array = array.into();
        let (rows, cols) = array.dim();
        let (order, by_lines) = match !array.is_standard_layout() && array.t().is_standard_layout()
        {
            true => (Order::ColumnMajor, array.t()),
            false => (Order::RowMajor, array.view()),
        };
        let layout = MatrixLayout::new(rows, cols, order);
        match by_lines.as_slice() {
            Some(values) => Self::from_host(stream, layout, values),
            None => Self::from_host(stream, layout, &Vec::from_iter(by_lines.iter().copied())),
        }
    }

    /// As [`MatrixView::to_ndarray`].
    ///
    /// # Errors
    ///
    /// If this is a batch, the copy fails, or the buffer's stream is being captured.
    pub fn to_ndarray(&self) -> Result<Array2<T>> {
        self.as_view().to_ndarray()
    }
}

impl<T: Pod> MatrixView<'_, T> {
    /// Waits for the work that writes the matrix, and downloads it. It needs the feature `ndarray`.
    ///
    /// # Errors
    ///
    /// If this is a batch, the copy fails, or the buffer's stream is being captured.
    pub fn to_ndarray(&self) -> Result<Array2<T>> {
        if self.layout.batch_count() != 1 {
            return Err(Error::invalid(
                "an array is one matrix: choose it with `batches`",
            ));
        }
        let data = self.data.slice(..self.layout.extent().bytes("matrix", 1)?);
        let (values, [down, across]) = (data.stream().clone_dtoh(&data)?, self.layout.strides());
        Ok(Array2::from_shape_fn(self.layout.shape(), |(row, col)| {
            values[row * down + col * across]
        }))
    }
}
