use std::sync::{Arc, Mutex};

use super::timeline::Timeline;
use crate::Result;
use crate::device::per_device;
use crate::thread::lock;

/// The timelines of a device.
#[derive(Default)]
pub(crate) struct Timelines {
    /// One stays here after its stream is dropped, until its work has finished.
    live: Mutex<Vec<Arc<Timeline>>>,
    /// Those of borrowed streams that were dropped while busy.
    returned: Mutex<Vec<Arc<Timeline>>>,
}

per_device!(pub(crate) timelines: Timelines);

impl Timelines {
    pub(crate) fn add(&self, timeline: Arc<Timeline>) {
        lock(&self.live).push(timeline);
    }

    pub(crate) fn all(&self) -> Vec<Arc<Timeline>> {
        lock(&self.live).clone()
    }

    /// Ends a timeline that is idle, or of which nothing more can be learnt.
    pub(crate) fn retire(&self, timeline: &Timeline) {
        timeline.retire();
        lock(&self.live).retain(|other| **other != *timeline);
    }

    pub(crate) fn wait_idle(&self) -> Result<()> {
        self.all().iter().try_for_each(|each| each.wait_idle())?;
        self.retire_returned()
    }

    pub(crate) fn poll_idle(&self) -> Result<bool> {
        for timeline in self.all() {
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
