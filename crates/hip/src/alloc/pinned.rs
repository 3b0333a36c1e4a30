//! Pinned host memory. Freeing it waits for the whole device, so a dropped buffer is used again if its
//! work finishes before its turn to be freed comes.

use super::allocator::Allocation;
use crate::device::{Context, free_for_all_devices};
use crate::order::{Backing, History, Mark, Reach, Resource, Spare};
use crate::thread::{check_unrestricted, relaxed};
use crate::{AllocationMode, DeviceAddress, Result, result, sys};

/// HIP pins whole pages.
const PAGE: usize = 4096;
/// No size is rounded up by more than this.
const LARGEST_STEP: usize = 2 << 20;

/// Memory from `hipHostMalloc`, which is freed when this is dropped.
struct Pinned(Context, DeviceAddress);

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: the memory is ours, and a resource is released only once it is unused.
        let free = || unsafe { result::memory::free_host(self.1.raw()) };
        self.0.record_err(free_for_all_devices(self.1, free));
    }
}

/// Rounds up by at most an eighth or a page, so that buffers of about one size can stand in for each other.
fn size_class(bytes: usize) -> usize {
    let step = ((1 << bytes.ilog2()) / 8).clamp(PAGE, LARGEST_STEP);
    bytes.checked_next_multiple_of(step).unwrap_or(bytes)
}

/// Allocates `bytes`, which is not zero, that the host and every device see at one address. They are
/// uninitialised, and no work is using them.
pub(crate) fn allocate_pinned(context: Context, bytes: usize) -> Result<Allocation> {
    check_unrestricted()?;
    // A memory checker needs the exact size, and no second life.
    let is_exact = context.allocation_mode() == AllocationMode::Uncached;
    let size = if is_exact { bytes } else { size_class(bytes) };
    let kind = Spare::Pinned { bytes: size };
    // A stream may stay locked for as long as HIP holds up a call on it.
    let is_over = |Mark { timeline, number }: &Mark| {
        !timeline.is_locked() && timeline.poll(*number).unwrap_or(false)
    };
    let spare = (!is_exact).then(|| context.deferred().reclaim::<Pinned>(kind, is_over));
    let spare = spare.flatten().map(|pinned| own(pinned, Some(kind), size));
    context.deferred().relieve(context)?;
    if let Some(allocation) = spare {
        return Ok(allocation);
    }
    let pinned = new(context, size).map_err(|error| error.requesting(bytes))?;
    Ok(own(pinned, (!is_exact).then_some(kind), size))
}

/// Like [`allocate_pinned`], for the middle of an operation: it destroys nothing, so none of the user's code
/// runs. The device must be current.
pub(super) fn pin(context: Context, bytes: usize) -> Result<Allocation> {
    Ok(own(new(context, bytes)?, None, bytes))
}

fn new(context: Context, bytes: usize) -> Result<Box<Pinned>> {
    let flags = sys::hipHostMallocPortable | sys::hipHostMallocMapped;
    let pointer = relaxed(|| result::memory::malloc_host(bytes, flags))?;
    Ok(Box::new(Pinned(context, DeviceAddress::from(pointer))))
}

fn own(pinned: Box<Pinned>, kind: Option<Spare>, bytes: usize) -> Allocation {
    let (context, address) = (pinned.0, pinned.1);
    let backing = match kind {
        Some(kind) => Backing::Spare(pinned, kind),
        None => Backing::Object(pinned, bytes),
    };
    let resource = Resource::new(context, Reach::All, backing, History::default());
    (resource, address)
}
