//! Matrices from triplets on the host.

use super::format::Unblocked;
use super::{BsrMatrix, SparseMatrix, Structure, check_dimensions, flip_if};
use crate::element::check_fits;
use crate::{CsrMatrix, Element, Error, Index, Result, RocSparse};

impl<F: Unblocked, T: Element, I: Index> SparseMatrix<F, T, I> {
    /// A matrix of `shape` with these rows, columns and values, which may come in any order. Values for
    /// the same place are summed, in the order given. Zeros are stored like any other value.
    ///
    /// # Errors
    ///
    /// If a triplet lies outside the shape; and [as any operation](RocSparse#errors-of-every-operation).
    pub fn from_triplets(
        sparse: &RocSparse,
        shape: [usize; 2],
        triplets: impl IntoIterator<Item = (usize, usize, T)>,
    ) -> Result<Self> {
        check_dimensions::<I>(shape, 1)?;
        let stream = sparse.live_stream("making a sparse matrix")?;
        let entries = sorted_entries(shape, F::BY_COLUMNS, triplets)?;
        check_fits::<I>("entries", entries.len())?;
        let shape = flip_if(F::BY_COLUMNS, shape);

        // A few triplets can claim more rows than the host has memory for.
        let mut offsets = Vec::new();
        if offsets.try_reserve_exact(shape[0] + 1).is_err() {
            return Err(Error::OutOfMemory {
                call: "the host's allocator",
                bytes: None,
                usage: None,
            });
        }
        for (position, &([line, _], _)) in entries.iter().enumerate() {
            offsets.resize(line + 1, I::from_usize(position));
        }
        offsets.resize(shape[0] + 1, I::from_usize(entries.len()));
        let (indices, values): (Vec<_>, Vec<_>) = entries
            .into_iter()
            .map(|([_, index], value)| (I::from_usize(index), value))
            .unzip();

        let (offsets, indices) = (stream.clone_htod(&offsets)?, stream.clone_htod(&indices)?);
        // SAFETY: the entries are within the shape, sorted and distinct, and the buffers are new.
        let structure = unsafe { Structure::trusted(shape, 1, offsets, indices) }?;
        Self::new(&stream, structure, stream.clone_htod(&values)?)
    }
}

impl<T: Element, I: Index> BsrMatrix<T, I> {
    /// A matrix of `shape` with these rows, columns and values, which may come in any order. Values for the
    /// same place are summed. Each block of `block_size` that one falls in is stored, and filled with zeros.
    ///
    /// # Errors
    ///
    /// If a triplet lies outside the shape, or that is not of whole blocks; and
    /// [as any operation](RocSparse#errors-of-every-operation).
    pub fn from_triplets(
        sparse: &RocSparse,
        shape: [usize; 2],
        block_size: usize,
        triplets: impl IntoIterator<Item = (usize, usize, T)>,
    ) -> Result<Self> {
        sparse.to_bsr(
            &CsrMatrix::from_triplets(sparse, shape, triplets)?,
            block_size,
        )
    }
}

/// The places and values of `triplets` in the order of storage, with one for each place.
fn sorted_entries<T: Element>(
    [rows, cols]: [usize; 2],
    by_columns: bool,
    triplets: impl IntoIterator<Item = (usize, usize, T)>,
) -> Result<Vec<([usize; 2], T)>> {
    let entries = triplets.into_iter().enumerate().map(|(number, (row, col, value))| {
        match row < rows && col < cols {
            true => Ok((flip_if(by_columns, [row, col]), value)),
            false => Err(Error::invalid(format!(
                "triplet {number} is at ({row}, {col}), outside a {rows} × {cols} matrix that counts from 0"
            ))),
        }
    });
    let mut entries = entries.collect::<Result<Vec<_>>>()?;
    entries.sort_by_key(|&(place, _)| place);
    entries.dedup_by(|(place, value), (kept_place, sum)| {
        let is_duplicate = place == kept_place;
        if is_duplicate {
            *sum = *sum + *value;
        }
        is_duplicate
    });
    Ok(entries)
}
