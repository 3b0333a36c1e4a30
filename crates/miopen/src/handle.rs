use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::ffi::c_void;
use std::sync::Arc;
use std::time::Duration;

use hip::HipStream;
use hip::interop::{self, Footprint, Handle, Library};

use crate::allocator::Allocator;
use crate::sys::{miopenAllocatorFunction, miopenDeallocatorFunction, miopenHandle_t};
use crate::{Error, Result, result, sys};

/// About what the rocBLAS handle inside allocates.
const OWN_MEMORY: usize = 32 << 20;
/// Holds the largest workspace that rocBLAS chooses, and two hipBLASLt handles.
const ROOM_WITH_HIPBLASLT: usize = 256 << 20;

/// Sole use of a handle, from [`Miopen::lock`]. Leave its profiling as it is.
pub type HandleGuard<'a> = interop::HandleGuard<'a, RawHandle>;

/// A MIOpen handle: the stream that operations run on, and the kernels compiled for them.
///
/// Clones are the same handle, and threads take turns on it. MIOpen compiles a kernel when it first
/// meets a problem, which takes up to seconds, and keeps it on disk for later runs. The handle and
/// its plans share one workspace, which grows to the most that any of them has needed.
///
/// ```
/// let ctx = hip::HipContext::new(0)?;
/// let miopen = miopen::Miopen::new(ctx.new_stream()?)?;
/// let other = ctx.new_stream()?;
/// miopen.set_stream(other.clone())?;
/// assert_eq!(miopen.stream(), other);
/// # Ok::<(), miopen::Error>(())
/// ```
#[derive(Debug, Clone)]
#[doc(alias = "Cudnn", alias = "miopenHandle_t")]
pub struct Miopen {
    pub(crate) handle: Arc<Handle<RawHandle>>,
}

/// MIOpen's own handle, and the allocator that it points to.
#[derive(Debug)]
pub struct RawHandle {
    raw: miopenHandle_t,
    pub(crate) allocator: Box<Allocator>,
}

/// What operations change under the handle's lock.
#[derive(Debug, Default)]
pub struct State {
    pub(crate) is_profiling: bool,
    /// How long the last operation took, if it was timed and its kernels were not MIOpen's.
    pub(crate) own_kernel_time: Cell<Option<Duration>>,
    /// A hash of each problem that MIOpen has run, and so has no need to compile for.
    pub(crate) problems_run: RefCell<HashSet<u64>>,
    /// Whether rocBLAS is known to have kernels for the device.
    pub(crate) has_blas_kernels: Cell<bool>,
    /// Whether the user has accepted [`FLUSHED_SUBNORMALS`](crate::faults::FLUSHED_SUBNORMALS).
    pub(crate) may_flush_subnormals: bool,
}

// SAFETY: MIOpen ties a handle to no thread, and the allocator has a lock of its own.
unsafe impl Library for RawHandle {
    type Raw = miopenHandle_t;
    type State = State;
    type Error = Error;

    const NAME: &'static str = "MIOpen";
    /// It holds rocBLAS's kernels too.
    const ROOM_FOR_KERNELS: usize = 32 << 20;
    const COMPILES: bool = true;

    fn raw(&self) -> miopenHandle_t {
        self.raw
    }

    unsafe fn bind(&self, stream: &Arc<HipStream>) -> Result<()> {
        // SAFETY: the caller has sole use of the handle, and keeps the stream alive.
        unsafe { result::handle::set_stream(self.raw, stream.hip_stream()) }?;
        self.allocator.set_stream(stream);
        Ok(())
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        // SAFETY: nothing uses the handle any more. It gets the null stream, as its own may be gone.
        unsafe {
            result::handle::set_stream(self.raw, std::ptr::null_mut())?;
            result::handle::destroy(self.raw)
        }
    }
}

impl Miopen {
    /// Creates a handle that runs on `stream`, and keeps it alive.
    ///
    /// # Errors
    ///
    /// If MIOpen cannot be loaded, or memory or the disk runs out; or during any capture, since
    /// MIOpen creates a hipBLASLt handle, which would end the process.
    pub fn new(stream: Arc<HipStream>) -> Result<Self> {
        let footprint = Footprint {
            // MIOpen does not look whether rocBLAS got its memory, and hipBLASLt exits without.
            to_create: match has_hipblaslt()? {
                true => ROOM_WITH_HIPBLASLT,
                false => OWN_MEMORY,
            },
            kept: OWN_MEMORY,
            workspace: 0,
        };
        let handle = Handle::create(stream.clone(), footprint, State::default(), || {
            // SAFETY: the stream is live, and its device is current.
            let raw = unsafe { result::handle::create(stream.hip_stream()) }?;
            let allocator = Box::default();
            Ok(RawHandle { raw, allocator })
        })?;
        let miopen = Self {
            handle: handle.into(),
        };
        miopen.reset_allocator().map(|()| miopen)
    }

    /// Lets convolutions of `f16` take subnormal numbers, those below 6.1·10⁻⁵, for zero where that is
    /// faster. Their gradients may then also have only the precision of `bf16`.
    ///
    /// That is so on gfx90a (MI200) alone, whose matrix instructions for `f16` flush them. By default such
    /// convolutions run on copies in `f32`, for which AMD gives a quarter of the peak rate. A pass that a
    /// plan has compiled stays as it is.
    ///
    /// # Errors
    ///
    /// Inside a host callback.
    pub fn allow_flushing_subnormals(self) -> Result<Self> {
        self.handle.lock()?.state_mut().may_flush_subnormals = true;
        Ok(self)
    }

    hip::handle_methods!();

    /// Turns the timing of kernels on or off. While it is on, each operation waits for its kernels
    /// and cannot be captured.
    ///
    /// # Errors
    ///
    /// Inside a host callback.
    pub fn set_profiling(&self, enable: bool) -> Result<()> {
        let mut guard = self.handle.lock()?;
        // SAFETY: the handle is live and locked.
        unsafe { result::handle::enable_profiling(guard.raw(), enable) }?;
        guard.state_mut().is_profiling = enable;
        Ok(())
    }

    /// How long the last kernel ran, or `None` unless [profiling](Self::set_profiling) is on.
    ///
    /// # Errors
    ///
    /// Inside a host callback.
    pub fn kernel_time(&self) -> Result<Option<Duration>> {
        let guard = self.handle.lock()?;
        // SAFETY: the handle is live and locked.
        let ms = unsafe { result::handle::kernel_time_ms(guard.raw()) }?;
        let time = Duration::try_from_secs_f32(ms / 1000.0).unwrap_or_default();
        let time = guard.state().own_kernel_time.get().unwrap_or(time);
        Ok(guard.state().is_profiling.then_some(time))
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
        let guard = self.handle.lock()?;
        // SAFETY: the handle is live and locked, and the caller vouches for both functions.
        unsafe { result::handle::set_allocator(guard.raw(), allocate, free, context) }
    }

    /// Undoes [`set_allocator`](Self::set_allocator).
    ///
    /// # Errors
    ///
    /// Inside a host callback.
    pub fn reset_allocator(&self) -> Result<()> {
        let guard = self.handle.lock()?;
        // SAFETY: the handle is live and locked, and `RawHandle` drops the allocator after it.
        unsafe { guard.library().allocator.install(guard.raw()) }
    }

    /// The raw handle, which lives as long as any clone of `self`.
    ///
    /// It must not be used while another thread uses `self`, nor be given another stream or have its
    /// profiling changed. [`lock`](Self::lock) keeps other threads out, and lets graphs retain it.
    pub fn handle(&self) -> miopenHandle_t {
        self.handle.library().raw
    }

    /// Reserves the handle for raw calls. Other calls on it and its plans block until the guard is
    /// dropped, so the thread that holds it must make none.
    ///
    /// # Errors
    ///
    /// Inside a host callback or [`Work::submit`](interop::Work::submit), where waiting for the lock could deadlock.
    pub fn lock(&self) -> Result<HandleGuard<'_>> {
        Ok(self.handle.lock()?.into())
    }
}

/// Whether MIOpen is built on hipBLASLt, as AMD's is and Debian's is not.
pub(crate) fn has_hipblaslt() -> Result<bool> {
    // On Windows a lookup does not go on into a library's dependencies.
    Ok(cfg!(windows) || sys::library()?.has_symbol("hipblasLtCreate"))
}
