//! Streams that stand in for one that is captured or gone.
//!
//! HIP refuses, ignores or crashes on an event whose stream is capturing or destroyed. Such a stream's
//! pending events are therefore recorded again on a relay, which waits for them and does nothing else.

use std::sync::Mutex;

use crate::device::per_device;
use crate::sys::{self, hipStream_t};
use crate::thread::{RawHandle, lock};
use crate::{Result, result};

/// A device's unused relays.
#[derive(Default)]
pub(crate) struct Relays(Mutex<Vec<RawHandle<hipStream_t>>>);

per_device!(pub(crate) relays: Relays);

impl Relays {
    /// The device must be current.
    pub(crate) fn take(&self) -> Result<RawHandle<hipStream_t>> {
        let spare = lock(&self.0).pop();
        let create = || result::stream::create(sys::hipStreamNonBlocking, 0).map(RawHandle);
        spare.map_or_else(create, Ok)
    }

    pub(crate) fn put_back(&self, relay: Option<RawHandle<hipStream_t>>) {
        lock(&self.0).extend(relay);
    }

    /// # Safety
    ///
    /// No event that was recorded on one of them may be used again.
    pub(crate) unsafe fn destroy_all(&self) -> Result<()> {
        let unused = std::mem::take(&mut *lock(&self.0));
        // SAFETY: the streams are ours, and no timeline has them.
        let destroy = |RawHandle(relay)| unsafe { result::stream::destroy(relay) };
        unused.into_iter().try_for_each(destroy)
    }
}
