//! Runs kernels of our own as part of an [`Operation`], in place of faulty ones of MIOpen.

use std::ptr;

use hip::sys::hipStream_t;
use hip::{EventKind, HipFunction, LaunchConfig};

use crate::Result;
use crate::operation::Operation;

/// The stream of an operation that is being submitted.
pub(crate) struct Queue(hipStream_t);

impl Queue {
    /// Launches `kernel`, whose one parameter is a struct.
    ///
    /// # Safety
    ///
    /// `A` must be laid out as that struct. With this `argument` and `config`, the kernel must stay
    /// inside the memory that the operation has declared.
    pub(crate) unsafe fn launch<A>(
        &self,
        kernel: &HipFunction,
        config: LaunchConfig,
        argument: &A,
    ) -> Result<()> {
        debug_assert!(
            matches!(kernel.metadata().arguments(), [only] if only.size() == size_of::<A>()),
            "{} takes another struct",
            kernel.name()
        );
        let mut arguments = [ptr::from_ref(argument).cast_mut().cast()];
        let function = kernel.hip_function();
        // SAFETY: a `KernelFile` never unloads its kernels, and the caller vouches for the rest.
        Ok(unsafe {
            hip::result::module::launch(function, config, self.0, arguments.as_mut_ptr())
        }?)
    }
}

impl Operation<'_> {
    /// Like [`submit`](Self::submit), for a `call` that launches kernels of our own.
    pub(crate) fn submit_kernels(self, call: impl FnOnce(Queue) -> Result<()>) -> Result<()> {
        let state = &self.guard.state;
        if !state.is_profiling {
            return self.work.submit(|stream| call(Queue(stream)));
        }
        // A capture is refused here, before it records an event.
        let mut probe = self.guard.work();
        probe.not_capturable("an operation that MIOpen is timing");
        probe.submit(|_| Ok::<_, hip::Error>(()))?;

        let start = state.stream.record_event(EventKind::Timing)?;
        self.work.submit(|stream| call(Queue(stream)))?;
        let end = state.stream.record_event(EventKind::Timing)?;
        end.synchronize()?;
        state.own_kernel_time.set(Some(start.elapsed(&end)?));
        Ok(())
    }
}
