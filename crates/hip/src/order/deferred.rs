use std::sync::Mutex;

use super::accesses::Access;
use super::timeline::{History, Timeline};
use crate::device::per_device;
use crate::thread::{Relaxed, check_unrestricted, lock, mid_call};
use crate::{HipContext, Result};

/// From this backlog, creating something first destroys what was dropped, if the device is idle.
const COLLECT_IF_IDLE: Backlog = Backlog {
    objects: 32,
    bytes: 64 << 20,
};
/// From this backlog, it waits for the device to do so.
const COLLECT: Backlog = Backlog {
    objects: 1024,
    bytes: 1 << 30,
};

/// What has been dropped and is not yet destroyed.
///
/// HIP's destructors wait for the whole device, and must not be called in a host callback or at
/// exit. So `Drop` only adds to this list. What cannot be shown to be unused stays on it for good.
#[derive(Default)]
pub(crate) struct Deferred(Mutex<List>);

per_device!(pub(crate) deferred: Deferred);

#[derive(Default)]
struct List {
    entries: Vec<Entry>,
    bytes: usize,
}

struct Entry {
    object: Box<dyn Send + Sync>,
    /// Its uses, which matter where they are on other devices.
    history: History,
}

struct Backlog {
    objects: usize,
    bytes: usize,
}

impl Deferred {
    pub(crate) fn push(&self, object: Box<dyn Send + Sync>, bytes: usize, history: History) {
        let mut list = lock(&self.0);
        list.entries.push(Entry { object, history });
        list.bytes = list.bytes.saturating_add(bytes);
    }

    /// Destroys everything, waiting for the device if there is anything.
    pub(crate) fn collect(&self, context: &HipContext) -> Result<()> {
        self.collect_when(context, |list| {
            context.timelines().wait_idle()?;
            list.uses()
                .try_for_each(|(timeline, number)| timeline.wait(number))?;
            Ok(true)
        })
    }

    /// Destroys everything if that will not block.
    pub(crate) fn collect_if_idle(&self, context: &HipContext) -> Result<()> {
        self.collect_when(context, |list| {
            for (timeline, number) in list.uses() {
                if !timeline.poll(number)? {
                    return Ok(false);
                }
            }
            context.timelines().poll_idle()
        })
    }

    /// Bounds the backlog of a program that never synchronises. Call it before creating something.
    pub(crate) fn relieve(&self, context: &HipContext) -> Result<()> {
        // The child of a `fork` may have inherited the lock held.
        check_unrestricted()?;
        let reached = |limit: Backlog| {
            let list = lock(&self.0);
            list.entries.len() >= limit.objects || list.bytes >= limit.bytes
        };
        if reached(COLLECT) {
            self.collect(context)?;
        } else if reached(COLLECT_IF_IDLE) {
            self.collect_if_idle(context)?;
        }
        context.bind_to_thread()
    }

    fn collect_when(
        &self,
        context: &HipContext,
        is_unused: impl Fn(&List) -> Result<bool>,
    ) -> Result<()> {
        check_unrestricted()?;
        // Destroying one object can drop others.
        loop {
            // Taken first, so that all work that uses them is queued before we look.
            let mut list = std::mem::take(&mut *lock(&self.0));
            if list.entries.is_empty() {
                return Ok(());
            }
            let relaxed =
                is_unused(&list).and_then(|unused| unused.then(Relaxed::enter).transpose());
            let Ok(Some(_relaxed)) = relaxed else {
                let mut newer = lock(&self.0);
                list.entries.append(&mut newer.entries);
                list.bytes = list.bytes.saturating_add(newer.bytes);
                *newer = list;
                return relaxed.map(drop);
            };
            for Entry { object, .. } in list.entries {
                match context.bind_to_thread() {
                    Ok(()) => mid_call(|| drop(object)),
                    error => {
                        std::mem::forget(object);
                        context.record_err(error);
                    }
                }
            }
        }
    }
}

impl List {
    fn uses(&self) -> impl Iterator<Item = (&std::sync::Arc<Timeline>, u64)> {
        self.entries
            .iter()
            .flat_map(|entry| entry.history.conflicts(Access::Write))
    }
}
