use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hip::interop::{self, Handle, Library, lock};
use hip::{HipContext, HipStream};

use crate::family::Family;
use crate::guard::{HandleGuard, Usage, poll};
use crate::owned::RawComm;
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
    /// Shared with the family, which may abort it.
    pub(crate) handle: Arc<Handle<RawComm>>,
    pub(crate) family: Arc<Family>,
    pub(crate) place: Place,
    /// Apart from the handle's lock, so that reading it never waits for a call.
    timeout: Mutex<Duration>,
}

/// Where a rank stands.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Place {
    /// The same for all ranks of a communicator.
    pub(crate) world: u64,
    pub(crate) rank: usize,
    pub(crate) world_size: usize,
}

impl Comm {
    pub(crate) fn new(
        raw: RawComm,
        place: Place,
        stream: Arc<HipStream>,
        timeout: Duration,
    ) -> Result<Self> {
        let handle = Arc::new(Handle::adopt(stream, raw, Usage::default())?);
        Ok(Self {
            family: Family::join(place.world, handle.clone()),
            handle,
            place,
            timeout: Mutex::new(timeout),
        })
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
        self.handle.context()
    }

    /// The stream that work is queued on.
    pub fn stream(&self) -> Arc<HipStream> {
        self.handle.stream()
    }

    /// Queues later work on `stream`, after what the communicator has queued so far. The host does
    /// not wait. The communicator keeps alive every stream that it has used, as RCCL may return to it.
    ///
    /// # Errors
    ///
    /// If the stream is another device's, is in a capture that this cannot join, or the communicator is
    /// aborted. It then keeps its stream.
    pub fn set_stream(&self, stream: Arc<HipStream>) -> Result<()> {
        let mut guard = self.enter()?;
        // Ordering the streams blocks if a queue is full, and an abort must be able to end that.
        guard.raw_comm().begin_call();
        let previous = guard.locked.set_stream(stream);
        guard.raw_comm().end_call();
        // `Usage` keeps the old stream, so this is not its last reference.
        previous
            .map(drop)
            .or_else(|error| guard.handle().and(Err(error)))
    }

    /// How long a call waits for the other ranks before it aborts the communicator.
    pub fn timeout(&self) -> Duration {
        *lock(&self.timeout)
    }

    /// Sets the [`timeout`](Self::timeout) of later calls. [`Duration::MAX`] means none.
    pub fn set_timeout(&self, timeout: Duration) {
        *lock(&self.timeout) = timeout;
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
        let (stream, comm) = (self.enter()?.stream().clone(), self.handle.library());
        // Draws in what a graph's replay has queued on another stream.
        let mut work = stream.work();
        work.mutate(&comm);
        work.not_capturable("waiting for a communicator");
        work.submit(|_| Ok::<_, Error>(()))?;

        let finished = poll(self.timeout(), || {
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
        guard.locked.state_mut().has_raw_calls = true;
        Ok(guard)
    }

    /// The raw handle, or `None` once the communicator is aborted.
    ///
    /// Any call on `self` may abort it, so it must not be used while another thread uses `self`.
    /// [`lock`](Self::lock) keeps other threads out.
    pub fn handle(&self) -> Option<ncclComm_t> {
        self.handle.library().raw()
    }

    pub(crate) fn enter(&self) -> Result<HandleGuard<'_>> {
        let guard = HandleGuard::new(self)?;
        // Checked only now, as an abort that begins later will wait for the guard.
        guard.handle().map(|_| guard)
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
