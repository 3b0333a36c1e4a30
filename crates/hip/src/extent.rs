use smallvec::SmallVec;

use crate::{Error, Result};

/// The elements that a strided operand reaches: each axis has a count and a stride, in elements.
///
/// ```
/// use hip::interop::Extent;
///
/// // Two 3 × 4 column-major matrices with a leading dimension of 5, 20 elements apart.
/// let matrices = Extent::contiguous(3).axis(4, 5).axis(2, 20);
/// assert_eq!(matrices.span(), Some(38));
/// assert_eq!(matrices.bytes("c", 4).unwrap(), 152);
/// assert!(matrices.check_output("c", 38).is_ok());
/// assert!(matrices.check("c", 37).is_err());
///
/// let broadcast = Extent::contiguous(3).axis(2, 0);
/// assert!(broadcast.check("a", 3).is_ok() && broadcast.check_output("c", 3).is_err());
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Extent {
    axes: SmallVec<[Axis; 6]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Axis {
    stride: usize,
    count: usize,
}

impl Extent {
    /// The extent of these `(count, stride)` axes. With none it is a single element.
    #[inline]
    pub fn new(axes: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let axis = |(count, stride)| Axis { stride, count };
        let axes = axes.into_iter().map(axis).collect();
        Self { axes }
    }

    /// `count` elements side by side.
    #[inline]
    pub fn contiguous(count: usize) -> Self {
        Self::new([(count, 1)])
    }

    /// Repeats the extent `count` times, `stride` elements apart.
    #[inline]
    #[must_use]
    pub fn axis(mut self, count: usize, stride: usize) -> Self {
        self.axes.push(Axis { stride, count });
        self
    }

    /// Whether it reaches no element.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.axes.iter().any(|axis| axis.count == 0)
    }

    /// The shortest buffer that holds it, or `None` if that overflows.
    #[inline]
    pub fn span(&self) -> Option<usize> {
        if self.is_empty() {
            return Some(0);
        }
        self.axes.iter().try_fold(1, Axis::extend)
    }

    /// The [span](Self::span) in bytes, for a buffer that is called `name` in the error.
    ///
    /// # Errors
    ///
    /// [`Error::ExtentOverflow`].
    #[inline]
    pub fn bytes(&self, name: &'static str, element_size: usize) -> Result<usize> {
        let bytes = self.span().and_then(|span| span.checked_mul(element_size));
        bytes.ok_or(Error::ExtentOverflow { buffer: name })
    }

    /// Whether two indices may name one element. It is false when each axis steps over all the
    /// finer ones, in whatever order they were given.
    pub fn may_overlap(&self) -> bool {
        let mut axes = self.axes.clone();
        axes.retain(|axis| axis.count > 1);
        axes.sort_unstable();
        let nest = |span, axis: &Axis| Axis::extend(span, axis).filter(|_| axis.stride >= span);
        !self.is_empty() && axes.iter().try_fold(1, nest).is_none()
    }

    /// Checks that a buffer of `len` elements, called `name` in the error, holds the extent.
    ///
    /// # Errors
    ///
    /// [`Error::TooShort`], or [`Error::ExtentOverflow`].
    #[inline]
    pub fn check(&self, name: &'static str, len: usize) -> Result<()> {
        match self.span() {
            Some(needed) if needed <= len => Ok(()),
            Some(needed) => Err(Error::TooShort {
                buffer: name,
                len,
                needed,
            }),
            None => Err(Error::ExtentOverflow { buffer: name }),
        }
    }

    /// Like [`check`](Self::check), for a buffer that is written.
    ///
    /// # Errors
    ///
    /// Also [`Error::Overlapping`], since the writes would race.
    #[inline]
    pub fn check_output(&self, name: &'static str, len: usize) -> Result<()> {
        self.check(name, len)?;
        if self.may_overlap() {
            Err(Error::Overlapping { buffer: name })
        } else {
            Ok(())
        }
    }
}

impl Axis {
    /// The span of something `span` long when it is repeated along a non-empty `axis`.
    #[inline]
    fn extend(span: usize, axis: &Self) -> Option<usize> {
        (axis.count - 1).checked_mul(axis.stride)?.checked_add(span)
    }
}
