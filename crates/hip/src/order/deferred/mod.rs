//! What has been dropped and is not yet destroyed.
//!
//! HIP's destructors wait for the whole device, and must not run in a host callback or at exit. So `Drop`
//! only adds to a [list](list), and no call that returns at once destroys anything, however idle the device
//! looked a moment ago. Two parties do: a call that is documented to wait for the device, and the device's
//! [janitor](janitor), a thread that the other calls wake.
//!
//! Entries are numbered as they arrive. Whoever destroys first notes the next number, its *horizon*, and
//! then waits for the work queued so far, which is all that can use the entries below the horizon. Those
//! are destroyed in order, one at a time, with the list unlocked. What cannot be shown to be unused, as
//! after a fault, stays on the list for good.
//!
//! Each `hipFree` waits for the device anew, so on a busy one the janitor is slow, and a stalled stream
//! stops it. What programs make by the thousand is therefore also taken back off the list and used again.

mod barrier;
mod janitor;
mod list;

use std::any::Any;
use std::cell::Cell;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rocm_loader::__private::Call;
use rocm_loader::components::HIP;

pub(crate) use self::list::Spare;
use self::list::{Entry, List};
use super::permit::{NoCaptures, is_anyone_capturing};
use super::timeline::{History, Mark};
use crate::device::per_device;
use crate::thread::{Relaxed, check_unrestricted, is_forked, lock, mid_call};
use crate::{HipContext, Result};

/// How often a thread that waits for the janitor looks whether the device is still idle.
const LOOK_EVERY: Duration = Duration::from_millis(1);
/// How long it waits for one destructor, which may be waiting for a foreign stream or for that very thread.
const PATIENCE: Duration = Duration::from_secs(2);

thread_local! {
    static IS_DESTROYING: Cell<bool> = const { Cell::new(false) };
}

/// A device's list of dropped things.
#[derive(Default)]
pub(crate) struct Deferred {
    list: Mutex<List>,
    /// Wakes the janitor.
    wanted: Condvar,
    /// Tells that an entry is gone, or that the janitor has stopped.
    progressed: Condvar,
}

per_device!(pub(crate) deferred: Deferred);

impl Deferred {
    /// Takes `object`, whose drop gives back `bytes`. It may be in use by the work in `history`, and by any that is
    /// queued on its own device. It does not call HIP.
    pub(crate) fn push(&self, object: Box<dyn Send + Sync>, bytes: usize, history: History) {
        self.add(Entry::new(Box::new(object), bytes, history), None);
    }

    /// Like [`Self::push`], for an object that only the work in `history` uses. [`Self::reclaim`] may take it back.
    pub(crate) fn push_spare(
        &self,
        kind: Spare,
        object: Box<dyn Any + Send + Sync>,
        history: History,
    ) {
        self.add(Entry::new(object, kind.bytes(), history), Some(kind));
    }

    /// Like [`Self::push`], for an object whose destructor gets in other threads' way. It is held back until the
    /// program waits for the device or finds it idle, unless many such pile up.
    pub(crate) fn push_for_idle(
        &self,
        object: Box<dyn Send + Sync>,
        bytes: usize,
        history: History,
    ) {
        self.hold_back(Entry::new(Box::new(object), bytes, history));
    }

    /// Like [`Self::push_for_idle`], for an object that is also kept while anyone captures. A capture that begins
    /// waits for its destructor.
    pub(crate) fn push_disruptive(
        &self,
        object: Box<dyn Send + Sync>,
        bytes: usize,
        history: History,
    ) {
        let mut entry = Entry::new(Box::new(object), bytes, history);
        entry.spoils_captures = true;
        self.hold_back(entry);
    }

    fn hold_back(&self, entry: Entry) {
        let mut list = lock(&self.list);
        list.hold_back(entry);
        if IS_DESTROYING.get() {
            // As if it had been given the next number.
            list.caused = list.horizon() + 1;
        }
    }

    fn add(&self, entry: Entry, kind: Option<Spare>) {
        let mut list = lock(&self.list);
        list.add(entry, kind);
        if IS_DESTROYING.get() {
            list.caused = list.horizon();
        }
    }

    /// Takes back a spare of `kind`, if all the work in its history `is_over`.
    pub(crate) fn reclaim<T: Any>(
        &self,
        kind: Spare,
        is_over: impl Fn(&Mark) -> bool,
    ) -> Option<Box<T>> {
        let search = lock(&self.list).begin_search();
        loop {
            let (number, uses) = lock(&self.list).next_spare(kind, search)?;
            if uses.iter().all(&is_over) {
                let entry = lock(&self.list).remove(number);
                self.progressed.notify_all();
                if let Some(entry) = entry {
                    return entry.object.downcast().ok();
                }
            }
        }
    }

    /// Has the janitor destroy what has been pushed so far, as soon as its work allows. It never blocks.
    pub(crate) fn hurry(&self, context: &HipContext) {
        // The child of a `fork` may have inherited the lock held.
        if !is_forked() {
            self.wake_janitor(context, &mut lock(&self.list));
        }
    }

    /// Bounds the backlog of a program that never synchronises, and makes the device current. Call it
    /// before creating something. It never waits for the device.
    pub(crate) fn relieve(&self, context: &HipContext) -> Result<()> {
        context.bind_to_thread()?;
        let mut list = lock(&self.list);
        // During a capture they would only be held back again.
        if !is_anyone_capturing() {
            list.limit_held_back();
        }
        if list.is_long() {
            self.wake_janitor(context, &mut list);
        }
        Ok(())
    }

    /// Destroys all that has been pushed so far, and what that drops in turn, or waits until another
    /// thread has. If there is anything, it waits for the device.
    pub(crate) fn collect(&self, context: &HipContext) -> Result<()> {
        check_unrestricted()?;
        let mut list = lock(&self.list);
        list.release_held_back();
        let mut goal = list.horizon();
        while !list.is_clear_below(goal, IS_DESTROYING.get()) {
            let (horizon, uses) = (list.horizon(), list.uses_elsewhere(context));
            drop(list);
            context.timelines().wait_idle()?;
            uses.iter().try_for_each(Mark::wait)?;
            lock(&self.list).note_unused_below(horizon);
            self.destroy_below(context, horizon)?;
            list = lock(&self.list);
            if list.caused > horizon {
                list.release_held_back();
                goal = list.horizon();
            }
        }
        Ok(())
    }

    /// Like [`Self::collect`], but it returns as soon as that would mean waiting for any work.
    pub(crate) fn collect_if_idle(&self, context: &HipContext) -> Result<()> {
        check_unrestricted()?;
        while !IS_DESTROYING.get() && !lock(&self.list).is_empty() {
            // Asked twice, so that a busy device costs no look at the entries.
            if !context.timelines().poll_idle()? {
                break;
            }
            let (horizon, uses) = {
                let mut list = lock(&self.list);
                list.release_held_back();
                (list.horizon(), list.uses_elsewhere(context))
            };
            for used in uses {
                if !used.timeline.poll(used.number)? {
                    return Ok(());
                }
            }
            if !context.timelines().poll_idle()?
                || !self.watch_janitor(context, horizon)?
                || lock(&self.list).caused <= horizon
            {
                break;
            }
        }
        Ok(())
    }

    /// Has the janitor destroy the entries below `horizon`, which are unused, and waits while the device stays
    /// idle. Returns whether they are gone.
    fn watch_janitor(&self, context: &HipContext, horizon: u64) -> Result<bool> {
        let mut list = lock(&self.list);
        list.note_unused_below(horizon);
        self.wake_janitor(context, &mut list);
        let (mut step, mut since, mut looked) = (list.steps, Instant::now(), Instant::now());
        while !list.is_clear_below(horizon, false) {
            if list.steps != step {
                (step, since) = (list.steps, Instant::now());
            } else if since.elapsed() > PATIENCE {
                list.stuck_at = Some(step);
            }
            if list.stuck_at == Some(step) || list.is_unattended() {
                return Ok(false);
            }
            let woken = self.progressed.wait_timeout(list, LOOK_EVERY);
            drop(woken);
            if looked.elapsed() >= LOOK_EVERY {
                if !context.timelines().poll_idle()? {
                    return Ok(false);
                }
                looked = Instant::now();
            }
            list = lock(&self.list);
        }
        Ok(true)
    }

    /// Counts the times that entries were shown to be unused. An entry that is being destroyed had no work
    /// left when the count got its present value.
    pub(crate) fn round(&self) -> u64 {
        lock(&self.list).rounds
    }

    /// Waits until the janitor has stopped calling HIP.
    pub(crate) fn wait_for_janitor(&self) {
        let mut list = lock(&self.list);
        while list.janitor.is_working() && !IS_DESTROYING.get() {
            list = wait(&self.progressed, list);
        }
    }

    /// Returns once the entries below `horizon`, which are unused, have been destroyed by this thread or another.
    fn destroy_below(&self, context: &HipContext, horizon: u64) -> Result<()> {
        // A destructor that waited for its turn might wait for itself.
        let is_nested = IS_DESTROYING.get();
        loop {
            // An exit waits for this destructor, and refuses the next.
            let _call = Call::enter(&HIP)?;
            context.bind_to_thread()?;
            let _relaxed = Relaxed::enter()?;
            let mut list = lock(&self.list);
            if list.is_clear_below(horizon, is_nested) {
                return Ok(());
            }
            if let Some((number, entry)) = list.begin_oldest(is_nested) {
                drop(list);
                let _destroying = Destroying::begin(self, number);
                match entry.spoils_captures.then(NoCaptures::try_enter) {
                    Some(None) => lock(&self.list).hold_back(entry),
                    _no_captures => mid_call(|| drop(entry)),
                }
            } else {
                drop(wait(&self.progressed, list));
            }
        }
    }
}

fn wait<'a>(signal: &Condvar, list: MutexGuard<'a, List>) -> MutexGuard<'a, List> {
    signal.wait(list).unwrap_or_else(PoisonError::into_inner)
}

/// This thread's turn to destroy an entry, which ends even if the destructor panics.
struct Destroying<'a> {
    deferred: &'a Deferred,
    number: u64,
    is_nested: bool,
}

impl<'a> Destroying<'a> {
    fn begin(deferred: &'a Deferred, number: u64) -> Self {
        Self {
            deferred,
            number,
            is_nested: IS_DESTROYING.replace(true),
        }
    }
}

impl Drop for Destroying<'_> {
    fn drop(&mut self) {
        IS_DESTROYING.set(self.is_nested);
        lock(&self.deferred.list).end(self.number);
        self.deferred.progressed.notify_all();
    }
}
