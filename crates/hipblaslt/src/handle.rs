use std::fmt;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hip::interop::{self, Retained, Work};
use hip::{CaptureError, HipContext, HipSlice, HipStream};
use lru::LruCache;

use crate::faults::Platform;
use crate::plan::Plan;
use crate::problem::Spec;
use crate::relay::Streams;
use crate::sys::hipblasLtHandle_t;
use crate::{Result, Version, result};

const DEFAULT_WORKSPACE_LIMIT: usize = 64 << 20;
const DEFAULT_CACHE_CAPACITY: NonZeroUsize = NonZeroUsize::new(256).unwrap();
/// What a handle allocates in hipBLASLt 1.2. From 1.5 it is 8 MiB more.
const HANDLE_BYTES: usize = 25 << 20;
/// How much must be free to create one. The margin is for other versions.
const ROOM_FOR_HANDLE: usize = 64 << 20;

/// Threads that created handles together would all count on the same free memory.
static CREATING: Mutex<()> = Mutex::new(());

/// A hipBLASLt handle, with its stream, its workspace and a cache of plans.
///
/// Threads may share one, and then take turns. For products that run side by side, give each
/// stream a handle of its own; they can share plans. Everything but creating a handle and timing
/// works inside a capture, and the graph keeps the handle and the workspace alive.
#[doc(
    alias = "CudaBlasLT",
    alias = "Matmul",
    alias = "MatmulShared",
    alias = "Workspace"
)]
pub struct HipBlasLT {
    handle: Retained<Handle>,
    /// Major × 100000 + minor × 100 + patch.
    pub(crate) version: u32,
    pub(crate) platform: Platform,
    state: Mutex<State>,
    /// The same as the state's, where reading it never waits for a call.
    stream: Mutex<Arc<HipStream>>,
}

pub(crate) struct State {
    pub(crate) queue: Queue,
    streams: Streams,
    pub(crate) workspace_limit: usize,
    /// `None` records that a problem has no algorithm, which is slow to find out.
    pub(crate) plans: LruCache<Spec, Option<Plan>>,
}

/// What a run uses of its handle.
pub(crate) struct Queue {
    pub(crate) handle: Retained<Handle>,
    pub(crate) stream: Arc<HipStream>,
    /// Where the products of `stream` run, if not on that itself.
    pub(crate) relay: Option<Arc<HipStream>>,
    pub(crate) workspace: Option<HipSlice<u8>>,
}

impl HipBlasLT {
    /// A handle that queues its work on `stream`.
    ///
    /// # Errors
    ///
    /// If hipBLASLt cannot be loaded; or, where the library would exit, if memory is short or a
    /// stream [is being captured](interop::without_captures).
    pub fn new(stream: Arc<HipStream>) -> Result<Self> {
        let platform = Platform::new(stream.context());
        Self::on(stream, platform)
    }

    pub(crate) fn on(stream: Arc<HipStream>, platform: Platform) -> Result<Self> {
        let context = stream.context();
        crate::sys::library()?;
        #[cfg(target_os = "linux")]
        crate::compiler_cache::avoid_if_faulty();
        let raw = interop::without_captures(context, || {
            let _creating = lock(&CREATING);
            interop::make_room(context, "hipblasLtCreate", ROOM_FOR_HANDLE)?;
            // SAFETY: nothing is being captured, and there is memory.
            unsafe { result::create_handle() }
        })?;
        let handle = Retained::holding(
            context,
            Handle {
                raw,
                context: context.clone(),
            },
            HANDLE_BYTES,
        );
        // SAFETY: the handle is alive.
        let version = unsafe { result::get_version(raw) }?.unsigned_abs();

        // The library zeroes its counters on the null stream, which ours do not wait for.
        note_use(&context.default_stream(), &handle)?;

        let mut streams = Streams::new(platform.most_streams);
        let state = State {
            queue: Queue {
                handle: handle.clone(),
                stream: stream.clone(),
                relay: streams.relay_for(&stream)?,
                workspace: None,
            },
            streams,
            workspace_limit: DEFAULT_WORKSPACE_LIMIT,
            plans: LruCache::new(DEFAULT_CACHE_CAPACITY),
        };
        Ok(Self {
            handle,
            version,
            platform,
            state: Mutex::new(state),
            stream: Mutex::new(stream),
        })
    }

    /// The handle's device.
    pub fn context(&self) -> &Arc<HipContext> {
        self.handle.context()
    }

    /// The stream that gets the handle's work.
    pub fn stream(&self) -> Arc<HipStream> {
        lock(&self.stream).clone()
    }

    /// Sends later work to `stream`. It runs after what the old stream has been given so far.
    ///
    /// # Errors
    ///
    /// If the stream belongs to another device.
    pub fn set_stream(&self, stream: Arc<HipStream>) -> Result<()> {
        let mut state = self.state()?;
        state.queue.check_device("a stream", stream.context())?;
        // Raw calls have left no trace, so the whole of the old stream stands in for them.
        match note_use(&state.queue.stream, &self.handle) {
            Ok(()) | Err(hip::Error::Capture(CaptureError::OtherThread)) => {}
            Err(error) => return Err(error.into()),
        }
        state.queue.relay = state.streams.relay_for(&stream)?;
        *lock(&self.stream) = stream.clone();
        let previous = std::mem::replace(&mut state.queue.stream, stream);
        drop((state, previous));
        Ok(())
    }

    /// The raw handle, which lives as long as `self`.
    ///
    /// Raw calls must not overlap this handle's own, on the host or on the device.
    /// [`lock`](Self::lock) sees to that, and lets graphs retain the handle.
    pub fn handle(&self) -> hipblasLtHandle_t {
        self.handle.raw()
    }

    /// Reserves the handle for raw calls. Other calls on `self` block until the guard is dropped,
    /// so the thread that holds it must make none.
    ///
    /// # Errors
    ///
    /// Inside a host callback or [`Work::submit`], where waiting for the lock could deadlock.
    pub fn lock(&self) -> Result<HandleGuard<'_>> {
        self.state().map(HandleGuard)
    }

    /// The library's version. Unlike its siblings, hipBLASLt tells it only to a handle.
    pub fn version(&self) -> Version {
        let code = self.version;
        Version::new(code / 100_000, code / 100 % 1000, code % 100)
    }

    /// The most workspace, in bytes, that a new plan may need. It starts as 64 MiB.
    ///
    /// # Errors
    ///
    /// As [`lock`](Self::lock).
    pub fn workspace_limit(&self) -> Result<usize> {
        Ok(self.state()?.workspace_limit)
    }

    /// Sets the [limit](Self::workspace_limit), and forgets the cached plans and the workspace.
    /// Plans that the caller holds keep their algorithms.
    ///
    /// # Errors
    ///
    /// As [`lock`](Self::lock).
    pub fn set_workspace_limit(&self, bytes: usize) -> Result<()> {
        let mut state = self.state()?;
        state.workspace_limit = bytes;
        state.plans.clear();
        state.queue.workspace = None;
        Ok(())
    }

    /// The bytes of workspace that the handle holds: the most that any of its plans has needed.
    ///
    /// # Errors
    ///
    /// As [`lock`](Self::lock).
    #[doc(alias = "workspace")]
    pub fn workspace_size(&self) -> Result<usize> {
        Ok(self.state()?.queue.workspace_size())
    }

    /// Sets how many plans [`matmul`](Self::matmul) and its like may cache. It starts as 256, and
    /// the plan used longest ago goes first.
    ///
    /// # Errors
    ///
    /// As [`lock`](Self::lock).
    pub fn set_cache_capacity(&self, plans: NonZeroUsize) -> Result<()> {
        self.state()?.plans.resize(plans);
        Ok(())
    }

    /// The number of cached plans.
    ///
    /// # Errors
    ///
    /// As [`lock`](Self::lock).
    pub fn cached_plan_count(&self) -> Result<usize> {
        Ok(self.state()?.plans.len())
    }

    #[inline]
    pub(crate) fn state(&self) -> Result<MutexGuard<'_, State>> {
        interop::check_may_block()?;
        Ok(self.settings())
    }

    #[inline]
    pub(crate) fn settings(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

/// Locks through poison: a panic under a [`HandleGuard`] leaves nothing of ours half done.
#[inline]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl fmt::Debug for HipBlasLT {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HipBlasLT")
            .field("device", &self.context().ordinal())
            .field("raw", &self.handle())
            .field("version", &self.version())
            .finish_non_exhaustive()
    }
}

/// Sole use of a handle, from [`HipBlasLT::lock`].
#[must_use = "the handle is unlocked when the guard is dropped"]
pub struct HandleGuard<'a>(MutexGuard<'a, State>);

impl HandleGuard<'_> {
    /// The raw handle.
    pub fn handle(&self) -> hipblasLtHandle_t {
        self.0.queue.handle.raw()
    }

    /// The stream that the handle queues work on.
    pub fn stream(&self) -> &Arc<HipStream> {
        &self.0.queue.stream
    }

    /// Begins describing a raw call. The handle is already declared; the workspace is the caller's.
    pub fn work(&self) -> Work<'_> {
        let mut work = self.stream().work();
        work.mutate(&self.0.queue.handle);
        work
    }
}

impl fmt::Debug for HandleGuard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HandleGuard")
            .field("handle", &self.handle())
            .field("stream", self.stream())
            .finish()
    }
}

impl Queue {
    fn workspace_size(&self) -> usize {
        self.workspace.as_ref().map_or(0, HipSlice::len)
    }

    /// Grows the workspace to `bytes`. Work and graphs that use the old one keep it.
    #[inline]
    pub(crate) fn reserve(&mut self, bytes: usize) -> Result<()> {
        if self.workspace_size() < bytes {
            // SAFETY: only the library's kernels see it, and they write before they read.
            self.workspace = Some(unsafe { interop::workspace(&self.stream, bytes) }?);
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn check_device(&self, what: &'static str, owner: &HipContext) -> Result<()> {
        Ok(interop::check_device(what, owner, self.handle.context())?)
    }
}

/// Makes the handle's later work wait for all that `stream` has been given.
fn note_use(stream: &HipStream, handle: &Retained<Handle>) -> hip::Result<()> {
    let mut work = stream.work();
    work.mutate(handle);
    work.submit(|_| Ok(()))
}

pub(crate) struct Handle {
    raw: hipblasLtHandle_t,
    context: Arc<HipContext>,
}

// SAFETY: a handle is tied to no thread, and every call on it is made under its owner's lock.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    pub(crate) fn raw(&self) -> hipblasLtHandle_t {
        self.raw
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: it is `Retained`, so nothing uses it, and its device is current and idle.
        if let Err(error) = unsafe { result::destroy_handle(self.raw) } {
            self.context
                .record_err::<()>(Err(hip::Error::Library(error.into())));
        }
    }
}
