//! Buffers with a shape and strides.

use std::fmt;
use std::ops::{Bound, RangeBounds};

use hip::interop::Extent;
use hip::matrix::{MatrixLayout, MatrixView, MatrixViewMut, VectorView, VectorViewMut};
use hip::{HipView, HipViewMut};

use crate::layout::{Axis, Layout};
use crate::{Error, Result};

/// Elements of a buffer as an array of up to [`MAX_RANK`](crate::MAX_RANK) axes, which work may read.
///
/// Changing a view moves no data. Whatever its strides, the algorithms go through it in row-major order.
///
/// ```
/// use rocarray::ArrayView;
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// # let gpu = rocarray::RocArray::new(stream.clone());
/// let numbers = gpu.collect(0..6u32)?;
/// let table = ArrayView::new(&numbers, [2, 3])?;
/// let turned = table.slice(1, 1..)?.permuted([1, 0])?.reversed(0)?;
/// assert_eq!(stream.clone_dtoh(&gpu.collect(turned)?)?, [2, 5, 1, 4]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub struct ArrayView<'a, T> {
    pub(crate) data: HipView<'a, T>,
    pub(crate) window: Window,
}

/// As [`ArrayView`], for work that may write. No two of its elements are the same one.
///
/// Calls take it by value. To use one twice, [`reborrow`](Self::reborrow) it.
pub struct ArrayViewMut<'a, T> {
    pub(crate) data: HipViewMut<'a, T>,
    pub(crate) window: Window,
}

/// Which elements of its data a view has. All lie inside the data.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Window {
    /// The offset of the first element. It means nothing if there are none.
    pub(crate) origin: usize,
    pub(crate) layout: Layout,
}

impl Window {
    /// The window whose lowest offset is zero.
    fn new(layout: Layout) -> Self {
        let mut window = Self { origin: 0, layout };
        for axis in layout.iter().filter(|axis| axis.stride < 0) {
            window.advance(axis.len.saturating_sub(1), axis.stride.wrapping_neg());
        }
        window
    }

    /// It wraps, as the stride of an axis that has no second element can be anything.
    fn advance(&mut self, steps: usize, stride: isize) {
        let distance = steps.wrapping_mul(stride as usize);
        self.origin = self.origin.wrapping_add(distance);
    }

    fn extent(&self) -> Extent {
        let axes = self.layout.iter();
        Extent::new(axes.map(|axis| (axis.len, axis.stride.unsigned_abs())))
    }
}

/// A batch of one has no axis for it.
fn matrix_layout(matrix: MatrixLayout) -> Result<Layout> {
    let axis = |len, stride: usize| Axis {
        len,
        stride: stride as isize,
    };
    let ([rows, cols], [down, across]) = (matrix.shape(), matrix.strides());
    let batch = Some(axis(matrix.batch_count(), matrix.batch_stride()));
    let batch = batch.filter(|batch| batch.len != 1).into_iter();
    Layout::new(batch.chain([axis(rows, down), axis(cols, across)]))
}

macro_rules! view_methods {
    ($view:ident of $data:ident, $check:ident, $vector:ident, $matrix:ident, $into_data:ident) => {
        impl<'a, T> $view<'a, T> {
            /// All of `buffer`, with this shape in row-major order.
            ///
            /// # Errors
            ///
            /// [`Error::Shape`] unless the shape has as many elements as the buffer.
            pub fn new(
                buffer: impl Into<$data<'a, T>>,
                shape: impl AsRef<[usize]>,
            ) -> Result<Self> {
                let (data, layout) = (
                    buffer.into(),
                    Layout::row_major(shape.as_ref().iter().copied())?,
                );
                if layout.count() != data.len() {
                    return Err(Layout::flat(data.len()).misfit(&layout));
                }
                Self::checked(data, layout)
            }

            /// Elements from the start of `buffer`, with a stride for each axis. With a negative stride they
            /// are the same elements, last first.
            ///
            /// # Errors
            ///
            /// If the buffer is too short, there is not one stride for each axis, or the elements of a mutable
            /// view might overlap.
            pub fn strided(
                buffer: impl Into<$data<'a, T>>,
                shape: impl AsRef<[usize]>,
                strides: impl AsRef<[isize]>,
            ) -> Result<Self> {
                let (shape, strides) = (shape.as_ref(), strides.as_ref());
                if shape.len() != strides.len() {
                    return Err(Error::invalid(format!(
                        "the shape {shape:?} cannot have the strides {strides:?}"
                    )));
                }
                let axes = shape
                    .iter()
                    .zip(strides)
                    .map(|(&len, &stride)| Axis { len, stride });
                Self::checked(buffer.into(), Layout::new(axes)?)
            }

            fn checked(data: $data<'a, T>, layout: Layout) -> Result<Self> {
                let window = Window::new(layout);
                window.extent().$check("array", data.len())?;
                Ok(Self { data, window })
            }

            /// The length of each axis.
            pub fn shape(&self) -> Vec<usize> {
                self.window.layout.shape()
            }

            /// The number of elements.
            pub fn len(&self) -> usize {
                self.window.layout.count()
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// Only this range of `axis`.
            ///
            /// # Errors
            ///
            /// If there is no such axis, or the range is out of its bounds.
            pub fn slice(mut self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
                let Axis { len, stride } = self.window.layout.axis(axis)?;
                let (start, end) = bounds(range, len)?;
                self.window.advance(start, stride);
                self.window.layout[axis].len = end - start;
                Ok(self)
            }

            /// Only the first place along `axis`, and every `step`th after it.
            ///
            /// # Errors
            ///
            /// If there is no such axis, or `step` is 0.
            pub fn step_by(mut self, axis: usize, step: usize) -> Result<Self> {
                let Axis { len, stride } = self.window.layout.axis(axis)?;
                if step == 0 {
                    return Err(Error::invalid("an axis cannot be stepped through by 0"));
                }
                self.window.layout[axis] = Axis {
                    len: len.div_ceil(step),
                    stride: stride.wrapping_mul(step as isize),
                };
                Ok(self)
            }

            /// With `axis` running the other way.
            ///
            /// # Errors
            ///
            /// If there is no such axis.
            #[doc(alias = "flip")]
            pub fn reversed(mut self, axis: usize) -> Result<Self> {
                let Axis { len, stride } = self.window.layout.axis(axis)?;
                self.window.advance(len.saturating_sub(1), stride);
                self.window.layout[axis].stride = stride.wrapping_neg();
                Ok(self)
            }

            /// With its axes in another order: axis `i` is what was axis `order[i]`.
            ///
            /// # Errors
            ///
            /// Unless `order` names each axis once.
            pub fn permuted(mut self, order: impl AsRef<[usize]>) -> Result<Self> {
                let (order, rank) = (order.as_ref(), self.window.layout.len());
                if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
                    return Err(Error::invalid(format!(
                        "{order:?} does not name each of {rank} axes once"
                    )));
                }
                self.window.layout.permute(order);
                Ok(self)
            }

            /// With a new axis of length one before `axis`, or at the end if that is the number of axes.
            ///
            /// # Errors
            ///
            /// If `axis` is greater, or there would be too many.
            #[doc(alias = "unsqueeze")]
            pub fn insert_axis(mut self, axis: usize) -> Result<Self> {
                let layout = self.window.layout;
                if axis != layout.len() {
                    layout.axis(axis)?;
                }
                let (before, after) = layout.split_at(axis);
                let axes = before
                    .iter()
                    .chain(&[Axis { len: 1, stride: 0 }])
                    .chain(after);
                self.window.layout = Layout::new(axes.copied())?;
                Ok(self)
            }
        }

        impl<'a, T> TryFrom<$vector<'a, T>> for $view<'a, T> {
            type Error = Error;

            /// Fails only if there are more than `isize::MAX` elements.
            fn try_from(vector: $vector<'a, T>) -> Result<Self> {
                let layout = Layout::new([Axis {
                    len: vector.len(),
                    stride: vector.step(),
                }])?;
                Self::checked(vector.$into_data(), layout)
            }
        }

        impl<'a, T> TryFrom<$matrix<'a, T>> for $view<'a, T> {
            type Error = Error;

            /// Has the shape `[rows, cols]`, or `[batches, rows, cols]` for more than one matrix. Fails only
            /// if there are more than `isize::MAX` elements.
            fn try_from(matrix: $matrix<'a, T>) -> Result<Self> {
                let layout = matrix_layout(matrix.layout())?;
                Self::checked(matrix.$into_data(), layout)
            }
        }

        impl<T> fmt::Debug for $view<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let mut fields = f.debug_struct(stringify!($view));
                fields
                    .field("data", &self.data)
                    .field("axes", &&*self.window.layout)
                    .finish()
            }
        }
    };
}

view_methods!(ArrayView of HipView, check, VectorView, MatrixView, data);
view_methods!(ArrayViewMut of HipViewMut, check_output, VectorViewMut, MatrixViewMut, into_data);

fn bounds(range: impl RangeBounds<usize>, len: usize) -> Result<(usize, usize)> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    if start > end || end > len {
        let message = format!("the range {start}..{end} is out of bounds for an axis of {len}");
        return Err(Error::invalid(message));
    }
    Ok((start, end))
}

impl<T> ArrayView<'_, T> {
    /// Repeats the elements to fill `shape`, as is done for operands that differ in shape.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless, counting from the last, each axis has the length that is asked for or a length of one.
    pub fn broadcast_to(mut self, shape: impl AsRef<[usize]>) -> Result<Self> {
        let shape = Layout::row_major(shape.as_ref().iter().copied())?;
        self.window.layout = self.window.layout.broadcast_to(&shape)?;
        Ok(self)
    }
}

impl<T> ArrayViewMut<'_, T> {
    /// The same view, for a shorter time.
    pub fn reborrow(&mut self) -> ArrayViewMut<'_, T> {
        ArrayViewMut {
            data: self.data.as_view_mut(),
            window: self.window,
        }
    }

    /// The same elements, to be read.
    pub fn as_view(&self) -> ArrayView<'_, T> {
        ArrayView {
            data: self.data.as_view(),
            window: self.window,
        }
    }
}

impl<T> Clone for ArrayView<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for ArrayView<'_, T> {}
