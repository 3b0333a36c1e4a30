use std::cmp::Reverse;
use std::fmt;

use hip::interop::Extent;
use smallvec::SmallVec;

use crate::error::ensure;
use crate::{Error, Result};

pub(crate) type Axes = SmallVec<[usize; Shape::MAX_RANK]>;

/// The order in memory of a batch of images, volumes or sequences.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layout {
    /// NCHW or NCDHW: row-major.
    #[default]
    #[doc(alias = "NCHW", alias = "NCDHW")]
    ChannelsFirst,
    /// NHWC or NDHWC.
    #[doc(alias = "NHWC", alias = "NDHWC")]
    ChannelsLast,
}

/// The dimensions of a tensor, and the strides between its elements.
///
/// Dimensions are always in the order N, C, (D,) H, W, whatever the layout. A shape has at least
/// one element, and no two at one address.
///
/// ```
/// use miopen::{Layout, Shape};
///
/// let images = Shape::with_layout(&[2, 3, 4, 5], Layout::ChannelsLast)?;
/// assert_eq!(images.strides(), [60, 1, 15, 3]);
/// assert_eq!(images.permuted(&[0, 2, 3, 1])?, Shape::new(&[2, 4, 5, 3])?);
///
/// let padded = Shape::strided(&[2, 3], &[8, 1])?;
/// assert_eq!((padded.element_count(), padded.span()), (6, 11));
/// assert!(Shape::strided(&[2, 3], &[2, 1]).is_err());
/// # Ok::<(), miopen::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    rank: usize,
    dims: [usize; Self::MAX_RANK],
    strides: [usize; Self::MAX_RANK],
    span: usize,
}

impl Shape {
    /// The most dimensions that a shape may have.
    pub const MAX_RANK: usize = 5;

    /// The most elements that a shape may span, as MIOpen's kernels index with 32 bits.
    pub const MAX_SPAN: usize = 1 << 30;

    /// A row-major shape with no gaps.
    ///
    /// # Errors
    ///
    /// If a dimension is 0, or there are too few or too many dimensions or elements.
    pub fn new(dims: &[usize]) -> Result<Self> {
        Self::with_layout(dims, Layout::ChannelsFirst)
    }

    /// A shape with no gaps, in this layout.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new).
    pub fn with_layout(dims: &[usize], layout: Layout) -> Result<Self> {
        Self::strided(dims, &dense_strides(dims, layout))
    }

    /// A shape with any strides, counted in elements.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new); and unless each axis steps over all those with smaller strides.
    pub fn strided(dims: &[usize], strides: &[usize]) -> Result<Self> {
        let rank = dims.len();
        ensure!(
            (1..=Self::MAX_RANK).contains(&rank) && !dims.contains(&0),
            "a tensor has 1 to {} dimensions, none of them 0, not {dims:?}",
            Self::MAX_RANK
        );
        ensure!(
            strides.len() == rank,
            "{dims:?} needs {rank} strides, not {strides:?}"
        );
        let extent = Extent::new(dims.iter().copied().zip(strides.iter().copied()));
        let span = extent.span().unwrap_or(usize::MAX);
        ensure!(
            span <= Self::MAX_SPAN,
            "{dims:?} with strides {strides:?} spans more than the 2^30 elements that MIOpen can index"
        );
        ensure!(
            !extent.may_overlap(),
            "the elements of {dims:?} with strides {strides:?} overlap"
        );

        let mut shape = Self {
            rank,
            dims: [1; Self::MAX_RANK],
            strides: [1; Self::MAX_RANK],
            span,
        };
        shape.dims[..rank].copy_from_slice(dims);
        for (ours, &stride) in shape.strides.iter_mut().zip(strides) {
            // This changes only strides that are never used, of dimensions of 1.
            *ours = stride.clamp(1, Self::MAX_SPAN);
        }
        Ok(shape)
    }

    /// The same elements, with axis `order[i]` as axis `i`.
    ///
    /// # Errors
    ///
    /// Unless `order` names each axis once.
    pub fn permuted(&self, order: &[usize]) -> Result<Self> {
        ensure!(
            order.len() == self.rank && (0..self.rank).all(|axis| order.contains(&axis)),
            "{order:?} is not an order of the axes of {self}"
        );
        let pick = |values: &[usize]| Axes::from_iter(order.iter().map(|&axis| values[axis]));
        Self::strided(&pick(&self.dims), &pick(&self.strides))
    }

    /// The number of dimensions.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The length of each axis.
    pub fn dims(&self) -> &[usize] {
        &self.dims[..self.rank]
    }

    /// The distance in elements between neighbours on each axis.
    pub fn strides(&self) -> &[usize] {
        &self.strides[..self.rank]
    }

    /// The number of elements.
    pub fn element_count(&self) -> usize {
        self.dims.iter().product()
    }

    /// The length of the shortest buffer that holds the elements.
    pub fn span(&self) -> usize {
        self.span
    }

    /// Whether there are no gaps between the elements, in whatever order they lie.
    pub fn is_dense(&self) -> bool {
        self.span == self.element_count()
    }

    /// The layout, if the strides are those of one.
    pub fn layout(&self) -> Option<Layout> {
        let layouts = || [Layout::ChannelsFirst, Layout::ChannelsLast].into_iter();
        // Where a dimension is 1 both can fit, and then its stride shows which was meant.
        let meant = layouts().find(|&it| *dense_strides(self.dims(), it) == *self.strides());
        meant.or_else(|| layouts().find(|&layout| self.has_layout(layout)))
    }

    pub(crate) fn has_layout(&self, layout: Layout) -> bool {
        self.has_strides(&dense_strides(self.dims(), layout))
    }

    fn has_strides(&self, strides: &[usize]) -> bool {
        (0..self.rank).all(|axis| self.dims[axis] == 1 || self.strides[axis] == strides[axis])
    }

    /// The axes that are longer than 1, outermost in memory first.
    pub(crate) fn memory_order(&self) -> Axes {
        let mut axes = Axes::from_iter((0..self.rank).filter(|&axis| self.dims[axis] > 1));
        axes.sort_unstable_by_key(|&axis| Reverse(self.strides[axis]));
        axes
    }

    /// The lengths before, of and after `axis` in the memory of a dense shape.
    pub(crate) fn around(&self, name: &'static str, axis: usize) -> Result<[usize; 3]> {
        self.check_dense(name)?;
        ensure!(
            axis < self.rank,
            "`{name}` has the shape {self}, with no axis {axis}"
        );
        Ok(match (self.dims[axis], self.strides[axis]) {
            (1, _) => [1, 1, self.span],
            (len, inner) => [self.span / len / inner, len, inner],
        })
    }

    pub(crate) fn check_dense(&self, name: &'static str) -> Result<()> {
        ensure!(
            self.is_dense(),
            "`{name}` has gaps ({self}); copy it to a dense tensor with `transform`"
        );
        Ok(())
    }

    pub(crate) fn check_layout(&self, name: &'static str) -> Result<Layout> {
        self.layout().ok_or_else(|| {
            Error::invalid(format!(
                "`{name}` has the shape {self}, which is neither channels-first nor \
                 channels-last; copy it with `transform`"
            ))
        })
    }

    /// Checks that each element lies where `expected` has it.
    pub(crate) fn check_is(&self, name: &'static str, expected: &Self) -> Result<()> {
        if self.dims() == expected.dims() && self.has_strides(expected.strides()) {
            return Ok(());
        }
        Err(self.mismatch(name, expected))
    }

    pub(crate) fn check_row_major(&self, name: &'static str) -> Result<()> {
        self.check_is(name, &Self::new(self.dims())?)
    }

    /// Checks that each dimension is 1 or that of `whole`.
    pub(crate) fn check_broadcasts_to(&self, name: &'static str, whole: &Self) -> Result<()> {
        let fits = |(&ours, &theirs)| ours == 1 || ours == theirs;
        ensure!(
            self.rank == whole.rank && self.dims.iter().zip(&whole.dims).all(fits),
            "`{name}` has the shape {self}, but each dimension must be 1 or that of {whole}"
        );
        Ok(())
    }

    pub(crate) fn mismatch(&self, tensor: &'static str, expected: &Self) -> Error {
        let (expected, found) = (Box::new(*expected), Box::new(*self));
        Error::ShapeMismatch {
            tensor,
            expected,
            found,
        }
    }
}

/// Saturates, so that the span is found to be too large.
fn dense_strides(dims: &[usize], layout: Layout) -> Axes {
    let mut order = Axes::from_iter(0..dims.len());
    if layout == Layout::ChannelsLast && dims.len() > 2 {
        order[1..].rotate_left(1);
    }
    let mut strides = Axes::from_elem(0, dims.len());
    order.iter().rev().fold(1, |stride: usize, &axis| {
        strides[axis] = stride;
        stride.saturating_mul(dims[axis])
    });
    strides
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.layout() {
            Some(Layout::ChannelsFirst) => write!(f, "{:?}", self.dims()),
            Some(Layout::ChannelsLast) => write!(f, "{:?} channels-last", self.dims()),
            None => write!(f, "{:?} with strides {:?}", self.dims(), self.strides()),
        }
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shape = f.debug_struct("Shape");
        shape
            .field("dims", &self.dims())
            .field("strides", &self.strides())
            .finish()
    }
}
