//! The C functions that this crate uses, returning [`Result`].
//!
//! Nothing here checks an index, orders work or takes a lock; see
//! [`RocSparse::lock`](crate::RocSparse::lock) for that. [`check`] serves any other function of [`sys`].

use std::ffi::{c_int, c_void};

use hip::sys::hipStream_t;

use crate::sys::{self, *};
use crate::{Error, Result};

hip::c_functions! {
    safe:
    fn create_mat_descr() -> (descr: rocsparse_mat_descr) = rocsparse_create_mat_descr;
    fn create_mat_info() -> (info: rocsparse_mat_info) = rocsparse_create_mat_info;
}

hip::c_functions! {
    unsafe "No stream of the process may be capturing.":
    fn create_handle() -> (handle: rocsparse_handle) = rocsparse_create_handle;
}

hip::c_functions! {
    unsafe "Handles and descriptors must be alive, and no other thread may be using them. Every pointer \
            must be valid, for the sizes that they and the indices give, until the queued work has run.":
    /// It waits for the device.
    fn destroy_handle(handle: rocsparse_handle) = rocsparse_destroy_handle;
    /// It gives major × 100,000 + minor × 100 + patch.
    fn get_version(handle: rocsparse_handle) -> (version: c_int) = rocsparse_get_version;
    fn set_stream(handle: rocsparse_handle, stream: hipStream_t) = rocsparse_set_stream;
    fn set_pointer_mode(handle: rocsparse_handle, mode: rocsparse_pointer_mode) = rocsparse_set_pointer_mode;

    fn destroy_mat_descr(descr: rocsparse_mat_descr) = rocsparse_destroy_mat_descr;
    /// It waits for the device.
    fn destroy_mat_info(info: rocsparse_mat_info) = rocsparse_destroy_mat_info;

    /// Indices count from 0.
    fn create_csr_descr(
        shape: [i64; 2], nnz: i64, offsets: *mut c_void, indices: *mut c_void, values: *mut c_void,
        index_type: rocsparse_indextype, data_type: rocsparse_datatype,
    ) -> (descr: rocsparse_spmat_descr) = rocsparse_create_csr_descr(
        &mut descr, shape[0], shape[1], nnz, offsets, indices, values, index_type, index_type,
        rocsparse_index_base::rocsparse_index_base_zero, data_type
    );
    /// The shape, `nnz` and indices count blocks, from 0. Each block is row-major.
    fn create_bsr_descr(
        shape: [i64; 2], nnz: i64, block: i64, offsets: *mut c_void, indices: *mut c_void,
        values: *mut c_void, index_type: rocsparse_indextype, data_type: rocsparse_datatype,
    ) -> (descr: rocsparse_spmat_descr) = rocsparse_create_bsr_descr(
        &mut descr, shape[0], shape[1], nnz, rocsparse_direction::rocsparse_direction_row, block, offsets,
        indices, values, index_type, index_type, rocsparse_index_base::rocsparse_index_base_zero, data_type
    );
    fn csr_set_pointers(
        descr: rocsparse_spmat_descr, offsets: *mut c_void, indices: *mut c_void, values: *mut c_void,
    ) = rocsparse_csr_set_pointers;
    fn spmat_set_values(descr: rocsparse_spmat_descr, values: *mut c_void) = rocsparse_spmat_set_values;
    fn spmat_set_attribute(
        descr: rocsparse_spmat_descr, attribute: rocsparse_spmat_attribute, data: *const c_void, bytes: usize,
    ) = rocsparse_spmat_set_attribute;
    /// It waits for the device.
    fn destroy_spmat_descr(descr: rocsparse_spmat_descr) = rocsparse_destroy_spmat_descr;

    fn create_dnvec_descr(len: i64, values: *mut c_void, data_type: rocsparse_datatype)
        -> (descr: rocsparse_dnvec_descr) = rocsparse_create_dnvec_descr(&mut descr, len, values, data_type);
    fn dnvec_set_values(descr: rocsparse_dnvec_descr, values: *mut c_void) = rocsparse_dnvec_set_values;
    fn destroy_dnvec_descr(descr: rocsparse_dnvec_descr) = rocsparse_destroy_dnvec_descr;
    fn create_dnmat_descr(
        shape: [i64; 2], ld: i64, values: *mut c_void, data_type: rocsparse_datatype, order: rocsparse_order,
    ) -> (descr: rocsparse_dnmat_descr) =
        rocsparse_create_dnmat_descr(&mut descr, shape[0], shape[1], ld, values, data_type, order);
    fn destroy_dnmat_descr(descr: rocsparse_dnmat_descr) = rocsparse_destroy_dnmat_descr;

    /// AMD deprecates it from 7.0, but its successor is not in 6.4.
    fn spmv(
        handle: rocsparse_handle, op: rocsparse_operation, alpha: *const c_void, a: rocsparse_spmat_descr,
        x: rocsparse_dnvec_descr, beta: *const c_void, y: rocsparse_dnvec_descr, data_type: rocsparse_datatype,
        alg: rocsparse_spmv_alg, stage: rocsparse_spmv_stage, bytes: *mut usize, buffer: *mut c_void,
    ) = rocsparse_spmv;
    fn spmm(
        handle: rocsparse_handle, op_a: rocsparse_operation, op_b: rocsparse_operation, alpha: *const c_void,
        a: rocsparse_spmat_descr, b: rocsparse_dnmat_descr, beta: *const c_void, c: rocsparse_dnmat_descr,
        data_type: rocsparse_datatype, alg: rocsparse_spmm_alg, stage: rocsparse_spmm_stage,
        bytes: *mut usize, buffer: *mut c_void,
    ) = rocsparse_spmm;
    fn spgemm(
        handle: rocsparse_handle, op_a: rocsparse_operation, op_b: rocsparse_operation, alpha: *const c_void,
        a: rocsparse_spmat_descr, b: rocsparse_spmat_descr, beta: *const c_void, d: rocsparse_spmat_descr,
        c: rocsparse_spmat_descr, data_type: rocsparse_datatype, alg: rocsparse_spgemm_alg,
        stage: rocsparse_spgemm_stage, bytes: *mut usize, buffer: *mut c_void,
    ) = rocsparse_spgemm;
    fn spsv(
        handle: rocsparse_handle, op: rocsparse_operation, alpha: *const c_void, a: rocsparse_spmat_descr,
        b: rocsparse_dnvec_descr, x: rocsparse_dnvec_descr, data_type: rocsparse_datatype,
        alg: rocsparse_spsv_alg, stage: rocsparse_spsv_stage, bytes: *mut usize, buffer: *mut c_void,
    ) = rocsparse_spsv;
    fn spsm(
        handle: rocsparse_handle, op_a: rocsparse_operation, op_b: rocsparse_operation, alpha: *const c_void,
        a: rocsparse_spmat_descr, b: rocsparse_dnmat_descr, x: rocsparse_dnmat_descr,
        data_type: rocsparse_datatype, alg: rocsparse_spsm_alg, stage: rocsparse_spsm_stage,
        bytes: *mut usize, buffer: *mut c_void,
    ) = rocsparse_spsm;
    fn sddmm_buffer_size(
        handle: rocsparse_handle, op_a: rocsparse_operation, op_b: rocsparse_operation, alpha: *const c_void,
        a: rocsparse_dnmat_descr, b: rocsparse_dnmat_descr, beta: *const c_void, c: rocsparse_spmat_descr,
        data_type: rocsparse_datatype, alg: rocsparse_sddmm_alg,
    ) -> (bytes: usize) = rocsparse_sddmm_buffer_size;
    fn sddmm_preprocess(
        handle: rocsparse_handle, op_a: rocsparse_operation, op_b: rocsparse_operation, alpha: *const c_void,
        a: rocsparse_dnmat_descr, b: rocsparse_dnmat_descr, beta: *const c_void, c: rocsparse_spmat_descr,
        data_type: rocsparse_datatype, alg: rocsparse_sddmm_alg, buffer: *mut c_void,
    ) = rocsparse_sddmm_preprocess;
    fn sddmm(
        handle: rocsparse_handle, op_a: rocsparse_operation, op_b: rocsparse_operation, alpha: *const c_void,
        a: rocsparse_dnmat_descr, b: rocsparse_dnmat_descr, beta: *const c_void, c: rocsparse_spmat_descr,
        data_type: rocsparse_datatype, alg: rocsparse_sddmm_alg, buffer: *mut c_void,
    ) = rocsparse_sddmm;

    fn csr2csc_buffer_size(
        handle: rocsparse_handle, rows: i32, cols: i32, nnz: i32, offsets: *const i32, indices: *const i32,
        action: rocsparse_action,
    ) -> (bytes: usize) = rocsparse_csr2csc_buffer_size;
    fn scsr2csc(
        handle: rocsparse_handle, rows: i32, cols: i32, nnz: i32, values: *const f32, offsets: *const i32,
        indices: *const i32, new_values: *mut f32, new_indices: *mut i32, new_offsets: *mut i32,
        action: rocsparse_action, base: rocsparse_index_base, buffer: *mut c_void,
    ) = rocsparse_scsr2csc;
}

/// Turns what the C function named `call` returned into a [`Result`]. After a failure it clears
/// HIP's last error.
///
/// # Errors
///
/// If `status` is not success.
#[inline]
pub fn check(call: &'static str, status: Result<rocsparse_status, LoadError>) -> Result<()> {
    let error = match status? {
        rocsparse_status::rocsparse_status_success => return Ok(()),
        rocsparse_status::rocsparse_status_memory_error => Error::OutOfMemory {
            call,
            bytes: None,
            usage: None,
        },
        status => Error::Call { call, status },
    };
    Err(error.or_hips(call))
}
