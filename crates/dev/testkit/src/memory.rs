//! Filling a device, as code other than ours may.

use std::ffi::c_void;

use hip_sys::hipError_t;

/// Device memory that is freed when this is dropped.
#[derive(Debug)]
#[must_use = "the memory is freed when this is dropped"]
pub struct Ballast(Vec<*mut c_void>);

/// Takes all that is free on the current device, including what `hip`'s allocator leaves to the libraries.
pub fn take_last_memory() -> Ballast {
    let take = |bytes| {
        let mut address = std::ptr::null_mut();
        // SAFETY: the pointer is valid for one address.
        let status = unsafe { hip_sys::hipMalloc(&mut address, bytes) };
        (status == Ok(hipError_t::hipSuccess)).then_some(address)
    };
    let sizes = [1 << 30, 1 << 20, 1 << 12].into_iter();
    let ballast = Ballast(
        sizes
            .flat_map(|bytes| std::iter::from_fn(move || take(bytes)))
            .collect(),
    );
    // SAFETY: it takes no arguments. The failures above must not reach a library's checks.
    let _ = unsafe { hip_sys::hipGetLastError() };
    ballast
}

impl Drop for Ballast {
    fn drop(&mut self) {
        for &address in &self.0 {
            // SAFETY: the memory is ours, and no work has used it.
            let _ = unsafe { hip_sys::hipFree(address) };
        }
    }
}
