//! The C functions that this crate uses, returning [`Result`].
//!
//! Nothing here checks a length, orders work or takes a lock; see
//! [`RocRand::lock`](crate::RocRand::lock) for that. [`check`] serves any other function of [`sys`].

use std::ffi::c_int;
use std::ptr;

use crate::sys::{
    self, LoadError, half, hipStream_t, rocrand_generator, rocrand_rng_type, rocrand_status, uint4,
};
use crate::{Error, Result};

/// Defines a wrapper for each C function, whose first parameter is a generator.
macro_rules! wrap {
    ($(fn $name:ident($($input:ident: $type:ty),*) = $c:ident;)*) => {$(
        #[doc = concat!("Calls [`", stringify!($c), "`](sys::", stringify!($c), ").")]
        ///
        /// # Errors
        ///
        /// If the function cannot be loaded, or fails.
        ///
        /// # Safety
        ///
        /// The generator must be alive, and no other thread may be using it. It and every other
        /// handle or pointer must be valid for as long as any work that is queued uses them.
        #[inline]
        pub unsafe fn $name(generator: rocrand_generator, $($input: $type),*) -> Result<()> {
            // SAFETY: the caller's promise.
            check(stringify!($c), unsafe { sys::$c(generator, $($input),*) })
        }
    )*};
}

wrap! {
    fn destroy_generator() = rocrand_destroy_generator;
    fn initialize_generator() = rocrand_initialize_generator;
    fn set_stream(stream: hipStream_t) = rocrand_set_stream;
    fn set_seed(seed: u64) = rocrand_set_seed;
    fn set_seed_uint4(seed: uint4) = rocrand_set_seed_uint4;
    fn set_offset(offset: u64) = rocrand_set_offset;
    fn set_dimensions(dimensions: u32) = rocrand_set_quasi_random_generator_dimensions;
    fn generate_u8(out: *mut u8, len: usize) = rocrand_generate_char;
    fn generate_u16(out: *mut u16, len: usize) = rocrand_generate_short;
    fn generate_u32(out: *mut u32, len: usize) = rocrand_generate;
    fn generate_u64(out: *mut u64, len: usize) = rocrand_generate_long_long;
    fn uniform_f16(out: *mut half, len: usize) = rocrand_generate_uniform_half;
    fn uniform_f32(out: *mut f32, len: usize) = rocrand_generate_uniform;
    fn uniform_f64(out: *mut f64, len: usize) = rocrand_generate_uniform_double;
    fn normal_f16(out: *mut half, len: usize, mean: half, std_dev: half) = rocrand_generate_normal_half;
    fn normal_f32(out: *mut f32, len: usize, mean: f32, std_dev: f32) = rocrand_generate_normal;
    fn normal_f64(out: *mut f64, len: usize, mean: f64, std_dev: f64) = rocrand_generate_normal_double;
    fn log_normal_f16(out: *mut half, len: usize, mean: half, std_dev: half) =
        rocrand_generate_log_normal_half;
    fn log_normal_f32(out: *mut f32, len: usize, mean: f32, std_dev: f32) =
        rocrand_generate_log_normal;
    fn log_normal_f64(out: *mut f64, len: usize, mean: f64, std_dev: f64) =
        rocrand_generate_log_normal_double;
    fn poisson(out: *mut u32, len: usize, lambda: f64) = rocrand_generate_poisson;
}

/// Calls [`rocrand_create_generator`](sys::rocrand_create_generator).
///
/// # Errors
///
/// If the function cannot be loaded, or fails.
///
/// # Safety
///
/// rocRAND keeps one table for each Sobol engine, on the device that is current when the first such
/// generator is created. Every device that uses one must be able to read it.
pub unsafe fn create_generator(engine: rocrand_rng_type) -> Result<rocrand_generator> {
    let mut generator = ptr::null_mut();
    // SAFETY: the output outlives the call.
    let status = unsafe { sys::rocrand_create_generator(&mut generator, engine) };
    check("rocrand_create_generator", status).map(|()| generator)
}

/// rocRAND's version, as major × 100,000 + minor × 100 + patch.
///
/// # Errors
///
/// If rocRAND cannot be loaded.
pub fn get_version() -> Result<c_int> {
    let mut version = 0;
    // SAFETY: the output outlives the call.
    let status = unsafe { sys::rocrand_get_version(&mut version) };
    check("rocrand_get_version", status).map(|()| version)
}

/// Turns what the C function named `call` returned into a [`Result`]. After a failure it clears
/// HIP's last error.
///
/// # Errors
///
/// If `status` is not success.
#[inline]
pub fn check(call: &'static str, status: Result<rocrand_status, LoadError>) -> Result<()> {
    let error = match status? {
        rocrand_status::ROCRAND_STATUS_SUCCESS => return Ok(()),
        rocrand_status::ROCRAND_STATUS_ALLOCATION_FAILED => {
            Error::OutOfMemory { call, bytes: None }
        }
        status => Error::Call { call, status },
    };
    Err(error.or_hips(call))
}
