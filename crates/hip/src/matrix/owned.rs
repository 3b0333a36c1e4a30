use bytemuck::Pod;

use super::{MatrixLayout, MatrixView, MatrixViewMut};
use crate::{Error, HipSlice, HipStream, Result};

/// A matrix, or a batch of them, that owns its buffer. A reference to it converts into a view.
///
/// ```
/// use hip::matrix::{Matrix, MatrixLayout};
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let mut matrix = Matrix::from_host(&stream, MatrixLayout::row_major(2, 2), &[1, 2, 3, 4])?;
/// stream.fill(&mut matrix.as_view_mut().row(1)?.into_data(), 0)?;
/// assert_eq!(matrix.to_host()?, [1, 2, 0, 0]);
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Debug)]
pub struct Matrix<T> {
    data: HipSlice<T>,
    layout: MatrixLayout,
}

impl<T: Pod> Matrix<T> {
    /// Uploads `values`, which are laid out as `layout`, padding included.
    ///
    /// # Errors
    ///
    /// If there are too few values or too many, the matrices of a batch overlap, or memory runs out.
    pub fn from_host(stream: &HipStream, layout: MatrixLayout, values: &[T]) -> Result<Self> {
        layout.check_output("matrix", values.len())?;
        let (given, most) = (values.len(), layout.padded_len());
        if given > most {
            return Err(Error::invalid(format!(
                "{given} values are too many for a matrix of {most}"
            )));
        }
        Self::from_buffer(stream.clone_htod(values)?, layout)
    }

    /// A matrix of zeros.
    ///
    /// # Errors
    ///
    /// If the layout is impossible, the matrices of a batch overlap, or memory runs out.
    pub fn zeros(stream: &HipStream, layout: MatrixLayout) -> Result<Self> {
        Self::from_buffer(
            stream.alloc_zeros(layout.extent().bytes("matrix", 1)?)?,
            layout,
        )
    }

    /// Waits for the work that writes the matrix, and returns its buffer's values, padding included.
    ///
    /// # Errors
    ///
    /// If the copy fails, or the buffer's stream is being captured.
    pub fn to_host(&self) -> Result<Vec<T>> {
        self.data.stream().clone_dtoh(&self.data)
    }
}

impl<T> Matrix<T> {
    /// Takes over `data`, whose start is laid out as `layout`.
    ///
    /// # Errors
    ///
    /// If the buffer [does not hold the layout, or its matrices overlap](MatrixLayout::check_output).
    pub fn from_buffer(data: HipSlice<T>, layout: MatrixLayout) -> Result<Self> {
        layout.check_output("matrix", data.len())?;
        Ok(Self { data, layout })
    }

    /// The buffer, padding included.
    pub fn into_data(self) -> HipSlice<T> {
        self.data
    }

    /// The shape and strides.
    pub fn layout(&self) -> MatrixLayout {
        self.layout
    }

    /// The whole matrix, for reading.
    pub fn as_view(&self) -> MatrixView<'_, T> {
        MatrixView {
            data: self.data.as_view(),
            layout: self.layout,
        }
    }

    /// The whole matrix, for writing.
    pub fn as_view_mut(&mut self) -> MatrixViewMut<'_, T> {
        MatrixViewMut {
            data: self.data.as_view_mut(),
            layout: self.layout,
        }
    }
}

impl<'a, T> From<&'a Matrix<T>> for MatrixView<'a, T> {
    fn from(matrix: &'a Matrix<T>) -> Self {
        matrix.as_view()
    }
}

impl<'a, T> From<&'a mut Matrix<T>> for MatrixViewMut<'a, T> {
    fn from(matrix: &'a mut Matrix<T>) -> Self {
        matrix.as_view_mut()
    }
}
