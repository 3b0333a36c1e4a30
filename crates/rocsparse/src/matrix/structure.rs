//! Where a matrix has entries.
//!
//! Every format is stored as compressed rows of blocks: most have blocks of 1, and CSC is the rows of the
//! transpose. Kernels follow these indices unchecked, so the safety of the whole crate rests on a
//! [`Structure`] being valid. Its buffers were allocated by this crate, and are never lent for writing, so
//! not even a graph or another process can change them.

use std::sync::Arc;

use hip::interop::Work;
use hip::{HipSlice, HipStream, HipView};

use crate::element::check_fits;
use crate::kernels::{first_found, launch};
use crate::{Error, Index, Result};

/// Offsets that rise from 0 to the number of indices, and indices that are within the width and rise within
/// each row. `I` holds the matrix's sizes and its number of values.
#[derive(Debug)]
pub(crate) struct Structure<I> {
    shape: [usize; 2],
    block: usize,
    offsets: HipSlice<I>,
    indices: HipSlice<I>,
}

impl<I: Index> Structure<I> {
    /// Checks buffers that nothing else can write, and waits for the verdict.
    pub(crate) fn checked(
        stream: &HipStream,
        shape: [usize; 2],
        block: usize,
        offsets: HipSlice<I>,
        indices: HipSlice<I>,
    ) -> Result<Arc<Self>> {
        check_dimensions::<I>(shape, block)?;
        let (lines, entries) = (shape[0] / block, indices.len());
        if offsets.len() != lines + 1 {
            let given = offsets.len();
            return Err(Error::invalid(format!(
                "there are {given} offsets, but must be {}",
                lines + 1
            )));
        }
        // SAFETY: it reads each offset.
        let search = |first: &mut HipSlice<u64>| unsafe {
            launch!(stream, first_bad_offset<I>(lines + 1; &offsets, entries as u64, first))
        };
        if let Some(at) = first_found(stream, search)? {
            return Err(Error::invalid(format!(
                "offset {at} is {}, but offsets must rise from 0 to the number of indices, {entries}",
                element(stream, &offsets, at)?
            )));
        }
        check_within(stream, "index", indices.as_view(), shape[1] / block)?;
        // SAFETY: it reads each index, and searches the offsets.
        let search = |first: &mut HipSlice<u64>| unsafe {
            launch!(stream, first_unsorted<I>(entries; lines as u64, &offsets, &indices, first))
        };
        if let Some(at) = first_found(stream, search)? {
            return Err(Error::invalid(format!(
                "index {at} is {} and follows {}, but those between two offsets must rise; \
                 `from_device_triplets` sorts entries and sums duplicates",
                element(stream, &indices, at)?,
                element(stream, &indices, at - 1)?
            )));
        }
        // SAFETY: all of that has just been checked.
        unsafe { Self::trusted(shape, block, offsets, indices) }
    }

    /// Takes over buffers that this crate has filled. It checks only that `I` holds the sizes.
    ///
    /// # Safety
    ///
    /// They must be as [`Structure`] describes, and nothing else may be able to write them.
    pub(crate) unsafe fn trusted(
        shape: [usize; 2],
        block: usize,
        offsets: HipSlice<I>,
        indices: HipSlice<I>,
    ) -> Result<Arc<Self>> {
        check_dimensions::<I>(shape, block)?;
        check_fits::<I>(
            "values",
            indices.len().saturating_mul(block).saturating_mul(block),
        )?;
        Ok(Arc::new(Self {
            shape,
            block,
            offsets,
            indices,
        }))
    }

    /// The rows and columns of values.
    #[inline]
    pub(crate) fn shape(&self) -> [usize; 2] {
        self.shape
    }

    pub(crate) fn shape_in_blocks(&self) -> [usize; 2] {
        self.shape.map(|size| size / self.block)
    }

    /// The rows, and equally the columns, of a block.
    #[inline]
    pub(crate) fn block(&self) -> usize {
        self.block
    }

    /// The number of values.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.indices.len() * self.block * self.block
    }

    #[inline]
    pub(crate) fn offsets(&self) -> &HipSlice<I> {
        &self.offsets
    }

    #[inline]
    pub(crate) fn indices(&self) -> &HipSlice<I> {
        &self.indices
    }

    /// Declares that `work` reads the offsets and the indices.
    #[inline]
    pub(crate) fn declare<'a>(&'a self, work: &mut Work<'a>) {
        work.read(&self.offsets);
        work.read(&self.indices);
    }

    /// The most indices that a row has. It waits for the device.
    pub(crate) fn longest_row(&self, stream: &HipStream) -> Result<usize> {
        let offsets = stream.clone_dtoh(&self.offsets)?;
        let lengths = offsets
            .windows(2)
            .map(|pair| pair[1].to_usize() - pair[0].to_usize());
        Ok(lengths.max().unwrap_or(0))
    }
}

/// Checks that `I` holds the sizes of `shape`, and that it consists of whole blocks.
pub(crate) fn check_dimensions<I: Index>(shape: [usize; 2], block: usize) -> Result<()> {
    let [rows, cols] = shape;
    check_fits::<I>("rows or columns", rows.max(cols))?;
    if block == 0 || !rows.is_multiple_of(block) || !cols.is_multiple_of(block) {
        return Err(Error::invalid(format!(
            "a {rows} × {cols} matrix does not divide into blocks of {block} × {block}"
        )));
    }
    Ok(())
}

/// Checks that each of `indices`, of which one is called `name`, is less than `bound` and not negative.
pub(crate) fn check_within<I: Index>(
    stream: &HipStream,
    name: &str,
    indices: HipView<'_, I>,
    bound: usize,
) -> Result<()> {
    // SAFETY: it reads each index.
    let search = |first: &mut HipSlice<u64>| unsafe {
        launch!(stream, first_outside<I>(indices.len(); indices, bound as u64, first))
    };
    match first_found(stream, search)? {
        None => Ok(()),
        Some(at) => Err(Error::invalid(format!(
            "{name} {at} is {}, which is not in 0..{bound}",
            element(stream, &indices, at)?
        ))),
    }
}

fn element<I: Index>(stream: &HipStream, buffer: &impl hip::DevicePtr<I>, at: usize) -> Result<I> {
    Ok(stream.clone_dtoh(&buffer.as_view().slice(at..=at))?[0])
}

/// A structure, or its transpose. A plan remembers that of each operand.
#[derive(Debug, Clone)]
pub(crate) struct Pattern<I> {
    pub(crate) structure: Arc<Structure<I>>,
    pub(crate) is_transposed: bool,
}

impl<I: Index> Pattern<I> {
    /// The structure as it is stored.
    pub(crate) fn plain(structure: &Arc<Structure<I>>) -> Self {
        Self {
            structure: structure.clone(),
            is_transposed: false,
        }
    }

    #[inline]
    pub(crate) fn shape(&self) -> [usize; 2] {
        flip_if(self.is_transposed, self.structure.shape())
    }
}

/// The pair, the other way round if `condition` holds.
#[inline]
pub(crate) fn flip_if<T>(condition: bool, [first, second]: [T; 2]) -> [T; 2] {
    match condition {
        true => [second, first],
        false => [first, second],
    }
}
