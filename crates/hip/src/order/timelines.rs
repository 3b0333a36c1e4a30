use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::timeline::Timeline;
use crate::Result;
use crate::device::per_device;
use crate::thread::lock;

/// The timelines of a device.
#[derive(Default)]
pub(crate) struct Timelines {
    /// By id. One stays here after its stream is dropped, until its work has finished.
    live: Mutex<BTreeMap<u64, Arc<Timeline>>>,
    /// The one that was last found busy, and so is the likeliest to be again.
    last_busy: AtomicU64,
    /// Those of borrowed streams that were dropped while busy.
    returned: Mutex<Vec<Arc<Timeline>>>,
}

per_device!(pub(crate) timelines: Timelines);

impl Timelines {
    pub(crate) fn add(&self, timeline: Arc<Timeline>) {
        lock(&self.live).insert(timeline.id, timeline);
    }

    pub(crate) fn all(&self) -> Vec<Arc<Timeline>> {
        lock(&self.live).values().cloned().collect()
    }

    /// Ends a timeline that is idle, or of which nothing more can be learnt.
    pub(crate) fn retire(&self, timeline: &Timeline) {
        timeline.retire();
        lock(&self.live).remove(&timeline.id);
    }

    pub(crate) fn wait_idle(&self) -> Result<()> {
        self.all().iter().try_for_each(|each| each.wait_idle())?;
        self.retire_returned()
    }

    pub(crate) fn poll_idle(&self) -> Result<bool> {
        let suspect = lock(&self.live).get(&self.last_busy.load(Relaxed)).cloned();
        for timeline in suspect
            .into_iter()
            .chain(std::iter::once_with(|| self.all()).flatten())
        {
            if timeline.is_known_idle() {
                continue;
            }
            // A stream may stay locked for as long as HIP holds up a call on it.
            if !timeline.is_free_soon() || !timeline.poll_idle()? {
                self.last_busy.store(timeline.id, Relaxed);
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
                Ok(true) => self.retire(&timeline),
                busy => {
                    self.keep_returned(timeline);
                    outcome = outcome.and(busy.map(drop));
                }
            }
        }
        outcome
    }
}
