//! rocSPARSE's stages of a sparse product.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use hip::interop::{Retained, Work, beside_captures};
use hip::{HipSlice, HipStream};

use super::OPERATION;
use crate::descriptor::{self, AS_IS, SparseDescriptor, scalar};
use crate::element::{check_fits, too_many};
use crate::matrix::Structure;
use crate::rearrange::Rearranged;
use crate::sys::{rocsparse_handle, rocsparse_spgemm_alg, rocsparse_spgemm_stage as Stage};
use crate::{Element, Index, Result, RocSparse, result};

#[derive(Debug)]
pub(super) struct Analysis {
    /// `A`, `B`, an empty matrix to add, and `C`.
    pub(super) matrices: [Retained<SparseDescriptor>; 4],
    /// Each stage leaves something here for the next.
    buffer: HipSlice<u8>,
}

impl RocSparse {
    /// The structure of the product of `factors`, whose shapes agree. Their `values` are not read.
    pub(super) fn analyse_product<T: Element, I: Index>(
        &self,
        stream: &HipStream,
        factors: &[Rearranged<I>; 2],
        values: [&HipSlice<T>; 2],
    ) -> Result<(Arc<Structure<I>>, Option<Analysis>)> {
        let [a, b] = factors.each_ref().map(|factor| &*factor.structure);
        let shape = [a.shape()[0], b.shape()[1]];
        let mut offsets = stream.alloc_zeros::<I>(shape[0] + 1)?;
        let empty = |offsets| {
            Ok((
                Structure::checked(stream, shape, 1, offsets, stream.null()?)?,
                None,
            ))
        };
        if a.len() == 0 || b.len() == 0 {
            return empty(offsets);
        }
        let output = [offsets.address().as_ptr(), ptr::null_mut(), ptr::null_mut()];
        let new_output =
            || SparseDescriptor::from_parts::<T, I>(self.context(), shape, 0, 1, output);
        let matrices = [
            SparseDescriptor::new::<T, I>(a, values[0].address())?,
            SparseDescriptor::new::<T, I>(b, values[1].address())?,
            new_output()?,
            new_output()?,
        ];
        let locked = self.ready()?;
        let handle = locked.raw();
        // SAFETY: the handle is locked, the descriptors are new, and the factors are valid. Each stage's
        // work names the buffers, which have the sizes that the stage before found.
        unsafe {
            let size = || {
                stage(
                    handle,
                    &matrices,
                    T::ONE,
                    Stage::rocsparse_spgemm_stage_buffer_size,
                    0,
                    ptr::null_mut(),
                )
            };
            let buffer = descriptor::buffer(stream, beside_captures(locked.context(), size)?)?;
            let analysis = Analysis { matrices, buffer };

            let mut work = locked.work();
            work.write(&mut offsets);
            analysis.submit(
                handle,
                work,
                factors,
                T::ONE,
                Stage::rocsparse_spgemm_stage_nnz,
            )?;
            // rocSPARSE sums the rows' lengths unchecked. No one row overflows, so the sum turns negative if it does.
            let ends = stream.clone_dtoh(&offsets)?;
            if ends.iter().any(|&end| end.into() < 0) {
                return Err(too_many::<I>("the product's entries"));
            }
            let count = ends[shape[0]].to_usize();
            check_fits::<I>("entries", count)?;
            if count == 0 {
                return empty(offsets);
            }

            let (mut indices, mut unused) =
                (stream.alloc_zeros::<I>(count)?, stream.alloc::<T>(count)?);
            let mut work = locked.work();
            let (starts, columns) = (work.read(&offsets).cast_mut(), work.write(&mut indices));
            result::csr_set_pointers(
                analysis.matrices[3].raw(),
                starts.cast(),
                columns.cast(),
                work.write(&mut unused).cast(),
            )?;
            analysis.submit(
                handle,
                work,
                factors,
                T::ONE,
                Stage::rocsparse_spgemm_stage_symbolic,
            )?;
            Ok((
                Structure::checked(stream, shape, 1, offsets, indices)?,
                Some(analysis),
            ))
        }
    }
}

impl Analysis {
    /// # Safety
    ///
    /// `work` must be the locked handle's, and name all that the stage touches of `C` and of the values.
    pub(super) unsafe fn submit<'a, T: Element, I: Index>(
        &'a self,
        handle: rocsparse_handle,
        mut work: Work<'a>,
        factors: &'a [Rearranged<I>; 2],
        alpha: T,
        which: Stage,
    ) -> Result<()> {
        work.not_capturable(OPERATION);
        factors
            .iter()
            .for_each(|factor| factor.structure.declare(&mut work));
        self.matrices.iter().for_each(|matrix| work.mutate(matrix));
        let buffer = work.write_workspace(&self.buffer).cast();
        // SAFETY: the work now names all that the stage touches.
        work.submit_blocking(|_| unsafe {
            stage(
                handle,
                &self.matrices,
                alpha,
                which,
                self.buffer.len(),
                buffer,
            )
        })
        .map(drop)
    }
}

/// Runs one stage, and returns the size of the buffer.
///
/// # Safety
///
/// As [`result::spgemm`].
unsafe fn stage<T: Element>(
    handle: rocsparse_handle,
    matrices: &[Retained<SparseDescriptor>; 4],
    alpha: T,
    stage: Stage,
    mut bytes: usize,
    buffer: *mut c_void,
) -> Result<usize> {
    let [a, b, d, c] = matrices.each_ref().map(|matrix| matrix.raw());
    let algorithm = rocsparse_spgemm_alg::rocsparse_spgemm_alg_default;
    // SAFETY: the caller vouches for it all. With no `β`, nothing is added.
    unsafe {
        result::spgemm(
            handle,
            AS_IS,
            AS_IS,
            scalar(&alpha),
            a,
            b,
            ptr::null(),
            d,
            c,
            T::DATA_TYPE,
            algorithm,
            stage,
            &raw mut bytes,
            buffer,
        )
    }?;
    Ok(bytes)
}
