//! Which kernels and copies are known to have ended before others begin.
//!
//! That knowledge is a [`Clock`], and travels as a program's waits do: along a queue, from work to the signal
//! that it completes, from a signal to whoever waits for it, and from the host to what it submits. All the host's
//! threads share one clock, as the simulator cannot see how they wait for each other.

use std::collections::VecDeque;
use std::mem;

use crate::sync::Mutex;

static HOST: Mutex<Clock> = Mutex::new(Clock::new());
/// The last work that has begun in each chain.
static BEGUN: Mutex<Clock> = Mutex::new(Clock::new());

/// For each chain of work, the number of the last that is known to have ended.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Clock(Vec<u32>);

impl Clock {
    pub(crate) const fn new() -> Self {
        Self(Vec::new())
    }

    /// What the host knows now.
    pub(crate) fn of_host() -> Self {
        HOST.lock().clone()
    }

    pub(super) fn as_slice(&self) -> &[u32] {
        &self.0
    }

    pub(crate) fn join(&mut self, other: &Self) {
        for (chain, &number) in other.0.iter().enumerate() {
            self.advance(chain, number);
        }
    }

    /// For a wait of which it is not known what it was for.
    pub(super) fn join_everything(&mut self) {
        self.join(&BEGUN.lock());
    }

    pub(super) fn tell_host(&self) {
        HOST.lock().join(self);
    }

    pub(super) fn advance(&mut self, chain: usize, number: u32) {
        if self.0.len() <= chain {
            self.0.resize(chain + 1, 0);
        }
        self.0[chain] = self.0[chain].max(number);
    }

    /// The number and the chain of work that begins now, knowing this much.
    pub(super) fn begin(&mut self) -> (u32, u8) {
        let mut begun = BEGUN.lock();
        let number = begun
            .0
            .iter()
            .max()
            .map_or(1, |last| last.saturating_add(1));
        let has_ended = |&chain: &u8| {
            begun
                .0
                .get(usize::from(chain))
                .is_none_or(|last| self.0.get(usize::from(chain)) == Some(last))
        };
        // With every chain busy, this pretends to follow all of them, which only hides races.
        let chain = (0..=u8::MAX).find(has_ended).unwrap_or_else(|| {
            self.join(&begun);
            0
        });
        begun.advance(chain.into(), number);
        (number, chain)
    }
}

/// What is known to whoever sees a signal change. It does nothing unless the checker is on.
#[derive(Debug, Default)]
pub(crate) struct Knowledge(Mutex<Known>);

#[derive(Debug, Default)]
struct Known {
    clock: Clock,
    /// Kernels may store to the signal, unseen.
    is_exposed: bool,
    /// For a doorbell, each value that was rung and what the host knew then.
    rings: VecDeque<(i64, Clock)>,
}

impl Knowledge {
    fn update(&self, change: impl FnOnce(&mut Known)) {
        if super::settings().is_some() {
            change(&mut self.0.lock());
        }
    }

    pub(crate) fn reset(&self) {
        self.update(|known| drop(mem::take(known)));
    }

    pub(crate) fn expose(&self) {
        self.update(|known| known.is_exposed = true);
    }

    /// Work that knows `clock` is about to complete the signal.
    pub(crate) fn receive(&self, clock: &Clock) {
        self.update(|known| known.clock.join(clock));
    }

    /// The host is about to change the signal.
    pub(crate) fn receive_from_host(&self) {
        self.update(|known| known.clock.join(&HOST.lock()));
    }

    /// The owner of `clock` has seen the signal's value.
    pub(crate) fn pass_to(&self, clock: &mut Clock) {
        self.update(|known| {
            clock.join(&known.clock);
            if known.is_exposed {
                clock.join_everything();
            }
        });
    }

    /// The host has seen the signal's value.
    pub(crate) fn pass_to_host(&self) {
        let mut clock = Clock::new();
        self.pass_to(&mut clock);
        if clock != Clock::new() {
            clock.tell_host();
        }
    }

    /// The host is about to ring the doorbell for the packets up to `index`.
    pub(crate) fn ring(&self, index: i64) {
        self.update(|known| known.rings.push_back((index, Clock::of_host())));
    }

    /// Adds to `clock` what the host knew when it rang for the packet at `index`.
    pub(crate) fn answer(&self, index: i64, clock: &mut Clock) {
        self.update(|known| {
            while let Some((rung, host)) = known.rings.front() {
                clock.join(host);
                if *rung >= index {
                    break;
                }
                known.rings.pop_front();
            }
        });
    }
}
