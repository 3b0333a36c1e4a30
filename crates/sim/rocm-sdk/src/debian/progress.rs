//! Working on several packages at once, with a bar on the terminal.

use std::sync::Mutex;
use std::{panic, thread};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::lock::Package;

/// Enough to fill a line or a disk, and few enough to be polite to a mirror.
const WORKERS: usize = 4;

/// A bar for `size` bytes, which vanishes when it is dropped.
pub(super) fn bar(verb: &'static str, size: u64) -> Result<ProgressBar> {
    let template = "{prefix} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left";
    let bar = ProgressBar::new(size).with_style(ProgressStyle::with_template(template)?);
    Ok(bar.with_prefix(verb).with_finish(ProgressFinish::AndClear))
}

/// Gives each package to `work`, which advances the bar by its size. None is begun after a failure.
pub(crate) fn for_each<'a>(
    packages: &[&'a Package],
    verb: &'static str,
    work: impl Fn(&'a Package, &ProgressBar) -> Result<()> + Sync,
) -> Result<()> {
    let progress = bar(verb, packages.iter().map(|package| package.size).sum())?;
    let mut queue = packages.to_vec();
    // The largest is taken first, so that it does not finish alone.
    queue.sort_by_key(|package| package.size);
    let queue = Mutex::new(queue);
    let queue = || queue.lock().expect("no holder panics");
    let next = || queue().pop();
    let worker = || {
        let outcome = std::iter::from_fn(next).try_for_each(|package| work(package, &progress));
        outcome.inspect_err(|_| queue().clear())
    };
    thread::scope(|scope| {
        let workers = Vec::from_iter((0..WORKERS).map(|_| scope.spawn(worker)));
        let mut outcomes = workers.into_iter().map(|worker| worker.join());
        outcomes.try_for_each(|outcome| outcome.unwrap_or_else(|e| panic::resume_unwind(e)))
    })
}
