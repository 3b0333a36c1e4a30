use super::block::Allocation;
use crate::device::Context;
use crate::order::{Reach, Resource};
use crate::thread::relaxed;
use crate::{DeviceAddress, Result, result, sys};

/// Allocates `bytes`, which is not zero, that the host and every device see at one address. They are uninitialised.
pub(crate) fn allocate_pinned(context: Context, bytes: usize) -> Result<Allocation> {
    context.deferred().relieve(context)?;
    let flags = sys::hipHostMallocPortable | sys::hipHostMallocMapped;
    let pointer = relaxed(|| result::memory::malloc_host(bytes, flags));
    let address = DeviceAddress::from(pointer.map_err(|error| error.requesting(bytes))?);
    // SAFETY: the memory is ours, and a resource is released only once it is unused.
    let free = move || unsafe { result::memory::free_host(address.raw()) };
    let resource = Resource::releasing(context, Reach::All, bytes, free);
    Ok((resource, address))
}
