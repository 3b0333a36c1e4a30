use std::cell::Cell;
use std::ffi::c_void;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use hip::interop::{self, Retained, Work, beside_captures, check_may_block, without_captures};
use hip::{HipContext, HipStream};

use crate::allocator::Allocator;
use crate::sys::{miopenAllocatorFunction, miopenDeallocatorFunction, miopenHandle_t};
use crate::{Error, Result, result, sys};

/// About what the rocBLAS handle inside allocates.
const OWN_MEMORY: usize = 32 << 20;
/// Holds the largest workspace that rocBLAS chooses, and two hipBLASLt handles.
const ROOM_WITH_HIPBLASLT: usize = 256 << 20;
/// Holds the kernels that one operation may load, rocBLAS's included.
const ROOM_FOR_KERNELS: usize = 32 << 20;
/// With this much free, the driver is not asked again until our allocator has taken more.
const PLENTY: usize = 512 << 20;

/// A MIOpen handle: the stream that operations run on, and the kernels compiled for them.
///
/// Clones are the same handle, and threads take turns on it. MIOpen compiles a kernel when it first
/// meets a problem, which takes up to seconds, and keeps it on disk for later runs.
///
/// ```
/// let ctx = hip::HipContext::new(0)?;
/// let miopen = miopen::Miopen::new(ctx.new_stream()?)?;
/// let other = ctx.new_stream()?;
/// miopen.set_stream(other.clone())?;
/// assert_eq!(miopen.stream(), other);
/// # Ok::<(), miopen::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "Cudnn", alias = "miopenHandle_t")]
pub struct Miopen(Arc<Shared>);

struct Shared {
    raw: Retained<RawHandle>,
    state: Mutex<State>,
    /// A copy that can be read while an operation holds the state.
    stream: Mutex<Arc<HipStream>>,
}

pub(crate) struct State {
    pub(crate) stream: Arc<HipStream>,
    pub(crate) is_profiling: bool,
    /// How long the last operation took, if it was timed and its kernels were not MIOpen's.
    pub(crate) own_kernel_time: Cell<Option<Duration>>,
}

/// Sole use of a handle, from [`Miopen::lock`].
#[must_use = "the handle is unlocked when the guard is dropped"]
pub struct HandleGuard<'a> {
    pub(crate) raw: &'a Retained<RawHandle>,
    pub(crate) state: MutexGuard<'a, State>,
}

pub(crate) struct RawHandle {
    pub(crate) handle: miopenHandle_t,
    pub(crate) allocator: Box<Allocator>,
    context: Arc<HipContext>,
    has_blas_kernels: OnceLock<()>,
    /// The allocator's count of driver allocations when there last was plenty of memory.
    plenty_at: AtomicU64,
}

// SAFETY: a handle may move between threads.
unsafe impl Send for RawHandle {}
// SAFETY: it is passed to MIOpen only through `HandleGuard`.
unsafe impl Sync for RawHandle {}

impl Miopen {
    /// Creates a handle that runs on `stream`, and keeps it alive.
    ///
    /// # Errors
    ///
    /// If MIOpen cannot be loaded or memory runs out; or during any capture, since MIOpen creates a
    /// hipBLASLt handle, which would end the process.
    pub fn new(stream: Arc<HipStream>) -> Result<Self> {
        let context = stream.context();
        let create = || {
            make_room(context)?;
            // SAFETY: the stream is live, and its device is current.
            unsafe { result::handle::create(stream.hip_stream()) }
        };
        let raw = RawHandle {
            handle: without_captures(context, create)?,
            allocator: Box::default(),
            context: context.clone(),
            has_blas_kernels: OnceLock::new(),
            plenty_at: AtomicU64::new(u64::MAX),
        };
        let raw = Retained::holding(context, raw, OWN_MEMORY);
        raw.allocator.set_stream(&stream);
        // SAFETY: nobody else has the handle yet, and `RawHandle` drops the allocator after it.
        unsafe { raw.allocator.install(raw.handle) }?;
        let state = State {
            stream: stream.clone(),
            is_profiling: false,
            own_kernel_time: Cell::new(None),
        };
        let (state, stream) = (Mutex::new(state), Mutex::new(stream));
        Ok(Self(Arc::new(Shared { raw, state, stream })))
    }

    /// The device that the handle serves.
    pub fn context(&self) -> &Arc<HipContext> {
        self.0.raw.context()
    }

    /// The stream that operations run on.
    pub fn stream(&self) -> Arc<HipStream> {
        lock(&self.0.stream).clone()
    }

    /// Moves the handle and its plans to `stream`. Their work there follows their earlier work.
    ///
    /// # Errors
    ///
    /// If the stream is another device's, or another thread is capturing it. The handle then keeps
    /// its stream.
    pub fn set_stream(&self, stream: Arc<HipStream>) -> Result<()> {
        let mut guard = self.lock()?;
        let mut work = stream.work();
        work.mutate(guard.raw);
        // SAFETY: the handle is locked, and keeps the stream for as long as it refers to it.
        work.submit(|raw| unsafe { result::handle::set_stream(guard.handle(), raw) })?;
        guard.raw.allocator.set_stream(&stream);
        *lock(&self.0.stream) = stream.clone();
        let previous = std::mem::replace(&mut guard.state.stream, stream);
        // Dropping a borrowed stream can wait for it.
        drop(guard);
        drop(previous);
        Ok(())
    }

    /// Turns the timing of kernels on or off. While it is on, each operation waits for its kernels
    /// and cannot be captured.
    ///
    /// # Errors
    ///
    /// Inside a host callback.
    pub fn set_profiling(&self, enable: bool) -> Result<()> {
        let mut guard = self.lock()?;
        // SAFETY: the handle is live and locked.
        unsafe { result::handle::enable_profiling(guard.handle(), enable) }?;
        guard.state.is_profiling = enable;
        Ok(())
    }

    /// How long the last kernel ran, or `None` unless [profiling](Self::set_profiling) is on.
    ///
    /// # Errors
    ///
    /// Inside a host callback.
    pub fn kernel_time(&self) -> Result<Option<Duration>> {
        let guard = self.lock()?;
        // SAFETY: the handle is live and locked.
        let ms = unsafe { result::handle::kernel_time_ms(guard.handle()) }?;
        let time = Duration::try_from_secs_f32(ms / 1000.0).unwrap_or_default();
        let time = guard.state.own_kernel_time.get().unwrap_or(time);
        Ok(guard.state.is_profiling.then_some(time))
    }

    /// Has MIOpen take its scratch memory from these functions, not from the caching allocator.
    /// `None` for both selects MIOpen's own. Workspaces and saved state are not affected.
    ///
    /// # Errors
    ///
    /// Inside a host callback.
    ///
    /// # Safety
    ///
    /// Until [`reset_allocator`](Self::reset_allocator) or the end of the last clone and plan, the
    /// functions may be called with `context` on any thread that uses the handle, and must not use
    /// it. `allocate` must return null or unused memory of this device, at least as large as asked.
    /// `free` must keep that from reuse until the work queued so far has run.
    pub unsafe fn set_allocator(
        &self,
        allocate: miopenAllocatorFunction,
        free: miopenDeallocatorFunction,
        context: *mut c_void,
    ) -> Result<()> {
        let guard = self.lock()?;
        // SAFETY: the handle is live and locked, and the caller vouches for the rest.
        unsafe { result::handle::set_allocator(guard.handle(), allocate, free, context) }
    }

    /// Undoes [`set_allocator`](Self::set_allocator).
    ///
    /// # Errors
    ///
    /// Inside a host callback.
    pub fn reset_allocator(&self) -> Result<()> {
        let guard = self.lock()?;
        // SAFETY: the handle is live and locked, and `RawHandle` drops the allocator after it.
        unsafe { guard.raw.allocator.install(guard.handle()) }
    }

    /// The raw handle, which lives as long as any clone of `self`.
    ///
    /// It must not be used while another thread uses `self`, nor be given another stream or have its
    /// profiling changed. [`lock`](Self::lock) sees to the first, and lets graphs retain the handle.
    pub fn handle(&self) -> miopenHandle_t {
        self.0.raw.handle
    }

    /// Reserves the handle for raw calls. Other calls on it and its plans block until the guard is
    /// dropped, so the thread that holds it must make none.
    ///
    /// # Errors
    ///
    /// Inside a host callback or [`Work::submit`], where waiting for the lock could deadlock.
    pub fn lock(&self) -> Result<HandleGuard<'_>> {
        check_may_block()?;
        Ok(HandleGuard {
            raw: &self.0.raw,
            state: lock(&self.0.state),
        })
    }
}

impl HandleGuard<'_> {
    /// The raw handle. Leave its stream and profiling as they are.
    pub fn handle(&self) -> miopenHandle_t {
        self.raw.handle
    }

    /// The stream that the handle queues work on.
    pub fn stream(&self) -> &Arc<HipStream> {
        &self.state.stream
    }

    /// Begins describing a raw call. The handle is already declared.
    pub fn work(&self) -> Work<'_> {
        let mut work = self.state.stream.work();
        // The rocBLAS handle inside has a workspace, so uses on two streams must take turns.
        work.mutate(self.raw);
        work
    }

    /// The device's processor, such as `gfx1201`.
    pub(crate) fn processor(&self) -> &str {
        self.raw.context().target().processor()
    }

    /// Fails if rocBLAS, which does MIOpen's matrix products, would abort on loading its kernels.
    pub(crate) fn check_blas(&self) -> Result<()> {
        if self.raw.has_blas_kernels.get().is_none() {
            rocblas::check_kernels(self.raw.context()).map_err(Error::from_rocblas)?;
            self.raw.has_blas_kernels.get_or_init(|| ());
        }
        Ok(())
    }

    /// Makes sure that kernels can be loaded. They are not in our cache's memory, and MIOpen would
    /// fail without saying why.
    pub(crate) fn make_room_for_kernels(&self) -> Result<()> {
        let (context, plenty_at) = (self.raw.context(), &self.raw.plenty_at);
        let allocations = context.memory_stats().driver_allocations;
        if plenty_at.load(Relaxed) != allocations
            && interop::make_room(context, "the loader of MIOpen's kernels", ROOM_FOR_KERNELS)?
                >= PLENTY
        {
            plenty_at.store(allocations, Relaxed);
        }
        Ok(())
    }

    /// Makes calls that queue no work, but may compile and load kernels.
    pub(crate) fn set_up<R>(&self, call: impl FnOnce(miopenHandle_t) -> Result<R>) -> Result<R> {
        self.make_room_for_kernels()?;
        beside_captures(self.raw.context(), || call(self.raw.handle))
    }
}

impl Drop for RawHandle {
    fn drop(&mut self) {
        // SAFETY: `Retained` drops this after all work and graphs that use the handle. Its stream
        // may be gone by then, so it gets the null stream first.
        let destroyed = unsafe {
            result::handle::set_stream(self.handle, std::ptr::null_mut())
                .and_then(|()| result::handle::destroy(self.handle))
        };
        if let Err(error) = destroyed {
            self.context
                .record_err::<()>(Err(hip::Error::Library(error.into())));
        }
    }
}

/// Makes sure that the BLAS handles inside a new handle get their memory: MIOpen does not look
/// whether rocBLAS's did, and hipBLASLt, which AMD's builds use, exits if it does not.
fn make_room(context: &HipContext) -> Result<()> {
    let needed = match has_hipblaslt()? {
        true => ROOM_WITH_HIPBLASLT,
        false => OWN_MEMORY,
    };
    interop::make_room(context, "miopenCreateWithStream", needed)?;
    Ok(())
}

/// Whether MIOpen is built on hipBLASLt, as AMD's is and Debian's is not.
pub(crate) fn has_hipblaslt() -> Result<bool> {
    // On Windows a lookup does not go on into a library's dependencies.
    Ok(cfg!(windows) || sys::library()?.has_symbol("hipblasLtCreate"))
}

impl fmt::Debug for HandleGuard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut guard = f.debug_struct("HandleGuard");
        guard.field("stream", self.stream()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Miopen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut miopen = f.debug_struct("Miopen");
        miopen
            .field("stream", &self.stream())
            .finish_non_exhaustive()
    }
}

/// Locks through poison: our state is consistent wherever foreign code can panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
