//! HIP shares only whole allocations, and opens a handle at its allocation's start whatever address it was
//! made from. So we export the *segment* that a buffer lies in, and keep the offset ourselves.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock, Mutex, Weak};

use super::description::SegmentTicket;
use crate::device::{Context, rest_of_page};
use crate::memory::Region;
use crate::thread::{lock, relaxed};
use crate::{DeviceAddress, Result, SharingError, result, sys};

/// Tells this process from others, as its number would not between containers.
static PROCESS: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(std::process::id()));

/// The segments that are open here, by identity, so that each is mapped once however many buffers lie in it.
/// An entry cannot go stale: whoever holds the segment has a seat, which keeps the exporter from freeing it.
static OPEN: Mutex<BTreeMap<[u64; 2], Weak<Segment>>> = Mutex::new(BTreeMap::new());

/// The ticket for the segment that holds `buffer`, which is not empty, and the buffer's offset there.
pub(super) fn export<T>(buffer: Region<'_, T>) -> Result<(SegmentTicket, usize)> {
    let resource = buffer.resource();
    if !resource.is_shareable() || rest_of_page(buffer.address).is_some() {
        return Err(SharingError::Unshareable.into());
    }
    resource.context.bind_to_thread()?;
    // SAFETY: the address is only looked up.
    let (start, bytes) =
        relaxed(|| unsafe { result::sharing::address_range(buffer.address.raw()) })?;
    let offset = buffer.address.get().wrapping_sub(start.addr());
    if bytes
        .checked_sub(offset)
        .is_none_or(|room| room < buffer.bytes())
    {
        // Foreign memory that spans several allocations.
        return Err(SharingError::Unshareable.into());
    }
    // SAFETY: the buffer keeps its segment allocated.
    let handle = relaxed(|| unsafe { result::sharing::export(start) })?;
    let ticket = SegmentTicket {
        identity: [*PROCESS, start.addr() as u64],
        bytes: bytes as u64,
        hip_handle: bytemuck::cast(handle.reserved),
    };
    Ok((ticket, offset))
}

/// Another process's segment, mapped here. Drop it as a resource's object is dropped.
pub(super) struct Segment {
    context: Context,
    identity: [u64; 2],
    pub(super) start: DeviceAddress,
}

impl Segment {
    /// # Safety
    ///
    /// `ticket` must come from [`export`], and its segment must stay allocated while the result lives.
    pub(super) unsafe fn open(context: Context, ticket: &SegmentTicket) -> Result<Arc<Self>> {
        context.bind_to_thread()?;
        let (identity, mut open) = (ticket.identity, lock(&OPEN));
        if let Some(segment) = open.get(&identity).and_then(Weak::upgrade) {
            return Ok(segment);
        }
        let reserved = bytemuck::cast(ticket.hip_handle);
        // SAFETY: the caller vouches for the handle.
        let start =
            relaxed(|| unsafe { result::sharing::open(sys::hipIpcMemHandle_t { reserved }) })?
                .into();
        let segment = Arc::new(Self {
            context,
            identity,
            start,
        });
        open.insert(identity, Arc::downgrade(&segment));
        Ok(segment)
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        {
            let mut open = lock(&OPEN);
            // Another thread may have opened it anew.
            if open
                .get(&self.identity)
                .is_some_and(|entry| entry.strong_count() == 0)
            {
                open.remove(&self.identity);
            }
        }
        // SAFETY: we opened it, and no work uses it any more.
        let closed = unsafe { result::sharing::close(self.start.raw()) };
        self.context.record_err(closed);
    }
}
