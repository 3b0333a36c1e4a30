//! Which threads are inside ROCm.
//!
//! Each thread counts its calls in a slot of its own, with plain loads and stores, so that a call pays
//! for no atomic instruction. The one reader, at exit, pays for the memory barrier instead.

use std::cell::Cell;
use std::iter;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, compiler_fence};

/// Slots are reused and never freed. They form a list without a lock, which a `fork` could leave held.
static NEWEST: AtomicPtr<Slot> = AtomicPtr::new(std::ptr::null_mut());

#[derive(Debug, Default)]
#[repr(align(128))] // Threads do not share a cache line.
struct Slot {
    /// How many calls its thread is inside. Only that thread writes it.
    depth: AtomicUsize,
    is_taken: AtomicBool,
    older: AtomicPtr<Slot>,
}

thread_local! {
    static OWN: Cell<Option<&'static Slot>> = const { Cell::new(None) };
    static AT_THREAD_END: GiveBack = const { GiveBack };
}

struct GiveBack;

impl Drop for GiveBack {
    fn drop(&mut self) {
        // `exit` also destroys its thread's locals, just before it runs the handlers.
        super::renew_handlers();
        give_back();
    }
}

fn give_back() {
    if let Some(slot) = OWN.take() {
        slot.is_taken.store(false, Release);
    }
}

fn slots() -> impl Iterator<Item = &'static Slot> {
    // SAFETY: the list holds only leaked boxes, which are changed through their atomics alone.
    let follow = |link: &AtomicPtr<Slot>| unsafe { link.load(SeqCst).as_ref() };
    iter::successors(follow(&NEWEST), move |slot| follow(&slot.older))
}

fn take_slot() -> &'static Slot {
    let free = slots().find(|slot| !slot.is_taken.swap(true, SeqCst));
    free.unwrap_or_else(|| {
        let slot: &Slot = Box::leak(Box::default());
        slot.is_taken.store(true, Relaxed);
        let _ = NEWEST.fetch_update(SeqCst, SeqCst, |newest| {
            slot.older.store(newest, Relaxed);
            Some(std::ptr::from_ref(slot).cast_mut())
        });
        slot
    })
}

/// Marks this thread as inside a call, until it is dropped there.
#[derive(Debug)]
pub(super) struct Busy {
    slot: &'static Slot,
    /// The thread is past the end of its locals, so nothing else would give the slot back.
    gives_back: bool,
}

impl Busy {
    #[inline(always)]
    pub(super) fn mark() -> Self {
        let (slot, gives_back) = OWN.get().map_or_else(Self::register, |slot| (slot, false));
        slot.depth.store(slot.depth.load(Relaxed) + 1, Relaxed);
        // The caller's look at the process's state must come after the mark.
        compiler_fence(SeqCst);
        Self { slot, gives_back }
    }

    #[cold]
    fn register() -> (&'static Slot, bool) {
        let slot = take_slot();
        OWN.set(Some(slot));
        (slot, AT_THREAD_END.try_with(|_| ()).is_err())
    }

    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    pub(super) fn is_nested(&self) -> bool {
        self.slot.depth.load(Relaxed) > 1
    }
}

impl Drop for Busy {
    #[inline(always)]
    fn drop(&mut self) {
        let depth = &self.slot.depth;
        depth.store(depth.load(Relaxed) - 1, Release);
        if self.gives_back {
            give_back();
        }
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(super) use self::others::{is_another_busy, show_marks};

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod others {
    use std::time::Duration;

    use super::*;

    fn taken_by_others() -> impl Iterator<Item = &'static Slot> {
        let is_own = |slot: &Slot| OWN.get().is_some_and(|own| std::ptr::eq(own, slot));
        slots().filter(move |slot| slot.is_taken.load(SeqCst) && !is_own(slot))
    }

    pub(in super::super) fn is_another_busy() -> bool {
        taken_by_others().any(|slot| slot.depth.load(SeqCst) > 0)
    }

    /// Afterwards, every other thread's mark is visible here, or it will see what was stored here before.
    pub(in super::super) fn show_marks() {
        if taken_by_others().next().is_none() {
            return;
        }
        // SAFETY: the call takes no pointer.
        let status =
            unsafe { libc::syscall(libc::SYS_membarrier, libc::MEMBARRIER_CMD_GLOBAL, 0, 0) };
        if status != 0 {
            // A sandbox may forbid the call. No processor holds a store back for this long.
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_that_end_leave_no_slots_behind() {
        struct CallsLate;
        impl Drop for CallsLate {
            fn drop(&mut self) {
                drop(Busy::mark());
            }
        }
        thread_local!(static LATE: CallsLate = const { CallsLate });

        for _ in 0..1000 {
            let body = || {
                // Touched first, so it is destroyed after the slot has been given back.
                LATE.with(|_| ());
                drop(Busy::mark());
            };
            std::thread::spawn(body).join().unwrap();
        }
        // The other tests' threads take a few.
        assert!(slots().count() < 100, "{}", slots().count());
    }
}
