//! The C functions that this crate uses, returning [`Result`].
//!
//! They check nothing, order nothing and keep nothing alive. Each has the contract of the C
//! function that it names.

use std::ffi::{c_int, c_void};
use std::ptr;

use bytemuck::NoUninit;

use crate::sys::{
    self, LoadError, hipDataType, hipStream_t, hipblasComputeType_t, hipblasLtHandle_t,
    hipblasLtMatmulAlgo_t, hipblasLtMatmulDesc_t, hipblasLtMatmulDescAttributes_t,
    hipblasLtMatmulHeuristicResult_t, hipblasLtMatmulPreference_t,
    hipblasLtMatmulPreferenceAttributes_t, hipblasLtMatrixLayout_t,
    hipblasLtMatrixLayoutAttribute_t, hipblasStatus_t,
};
use crate::{Error, Result};

/// Turns what a function of [`sys`] returned into a `Result`. `call` is its name.
///
/// # Errors
///
/// Unless it is success. HIP's last error is then cleared, so that no other library trips over it.
#[inline]
#[doc(alias = "result")]
pub fn check(call: &'static str, status: Result<hipblasStatus_t, LoadError>) -> Result<()> {
    match status? {
        hipblasStatus_t::HIPBLAS_STATUS_SUCCESS => Ok(()),
        status => Err(failure(call, status).or_hips(call)),
    }
}

#[cold]
fn failure(call: &'static str, status: hipblasStatus_t) -> Error {
    match status {
        hipblasStatus_t::HIPBLAS_STATUS_ALLOC_FAILED => Error::OutOfMemory {
            call,
            bytes: None,
            usage: None,
        },
        _ => Error::Call { call, status },
    }
}

/// Defines wrappers of C functions. An output starts as null or zero, and is returned.
macro_rules! wrap {
    ($(
        $(#[$attribute:meta])*
        [$($unsafe:ident)?] fn $name:ident($($input:ident: $type:ty),* $(,)?)
            $(-> $output:ident: $output_type:ty)? = $c:ident $arguments:tt;
    )*) => {$(
        #[doc = concat!("Calls `", stringify!($c), "`.\n")]
        $(#[$attribute])*
        #[doc = "\n# Errors\n\nIf it cannot be loaded, or fails."]
        $(#[doc = concat!("\n# Safety\n\nIt is as `", stringify!($unsafe), "` as that function.")])?
        #[inline(always)]
        pub $($unsafe)? fn $name($($input: $type),*) -> Result<wrap!(@or_unit $($output_type)?)> {
            $(let mut $output: $output_type = Default::default();)?
            // SAFETY: the output is a local; for the rest, an `unsafe` wrapper's caller answers.
            check(stringify!($c), unsafe { sys::$c $arguments })?;
            Ok(wrap!(@or_unit $($output)?))
        }
    )*};
    (@or_unit) => { () };
    (@or_unit $($present:tt)+) => { $($present)+ };
}

wrap! {
    /// It exits the process if any stream is being captured, or memory runs out.
    [unsafe] fn create_handle() -> handle: hipblasLtHandle_t = hipblasLtCreate(&mut handle);
    /// It waits for the device.
    [unsafe] fn destroy_handle(handle: hipblasLtHandle_t) = hipblasLtDestroy(handle);
    /// The version is major × 100000 + minor × 100 + patch.
    [unsafe] fn get_version(handle: hipblasLtHandle_t) -> version: c_int
        = hipblasLtGetVersion(handle, &mut version);

    [] fn create_matrix_layout(data_type: hipDataType, rows: u64, cols: u64, ld: i64)
        -> layout: hipblasLtMatrixLayout_t
        = hipblasLtMatrixLayoutCreate(&mut layout, data_type, rows, cols, ld);
    [unsafe] fn set_matrix_layout_attribute(
        layout: hipblasLtMatrixLayout_t,
        attribute: hipblasLtMatrixLayoutAttribute_t,
        value: impl NoUninit,
    ) = hipblasLtMatrixLayoutSetAttribute(layout, attribute, address(&value), size_of_val(&value));
    [unsafe] fn destroy_matrix_layout(layout: hipblasLtMatrixLayout_t)
        = hipblasLtMatrixLayoutDestroy(layout);

    [] fn create_matmul_desc(compute: hipblasComputeType_t, scale: hipDataType)
        -> desc: hipblasLtMatmulDesc_t = hipblasLtMatmulDescCreate(&mut desc, compute, scale);
    /// Give an address as a `usize`.
    [unsafe] fn set_matmul_desc_attribute(
        desc: hipblasLtMatmulDesc_t,
        attribute: hipblasLtMatmulDescAttributes_t,
        value: impl NoUninit,
    ) = hipblasLtMatmulDescSetAttribute(desc, attribute, address(&value), size_of_val(&value));
    [unsafe] fn destroy_matmul_desc(desc: hipblasLtMatmulDesc_t) = hipblasLtMatmulDescDestroy(desc);

    [] fn create_matmul_pref() -> pref: hipblasLtMatmulPreference_t
        = hipblasLtMatmulPreferenceCreate(&mut pref);
    [unsafe] fn set_matmul_pref_attribute(
        pref: hipblasLtMatmulPreference_t,
        attribute: hipblasLtMatmulPreferenceAttributes_t,
        value: impl NoUninit,
    ) = hipblasLtMatmulPreferenceSetAttribute(
        pref, attribute, address(&value), size_of_val(&value),
    );
    [unsafe] fn destroy_matmul_pref(pref: hipblasLtMatmulPreference_t)
        = hipblasLtMatmulPreferenceDestroy(pref);

    /// The layouts are those of A, B, C and D. It returns how many results it wrote, which may be
    /// none. Each has a state of its own.
    [unsafe] fn get_matmul_algo_heuristic(
        handle: hipblasLtHandle_t,
        desc: hipblasLtMatmulDesc_t,
        layouts: [hipblasLtMatrixLayout_t; 4],
        pref: hipblasLtMatmulPreference_t,
        results: &mut [hipblasLtMatmulHeuristicResult_t],
    ) -> count: c_int = hipblasLtMatmulAlgoGetHeuristic(
        handle, desc, layouts[0], layouts[1], layouts[2], layouts[3], pref,
        results.len().try_into().unwrap_or(c_int::MAX), results.as_mut_ptr(), &mut count,
    );

    #[expect(clippy::too_many_arguments, reason = "the C function has them")]
    [unsafe] fn matmul(
        handle: hipblasLtHandle_t, desc: hipblasLtMatmulDesc_t,
        alpha: *const c_void,
        a: *const c_void, a_layout: hipblasLtMatrixLayout_t,
        b: *const c_void, b_layout: hipblasLtMatrixLayout_t,
        beta: *const c_void,
        c: *const c_void, c_layout: hipblasLtMatrixLayout_t,
        d: *mut c_void, d_layout: hipblasLtMatrixLayout_t,
        algo: &hipblasLtMatmulAlgo_t,
        workspace: *mut c_void, workspace_size: usize,
        stream: hipStream_t,
    ) = hipblasLtMatmul(
        handle, desc, alpha, a, a_layout, b, b_layout, beta, c, c_layout, d, d_layout,
        algo, workspace, workspace_size, stream,
    );
}

fn address<T>(value: &T) -> *const c_void {
    ptr::from_ref(value).cast()
}
