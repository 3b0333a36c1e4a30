//! The one path that every operation takes: name its resources, open a slot, make one C call.

use std::sync::{Arc, MutexGuard};

use crate::capture::{self, Lane, Turn};
use crate::device::{EventKind, PooledEvent};
use crate::order::{Access, Lease, Mark, Obstacle, Resource, State, Timeline, Use};
use crate::sys::hipStream_t;
use crate::thread::is_unrestricted;
use crate::{CaptureError, Result};

/// The right to queue one operation: the stream is locked, its device is current, and it has
/// waited for all that the operation conflicts with.
pub(crate) struct Slot<'a> {
    timeline: &'a Arc<Timeline>,
    /// Boxed, so that the slot of an ordinary launch stays small.
    captured: Option<Box<Captured>>,
    state: MutexGuard<'a, State>,
    /// Meaningless if the operation is being captured.
    number: u64,
}

/// Where a captured operation goes.
struct Captured {
    lane: Lane,
    /// Held while the operation becomes nodes of a graph.
    turn: Option<Turn>,
}

impl Timeline {
    /// Opens a slot for an operation that may be captured.
    #[inline]
    pub(crate) fn begin<'u>(
        self: &Arc<Self>,
        uses: impl Iterator<Item = Use<'u>> + Clone,
    ) -> Result<Slot<'_>> {
        self.open(uses, None)
    }

    /// Opens a slot for `operation`, which a graph cannot hold.
    pub(crate) fn begin_uncaptured<'u>(
        self: &Arc<Self>,
        operation: &'static str,
        uses: impl Iterator<Item = Use<'u>> + Clone,
    ) -> Result<Slot<'_>> {
        self.open(uses, Some(operation))
    }

    /// Opens a slot for an event or for housekeeping, which is no work that a graph could miss. It
    /// does not draw the stream into this thread's capture.
    pub(crate) fn begin_aside(
        self: &Arc<Self>,
        uncapturable: Option<&'static str>,
    ) -> Result<Slot<'_>> {
        self.open_in_place(std::iter::empty(), uncapturable)
    }

    /// Opens a slot. With `uncapturable`, the name of the operation, it fails in a capture.
    #[inline]
    pub(crate) fn open<'u>(
        self: &Arc<Self>,
        uses: impl Iterator<Item = Use<'u>> + Clone,
        uncapturable: Option<&'static str>,
    ) -> Result<Slot<'_>> {
        if capture::is_anyone_capturing() {
            capture::draw_into_own_capture(self, uncapturable)?;
        }
        self.open_in_place(uses, uncapturable)
    }

    /// Like [`Self::begin`] and then `call`, for an operation that is one call of HIP's own, and whose
    /// cost counts to the nanosecond. `call` is given the raw stream and the capture, if any.
    ///
    /// With a single device this skips `hipSetDevice`. HIP makes that device current in a new thread's
    /// first call, and nothing can change it. After a kernel's fault, `call` fails just as well.
    #[inline(always)]
    pub(crate) fn one_call<'u>(
        self: &Arc<Self>,
        uses: impl Iterator<Item = Use<'u>> + Clone,
        call: impl FnOnce(hipStream_t, Option<&Lane>) -> Result<()>,
    ) -> Result<()> {
        if capture::is_anyone_capturing() || !is_unrestricted() {
            return out_of_line(move || self.begin(uses)?.call(call));
        }
        if !self.has_the_only_device {
            self.context.make_current()?;
        }
        let state = self.lock();
        if self.is_capturing() {
            return out_of_line(move || self.open_captured(state, uses, None)?.call(call));
        }
        let (number, is_all_claimed) = self.renew_claims(&state, uses.clone());
        if !is_all_claimed {
            return out_of_line(move || self.claim_and_open(state, number, uses, None)?.call(call));
        }
        call(self.raw(), None)
    }

    #[inline]
    fn open_in_place<'u>(
        self: &Arc<Self>,
        uses: impl Iterator<Item = Use<'u>> + Clone,
        uncapturable: Option<&'static str>,
    ) -> Result<Slot<'_>> {
        self.context.bind_to_thread()?;
        let state = self.lock();
        if self.is_capturing() {
            return self.open_captured(state, uses, uncapturable);
        }
        let (number, is_all_claimed) = self.renew_claims(&state, uses.clone());
        if is_all_claimed {
            return Ok(self.slot(state, number));
        }
        self.claim_and_open(state, number, uses, uncapturable)
    }

    #[inline]
    fn slot<'a>(self: &'a Arc<Self>, state: MutexGuard<'a, State>, number: u64) -> Slot<'a> {
        Slot {
            timeline: self,
            captured: None,
            state,
            number,
        }
    }

    #[inline(never)]
    fn open_captured<'a, 'u>(
        self: &'a Arc<Self>,
        state: MutexGuard<'a, State>,
        uses: impl Iterator<Item = Use<'u>> + Clone,
        uncapturable: Option<&'static str>,
    ) -> Result<Slot<'a>> {
        let lane = self.find_lane()?;
        if let Some(operation) = uncapturable {
            return Err(CaptureError::NotCapturable(operation).into());
        }
        lane.admit(uses)?;
        let mut slot = self.slot(state, 0);
        let turn = Turn::take();
        slot.captured = Some(Box::new(Captured { lane, turn }));
        Ok(slot)
    }

    #[inline(never)]
    fn claim_and_open<'a, 'u>(
        self: &'a Arc<Self>,
        mut state: MutexGuard<'a, State>,
        mut number: u64,
        uses: impl Iterator<Item = Use<'u>> + Clone,
        uncapturable: Option<&'static str>,
    ) -> Result<Slot<'a>> {
        // Removing an obstacle needs another timeline's lock, so ours is released and we start
        // again. The number already recorded in some resources then stands for no work.
        'attempt: loop {
            for used in uses.clone() {
                let Some(access) = used.access() else {
                    continue;
                };
                let is_covered = |other: &Arc<Self>, number| state.has_waited(other, number);
                let Use { resource, role } = used;
                if let Some(obstacle) = resource.claim(self, number, (role, access), is_covered)? {
                    drop(state);
                    match obstacle {
                        Obstacle::Work(mark) => self.order_after_all(&mark, resource, access)?,
                        Obstacle::Unlocked => resource.wait_for_unlocked(access),
                    }
                    self.context.make_current()?;
                    state = self.lock();
                    if self.is_capturing() {
                        return self.open_captured(state, uses, uncapturable);
                    }
                    (number, _) = self.renew_claims(&state, uses.clone());
                    continue 'attempt;
                }
            }
            return Ok(self.slot(state, number));
        }
    }
}

/// Keeps `body` from taking room and registers from the code around it.
#[cold]
#[inline(never)]
fn out_of_line<R>(body: impl FnOnce() -> R) -> R {
    body()
}

impl<'a> Slot<'a> {
    #[inline]
    fn call(self, call: impl FnOnce(hipStream_t, Option<&Lane>) -> Result<()>) -> Result<()> {
        call(self.raw(), self.lane())
    }

    #[inline]
    pub(crate) fn raw(&self) -> hipStream_t {
        self.timeline.raw()
    }

    /// The capture that the operation goes into, if any.
    #[inline]
    pub(crate) fn lane(&self) -> Option<&Lane> {
        self.captured.as_ref().map(|captured| &captured.lane)
    }

    /// The point at which an operation that is not captured ends.
    pub(crate) fn mark(&self) -> Mark {
        self.timeline.mark(self.number)
    }

    /// Declares, before it is queued, that the operation waits on another party.
    pub(crate) fn will_stall(&mut self) -> Result<()> {
        if let Some(lane) = self.lane() {
            return lane.note_stall();
        }
        let state = &mut self.state;
        self.timeline.fence_before_stall(state, self.number)
    }

    /// Records an event behind the queued operation, which is not captured.
    pub(crate) fn record(&mut self, kind: EventKind) -> Result<Arc<PooledEvent>> {
        let state = &mut self.state;
        Ok(self.timeline.record_fence(state, self.number, kind)?.event)
    }

    /// Lets the host wait for the queued operation without waiting for what follows it.
    pub(crate) fn finish_for_host(mut self) -> Result<()> {
        if self.lane().is_none() {
            self.record(EventKind::Ordering)?;
        }
        Ok(())
    }

    /// Makes the call that queues a copy or a fill, and returns the slot unless it was given up.
    ///
    /// If all the memory is the host's, HIP may wait for the stream and then do the work itself.
    /// Other threads can meanwhile still wait for what came before.
    #[inline]
    pub(crate) fn copy(
        mut self,
        uses: &[Use<'_>],
        queue: impl FnOnce(hipStream_t) -> Result<()>,
    ) -> Result<Option<Self>> {
        let raw = self.raw();
        if self.lane().is_some() || !uses.iter().all(|used| used.resource.is_host_visible()) {
            return queue(raw).map(|()| Some(self));
        }
        self.will_stall()?;
        let _unlocked = self.unlock(uses, false);
        queue(raw).map(|()| None)
    }

    /// Says that the operation will be queued only after the slot has been given up.
    #[inline]
    pub(crate) fn queue_later(&mut self) {
        if let Some(turn) = self
            .captured
            .as_mut()
            .and_then(|captured| captured.turn.take())
        {
            turn.forgo();
        }
    }

    /// Unlocks the stream for a call that may block before it has queued the operation.
    pub(crate) fn unlock<'u>(mut self, uses: &'u [Use<'u>], stalls: bool) -> Unlocked<'a, 'u> {
        self.queue_later();
        let lease = self.timeline.lease_to_queue(&self.state);
        // Only this thread can use a stream that it is capturing, and nothing runs yet.
        let uses = if lease.is_some() { uses } else { &[] };
        accesses(uses).for_each(|(resource, access)| resource.begin_unlocked(access));
        Unlocked {
            timeline: self.timeline,
            uses,
            stalls,
            _lease: lease,
        }
    }
}

/// An operation that is being queued without its stream's lock. Until this is dropped, conflicting
/// operations wait on the host, and no capture of the stream begins.
pub(crate) struct Unlocked<'a, 'u> {
    timeline: &'a Arc<Timeline>,
    uses: &'u [Use<'u>],
    stalls: bool,
    _lease: Option<Lease<'a>>,
}

fn accesses<'u>(uses: &[Use<'u>]) -> impl Iterator<Item = (&'u Arc<Resource>, Access)> {
    uses.iter()
        .filter_map(|used| Some((used.resource, used.access()?)))
}

impl Unlocked<'_, '_> {
    /// A point after the operation.
    pub(crate) fn finish(self) -> Mark {
        self.timeline.tail()
    }
}

impl Drop for Unlocked<'_, '_> {
    fn drop(&mut self) {
        // Fences recorded meanwhile cover the slot's number, but perhaps not the operation.
        let queued = self.timeline.tail();
        if self.stalls {
            self.timeline.note_stall(queued.number);
        }
        for (resource, access) in accesses(self.uses) {
            resource.note(&queued, access);
            resource.end_unlocked(access);
        }
    }
}
