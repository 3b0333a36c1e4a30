use std::fmt;
use std::ops::{Range, RangeBounds};

use super::{MatrixLayout, MatrixView};
use crate::{DevicePtrMut, HipViewMut, Result};

/// A matrix, or a batch of them, that work may write. Its buffer is known to hold its layout, and
/// no two of its elements share an address.
///
/// Calls take it by value, as they would `&mut [T]`. To use one twice,
/// [`reborrow`](Self::reborrow) it.
///
/// ```
/// use hip::matrix::{MatrixLayout, MatrixViewMut};
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let mut numbers = stream.alloc_zeros::<u32>(8)?;
/// let pair = MatrixLayout::row_major(2, 2).batched(2);
/// let mut matrices = MatrixViewMut::new(&mut numbers, pair)?;
/// stream.fill(&mut matrices.reborrow().batches(1..)?.block(..1, ..)?.into_data(), 7)?;
/// stream.fill(&mut matrices.batches(..1)?.transposed().block(..1, 1..)?.into_data(), 9)?;
/// assert_eq!(stream.clone_dtoh(&numbers)?, [0, 0, 9, 0, 7, 7, 0, 0]);
/// assert!(MatrixViewMut::new(&mut numbers, pair.with_batch_stride(3)).is_err());
/// # Ok::<(), hip::Error>(())
/// ```
pub struct MatrixViewMut<'a, T> {
    data: HipViewMut<'a, T>,
    layout: MatrixLayout,
}

impl<'a, T> MatrixViewMut<'a, T> {
    /// The start of `buffer`, laid out as `layout`.
    ///
    /// # Errors
    ///
    /// If the buffer [does not hold the layout, or its matrices overlap](MatrixLayout::check_output).
    #[inline]
    pub fn new(buffer: &'a mut impl DevicePtrMut<T>, layout: MatrixLayout) -> Result<Self> {
        Self::from_view(buffer.as_view_mut(), layout)
    }

    /// Like [`new`](Self::new), for as long as `data` could live.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new).
    #[inline]
    pub fn from_view(data: HipViewMut<'a, T>, layout: MatrixLayout) -> Result<Self> {
        layout.check_output("matrix", data.len())?;
        Ok(Self { data, layout })
    }

    /// The start of `buffer`, as one row after another.
    ///
    /// # Errors
    ///
    /// If the buffer is too short.
    #[inline]
    pub fn row_major(
        buffer: &'a mut impl DevicePtrMut<T>,
        rows: usize,
        cols: usize,
    ) -> Result<Self> {
        Self::new(buffer, MatrixLayout::row_major(rows, cols))
    }

    /// The start of `buffer`, as one column after another.
    ///
    /// # Errors
    ///
    /// If the buffer is too short.
    #[inline]
    pub fn column_major(
        buffer: &'a mut impl DevicePtrMut<T>,
        rows: usize,
        cols: usize,
    ) -> Result<Self> {
        Self::new(buffer, MatrixLayout::column_major(rows, cols))
    }

    /// The shape and strides.
    #[inline]
    pub fn layout(&self) -> MatrixLayout {
        self.layout
    }

    /// The buffer from the first element on, padding included.
    #[inline]
    pub fn into_data(self) -> HipViewMut<'a, T> {
        self.data
    }

    /// The same matrices, for reading.
    #[inline]
    pub fn as_view(&self) -> MatrixView<'_, T> {
        MatrixView {
            data: self.data.as_view(),
            layout: self.layout,
        }
    }

    /// The same matrices for a shorter time, after which this view can be used again.
    #[inline]
    pub fn reborrow(&mut self) -> MatrixViewMut<'_, T> {
        MatrixViewMut {
            data: self.data.as_view_mut(),
            layout: self.layout,
        }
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
        Ok(self.narrow(layout, elements))
    }

    /// These matrices of the batch.
    ///
    /// # Errors
    ///
    /// If the range is out of bounds.
    pub fn batches(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let (layout, elements) = self.layout.part(range, .., ..)?;
        Ok(self.narrow(layout, elements))
    }

    fn narrow(self, layout: MatrixLayout, elements: Range<usize>) -> Self {
        let data = self
            .data
            .into_slice(elements)
            .expect("a part lies within the checked whole");
        Self { data, layout }
    }
}

impl<'a, T> From<MatrixViewMut<'a, T>> for MatrixView<'a, T> {
    fn from(matrix: MatrixViewMut<'a, T>) -> Self {
        Self {
            data: matrix.data.into(),
            layout: matrix.layout,
        }
    }
}

impl<T> fmt::Debug for MatrixViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MatrixViewMut")
            .field("data", &self.data)
            .field("layout", &self.layout)
            .finish()
    }
}
