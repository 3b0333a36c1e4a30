//! The C functions that this crate uses, returning [`Result`].
//!
//! Nothing here checks a size, orders work or takes a lock; see
//! [`FftPlan::lock`](crate::FftPlan::lock) for that. [`check`] serves any other function of [`sys`].

use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::{Mutex, PoisonError};

use crate::sys::{
    self, LoadError, rocfft_array_type, rocfft_execution_info, rocfft_plan,
    rocfft_plan_description, rocfft_precision, rocfft_result_placement, rocfft_status,
    rocfft_transform_type,
};
use crate::{Error, Result};

/// Defines wrappers. One that has an output parameter names it after `->`, with its first value.
macro_rules! wrap {
    ($(
        fn $name:ident($($input:ident: $type:ty),* $(,)?)
        $(-> ($output:ident: $output_type:ty = $initial:expr))? = $c:ident $args:tt;
    )*) => {$(
        #[doc = concat!("Calls [`", stringify!($c), "`](sys::", stringify!($c), ").")]
        ///
        /// # Errors
        ///
        /// If the function cannot be loaded, or fails.
        ///
        /// # Safety
        ///
        /// [`setup`] must have succeeded. Every pointer and handle must be valid as the C function
        /// requires, for as long as any work that it queues uses them.
        #[inline]
        #[allow(unused_parens, clippy::unused_unit, reason = "there may be one output, or none")]
        #[allow(clippy::macro_metavars_in_unsafe, reason = "the macro is private")]
        #[allow(clippy::too_many_arguments, reason = "they are the C function's")]
        pub unsafe fn $name($($input: $type),*) -> Result<($($output_type)?)> {
            $(let mut $output = $initial;)?
            // SAFETY: the caller's promise, and the output outlives the call.
            check(stringify!($c), unsafe { sys::$c $args })?;
            Ok(($($output)?))
        }
    )*};
}

wrap! {
    fn description_create() -> (description: rocfft_plan_description = ptr::null_mut()) =
        rocfft_plan_description_create(&mut description);
    fn description_destroy(description: rocfft_plan_description) =
        rocfft_plan_description_destroy(description);
    fn description_set_scale_factor(description: rocfft_plan_description, scale: f64) =
        rocfft_plan_description_set_scale_factor(description, scale);
    fn description_set_data_layout(
        description: rocfft_plan_description,
        in_type: rocfft_array_type, in_strides: &[usize], in_distance: usize,
        out_type: rocfft_array_type, out_strides: &[usize], out_distance: usize,
    ) = rocfft_plan_description_set_data_layout(
        description, in_type, out_type, ptr::null(), ptr::null(),
        in_strides.len(), in_strides.as_ptr(), in_distance,
        out_strides.len(), out_strides.as_ptr(), out_distance,
    );
    fn plan_create(
        placement: rocfft_result_placement, transform: rocfft_transform_type,
        precision: rocfft_precision, lengths: &[usize], batch: usize,
        description: rocfft_plan_description,
    ) -> (plan: rocfft_plan = ptr::null_mut()) = rocfft_plan_create(
        &mut plan, placement, transform, precision, lengths.len(), lengths.as_ptr(), batch,
        description,
    );
    fn plan_destroy(plan: rocfft_plan) = rocfft_plan_destroy(plan);
    fn plan_get_work_buffer_size(plan: rocfft_plan) -> (bytes: usize = 0) =
        rocfft_plan_get_work_buffer_size(plan, &mut bytes);
    fn execution_info_create() -> (info: rocfft_execution_info = ptr::null_mut()) =
        rocfft_execution_info_create(&mut info);
    fn execution_info_destroy(info: rocfft_execution_info) = rocfft_execution_info_destroy(info);
    fn execution_info_set_stream(info: rocfft_execution_info, stream: hip::sys::hipStream_t) =
        rocfft_execution_info_set_stream(info, stream.cast());
    fn execution_info_set_work_buffer(info: rocfft_execution_info, buffer: *mut c_void, bytes: usize) =
        rocfft_execution_info_set_work_buffer(info, buffer, bytes);
    fn execute(
        plan: rocfft_plan, inputs: *mut *mut c_void, outputs: *mut *mut c_void,
        info: rocfft_execution_info,
    ) = rocfft_execute(plan, inputs, outputs, info);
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
    let mut is_set_up = IS_SET_UP.lock().unwrap_or_else(PoisonError::into_inner);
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
