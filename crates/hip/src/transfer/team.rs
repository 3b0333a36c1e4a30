//! Shares the pieces of a transfer among threads.

use std::sync::Mutex;
use std::{iter, panic, thread};

use crate::Result;
use crate::thread::lock;

/// Runs `work` for each of `workers`, the first on this thread. Whoever is free takes the next of
/// `pieces`, until one of them fails.
pub(super) fn share<W: Send, P>(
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
