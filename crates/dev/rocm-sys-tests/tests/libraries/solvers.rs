//! rocSOLVER and rocSPARSE.

use std::ptr::null_mut;

use crate::OnDevice;

#[test]
fn rocsolver_factorises_on_a_handle_of_rocblas_sys() {
    use rocsolver_sys::*;
    // The lower triangle, by columns, of L·Lᵀ for L = [[2, 0], [3, 4]].
    let (a, info) = (OnDevice::new(&[4.0, 6.0, -1.0, 25.0]), OnDevice::new(&[-1]));
    let (mut handle, lower) = (null_mut(), rocblas_fill::rocblas_fill_lower);
    check!(rocblas_sys::rocblas_create_handle(&mut handle));
    check!(rocsolver_dpotf2(
        handle,
        lower,
        2,
        a.pointer,
        2,
        info.pointer
    ));
    assert_eq!(
        (a.download(), info.download()),
        (vec![2.0, 3.0, -1.0, 4.0], vec![0])
    );
    check!(rocblas_sys::rocblas_destroy_handle(handle));
}

#[test]
fn rocsparse_expands_row_offsets() {
    use rocsparse_sys::*;
    let (offsets, rows) = (OnDevice::new(&[1, 3, 3, 6]), OnDevice::new(&[0; 5]));
    let (mut handle, base) = (null_mut(), rocsparse_index_base::rocsparse_index_base_one);
    check!(rocsparse_create_handle(&mut handle));
    check!(rocsparse_csr2coo(
        handle,
        offsets.pointer,
        5,
        3,
        rows.pointer,
        base
    ));
    assert_eq!(rows.download(), [1, 1, 3, 3, 3]);
    check!(rocsparse_destroy_handle(handle));
}
