use std::fmt;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::statistics::Quartiles;

/// Rounds that are run and not counted: they load code, fill caches and raise the clocks.
const WARM_UP_ROUNDS: usize = 3;

/// How the time of one operation is shown.
#[derive(Debug, Clone, Copy)]
pub enum Unit {
    /// As it is.
    Microseconds,
    /// As the rate of moving this many bytes.
    Bytes(usize),
    /// As the rate of this many floating-point operations.
    Flops(usize),
}

impl Unit {
    fn describe(self, seconds: &[f64]) -> String {
        let (name, convert): (_, &dyn Fn(f64) -> f64) = match self {
            Self::Microseconds => ("µs", &|time| time * 1e6),
            Self::Bytes(count) => ("GB/s", &move |time| count as f64 / time / 1e9),
            Self::Flops(count) => ("TFLOP/s", &move |time| count as f64 / time / 1e12),
        };
        Quartiles::of(seconds.iter().copied().map(convert)).describe(name)
    }
}

/// What one contender must reach, against another.
#[derive(Debug, Clone, Copy)]
pub enum Target {
    /// At most this many times the other's time.
    TimeAtMost(f64),
    /// At least this many times the other's speed.
    SpeedAtLeast(f64),
    /// The ratio of the times is only shown.
    None,
}

impl Target {
    /// Whether it is met, and a description. Ratios are taken round by round, so that whatever
    /// slows the machine for a while slows both sides.
    fn judge(self, ours: &[f64], theirs: &[f64]) -> (bool, String) {
        let times = ours.iter().zip(theirs).map(|(ours, theirs)| ours / theirs);
        let speed = Quartiles::of(times.clone().map(f64::recip));
        let time = Quartiles::of(times);
        let (is_met, text) = match self {
            Self::TimeAtMost(most) => (
                time.median <= most,
                format!("{}; at most {most}", time.describe("× the time")),
            ),
            Self::SpeedAtLeast(least) => (
                speed.median >= least,
                format!("{}; at least {least}", speed.describe("× the speed")),
            ),
            Self::None => return (true, time.describe("× the time")),
        };
        (
            is_met,
            format!("{text}: {}", if is_met { "met" } else { "MISSED" }),
        )
    }
}

/// Runs one batch, and returns the seconds that one operation took.
type Batch<'a> = Box<dyn FnMut() -> Result<f64> + 'a>;

/// Several ways to do the same work.
pub struct Comparison<'a> {
    unit: Unit,
    rounds: usize,
    contenders: Vec<(&'static str, Batch<'a>)>,
    /// Of each group, one must be met.
    ratios: Vec<Vec<([&'static str; 2], Target)>>,
}

impl<'a> Comparison<'a> {
    /// In each of `rounds`, every contender runs once.
    pub fn new(unit: Unit, rounds: usize) -> Self {
        Self {
            unit,
            rounds,
            contenders: Vec::new(),
            ratios: Vec::new(),
        }
    }

    /// Adds a contender, whose `batch` returns the seconds that one operation took.
    #[must_use]
    pub fn with(mut self, name: &'static str, batch: impl FnMut() -> Result<f64> + 'a) -> Self {
        self.contenders.push((name, Box::new(batch)));
        self
    }

    /// Holds one contender against another.
    #[must_use]
    pub fn ratio(mut self, name: &'static str, other: &'static str, target: Target) -> Self {
        self.ratios.push(vec![([name, other], target)]);
        self
    }

    /// Adds another way to meet the last [`ratio`](Self::ratio).
    #[must_use]
    pub fn or_ratio(mut self, name: &'static str, other: &'static str, target: Target) -> Self {
        let last = self.ratios.last_mut().expect("a ratio comes first");
        last.push(([name, other], target));
        self
    }

    /// Prints the results, and returns whether every target is met.
    pub fn run(mut self) -> Result<bool> {
        let count = self.contenders.len();
        let mut samples = vec![Vec::new(); count];
        for round in 0..WARM_UP_ROUNDS + self.rounds {
            for index in turns(round, count) {
                let (name, batch) = &mut self.contenders[index];
                let seconds = batch().with_context(|| format!("{name} failed"))?;
                samples[index].extend((round >= WARM_UP_ROUNDS).then_some(seconds));
            }
        }
        for ((name, _), seconds) in self.contenders.iter().zip(&samples) {
            println!("  {name:<28} {}", self.unit.describe(seconds));
        }
        let samples_of = |name| {
            let index = self.contenders.iter().position(|(known, _)| *known == name);
            index
                .map(|index| &samples[index])
                .with_context(|| format!("there is no {name}"))
        };
        let mut are_met = true;
        for alternatives in &self.ratios {
            let (mut is_any_met, mut prefix) = (false, "");
            for &([name, other], target) in alternatives {
                let (is_met, text) = target.judge(samples_of(name)?, samples_of(other)?);
                println!("  {:<28} {text}", format!("{prefix}{name} : {other}"));
                (is_any_met, prefix) = (is_any_met | is_met, "or ");
            }
            are_met &= is_any_met;
        }
        Ok(are_met)
    }
}

/// The order of one round. It rotates and turns round, so nobody always follows the same other.
fn turns(round: usize, count: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |turn| {
        let turn = if round.is_multiple_of(2) {
            turn
        } else {
            count - 1 - turn
        };
        (turn + round / 2) % count
    })
}

impl fmt::Debug for Comparison<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Comparison").finish_non_exhaustive()
    }
}

/// The comparisons of one program.
#[derive(Debug)]
pub struct Report {
    filters: Vec<String>,
    missed: Vec<&'static str>,
}

impl Report {
    /// Of those comparisons that the program's arguments select.
    pub fn from_arguments() -> Self {
        println!("Each figure is a median, with the lower and upper quartile.");
        let filters = std::env::args()
            .skip(1)
            .filter(|word| !word.starts_with('-'));
        Self {
            filters: filters.collect(),
            missed: Vec::new(),
        }
    }

    /// Calls `compare`, if it is selected, which returns whether its targets are met.
    pub fn add(
        &mut self,
        title: &'static str,
        compare: impl FnOnce() -> Result<bool>,
    ) -> Result<()> {
        if self.filters.is_empty() || self.filters.iter().any(|word| title.contains(word)) {
            println!("{title}");
            if !compare().context(title)? {
                self.missed.push(title);
            }
        }
        Ok(())
    }

    /// As [`add`](Self::add), but only if an argument selects it.
    pub fn add_on_request(
        &mut self,
        title: &'static str,
        compare: impl FnOnce() -> Result<bool>,
    ) -> Result<()> {
        if self.filters.is_empty() {
            return Ok(());
        }
        self.add(title, compare)
    }

    /// Lists the misses.
    pub fn finish(self) -> ExitCode {
        self.missed
            .iter()
            .for_each(|title| println!("Missed: {title}"));
        ExitCode::from(u8::from(!self.missed.is_empty()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_can_be_missed() {
        let is_met = |target| {
            let pair = Comparison::new(Unit::Microseconds, 5)
                .with("a", || Ok(2.0))
                .with("b", || Ok(1.0));
            pair.ratio("a", "b", target).run().unwrap()
        };
        assert!(is_met(Target::TimeAtMost(2.1)) && !is_met(Target::TimeAtMost(1.9)));
        assert!(is_met(Target::SpeedAtLeast(0.4)) && !is_met(Target::SpeedAtLeast(0.6)));
    }

    #[test]
    fn one_of_two_alternatives_must_be_met() {
        let is_met = |[first, second]: [f64; 2]| {
            Comparison::new(Unit::Microseconds, 5)
                .with("a", || Ok(2.0))
                .with("b", || Ok(1.0))
                .ratio("a", "b", Target::TimeAtMost(first))
                .or_ratio("a", "b", Target::TimeAtMost(second))
                .run()
                .unwrap()
        };
        assert!(is_met([2.1, 1.9]) && is_met([1.9, 2.1]) && !is_met([1.9, 1.9]));
    }

    #[test]
    fn three_contenders_run_in_all_six_orders() {
        let mut orders: Vec<Vec<_>> = (0..6).map(|round| turns(round, 3).collect()).collect();
        orders.sort();
        assert_eq!(
            orders,
            [
                [0, 1, 2],
                [0, 2, 1],
                [1, 0, 2],
                [1, 2, 0],
                [2, 0, 1],
                [2, 1, 0]
            ]
        );
    }
}
