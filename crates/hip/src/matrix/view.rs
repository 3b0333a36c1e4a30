use std::fmt;
use std::ops::RangeBounds;

use super::{MatrixLayout, VectorView, VectorViewMut};
use crate::{DevicePtr, DevicePtrMut, Error, HipView, HipViewMut, Result};

/// A matrix, or a batch of them, that work may read. Its buffer is known to hold its layout.
pub struct MatrixView<'a, T> {
    pub(super) data: HipView<'a, T>,
    pub(super) layout: MatrixLayout,
}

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
    pub(super) data: HipViewMut<'a, T>,
    pub(super) layout: MatrixLayout,
}

/// Defines what both kinds of view have.
macro_rules! matrix_methods {
    ($view:ident, $vector:ident, $data:ident, $check:ident, $buffer:ty) => {
        impl<'a, T> $view<'a, T> {
            /// The start of `buffer`, laid out as `layout`.
            ///
            /// # Errors
            ///
            /// If the buffer [does not hold the layout](MatrixLayout::check), or the matrices of an output overlap.
            #[inline]
            pub fn new(buffer: $buffer, layout: MatrixLayout) -> Result<Self> {
                Self::from_view(buffer.into(), layout)
            }

            /// Like [`new`](Self::new), for as long as `data` could live.
            ///
            /// # Errors
            ///
            /// Those of [`new`](Self::new).
            #[inline]
            pub fn from_view(data: $data<'a, T>, layout: MatrixLayout) -> Result<Self> {
                layout.$check("matrix", data.len())?;
                Ok(Self { data, layout })
            }

            /// The start of `buffer`, as one row after another.
            ///
            /// # Errors
            ///
            /// If the buffer is too short.
            #[inline]
            pub fn row_major(buffer: $buffer, rows: usize, cols: usize) -> Result<Self> {
                Self::new(buffer, MatrixLayout::row_major(rows, cols))
            }

            /// The start of `buffer`, as one column after another.
            ///
            /// # Errors
            ///
            /// If the buffer is too short.
            #[inline]
            pub fn column_major(buffer: $buffer, rows: usize, cols: usize) -> Result<Self> {
                Self::new(buffer, MatrixLayout::column_major(rows, cols))
            }

            /// The shape and strides.
            #[inline]
            pub fn layout(&self) -> MatrixLayout {
                self.layout
            }

            /// The transpose of each matrix.
            #[inline]
            #[must_use]
            pub fn transposed(self) -> Self {
                Self {
                    layout: self.layout.transposed(),
                    ..self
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
                    data: $vector::narrow(self.data, elements),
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
                    data: $vector::narrow(self.data, elements),
                    layout,
                })
            }

            /// One row, as a vector.
            ///
            /// # Errors
            ///
            /// If there is no such row, or this is a batch.
            pub fn row(self, index: usize) -> Result<$vector<'a, T>> {
                self.transposed().column(index)
            }

            /// One column, as a vector.
            ///
            /// # Errors
            ///
            /// If there is no such column, or this is a batch.
            pub fn column(self, index: usize) -> Result<$vector<'a, T>> {
                let (len, [down, _]) = (self.layout.rows(), self.layout.strides());
                self.block(.., index..=index)?.line(len, down)
            }

            /// The main diagonal, as a vector.
            ///
            /// # Errors
            ///
            /// If this is a batch.
            pub fn diagonal(self) -> Result<$vector<'a, T>> {
                let ([rows, cols], ld) = (self.layout.shape(), self.layout.leading_dimension());
                self.line(rows.min(cols), ld.saturating_add(1))
            }

            fn line(self, len: usize, step: usize) -> Result<$vector<'a, T>> {
                if self.layout.batch_count() != 1 {
                    return Err(Error::invalid(
                        "a vector is part of one matrix: choose it with `batches`",
                    ));
                }
                $vector::new(self.data, len, if len > 1 { step as isize } else { 1 })
            }
        }

        impl<T> fmt::Debug for $view<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let mut fields = f.debug_struct(stringify!($view));
                fields
                    .field("data", &self.data)
                    .field("layout", &self.layout)
                    .finish()
            }
        }
    };
}

matrix_methods!(
    MatrixView,
    VectorView,
    HipView,
    check,
    &'a impl DevicePtr<T>
);
matrix_methods!(
    MatrixViewMut,
    VectorViewMut,
    HipViewMut,
    check_output,
    &'a mut impl DevicePtrMut<T>
);

impl<'a, T> MatrixView<'a, T> {
    /// The buffer from the first element on, padding included.
    #[inline]
    pub fn data(&self) -> HipView<'a, T> {
        self.data
    }
}

impl<'a, T> MatrixViewMut<'a, T> {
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
}

impl<'a, T> From<MatrixViewMut<'a, T>> for MatrixView<'a, T> {
    fn from(matrix: MatrixViewMut<'a, T>) -> Self {
        Self {
            data: matrix.data.into(),
            layout: matrix.layout,
        }
    }
}

impl<T> Clone for MatrixView<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for MatrixView<'_, T> {}
