//! The C functions that this crate uses, returning [`Result`].
//!
//! Nothing here checks a size, orders work or takes a lock; see
//! [`FftPlan::lock`](crate::FftPlan::lock) for that. [`check`] serves any other function of [`sys`].

use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::Mutex;

use rocm_loader::__private::{Call, skip_destructors_at_exit};
use rocm_loader::components::ROCFFT;

use crate::sys::{
    self, LoadError, rocfft_array_type, rocfft_execution_info, rocfft_plan,
    rocfft_plan_description, rocfft_precision, rocfft_result_placement, rocfft_status,
    rocfft_transform_type,
};
use crate::{Error, Result, faults};

hip::c_functions! {
    unsafe "[`setup`] must have succeeded. Every pointer and handle must be valid as the C function \
            requires, for as long as any work that it queues uses them.":
    fn description_create() -> (description: rocfft_plan_description) = rocfft_plan_description_create;
    fn description_destroy(description: rocfft_plan_description) = rocfft_plan_description_destroy;
    fn description_set_scale_factor(description: rocfft_plan_description, scale: f64) =
        rocfft_plan_description_set_scale_factor;
    fn description_set_data_layout(
        description: rocfft_plan_description,
        in_type: rocfft_array_type, in_strides: &[usize], in_distance: usize,
        out_type: rocfft_array_type, out_strides: &[usize], out_distance: usize,
    ) = rocfft_plan_description_set_data_layout(
        description, in_type, out_type, ptr::null(), ptr::null(),
        in_strides.len(), in_strides.as_ptr(), in_distance,
        out_strides.len(), out_strides.as_ptr(), out_distance,
    );
    fn plan_destroy(plan: rocfft_plan) = rocfft_plan_destroy;
    fn plan_get_work_buffer_size(plan: rocfft_plan) -> (bytes: usize) = rocfft_plan_get_work_buffer_size;
    fn execution_info_create() -> (info: rocfft_execution_info) = rocfft_execution_info_create;
    fn execution_info_destroy(info: rocfft_execution_info) = rocfft_execution_info_destroy;
    fn execution_info_set_stream(info: rocfft_execution_info, stream: hip::sys::hipStream_t) =
        rocfft_execution_info_set_stream(info, stream.cast());
    fn execution_info_set_work_buffer(info: rocfft_execution_info, buffer: *mut c_void, bytes: usize) =
        rocfft_execution_info_set_work_buffer;
    fn execute(
        plan: rocfft_plan, inputs: *mut *mut c_void, outputs: *mut *mut c_void,
        info: rocfft_execution_info,
    ) = rocfft_execute;
}

/// Calls [`rocfft_plan_create`](sys::rocfft_plan_create).
///
/// # Errors
///
/// If the function cannot be loaded, or fails. The process will then
/// [end without ROCm's destructors](crate#where-rocfft-is-wrong).
///
/// # Safety
///
/// [`setup`] must have succeeded. The description must be null, or have a stride for each length.
pub unsafe fn plan_create(
    placement: rocfft_result_placement,
    transform: rocfft_transform_type,
    precision: rocfft_precision,
    lengths: &[usize],
    batch: usize,
    description: rocfft_plan_description,
) -> Result<rocfft_plan> {
    let _call = Call::enter(&ROCFFT)?;
    let (mut plan, axes, lengths) = (ptr::null_mut(), lengths.len(), lengths.as_ptr());
    // SAFETY: there are `axes` lengths, and the caller vouches for the description.
    let status = unsafe {
        sys::rocfft_plan_create(
            &mut plan,
            placement,
            transform,
            precision,
            axes,
            lengths,
            batch,
            description,
        )
    }?;
    if status != rocfft_status::rocfft_status_success && faults::ABANDONED_COMPILERS.is_present() {
        skip_destructors_at_exit();
    }
    check("rocfft_plan_create", Ok(status)).map(|()| plan)
}

/// Calls [`rocfft_setup`](sys::rocfft_setup), unless that has succeeded before. Nothing cleans up, as
/// plans may live until the process ends.
///
/// # Errors
///
/// If rocFFT cannot be loaded, or fails.
pub fn setup() -> Result<()> {
    // A second call would replace the cache of kernels under other threads.
    static IS_SET_UP: Mutex<bool> = Mutex::new(false);
    let mut is_set_up = hip::interop::lock(&IS_SET_UP);
    if !*is_set_up {
        // SAFETY: takes no arguments, and no thread is using rocFFT through this crate yet.
        check("rocfft_setup", unsafe { sys::rocfft_setup() })?;
        *is_set_up = true;
    }
    Ok(())
}

/// Calls [`rocfft_get_version_string`](sys::rocfft_get_version_string), which needs no [`setup`].
///
/// # Errors
///
/// If the function cannot be loaded, or fails.
pub fn get_version_string() -> Result<String> {
    let mut text = [0u8; 256];
    // SAFETY: it writes no more than the length that it is given.
    let status = unsafe { sys::rocfft_get_version_string(text.as_mut_ptr().cast(), text.len()) };
    check("rocfft_get_version_string", status)?;
    let text = CStr::from_bytes_until_nul(&text).unwrap_or_default();
    Ok(text.to_string_lossy().into_owned())
}

/// Turns what the C function named `call` returned into a [`Result`]. After a failure it clears
/// HIP's last error.
///
/// # Errors
///
/// If `status` is not success.
#[inline]
pub fn check(call: &'static str, status: Result<rocfft_status, LoadError>) -> Result<()> {
    match status? {
        rocfft_status::rocfft_status_success => Ok(()),
        status => Err(Error::Call { call, status }.or_hips(call)),
    }
}
