use std::hash::{Hash, Hasher};
use std::ops::{Bound, Range, RangeBounds};

use crate::extent::Extent;
use crate::{Error, Result};

/// Which of a matrix's elements lie side by side.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Order {
    /// Those of a row, as in C, NumPy and PyTorch.
    RowMajor,
    /// Those of a column, as in Fortran and BLAS.
    ColumnMajor,
}

/// The shape and strides, in elements, of a matrix or of a batch of equal matrices.
///
/// It is only a description, and is checked when it meets a buffer.
///
/// ```
/// use hip::matrix::MatrixLayout;
///
/// let padded = MatrixLayout::row_major(2, 3).with_leading_dimension(4).batched(5);
/// assert_eq!((padded.strides(), padded.batch_stride()), ([4, 1], 8));
/// assert_eq!(padded.extent().span(), Some(39));
/// assert_eq!(MatrixLayout::from_strides([2, 3], [4, 1])?.batched(5), padded);
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct MatrixLayout {
    rows: usize,
    cols: usize,
    order: Order,
    leading_dimension: usize,
    batch_count: usize,
    /// `None` if each matrix follows the last, whatever the leading dimension becomes.
    batch_stride: Option<usize>,
}

impl MatrixLayout {
    /// One matrix with no padding.
    #[inline]
    pub const fn new(rows: usize, cols: usize, order: Order) -> Self {
        let layout = Self {
            rows,
            cols,
            order,
            leading_dimension: 0,
            batch_count: 1,
            batch_stride: None,
        };
        layout.with_leading_dimension(layout.least_leading_dimension())
    }

    /// One row after another.
    #[inline]
    pub const fn row_major(rows: usize, cols: usize) -> Self {
        Self::new(rows, cols, Order::RowMajor)
    }

    /// One column after another.
    #[inline]
    pub const fn column_major(rows: usize, cols: usize) -> Self {
        Self::new(rows, cols, Order::ColumnMajor)
    }

    /// The layout of a tensor library's matrix, whose element `(i, j)` is at
    /// `i * strides[0] + j * strides[1]`. The stride of an axis of one element is ignored.
    ///
    /// # Errors
    ///
    /// Unless one stride is 1 and the other steps over a whole row or column, as BLAS requires.
    pub fn from_strides(shape: [usize; 2], strides: [usize; 2]) -> Result<Self> {
        let [rows, cols] = shape;
        if rows == 0 || cols == 0 {
            return Ok(Self::row_major(rows, cols));
        }
        let by_rows = |[rows, cols]: [usize; 2], [down, across]: [usize; 2]| {
            let down = if rows == 1 { cols } else { down };
            ((across == 1 || cols == 1) && down >= cols)
                .then(|| Self::row_major(rows, cols).with_leading_dimension(down))
        };
        let by_columns = || by_rows([cols, rows], [strides[1], strides[0]]).map(Self::transposed);
        by_rows(shape, strides).or_else(by_columns).ok_or_else(|| {
            Error::invalid(format!(
                "a {rows} × {cols} matrix with strides {strides:?} is neither row- nor \
                 column-major; copy it into one that is"
            ))
        })
    }

    /// Sets the distance between the starts of two rows if row-major, or else of two columns.
    #[inline]
    #[must_use]
    #[doc(alias = "ld", alias = "lda", alias = "pitch")]
    pub const fn with_leading_dimension(mut self, leading_dimension: usize) -> Self {
        self.leading_dimension = leading_dimension;
        self
    }

    /// Makes it `count` matrices, which follow one another unless a batch stride is set.
    #[inline]
    #[must_use]
    pub const fn batched(mut self, count: usize) -> Self {
        self.batch_count = count;
        self
    }

    /// Sets the distance between the starts of two matrices. With 0, an input is broadcast.
    #[inline]
    #[must_use]
    pub const fn with_batch_stride(mut self, stride: usize) -> Self {
        self.batch_stride = Some(stride);
        self
    }

    /// The same memory with rows and columns exchanged.
    #[inline]
    #[must_use]
    pub const fn transposed(self) -> Self {
        let order = match self.order {
            Order::RowMajor => Order::ColumnMajor,
            Order::ColumnMajor => Order::RowMajor,
        };
        Self {
            rows: self.cols,
            cols: self.rows,
            order,
            ..self
        }
    }

    /// The number of rows.
    #[inline]
    pub const fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    #[inline]
    pub const fn cols(&self) -> usize {
        self.cols
    }

    /// `[rows, cols]`.
    #[inline]
    pub const fn shape(&self) -> [usize; 2] {
        [self.rows, self.cols]
    }

    /// Whether rows or columns are contiguous.
    #[inline]
    pub const fn order(&self) -> Order {
        self.order
    }

    /// The distance between the starts of two rows if row-major, or else of two columns.
    #[inline]
    pub const fn leading_dimension(&self) -> usize {
        self.leading_dimension
    }

    /// The distances to the next row and to the next column.
    #[inline]
    pub const fn strides(&self) -> [usize; 2] {
        match self.order {
            Order::RowMajor => [self.leading_dimension, 1],
            Order::ColumnMajor => [1, self.leading_dimension],
        }
    }

    /// The number of matrices.
    #[inline]
    pub const fn batch_count(&self) -> usize {
        self.batch_count
    }

    /// The distance between the starts of two matrices.
    #[inline]
    pub const fn batch_stride(&self) -> usize {
        match self.batch_stride {
            Some(stride) => stride,
            // No buffer holds two matrices that saturate.
            None => self
                .leading_dimension
                .saturating_mul(self.stored_shape()[1]),
        }
    }

    /// The elements that it reaches.
    #[inline]
    pub fn extent(&self) -> Extent {
        let [line, lines] = self.stored_shape();
        Extent::contiguous(line)
            .axis(lines, self.leading_dimension)
            .axis(self.batch_count, self.batch_stride())
    }

    /// Checks that a buffer of `len` elements, called `name` in the error, holds the layout.
    ///
    /// # Errors
    ///
    /// If it does not, or the leading dimension is 0 or less than the row or column it steps over.
    #[inline]
    pub fn check(&self, name: &'static str, len: usize) -> Result<()> {
        self.check_leading_dimension(name)?;
        self.extent().check(name, len)
    }

    /// Like [`check`](Self::check), for a buffer that is written.
    ///
    /// # Errors
    ///
    /// Also if the matrices of the batch overlap.
    #[inline]
    pub fn check_output(&self, name: &'static str, len: usize) -> Result<()> {
        self.check_leading_dimension(name)?;
        self.extent().check_output(name, len)
    }

    #[inline]
    fn check_leading_dimension(&self, name: &str) -> Result<()> {
        let (given, least) = (self.leading_dimension, self.least_leading_dimension());
        if given >= least {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "the leading dimension of the {name} is {given}, but must be at least {least}"
        )))
    }

    /// The length of a contiguous row or column, and how many there are.
    #[inline]
    const fn stored_shape(&self) -> [usize; 2] {
        match self.order {
            Order::RowMajor => [self.cols, self.rows],
            Order::ColumnMajor => [self.rows, self.cols],
        }
    }

    #[inline]
    const fn least_leading_dimension(&self) -> usize {
        match self.stored_shape()[0] {
            0 => 1,
            line => line,
        }
    }

    /// How many elements it takes with all of its padding, even that after the last element.
    pub(super) fn padded_len(&self) -> usize {
        let one = self
            .leading_dimension
            .saturating_mul(self.stored_shape()[1]);
        let all = self.batch_stride().saturating_mul(self.batch_count);
        one.max(all).max(self.extent().span().unwrap_or(0))
    }

    /// A part of a checked layout, and the elements of the whole from its first to its last.
    pub(super) fn part(
        &self,
        batches: impl RangeBounds<usize>,
        rows: impl RangeBounds<usize>,
        cols: impl RangeBounds<usize>,
    ) -> Result<(Self, Range<usize>)> {
        let batches = within(batches, self.batch_count, "matrices")?;
        let rows = within(rows, self.rows, "rows")?;
        let cols = within(cols, self.cols, "columns")?;
        let mut part = self.with_batch_stride(self.batch_stride());
        (part.batch_count, part.rows, part.cols) = (batches.len(), rows.len(), cols.len());
        let elements = match part.extent().span() {
            Some(span @ 1..) => {
                // The part's first element is in the buffer, so this cannot overflow.
                let [down, across] = self.strides();
                let start =
                    batches.start * self.batch_stride() + rows.start * down + cols.start * across;
                start..start + span
            }
            _ => 0..0,
        };
        Ok((part, elements))
    }

    fn key(&self) -> impl Eq + Hash + use<> {
        let stride = (self.batch_count > 1).then(|| self.batch_stride());
        let steps = (self.leading_dimension, stride);
        (self.shape(), self.batch_count, self.order, steps)
    }
}

pub(super) fn within(
    range: impl RangeBounds<usize>,
    count: usize,
    what: &str,
) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => Some(start),
        Bound::Excluded(&start) => start.checked_add(1),
        Bound::Unbounded => Some(0),
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end.checked_add(1),
        Bound::Excluded(&end) => Some(end),
        Bound::Unbounded => Some(count),
    };
    match (start, end) {
        (Some(start), Some(end)) if start <= end && end <= count => Ok(start..end),
        _ => Err(Error::invalid(format!(
            "the range of {what} is out of bounds: there are {count}"
        ))),
    }
}

impl PartialEq for MatrixLayout {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for MatrixLayout {}

impl Hash for MatrixLayout {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offset(layout: &MatrixLayout, batch: usize, row: usize, col: usize) -> usize {
        batch * layout.batch_stride() + row * layout.strides()[0] + col * layout.strides()[1]
    }

    fn cells([rows, cols]: [usize; 2]) -> impl Iterator<Item = (usize, usize)> {
        (0..rows).flat_map(move |row| (0..cols).map(move |col| (row, col)))
    }

    #[test]
    fn strides_keep_their_meaning_or_are_refused() {
        for (shape, strides) in
            cells([4, 4]).flat_map(|shape| cells([6, 6]).map(move |strides| (shape, strides)))
        {
            let (shape, strides) = (shape.into(), <[usize; 2]>::from(strides));
            let describes = |layout: MatrixLayout| {
                layout.check("matrix", 99).is_ok()
                    && cells(shape)
                        .all(|(i, j)| offset(&layout, 0, i, j) == i * strides[0] + j * strides[1])
            };
            let possible = [Order::RowMajor, Order::ColumnMajor]
                .into_iter()
                .any(|order| {
                    (1..6).any(|ld| {
                        describes(
                            MatrixLayout::new(shape[0], shape[1], order).with_leading_dimension(ld),
                        )
                    })
                });
            let found = MatrixLayout::from_strides(shape, strides).ok();
            assert_eq!(
                found.map(describes),
                possible.then_some(true),
                "{shape:?} {strides:?}"
            );
        }
    }

    #[test]
    fn a_part_names_the_same_elements() {
        let columns = MatrixLayout::column_major(4, 5)
            .with_leading_dimension(6)
            .batched(3);
        for whole in [columns, columns.transposed()] {
            let (part, elements) = whole.part(1.., 1..3, 2..=3).unwrap();
            assert_eq!((part.shape(), part.batch_count()), ([2, 2], 2));
            for (batch, (i, j)) in
                (0..2).flat_map(|batch| cells([2, 2]).map(move |cell| (batch, cell)))
            {
                assert_eq!(
                    elements.start + offset(&part, batch, i, j),
                    offset(&whole, batch + 1, i + 1, j + 2)
                );
            }
            assert_eq!(elements.end, offset(&whole, 2, 2, 3) + 1);
            assert_eq!(whole.part(3.., .., ..).unwrap().1, 0..0);
            assert!(whole.part(.., ..6, ..).is_err() && whole.part(..=usize::MAX, .., ..).is_err());
        }
    }

    #[test]
    fn impossible_layouts_fit_no_buffer() {
        let matrix = MatrixLayout::row_major(2, 3);
        assert!(matrix.with_leading_dimension(2).check("a", 99).is_err());
        assert!(
            MatrixLayout::row_major(2, 0)
                .with_leading_dimension(0)
                .check("a", 99)
                .is_err()
        );
        assert!(
            matrix
                .with_leading_dimension(usize::MAX / 2 + 1)
                .batched(2)
                .check("a", usize::MAX)
                .is_err()
        );
        let broadcast = matrix.batched(2).with_batch_stride(0);
        assert!(broadcast.check("a", 6).is_ok() && broadcast.check_output("c", 6).is_err());
    }
}
