//! Which captures are going on, in the process and on this thread.

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::Lane;
use super::capture::Capture;
use crate::thread::{Relaxed, check_unrestricted, lock, wait_until};
use crate::{CaptureError, HipContext, HipStream, Result, result};

/// How long to wait for other threads' captures, which may in turn be waiting for this thread.
const PATIENCE: Duration = Duration::from_secs(5);

static CAPTURES: AtomicUsize = AtomicUsize::new(0);
/// How many [`NoCaptures`] there are. Captures are counted up only under this lock.
static EXCLUSIONS: Mutex<usize> = Mutex::new(0);

thread_local! {
    static OPEN: Open = const { Open(RefCell::new(Vec::new())) };
    static OWN_EXCLUSIONS: Cell<usize> = const { Cell::new(0) };
}

/// The captures that this thread has begun. Only it can end them, so it does before it exits.
struct Open(RefCell<Vec<Arc<Capture>>>);

impl Drop for Open {
    fn drop(&mut self) {
        self.0.take().iter().for_each(|capture| capture.abandon());
    }
}

/// Counts as a capture while it lives.
pub(super) struct Permit(());

impl Permit {
    pub(super) fn take() -> Result<Self> {
        if OWN_EXCLUSIONS.get() > 0 {
            return Err(CaptureError::NotCapturable("a library's set-up").into());
        }
        // Nothing would end the capture, and HIP's own list of them may be gone too.
        if OPEN.try_with(|_| ()).is_err() {
            return Err(CaptureError::NotCapturable("the work of an exiting thread").into());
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

pub(super) fn open(capture: &Arc<Capture>) {
    // Its permit shows that the list still exists.
    OPEN.with(|open| open.0.borrow_mut().push(capture.clone()));
}

pub(super) fn close(capture: &Capture) {
    let _ = OPEN.try_with(|open| {
        open.0
            .borrow_mut()
            .retain(|other| !std::ptr::eq(&**other, capture))
    });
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
pub(super) fn wait_for_unrelaxed_calls() {
    for timeline in HipContext::opened().flat_map(|context| context.streams.timelines()) {
        timeline.settled_tail();
    }
}

/// It first ends those of this thread's captures whose stream the program has dropped.
pub(crate) fn is_this_thread_capturing() -> bool {
    let captures = OPEN
        .try_with(|open| open.0.borrow().clone())
        .unwrap_or_default();
    let (orphans, live): (Vec<_>, Vec<_>) = captures
        .into_iter()
        .partition(|capture| capture.is_orphaned());
    orphans.iter().for_each(|capture| capture.abandon());
    !live.is_empty()
}

/// This thread's latest capture on `context`, if it has one, and the stream that it began on.
fn own_capture(context: &HipContext) -> Option<(Arc<Capture>, Arc<HipStream>)> {
    let captures = OPEN.try_with(|open| open.0.borrow().clone()).ok()?;
    let live = captures
        .into_iter()
        .filter(|capture| !capture.is_orphaned());
    let with_stream = live.filter_map(|capture| {
        let stream = capture.lock().get().ok()?.tracks[0].stream.clone();
        Some((capture, stream))
    });
    with_stream
        .rev()
        .find(|(_, stream)| **stream.context() == *context)
}

/// The stream on which this thread's latest capture on `context` began, if it has one.
pub(crate) fn captured_stream(context: &HipContext) -> Option<Arc<HipStream>> {
    own_capture(context).map(|(_, stream)| stream)
}

/// The lane of [`captured_stream`]. It costs one load while nobody captures.
#[inline]
pub(crate) fn own_lane(context: &HipContext) -> Option<Lane> {
    let (capture, _) = is_anyone_capturing().then(|| own_capture(context))??;
    Some(Lane::new(capture, 0))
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

    pub(crate) fn enter() -> Result<Self> {
        check_unrestricted()?;
        // Thread-locals are destroyed in reverse order, and dropping `OPEN` needs HIP's.
        result::device::current()?;
        let (start, mut entered) = (Instant::now(), None);
        if !is_this_thread_capturing() {
            wait_until(|| {
                entered = Self::try_enter();
                entered.is_some() || start.elapsed() > PATIENCE
            });
        }
        entered.ok_or(CaptureError::InProgress.into())
    }
}

impl Drop for NoCaptures {
    fn drop(&mut self) {
        *lock(&EXCLUSIONS) -= 1;
        OWN_EXCLUSIONS.set(OWN_EXCLUSIONS.get() - 1);
    }
}
