//! Calls into each real library. A wrong declaration shows as a wrong value, so the calls are chosen
//! for how they pass things: structs by value, unions, bit-fields, callbacks, many arguments.

#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each block is a C call whose arguments are made in the lines above it"
)]

/// Makes a call that must load, resolve, and return the status 0, which is success everywhere.
macro_rules! check {
    ($call:expr) => {{
        let status = unsafe { $call }.unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(status.0, 0, "{} gave {status:?}", stringify!($call));
    }};
}

mod hip;
mod math;
mod rccl;
mod solvers;
mod symbols;

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

use hip_sys::{hipFree, hipMalloc, hipMemcpy, hipMemcpyKind};
use rand::SeedableRng;
use rand::rngs::StdRng;

fn rng() -> StdRng {
    StdRng::seed_from_u64(7)
}

fn text(string: *const c_char) -> String {
    unsafe { CStr::from_ptr(string) }.to_str().unwrap().into()
}

/// A copy of a slice on the device.
struct OnDevice<T> {
    pointer: *mut T,
    length: usize,
}

impl<T: Copy + Default> OnDevice<T> {
    fn new(values: &[T]) -> Self {
        let (mut pointer, size) = (null_mut(), size_of_val(values));
        check!(hipMalloc(&mut pointer, size));
        let kind = hipMemcpyKind::hipMemcpyHostToDevice;
        check!(hipMemcpy(pointer, values.as_ptr().cast(), size, kind));
        Self {
            pointer: pointer.cast(),
            length: values.len(),
        }
    }

    fn download(&self) -> Vec<T> {
        let mut values = vec![T::default(); self.length];
        let (size, kind) = (size_of_val(&*values), hipMemcpyKind::hipMemcpyDeviceToHost);
        check!(hipMemcpy(
            values.as_mut_ptr().cast(),
            self.pointer.cast(),
            size,
            kind
        ));
        values
    }
}

impl<T> Drop for OnDevice<T> {
    fn drop(&mut self) {
        unsafe { hipFree(self.pointer.cast()) }.ok();
    }
}
