use super::{MatrixLayout, Operation, Order};
use crate::{Error, Result};

/// The product `C = A · B` of any layouts, restated for a library that knows only column-major.
///
/// A row-major `C` is a column-major `Cᵀ = Bᵀ · Aᵀ`, so the factors then change places.
///
/// ```
/// use hip::matrix::{MatrixLayout, Operation, Product};
///
/// let (a, b) = (MatrixLayout::row_major(2, 3), MatrixLayout::column_major(3, 4));
/// let product = Product::new(a, b, MatrixLayout::row_major(2, 4))?;
/// assert_eq!((product.swapped, product.m, product.n, product.k), (true, 4, 2, 3));
/// assert_eq!(product.left.operation, Operation::Transpose);
/// assert!(Product::new(b, a, MatrixLayout::row_major(2, 4)).is_err());
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Product {
    /// Whether `left` is `B` and `right` is `A`.
    pub swapped: bool,
    /// The rows of `output`.
    pub m: usize,
    /// The columns of `output`.
    pub n: usize,
    /// The length of the sums.
    pub k: usize,
    /// The factor that is `m × k` after its operation.
    pub left: Factor,
    /// The factor that is `k × n` after its operation.
    pub right: Factor,
    /// `C` or `Cᵀ`, whichever is column-major.
    pub output: MatrixLayout,
}

/// One side of a [`Product`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Factor {
    /// The matrices as they are stored: column-major, and as many as the output has.
    pub layout: MatrixLayout,
    /// What to do to each.
    pub operation: Operation,
}

impl Product {
    /// Restates `c = a · b`. A factor that is one matrix is broadcast over the batch of `c`.
    ///
    /// # Errors
    ///
    /// If the shapes or the batch counts do not agree.
    #[inline]
    pub fn new(a: MatrixLayout, b: MatrixLayout, c: MatrixLayout) -> Result<Self> {
        let fits_batch =
            |factor: MatrixLayout| [1, c.batch_count()].contains(&factor.batch_count());
        if a.cols() != b.rows()
            || c.shape() != [a.rows(), b.cols()]
            || !fits_batch(a)
            || !fits_batch(b)
        {
            return Err(mismatch(a, b, c));
        }
        let swapped = c.order() == Order::RowMajor;
        let (left, right, output) = if swapped {
            (b.transposed(), a.transposed(), c.transposed())
        } else {
            (a, b, c)
        };
        Ok(Self {
            swapped,
            m: output.rows(),
            n: output.cols(),
            k: a.cols(),
            left: Factor::new(left, c.batch_count()),
            right: Factor::new(right, c.batch_count()),
            output,
        })
    }
}

impl Factor {
    #[inline]
    fn new(layout: MatrixLayout, batch_count: usize) -> Self {
        let layout = if layout.batch_count() == 1 {
            layout.batched(batch_count).with_batch_stride(0)
        } else {
            layout
        };
        match layout.order() {
            Order::ColumnMajor => Self {
                layout,
                operation: Operation::None,
            },
            Order::RowMajor => Self {
                layout: layout.transposed(),
                operation: Operation::Transpose,
            },
        }
    }
}

#[cold]
fn mismatch(a: MatrixLayout, b: MatrixLayout, c: MatrixLayout) -> Error {
    let [a, b, c] = [a, b, c].map(|layout| match (layout.batch_count(), layout.shape()) {
        (1, [rows, cols]) => format!("{rows} × {cols}"),
        (count, [rows, cols]) => format!("{count} of {rows} × {cols}"),
    });
    Error::invalid(format!(
        "cannot multiply a ({a}) by b ({b}) into an output of {c}"
    ))
}
