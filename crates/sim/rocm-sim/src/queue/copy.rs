//! The copy engine, which moves memory beside the queues.

use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use super::delay::Delays;
use crate::check::order::Clock;
use crate::check::work::follow_copy;
use crate::signal::{Signal, SignalHandle};
use crate::status::{Result, Status};
use crate::watcher::{Progress, Watcher};
use crate::{clock, memory};

static ENGINE: Watcher = Watcher::new("rocm-sim copy");
/// Numbers the copies, far from the numbers of the queues.
static NEXT_ID: AtomicU64 = AtomicU64::new(1 << 31);

/// Where the rows of one side of a copy lie.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rows {
    pub(crate) start: u64,
    /// Bytes from one row to the next.
    pub(crate) pitch: u64,
    /// Bytes from one slice of rows to the next.
    pub(crate) slice: u64,
}

impl Rows {
    pub(crate) fn single(start: u64) -> Self {
        Self {
            start,
            pitch: 0,
            slice: 0,
        }
    }

    pub(crate) fn offset(self, [x, y, z]: [u64; 3]) -> u64 {
        let rows = y
            .saturating_mul(self.pitch)
            .saturating_add(z.saturating_mul(self.slice));
        rows.saturating_add(x)
    }

    /// The memory that holds all rows of a copy of this size.
    fn resolve(self, [width, height, depth]: [u64; 3]) -> Result<memory::Extent> {
        let len = self.offset([width, height - 1, depth - 1]);
        let extent =
            memory::resolve(self.start, None).filter(|found| found.covers(self.start, len));
        extent.ok_or_else(|| {
            let start = self.start;
            crate::report(format_args!(
                "no allocation holds a copy's {len} bytes at {start:#x}"
            ));
            Status::INVALID_ARGUMENT
        })
    }
}

/// Copies `size` (bytes in a row, rows, slices) once all of `after` are 0.
pub(crate) fn copy(
    to: Rows,
    from: Rows,
    size: [u64; 3],
    after: &[SignalHandle],
    done: SignalHandle,
) -> Result {
    if size.contains(&0) {
        return schedule(after, done, |_| {});
    }
    let extents = [to.resolve(size)?, from.resolve(size)?];
    schedule(after, done, move |known| {
        let [width, height, depth] = size;
        let rows = (0..depth).flat_map(|z| (0..height).map(move |y| [0, y, z]));
        let rows = rows.map(|row| [to, from].map(|side| side.start + side.offset(row)));
        follow_copy(known, |work| {
            let [target, source] = extents
                .each_ref()
                .map(|extent| extent.shadow().map(|shadow| &**shadow));
            (rows.clone()).for_each(|[to, from]| work.copy((to, target), (from, source), width));
        });
        for [to, from] in rows {
            // SAFETY: both rows lie within the extents, which this closure holds.
            unsafe { ptr::copy(from as *const u8, to as *mut u8, width as usize) };
        }
    })
}

/// Runs `work` once all of `after` are 0, and then completes `done`. It is told what is known to have ended.
pub(crate) fn schedule(
    after: &[SignalHandle],
    done: SignalHandle,
    work: impl Fn(&mut Clock) + Send + 'static,
) -> Result {
    let delay = Delays::new(NEXT_ID.fetch_add(1, Ordering::Relaxed)).next();
    let mut ready_since = None;
    let mut known = Clock::of_host();
    let after: Vec<&Signal> = after.iter().copied().flatten().collect();
    // A signal may be armed again once it has been 0, so each is looked at only until then.
    let mut passed = vec![false; after.len()];
    ENGINE.submit(after, move |signals| {
        passed
            .iter_mut()
            .zip(signals)
            .for_each(|(passed, signal)| *passed |= signal.value() == 0);
        if passed.contains(&false) {
            return Progress::Waiting;
        }
        let left = delay.saturating_sub(ready_since.get_or_insert_with(Instant::now).elapsed());
        if !left.is_zero() {
            return Progress::Delayed(left);
        }
        let start = clock::now();
        (signals.iter()).for_each(|signal| signal.knowledge().pass_to(&mut known));
        work(&mut known);
        if let Some(done) = done {
            done.complete(start, &known);
        }
        Progress::Done
    })
}
