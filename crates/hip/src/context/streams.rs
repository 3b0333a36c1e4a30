use std::ffi::c_int;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::Context;
use crate::order::Timeline;
use crate::stream::Ownership;
use crate::sys::{hipStream_t, hipStreamNonBlocking};
use crate::thread::{lock, relaxed};
use crate::{HipStream, Result, result};

/// Has HIP compile its own kernels for `device`, as it does for a device's first stream.
///
/// Otherwise any call might create that stream, such as a copy on the null stream. The compiler
/// deadlocks with a thread that loads a library, and the loader holds loads back only for the calls
/// that it knows to compile.
pub(super) fn compile_hips_kernels(device: c_int) -> Result<()> {
    let previous = result::device::current()?;
    result::device::set_current(device)?;
    // A device that has no room for a stream can still be asked about, so a failure waits for the
    // first call that needs one.
    let _ = relaxed(|| {
        let stream = result::stream::create(hipStreamNonBlocking, 0)?;
        // SAFETY: the stream was just created, and nobody else has seen it.
        unsafe { result::stream::destroy(stream) }
    });
    result::device::set_current(previous)
}

/// The streams of a device that this crate knows.
#[derive(Default)]
pub(crate) struct Streams {
    /// A stream stays here after it is dropped, until its work has finished.
    known: Mutex<Vec<Known>>,
    /// Borrowed streams that were dropped while busy.
    returned: Mutex<Vec<Arc<Timeline>>>,
    /// Idle streams for our own use.
    helpers: Mutex<Vec<Arc<HipStream>>>,
    default: OnceLock<Arc<HipStream>>,
}

struct Known {
    timeline: Arc<Timeline>,
    stream: Weak<HipStream>,
}

impl Streams {
    /// The one [`HipStream`] of `raw`.
    pub(crate) fn adopt(
        &self,
        context: Context,
        raw: hipStream_t,
        ownership: Ownership,
    ) -> Arc<HipStream> {
        let mut known = lock(&self.known);
        let mut same = known.iter().filter(|known| known.timeline.raw() == raw);
        if let Some(stream) = same.find_map(|known| known.stream.upgrade()) {
            return stream;
        }
        let timeline = Timeline::new(context, raw);
        let stream = HipStream::new(timeline.clone(), ownership);
        known.push(Known {
            timeline,
            stream: Arc::downgrade(&stream),
        });
        stream
    }

    pub(crate) fn default_stream(&self, context: Context) -> &Arc<HipStream> {
        self.default
            .get_or_init(|| self.adopt(context, std::ptr::null_mut(), Ownership::Borrowed))
    }

    /// The stream of `timeline`, unless that is borrowed or has been dropped.
    pub(crate) fn owner_of(&self, timeline: &Timeline) -> Option<Arc<HipStream>> {
        let known = lock(&self.known);
        let found = known.iter().find(|known| *known.timeline == *timeline)?;
        let stream = found.stream.upgrade();
        // Dropping the last reference to a borrowed stream takes the lock.
        drop(known);
        stream.filter(|stream| stream.ownership == Ownership::Owned)
    }

    pub(crate) fn timelines(&self) -> Vec<Arc<Timeline>> {
        lock(&self.known)
            .iter()
            .map(|known| known.timeline.clone())
            .collect()
    }

    pub(crate) fn wait_idle(&self) -> Result<()> {
        self.timelines()
            .iter()
            .try_for_each(|timeline| timeline.wait_idle())?;
        self.retire_returned()
    }

    pub(crate) fn poll_idle(&self) -> Result<bool> {
        for timeline in self.timelines() {
            if !timeline.poll_idle()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Keeps the detached timeline of a borrowed stream until its work has finished.
    pub(crate) fn keep_returned(&self, timeline: Arc<Timeline>) {
        lock(&self.returned).push(timeline);
    }

    pub(crate) fn retire_returned(&self) -> Result<()> {
        let returned = std::mem::take(&mut *lock(&self.returned));
        let mut outcome = Ok(());
        for timeline in returned {
            match timeline.poll_idle() {
                Ok(true) => timeline.retire(),
                busy => {
                    self.keep_returned(timeline);
                    outcome = outcome.and(busy.map(drop));
                }
            }
        }
        outcome
    }

    pub(crate) fn forget(&self, timeline: &Timeline, relay: Option<Arc<HipStream>>) {
        lock(&self.known).retain(|known| *known.timeline != *timeline);
        lock(&self.helpers).extend(relay);
    }

    pub(crate) fn take_helper(&self, context: Context) -> Result<Arc<HipStream>> {
        let idle = lock(&self.helpers).pop();
        idle.map_or_else(|| context.create_stream(0), Ok)
    }

    pub(crate) fn return_helper(&self, helper: Arc<HipStream>) {
        lock(&self.helpers).push(helper);
    }

    pub(crate) fn drop_helpers(&self) {
        lock(&self.helpers).clear();
    }
}
