//! The thread that destroys a device's dropped things while the program goes on.
//!
//! It starts when it is first needed, and sleeps until it is asked. The child of a `fork` has no janitor
//! and never asks. An exit stops it like any other thread, at its next call into ROCm.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::list::List;
use super::{Deferred, barrier, wait};
use crate::device::Context;
use crate::thread::lock;
use crate::{HipContext, Result};

/// As much as a main thread has, since the destructors of libraries and of users run on it.
const STACK_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Janitor {
    #[default]
    Absent,
    Asleep,
    Working,
}

impl Janitor {
    pub(super) fn is_working(self) -> bool {
        self == Self::Working
    }
}

impl Deferred {
    /// Asks for all entries so far to be destroyed.
    pub(super) fn wake_janitor(&self, context: &HipContext, list: &mut List) {
        list.wanted = list.horizon();
        if list.janitor.is_working() || !list.has_entry_below(list.wanted) {
            return;
        }
        if list.janitor == Janitor::Asleep {
            self.wanted.notify_one();
        } else {
            let context = context.shared();
            let thread = std::thread::Builder::new()
                .name(format!("hip-janitor-{}", context.ordinal()))
                .stack_size(STACK_BYTES);
            // Without a thread the entries stay, for the next request or the next `trim`.
            if thread.spawn(|| context.deferred().serve(context)).is_err() {
                return;
            }
        }
        list.janitor = Janitor::Working;
    }

    fn serve(&self, context: Context) {
        let mut list = lock(&self.list);
        loop {
            if !list.has_entry_below(list.wanted.max(list.caused)) {
                self.sleep(list);
                list = lock(&self.list);
                continue;
            }
            drop(list);
            // The panic hook has reported a destructor's panic, and the other entries are still to do.
            let swept = catch_unwind(AssertUnwindSafe(|| self.sweep(context)));
            let swept = swept.unwrap_or_else(|payload| {
                context.record_panic(payload);
                Ok(())
            });
            if let Err(error) = swept {
                // A fault or an exit, which the program's own calls will meet too.
                tracing::debug!(device = context.ordinal(), %error, "dropped objects stay");
                self.sleep(lock(&self.list));
            }
            list = lock(&self.list);
        }
    }

    fn sleep(&self, mut list: std::sync::MutexGuard<'_, List>) {
        list.janitor = Janitor::Asleep;
        self.progressed.notify_all();
        while !list.janitor.is_working() {
            list = wait(&self.wanted, list);
        }
    }

    /// Destroys the entries that are known to be unused, or if there are none, waits until all are.
    fn sweep(&self, context: Context) -> Result<()> {
        let list = lock(&self.list);
        let unused_below = list.unused_below;
        if list.has_entry_below(unused_below) {
            drop(list);
            return self.destroy_below(context, unused_below);
        }
        let (horizon, uses) = (list.horizon(), list.uses_elsewhere(context));
        drop(list);
        let is_moot = || {
            let list = lock(&self.list);
            list.unused_below > unused_below || !list.has_entry_below(horizon)
        };
        if barrier::wait(context, uses, is_moot)? {
            lock(&self.list).note_unused_below(horizon);
        }
        Ok(())
    }
}
