use std::cell::Cell;
use std::ffi::c_void;
use std::sync::Arc;

use hip::HipStream;
use hip::interop::{self, Footprint, Handle, Library};

use crate::faults::{Platform, has_hipblaslt};
use crate::options::Raw;
use crate::sys::rocblas_handle;
use crate::{AtomicsMode, Error, PointerMode, Result, kernels, result};

/// The least workspace that a handle starts with, which is rocBLAS's own choice on most devices.
const LEAST_WORKSPACE: usize = 32 << 20;
/// Holds the largest workspace that rocBLAS chooses, 128 MiB, and a hipBLASLt handle.
const ROOM_WITH_HIPBLASLT: usize = 192 << 20;

/// Sole use of a handle, from [`RocBlas::lock`].
pub type HandleGuard<'a> = interop::HandleGuard<'a, RawHandle>;

/// A rocBLAS handle: the BLAS operations, queued on one stream.
///
/// Threads may share it; their calls take turns. It may be dropped while its work is queued, or
/// while a graph holds it.
///
/// # Errors of every operation
///
/// Nothing is queued or changed if an operation is refused, with [`Error::Hip`] and
///
/// - [`TooShort`](hip::Error::TooShort) or [`ExtentOverflow`](hip::Error::ExtentOverflow): a buffer
///   does not hold what a `…Config` describes;
/// - [`Overlapping`](hip::Error::Overlapping): an output would be written twice in one place;
/// - [`InvalidInput`](hip::Error::InvalidInput): the shapes of the operands do not agree, a leading
///   dimension is less than the rows (or than 1), or a step or option is not one that the operation has;
/// - whatever refuses any other work on the stream, such as a buffer of another device.
///
/// Nor is anything queued with [`Error::NoKernels`], if this rocBLAS does not support the device,
/// or with [`Error::OutOfMemory`], if the workspace cannot grow as the operation needs, or less
/// than 32 MiB can be freed for loading its kernels. An operation that needs a kernel of this crate's
/// own fails with [`OwnKernel`](hip::Error::OwnKernel) if hipRTC cannot compile it.
#[doc(alias = "CudaBlas", alias = "rocblas_handle")]
#[derive(Debug)]
pub struct RocBlas {
    pub(crate) handle: Handle<RawHandle>,
    pub(crate) kernels: kernels::Found,
    pub(crate) platform: Platform,
}

/// rocBLAS's C handle.
#[derive(Debug)]
pub struct RawHandle {
    raw: rocblas_handle,
    has_our_workspace: Cell<bool>,
}

// SAFETY: a rocBLAS handle is tied to no thread, and the cell changes only in calls that take turns.
unsafe impl Library for RawHandle {
    type Raw = rocblas_handle;
    type State = ();
    type Error = Error;

    const NAME: &str = "rocBLAS";
    /// The largest set of kernels in rocBLAS 7.2 takes about 11 MiB.
    const ROOM_FOR_KERNELS: usize = 32 << 20;

    fn raw(&self) -> rocblas_handle {
        self.raw
    }

    unsafe fn bind(&self, stream: &Arc<HipStream>) -> Result<()> {
        // SAFETY: the caller has sole use of the handle, and keeps the stream alive.
        unsafe { result::set_stream(self.raw, stream.hip_stream()) }
    }

    unsafe fn use_workspace(&self, address: *mut c_void, bytes: usize) -> Result<()> {
        // SAFETY: the caller has sole use of the handle, and keeps the memory alive.
        unsafe { result::set_workspace(self.raw, address, bytes) }?;
        self.has_our_workspace.set(true);
        Ok(())
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        if !self.has_our_workspace.get() {
            // rocBLAS has just failed to free its own. It would try again, and abort, so the handle is leaked.
            return Ok(());
        }
        // SAFETY: the caller has seen that nothing uses the handle any more.
        unsafe { result::destroy_handle(self.raw) }
    }
}

/// # The handle
///
/// A method that lists no errors fails only where [`lock`](Self::lock) does.
#[expect(clippy::missing_errors_doc, reason = "those of `lock` are named once")]
impl RocBlas {
    /// Creates a handle that queues its work on `stream`.
    ///
    /// This takes 32 MiB or more of device memory, and rocBLAS waits for the device meanwhile, so
    /// make few handles and keep them.
    ///
    /// # Errors
    ///
    /// If rocBLAS cannot be loaded, memory runs out, or a stream
    /// [is being captured](interop::without_captures).
    pub fn new(stream: Arc<HipStream>) -> Result<Self> {
        let platform = Platform::new(stream.context())?;
        // AMD's builds also create a hipBLASLt handle, which exits if memory runs out.
        let to_create = if has_hipblaslt()? {
            ROOM_WITH_HIPBLASLT
        } else {
            LEAST_WORKSPACE
        };
        let footprint = Footprint {
            to_create,
            kept: 0,
            workspace: LEAST_WORKSPACE,
        };
        let mut preferred = 0;
        let handle = Handle::create(stream, footprint, (), || {
            // SAFETY: `Handle::create` holds captures off, and no other thread has the new handle.
            let raw = unsafe {
                let raw = result::create_handle()?;
                preferred = result::get_device_memory_size(raw)?;
                raw
            };
            Ok(RawHandle {
                raw,
                has_our_workspace: false.into(),
            })
        })?;
        // Without memory for the size that rocBLAS prefers, the smaller workspace serves.
        let _ = handle.lock()?.reserve_workspace(preferred);
        let blas = Self {
            handle,
            kernels: kernels::Found::default(),
            platform,
        };
        if platform.loses_atomics {
            blas.set_atomics_mode(AtomicsMode::NotAllowed)?;
        }
        Ok(blas)
    }

    /// Lets products of `f16` take subnormal factors, those below 6.1·10⁻⁵, for zero where that is faster.
    ///
    /// That is so on gfx90a (MI200) alone, whose matrix instructions for `f16` flush them. By default such
    /// products are computed from copies in `f32`, for which AMD gives a quarter of the peak rate.
    #[must_use]
    pub fn allow_flushing_subnormals(mut self) -> Self {
        self.platform.flushes_subnormals = false;
        self
    }

    hip::handle_methods!();

    /// The pointer mode that raw calls will find.
    pub fn get_pointer_mode(&self) -> Result<PointerMode> {
        let guard = self.lock()?;
        // SAFETY: the handle is locked.
        unsafe { result::get_pointer_mode(guard.handle()) }.map(Raw::from_raw)
    }

    /// Sets the pointer mode for raw calls. The safe operations neither depend on it nor change it.
    pub fn set_pointer_mode(&self, mode: PointerMode) -> Result<()> {
        let guard = self.lock()?;
        // SAFETY: the handle is locked.
        unsafe { result::set_pointer_mode(guard.handle(), mode.raw()) }
    }

    /// Whether operations may use atomics.
    pub fn atomics_mode(&self) -> Result<AtomicsMode> {
        let guard = self.lock()?;
        // SAFETY: the handle is locked.
        unsafe { result::get_atomics_mode(guard.handle()) }.map(Raw::from_raw)
    }

    /// Sets whether operations may use atomics. On gfx908 and gfx90a those have no effect on an output in
    /// pinned or unified memory.
    pub fn set_atomics_mode(&self, mode: AtomicsMode) -> Result<()> {
        let guard = self.lock()?;
        // SAFETY: the handle is locked.
        unsafe { result::set_atomics_mode(guard.handle(), mode.raw()) }
    }

    /// The size of the workspace in bytes.
    pub fn workspace_size(&self) -> Result<usize> {
        Ok(self.handle.lock()?.workspace().len())
    }

    /// Replaces the workspace with one of `bytes`, and at least one. Graphs keep the one that they
    /// captured.
    ///
    /// The safe operations enlarge it as they need. So this is for giving memory back, and for raw
    /// calls, which fail with [`Error::OutOfMemory`] instead.
    ///
    /// # Errors
    ///
    /// If memory runs out. The handle then keeps its workspace.
    pub fn set_workspace_size(&self, bytes: usize) -> Result<()> {
        // Given none, rocBLAS would allocate its own.
        self.handle.lock()?.set_workspace_size(bytes.max(1))
    }

    /// The raw handle, which lives as long as `self`.
    ///
    /// It must not be used while another thread uses `self`, nor be given another stream or
    /// workspace. [`lock`](Self::lock) sees to the first, and lets graphs retain the handle.
    pub fn handle(&self) -> rocblas_handle {
        self.handle.library().raw
    }

    /// Reserves the handle for raw calls. Other calls on `self` block until the guard is dropped,
    /// so the thread that holds it must make none.
    ///
    /// ```
    /// use rocblas::{RocBlas, result, sys};
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let blas = RocBlas::new(stream.clone())?;
    /// let mut x = stream.clone_htod(&[1.0f32, 2.0])?;
    /// {
    ///     let guard = blas.lock()?;
    ///     let handle = guard.handle();
    ///     let mut work = guard.work();
    ///     let x = work.write(&mut x);
    ///     // SAFETY: the handle is locked and in host pointer mode, and `x` holds two elements.
    ///     work.submit(|_| result::check("rocblas_sscal", unsafe { sys::rocblas_sscal(handle, 2, &3.0, x, 1) }))?;
    /// }
    /// assert_eq!(stream.clone_dtoh(&x)?, [3.0, 6.0]);
    /// # Ok::<(), rocblas::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Inside a host callback or [`Work::submit`](interop::Work::submit), where waiting for the lock could deadlock.
    #[inline]
    pub fn lock(&self) -> Result<HandleGuard<'_>> {
        Ok(self.handle.lock()?.into())
    }
}
