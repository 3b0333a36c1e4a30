//! rocSPARSE's descriptors, each destroyed when it is dropped.
//!
//! A descriptor holds addresses and keeps nothing alive, so the work that uses one must name its buffers.

use std::ffi::c_void;

use hip::interop::Retained;
use hip::{DeviceAddress, HipContext, HipSlice, HipStream};

use crate::matrix::Structure;
use crate::sys::{
    rocsparse_dnmat_descr, rocsparse_dnvec_descr, rocsparse_mat_descr, rocsparse_mat_info,
    rocsparse_operation, rocsparse_order, rocsparse_spmat_descr,
};
use crate::{Element, Index, MatrixLayout, Order, Result, result};

pub(crate) const AS_IS: rocsparse_operation = rocsparse_operation::rocsparse_operation_none;

macro_rules! descriptors {
    ($($(#[$meta:meta])* $name:ident($raw:ty) = $destroy:ident;)*) => {$(
        $(#[$meta])*
        #[derive(Debug)]
        pub(crate) struct $name($raw);

        // SAFETY: it is plain memory of the host, tied to no thread.
        unsafe impl Send for $name {}
        // SAFETY: every use of it is `unsafe`, and is made under a lock.
        unsafe impl Sync for $name {}

        impl $name {
            #[inline]
            pub(crate) fn raw(&self) -> $raw {
                self.0
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: this is its only owner. One that holds device memory is dropped after its work.
                let _ = unsafe { result::$destroy(self.0) };
            }
        }
    )*};
}

descriptors! {
    /// A sparse matrix, with what rocSPARSE has found out about it.
    SparseDescriptor(rocsparse_spmat_descr) = destroy_spmat_descr;
    /// A contiguous vector.
    VectorDescriptor(rocsparse_dnvec_descr) = destroy_dnvec_descr;
    /// A dense matrix.
    DenseDescriptor(rocsparse_dnmat_descr) = destroy_dnmat_descr;
    /// Says to the older routines that a matrix is general, sorted and counted from 0.
    GeneralMatrix(rocsparse_mat_descr) = destroy_mat_descr;
    /// What the older routines have found out about a matrix.
    MatrixInfo(rocsparse_mat_info) = destroy_mat_info;
}

impl SparseDescriptor {
    /// Describes `structure` with the `values` of type `T`.
    pub(crate) fn new<T: Element, I: Index>(
        structure: &Structure<I>,
        values: DeviceAddress,
    ) -> Result<Retained<Self>> {
        let addresses = [
            structure.offsets().address(),
            structure.indices().address(),
            values,
        ];
        Self::from_parts::<T, I>(
            structure.offsets().context(),
            structure.shape_in_blocks(),
            structure.indices().len(),
            structure.block(),
            addresses.map(DeviceAddress::as_ptr),
        )
    }

    /// Describes `nnz` blocks in a `shape` of blocks, with the addresses of the offsets, indices and values.
    pub(crate) fn from_parts<T: Element, I: Index>(
        context: &HipContext,
        shape: [usize; 2],
        nnz: usize,
        block: usize,
        [offsets, indices, values]: [*mut c_void; 3],
    ) -> Result<Retained<Self>> {
        let (shape, nnz) = (shape.map(|size| size as i64), nnz as i64);
        let (index, data) = (I::INDEX_TYPE, T::DATA_TYPE);
        // SAFETY: creating a descriptor only stores its arguments.
        let raw = unsafe {
            match block as i64 {
                1 => result::create_csr_descr(shape, nnz, offsets, indices, values, index, data),
                block => result::create_bsr_descr(
                    shape, nnz, block, offsets, indices, values, index, data,
                ),
            }
        }?;
        // From 7.0 destroying it synchronises the device, which invalidates a capture.
        Ok(Retained::disruptive(
            context,
            Self(raw),
            shape[0] as usize * size_of::<I>(),
        ))
    }
}

impl VectorDescriptor {
    pub(crate) fn new<T: Element>(len: usize, values: DeviceAddress) -> Result<Self> {
        // SAFETY: creating a descriptor only stores its arguments.
        unsafe { result::create_dnvec_descr(len as i64, values.as_ptr(), T::DATA_TYPE) }.map(Self)
    }
}

impl DenseDescriptor {
    pub(crate) fn new<T: Element>(layout: MatrixLayout, values: DeviceAddress) -> Result<Self> {
        let order = match layout.order() {
            Order::RowMajor => rocsparse_order::rocsparse_order_row,
            Order::ColumnMajor => rocsparse_order::rocsparse_order_column,
        };
        let shape = layout.shape().map(|size| size as i64);
        // Only a matrix of one line can have a leading dimension beyond that, and there it is not used.
        let ld = layout.leading_dimension().min(i64::MAX as usize) as i64;
        // SAFETY: creating a descriptor only stores its arguments.
        unsafe { result::create_dnmat_descr(shape, ld, values.as_ptr(), T::DATA_TYPE, order) }
            .map(Self)
    }
}

impl GeneralMatrix {
    pub(crate) fn new() -> Result<Self> {
        result::create_mat_descr().map(Self)
    }
}

impl MatrixInfo {
    /// One for the analysis of a matrix of `rows` rows.
    pub(crate) fn new(context: &HipContext, rows: usize) -> Result<Retained<Self>> {
        // Destroying it synchronises the device, as with a sparse descriptor.
        let info = Self(result::create_mat_info()?);
        Ok(Retained::disruptive(
            context,
            info,
            2 * rows * size_of::<i32>(),
        ))
    }
}

/// A buffer of `bytes` for rocSPARSE alone. It is never empty, as a null one is refused.
pub(crate) fn buffer(stream: &HipStream, bytes: usize) -> Result<HipSlice<u8>> {
    // SAFETY: only rocSPARSE sees it, which writes before it reads.
    Ok(unsafe { hip::interop::workspace(stream, bytes.max(1)) }?)
}

/// A scalar as rocSPARSE takes it in host pointer mode.
#[inline]
pub(crate) fn scalar<T: Element>(value: &T) -> *const c_void {
    std::ptr::from_ref(value).cast()
}
