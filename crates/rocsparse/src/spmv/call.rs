use std::ffi::c_void;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use hip::HipSlice;
use hip::interop::{Retained, beside_captures};

use crate::dense::{Dense, DenseMut};
use crate::descriptor::{SparseDescriptor, VectorDescriptor, scalar};
use crate::handle::Locked;
use crate::sys::{rocsparse_handle, rocsparse_operation, rocsparse_spmv_alg, rocsparse_spmv_stage};
use crate::{Element, Index, Result, SparseView, result};

/// What each stage of a product is given.
#[derive(Debug)]
pub(super) struct Call {
    pub(super) matrix: Retained<SparseDescriptor>,
    x: VectorDescriptor,
    y: VectorDescriptor,
    algorithm: rocsparse_spmv_alg,
    /// What the three descriptors were last given. Their lock guards these too.
    addresses: [AtomicPtr<c_void>; 3],
}

impl Call {
    pub(super) fn new<T: Element, I: Index>(
        matrix: Retained<SparseDescriptor>,
        a: SparseView<'_, T, I>,
        algorithm: rocsparse_spmv_alg,
    ) -> Result<Self> {
        // rocSPARSE refuses a null address. This one is replaced before any kernel sees it.
        let [y, x] = a
            .shape()
            .map(|len| VectorDescriptor::new::<T>(len, a.values().address()));
        Ok(Self {
            matrix,
            x: x?,
            y: y?,
            algorithm,
            addresses: Default::default(),
        })
    }

    /// # Safety
    ///
    /// No other thread may be using the descriptors.
    pub(super) unsafe fn buffer_size<T: Element>(
        &self,
        locked: &Locked<'_>,
        operation: rocsparse_operation,
    ) -> Result<usize> {
        let stage = rocsparse_spmv_stage::rocsparse_spmv_stage_buffer_size;
        // SAFETY: the handle is locked, and this stage queues nothing.
        beside_captures(locked.context(), || unsafe {
            self.stage(
                locked.raw(),
                operation,
                [T::ONE; 2],
                stage,
                0,
                std::ptr::null_mut(),
            )
        })
    }

    /// # Safety
    ///
    /// No other thread may be using the descriptors, which must be ready for the structure of `a`, with this
    /// buffer. The vectors must be contiguous, and fit its shape.
    #[inline]
    #[expect(clippy::too_many_arguments, reason = "they are the product's")]
    pub(super) unsafe fn queue<T: Element, I: Index>(
        &self,
        locked: &Locked<'_>,
        operation: rocsparse_operation,
        scalars: [T; 2],
        a: SparseView<'_, T, I>,
        x: Dense<'_, T>,
        y: DenseMut<'_, T>,
        buffer: &HipSlice<u8>,
    ) -> Result<()> {
        let mut work = locked.work();
        let values = a.declare(&mut work);
        let (x, y) = (work.read_view(x.data), work.write_view(y.data));
        // The adaptive kernel keeps flags in the analysis.
        work.mutate(&self.matrix);
        let address = match buffer.is_empty() {
            true => std::ptr::null_mut(),
            false => work.write_workspace(buffer).cast(),
        };
        let stage = rocsparse_spmv_stage::rocsparse_spmv_stage_compute;
        // SAFETY: the handle is locked, the work names every buffer, and the caller vouches for their sizes.
        work.submit(|_| unsafe {
            let [last_values, last_x, last_y] = &self.addresses;
            repoint(last_values, values, |to| {
                result::spmat_set_values(self.matrix.raw(), to)
            })?;
            repoint(last_x, x, |to| result::dnvec_set_values(self.x.raw(), to))?;
            repoint(last_y, y, |to| result::dnvec_set_values(self.y.raw(), to))?;
            self.stage(
                locked.raw(),
                operation,
                scalars,
                stage,
                buffer.len(),
                address,
            )
            .map(drop)
        })
    }

    /// Runs one stage, and returns the size of the buffer.
    ///
    /// # Safety
    ///
    /// As [`result::spmv`].
    #[inline]
    pub(super) unsafe fn stage<T: Element>(
        &self,
        handle: rocsparse_handle,
        operation: rocsparse_operation,
        [alpha, beta]: [T; 2],
        stage: rocsparse_spmv_stage,
        mut bytes: usize,
        buffer: *mut c_void,
    ) -> Result<usize> {
        // SAFETY: the caller vouches for it all.
        unsafe {
            result::spmv(
                handle,
                operation,
                scalar(&alpha),
                self.matrix.raw(),
                self.x.raw(),
                scalar(&beta),
                self.y.raw(),
                T::DATA_TYPE,
                self.algorithm,
                stage,
                &raw mut bytes,
                buffer,
            )
        }?;
        Ok(bytes)
    }
}

/// Gives a descriptor this `address` by calling `set`, unless it was the `last`. A loop seldom changes them.
#[inline]
fn repoint<T>(
    last: &AtomicPtr<c_void>,
    address: *const T,
    set: impl FnOnce(*mut c_void) -> Result<()>,
) -> Result<()> {
    let address = address.cast_mut().cast();
    if last.load(Relaxed) != address {
        set(address)?;
        last.store(address, Relaxed);
    }
    Ok(())
}
