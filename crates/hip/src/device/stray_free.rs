//! Keeps the freeing of pinned or unified memory from taking a new allocation with it.
//!
//! HIP frees such memory once for each device, by looking its address up. The first turn releases the address.
//! If another thread's `hipMalloc` gets that before the next turn, the new allocation is freed too.
//!
//! So our allocations and such frees take turns. But a free first waits for the devices, perhaps for the very
//! thread that allocates, so an allocation gives it only a moment. After that it goes ahead, and checks afterwards
//! whether it covers an address that was being freed. That free is then past its wait, so the allocation lets it
//! end, and asks HIP whether it has survived.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::context::HipContext;
use crate::fault::Fault;
use crate::sys::{hipMemoryType, hipPointerAttribute_t};
use crate::thread::{lock, wait_until};
use crate::{DeviceAddress, Result, result};

/// AMD's later source removes the address from its table before the first turn, but we know of no release with that.
const FREES_ONCE_A_DEVICE: Fault = Fault::EVERY_RELEASE;

/// A free that has lasted this long is taken to be waiting for a device.
const MOMENT: Duration = Duration::from_millis(50);

/// Held by one allocation at a time, so that none of ours can take the place of one that was freed. No free
/// begins meanwhile.
static ALLOCATING: Mutex<()> = Mutex::new(());
static FREES: Mutex<Frees> = Mutex::new(Frees {
    under_way: Vec::new(),
    ended: None,
});

struct Frees {
    /// With when each began.
    under_way: Vec<(DeviceAddress, Instant)>,
    /// While there is an allocation, those that have ended since it began.
    ended: Option<Vec<DeviceAddress>>,
}

/// Makes a `call` that frees the pinned or unified memory at `address`.
pub(crate) fn free_for_all_devices(
    address: DeviceAddress,
    call: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let allocating = lock(&ALLOCATING);
    let free = (address, Instant::now());
    lock(&FREES).under_way.push(free);
    drop(allocating);
    let freed = call();
    let mut frees = lock(&FREES);
    if let Some(index) = frees.under_way.iter().position(|&other| other == free) {
        frees.under_way.swap_remove(index);
    }
    if let Some(ended) = &mut frees.ended {
        ended.push(address);
    }
    freed
}

impl HipContext {
    /// `hipMalloc` on this device, which is current.
    pub(crate) fn malloc(&self, bytes: usize) -> Result<DeviceAddress> {
        let malloc = || result::memory::malloc(bytes).map(DeviceAddress::from);
        if self.peers.len() == 1 || !FREES_ONCE_A_DEVICE.is_present() {
            return malloc();
        }
        let _allocating = lock(&ALLOCATING);
        let is_fresh = |(_, began): &(_, Instant)| began.elapsed() < MOMENT;
        wait_until(|| !lock(&FREES).under_way.iter().any(is_fresh));
        loop {
            lock(&FREES).ended = Some(Vec::new());
            let start = malloc().inspect_err(|_| lock(&FREES).ended = None)?;
            let covers = |freed: &DeviceAddress| (start..start.byte_add(bytes)).contains(freed);
            wait_until(|| {
                !lock(&FREES)
                    .under_way
                    .iter()
                    .any(|(freed, _)| covers(freed))
            });
            let ended = lock(&FREES).ended.take().unwrap_or_default();
            if !ended.iter().any(covers) || is_allocated(start, bytes) {
                return Ok(start);
            }
        }
    }
}

fn is_allocated(start: DeviceAddress, bytes: usize) -> bool {
    // SAFETY: HIP only looks the address up.
    let (range, attributes) = unsafe {
        let range = result::sharing::address_range(start.raw());
        (range, result::memory::pointer_attributes(start.raw()))
    };
    // Pinned memory may have taken its place.
    let is_device = |found: hipPointerAttribute_t| {
        found.type_ == hipMemoryType::hipMemoryTypeDevice && found.isManaged == 0
    };
    range.is_ok_and(|(base, size)| base == start.raw() && size >= bytes)
        && attributes.is_ok_and(is_device)
}
