//! Deriving one structure from another, on the device.
//!
//! Each derivation lists the entries' coordinates, sorts or selects them, and compresses them again. It also
//! yields *positions*, which say for each new value where the old matrix has it. Values are then only
//! gathered, so a plan can take new ones without analysing anything again.

mod convert;
mod entries;
mod select;
mod sort;

use std::sync::Arc;

use hip::{HipSlice, HipStream, HipView};

pub(crate) use self::entries::Entries;
pub(crate) use self::select::marked;
use crate::element::sealed::Named;
use crate::kernels::launch;
use crate::matrix::{Pattern, Structure, check_dimensions};
use crate::{Diagonal, Element, Index, Result, RocSparse, SparseView, Triangle};

/// Places in a buffer, or −1 for a value that is not there, and counts as zero.
pub(crate) type Positions = HipSlice<i64>;

/// A structure whose values come from any matrix of another pattern.
#[derive(Debug)]
pub(crate) struct Rearranged<I> {
    pub(crate) structure: Arc<Structure<I>>,
    source: Pattern<I>,
    /// `None` if the values stay in their order.
    positions: Option<Positions>,
}

impl<I: Index> Rearranged<I> {
    /// Compressed rows, without blocks.
    pub(crate) fn by_rows(
        sparse: &RocSparse,
        stream: &HipStream,
        source: Pattern<I>,
    ) -> Result<Self> {
        if !source.is_transposed && source.structure.block() == 1 {
            return Ok(Self {
                structure: source.structure.clone(),
                source,
                positions: None,
            });
        }
        let entries = Entries::of(stream, &source)?;
        let order = sort::stable_order(sparse, stream, &[(&entries.rows, entries.shape[0])])?;
        // SAFETY: the order lists each entry. However a structure is read, the columns of one row come in
        // rising order, so a stable sort by row leaves them sorted.
        let structure = unsafe { entries.take(stream, &order)?.compress(stream, 1) }?;
        Ok(Self {
            structure,
            source,
            positions: Some(order),
        })
    }

    /// Compressed rows of the blocks that have an entry.
    pub(crate) fn by_blocks(
        sparse: &RocSparse,
        stream: &HipStream,
        source: Pattern<I>,
        block: usize,
    ) -> Result<Self> {
        check_dimensions::<I>(source.shape(), block)?;
        let blocks = Entries::of(stream, &source)?.in_blocks(stream, block)?;
        // SAFETY: they are sorted and distinct.
        let structure = unsafe {
            blocks
                .distinct(sparse, stream)?
                .entries
                .compress(stream, block)
        }?;
        Self::located(stream, structure, source)
    }

    /// Compressed rows of one triangle. A unit diagonal is left out.
    pub(crate) fn triangle(
        sparse: &RocSparse,
        stream: &HipStream,
        source: Pattern<I>,
        triangle: Triangle,
        diagonal: Diagonal,
    ) -> Result<Self> {
        let rows = Self::by_rows(sparse, stream, source.clone())?;
        let entries = Entries::of(stream, &Pattern::plain(&rows.structure))?;
        let (less, greater) = match triangle {
            Triangle::Lower => (&entries.cols, &entries.rows),
            Triangle::Upper => (&entries.rows, &entries.cols),
        };
        let (count, or_equal) = (less.len(), diagonal == Diagonal::Stored);
        // SAFETY: it marks each entry. Those that are kept stay sorted and distinct.
        let structure = unsafe {
            let kept = marked(
                stream,
                count,
                |marks| launch!(stream, mark_less<I>(count; less, greater, or_equal, marks)),
            )?;
            entries.take(stream, &kept)?.compress(stream, 1)
        }?;
        Self::located(stream, structure, source)
    }

    fn located(
        stream: &HipStream,
        structure: Arc<Structure<I>>,
        source: Pattern<I>,
    ) -> Result<Self> {
        let positions =
            Entries::of(stream, &Pattern::plain(&structure))?.locate_in(stream, &source)?;
        Ok(Self {
            structure,
            source,
            positions: Some(positions),
        })
    }

    /// Refuses `matrix`, which is called `name`, unless it has the source's pattern.
    pub(crate) fn check<T: Element>(&self, name: &str, matrix: SparseView<'_, T, I>) -> Result<()> {
        matrix.check_has(name, &self.source)
    }

    /// Whether the values of `matrix` serve as they are.
    pub(crate) fn keeps_values<T: Element>(&self, matrix: SparseView<'_, T, I>) -> bool {
        self.positions.is_none() && !matrix.is_conjugated
    }

    /// The values of `matrix` in the new structure.
    pub(crate) fn values<T: Element>(
        &self,
        stream: &HipStream,
        matrix: SparseView<'_, T, I>,
    ) -> Result<HipSlice<T>> {
        self.check("the matrix", matrix)?;
        let values = matrix.values();
        // SAFETY: the positions were found for this very structure, and each kernel fills its output.
        unsafe {
            match &self.positions {
                Some(positions) => {
                    gather(stream, positions, values.as_view(), matrix.is_conjugated)
                }
                None if matrix.is_conjugated => {
                    let mut out = stream.alloc::<T>(values.len())?;
                    launch!(stream, conjugate_all<T>(values.len(); values, &mut out))?;
                    Ok(out)
                }
                None => Ok(stream.clone_dtod(values)?),
            }
        }
    }
}

/// The `values` at `positions`.
///
/// # Safety
///
/// Each position must be within `values`, or −1.
pub(crate) unsafe fn gather<T: Named>(
    stream: &HipStream,
    positions: &Positions,
    values: HipView<'_, T>,
    is_conjugated: bool,
) -> Result<HipSlice<T>> {
    // SAFETY: the kernel fills the output, and the caller vouches for what it reads.
    unsafe {
        let mut out = stream.alloc::<T>(positions.len())?;
        launch!(stream, gather<T>(positions.len(); positions, values, is_conjugated, &mut out))?;
        Ok(out)
    }
}

/// A copy of `structure` with indices of type `J`.
pub(crate) fn with_indices<J: Index, I: Index>(
    stream: &HipStream,
    structure: &Structure<I>,
) -> Result<Arc<Structure<J>>> {
    let (offsets, indices) = (
        divide(stream, structure.offsets(), 1)?,
        divide(stream, structure.indices(), 1)?,
    );
    // SAFETY: these are new copies of a valid structure, and are refused unless `J` holds all of its numbers.
    unsafe { Structure::trusted(structure.shape(), structure.block(), offsets, indices) }
}

/// Each of `from`, none of which is negative, divided by `divisor`.
fn divide<From: Index, To: Index>(
    stream: &HipStream,
    from: &HipSlice<From>,
    divisor: usize,
) -> Result<HipSlice<To>> {
    // SAFETY: the kernel fills the output.
    unsafe {
        let mut to = stream.alloc::<To>(from.len())?;
        launch!(stream, divide<From, To>(from.len(); from, divisor as u64, &mut to))?;
        Ok(to)
    }
}
