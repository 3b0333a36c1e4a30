use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hip::interop::{self, Retained, Work};
use hip::{CaptureError, HipContext, HipSlice, HipStream};

use crate::faults::{Platform, has_hipblaslt};
use crate::options::Raw;
use crate::room::Room;
use crate::sys::rocblas_handle;
use crate::{AtomicsMode, Error, PointerMode, Result, kernels, result};

/// The least workspace that a handle starts with, which is rocBLAS's own choice on most devices.
const LEAST_WORKSPACE: usize = 32 << 20;
/// Holds the largest workspace that rocBLAS chooses, 128 MiB, and a hipBLASLt handle.
const ROOM_WITH_HIPBLASLT: usize = 192 << 20;

/// Threads that created handles together would all count on the same free memory.
static CREATING: Mutex<()> = Mutex::new(());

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
///   does not hold what the configuration describes;
/// - [`Overlapping`](hip::Error::Overlapping): an output would be written twice in one place;
/// - [`InvalidInput`](hip::Error::InvalidInput): a leading dimension is less than the rows (or than
///   1), or an increment or option is not one that the operation has;
/// - whatever refuses any other work on the stream, such as a buffer of another device.
///
/// Nor is anything queued with [`Error::NoKernels`], if this rocBLAS does not support the device,
/// or with [`Error::OutOfMemory`], if the workspace cannot grow as the operation needs, or less
/// than 32 MiB can be freed for loading its kernels. An operation that needs a kernel of this crate's
/// own fails with [`OwnKernel`](hip::Error::OwnKernel) if hipRTC cannot compile it.
#[doc(alias = "CudaBlas", alias = "rocblas_handle")]
pub struct RocBlas {
    handle: Retained<OwnedHandle>,
    /// Its lock also guards all that is behind the handle, and comes before the stream's.
    binding: Mutex<Binding>,
    /// The same as the binding's, where reading it never waits for a call.
    stream: Mutex<Arc<HipStream>>,
    pub(crate) kernels: kernels::Found,
    pub(crate) room: Room,
    pub(crate) platform: Platform,
}

/// What the handle currently points to.
struct Binding {
    stream: Arc<HipStream>,
    /// Ours, since rocBLAS frees its own to enlarge it, whatever graphs still point there.
    workspace: HipSlice<u8>,
}

struct OwnedHandle {
    raw: rocblas_handle,
    context: Arc<HipContext>,
}

// SAFETY: a handle is tied to no thread.
unsafe impl Send for OwnedHandle {}
// SAFETY: sharing it gives out only the pointer, which `RocBlas` uses under its lock.
unsafe impl Sync for OwnedHandle {}

impl Drop for OwnedHandle {
    fn drop(&mut self) {
        // SAFETY: `Retained` drops this once no owner, graph or queued work is left.
        if let Err(error) = unsafe { result::destroy_handle(self.raw) } {
            self.context
                .record_err::<()>(Err(hip::Error::Library(error.into())));
        }
    }
}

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
        let context = stream.context();
        let platform = Platform::new(context)?;
        let (raw, workspace) = interop::without_captures(context, || {
            let _creating = lock(&CREATING);
            let mut workspace = allocate_workspace(&stream, LEAST_WORKSPACE)?;
            interop::make_room(context, "rocblas_create_handle", room_for_handle()?)?;
            // Until it has our workspace, a failure leaks the handle: destroying it would free
            // rocBLAS's own, and abort if that failed too.
            // SAFETY: nothing is being captured, and the handle is this thread's alone. The
            // workspace stays with it for as long as it is used.
            unsafe {
                let raw = result::create_handle()?;
                let preferred = result::get_device_memory_size(raw)?;
                if preferred > workspace.len() {
                    workspace = allocate_workspace(&stream, preferred).unwrap_or(workspace);
                }
                result::set_workspace(raw, workspace.address().as_ptr(), workspace.len())?;
                Ok::<_, Error>((raw, workspace))
            }
        })?;
        let blas = Self {
            handle: Retained::new(
                context,
                OwnedHandle {
                    raw,
                    context: context.clone(),
                },
            ),
            binding: Mutex::new(Binding {
                stream: stream.clone(),
                workspace,
            }),
            stream: Mutex::new(stream.clone()),
            kernels: kernels::Found::default(),
            room: Room::default(),
            platform,
        };
        blas.lock()?.bind(stream)?;
        Ok(blas)
    }

    /// The device that the handle serves.
    pub fn context(&self) -> &Arc<HipContext> {
        self.handle.context()
    }

    /// The stream that work is queued on.
    pub fn stream(&self) -> Arc<HipStream> {
        lock(&self.stream).clone()
    }

    /// Queues later work on `stream`, after what the handle has queued so far. The host does not wait.
    ///
    /// # Errors
    ///
    /// If the stream is another device's, or another thread is capturing it. The handle then
    /// keeps its stream.
    pub fn set_stream(&self, stream: Arc<HipStream>) -> Result<()> {
        let mut guard = self.lock()?;
        // Calls on the bare handle have left no trace, so all of the old stream stands in for them.
        match guard.work().submit(|_| Ok(())) {
            Ok(()) | Err(hip::Error::Capture(CaptureError::OtherThread)) => {
                guard.bind(stream.clone())?
            }
            Err(error) => return Err(error.into()),
        }
        let _previous = std::mem::replace(&mut *lock(&self.stream), stream);
        // The last reference to a borrowed stream waits for it when dropped.
        drop(guard);
        Ok(())
    }

    /// The pointer mode that raw calls will find.
    ///
    /// # Errors
    ///
    /// As [`lock`](Self::lock).
    pub fn get_pointer_mode(&self) -> Result<PointerMode> {
        let guard = self.lock()?;
        // SAFETY: the handle is locked.
        let mode = unsafe { result::get_pointer_mode(guard.handle()) }?;
        Ok(if mode == PointerMode::Host.raw() {
            PointerMode::Host
        } else {
            PointerMode::Device
        })
    }

    /// Sets the pointer mode for raw calls. The safe operations neither depend on it nor change it.
    ///
    /// # Errors
    ///
    /// As [`lock`](Self::lock).
    pub fn set_pointer_mode(&self, mode: PointerMode) -> Result<()> {
        let guard = self.lock()?;
        // SAFETY: the handle is locked.
        unsafe { result::set_pointer_mode(guard.handle(), mode.raw()) }
    }

    /// Whether operations may use atomics.
    ///
    /// # Errors
    ///
    /// As [`lock`](Self::lock).
    pub fn atomics_mode(&self) -> Result<AtomicsMode> {
        let guard = self.lock()?;
        // SAFETY: the handle is locked.
        let mode = unsafe { result::get_atomics_mode(guard.handle()) }?;
        Ok(if mode == AtomicsMode::Allowed.raw() {
            AtomicsMode::Allowed
        } else {
            AtomicsMode::NotAllowed
        })
    }

    /// Sets whether operations may use atomics.
    ///
    /// # Errors
    ///
    /// As [`lock`](Self::lock).
    pub fn set_atomics_mode(&self, mode: AtomicsMode) -> Result<()> {
        let guard = self.lock()?;
        // SAFETY: the handle is locked.
        unsafe { result::set_atomics_mode(guard.handle(), mode.raw()) }
    }

    /// The size of the workspace in bytes.
    ///
    /// # Errors
    ///
    /// As [`lock`](Self::lock).
    pub fn workspace_size(&self) -> Result<usize> {
        Ok(self.lock()?.workspace_size())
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
        self.replace_workspace(bytes, |_| true)
    }

    /// The raw handle, which lives as long as `self`.
    ///
    /// It must not be used while another thread uses `self`, nor be given another stream or
    /// workspace. [`lock`](Self::lock) sees to the first, and lets graphs retain the handle.
    pub fn handle(&self) -> rocblas_handle {
        self.handle.raw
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
    /// Inside a host callback or [`Work::submit`], where waiting for the lock could deadlock.
    #[inline]
    pub fn lock(&self) -> Result<HandleGuard<'_>> {
        interop::check_may_block()?;
        Ok(HandleGuard {
            handle: &self.handle,
            binding: lock(&self.binding),
        })
    }

    /// Gives the handle a workspace of `bytes`, if the size of the one it has by then `is_unfit`.
    pub(crate) fn replace_workspace(
        &self,
        bytes: usize,
        is_unfit: impl FnOnce(usize) -> bool,
    ) -> Result<()> {
        // Allocating may wait for the device, so it is done outside the lock.
        let workspace = allocate_workspace(&self.stream(), bytes)?;
        let mut guard = self.lock()?;
        if is_unfit(guard.workspace_size()) {
            // SAFETY: the handle is locked, and every call declares the workspace that it then has.
            unsafe {
                result::set_workspace(
                    guard.handle(),
                    workspace.address().as_ptr(),
                    workspace.len(),
                )
            }?;
            guard.binding.workspace = workspace;
        }
        Ok(())
    }
}

/// Locks through poison: a panic under a [`HandleGuard`] leaves nothing of ours half done.
#[inline]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How much rocBLAS may allocate for a new handle.
fn room_for_handle() -> Result<usize> {
    // AMD's builds also create a hipBLASLt handle, which exits if memory runs out.
    Ok(if has_hipblaslt()? {
        ROOM_WITH_HIPBLASLT
    } else {
        LEAST_WORKSPACE
    })
}

fn allocate_workspace(stream: &HipStream, bytes: usize) -> Result<HipSlice<u8>> {
    // SAFETY: only rocBLAS sees it, which writes before it reads. Given none, it would make its own.
    Ok(unsafe { interop::workspace(stream, bytes.max(1)) }?)
}

impl fmt::Debug for RocBlas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RocBlas")
            .field("handle", &self.handle())
            .field("device", &self.context().ordinal())
            .finish_non_exhaustive()
    }
}

/// Sole use of a handle, from [`RocBlas::lock`].
#[must_use = "the handle is unlocked when the guard is dropped"]
pub struct HandleGuard<'a> {
    handle: &'a Retained<OwnedHandle>,
    binding: MutexGuard<'a, Binding>,
}

impl HandleGuard<'_> {
    /// The raw handle. Leave its stream and workspace as they are.
    #[inline]
    pub fn handle(&self) -> rocblas_handle {
        self.handle.raw
    }

    /// The stream that the handle queues work on.
    #[inline]
    pub fn stream(&self) -> &Arc<HipStream> {
        &self.binding.stream
    }

    /// Begins describing a raw call. The handle and its workspace are already declared.
    #[inline]
    pub fn work(&self) -> Work<'_> {
        let mut work = self.binding.stream.work();
        work.mutate(self.handle);
        work.write_workspace(&self.binding.workspace);
        work
    }

    #[inline]
    pub(crate) fn workspace_size(&self) -> usize {
        self.binding.workspace.len()
    }

    fn bind(&mut self, stream: Arc<HipStream>) -> Result<()> {
        let mut work = stream.work();
        work.mutate(self.handle);
        work.write(&mut self.binding.workspace);
        // SAFETY: the handle is locked, and the binding keeps the old stream and then the new alive.
        work.submit(|raw| unsafe { result::set_stream(self.handle.raw, raw) })?;
        self.binding.stream = stream;
        Ok(())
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
