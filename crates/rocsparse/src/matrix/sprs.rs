//! To and from the matrices of `sprs`.

use sprs::{CsMat, SpIndex, SparseMat, TriMat};

use super::SparseMatrix;
use super::format::{Format, Unblocked};
use crate::{Element, Index, Result, RocSparse};

impl<F: Unblocked, T: Element, I: Index> SparseMatrix<F, T, I> {
    /// Uploads a [`CsMat`] of either order or a [`TriMat`], given by reference. It needs the feature `sprs`.
    ///
    /// # Errors
    ///
    /// As [`from_triplets`](Self::from_triplets).
    pub fn from_sprs<'a, J: SpIndex>(
        sparse: &RocSparse,
        matrix: impl SparseMat + IntoIterator<Item = (&'a T, (J, J))>,
    ) -> Result<Self> {
        let shape = [matrix.rows(), matrix.cols()];
        let triplets = matrix
            .into_iter()
            .map(|(&value, (row, col))| (row.index(), col.index(), value));
        Self::from_triplets(sparse, shape, triplets)
    }
}

impl<F: Format, T: Element, I: Index> SparseMatrix<F, T, I> {
    /// Downloads the matrix: by columns if it is stored so, and otherwise by rows. It needs the feature `sprs`.
    ///
    /// # Errors
    ///
    /// As [`to_triplets`](Self::to_triplets).
    pub fn to_sprs(&self) -> Result<CsMat<T>> {
        let mut matrix = TriMat::with_capacity(self.shape().into(), self.nnz());
        for (row, col, value) in self.to_triplets()? {
            matrix.add_triplet(row, col, value);
        }
        Ok(if F::BY_COLUMNS {
            matrix.to_csc()
        } else {
            matrix.to_csr()
        })
    }
}
