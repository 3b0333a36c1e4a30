//! Buffers seen as vectors and matrices, which is how `rocblas` and `hipblaslt` take them.
//!
//! A [`MatrixLayout`] is a shape and its strides. A [`MatrixView`] or [`MatrixViewMut`] pairs one
//! with a buffer that has been checked to hold it. Transposing, or taking a block, moves no data.
//! A [`Matrix`] owns its buffer. A [`VectorView`] or [`VectorViewMut`] is a whole buffer, evenly
//! spaced elements of one, or a row, a column or the diagonal of a matrix.
//!
//! ```
//! use hip::matrix::{MatrixView, Order};
//! # let stream = hip::HipContext::new(0)?.new_stream()?;
//! let numbers = stream.clone_htod(&[1, 2, 3, 4, 5, 6])?;
//! let matrix = MatrixView::row_major(&numbers, 2, 3)?;
//! assert_eq!(matrix.transposed().layout().shape(), [3, 2]);
//! assert_eq!(matrix.transposed().layout().order(), Order::ColumnMajor);
//! assert_eq!(stream.clone_dtoh(&matrix.block(1.., 1..)?.data())?, [5, 6]);
//! assert!(MatrixView::row_major(&numbers, 2, 4).is_err());
//! # Ok::<(), hip::Error>(())
//! ```

mod layout;
#[cfg(feature = "ndarray")]
mod ndarray;
mod owned;
mod product;
mod vector;
mod view;

pub use self::layout::{MatrixLayout, Order};
pub use self::owned::Matrix;
pub use self::product::{Factor, Product};
pub use self::vector::{VectorView, VectorViewMut};
pub use self::view::{MatrixView, MatrixViewMut};

/// What a BLAS operation does to a matrix before using it: `op(A)` in the formulas.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[doc(
    alias = "rocblas_operation",
    alias = "hipblasOperation_t",
    alias = "cublasOperation_t"
)]
pub enum Operation {
    /// `A` itself.
    #[default]
    None,
    /// `Aᵀ`.
    Transpose,
    /// `Aᴴ`, which for real elements is `Aᵀ`.
    ConjugateTranspose,
}

impl Operation {
    /// The shape of `op(A)` given that of `A`, and equally the other way round.
    #[inline]
    pub const fn apply(self, [rows, cols]: [usize; 2]) -> [usize; 2] {
        match self {
            Self::None => [rows, cols],
            Self::Transpose | Self::ConjugateTranspose => [cols, rows],
        }
    }
}
