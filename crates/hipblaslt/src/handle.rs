use std::num::NonZeroUsize;
use std::sync::Arc;

use hip::HipStream;
use hip::interop::{self, Footprint, Handle, Library};
use lru::LruCache;

use crate::faults::Platform;
use crate::plan::Plan;
use crate::problem::Spec;
use crate::relay::Streams;
use crate::sys::hipblasLtHandle_t;
use crate::{Error, Result, Version, result};

const DEFAULT_WORKSPACE_LIMIT: usize = 64 << 20;
const DEFAULT_CACHE_CAPACITY: NonZeroUsize = NonZeroUsize::new(256).unwrap();
/// A handle allocates 25 MiB in hipBLASLt 1.2, and 8 MiB more from 1.5. The margin is for other versions.
const FOOTPRINT: Footprint = Footprint {
    to_create: 64 << 20,
    kept: 25 << 20,
    workspace: 0,
};

/// Sole use of a handle, from [`HipBlasLT::lock`].
pub type HandleGuard<'a> = interop::HandleGuard<'a, RawHandle>;
pub(crate) type Locked<'a> = interop::Locked<'a, RawHandle>;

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
#[derive(Debug)]
pub struct HipBlasLT {
    pub(crate) handle: Handle<RawHandle>,
    /// Major × 100000 + minor × 100 + patch.
    pub(crate) version: u32,
    pub(crate) platform: Platform,
}

#[expect(missing_debug_implementations, reason = "no user can reach it")]
pub struct State {
    pub(crate) streams: Streams,
    pub(crate) workspace_limit: usize,
    /// `None` records that a problem has no algorithm, which is slow to find out.
    pub(crate) plans: LruCache<Spec, Option<Arc<Plan>>>,
}

/// hipBLASLt's C handle. The library is given a stream and a workspace with each call.
#[derive(Debug)]
pub struct RawHandle(hipblasLtHandle_t);

// SAFETY: a hipBLASLt handle is tied to no thread.
unsafe impl Library for RawHandle {
    type Raw = hipblasLtHandle_t;
    type State = State;
    type Error = Error;

    const NAME: &str = "hipBLASLt";
    /// With less, the first run of a kernel ends in an internal error.
    const ROOM_FOR_KERNELS: usize = 32 << 20;

    fn raw(&self) -> hipblasLtHandle_t {
        self.0
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        // SAFETY: the caller has seen that nothing uses the handle any more.
        unsafe { result::destroy_handle(self.0) }
    }
}

/// # The handle
///
/// A method that lists no errors fails only where [`lock`](Self::lock) does.
#[expect(clippy::missing_errors_doc, reason = "those of `lock` are named once")]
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
        crate::sys::library()?;
        #[cfg(target_os = "linux")]
        crate::compiler_cache::avoid_if_faulty();
        let state = State {
            streams: Streams::new(platform.most_streams),
            workspace_limit: DEFAULT_WORKSPACE_LIMIT,
            plans: LruCache::new(DEFAULT_CACHE_CAPACITY),
        };
        // SAFETY: `Handle::create` holds captures off, and has checked that there is memory.
        let create = || unsafe { result::create_handle() }.map(RawHandle);
        let handle = Handle::create(stream, FOOTPRINT, state, create)?;
        // SAFETY: no other thread has the handle yet.
        let version = unsafe { result::get_version(handle.library().0) }?.unsigned_abs();
        Ok(Self {
            handle,
            version,
            platform,
        })
    }

    /// Lets products of `f16` take subnormal factors, those below 6.1·10⁻⁵, for zero where that is faster.
    ///
    /// That is so on gfx90a (MI200) alone, whose matrix instructions for `f16` flush them. By default such
    /// products are computed from copies in `f32`, for which AMD gives a quarter of the peak rate.
    /// A plan, cached or not, stays as it was made.
    #[must_use]
    pub fn allow_flushing_subnormals(mut self) -> Self {
        self.platform.flushes_subnormals = false;
        self
    }

    hip::handle_methods!();

    /// The raw handle, which lives as long as `self`.
    ///
    /// Raw calls must not overlap this handle's own, on the host or on the device.
    /// [`lock`](Self::lock) sees to that, and lets graphs retain the handle.
    pub fn handle(&self) -> hipblasLtHandle_t {
        self.handle.library().0
    }

    /// Reserves the handle for raw calls. Other calls on `self` block until the guard is dropped,
    /// so the thread that holds it must make none.
    ///
    /// # Errors
    ///
    /// Inside a host callback or [`Work::submit`](interop::Work::submit), where waiting for the lock could deadlock.
    pub fn lock(&self) -> Result<HandleGuard<'_>> {
        Ok(self.handle.lock()?.into())
    }

    /// The library's version. Unlike its siblings, hipBLASLt tells it only to a handle.
    pub fn version(&self) -> Version {
        let code = self.version;
        Version::new(code / 100_000, code / 100 % 1000, code % 100)
    }

    /// The most workspace, in bytes, that a new plan may need. It starts as 64 MiB.
    pub fn workspace_limit(&self) -> Result<usize> {
        Ok(self.handle.lock()?.state().workspace_limit)
    }

    /// Sets the [limit](Self::workspace_limit), and forgets the cached plans and the workspace.
    /// Plans that the caller holds keep their algorithms.
    pub fn set_workspace_limit(&self, bytes: usize) -> Result<()> {
        let mut locked = self.handle.lock()?;
        locked.state_mut().workspace_limit = bytes;
        locked.state_mut().plans.clear();
        locked.set_workspace_size(0)
    }

    /// The bytes of workspace that the handle holds: the most that any of its plans has needed.
    #[doc(alias = "workspace")]
    pub fn workspace_size(&self) -> Result<usize> {
        Ok(self.handle.lock()?.workspace().len())
    }

    /// Sets how many plans [`matmul`](Self::matmul) and its like may cache. It starts as 256, and
    /// the plan used longest ago goes first.
    pub fn set_cache_capacity(&self, plans: NonZeroUsize) -> Result<()> {
        self.handle.lock()?.state_mut().plans.resize(plans);
        Ok(())
    }

    /// The number of cached plans.
    pub fn cached_plan_count(&self) -> Result<usize> {
        Ok(self.handle.lock()?.state().plans.len())
    }
}
