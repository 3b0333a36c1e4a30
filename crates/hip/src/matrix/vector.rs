use std::fmt;
use std::ops::{Range, RangeBounds};

use super::layout::within;
use crate::extent::Extent;
use crate::{DevicePtr, DevicePtrMut, Error, HipView, HipViewMut, Result};

/// Evenly spaced elements that work may read. A reference to any buffer converts into one.
///
/// ```
/// use hip::matrix::VectorView;
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let numbers = stream.clone_htod(&[0, 1, 2, 3, 4, 5])?;
/// let odd = VectorView::from(&numbers).reversed().step_by(2)?; // 5, 3, 1
/// assert_eq!((odd.len(), odd.step()), (3, -2));
/// assert_eq!(stream.clone_dtoh(&odd.slice(1..)?.data())?, [1, 2, 3]);
/// # Ok::<(), hip::Error>(())
/// ```
pub struct VectorView<'a, T> {
    data: HipView<'a, T>,
    len: usize,
    step: isize,
}

/// Evenly spaced elements that work may write. A mutable reference to any buffer converts into one.
///
/// Calls take it by value. To use one twice, [`reborrow`](Self::reborrow) it.
pub struct VectorViewMut<'a, T> {
    data: HipViewMut<'a, T>,
    len: usize,
    step: isize,
}

/// Defines what both kinds of view have. Each says for itself how its `data` is `narrow`ed.
macro_rules! vector_methods {
    ($view:ident, $data:ident, $check:ident, $buffer:ty: $bound:ident) => {
        impl<'a, T> $view<'a, T> {
            /// `len` elements from the start of `buffer`, `step` apart. With a negative step they are
            /// the same elements, last first. A step of 0 repeats one element of an input.
            ///
            /// # Errors
            ///
            /// If the buffer is too short, or an output would repeat an element.
            #[inline]
            pub fn new(buffer: impl Into<$data<'a, T>>, len: usize, step: isize) -> Result<Self> {
                let data = buffer.into();
                Extent::new([(len, step.unsigned_abs())]).$check("vector", data.len())?;
                Ok(Self { data, len, step })
            }

            /// The number of elements.
            #[inline]
            pub fn len(&self) -> usize {
                self.len
            }

            /// Whether there are no elements.
            #[inline]
            pub fn is_empty(&self) -> bool {
                self.len == 0
            }

            /// The distance in the buffer from each element to the next.
            #[inline]
            #[doc(alias = "inc", alias = "stride")]
            pub fn step(&self) -> isize {
                self.step
            }

            /// The same elements, last first.
            #[must_use]
            pub fn reversed(self) -> Self {
                Self {
                    step: self.step.wrapping_neg(),
                    ..self
                }
            }

            /// These elements.
            ///
            /// # Errors
            ///
            /// If the range is out of bounds.
            pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
                let range = within(range, self.len, "elements")?;
                Ok(self.select(range.start, range.len(), 1))
            }

            /// The first element, and every `n`th after it.
            ///
            /// # Errors
            ///
            /// If `n` is 0.
            pub fn step_by(self, n: usize) -> Result<Self> {
                if n == 0 {
                    return Err(Error::invalid("a vector cannot be stepped through by 0"));
                }
                let len = self.len.div_ceil(n);
                Ok(self.select(0, len, if len > 1 { n } else { 1 }))
            }

            /// `len` of the elements from `first` on, `every` apart, all of which exist.
            fn select(self, first: usize, len: usize, every: usize) -> Self {
                let (last, gap) = (
                    first + len.saturating_sub(1) * every,
                    self.step.unsigned_abs(),
                );
                let elements = match (len, self.step) {
                    (0, _) => 0..0,
                    (_, 0..) => first * gap..last * gap + 1,
                    _ => (self.len - 1 - last) * gap..(self.len - 1 - first) * gap + 1,
                };
                let step = self.step.wrapping_mul(every as isize);
                Self {
                    data: Self::narrow(self.data, elements),
                    len,
                    step,
                }
            }
        }

        impl<'a, T, B: $bound<T>> From<$buffer> for $view<'a, T> {
            #[inline]
            fn from(buffer: $buffer) -> Self {
                Self {
                    len: buffer.len(),
                    step: 1,
                    data: buffer.into(),
                }
            }
        }

        impl<T> fmt::Debug for $view<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let Self { data, len, step } = self;
                write!(f, "{len} elements with a step of {step} in {data:?}")
            }
        }
    };
}

vector_methods!(VectorView, HipView, check, &'a B: DevicePtr);
vector_methods!(VectorViewMut, HipViewMut, check_output, &'a mut B: DevicePtrMut);

impl<'a, T> VectorView<'a, T> {
    /// The buffer from the element with the lowest address on, gaps included.
    #[inline]
    pub fn data(&self) -> HipView<'a, T> {
        self.data
    }

    pub(super) fn narrow(data: HipView<'a, T>, elements: Range<usize>) -> HipView<'a, T> {
        data.slice(elements)
    }
}

impl<'a, T> VectorViewMut<'a, T> {
    /// The buffer from the element with the lowest address on, gaps included.
    #[inline]
    pub fn into_data(self) -> HipViewMut<'a, T> {
        self.data
    }

    /// The same elements for a shorter time, after which this view can be used again.
    #[inline]
    pub fn reborrow(&mut self) -> VectorViewMut<'_, T> {
        VectorViewMut {
            data: self.data.as_view_mut(),
            ..*self
        }
    }

    /// The same elements, for reading.
    #[inline]
    pub fn as_view(&self) -> VectorView<'_, T> {
        let Self { len, step, .. } = *self;
        VectorView {
            data: self.data.as_view(),
            len,
            step,
        }
    }

    pub(super) fn narrow(data: HipViewMut<'a, T>, elements: Range<usize>) -> HipViewMut<'a, T> {
        data.into_slice(elements)
            .expect("a part lies within the checked whole")
    }
}

impl<T> Clone for VectorView<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for VectorView<'_, T> {}
