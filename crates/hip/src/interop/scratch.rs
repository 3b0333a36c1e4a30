use std::fmt;
use std::sync::Arc;

use crate::order::{Access, Resource};
use crate::{CaptureError, DeviceAddress, HipSlice, HipStream, Result, thread};

/// Allocates `bytes` for a handle or plan to keep, aligned to 256.
///
/// Unlike [`HipStream::alloc`], the buffer does not become a graph's if the stream is being
/// captured, so it can be used outside the capture at once.
///
/// # Errors
///
/// [`Error::OutOfMemory`](crate::Error::OutOfMemory).
///
/// # Safety
///
/// The memory is uninitialised, and must not be read before it is written.
pub unsafe fn workspace(stream: &HipStream, bytes: usize) -> Result<HipSlice<u8>> {
    let allocator = stream.context().allocator();
    stream.allocate_with(bytes, |bytes| allocator.allocate(&stream.timeline, bytes))
}

/// Device memory for a library's allocator hook, which runs inside
/// [`Work::submit`](super::Work::submit).
///
/// No earlier work is using it. Once dropped, it is reused only after all work queued by then.
pub struct Scratch {
    resource: Arc<Resource>,
    address: DeviceAddress,
}

impl Scratch {
    /// Allocates `bytes`, at least one, on the device of `stream`. It never waits, so unlike other
    /// allocations it does not trim the cache to make room.
    ///
    /// # Errors
    ///
    /// If memory runs out; or if the stream is being captured, as a graph would not retain it.
    pub fn new(stream: &HipStream, bytes: usize) -> Result<Self> {
        thread::check_outside_callback()?;
        if stream.timeline.is_capturing() {
            return Err(CaptureError::NotCapturable("a library's own allocation").into());
        }
        let allocator = stream.context().allocator();
        let (resource, address) = allocator.allocate_idle(&stream.timeline, bytes.max(1))?;
        Ok(Self { resource, address })
    }

    /// Where the memory starts.
    pub fn address(&self) -> DeviceAddress {
        self.address
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        for timeline in self.resource.context.timelines().all() {
            self.resource.note(&timeline.tail(), Access::Write);
        }
    }
}

impl fmt::Debug for Scratch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Scratch").field(&self.address).finish()
    }
}
