//! Counts the captures of the process, and keeps them apart from calls that would spoil them.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use crate::thread::{Relaxed, lock, wait_until};
use crate::{CaptureError, HipContext, Result};

static CAPTURES: AtomicUsize = AtomicUsize::new(0);
/// How many [`NoCaptures`] there are. Captures are counted up only under this lock.
static EXCLUSIONS: Mutex<usize> = Mutex::new(0);

thread_local! {
    static OWN_EXCLUSIONS: Cell<usize> = const { Cell::new(0) };
}

/// Counts as a capture while it lives.
pub(crate) struct Permit(());

impl Permit {
    pub(crate) fn take() -> Result<Self> {
        if OWN_EXCLUSIONS.get() > 0 {
            return Err(CaptureError::NotCapturable("a library's set-up").into());
        }
        wait_until(|| {
            let exclusions = lock(&EXCLUSIONS);
            if *exclusions == 0 {
                CAPTURES.fetch_add(1, SeqCst);
            }
            *exclusions == 0
        });
        Ok(Self(()))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        CAPTURES.fetch_sub(1, SeqCst);
    }
}

#[inline]
pub(crate) fn is_anyone_capturing() -> bool {
    CAPTURES.load(SeqCst) > 0
}

/// Keeps a call from invalidating a capture, at no cost while there is none. The caller holds a
/// stream's lock throughout, for [`wait_for_unrelaxed_calls`].
#[inline]
pub(crate) fn relax_if_anyone_captures() -> Result<Option<Relaxed>> {
    is_anyone_capturing().then(Relaxed::enter).transpose()
}

/// Waits for the calls that began before a [`Permit`] was taken.
pub(crate) fn wait_for_unrelaxed_calls() {
    for timeline in HipContext::opened().flat_map(|context| context.timelines().all()) {
        timeline.settled_tail();
    }
}

/// While it lives, no stream is being captured, and a capture that begins waits.
pub(crate) struct NoCaptures(std::marker::PhantomData<*const ()>);

impl NoCaptures {
    pub(crate) fn try_enter() -> Option<Self> {
        let mut exclusions = lock(&EXCLUSIONS);
        (!is_anyone_capturing()).then(|| {
            *exclusions += 1;
            OWN_EXCLUSIONS.set(OWN_EXCLUSIONS.get() + 1);
            Self(std::marker::PhantomData)
        })
    }
}

impl Drop for NoCaptures {
    fn drop(&mut self) {
        *lock(&EXCLUSIONS) -= 1;
        OWN_EXCLUSIONS.set(OWN_EXCLUSIONS.get() - 1);
    }
}
