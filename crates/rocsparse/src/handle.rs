use std::sync::Arc;

use hip::HipStream;
use hip::interop::{self, Footprint, Handle, Library};

use crate::sys::{self, rocsparse_handle};
use crate::{Error, Result, Version, result};

/// Holds rocSPARSE's own buffer and the rocBLAS handle that it creates.
const ROOM: usize = 64 << 20;
/// Also holds a hipBLASLt handle, which AMD's rocBLAS creates, and which exits if memory runs out.
const ROOM_WITH_HIPBLASLT: usize = 224 << 20;

/// Sole use of a handle, from [`RocSparse::lock`].
pub type HandleGuard<'a> = interop::HandleGuard<'a, RawHandle>;
pub(crate) type Locked<'a> = interop::Locked<'a, RawHandle>;

/// A rocSPARSE handle: the operations on sparse matrices, queued on one stream.
///
/// Clones, and the plans and solvers that it makes, share the one C handle and follow its stream.
/// Threads may share it; their calls take turns. It may be dropped while its work is queued, or while
/// a graph holds it.
///
/// # Errors of every operation
///
/// Nothing is changed if an operation is refused, with [`Error::Hip`] and
///
/// - [`InvalidInput`](hip::Error::InvalidInput): the shapes of the operands do not agree, a dense one is a
///   batch, a plan was made for another structure, or the result is too large for its type of indices;
/// - [`Capture`](hip::Error::Capture): the operation waits for the device, and is being captured;
/// - [`OwnKernel`](hip::Error::OwnKernel): it needs a kernel of this crate's, which hipRTC cannot compile;
/// - whatever refuses any other work on the stream, such as a buffer of another device.
///
/// Any operation can also fail with [`Error::OutOfMemory`].
#[doc(alias = "rocsparse_handle", alias = "cusparseHandle_t")]
#[derive(Debug, Clone)]
pub struct RocSparse {
    handle: Arc<Handle<RawHandle>>,
}

/// rocSPARSE's C handle.
#[derive(Debug)]
pub struct RawHandle(rocsparse_handle);

// SAFETY: a rocSPARSE handle is tied to no thread, and only rocSPARSE sees the workspace.
unsafe impl Library for RawHandle {
    type Raw = rocsparse_handle;
    type State = ();
    type Error = Error;

    const NAME: &str = "rocSPARSE";
    const ROOM_FOR_KERNELS: usize = 32 << 20;
    /// From 7.0 it synchronises the device, which invalidates a capture.
    const DESTROYS_IN_BACKGROUND: bool = false;

    fn raw(&self) -> rocsparse_handle {
        self.0
    }

    unsafe fn bind(&self, stream: &Arc<HipStream>) -> Result<()> {
        // SAFETY: the caller has sole use of the handle, and keeps the stream alive.
        unsafe { result::set_stream(self.0, stream.hip_stream()) }
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        // SAFETY: the caller has seen that nothing uses the handle any more.
        unsafe { result::destroy_handle(self.0) }
    }
}

impl RocSparse {
    /// Creates a handle that queues its work on `stream`. rocSPARSE waits for the device meanwhile, so
    /// make few handles and keep them.
    ///
    /// # Errors
    ///
    /// If rocSPARSE cannot be loaded, memory runs out, or a stream
    /// [is being captured](interop::without_captures).
    pub fn new(stream: Arc<HipStream>) -> Result<Self> {
        // On Windows a lookup does not go on into a library's dependencies.
        let has_hipblaslt = cfg!(windows) || sys::library()?.has_symbol("hipblasLtCreate");
        let footprint = Footprint {
            to_create: if has_hipblaslt {
                ROOM_WITH_HIPBLASLT
            } else {
                ROOM
            },
            kept: 32 << 20,
            workspace: 0,
        };
        // SAFETY: `Handle::create` holds captures off.
        let create = || unsafe { result::create_handle() }.map(RawHandle);
        let handle = Arc::new(Handle::create(stream, footprint, (), create)?);
        Ok(Self { handle })
    }

    hip::handle_methods!();

    /// The version of the rocSPARSE that is loaded.
    ///
    /// # Errors
    ///
    /// As [`lock`](Self::lock).
    pub fn version(&self) -> Result<Version> {
        let guard = self.lock()?;
        // SAFETY: the handle is locked.
        let code = unsafe { result::get_version(guard.handle()) }?.unsigned_abs();
        Ok(Version::new(code / 100_000, code / 100 % 1000, code % 100))
    }

    /// Reserves the handle for raw calls, which must leave it in host pointer mode. Other calls on `self`
    /// block until the guard is dropped, so the thread that holds it must make none.
    ///
    /// ```
    /// use rocsparse::{RocSparse, result, sys};
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let sparse = RocSparse::new(stream.clone())?;
    /// let mut order = stream.alloc_zeros::<i32>(3)?;
    /// {
    ///     let guard = sparse.lock()?;
    ///     let (handle, mut work) = (guard.handle(), guard.work());
    ///     let order = work.write(&mut order);
    ///     // SAFETY: the handle is locked, and `order` holds three elements.
    ///     work.submit(|_| result::check("identity", unsafe { sys::rocsparse_create_identity_permutation(handle, 3, order) }))?;
    /// }
    /// assert_eq!(stream.clone_dtoh(&order)?, [0, 1, 2]);
    /// # Ok::<(), rocsparse::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Inside a host callback or [`Work::submit`](interop::Work::submit), where waiting for the lock could deadlock.
    #[inline]
    pub fn lock(&self) -> Result<HandleGuard<'_>> {
        Ok(self.handle.lock()?.into())
    }

    /// Locks the handle for a call that launches rocSPARSE's kernels.
    #[inline]
    pub(crate) fn ready(&self) -> Result<Locked<'_>> {
        let locked = self.handle.lock()?;
        locked.make_room_for_kernels()?;
        Ok(locked)
    }

    /// The stream, for an `operation` that needs its work to run now, which in a capture it would not.
    pub(crate) fn live_stream(&self, operation: &'static str) -> Result<Arc<HipStream>> {
        let stream = self.stream();
        let mut work = stream.work();
        work.not_capturable(operation);
        work.submit(|_| Ok::<_, Error>(()))?;
        Ok(stream)
    }
}
