//! Signals: 64-bit values that the host and kernels change and wait on.

use std::collections::VecDeque;
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicI64, AtomicU32, AtomicU64, AtomicUsize};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::check::order::{Clock, Knowledge};
use crate::status::{Result, Status};
use crate::sync::Mutex;
use crate::{clock, memory};

/// How often a waiter looks at a value that a kernel may change without raising an interrupt.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Every signal ever made. None is freed, so that a stale handle in a packet is harmless.
static ALL: Mutex<Vec<&'static Signal>> = Mutex::new(Vec::new());
/// Destroyed signals, the oldest first.
static RECYCLED: Mutex<VecDeque<&'static Signal>> = Mutex::new(VecDeque::new());

/// `amd_signal_t`, which kernels read and write.
#[derive(Debug, Default)]
#[repr(C, align(64))]
struct Shared {
    kind: AtomicI64,
    value: AtomicI64,
    mailbox_address: AtomicU64,
    event_id: AtomicU32,
    start: AtomicU64,
    end: AtomicU64,
    queue: AtomicU64,
    /// Reserved in AMD's layout. A kernel stores `event_id` here before it raises an interrupt.
    mailbox: AtomicU64,
}

#[derive(Debug, Default)]
#[repr(C)]
pub(crate) struct Signal {
    shared: Shared,
    /// The creator's reference, and one for each [`Watch`].
    references: AtomicUsize,
    watchers: Mutex<Vec<Thread>>,
    pub(crate) knowledge: Knowledge,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    User = 1,
    /// Holds the highest packet index that has been stored to it.
    Doorbell = -1,
}

/// `hsa_signal_t`. Null stands for no signal.
pub(crate) type SignalHandle = Option<&'static Signal>;

impl Signal {
    pub(crate) fn create(kind: Kind, value: i64) -> &'static Self {
        let recycled = RECYCLED.lock().pop_front();
        let signal = recycled.unwrap_or_else(|| {
            let signal: &Self = Box::leak(Box::default());
            memory::expose(&signal.shared);
            ALL.lock().push(signal);
            signal
        });
        signal.knowledge.reset();
        let shared = &signal.shared;
        shared.kind.store(kind as i64, Relaxed);
        shared
            .mailbox_address
            .store(shared.mailbox.as_ptr() as u64, Relaxed);
        shared.event_id.store(1, Relaxed);
        shared.start.store(0, Relaxed);
        shared.end.store(0, Relaxed);
        shared.value.store(value, SeqCst);
        signal.references.store(1, SeqCst);
        signal
    }

    /// Gives up one reference. The last one lets the signal be used again.
    pub(crate) fn release(&'static self) -> Result {
        let before = self
            .references
            .fetch_update(SeqCst, SeqCst, |n| n.checked_sub(1));
        if before.map_err(|_| Status::INVALID_SIGNAL)? == 1 {
            RECYCLED.lock().push_back(self);
        }
        Ok(())
    }

    pub(crate) fn load(&self) -> i64 {
        self.shared.value.load(SeqCst)
    }

    /// The host's store.
    pub(crate) fn store(&self, value: i64) {
        if self.shared.kind.load(Relaxed) == Kind::Doorbell as i64 {
            self.knowledge.ring(value);
            self.shared.value.fetch_max(value, SeqCst);
        } else {
            self.knowledge.receive_from_host();
            self.shared.value.store(value, SeqCst);
        }
        self.wake();
    }

    /// The host's addition.
    pub(crate) fn add(&self, amount: i64) {
        self.knowledge.receive_from_host();
        self.shared.value.fetch_add(amount, SeqCst);
        self.wake();
    }

    pub(crate) fn value_pointer(&self) -> *mut i64 {
        self.knowledge.expose();
        self.shared.value.as_ptr()
    }

    /// Marks the end of the work that began at `start`, and of all that `known` has.
    pub(crate) fn complete(&self, start: u64, known: &Clock) {
        self.knowledge.receive(known);
        self.shared.start.store(start, Relaxed);
        self.shared.end.store(clock::now(), Relaxed);
        self.shared.value.fetch_sub(1, SeqCst);
        self.wake();
    }

    /// When the work that last completed it began and ended.
    pub(crate) fn times(&self) -> [u64; 2] {
        [&self.shared.start, &self.shared.end].map(|time| time.load(Relaxed))
    }

    /// Waits until `done` accepts the value or `timeout` has passed, and returns the last value.
    ///
    /// It sleeps even where HSA's caller asks for spinning: the GPU needs the core.
    pub(crate) fn wait(&'static self, timeout: Duration, done: impl Fn(i64) -> bool) -> i64 {
        let value = self.load();
        if done(value) {
            return value;
        }
        let start = Instant::now();
        let _watch = self.watch(thread::current());
        loop {
            let value = self.load();
            let left = timeout.saturating_sub(start.elapsed());
            if done(value) || left.is_zero() {
                return value;
            }
            thread::park_timeout(left.min(POLL_INTERVAL));
        }
    }

    /// Unparks `thread` at each change, until the result is dropped.
    pub(crate) fn watch(&'static self, thread: Thread) -> Watch {
        let add = |n: usize| (n > 0).then_some(n + 1);
        let retained = self.references.fetch_update(SeqCst, SeqCst, add).is_ok();
        self.watchers.lock().push(thread.clone());
        Watch {
            signal: self,
            thread,
            retained,
        }
    }

    fn wake(&self) {
        self.watchers.lock().iter().for_each(Thread::unpark);
    }
}

/// A kernel has raised an interrupt: wakes the waiters of each signal whose mailbox it wrote.
pub(crate) fn interrupt() {
    let all = ALL.lock();
    let rung = all
        .iter()
        .filter(|signal| signal.shared.mailbox.swap(0, SeqCst) != 0);
    rung.for_each(|signal| signal.wake());
}

/// A thread's interest in a signal, which keeps the signal from being used again.
#[derive(Debug)]
pub(crate) struct Watch {
    signal: &'static Signal,
    thread: Thread,
    retained: bool,
}

impl Watch {
    pub(crate) fn value(&self) -> i64 {
        self.signal.load()
    }

    pub(crate) fn knowledge(&self) -> &Knowledge {
        &self.signal.knowledge
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut watchers = self.signal.watchers.lock();
        if let Some(index) = watchers.iter().position(|t| t.id() == self.thread.id()) {
            watchers.swap_remove(index);
        }
        drop(watchers);
        if self.retained {
            // It fails only if the creator has destroyed the signal twice.
            let _ = self.signal.release();
        }
    }
}

/// The signal whose handle is `address`, as a packet holds it.
///
/// # Safety
///
/// `address` is 0, or has been the handle of a signal.
pub(crate) unsafe fn from_address(address: u64) -> SignalHandle {
    // SAFETY: signals are never freed.
    unsafe { ptr::with_exposed_provenance::<Signal>(address as usize).as_ref() }
}

/// `hsa_signal_condition_t`.
#[derive(Debug, Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Condition(pub(crate) u32);

impl Condition {
    pub(crate) fn holds(self, value: i64, operand: i64) -> bool {
        match self.0 {
            0 => value == operand,
            1 => value != operand,
            2 => value < operand,
            _ => value >= operand,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::*;

    #[test]
    fn the_layout_is_amd_signal_t() {
        let offsets = [
            offset_of!(Shared, value),
            offset_of!(Shared, mailbox_address),
            offset_of!(Shared, event_id),
            offset_of!(Shared, start),
        ];
        assert_eq!((offsets, size_of::<Shared>()), ([8, 16, 24, 32], 64));
    }

    #[test]
    fn a_wait_ends_on_a_change_or_at_its_timeout() {
        let signal = Signal::create(Kind::User, 1);
        assert_eq!(signal.wait(Duration::from_millis(1), |value| value == 0), 1);
        thread::spawn(|| signal.add(-1));
        assert_eq!(signal.wait(Duration::MAX, |value| value == 0), 0);
    }

    #[test]
    fn a_watched_signal_is_not_used_again() {
        let signal = Signal::create(Kind::User, 7);
        let watch = signal.watch(thread::current());
        signal.release().unwrap();
        assert!(!RECYCLED.lock().iter().any(|&free| ptr::eq(free, signal)));
        assert_eq!(watch.value(), 7);
    }
}
