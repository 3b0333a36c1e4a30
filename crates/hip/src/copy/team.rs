//! Shares the pieces of a transfer among threads.

use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::{iter, panic, thread};

use crate::Result;
use crate::thread::lock;

/// How many cores this thread, and those that it starts, may run on.
pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// Runs `work` for each of `workers`, the first on this thread. Whoever is free takes the next of
/// `pieces`, until one of them fails.
pub(crate) fn share<W: Send, P>(
    workers: &mut [W],
    pieces: impl Iterator<Item = P> + Send,
    work: impl Fn(&mut W, &mut dyn Iterator<Item = P>) -> Result<()> + Sync,
) -> Result<()> {
    /// A worker ends only when there is nothing left, or by an error or a panic.
    struct CloseOnDrop<'a, I>(&'a Mutex<Option<I>>);
    impl<I> Drop for CloseOnDrop<'_, I> {
        fn drop(&mut self) {
            *lock(self.0) = None;
        }
    }

    let Some((first, others)) = workers.split_first_mut() else {
        return Ok(());
    };
    let pieces = Mutex::new(Some(pieces));
    let run = |worker: &mut W| {
        let _close = CloseOnDrop(&pieces);
        let mut next = iter::from_fn(|| lock(&pieces).as_mut()?.next());
        work(worker, &mut next)
    };
    thread::scope(|scope| {
        // If a thread cannot start, the others do its part.
        let start = |worker| {
            let thread = thread::Builder::new().name("hip-transfer".into());
            thread.spawn_scoped(scope, || run(worker)).ok()
        };
        let threads: Vec<_> = others.iter_mut().map_while(start).collect();
        threads.into_iter().fold(run(first), |outcome, thread| {
            let joined = thread.join();
            outcome.and(joined.unwrap_or_else(|payload| panic::resume_unwind(payload)))
        })
    })
}

/// One thread's part of a download. `fetch` queues the copy of each piece into one of the `chunks`,
/// and `drain` empties that chunk while the next piece arrives in the other.
pub(crate) fn read_ahead<C, P>(
    chunks: &mut [C; 2],
    pieces: impl Iterator<Item = P>,
    mut fetch: impl FnMut(&mut C, &P) -> Result<()>,
    mut drain: impl FnMut(&mut C, P) -> Result<()>,
) -> Result<()> {
    let mut arriving = None;
    for piece in pieces {
        fetch(&mut chunks[0], &piece)?;
        if let Some(earlier) = arriving.replace(piece) {
            drain(&mut chunks[1], earlier)?;
        }
        chunks.swap(0, 1);
    }
    arriving.map_or(Ok(()), |last| drain(&mut chunks[1], last))
}
