use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::stream::{HipStream, Ownership};
use crate::Result;
use crate::device::{Context, per_device};
use crate::order::Timeline;
use crate::result;
use crate::sys::{self, hipStream_t};
use crate::thread::{RawHandle, lock};

/// The streams of a device.
#[derive(Default)]
pub(crate) struct Streams {
    by_raw: Mutex<HashMap<RawHandle<hipStream_t>, Weak<HipStream>>>,
    /// Idle streams for our own use.
    helpers: Mutex<Vec<Arc<HipStream>>>,
    default: OnceLock<Arc<HipStream>>,
}

per_device!(pub(crate) streams: Streams);

impl Streams {
    /// The one [`HipStream`] of `raw`.
    pub(super) fn adopt(
        &self,
        context: Context,
        raw: hipStream_t,
        ownership: Ownership,
    ) -> Arc<HipStream> {
        let mut by_raw = lock(&self.by_raw);
        if let Some(stream) = by_raw.get(&RawHandle(raw)).and_then(Weak::upgrade) {
            return stream;
        }
        let stream = HipStream::new(Timeline::new(context, raw), ownership);
        context.timelines().add(stream.timeline.clone());
        by_raw.retain(|_, stream| stream.strong_count() > 0);
        by_raw.insert(RawHandle(raw), Arc::downgrade(&stream));
        stream
    }

    pub(super) fn create(&self, context: Context, priority: i32) -> Result<Arc<HipStream>> {
        context.bind_to_thread()?;
        let raw = result::stream::create(sys::hipStreamNonBlocking, priority)?;
        Ok(self.adopt(context, raw, Ownership::Owned))
    }

    pub(super) fn default_stream(&self, context: Context) -> &Arc<HipStream> {
        self.default
            .get_or_init(|| self.adopt(context, std::ptr::null_mut(), Ownership::Borrowed))
    }

    /// The stream of `timeline`, unless that is borrowed or has been dropped.
    pub(crate) fn owner_of(&self, timeline: &Timeline) -> Option<Arc<HipStream>> {
        let raw = RawHandle(timeline.raw());
        let stream = lock(&self.by_raw).get(&raw)?.upgrade();
        stream.filter(|stream| stream.ownership == Ownership::Owned)
    }

    pub(crate) fn take_helper(&self, context: Context) -> Result<Arc<HipStream>> {
        let idle = lock(&self.helpers).pop();
        idle.map_or_else(|| self.create(context, 0), Ok)
    }

    pub(crate) fn return_helper(&self, helper: Arc<HipStream>) {
        lock(&self.helpers).push(helper);
    }

    pub(crate) fn drop_helpers(&self) {
        lock(&self.helpers).clear();
    }
}
