//! Chooses the route of each large copy, from the times of the program's own earlier ones.
//!
//! Nothing is copied only to be measured. A *trial* is one part of a real copy, of [a set size](Route::trial_bytes)
//! or up to twice that. The runtime's route is tried first, and stays in use unless the staged one has been
//! seen to be clearly faster: its usual time must beat the runtime's best, since threads suffer most from
//! a busy machine. The route that lost gets another trial now and then, in case it was measured at a bad
//! moment. The closer the race, the more often, so that trials add a hundredth to the time at most.

use std::time::Duration;

/// Smaller copies have no two chunks to overlap, and always take the runtime's route.
pub(super) const SMALLEST: usize = 4 << 20;
/// The size classes: one for each doubling from [`SMALLEST`], the last of them open-ended.
const CLASSES: usize = 7;
/// A route's first trial may pay for something that happens only once.
const FIRST_TRIALS: usize = 2;
const REMEMBERED: usize = 3;
/// About what it costs to pin the chunks. Copies that take less in all could not win that back.
const WORTH_PINNING: Duration = Duration::from_millis(30);
/// The staged route takes several cores, so it must be this many times as fast.
const CLEARLY: f64 = 1.15;
/// The chosen route runs this many times as long as a trial of the other would lose, before that trial.
const RUN_BETWEEN_TRIALS: f64 = 100.0;
/// A trial counts as losing at least this share of its time, so that trials stay rare in a tie.
const LEAST_LOSS: f64 = 0.25;

/// How bytes get between ordinary memory and the device.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    /// One `hipMemcpyAsync`.
    Runtime,
    /// Several threads, through pinned chunks.
    Staged,
}

impl Route {
    fn trial_bytes(self) -> usize {
        match self {
            // A runtime may pin memory in place only for the largest copies, so a small part would mislead.
            Self::Runtime => 256 << 20,
            // Enough to keep every thread busy.
            Self::Staged => 32 << 20,
        }
    }
}

/// What a copy does. Each kind has paces of its own.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Kind {
    Upload,
    Download,
    /// Into a new vector, which gets its pages only as they are written.
    DownloadToNew,
}

/// The next part of a copy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Step {
    pub(super) route: Route,
    pub(super) bytes: usize,
    pub(super) is_trial: bool,
}

impl Step {
    /// All the `remaining` bytes.
    pub(super) fn rest(route: Route, remaining: usize) -> Self {
        Self {
            route,
            bytes: remaining,
            is_trial: false,
        }
    }

    fn trial(route: Route, remaining: usize) -> Self {
        let bytes = route.trial_bytes();
        let is_last = remaining < 2 * bytes;
        Self {
            route,
            bytes: if is_last { remaining } else { bytes },
            is_trial: true,
        }
    }
}

/// The latest times of one route, in seconds for each byte.
#[derive(Default)]
struct Paces {
    latest: [f64; REMEMBERED],
    count: usize,
}

impl Paces {
    fn add(&mut self, pace: f64) {
        match self.count {
            0 => self.latest = [pace; REMEMBERED],
            // The best of the first trials stands for them all.
            1..FIRST_TRIALS => self.latest = [pace.min(self.latest[0]); REMEMBERED],
            _ => self.latest[self.count % REMEMBERED] = pace,
        }
        self.count += 1;
    }

    /// From the best to the worst. `None` until the route has had its first trials.
    fn sorted(&self) -> Option<[f64; REMEMBERED]> {
        let mut sorted = self.latest;
        sorted.sort_by(f64::total_cmp);
        (self.count >= FIRST_TRIALS).then_some(sorted)
    }
}

/// What is known of the copies of one kind and size class.
#[derive(Default)]
pub(super) struct Record {
    runtime: Paces,
    staged: Paces,
    bytes_since_trial: usize,
}

impl Record {
    /// How to go on with a copy of which `remaining` bytes are left.
    pub(super) fn next_step(&self, remaining: usize) -> Step {
        let Some([runtime, ..]) = self.runtime.sorted() else {
            return Step::trial(Route::Runtime, remaining);
        };
        let Some([_, staged, _]) = self.staged.sorted() else {
            let at_stake = self.bytes_since_trial.saturating_add(remaining) as f64 * runtime;
            return if self.staged.count > 0 || at_stake >= WORTH_PINNING.as_secs_f64() {
                Step::trial(Route::Staged, remaining)
            } else {
                Step::rest(Route::Runtime, remaining)
            };
        };
        let mut ranked = [(Route::Runtime, runtime), (Route::Staged, staged)];
        if staged * CLEARLY < runtime {
            ranked.reverse();
        }
        let [(chosen, chosen_pace), (other, other_pace)] = ranked;
        let trial = Step::trial(other, remaining);
        let run = self.bytes_since_trial as f64 * chosen_pace;
        let loss = trial.bytes as f64 * (other_pace - chosen_pace).max(other_pace * LEAST_LOSS);
        if run > RUN_BETWEEN_TRIALS * loss {
            trial
        } else {
            Step::rest(chosen, remaining)
        }
    }

    /// Learns from a step that was made, and from its time if that was taken.
    pub(super) fn note(&mut self, step: Step, time: Option<Duration>) {
        self.bytes_since_trial = match step.is_trial {
            true => 0,
            false => self.bytes_since_trial.saturating_add(step.bytes),
        };
        let paces = match step.route {
            Route::Runtime => &mut self.runtime,
            Route::Staged => &mut self.staged,
        };
        if let Some(time) = time {
            paces.add(time.as_secs_f64() / step.bytes as f64);
        }
    }
}

/// A device's records.
#[derive(Default)]
pub(super) struct Records([[Record; CLASSES]; 3]);

impl Records {
    /// That of a copy of `bytes`, which are at least [`SMALLEST`].
    pub(super) fn of(&mut self, kind: Kind, bytes: usize) -> &mut Record {
        let class = (bytes / SMALLEST).ilog2() as usize;
        &mut self.0[kind as usize][class.min(CLASSES - 1)]
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::Route::{Runtime, Staged};
    use super::*;

    const MIB: usize = 1 << 20;

    fn seconds(bytes: usize, gb_per_second: f64) -> f64 {
        bytes as f64 / gb_per_second / 1e9
    }

    /// The steps of one copy, and its time, where the runtime and staging have these speeds in GB/s.
    fn copy(record: &mut Record, bytes: usize, speeds: [f64; 2]) -> (Vec<(Route, usize)>, f64) {
        let (mut remaining, mut steps, mut total) = (bytes, Vec::new(), 0.0);
        while remaining > 0 {
            let step = record.next_step(remaining);
            let time = seconds(step.bytes, speeds[step.route as usize]);
            let is_timed = step.is_trial || step.route == Staged;
            record.note(step, is_timed.then(|| Duration::from_secs_f64(time)));
            steps.push((step.route, step.bytes / MIB));
            remaining -= step.bytes;
            total += time;
        }
        (steps, total)
    }

    #[test]
    fn the_first_huge_copy_tries_each_route_on_a_part_and_gives_the_rest_to_the_faster() {
        let trials = [(Runtime, 256), (Runtime, 256), (Staged, 32), (Staged, 32)];
        for (speeds, faster) in [([8.0, 35.0], Staged), ([25.0, 10.0], Runtime)] {
            let mut record = Record::default();
            let (steps, _) = copy(&mut record, 2048 * MIB, speeds);
            assert_eq!(steps, [&trials[..], &[(faster, 1472)]].concat());
            assert_eq!(copy(&mut record, 1024 * MIB, speeds).0, [(faster, 1024)]);
        }
    }

    #[test]
    fn a_near_tie_goes_to_the_runtime() {
        let mut record = Record::default();
        let (steps, _) = copy(&mut record, 2048 * MIB, [20.0, 22.0]);
        assert_eq!(steps[3..], [(Staged, 32), (Runtime, 1472)]);
    }

    #[test]
    fn nothing_is_pinned_for_a_few_short_copies() {
        // Each takes 1.05 ms, and two are trials.
        let mut record = Record::default();
        let is_staged = |_: &usize| copy(&mut record, 8 * MIB, [8.0, 35.0]).0[0].0 == Staged;
        assert_eq!((0..100).find(is_staged), Some(30));
    }

    #[test]
    fn one_slow_copy_changes_nothing_and_two_bring_the_runtime_back() {
        let mut record = Record::default();
        copy(&mut record, 1024 * MIB, [8.0, 35.0]);
        let mut route_at = |staged| copy(&mut record, 256 * MIB, [8.0, staged]).0[0].0;
        let routes = [2.0, 35.0, 35.0, 2.0, 2.0, 2.0].map(&mut route_at);
        assert_eq!(routes, [Staged, Staged, Staged, Staged, Staged, Runtime]);
    }

    #[test]
    fn a_route_that_was_measured_at_a_bad_moment_wins_later() {
        for (at_first, later, faster) in [
            ([5.0, 10.0], [25.0, 10.0], Runtime),
            ([8.0, 4.0], [8.0, 35.0], Staged),
        ] {
            let mut record = Record::default();
            copy(&mut record, 2048 * MIB, at_first);
            assert_ne!(record.next_step(256 * MIB).route, faster);
            (0..100).for_each(|_| drop(copy(&mut record, 256 * MIB, later)));
            assert_eq!(record.next_step(256 * MIB).route, faster);
        }
    }

    #[test]
    fn measuring_costs_the_first_trials_and_a_hundredth_on_any_machine() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..200 {
            let speeds @ [runtime, staged] = [(); 2].map(|()| random.random_range(0.5..60.0));
            let bytes = (SMALLEST as f64 * random.random_range(0.0..9.0f64).exp2()) as usize;
            let mut record = Record::default();
            let total: f64 = (0..1000).map(|_| copy(&mut record, bytes, speeds).1).sum();

            let is_staged = staged > runtime * CLEARLY;
            let ideal = seconds(1000 * bytes, if is_staged { staged } else { runtime });
            let loser = if is_staged { Runtime } else { Staged };
            let trial = seconds(bytes.min(2 * loser.trial_bytes()), runtime.min(staged));
            let before_pinning = f64::from(is_staged) * WORTH_PINNING.as_secs_f64();
            let most = ideal * 1.01 + 2.0 * trial + before_pinning;
            assert!(total <= most, "{bytes} at {speeds:?}: {total} > {most}");
        }
    }

    #[test]
    fn kinds_and_size_classes_are_measured_apart() {
        let mut records = Records::default();
        copy(
            records.of(Kind::Upload, 1024 * MIB),
            1024 * MIB,
            [8.0, 35.0],
        );
        let mut is_known = |kind, bytes| !records.of(kind, bytes).next_step(bytes).is_trial;
        assert!(is_known(Kind::Upload, 256 * MIB) && is_known(Kind::Upload, usize::MAX));
        assert!(!is_known(Kind::Upload, 255 * MIB) && !is_known(Kind::Upload, SMALLEST));
        assert!(!is_known(Kind::Download, 1024 * MIB));
        assert!(!is_known(Kind::DownloadToNew, 1024 * MIB));
    }
}
