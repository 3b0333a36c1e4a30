//! rocSPARSE's ILU(0), which takes 32-bit indices and has a function for each type.

use std::sync::Arc;

use hip::interop::{Retained, Work, beside_captures};
use hip::{HipSlice, HipStream};

use crate::descriptor::{self, GeneralMatrix, MatrixInfo};
use crate::element::sealed;
use crate::error::check_at_most;
use crate::handle::Locked;
use crate::matrix::Structure;
use crate::rearrange::with_indices;
use crate::sys::{self, rocsparse_analysis_policy, rocsparse_datatype, rocsparse_solve_policy};
use crate::{Element, Index, Result, RocSparse, result};

const POLICY: rocsparse_solve_policy = rocsparse_solve_policy::rocsparse_solve_policy_auto;

/// Calls the one of four functions that is for `T`.
macro_rules! dispatch {
    ([$s:ident $d:ident $c:ident $z:ident] $arguments:tt) => {
        match T::DATA_TYPE {
            rocsparse_datatype::rocsparse_datatype_f32_r => result::check(stringify!($s), sys::$s $arguments),
            rocsparse_datatype::rocsparse_datatype_f64_r => result::check(stringify!($d), sys::$d $arguments),
            rocsparse_datatype::rocsparse_datatype_f32_c => result::check(stringify!($c), sys::$c $arguments),
            _ => result::check(stringify!($z), sys::$z $arguments),
        }
    };
}

/// The analysis of a structure. The handle's lock guards it.
#[derive(Debug)]
pub(super) struct Factorization {
    structure: Arc<Structure<i32>>,
    general: GeneralMatrix,
    info: Retained<MatrixInfo>,
    buffer: HipSlice<u8>,
}

impl Factorization {
    /// Analyses a square `structure` without blocks that has its whole diagonal, for values of type `T`.
    /// `None` if it has no rows.
    pub(super) fn new<T: Element, I: Index>(
        sparse: &RocSparse,
        stream: &HipStream,
        structure: &Structure<I>,
    ) -> Result<Option<Self>> {
        if structure.len() == 0 {
            return Ok(None);
        }
        check_at_most(
            "entries in a factorisation",
            structure.len(),
            <i32 as sealed::Index>::MAX,
        )?;
        let mut this = Self {
            structure: with_indices(stream, structure)?,
            general: GeneralMatrix::new()?,
            info: MatrixInfo::new(sparse.context(), structure.shape()[0])?,
            buffer: stream.null()?,
        };
        let (locked, zeros) = (sparse.ready()?, stream.alloc_zeros::<T>(structure.len())?);
        let (handle, general, info) = (locked.raw(), this.general.raw(), this.info.raw());
        let (rows, nnz, offsets, indices) = this.arguments();
        let (values, mut bytes) = (zeros.address().as_ptr::<T>(), 0);
        // SAFETY: the handle is locked, and the structure is valid. The analysis touches what its work names.
        unsafe {
            beside_captures(locked.context(), || {
                dispatch!(
                    [rocsparse_scsrilu0_buffer_size rocsparse_dcsrilu0_buffer_size
                     rocsparse_ccsrilu0_buffer_size rocsparse_zcsrilu0_buffer_size]
                    (handle, rows, nnz, general, values.cast(), offsets, indices, info, &raw mut bytes)
                )
            })?;
            this.buffer = descriptor::buffer(stream, bytes)?;
            let (buffer, anew) = (
                this.buffer.address().as_ptr(),
                rocsparse_analysis_policy::rocsparse_analysis_policy_force,
            );
            let mut work = this.work(&locked);
            work.read(&zeros);
            work.submit_blocking(|_| dispatch!(
                [rocsparse_scsrilu0_analysis rocsparse_dcsrilu0_analysis
                 rocsparse_ccsrilu0_analysis rocsparse_zcsrilu0_analysis]
                (handle, rows, nnz, general, values.cast(), offsets, indices, info, anew, POLICY, buffer)
            ))?;
        }
        Ok(Some(this))
    }

    /// Turns `values`, one for each entry, into their factors. It does not check the pivots.
    ///
    /// # Safety
    ///
    /// `sparse` and `T` must be those that this was made with.
    pub(super) unsafe fn factor<T: Element>(
        &self,
        sparse: &RocSparse,
        values: &mut HipSlice<T>,
    ) -> Result<()> {
        assert_eq!(values.len(), self.structure.len());
        let locked = sparse.ready()?;
        let (handle, general, info) = (locked.raw(), self.general.raw(), self.info.raw());
        let (rows, nnz, offsets, indices) = self.arguments();
        let mut work = self.work(&locked);
        let (values, buffer) = (work.write(values), self.buffer.address().as_ptr());
        // SAFETY: the handle is locked, the structure has been analysed, and the work names every buffer.
        work.submit_blocking(|_| unsafe {
            dispatch!(
                [rocsparse_scsrilu0 rocsparse_dcsrilu0 rocsparse_ccsrilu0 rocsparse_zcsrilu0]
                (handle, rows, nnz, general, values.cast(), offsets, indices, info, POLICY, buffer)
            )
        })
    }

    fn arguments(&self) -> (i32, i32, *const i32, *const i32) {
        let structure = &self.structure;
        let [offsets, indices] = [structure.offsets(), structure.indices()]
            .map(|buffer| buffer.address().as_ptr::<i32>());
        (
            structure.shape()[0] as i32,
            structure.len() as i32,
            offsets,
            indices,
        )
    }

    fn work<'a>(&'a self, locked: &'a Locked<'_>) -> Work<'a> {
        let mut work = locked.work();
        self.structure.declare(&mut work);
        work.write_workspace(&self.buffer);
        work.mutate(&self.info);
        work
    }
}
