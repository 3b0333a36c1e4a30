//! Lets a thread wait until the stores that others have recorded are in memory.
//!
//! Only then does memory show whether a store that meets another changes anything.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::thread;

const IDLE: u8 = 0;
const STORING: u8 = 1;
/// It has stores to make, but is waiting for those of others.
const WAITING: u8 = 2;

/// Whether a thread has recorded a store to device memory that it has yet to make. Alone in its cache line.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Storing(AtomicU8);

impl Storing {
    pub(super) fn set(&self, is_storing: bool) {
        self.0
            .store(if is_storing { STORING } else { IDLE }, Release);
    }
}

/// The threads that run a dispatch.
pub(super) struct Storers {
    all: Box<[Storing]>,
    added: AtomicUsize,
}

impl Storers {
    pub(super) fn new(threads: usize) -> Self {
        Self {
            all: (0..threads).map(|_| Storing::default()).collect(),
            added: AtomicUsize::new(0),
        }
    }

    pub(super) fn add(&self) -> &Storing {
        &self.all[self.added.fetch_add(1, Relaxed)]
    }

    /// Waits for the stores of all but `own`. Returns false if some are still missing, as their thread waits too.
    pub(super) fn wait(&self, own: &Storing) -> bool {
        own.0.store(WAITING, Release);
        let mut others = self.all.iter().filter(|other| !std::ptr::eq(*other, own));
        let are_made = others.all(|Storing(state)| {
            loop {
                match state.load(Acquire) {
                    STORING => thread::yield_now(),
                    state => return state == IDLE,
                }
            }
        });
        own.set(true);
        are_made
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_two_threads_that_wait_for_each_other_one_is_told_so() {
        let storers = Storers::new(3);
        let pair = [storers.add(), storers.add()];
        pair[0].set(true);
        assert!(storers.wait(pair[0]));
        pair[1].set(true);
        let are_made = thread::scope(|scope| {
            let threads = pair.map(|own| {
                let storers = &storers;
                scope.spawn(move || {
                    let are_made = storers.wait(own);
                    own.set(false);
                    are_made
                })
            });
            threads.map(|thread| thread.join().unwrap())
        });
        assert_ne!(are_made, [true, true]);
    }
}
