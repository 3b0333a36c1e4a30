use super::{Entries, Rearranged, with_indices};
use crate::dense::{DenseMut, check_readable};
use crate::error::check_shape;
use crate::format::{Format, Unblocked};
use crate::kernels::launch;
use crate::{
    BsrMatrix, CooMatrix, CscMatrix, CsrMatrix, Element, Index, Matrix, MatrixLayout,
    MatrixViewMut, Order, Result, RocSparse, SparseMatrix, SparseView,
};

const OPERATION: &str = "converting a sparse matrix";

/// # Conversions
///
/// Each takes a matrix of any format, or its transpose or adjoint, and keeps stored zeros. Those to a sparse
/// format may wait for the device, and cannot be captured.
#[expect(clippy::missing_errors_doc, reason = "`RocSparse` lists them")]
impl RocSparse {
    /// `a` as compressed rows.
    pub fn to_csr<'a, T: Element, I: Index>(
        &self,
        a: impl Into<SparseView<'a, T, I>>,
    ) -> Result<CsrMatrix<T, I>> {
        self.to_unblocked(a.into())
    }

    /// `a` as compressed columns.
    pub fn to_csc<'a, T: Element, I: Index>(
        &self,
        a: impl Into<SparseView<'a, T, I>>,
    ) -> Result<CscMatrix<T, I>> {
        self.to_unblocked(a.into())
    }

    /// `a` as coordinates.
    pub fn to_coo<'a, T: Element, I: Index>(
        &self,
        a: impl Into<SparseView<'a, T, I>>,
    ) -> Result<CooMatrix<T, I>> {
        self.to_unblocked(a.into())
    }

    /// `a` as blocks of `block_size`, which must divide both of its sizes.
    pub fn to_bsr<'a, T: Element, I: Index>(
        &self,
        a: impl Into<SparseView<'a, T, I>>,
        block_size: usize,
    ) -> Result<BsrMatrix<T, I>> {
        let (a, stream) = (a.into(), self.live_stream(OPERATION)?);
        let blocks = Rearranged::by_blocks(self, &stream, a.pattern(), block_size)?;
        let values = blocks.values(&stream, a)?;
        SparseMatrix::new(&stream, blocks.structure, values)
    }

    /// The transpose of `a`, stored in the same format. Operations also take
    /// [`a.transposed()`](SparseMatrix::transposed), which moves no data.
    pub fn transpose<F: Format, T: Element, I: Index>(
        &self,
        a: &SparseMatrix<F, T, I>,
    ) -> Result<SparseMatrix<F, T, I>> {
        let stream = self.live_stream(OPERATION)?;
        let stored = if F::BY_COLUMNS {
            a.as_view()
        } else {
            a.transposed()
        };
        let rearranged = match stored.structure().block() {
            1 => Rearranged::by_rows(self, &stream, stored.pattern()),
            block => Rearranged::by_blocks(self, &stream, stored.pattern(), block),
        }?;
        let values = rearranged.values(&stream, stored)?;
        SparseMatrix::new(&stream, rearranged.structure, values)
    }

    /// `a` with indices of type `J`.
    pub fn convert_indices<J: Index, F: Format, T: Element, I: Index>(
        &self,
        a: &SparseMatrix<F, T, I>,
    ) -> Result<SparseMatrix<F, T, J>> {
        let stream = self.live_stream(OPERATION)?;
        let structure = with_indices(&stream, &a.storage.structure)?;
        SparseMatrix::new(&stream, structure, stream.clone_dtod(&a.values())?)
    }

    /// `a` as a new dense matrix.
    pub fn to_dense<'a, T: Element, I: Index>(
        &self,
        a: impl Into<SparseView<'a, T, I>>,
        order: Order,
    ) -> Result<Matrix<T>> {
        let a = a.into();
        let [rows, cols] = a.shape();
        let mut dense = Matrix::zeros(&self.stream(), MatrixLayout::new(rows, cols, order))?;
        self.write_dense(a, &mut dense)?;
        Ok(dense)
    }

    /// Overwrites `dense` with `a`, which has the same shape.
    pub fn write_dense<'a, T: Element, I: Index>(
        &self,
        a: impl Into<SparseView<'a, T, I>>,
        dense: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let (a, mut dense, stream) = (a.into(), DenseMut::matrix(dense.into())?, self.stream());
        check_shape("the dense matrix", dense.grid.shape(), a.shape())?;
        let entries = Entries::of(&stream, &a.pattern())?;
        check_readable(&stream, |work| {
            a.declare(work);
        })?;
        dense.scale(&stream, T::ZERO)?;
        // SAFETY: each value has an entry, which lies within the grid.
        unsafe {
            launch!(stream, spread<T, I>(
                entries.len(); &entries.rows, &entries.cols, a.values(), a.is_conjugated, dense.data, &dense.grid
            ))
        }
    }

    fn to_unblocked<F: Unblocked, T: Element, I: Index>(
        &self,
        a: SparseView<'_, T, I>,
    ) -> Result<SparseMatrix<F, T, I>> {
        let stream = self.live_stream(OPERATION)?;
        let stored = if F::BY_COLUMNS { a.transposed() } else { a };
        let rows = Rearranged::by_rows(self, &stream, stored.pattern())?;
        let values = rows.values(&stream, stored)?;
        SparseMatrix::new(&stream, rows.structure, values)
    }
}
