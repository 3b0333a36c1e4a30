use std::sync::Arc;

use hip::{HipSlice, HipStream};

use super::{Positions, divide, gather, marked, sort};
use crate::element::check_fits;
use crate::kernels::launch;
use crate::matrix::{Pattern, Structure, flip_if};
use crate::{Index, Result, RocSparse};

/// Coordinates within `shape`, in buffers of one length that nothing else can write.
pub(crate) struct Entries<I> {
    pub(crate) shape: [usize; 2],
    pub(crate) rows: HipSlice<I>,
    pub(crate) cols: HipSlice<I>,
}

/// Entries that have been sorted and rid of duplicates.
pub(crate) struct Distinct<I> {
    pub(crate) entries: Entries<I>,
    /// The positions of the original entries, sorted.
    pub(crate) order: Positions,
    /// Where in that order each distinct entry first comes.
    pub(crate) starts: Positions,
}

impl<I: Index> Entries<I> {
    /// The place of each value of `pattern`, in the order in which they are stored.
    pub(crate) fn of(stream: &HipStream, pattern: &Pattern<I>) -> Result<Self> {
        let structure = &pattern.structure;
        let (count, [lines, _]) = (structure.len(), structure.shape_in_blocks());
        // SAFETY: the structure is valid, and the kernel fills both buffers.
        let both = unsafe {
            let (mut rows, mut cols) = (stream.alloc::<I>(count)?, stream.alloc::<I>(count)?);
            launch!(stream, coordinates<I>(
                count; lines as u64, structure.block() as u64, structure.offsets(), structure.indices(),
                &mut rows, &mut cols
            ))?;
            [rows, cols]
        };
        let [rows, cols] = flip_if(pattern.is_transposed, both);
        Ok(Self {
            shape: pattern.shape(),
            rows,
            cols,
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    /// These entries, and then those of `other`, which has the same shape.
    pub(crate) fn chain(&self, stream: &HipStream, other: &Self) -> Result<Self> {
        assert_eq!(self.shape, other.shape);
        let join = |first: &HipSlice<I>, second: &HipSlice<I>| -> Result<_> {
            let mut both = stream.alloc_zeros(first.len() + second.len())?;
            stream.memcpy_dtod(first, &mut both)?;
            stream.memcpy_dtod(second, &mut both.slice_mut(first.len()..))?;
            Ok(both)
        };
        Ok(Self {
            shape: self.shape,
            rows: join(&self.rows, &other.rows)?,
            cols: join(&self.cols, &other.cols)?,
        })
    }

    /// The block that each entry falls in. The shape must be of whole blocks.
    pub(crate) fn in_blocks(&self, stream: &HipStream, block: usize) -> Result<Self> {
        let (rows, cols) = (
            divide(stream, &self.rows, block)?,
            divide(stream, &self.cols, block)?,
        );
        Ok(Self {
            shape: self.shape.map(|size| size / block),
            rows,
            cols,
        })
    }

    /// The entries at `positions`.
    ///
    /// # Safety
    ///
    /// Each position must be that of an entry.
    pub(crate) unsafe fn take(&self, stream: &HipStream, positions: &Positions) -> Result<Self> {
        // SAFETY: the caller vouches for the positions.
        let take = |all: &HipSlice<I>| unsafe { gather(stream, positions, all.as_view(), false) };
        Ok(Self {
            shape: self.shape,
            rows: take(&self.rows)?,
            cols: take(&self.cols)?,
        })
    }

    /// Sorts by row and column, and keeps one entry for each place. It waits for the device.
    pub(crate) fn distinct(&self, sparse: &RocSparse, stream: &HipStream) -> Result<Distinct<I>> {
        let keys = [(&self.cols, self.shape[1]), (&self.rows, self.shape[0])];
        let order = sort::stable_order(sparse, stream, &keys)?;
        // SAFETY: the order lists each entry, the kernel marks each, and the starts are among those.
        unsafe {
            let sorted = self.take(stream, &order)?;
            let starts = marked(
                stream,
                sorted.len(),
                |marks| launch!(stream, mark_distinct<I>(sorted.len(); &sorted.rows, &sorted.cols, marks)),
            )?;
            Ok(Distinct {
                entries: sorted.take(stream, &starts)?,
                order,
                starts,
            })
        }
    }

    /// The structure in which each entry is a block of `block` × `block` values.
    ///
    /// # Safety
    ///
    /// The entries must be sorted by row and column, and distinct.
    pub(crate) unsafe fn compress(
        self,
        stream: &HipStream,
        block: usize,
    ) -> Result<Arc<Structure<I>>> {
        check_fits::<I>("entries", self.len())?;
        let count = self.shape[0] + 1;
        // SAFETY: the kernel fills the offsets from the sorted rows, which makes a valid structure.
        unsafe {
            let mut offsets = stream.alloc::<I>(count)?;
            launch!(stream, offsets_of<I>(count; self.len() as u64, &self.rows, &mut offsets))?;
            Structure::trusted(
                self.shape.map(|size| size * block),
                block,
                offsets,
                self.cols,
            )
        }
    }

    /// Where `pattern`, which has the same shape, stores each entry.
    pub(crate) fn locate_in(&self, stream: &HipStream, pattern: &Pattern<I>) -> Result<Positions> {
        assert_eq!(self.shape, pattern.shape());
        let structure = &pattern.structure;
        let [rows, cols] = flip_if(pattern.is_transposed, [&self.rows, &self.cols]);
        // SAFETY: the entries are within the valid structure's shape, and the kernel fills the positions.
        unsafe {
            let mut positions = stream.alloc::<i64>(self.len())?;
            launch!(stream, locate<I>(
                self.len(); rows, cols, structure.block() as u64, structure.offsets(), structure.indices(),
                &mut positions
            ))?;
            Ok(positions)
        }
    }
}
