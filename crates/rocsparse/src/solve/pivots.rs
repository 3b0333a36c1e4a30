use std::sync::Arc;

use hip::{HipSlice, HipStream};

use crate::kernels::{first_found, launch};
use crate::matrix::Structure;
use crate::{Element, Error, Index, Result, faults};

/// A square structure without blocks that has its whole diagonal.
///
/// Its methods panic unless they are given a value for each entry. Those that check wait for the device.
#[derive(Debug)]
pub(super) struct Pivots<I>(Arc<Structure<I>>);

impl<I: Index> Pivots<I> {
    /// Checks that `structure` has its diagonal.
    pub(super) fn of(stream: &HipStream, structure: &Arc<Structure<I>>) -> Result<Self> {
        let ([rows, cols], block) = (structure.shape(), structure.block());
        assert_eq!((rows, block), (cols, 1));
        // SAFETY: it searches each row of a valid structure.
        let missing = first_found(stream, |first| unsafe {
            launch!(stream, first_missing_pivot<I>(rows; structure.offsets(), structure.indices(), first))
        })?;
        missing.map_or_else(
            || Ok(Self(structure.clone())),
            |row| Err(Error::Singular { row }),
        )
    }

    /// Checks that the diagonal of `values` can be divided by.
    pub(super) fn check<T: Element>(&self, stream: &HipStream, values: &HipSlice<T>) -> Result<()> {
        let (rows, offsets, indices) = self.parts(values);
        // SAFETY: it reads the diagonal, which is there.
        let bad = first_found(stream, |first| unsafe {
            launch!(stream, first_bad_pivot<T, I>(rows; offsets, indices, values, first))
        })?;
        bad.map_or(Ok(()), |row| Err(Error::Singular { row }))
    }

    /// If [`faults::UNSCALED_DIVISION`] calls for it, `values` with each row scaled to suit the pivot that
    /// `guide` has for it, and the rows' factors.
    pub(super) fn balance<T: Element>(
        &self,
        stream: &HipStream,
        values: &HipSlice<T>,
        guide: &HipSlice<T>,
    ) -> Result<Option<(HipSlice<T>, HipSlice<T>)>> {
        if !T::IS_COMPLEX || !faults::UNSCALED_DIVISION.is_present() {
            return Ok(None);
        }
        let (rows, offsets, indices) = self.parts(values);
        assert_eq!(guide.len(), values.len());
        // SAFETY: it reads each row, whose diagonal is there, and fills both outputs.
        unsafe {
            let (mut balanced, mut factors) =
                (stream.alloc::<T>(values.len())?, stream.alloc::<T>(rows)?);
            launch!(stream, balance_rows<T, I>(rows; offsets, indices, values, guide, &mut balanced, &mut factors))?;
            Ok(Some((balanced, factors)))
        }
    }

    /// The first row whose pivot in `values` is finite, but too far from 1 for rocSPARSE to divide by.
    pub(super) fn first_stray<T: Element>(
        &self,
        stream: &HipStream,
        values: &HipSlice<T>,
    ) -> Result<Option<usize>> {
        let (rows, offsets, indices) = self.parts(values);
        // SAFETY: it reads the diagonal, which is there.
        first_found(stream, |first| unsafe {
            launch!(stream, first_stray_pivot<T, I>(rows; offsets, indices, values, first))
        })
    }

    /// Turns the LU factors of a matrix that was balanced by `factors` into those of the matrix as it was.
    pub(super) fn unbalance<T: Element>(
        &self,
        stream: &HipStream,
        values: &mut HipSlice<T>,
        factors: &HipSlice<T>,
    ) -> Result<()> {
        let (rows, offsets, indices) = self.parts(values);
        assert_eq!(factors.len(), rows);
        // SAFETY: it touches each row, and the factors of its columns.
        unsafe { launch!(stream, unbalance_factors<T, I>(rows; offsets, indices, values, factors)) }
    }

    pub(super) fn structure(&self) -> &Arc<Structure<I>> {
        &self.0
    }

    pub(super) fn parts<T>(&self, values: &HipSlice<T>) -> (usize, &HipSlice<I>, &HipSlice<I>) {
        assert_eq!(values.len(), self.0.len());
        (self.0.shape()[0], self.0.offsets(), self.0.indices())
    }
}
