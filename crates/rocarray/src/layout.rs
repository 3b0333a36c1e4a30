//! Shapes and strides.

use std::ops::{Deref, DerefMut};

use crate::{Error, Result};

/// The most axes that an array can have.
pub const MAX_RANK: usize = 8;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Axis {
    pub(crate) len: usize,
    /// In elements.
    pub(crate) stride: isize,
}

/// The axes of an array, the outermost first. The product of those lengths that are not zero fits in an `isize`.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Layout {
    rank: usize,
    axes: [Axis; MAX_RANK],
}

impl Layout {
    /// For a length that fits in an `isize`, as a buffer's does.
    #[inline]
    pub(crate) fn flat(len: usize) -> Self {
        let mut layout = Self::default();
        (layout.rank, layout.axes[0]) = (1, Axis { len, stride: 1 });
        layout
    }

    pub(crate) fn new(axes: impl IntoIterator<Item = Axis>) -> Result<Self> {
        let mut layout = Self::default();
        for axis in axes {
            let too_many = || Error::invalid(format!("an array can have at most {MAX_RANK} axes"));
            *layout.axes.get_mut(layout.rank).ok_or_else(too_many)? = axis;
            layout.rank += 1;
        }
        let multiply =
            |count: isize, axis: &Axis| count.checked_mul(axis.len.max(1).try_into().ok()?);
        match layout.iter().try_fold(1, multiply) {
            Some(_) => Ok(layout),
            None => Err(Error::invalid(format!(
                "the shape {:?} has too many elements",
                layout.shape()
            ))),
        }
    }

    pub(crate) fn row_major(shape: impl IntoIterator<Item = usize>) -> Result<Self> {
        let axes = shape.into_iter().map(|len| Axis { len, stride: 0 });
        Ok(Self::new(axes)?.to_row_major())
    }

    /// The same shape, with the elements side by side.
    pub(crate) fn to_row_major(mut self) -> Self {
        let mut stride = 1;
        for axis in self.iter_mut().rev() {
            axis.stride = stride;
            stride *= axis.len as isize;
        }
        self
    }

    /// The number of elements.
    #[inline]
    pub(crate) fn count(&self) -> usize {
        match **self {
            [only] => only.len,
            _ => self.iter().map(|axis| axis.len).product(),
        }
    }

    pub(crate) fn shape(&self) -> Vec<usize> {
        self.iter().map(|axis| axis.len).collect()
    }

    #[inline]
    pub(crate) fn has_shape_of(&self, other: &Self) -> bool {
        match (&**self, &**other) {
            ([ours], [theirs]) => ours.len == theirs.len,
            (ours, theirs) => ours
                .iter()
                .map(|it| it.len)
                .eq(theirs.iter().map(|it| it.len)),
        }
    }

    /// The error for an array of this layout, where one of the shape `expected` is needed.
    #[cold]
    pub(crate) fn misfit(&self, expected: &Self) -> Error {
        Error::Shape {
            expected: expected.shape(),
            given: self.shape(),
        }
    }

    pub(crate) fn axis(&self, index: usize) -> Result<Axis> {
        let missing = || format!("there is no axis {index} in the shape {:?}", self.shape());
        (self.get(index).copied()).ok_or_else(|| Error::invalid(missing()))
    }

    /// The number of rows along the last axis, and their length.
    pub(crate) fn rows(&self) -> (usize, usize) {
        self.split_last().map_or((1, 1), |(last, others)| {
            (others.iter().map(|axis| axis.len).product(), last.len)
        })
    }

    /// The `index`th axis from the end, where axes that are missing have a length of one.
    fn axis_from_end(&self, index: usize) -> Axis {
        let missing = Axis { len: 1, stride: 0 };
        self.iter().rev().nth(index).copied().unwrap_or(missing)
    }

    /// The shape that both can be broadcast to, by NumPy's rule. Its strides mean nothing.
    pub(crate) fn joined(&self, other: &Self) -> Result<Self> {
        let axes = (0..self.rank.max(other.rank)).rev().map(|index| {
            let ours = self.axis_from_end(index);
            if ours.len == 1 {
                other.axis_from_end(index)
            } else {
                ours
            }
        });
        Self::new(axes)
    }

    /// Repeats the elements along each axis of `shape` that is missing here or has a length of one.
    pub(crate) fn broadcast_to(&self, shape: &Self) -> Result<Self> {
        let mut layout = *shape;
        for (index, axis) in layout.iter_mut().rev().enumerate() {
            axis.stride = match self.axis_from_end(index) {
                ours if ours.len == axis.len => ours.stride,
                Axis { len: 1, .. } => 0,
                _ => return Err(self.misfit(shape)),
            };
        }
        (self.rank <= shape.rank)
            .then_some(layout)
            .ok_or_else(|| self.misfit(shape))
    }

    /// `order` has each axis once.
    pub(crate) fn permute(&mut self, order: &[usize]) {
        let before = self.axes;
        for (axis, &from) in self.iter_mut().zip(order) {
            *axis = before[from];
        }
    }

    /// The fewest axes that reach the same elements in the same order.
    pub(crate) fn merged(&self) -> Self {
        let mut merged = Self::default();
        for &axis in self.iter().filter(|axis| axis.len != 1) {
            match merged.last_mut() {
                Some(outer) if axis.stride.checked_mul(axis.len as isize) == Some(outer.stride) => {
                    (outer.len, outer.stride) = (outer.len * axis.len, axis.stride);
                }
                _ => (merged.axes[merged.rank], merged.rank) = (axis, merged.rank + 1),
            }
        }
        merged
    }

    /// The length, if it is [flat](Self::flat).
    #[inline]
    pub(crate) fn flat_len(&self) -> Option<usize> {
        let [Axis { len, stride }, ..] = self.axes;
        (self.rank == 1 && stride == 1).then_some(len)
    }

    /// Whether each element's offset is its index.
    #[inline]
    pub(crate) fn is_dense(&self) -> bool {
        self.flat_len().is_some() || self.merges_to_dense()
    }

    #[inline(never)]
    fn merges_to_dense(&self) -> bool {
        self.count() == 0 || matches!(*self.merged(), [] | [Axis { stride: 1, .. }])
    }
}

impl Deref for Layout {
    type Target = [Axis];

    #[inline]
    fn deref(&self) -> &[Axis] {
        &self.axes[..self.rank]
    }
}

impl DerefMut for Layout {
    #[inline]
    fn deref_mut(&mut self) -> &mut [Axis] {
        &mut self.axes[..self.rank]
    }
}
