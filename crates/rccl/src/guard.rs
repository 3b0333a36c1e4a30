//! Making calls on locked communicators, and waiting for them.
//!
//! RCCL runs in its non-blocking mode, so that the waiting is done here, where it can be given up. It
//! still blocks while its queues are full, and release 2.27 also while it creates a communicator. Another
//! thread must then interrupt it.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::time::{Duration, Instant};
use std::{fmt, mem, ptr, slice, thread};

use hip::HipStream;
use hip::interop::{Library, Locked, Work};
use rocm_loader::__private::Call;
use rocm_loader::components::RCCL;

use crate::owned::{PATIENCE, RawComm};
use crate::sys::ncclComm_t;
use crate::{Comm, Error, Result, result};

const LONGEST_NAP: Duration = Duration::from_millis(10);

/// Sole use of a communicator, from [`Comm::lock`].
#[must_use = "the communicator is unlocked when the guard is dropped"]
pub struct HandleGuard<'a> {
    pub(crate) comm: &'a Comm,
    pub(crate) locked: Locked<'a, RawComm>,
    /// RCCL's own threads go on with a call that has returned, so an exit waits for the guard.
    _call: Call,
}

/// What a rank has done so far.
#[derive(Default)]
pub(crate) struct Usage {
    /// How many collectives it has queued, apart from raw calls.
    pub(crate) collectives: u64,
    pub(crate) has_raw_calls: bool,
    pub(crate) splits: u64,
    /// RCCL remembers the stream of an earlier operation, and orders later ones after it.
    streams: Vec<Arc<HipStream>>,
}

impl<'a> HandleGuard<'a> {
    pub(crate) fn new(comm: &'a Comm) -> Result<Self> {
        let _call = Call::enter(&RCCL)?;
        let mut locked = comm.handle.lock()?;
        locked.library().0.is_busy.store(true, SeqCst);
        if !locked.state().streams.contains(locked.stream()) {
            let stream = locked.stream().clone();
            locked.state_mut().streams.push(stream);
        }
        Ok(Self {
            comm,
            locked,
            _call,
        })
    }

    /// The raw handle, valid until the guard is dropped or [`wait`](Self::wait) fails.
    ///
    /// # Errors
    ///
    /// [`Error::Aborted`] after that.
    pub fn handle(&self) -> Result<ncclComm_t> {
        let raw = self.raw_comm().raw();
        raw.filter(|_| !self.comm.is_aborted())
            .ok_or(Error::Aborted)
    }

    /// The stream that the communicator queues work on.
    pub fn stream(&self) -> &Arc<HipStream> {
        self.locked.stream()
    }

    /// Begins describing a raw call. The communicator is already declared, and so is that the work
    /// waits on other ranks. Submit it with [`Work::submit_blocking`].
    pub fn work(&self) -> Work<'_> {
        let mut work = self.locked.work();
        work.waits_on_others();
        work
    }

    /// Blocks until RCCL has queued the last raw call, which it may do after that call has returned.
    /// Call it before leaving the closure of [`Work::submit_blocking`].
    ///
    /// # Errors
    ///
    /// If RCCL fails, the timeout passes or another thread aborts. The communicator is then aborted.
    pub fn wait(&self) -> Result<()> {
        complete(slice::from_ref(self), Ok(()))
    }

    pub(crate) fn raw_comm(&self) -> &RawComm {
        self.locked.library()
    }
}

impl Drop for HandleGuard<'_> {
    fn drop(&mut self) {
        self.raw_comm().0.is_busy.store(false, SeqCst);
    }
}

/// Locks each of `comms` once, in an order that is the same on every thread.
pub(crate) fn enter_all<'a>(comms: impl Iterator<Item = &'a Comm>) -> Result<Vec<HandleGuard<'a>>> {
    let mut comms: Vec<&Comm> = comms.collect();
    comms.sort_unstable_by_key(|comm| ptr::from_ref(*comm));
    comms.dedup_by_key(|comm| ptr::from_ref(*comm));
    comms.into_iter().map(Comm::enter).collect()
}

/// Where [`enter_all`] put the guard of `comm`.
pub(crate) fn position(guards: &[HandleGuard<'_>], comm: &Comm) -> usize {
    guards.partition_point(|guard| ptr::from_ref(guard.comm) < ptr::from_ref(comm))
}

/// One of RCCL's groups, open on this thread. It ends on every path.
pub(crate) struct OpenGroup(PhantomData<*const ()>);

impl OpenGroup {
    pub(crate) fn start() -> Result<Self> {
        // SAFETY: the group ends with the result, which only this crate's raw calls outlast.
        unsafe { result::group_start() }.map(|()| Self(PhantomData))
    }

    /// Starts what was called for on the communicators of `guards`.
    pub(crate) fn end(self, guards: &[HandleGuard<'_>]) -> Result<()> {
        mem::forget(self);
        let _interruptible = Interruptible::begin(guards);
        // SAFETY: this thread opened the group, and the callers keep what its calls use until `complete`.
        unsafe { result::group_end() }
    }

    /// Like [`end`](Self::end), with a thread that interrupts RCCL once the timeout has passed.
    pub(crate) fn end_in_time(self, guards: &[HandleGuard<'_>]) -> Result<()> {
        let (has_ended, timeout) = (AtomicBool::new(false), timeout(guards));
        let watch = || {
            let verdict = poll(timeout, || Ok(has_ended.load(Acquire)));
            while !has_ended.load(Acquire) {
                for guard in guards {
                    guard.comm.family.interrupt();
                }
                thread::sleep(LONGEST_NAP);
            }
            verdict
        };
        thread::scope(|scope| {
            // If the thread cannot start, the call can only take longer.
            let watchdog = thread::Builder::new().name("rccl-watchdog".into());
            let watchdog = watchdog.spawn_scoped(scope, watch).ok();
            let ended = self.end(guards);
            has_ended.store(true, Release);
            let verdict = watchdog.and_then(|watchdog| watchdog.join().ok());
            verdict.unwrap_or(Ok(())).and(ended)
        })
    }
}

impl Drop for OpenGroup {
    fn drop(&mut self) {
        // Only reached when another error is on its way to the caller.
        let _ = Self(PhantomData).end(&[]);
    }
}

/// Marks a call that may block. Once it has done so for a while, another thread may abort the
/// communicators, so their handles must be asked for again afterwards.
pub(crate) struct Interruptible<'a>(&'a [HandleGuard<'a>]);

impl<'a> Interruptible<'a> {
    pub(crate) fn begin(guards: &'a [HandleGuard<'a>]) -> Self {
        for guard in guards {
            guard.raw_comm().begin_call();
        }
        Self(guards)
    }
}

impl Drop for Interruptible<'_> {
    fn drop(&mut self) {
        self.0.iter().for_each(|guard| guard.raw_comm().end_call());
    }
}

fn timeout(guards: &[HandleGuard<'_>]) -> Duration {
    let timeouts = guards.iter().map(|guard| guard.comm.timeout());
    timeouts.min().unwrap_or_default()
}

/// Waits for the calls that were `started` on these communicators. If any fails it aborts them all,
/// so RCCL is no longer working on the calls when this returns.
pub(crate) fn complete(guards: &[HandleGuard<'_>], started: Result<()>) -> Result<()> {
    let and_is_ready = |all, guard: &HandleGuard<'_>| {
        // SAFETY: the communicator is alive and locked.
        Ok(unsafe { result::comm_is_ready(guard.handle()?) }? && all)
    };
    let are_ready = || guards.iter().try_fold(true, and_is_ready);
    let outcome = match started {
        // What RCCL says of an interrupted call is only a symptom.
        Err(Error::Call { .. }) if guards.iter().any(|guard| guard.comm.is_aborted()) => {
            Err(Error::Aborted)
        }
        started => started.and_then(|()| poll(timeout(guards), are_ready)),
    };
    if outcome.is_err() {
        for guard in guards {
            guard.raw_comm().0.is_busy.store(false, SeqCst);
        }
        for guard in guards {
            guard.comm.family.abort_locked(&guard.locked);
        }
        for guard in guards {
            guard.comm.family.abort_unlocked(PATIENCE);
        }
    }
    outcome
}

/// Waits until `is_done`. Naps are short beside the time that has passed, so they add little to it.
pub(crate) fn poll(timeout: Duration, mut is_done: impl FnMut() -> Result<bool>) -> Result<()> {
    const EAGER: Duration = Duration::from_millis(1);
    let start = Instant::now();
    while !is_done()? {
        match start.elapsed() {
            waited if waited >= timeout => return Err(Error::TimedOut { timeout }),
            waited if waited < EAGER => thread::yield_now(),
            waited => thread::sleep((waited / 32).min(LONGEST_NAP)),
        }
    }
    Ok(())
}

impl fmt::Debug for HandleGuard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HandleGuard").field(self.comm).finish()
    }
}
