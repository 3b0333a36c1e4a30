//! IC(0) by way of ILU(0), which for a Hermitian matrix gives `L` and `D·Lᴴ`.
//!
//! rocSPARSE's own IC(0) conjugates the wrong factor of each complex product. With any type, it searches a hash
//! table for ever if the longest row fills that, as 32, 64, … entries do, and before 7.13 it fails if the longest
//! has 513 to 1024.

use hip::{HipSlice, HipStream};

use super::pivots::Pivots;
use crate::kernels::launch;
use crate::matrix::Pattern;
use crate::rearrange::Entries;
use crate::{Element, Error, Index, Result, RocSparse};

/// A lower triangle with all of its diagonal, and the whole of which it is that part.
#[derive(Debug)]
pub(super) struct Hermitian<I> {
    lower: Pivots<I>,
    pub(super) whole: Pivots<I>,
}

impl<I: Index> Hermitian<I> {
    /// # Safety
    ///
    /// `lower` must have no entry above its diagonal.
    pub(super) unsafe fn new(
        sparse: &RocSparse,
        stream: &HipStream,
        lower: Pivots<I>,
    ) -> Result<Self> {
        let half = |is_transposed| {
            Entries::of(
                stream,
                &Pattern {
                    structure: lower.structure().clone(),
                    is_transposed,
                },
            )
        };
        let entries = half(false)?
            .chain(stream, &half(true)?)?
            .distinct(sparse, stream)?
            .entries;
        // SAFETY: they are sorted and distinct.
        let whole = Pivots::of(stream, &unsafe { entries.compress(stream, 1) }?)?;
        Ok(Self { lower, whole })
    }

    /// The values of the whole, from those of the `lower` triangle.
    pub(super) fn mirror<T: Element>(
        &self,
        stream: &HipStream,
        lower: &HipSlice<T>,
    ) -> Result<HipSlice<T>> {
        let (rows, lower_offsets, lower_indices) = self.lower.parts(lower);
        let whole = self.whole.structure();
        // SAFETY: each entry of the whole, or its mirror image, is in the triangle. The kernel fills them all.
        unsafe {
            let mut values = stream.alloc::<T>(whole.len())?;
            launch!(stream, mirror<T, I>(
                rows; lower_offsets, lower_indices, lower, whole.offsets(), whole.indices(), &mut values
            ))?;
            Ok(values)
        }
    }

    /// The Cholesky factor, from the LU `factors` of the whole. It checks the pivots, and waits for that.
    pub(super) fn cholesky_factor<T: Element>(
        &self,
        stream: &HipStream,
        factors: &HipSlice<T>,
    ) -> Result<HipSlice<T>> {
        let ((rows, offsets, indices), lower) = (self.whole.parts(factors), self.lower.structure());
        // SAFETY: each row of the whole starts with that of the triangle, all of which the kernel fills.
        let factor = unsafe {
            let mut factor = stream.alloc::<T>(lower.len())?;
            launch!(stream, take_roots<T, I>(rows; offsets, indices, factors, lower.offsets(), &mut factor))?;
            factor
        };
        self.lower.check(stream, &factor).map_err(not_definite)?;
        Ok(factor)
    }
}

/// What a bad pivot means in a Cholesky factorisation.
pub(super) fn not_definite(error: Error) -> Error {
    match error {
        Error::Singular { row } => Error::NotPositiveDefinite { row },
        other => other,
    }
}
