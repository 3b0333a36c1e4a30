use std::collections::VecDeque;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};
use std::time::{Duration, Instant};

use super::accesses::{Accesses, Identity};
use super::standing::Renewing;
use super::unchecked_launches::UncheckedLaunches;
use super::waited::Waited;
use crate::device::{Context, EventKind, PooledEvent};
use crate::sys::{hipStream_t, hipStreamCaptureStatus};
use crate::thread::{self, RawHandle, lock, relaxed, wait_until};
use crate::{CaptureError, Result, result};

/// Beyond this many fences, recording one first looks for finished ones to recycle.
const FENCES_BEFORE_POLLING: usize = 16;

/// The numbering of one raw stream's work.
///
/// It outlives the raw stream, since resources go on naming its numbers.
#[repr(C)] // What every operation touches is at the start, and shares cache lines.
pub(crate) struct Timeline {
    pub(crate) id: u64,
    pub(crate) context: Context,
    raw: RawHandle<hipStream_t>,
    /// The last number handed out. Its work is queued by the time that `state` is unlocked.
    issued: AtomicU64,
    /// The [thread](thread::id) that is capturing the stream, or 0. It changes under the lock.
    captured_by: AtomicU64,
    pub(super) renewing: Renewing,
    /// Whether the process sees no other device than this stream's.
    pub(crate) has_the_only_device: bool,
    state: Mutex<State>,
    /// All work up to this number is known to have finished.
    finished: AtomicU64,
    /// The last work that waits on another party, such as a host callback or a peer.
    last_stall: AtomicU64,
    /// How many [`Lease`]s are out for waiting.
    leases: AtomicUsize,
    /// How many are out for queueing work.
    queueing: AtomicUsize,
    /// Which lane of that capture it is.
    pub(crate) lane_index: AtomicUsize,
    /// Code that we do not know has the raw stream, and may be capturing it.
    exposed: AtomicBool,
    pub(super) unchecked: UncheckedLaunches,
}

#[derive(Default)]
pub(crate) struct State {
    /// In order of their numbers.
    fences: VecDeque<Fence>,
    pub(super) waited: Waited,
    /// The raw stream and the events recorded on it are off limits: see [`Timeline::detach`].
    detached: bool,
    relay: Option<RawHandle<hipStream_t>>,
}

/// An event that completes after all work up to `number`.
#[derive(Clone)]
pub(crate) struct Fence {
    pub(super) number: u64,
    pub(crate) event: Arc<PooledEvent>,
    /// Whether the event is recorded on the timeline's relay, and not on its stream.
    is_relayed: bool,
}

impl Fence {
    /// False once the event may have been recorded elsewhere. Another thread can bring that about
    /// at any time, so ask after using the event too.
    pub(super) fn holds(&self) -> bool {
        !self.event.is_exposed()
    }
}

/// Why a timeline stops using its raw stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detach {
    /// This thread is about to capture it.
    ToCapture,
    /// It was borrowed, and its owner may now destroy it.
    ToReturn,
}

/// The work that may still be touching a resource.
pub(crate) type History = Accesses<Arc<Timeline>>;

/// A point on a timeline.
#[derive(Clone)]
pub(crate) struct Mark {
    pub(crate) timeline: Arc<Timeline>,
    pub(crate) number: u64,
}

impl Mark {
    /// Blocks until the work up to this point has finished.
    pub(crate) fn wait(&self) -> Result<()> {
        self.timeline.wait(self.number)
    }
}

/// Permission to use a raw stream, or its events, without the timeline's lock.
pub(crate) struct Lease<'a>(&'a AtomicUsize);

impl<'a> Lease<'a> {
    fn count(leases: &'a AtomicUsize) -> Self {
        leases.fetch_add(1, Relaxed);
        Self(leases)
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Release);
    }
}

impl PartialEq for Timeline {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Identity for Arc<Timeline> {
    fn key(&self) -> usize {
        Arc::as_ptr(self).addr()
    }
}

impl Timeline {
    pub(crate) fn new(context: Context, raw: hipStream_t) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            context,
            raw: RawHandle(raw),
            issued: AtomicU64::new(0),
            renewing: Renewing::default(),
            has_the_only_device: context.peers.len() == 1,
            finished: AtomicU64::new(0),
            last_stall: AtomicU64::new(0),
            leases: AtomicUsize::new(0),
            queueing: AtomicUsize::new(0),
            captured_by: AtomicU64::new(0),
            lane_index: AtomicUsize::new(0),
            exposed: AtomicBool::new(false),
            state: Mutex::default(),
            unchecked: UncheckedLaunches::default(),
        })
    }

    #[inline]
    pub(crate) fn raw(&self) -> hipStream_t {
        self.raw.0
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Notes that foreign code has the raw stream, which from now on only the program's own calls may query.
    #[inline]
    pub(crate) fn expose(&self) {
        if !self.is_exposed() {
            self.exposed.store(true, Release);
        }
    }

    #[inline]
    pub(crate) fn is_exposed(&self) -> bool {
        self.exposed.load(Acquire)
    }

    /// Whether the lock comes free within the time of an ordinary call, on a loaded machine too.
    pub(crate) fn is_free_soon(&self) -> bool {
        const SOON: Duration = Duration::from_millis(50);
        let (mut start, mut is_free) = (None, false);
        wait_until(|| {
            is_free = !self.is_locked();
            is_free || start.get_or_insert_with(Instant::now).elapsed() > SOON
        });
        is_free
    }

    pub(crate) fn is_locked(&self) -> bool {
        matches!(self.state.try_lock(), Err(TryLockError::WouldBlock))
    }

    #[inline]
    pub(crate) fn next_number(&self) -> u64 {
        self.issued.fetch_add(1, AcqRel) + 1
    }

    /// Takes a place among the threads that take numbers: this one sees what those before it did, and
    /// those after it see what it did.
    pub(super) fn touch_counter(&self) {
        self.issued.fetch_add(0, AcqRel);
    }

    /// A point after everything queued so far, by raw calls too.
    pub(crate) fn tail(self: &Arc<Self>) -> Mark {
        self.mark(self.next_number())
    }

    /// The point at which work `number` ends.
    pub(crate) fn mark(self: &Arc<Self>, number: u64) -> Mark {
        let timeline = self.clone();
        Mark { timeline, number }
    }

    pub(crate) fn last_number(&self) -> u64 {
        self.issued.load(Acquire)
    }

    pub(crate) fn is_tail(&self, number: u64) -> bool {
        self.issued.load(Acquire) == number
    }

    /// Whether `number` is already known to have finished. Does not ask HIP.
    #[inline]
    pub(crate) fn has_finished(&self, number: u64) -> bool {
        self.finished.load(Acquire) >= number
    }

    fn note_finished(&self, number: u64) {
        self.finished.fetch_max(number, AcqRel);
    }

    /// Notes that the event of `fence` has completed, and returns whether that proves anything.
    fn note_passed(&self, fence: &Fence) -> bool {
        let holds = fence.holds();
        if holds {
            self.note_finished(fence.number);
        }
        holds
    }

    pub(crate) fn may_stall(&self) -> bool {
        !self.has_finished(self.last_stall.load(Acquire))
    }

    /// Prepares for work `number`, which waits on another party. A fence recorded on demand would
    /// land behind it, and deadlock if that party needs the fence.
    pub(crate) fn fence_before_stall(&self, state: &mut State, number: u64) -> Result<()> {
        self.record_fence(state, number - 1, EventKind::Ordering)?;
        self.note_stall(number);
        Ok(())
    }

    pub(crate) fn note_stall(&self, number: u64) {
        self.last_stall.fetch_max(number, AcqRel);
    }

    /// Records a fence at the tail of the attached stream, whose device is current.
    pub(crate) fn record_fence(
        &self,
        state: &mut State,
        number: u64,
        kind: EventKind,
    ) -> Result<Fence> {
        self.recycle_fences(state, FENCES_BEFORE_POLLING)?;
        let event = Arc::new(PooledEvent::take(self.context, kind)?);
        // SAFETY: the event is ours, and a stream is alive while it is attached.
        unsafe { result::event::record(event.raw(), self.raw()) }?;
        let fence = Fence {
            number,
            event,
            is_relayed: false,
        };
        state.fences.push_back(fence.clone());
        Ok(fence)
    }

    /// Drops finished fences, and asks HIP about the oldest while more than `keep` remain.
    fn recycle_fences(&self, state: &mut State, keep: usize) -> Result<()> {
        while let Some(oldest) = state.fences.front() {
            if !self.has_finished(oldest.number) && oldest.holds() {
                if state.fences.len() <= keep || !oldest.event.query()? {
                    break;
                }
                self.note_passed(oldest);
            }
            state.fences.pop_front();
        }
        Ok(())
    }

    pub(crate) fn forget_finished_fences(&self) {
        let fences = &mut self.lock().fences;
        fences.retain(|fence| !self.has_finished(fence.number));
    }

    /// The earliest fence that covers `number`, recorded now if there is none. `None` if the work
    /// has finished. The device must be current.
    fn fence_for(&self, state: &mut State, number: u64) -> Result<Option<Fence>> {
        if self.has_finished(number) {
            return Ok(None);
        }
        let first = state.fences.partition_point(|fence| fence.number < number);
        if let Some(fence) = state.fences.range(first..).find(|fence| fence.holds()) {
            return Ok(Some(fence.clone()));
        }
        if state.detached {
            // Numbers handed out since detaching stand for no new work.
            let last = state.fences.back().cloned();
            return Ok(last.map(|last| Fence { number, ..last }));
        }
        self.record_fence(state, self.issued.load(Acquire), EventKind::Ordering)
            .map(Some)
    }

    /// Like [`Self::fence_for`], for use after the lock is released.
    pub(super) fn lease_fence(&self, number: u64) -> Result<Option<(Fence, Option<Lease<'_>>)>> {
        if self.has_finished(number) {
            return Ok(None);
        }
        self.context.bind_to_thread()?;
        let mut state = self.lock();
        let fence = self.fence_for(&mut state, number)?;
        Ok(fence.map(|fence| (fence, self.lease(&state))))
    }

    /// `None` if the timeline is detached.
    fn lease(&self, state: &State) -> Option<Lease<'_>> {
        (!state.detached).then(|| Lease::count(&self.leases))
    }

    /// Like [`Self::lease`], for a call that queues work. The timeline stays attached meanwhile.
    pub(crate) fn lease_to_queue(&self, state: &State) -> Option<Lease<'_>> {
        (!state.detached).then(|| Lease::count(&self.queueing))
    }

    /// Locks the state at a moment when nobody is queueing work without the lock.
    fn lock_when_all_is_queued(&self) -> MutexGuard<'_, State> {
        let is_all_queued = || self.queueing.load(Acquire) == 0;
        loop {
            wait_until(is_all_queued);
            let state = self.lock();
            if is_all_queued() {
                return state;
            }
        }
    }

    /// Whether work `number` has finished, asking HIP if need be.
    pub(crate) fn poll(&self, number: u64) -> Result<bool> {
        let Some((fence, _lease)) = self.lease_fence(number)? else {
            return Ok(true);
        };
        Ok(fence.event.query()? && self.note_passed(&fence))
    }

    /// Blocks until work `number` has finished.
    pub(crate) fn wait(&self, number: u64) -> Result<()> {
        while let Some((fence, _lease)) = self.lease_fence(number)? {
            fence.event.synchronize()?;
            self.note_passed(&fence);
        }
        Ok(())
    }

    /// The last number, and a lease unless the timeline is detached.
    fn lease_tail(&self) -> Result<(u64, Option<Lease<'_>>)> {
        self.context.bind_to_thread()?;
        let state = self.lock();
        Ok((self.issued.load(Acquire), self.lease(&state)))
    }

    /// Whether all work has a number, and that is known to have finished. Does not ask HIP.
    pub(crate) fn is_known_idle(&self) -> bool {
        !self.is_exposed()
            && self.queueing.load(Acquire) == 0
            && self.has_finished(self.issued.load(Acquire))
    }

    /// Whether everything queued so far, by raw calls too, has finished.
    pub(crate) fn poll_idle(&self) -> Result<bool> {
        let (number, lease) = self.lease_tail()?;
        if lease.is_none() {
            return self.poll(number);
        }
        // SAFETY: the lease keeps the stream alive.
        let idle = relaxed(|| unsafe { result::stream::query(self.raw()) })?;
        if idle {
            self.note_finished(number);
        }
        Ok(idle)
    }

    /// Whether code that has the raw stream is capturing it. Asking does that capture no harm.
    pub(crate) fn is_in_foreign_capture(&self) -> Result<bool> {
        if !self.is_exposed() || self.raw().is_null() {
            return Ok(false);
        }
        let (_, Some(_lease)) = self.lease_tail()? else {
            return Ok(false);
        };
        // SAFETY: the lease keeps the stream alive.
        let status = unsafe { result::stream::capture_status(self.raw()) }?;
        Ok(status != hipStreamCaptureStatus::hipStreamCaptureStatusNone)
    }

    /// Blocks until everything queued so far, by raw calls too, has finished.
    pub(crate) fn wait_idle(&self) -> Result<()> {
        let (number, lease) = self.lease_tail()?;
        if lease.is_none() {
            return self.wait(number);
        }
        // SAFETY: the lease keeps the stream alive.
        relaxed(|| unsafe { result::stream::synchronize(self.raw()) })?;
        self.note_finished(number);
        Ok(())
    }

    /// Stops using the raw stream: until [`Self::reattach`] for a capture, and otherwise for good.
    ///
    /// HIP refuses, ignores or crashes on an event whose stream is capturing or destroyed, so the
    /// pending fences are replaced by ones on a relay stream that waits for them.
    pub(crate) fn detach(&self, reason: Detach) -> Result<()> {
        self.context.bind_to_thread()?;
        // Taken before the lock, because making a stream can wait for the device.
        let known = self.lock().relay;
        let relay = known.map_or_else(|| self.context.relays().take(), Ok)?;
        {
            // The last fence must cover all work, as none can be recorded later.
            let mut state = self.lock_when_all_is_queued();
            let kept = *state.relay.get_or_insert(relay);
            let spare = (relay != kept).then_some(relay);
            self.context.relays().put_back(spare);
            if self.is_capturing() {
                return Err(CaptureError::AlreadyCapturing.into());
            }
            let RawHandle(relay) = kept;
            self.recycle_fences(&mut state, 0)?;
            self.record_fence(&mut state, self.next_number(), EventKind::Ordering)?;
            let is_on_stream = |fence: &&mut Fence| !fence.is_relayed && fence.holds();
            for fence in state.fences.iter_mut().filter(is_on_stream) {
                let stand_in = PooledEvent::take(self.context, EventKind::Ordering)?;
                // SAFETY: the events are ours, and a relay lives while a timeline has it.
                unsafe {
                    result::stream::wait_event(relay, fence.event.raw())?;
                    result::event::record(stand_in.raw(), relay)?;
                }
                if fence.holds() {
                    (fence.event, fence.is_relayed) = (Arc::new(stand_in), true);
                }
            }
            state.fences.retain(Fence::holds);
            state.detached = true;
            if reason == Detach::ToCapture {
                self.captured_by.store(thread::id(), Release);
            }
        }
        self.wait_for_leases();
        Ok(())
    }

    /// Returns to the raw stream after a capture.
    pub(crate) fn reattach(&self) {
        let mut state = self.lock();
        state.detached = false;
        self.captured_by.store(0, Release);
    }

    /// Ends the use of a stream that is idle, or of which nothing more can be learnt.
    pub(super) fn retire(&self) {
        let relay = {
            let mut state = self.lock();
            state.detached = true;
            state.fences.clear();
            state.waited = Waited::default();
            self.note_finished(u64::MAX);
            state.relay.take()
        };
        self.wait_for_leases();
        self.context.relays().put_back(relay);
    }

    /// Whether the dropped stream is idle, and nobody is asking HIP about it, so that retiring it cannot wait.
    pub(crate) fn is_at_rest(&self) -> bool {
        !self.is_locked() && self.poll_idle().unwrap_or(false) && self.leases.load(Acquire) == 0
    }

    fn wait_for_leases(&self) {
        wait_until(|| self.leases.load(Acquire) == 0);
    }

    #[inline]
    pub(crate) fn is_capturing(&self) -> bool {
        self.captured_by.load(Acquire) != 0
    }

    /// Whether this thread is capturing the stream.
    #[inline]
    pub(crate) fn is_captured_here(&self) -> bool {
        self.is_capturing() && self.captured_by.load(Acquire) == thread::id()
    }

    /// The point after all work that has a number, which is all work unless the stream is exposed.
    pub(super) fn last_issued(self: &Arc<Self>) -> Mark {
        self.mark(self.issued.load(Acquire))
    }

    /// Like [`Self::tail`], but also after whatever another thread is in the middle of queueing.
    pub(crate) fn settled_tail(self: &Arc<Self>) -> Mark {
        let _state = self.lock();
        self.tail()
    }
}
