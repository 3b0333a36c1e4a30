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

    /// Scales the rows of `values` if [`faults::UNSCALED_DIVISION`] calls for that, and returns their factors.
    pub(super) fn balance<T: Element>(
        &self,
        stream: &HipStream,
        values: &mut HipSlice<T>,
    ) -> Result<Option<HipSlice<T>>> {
        if !T::IS_COMPLEX || !faults::UNSCALED_DIVISION.is_present() {
            return Ok(None);
        }
        let (rows, offsets, indices) = self.parts(values);
        let mut factors = stream.alloc_zeros::<T>(rows)?;
        // SAFETY: it touches each row, whose diagonal is there, and its factor.
        unsafe {
            launch!(stream, balance_rows<T, I>(rows; offsets, indices, values, &mut factors))
        }?;
        Ok(Some(factors))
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
