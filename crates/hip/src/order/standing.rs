//! Lets the stream that used a resource last use it again without locking it.
//!
//! Most buffers stay on one stream, where nothing can be in an operation's way. So a stream whose claim
//! finds that even a write would meet no obstacle gets a *standing claim*. While that lasts, the stream
//! records an access with one plain store, beside the history. Whoever locks the resource first ends the
//! standing claim and moves those numbers into the history, so all other code sees a whole history, and
//! no obstacle can arise while the claim stands.
//!
//! Ending a claim must not miss a store. A stream makes its stores in a *renewal*: under its own lock it
//! raises a flag, takes its next number, stores, and lowers the flag. The thread that ends a claim clears
//! the holder, then updates that same counter by zero, then waits for the flag to be down. One of the two
//! updates of the counter comes first. If it is the ender's, the stream sees that it is no longer the
//! holder. If it is the stream's, the ender sees the flag, and after it the stores. A renewal takes no
//! lock and makes no call, so that wait is short, and is safe under any lock.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::accesses::Access;
use super::resource::Use;
use super::timeline::{History, State, Timeline};
use crate::thread::{lock, wait_until};

/// The id of no timeline.
const NOBODY: u64 = u64::MAX;

/// How often to look at a renewal before supposing that its thread has lost the processor.
const SPINS: usize = 200;

/// A lock around a `T` that has a history, which a standing claim can go past.
#[repr(C)]
pub(super) struct Claimable<T> {
    /// The id of the timeline whose claim stands. It changes under the lock, and has an entry in the history.
    holder: AtomicU64,
    /// The holder's last read and write under its claim, or zero.
    last_read: AtomicU64,
    last_write: AtomicU64,
    value: Mutex<T>,
}

impl<T: AsMut<History>> Claimable<T> {
    #[inline]
    pub(super) fn new(value: T) -> Self {
        Self {
            holder: AtomicU64::new(NOBODY),
            last_read: AtomicU64::new(0),
            last_write: AtomicU64::new(0),
            value: Mutex::new(value),
        }
    }

    /// Locks the value, and ends any standing claim.
    #[inline]
    pub(super) fn lock(&self) -> MutexGuard<'_, T> {
        let mut value = lock(&self.value);
        if self.holder.load(Relaxed) != NOBODY {
            self.end_claim(value.as_mut());
        }
        value
    }

    #[inline(never)]
    fn end_claim(&self, history: &mut History) {
        let id = self.holder.load(Relaxed);
        self.holder.store(NOBODY, Relaxed);
        if let Some(holder) = party(history, id) {
            holder.wait_for_renewal();
        }
        let numbers = [&self.last_read, &self.last_write].map(|last| last.load(Relaxed));
        self.last_read.store(0, Relaxed);
        self.last_write.store(0, Relaxed);
        add_to(history, id, numbers);
    }

    /// Like [`Self::lock`], for the only owner.
    #[inline]
    pub(super) fn get_mut(&mut self) -> &mut T {
        let value = self.value.get_mut().unwrap_or_else(PoisonError::into_inner);
        let id = std::mem::replace(self.holder.get_mut(), NOBODY);
        if id != NOBODY {
            let numbers = [&mut self.last_read, &mut self.last_write];
            let numbers = numbers.map(|last| std::mem::take(last.get_mut()));
            add_to(value.as_mut(), id, numbers);
        }
        value
    }

    /// Gives `timeline` a standing claim. It must be locked, and be in the history of `_locked`.
    #[inline]
    pub(super) fn grant(&self, _locked: &MutexGuard<'_, T>, timeline: &Timeline) {
        self.holder.store(timeline.id, Relaxed);
    }

    #[inline]
    fn last(&self, access: Access) -> &AtomicU64 {
        match access {
            Access::Read => &self.last_read,
            Access::Write => &self.last_write,
        }
    }

    /// Records an access in a renewal, if the timeline `id` has the claim.
    #[inline]
    fn renew(&self, id: u64, number: u64, access: Access) -> bool {
        let is_held = self.holder.load(Relaxed) == id;
        if is_held {
            self.last(access).store(number, Relaxed);
        }
        is_held
    }

    /// Whether a renewal by `timeline`, which is still locked, has recorded this access.
    #[inline]
    pub(super) fn was_renewed(&self, timeline: &Timeline, number: u64, access: Access) -> bool {
        // Another holder may have the same number. Only this thread can grant to `timeline`.
        self.last(access).load(Acquire) == number && self.holder.load(Relaxed) == timeline.id
    }
}

#[inline]
fn party(history: &History, id: u64) -> Option<&Arc<Timeline>> {
    history.parties().find(|timeline| timeline.id == id)
}

/// Moves the last read and write of a standing claim into `history`.
#[inline]
fn add_to(history: &mut History, id: u64, [read, write]: [u64; 2]) {
    if read != 0 || write != 0 {
        history.advance(|timeline| timeline.id == id, read.max(write), write);
    }
}

/// Raised while a timeline stores into the resources on which it has standing claims.
#[derive(Default)]
pub(super) struct Renewing(AtomicBool);

impl Timeline {
    /// Takes the next number, and records it in each resource on which this stream has a standing claim.
    /// Also returns whether that left none to claim. `uses` must neither block nor panic.
    #[inline(always)]
    pub(crate) fn renew_claims<'u>(
        &self,
        _locked: &State,
        uses: impl Iterator<Item = Use<'u>>,
    ) -> (u64, bool) {
        self.renewing.0.store(true, Relaxed);
        let (id, number) = (self.id, self.next_number());
        let are_all_held = uses.fold(
            true,
            #[inline(always)]
            |all, used| {
                let renew = |access| used.resource.usage.renew(id, number, access);
                all & used.access().is_none_or(renew)
            },
        );
        self.renewing.0.store(false, Release);
        (number, are_all_held)
    }

    /// Afterwards, every renewal has either ended, or will see what this thread stored before.
    fn wait_for_renewal(&self) {
        self.touch_counter();
        let has_ended = || !self.renewing.0.load(Acquire);
        for _ in 0..SPINS {
            if has_ended() {
                return;
            }
            std::hint::spin_loop();
        }
        wait_until(has_ended);
    }
}
