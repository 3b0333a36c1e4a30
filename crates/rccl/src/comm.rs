use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hip::interop::{self, Retained};
use hip::{HipContext, HipStream};
use rocm_loader::__private::Call;
use rocm_loader::components::RCCL;

use crate::family::{Family, Member};
use crate::guard::{HandleGuard, poll};
use crate::owned::OwnedComm;
use crate::sys::ncclComm_t;
use crate::{Error, Result};

/// One rank of a communicator: one device's part in the operations that all ranks make together.
///
/// Threads may share it; their calls take turns. It may be dropped while its work is queued, or
/// while a graph holds it.
///
/// An operation may wait for the other ranks before it returns. So give each rank a thread or a
/// process, or put the operations of all ranks that one thread drives in one [`group`](crate::group).
///
/// # Errors of every operation
///
/// An operation that is refused queues nothing, and the communicator stays usable:
///
/// - [`Error::WrongLength`], [`Error::InvalidRank`] or [`Error::NotSupported`];
/// - [`Error::Hip`] for whatever refuses any other work on the stream, such as a buffer of another
///   device.
///
/// A failure inside RCCL [aborts](Self::abort) it: [`Error::TimedOut`], [`Error::PeerLost`] or
/// [`Error::Call`], and [`Error::Aborted`] from then on.
#[doc(alias = "Communicator", alias = "ncclComm_t")]
pub struct Comm {
    pub(crate) member: Arc<Member>,
    pub(crate) family: Arc<Family>,
    pub(crate) place: Place,
    /// Apart from the member's lock, so that reading them never waits for a call.
    settings: Mutex<Settings>,
}

/// Where a rank stands.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Place {
    /// The same for all ranks of a communicator.
    pub(crate) world: u64,
    pub(crate) rank: usize,
    pub(crate) world_size: usize,
}

#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) stream: Arc<HipStream>,
    pub(crate) timeout: Duration,
}

impl Comm {
    pub(crate) fn new(raw: OwnedComm, place: Place, settings: Settings) -> Self {
        let handle = Retained::new(settings.stream.context(), raw);
        let (family, member) = Family::join(place.world, handle);
        Self {
            member,
            family,
            place,
            settings: Mutex::new(settings),
        }
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.place.rank
    }

    /// The number of ranks.
    pub fn world_size(&self) -> usize {
        self.place.world_size
    }

    /// This rank's device.
    pub fn context(&self) -> &Arc<HipContext> {
        self.member.handle.context()
    }

    /// The stream that work is queued on.
    pub fn stream(&self) -> Arc<HipStream> {
        lock(&self.settings).stream.clone()
    }

    /// Queues later work on `stream`, after what the communicator has queued so far. The host does
    /// not wait. The communicator keeps alive every stream that it has used, as RCCL may return to it.
    ///
    /// # Errors
    ///
    /// If the stream is another device's. The communicator then keeps its stream.
    pub fn set_stream(&self, stream: Arc<HipStream>) -> Result<()> {
        interop::check_device("a communicator", self.context(), stream.context())?;
        let _previous = std::mem::replace(&mut lock(&self.settings).stream, stream);
        Ok(())
    }

    /// How long a call waits for the other ranks before it aborts the communicator.
    pub fn timeout(&self) -> Duration {
        lock(&self.settings).timeout
    }

    /// Sets the [`timeout`](Self::timeout) of later calls. [`Duration::MAX`] means none.
    pub fn set_timeout(&self, timeout: Duration) {
        lock(&self.settings).timeout = timeout;
    }

    /// Blocks until the communicator's operations, and all else on its stream, have finished.
    ///
    /// Call this before anything else that waits for the stream, such as a download. Those wait for
    /// ever if a rank is lost, whereas this aborts the communicator, which frees the stream.
    ///
    /// # Errors
    ///
    /// [`Error::TimedOut`], or as [`check`](Self::check); the results are then meaningless. Also if
    /// the stream is being captured.
    pub fn synchronize(&self) -> Result<()> {
        let Settings { stream, timeout } = self.enter()?.settings().clone();
        // Draws in what was queued on earlier streams, or by a graph's replay.
        let mut work = stream.work();
        work.mutate(&self.member.handle);
        work.not_capturable("waiting for a communicator");
        work.submit(|_| Ok::<_, Error>(()))?;

        let finished = poll(timeout, || {
            // In this order, since a failure also lets the stream finish.
            let is_idle = stream.is_idle()?;
            self.check().map(|()| is_idle)
        });
        if let Err(Error::TimedOut { .. }) = finished {
            self.abort()?;
        }
        finished
    }

    /// Asks whether the communicator has failed in the background, and aborts it if so.
    ///
    /// RCCL notices a broken network connection. It does not notice that a rank on the same machine
    /// has died: only the [`timeout`](Self::timeout) finds that.
    ///
    /// # Errors
    ///
    /// [`Error::PeerLost`] or [`Error::Call`] once, and [`Error::Aborted`] after that.
    #[doc(alias = "ncclCommGetAsyncError")]
    pub fn check(&self) -> Result<()> {
        self.enter()?.wait()
    }

    /// Stops the unfinished operations of this rank and of all others in this process, which share
    /// memory, and fails all later ones. Any thread may call it; a call that is waiting for other ranks
    /// then returns [`Error::Aborted`].
    ///
    /// The outputs of unfinished operations are meaningless, and a graph that holds an operation can
    /// no longer be launched. Other processes are not told. This waits up to ten seconds for RCCL to
    /// release its memory, which RCCL does not finish while such a graph exists.
    ///
    /// # Errors
    ///
    /// Inside a host callback.
    pub fn abort(&self) -> Result<()> {
        interop::check_may_block()?;
        self.family.abort_unlocked(Duration::MAX);
        Ok(())
    }

    /// Whether the communicator has been aborted, on request or after a failure.
    pub fn is_aborted(&self) -> bool {
        self.family.is_aborting()
    }

    /// Reserves the communicator for raw calls. Other calls on `self` block until the guard is
    /// dropped, so the thread that holds it must make none.
    ///
    /// ```
    /// use rccl::{Comm, result, sys};
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let comm = Comm::from_devices([stream.clone()])?.remove(0);
    /// let (send, mut recv) = (stream.clone_htod(&[7u8; 4])?, stream.alloc_zeros::<u8>(4)?);
    /// {
    ///     let guard = comm.lock()?;
    ///     let (handle, mut work) = (guard.handle()?, guard.work());
    ///     let (from, to) = (work.read(&send).cast(), work.write(&mut recv).cast());
    ///     work.submit_blocking(|stream| {
    ///         let bytes = sys::ncclDataType_t::ncclUint8;
    ///         // SAFETY: the communicator is locked and has one rank, and both buffers hold 4 bytes.
    ///         result::check("ncclGather", unsafe { sys::ncclGather(from, to, 4, bytes, 0, handle, stream) })?;
    ///         guard.wait()
    ///     })?;
    /// }
    /// assert_eq!(stream.clone_dtoh(&recv)?, [7; 4]);
    /// # Ok::<(), rccl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Aborted`]; or inside a host callback, where waiting for the lock could deadlock.
    pub fn lock(&self) -> Result<HandleGuard<'_>> {
        let mut guard = self.enter()?;
        guard.usage.collectives = None;
        Ok(guard)
    }

    /// The raw handle, or `None` once the communicator is aborted.
    ///
    /// Any call on `self` may abort it, so it must not be used while another thread uses `self`.
    /// [`lock`](Self::lock) sees to that.
    pub fn handle(&self) -> Option<ncclComm_t> {
        self.member.handle.raw()
    }

    pub(crate) fn enter(&self) -> Result<HandleGuard<'_>> {
        interop::check_may_block()?;
        let call = Call::enter(&RCCL)?;
        let usage = lock(&self.member.usage);
        let guard = HandleGuard::new(self, usage, lock(&self.settings).clone(), call);
        // Only now, as an abort that begins later will wait for the guard.
        if self.is_aborted() {
            Err(Error::Aborted)
        } else {
            Ok(guard)
        }
    }
}

impl Place {
    pub(crate) fn check_rank(&self, rank: usize) -> Result<()> {
        let world_size = self.world_size;
        if rank < world_size {
            Ok(())
        } else {
            Err(Error::InvalidRank { rank, world_size })
        }
    }
}

/// Locks through poison: a panic under a [`HandleGuard`] leaves nothing of ours half done.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl fmt::Debug for Comm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Comm")
            .field("rank", &self.rank())
            .field("world_size", &self.world_size())
            .field("device", &self.context().ordinal())
            .field("is_aborted", &self.is_aborted())
            .finish_non_exhaustive()
    }
}
