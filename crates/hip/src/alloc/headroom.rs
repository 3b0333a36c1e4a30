//! The last free memory of a device, which is kept for what ROCm's libraries allocate by themselves.
//!
//! A library's crate checks for room before a call that would crash without it. Another thread could
//! take that room between the check and the call, so from the first check on no allocation of ours does.

use std::sync::Mutex;

use crate::thread::{lock, relaxed};
use crate::{Error, Result, result};

/// Holds the kernels that one operation loads, or what hipBLASLt allocates for a handle.
const MOST: usize = 32 << 20;

/// How many bytes to leave free. Its lock makes the check and the allocation one step.
#[derive(Default)]
pub(crate) struct Headroom(Mutex<usize>);

impl Headroom {
    /// Leaves `bytes` free from now on, up to a bound.
    pub(crate) fn keep(&self, bytes: usize) {
        let mut kept = lock(&self.0);
        *kept = bytes.clamp(*kept, MOST);
    }

    /// Makes a `call` that takes `bytes` of the current device, unless that would eat into the headroom.
    pub(crate) fn leave<R>(&self, bytes: usize, call: impl FnOnce() -> Result<R>) -> Result<R> {
        let kept = lock(&self.0);
        // More than is free is left to HIP, which on an APU may find it in the host's memory.
        let eats_into =
            |(free, _): (usize, usize)| free.checked_sub(bytes).is_some_and(|left| left < *kept);
        if *kept > 0 && eats_into(relaxed(result::memory::info)?) {
            let call = "the allocator, which leaves the libraries room for their kernels,";
            return Err(Error::out_of_memory(call, None));
        }
        call()
    }
}
