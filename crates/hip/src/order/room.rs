//! Lets whatever needs device memory have the cache emptied, though the allocator is in a layer above it.

use std::sync::OnceLock;

use super::resource::Recycler;
use crate::device::per_device;
use crate::{HipContext, Result};

per_device!(pub(crate) recycler: OnceLock<&'static dyn Recycler>);

impl HipContext {
    /// Makes a `call` in which HIP allocates for itself, with the device current. If that runs out of memory,
    /// the cache is trimmed and it is made again. The caller must hold no stream's lock.
    pub(crate) fn with_room<R>(&self, mut call: impl FnMut() -> Result<R>) -> Result<R> {
        let Some(recycler) = self.recycler().get() else {
            return call();
        };
        let mut made = None;
        recycler.repeat_with_room(self, &mut || call().map(|value| made = Some(value)))?;
        Ok(made.expect("the call has succeeded"))
    }
}
