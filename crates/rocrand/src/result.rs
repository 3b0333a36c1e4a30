//! The C functions that this crate uses, returning [`Result`].
//!
//! Nothing here checks a length, orders work or takes a lock; see
//! [`RocRand::lock`](crate::RocRand::lock) for that. [`check`] serves any other function of [`sys`].

use std::ffi::c_int;

use crate::sys::{
    self, LoadError, half, hipStream_t, rocrand_generator, rocrand_rng_type, rocrand_status, uint4,
};
use crate::{Error, Result};

hip::c_functions! {
    safe:
    /// It gives major × 100,000 + minor × 100 + patch.
    fn get_version() -> (version: c_int) = rocrand_get_version;
}

hip::c_functions! {
    unsafe "rocRAND keeps one table for each Sobol engine, on the device that is current when the first \
            such generator is created. Every device that uses one must be able to read it.":
    fn create_generator(engine: rocrand_rng_type) -> (generator: rocrand_generator) =
        rocrand_create_generator(&mut generator, engine);
}

hip::c_functions! {
    unsafe "The generator must be alive, and no other thread may be using it. It and every other handle \
            or pointer must be valid for as long as any work that is queued uses them.":
    fn destroy_generator(generator: rocrand_generator) = rocrand_destroy_generator;
    fn initialize_generator(generator: rocrand_generator) = rocrand_initialize_generator;
    fn set_stream(generator: rocrand_generator, stream: hipStream_t) = rocrand_set_stream;
    fn set_seed(generator: rocrand_generator, seed: u64) = rocrand_set_seed;
    fn set_seed_uint4(generator: rocrand_generator, seed: uint4) = rocrand_set_seed_uint4;
    fn set_offset(generator: rocrand_generator, offset: u64) = rocrand_set_offset;
    fn set_dimensions(generator: rocrand_generator, dimensions: u32) =
        rocrand_set_quasi_random_generator_dimensions;
    fn generate_u8(generator: rocrand_generator, out: *mut u8, len: usize) = rocrand_generate_char;
    fn generate_u16(generator: rocrand_generator, out: *mut u16, len: usize) = rocrand_generate_short;
    fn generate_u32(generator: rocrand_generator, out: *mut u32, len: usize) = rocrand_generate;
    fn generate_u64(generator: rocrand_generator, out: *mut u64, len: usize) = rocrand_generate_long_long;
    fn uniform_f16(generator: rocrand_generator, out: *mut half, len: usize) =
        rocrand_generate_uniform_half;
    fn uniform_f32(generator: rocrand_generator, out: *mut f32, len: usize) = rocrand_generate_uniform;
    fn uniform_f64(generator: rocrand_generator, out: *mut f64, len: usize) =
        rocrand_generate_uniform_double;
    fn normal_f16(generator: rocrand_generator, out: *mut half, len: usize, mean: half, std_dev: half) =
        rocrand_generate_normal_half;
    fn normal_f32(generator: rocrand_generator, out: *mut f32, len: usize, mean: f32, std_dev: f32) =
        rocrand_generate_normal;
    fn normal_f64(generator: rocrand_generator, out: *mut f64, len: usize, mean: f64, std_dev: f64) =
        rocrand_generate_normal_double;
    fn log_normal_f16(generator: rocrand_generator, out: *mut half, len: usize, mean: half, std_dev: half) =
        rocrand_generate_log_normal_half;
    fn log_normal_f32(generator: rocrand_generator, out: *mut f32, len: usize, mean: f32, std_dev: f32) =
        rocrand_generate_log_normal;
    fn log_normal_f64(generator: rocrand_generator, out: *mut f64, len: usize, mean: f64, std_dev: f64) =
        rocrand_generate_log_normal_double;
    fn poisson(generator: rocrand_generator, out: *mut u32, len: usize, lambda: f64) =
        rocrand_generate_poisson;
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
        rocrand_status::ROCRAND_STATUS_ALLOCATION_FAILED => Error::OutOfMemory {
            call,
            bytes: None,
            usage: None,
        },
        status => Error::Call { call, status },
    };
    Err(error.or_hips(call))
}
