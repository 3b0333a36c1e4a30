//! What every operation does around its C call.

use crate::kernels::Kernels;
use crate::operand::Operands;
use crate::options::Raw;
use crate::sys::rocblas_handle;
use crate::{Error, PointerMode, Result, RocBlas, faults, result};

/// How to make a call.
#[derive(Debug, Clone, Copy)]
pub struct Call<'a> {
    blas: &'a RocBlas,
    kernels: Kernels,
    pointer_mode: PointerMode,
    /// Whether to ask first how much workspace the call needs.
    asks_first: bool,
    /// What to call the operation, if it waits for the device.
    waits: Option<&'static str>,
}

impl RocBlas {
    /// A call that takes its scalars from the host.
    #[inline]
    pub(crate) fn call(&self) -> Call<'_> {
        Call {
            blas: self,
            kernels: Kernels::BuiltIn,
            pointer_mode: PointerMode::Host,
            asks_first: false,
            waits: None,
        }
    }

    /// Like [`call`](Self::call), for a routine that is built on rocBLAS's GEMM kernels.
    #[inline]
    pub(crate) fn gemm_call(&self) -> Call<'_> {
        Call {
            kernels: Kernels::Gemm,
            ..self.call()
        }
    }
}

/// How one try at a call ended.
enum Attempt {
    Queued,
    WantsWorkspace(usize),
}

impl Call<'_> {
    /// The call writes a scalar to the device.
    #[inline]
    pub(crate) fn reducing(self) -> Self {
        Self {
            pointer_mode: PointerMode::Device,
            ..self
        }
    }

    /// Given too little workspace, the call would not fail, but get its result wrong.
    #[inline]
    pub fn with_full_workspace(self) -> Self {
        Self {
            asks_first: faults::DEGRADED_SOLVE.is_present(),
            ..self
        }
    }

    /// The call waits for the device, so it cannot be captured. The refusal names `operation`.
    pub fn waiting(self, operation: &'static str) -> Self {
        Self {
            waits: Some(operation),
            ..self
        }
    }

    /// Queues `routine`, which must call rocBLAS with the handle and operands that it is
    /// given. The handle is then locked and in the right pointer mode, and each view's buffer is ordered
    /// and retained. It remains for `routine` to pass sizes that the views have.
    ///
    /// # Errors
    ///
    /// Those of [every operation](RocBlas), and what `routine` returns.
    #[inline]
    pub fn run<O: Operands>(
        self,
        mut operands: O,
        routine: impl Fn(rocblas_handle, O::Args) -> Result<()>,
    ) -> Result<()> {
        self.blas
            .kernels
            .require(self.kernels, self.blas.context())?;
        let mut locked = self.blas.handle.lock()?;
        loop {
            locked.make_room_for_kernels()?;
            let (handle, workspace) = (locked.raw(), locked.workspace().len());
            let mut work = locked.work();
            let args = operands.declare(&mut work);
            // SAFETY: `locked` gives this thread sole use of the handle.
            let queue = |_| unsafe { self.attempt(handle, workspace, &|| routine(handle, args)) };
            let attempt = match self.waits {
                None => work.submit(queue),
                Some(operation) => {
                    work.not_capturable(operation);
                    work.submit_blocking(queue)
                }
            }?;
            match attempt {
                Attempt::Queued => return Ok(()),
                Attempt::WantsWorkspace(bytes) => locked.reserve_workspace(bytes)?,
            }
        }
    }

    /// Runs `routine` in the call's pointer mode, and leaves the mode as it was.
    ///
    /// # Safety
    ///
    /// The handle must be locked.
    unsafe fn attempt(
        self,
        handle: rocblas_handle,
        workspace: usize,
        routine: &dyn Fn() -> Result<()>,
    ) -> Result<Attempt> {
        let shortfall = || {
            // SAFETY: the handle is locked. Between these two calls routines queue nothing.
            let (asked, bytes) = unsafe {
                result::start_device_memory_size_query(handle)?;
                (routine(), result::stop_device_memory_size_query(handle)?)
            };
            asked.map(|()| (bytes > workspace).then_some(Attempt::WantsWorkspace(bytes)))
        };
        let queue = || {
            if self.asks_first
                && let Some(wish) = shortfall()?
            {
                return Ok(wish);
            }
            match routine() {
                Ok(()) => Ok(Attempt::Queued),
                // Routines claim their workspace before they queue anything.
                Err(error @ Error::OutOfMemory { .. }) => shortfall()?.ok_or(error),
                Err(error) => Err(error),
            }
        };
        // SAFETY: the handle is locked.
        unsafe {
            let found = result::get_pointer_mode(handle)?;
            if found == self.pointer_mode.raw() {
                return queue();
            }
            result::set_pointer_mode(handle, self.pointer_mode.raw())?;
            let attempt = queue();
            result::set_pointer_mode(handle, found).and(attempt)
        }
    }
}
