//! Measures one cost at two sizes.

use anyhow::Result;
use hip::HipContext;
use rocm_bench::{Clock, Quartiles};

/// How much our share may grow at ten times the size.
const TARGET: f64 = 1.5;
const WARM_UP_ROUNDS: usize = 1;
const ROUNDS: usize = 9;

/// Whose calls a batch makes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Api {
    Ours,
    Raw,
}

/// Runs one batch, and returns the seconds that one operation took.
pub(crate) trait Batch: FnMut(Api) -> Result<f64> {}

impl<F: FnMut(Api) -> Result<f64>> Batch for F {}

/// The calling thread's seconds for each of the `count` operations of `body`.
pub(crate) fn time(count: usize, body: impl FnOnce() -> Result<()>) -> Result<f64> {
    time_on(Clock::CallingThread, count, body)
}

pub(crate) fn time_on(
    clock: Clock,
    count: usize,
    body: impl FnOnce() -> Result<()>,
) -> Result<f64> {
    let mut body = Some(body);
    let run = |(): &mut ()| body.take().map_or(Ok(()), |body| body());
    Ok(clock.time(&mut (), 1, run, |()| Ok(()))? / count as f64)
}

/// Prints the cost at `size` and at ten times that, and returns false if it is shown to grow.
///
/// All rounds of the smaller size come first, so that nothing which the larger leaves behind slows them.
pub(crate) fn compare<B: Batch>(size: usize, prepare: impl Fn(usize) -> Result<B>) -> Result<bool> {
    let small = our_share(size, prepare(size)?)?;
    let large = our_share(10 * size, prepare(10 * size)?)?;
    // A share is the difference of two times, and may be smaller than their spread.
    let is_missed = large.lower > TARGET * small.upper.max(0.0);
    let verdict = match large.median <= TARGET * small.median {
        true => "met",
        false if is_missed => "MISSED",
        false => "undecided, as the quartiles allow both",
    };
    println!(
        "  {:<28} {:.2} × the time; at most {TARGET}: {verdict}",
        "our share, 10 n : n",
        large.median / small.median
    );
    HipContext::new(0)?.synchronize()?;
    Ok(!is_missed)
}

fn our_share(size: usize, mut batch: impl Batch) -> Result<Quartiles> {
    let mut rounds = Vec::new();
    for round in 0..WARM_UP_ROUNDS + ROUNDS {
        let mut run = |api| {
            HipContext::new(0)?.synchronize()?;
            batch(api)
        };
        rounds.push(if round % 2 == 0 {
            (run(Api::Ours)?, run(Api::Raw)?)
        } else {
            let raw = run(Api::Raw)?;
            (run(Api::Ours)?, raw)
        });
    }
    let of = |pick: fn(&(f64, f64)) -> f64| {
        Quartiles::of(
            rounds[WARM_UP_ROUNDS..]
                .iter()
                .map(|round| pick(round) * 1e6),
        )
    };
    let (ours, raw, share) = (of(|it| it.0), of(|it| it.1), of(|it| it.0 - it.1));
    println!(
        "  n = {size:<6} ours {:<28} raw {:<28} our share {}",
        ours.describe("µs"),
        raw.describe("µs"),
        share.describe("µs")
    );
    Ok(share)
}
