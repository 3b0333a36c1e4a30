//! A raw communicator, and the end of its life.
//!
//! It is destroyed once nothing uses it, or aborted before that. Either may block inside RCCL for ever,
//! so both run on a thread of their own, which takes the only copy of the raw handle.

use std::error::Error as StdError;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use hip::HipContext;
use hip::interop::{Library, lock};

use crate::family::Holders;
use crate::guard::{OpenGroup, Usage};
use crate::sys::{NCCL_COMM_NULL, ncclComm, ncclComm_t};
use crate::{Error, Result, result};

/// How long RCCL gets to release a communicator before it is left to finish alone.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
/// After this long, a call is waiting, and not about to hand over to one of RCCL's threads.
pub(crate) const STUCK: Duration = Duration::from_secs(1);

/// RCCL's part of a [`Comm`](crate::Comm).
pub(crate) struct RawComm(pub(crate) Arc<Shared>);

/// What the threads that release a communicator share with those that use it.
pub(crate) struct Shared {
    raw: AtomicPtr<ncclComm>,
    context: Arc<HipContext>,
    /// RCCL has finished creating it.
    pub(crate) is_whole: AtomicBool,
    /// The holder of its lock may be about to queue work.
    pub(crate) is_busy: AtomicBool,
    /// Since when a thread has been in a call that may block, with the communicator locked.
    call_began: Mutex<Option<Instant>>,
    call_ended: Condvar,
}

impl Shared {
    fn take(&self) -> Option<ncclComm_t> {
        Some(self.raw.swap(NCCL_COMM_NULL, AcqRel)).filter(|raw| !raw.is_null())
    }

    /// Aborts `raw`, which RCCL frees only after `meanwhile`, and once `holders` have finished.
    ///
    /// # Safety
    ///
    /// `raw` must come from [`take`](Self::take), and no thread may use it after `meanwhile`.
    unsafe fn abort(
        &self,
        raw: ncclComm_t,
        holders: &Holders,
        meanwhile: impl FnOnce(),
    ) -> Result<()> {
        // Within a group, aborting raises RCCL's flag at once but frees nothing until the end.
        let group = OpenGroup::start()?;
        // SAFETY: this thread has the only copy of the handle. RCCL waits for the device before it frees anything.
        let aborted = unsafe { result::comm_abort(raw) };
        meanwhile();
        // With the flag raised the kernels stop, which makes room for holders behind a full queue.
        holders.wait(Duration::MAX);
        if self.is_whole.load(Acquire) {
            return aborted.and(group.end(&[]));
        }
        // RCCL crashes if it frees what it has only half made. The group goes with this thread.
        std::mem::forget(group);
        aborted
    }
}

fn is_stuck(call_began: Option<Instant>) -> bool {
    call_began.is_some_and(|began| began.elapsed() > STUCK)
}

// SAFETY: a communicator is tied to no thread.
unsafe impl Library for RawComm {
    type Raw = Option<ncclComm_t>;
    type State = Usage;
    type Error = Error;

    const NAME: &str = "RCCL";
    const ROOM_FOR_KERNELS: usize = 256 << 20;
    /// RCCL frees memory on threads whose calls invalidate a global capture.
    const DESTROYS_IN_BACKGROUND: bool = false;

    /// `None` once it is aborted.
    fn raw(&self) -> Option<ncclComm_t> {
        Some(self.0.raw.load(Acquire)).filter(|raw| !raw.is_null())
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        // SAFETY: this is the last use. RCCL frees nothing until all ranks of the process are destroyed.
        self.release(|_, raw| unsafe { result::comm_destroy(raw) });
        Ok(())
    }
}

impl RawComm {
    /// # Safety
    ///
    /// `raw` must be a live communicator of the device of `context`, which nothing else releases.
    pub(crate) unsafe fn new(raw: ncclComm_t, context: Arc<HipContext>) -> Self {
        Self(Arc::new(Shared {
            raw: AtomicPtr::new(raw),
            context,
            is_whole: AtomicBool::new(false),
            is_busy: AtomicBool::new(false),
            call_began: Mutex::new(None),
            call_ended: Condvar::new(),
        }))
    }

    pub(crate) fn begin_call(&self) {
        *lock(&self.0.call_began) = Some(Instant::now());
    }

    /// The communicator may have been aborted since [`begin_call`](Self::begin_call).
    pub(crate) fn end_call(&self) {
        *lock(&self.0.call_began) = None;
        self.0.call_ended.notify_all();
    }

    /// Stops the communicator's kernels and whatever RCCL is doing for it, and releases it.
    ///
    /// # Safety
    ///
    /// No other thread may be using the raw communicator, and `holders` must be its family's.
    pub(crate) unsafe fn abort(&self, holders: Holders) {
        // SAFETY: `release` takes the handle, which the caller keeps other threads from using.
        self.release(move |shared, raw| unsafe { shared.abort(raw, &holders, || ()) });
    }

    /// Aborts the communicator if another thread is stuck in a call with it, which frees that thread.
    ///
    /// # Safety
    ///
    /// `holders` must be its family's.
    pub(crate) unsafe fn interrupt(&self, holders: Holders) -> Option<Releasing<'_>> {
        if self.raw().is_none() || !is_stuck(*lock(&self.0.call_began)) {
            return None;
        }
        Some(self.run_aside(move |shared| {
            let call_began = lock(&shared.call_began);
            let Some(raw) = is_stuck(*call_began).then(|| shared.take()).flatten() else {
                return Ok(());
            };
            let is_in_call = |began: &mut Option<Instant>| began.is_some();
            let until_it_leaves = || drop(shared.call_ended.wait_while(call_began, is_in_call));
            // SAFETY: the other thread cannot leave its call while the lock is held, and afterwards finds the
            // handle gone.
            unsafe { shared.abort(raw, &holders, until_it_leaves) }
        }))
    }

    /// Gives `call` the only copy of the handle, unless that is gone.
    fn release(&self, call: impl FnOnce(&Shared, ncclComm_t) -> Result<()> + Send + 'static) {
        if let Some(raw) = self.0.take().map(AtomicPtr::new) {
            drop(self.run_aside(move |shared| call(shared, raw.into_inner())));
        }
    }

    /// Runs `release` on a thread of its own, because RCCL stops its kernels at once but then waits,
    /// perhaps for ever: for the device's other work, for peers, and for the graphs of every rank in
    /// the process to be destroyed.
    fn run_aside(
        &self,
        release: impl FnOnce(&Shared) -> Result<()> + Send + 'static,
    ) -> Releasing<'_> {
        let (done, outcome) = mpsc::channel();
        let shared = self.0.clone();
        let body = move || drop(done.send(release(&shared)));
        let thread = thread::Builder::new().name("rccl-release".into());
        let context = &self.0.context;
        record(context, thread.spawn(body));
        Releasing { outcome, context }
    }
}

/// A release on its own thread. Dropping this waits for it, but not for ever.
pub(crate) struct Releasing<'a> {
    outcome: mpsc::Receiver<Result<()>>,
    context: &'a HipContext,
}

impl Drop for Releasing<'_> {
    fn drop(&mut self) {
        match self.outcome.recv_timeout(PATIENCE) {
            Ok(outcome) => record(self.context, outcome),
            Err(_) => tracing::warn!("RCCL has not finished releasing a communicator"),
        }
    }
}

fn record<T>(context: &HipContext, outcome: Result<T, impl StdError + Send + Sync + 'static>) {
    context.record_err(outcome.map_err(|error| hip::Error::Library(error.into())));
}
