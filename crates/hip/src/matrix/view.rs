use std::fmt;
use std::ops::RangeBounds;

use super::MatrixLayout;
use crate::{DevicePtr, HipView, Result};

/// A matrix, or a batch of them, that work may read. Its buffer is known to hold its layout.
pub struct MatrixView<'a, T> {
    pub(super) data: HipView<'a, T>,
    pub(super) layout: MatrixLayout,
}

impl<'a, T> MatrixView<'a, T> {
    /// The start of `buffer`, laid out as `layout`.
    ///
    /// # Errors
    ///
    /// If the buffer [does not hold the layout](MatrixLayout::check).
    #[inline]
    pub fn new(buffer: &'a impl DevicePtr<T>, layout: MatrixLayout) -> Result<Self> {
        Self::from_view(buffer.as_view(), layout)
    }

    /// Like [`new`](Self::new), for as long as `data` could live.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new).
    #[inline]
    pub fn from_view(data: HipView<'a, T>, layout: MatrixLayout) -> Result<Self> {
        layout.check("matrix", data.len())?;
        Ok(Self { data, layout })
    }

    /// The start of `buffer`, as one row after another.
    ///
    /// # Errors
    ///
    /// If the buffer is too short.
    #[inline]
    pub fn row_major(buffer: &'a impl DevicePtr<T>, rows: usize, cols: usize) -> Result<Self> {
        Self::new(buffer, MatrixLayout::row_major(rows, cols))
    }

    /// The start of `buffer`, as one column after another.
    ///
    /// # Errors
    ///
    /// If the buffer is too short.
    #[inline]
    pub fn column_major(buffer: &'a impl DevicePtr<T>, rows: usize, cols: usize) -> Result<Self> {
        Self::new(buffer, MatrixLayout::column_major(rows, cols))
    }

    /// The shape and strides.
    #[inline]
    pub fn layout(&self) -> MatrixLayout {
        self.layout
    }

    /// The buffer from the first element on, padding included.
    #[inline]
    pub fn data(&self) -> HipView<'a, T> {
        self.data
    }

    /// The transpose of each matrix.
    #[inline]
    #[must_use]
    pub fn transposed(self) -> Self {
        Self {
            data: self.data,
            layout: self.layout.transposed(),
        }
    }

    /// These rows and columns of each matrix.
    ///
    /// # Errors
    ///
    /// If a range is out of bounds.
    #[doc(alias = "submatrix")]
    pub fn block(
        self,
        rows: impl RangeBounds<usize>,
        cols: impl RangeBounds<usize>,
    ) -> Result<Self> {
        let (layout, elements) = self.layout.part(.., rows, cols)?;
        Ok(Self {
            data: self.data.slice(elements),
            layout,
        })
    }

    /// These matrices of the batch.
    ///
    /// # Errors
    ///
    /// If the range is out of bounds.
    pub fn batches(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let (layout, elements) = self.layout.part(range, .., ..)?;
        Ok(Self {
            data: self.data.slice(elements),
            layout,
        })
    }
}

impl<T> Clone for MatrixView<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for MatrixView<'_, T> {}

impl<T> fmt::Debug for MatrixView<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MatrixView")
            .field("data", &self.data)
            .field("layout", &self.layout)
            .finish()
    }
}
