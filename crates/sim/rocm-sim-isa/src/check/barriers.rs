//! Finds a barrier that only part of a workgroup reaches.
//!
//! A thread that has returned takes no part in later barriers, and that is no mistake. In machine code it looks
//! just like one that goes round a barrier, until that one rejoins the others. So a finding needs one of these:
//!
//! - lanes that missed a barrier later run a barrier or an access together with lanes that did not;
//! - two waves wait at different barriers;
//! - two waves end with the same store, and with different barriers behind them.

/// A thread, as its wave and lane, at an instruction.
#[derive(Debug, Clone, Copy)]
pub(super) struct Position {
    pub(super) wave: usize,
    pub(super) lane: usize,
    pub(super) pc: u32,
}

/// A thread at a barrier, and one beyond it that did not wait there.
pub(super) type Miss = (Position, Position);

#[derive(Debug, Default)]
pub(super) struct Barriers {
    waves: Vec<History>,
    /// The first thread to arrive at the barrier that is not yet passed.
    first_arrival: Option<Position>,
    has_any: bool,
}

#[derive(Debug, Clone, Copy, Default)]
struct History {
    /// The lanes that have a thread.
    threads: u64,
    /// The lanes that missed a barrier, and a lane at that barrier.
    missed: Option<(u64, Position)>,
    last_barrier: Option<Position>,
    barriers: u64,
    /// The last store to device memory, unless a barrier has followed.
    last_store: Option<Position>,
    /// The instruction of the last store that a barrier has followed.
    earlier_store: Option<u32>,
    has_ended: bool,
}

impl Position {
    fn first_of(lanes: u64, wave: usize, pc: u32) -> Self {
        let lane = lanes.trailing_zeros() as usize;
        Self { wave, lane, pc }
    }
}

impl Barriers {
    /// Starts over, with the lanes of each wave that have a thread.
    pub(super) fn reset(&mut self, threads: impl Iterator<Item = u64>) {
        self.waves.clear();
        self.waves.extend(threads.map(|threads| History {
            threads,
            ..History::default()
        }));
        self.has_any = false;
        self.pass();
    }

    pub(super) fn pass(&mut self) {
        self.first_arrival = None;
    }

    /// The `active` lanes of a wave arrive at the barrier at `pc`.
    pub(super) fn arrive(&mut self, wave: usize, active: u64, pc: u32) -> Option<Miss> {
        if active == 0 {
            return None;
        }
        let here = Position::first_of(active, wave, pc);
        let rejoined = self.rejoin(wave, active, pc);
        let history = &mut self.waves[wave];
        let absent = history.threads & !active;
        if absent != 0 && history.missed.is_none_or(|(missed, _)| missed != absent) {
            history.missed = Some((absent, here));
        }
        history.earlier_store = history
            .last_store
            .map(|store| store.pc)
            .or(history.earlier_store);
        (history.last_barrier, history.last_store) = (Some(here), None);
        history.barriers += 1;
        self.has_any = true;
        let first = *self.first_arrival.get_or_insert(here);
        rejoined.or((first.pc != pc).then_some((first, here)))
    }

    /// The `active` lanes of a wave access memory that they share with others.
    #[inline(always)]
    pub(super) fn access(
        &mut self,
        wave: usize,
        active: u64,
        pc: u32,
        is_output: bool,
    ) -> Option<Miss> {
        let missed = self.waves[wave].missed.map_or(0, |(missed, _)| missed);
        if is_output && active & !missed != 0 {
            self.waves[wave].last_store = Some(Position::first_of(active, wave, pc));
        }
        self.rejoin(wave, active, pc)
    }

    #[inline(always)]
    fn rejoin(&self, wave: usize, active: u64, pc: u32) -> Option<Miss> {
        let (missed, barrier) = self.waves[wave].missed?;
        let is_mixed = active & missed != 0 && active & !missed != 0;
        is_mixed.then(|| (barrier, Position::first_of(active & missed, wave, pc)))
    }

    pub(super) fn end(&mut self, wave: usize) -> Option<Miss> {
        if !self.has_any {
            self.waves[wave].has_ended = true;
            return None;
        }
        let own = self.waves[wave];
        let pc = |position: Option<Position>| position.map(|position| position.pc);
        // A wave may return from within a loop, so a store in the loop shows nothing.
        let is_in_loop = |history: &History| history.earlier_store == pc(own.last_store);
        let differs = |other: &&History| {
            let has_other_turns =
                other.barriers != own.barriers && !is_in_loop(other) && !is_in_loop(&own);
            let has_other_barriers =
                pc(other.last_barrier) != pc(own.last_barrier) || has_other_turns;
            other.has_ended && pc(other.last_store) == pc(own.last_store) && has_other_barriers
        };
        let other = self.waves.iter().find(differs).copied();
        self.waves[wave].has_ended = true;
        let mut pair = [own, other?];
        pair.sort_by_key(|history| history.barriers);
        let [fewer, more] = pair;
        more.last_barrier.zip(fewer.last_store)
    }
}
