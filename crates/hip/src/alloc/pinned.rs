use std::sync::Arc;

use crate::device::Context;
use crate::order::{Reach, Resource};
use crate::thread::relaxed;
use crate::{DeviceAddress, Result, result, sys};

/// Memory from `hipHostMalloc`, which the host and every device see at one address.
pub(crate) struct PinnedMemory(Context, DeviceAddress);

impl PinnedMemory {
    /// Allocates `bytes`, which is not zero, uninitialised.
    pub(crate) fn allocate(
        context: Context,
        bytes: usize,
    ) -> Result<(Arc<Resource>, DeviceAddress)> {
        context.deferred().relieve(context)?;
        let flags = sys::hipHostMallocPortable | sys::hipHostMallocMapped;
        let pointer = relaxed(|| result::memory::malloc_host(bytes, flags));
        let address = pointer.map_err(|error| error.requesting(bytes))?.into();
        Ok((
            Resource::object(context, Reach::All, Self(context, address), bytes),
            address,
        ))
    }
}

impl Drop for PinnedMemory {
    fn drop(&mut self) {
        // SAFETY: the memory is ours, and a resource's object is dropped only once it is unused.
        self.0
            .record_err(unsafe { result::memory::free_host(self.1.raw()) });
    }
}
