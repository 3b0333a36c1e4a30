use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use hip::interop::make_room;
use hip::{HipContext, HipStream};
use rocblas::RocBlas;

use crate::{Error, Result, Version, sys};

/// The largest set of kernels in rocSOLVER takes 22 MiB, and one call can load several, and rocBLAS's too.
const ROOM_FOR_KERNELS: usize = 64 << 20;
/// With this much free, the driver is asked again only after an allocation.
const PLENTY: usize = 512 << 20;

/// Factorisations, linear systems, least squares, singular values and eigenproblems, queued on one stream.
///
/// rocSOLVER has no handle of its own, so this is a shared [`RocBlas`], with that one's stream and workspace.
/// Clones share it, and so do the factorisations that it returns. Threads may share it too.
///
/// # Errors of every operation
///
/// - What the values cause: [`Error::Singular`], [`Error::NotPositiveDefinite`], [`Error::NoConvergence`] and
///   [`Error::NotFinite`], for the first member of the batch that fails. To find those an operation waits for
///   its work, so it cannot be captured. Its `queue_…` form does not wait, and returns a [`Pending`](crate::Pending).
/// - [`Error::Hip`] with [`InvalidInput`](hip::Error::InvalidInput), if shapes or batches do not agree, and with
///   whatever refuses any other work on the stream.
/// - [`Error::TooLarge`], [`Error::OutOfMemory`], and the other [errors of rocBLAS's operations](RocBlas).
///
/// Only the methods whose names end in `in_place` change an operand.
#[doc(alias = "DnHandle", alias = "rocsolver_handle")]
#[derive(Debug, Clone)]
pub struct RocSolver {
    blas: Arc<RocBlas>,
    /// The allocator's count of driver allocations when memory was last found plentiful.
    plenty_at: Arc<AtomicU64>,
}

/// # The handle
impl RocSolver {
    /// Creates a rocBLAS handle that queues its work on `stream`. That is [costly](RocBlas::new), so keep it.
    ///
    /// # Errors
    ///
    /// If rocSOLVER cannot be loaded, and those of [`RocBlas::new`].
    pub fn new(stream: Arc<HipStream>) -> Result<Self> {
        Self::with_blas(Arc::new(RocBlas::new(stream)?))
    }

    /// Uses a rocBLAS handle that exists already. Changing the stream of either changes both.
    ///
    /// # Errors
    ///
    /// If rocSOLVER cannot be loaded.
    pub fn with_blas(blas: Arc<RocBlas>) -> Result<Self> {
        sys::library()?;
        let plenty_at = Arc::new(u64::MAX.into());
        Ok(Self { blas, plenty_at })
    }

    /// The rocBLAS handle. [Lock](RocBlas::lock) it for raw calls of [`sys`].
    #[inline]
    pub fn blas(&self) -> &Arc<RocBlas> {
        &self.blas
    }

    /// The device that this serves.
    #[inline]
    pub fn context(&self) -> &Arc<HipContext> {
        self.blas.context()
    }

    /// The stream that work is queued on.
    pub fn stream(&self) -> Arc<HipStream> {
        self.blas.stream()
    }

    /// Queues later work on `stream`, after what this has queued so far. The host does not wait.
    ///
    /// # Errors
    ///
    /// Those of [`RocBlas::set_stream`].
    pub fn set_stream(&self, stream: Arc<HipStream>) -> Result<()> {
        Ok(self.blas.set_stream(stream)?)
    }

    /// HIP crashes if it has no room to load a kernel, and what rocBLAS's handle asks for is too little.
    #[inline]
    pub(crate) fn make_room_for_kernels(&self) -> Result<()> {
        let allocations = self.context().memory_stats().driver_allocations;
        if self.plenty_at.load(Relaxed) != allocations
            && make_room(self.context(), "rocSOLVER", ROOM_FOR_KERNELS)? >= PLENTY
        {
            self.plenty_at.store(allocations, Relaxed);
        }
        Ok(())
    }
}

/// The version of the rocSOLVER that is loaded. It needs no GPU.
///
/// # Errors
///
/// If rocSOLVER cannot be loaded.
pub fn version() -> Result<Version> {
    const CALL: &str = "rocsolver_get_version_string";
    let mut text = [0u8; 256];
    // SAFETY: the buffer has this many bytes.
    let status = unsafe { sys::rocsolver_get_version_string(text.as_mut_ptr().cast(), text.len()) };
    rocblas::result::check(CALL, status).map_err(|error| Error::from(error).or_hips(CALL))?;
    let text = CStr::from_bytes_until_nul(&text).unwrap_or_default();
    Version::parse(&text.to_string_lossy()).ok_or_else(|| {
        Error::invalid(format!(
            "rocSOLVER gives its version as {text:?}, which is not three numbers"
        ))
    })
}
