//! Runs kernels of our own as part of an [`Operation`], in place of faulty ones of MIOpen.
//!
//! Each kernel has one parameter: a struct, which has a `#[repr(C)]` twin beside its launch.

use std::ptr;

use hip::sys::hipStream_t;
use hip::{EventKind, HipContext, HipFunction, LaunchConfig};
use rocm_kernels::{KernelFile, grid_stride};

use crate::operation::{Operation, TIMED};
use crate::{Element, Result};

/// A file of kernels after the headers that it needs. Paths start at the file that uses the macro.
macro_rules! kernel_file {
    ($name:literal $(, $header:literal)*) => {
        rocm_kernels::KernelFile::new(
            $name,
            concat!($(include_str!($header),)* "#line 1\n", include_str!($name)),
        )
    };
}
pub(crate) use kernel_file;

/// The kernel that a `template` of `file` gives for the element type `T`.
pub(crate) fn load<T: Element>(
    file: &KernelFile,
    template: &str,
    context: &HipContext,
) -> Result<HipFunction> {
    Ok(file.function(context, &format!("{template}<{}>", T::NAME))?)
}

/// The stream of an operation that is being submitted.
pub(crate) struct Queue(hipStream_t);

impl Queue {
    /// Launches `kernel`.
    ///
    /// # Safety
    ///
    /// `A` must be laid out as the kernel's struct. With this `argument` and `config`, the kernel must stay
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
        // SAFETY: a `KernelFile` never unloads its kernels, and the caller vouches for the argument.
        Ok(unsafe {
            hip::result::module::launch(function, config, self.0, arguments.as_mut_ptr())
        }?)
    }
}

impl Operation<'_> {
    /// Submits one kernel, `template<T>`, whose threads share out so many `items`.
    ///
    /// # Safety
    ///
    /// `argument` must be laid out as the kernel's struct, and keep it inside declared memory.
    pub(crate) unsafe fn launch<T: Element>(
        self,
        file: &KernelFile,
        template: &str,
        items: usize,
        argument: &impl Sized,
    ) -> Result<()> {
        let kernel = load::<T>(file, template, self.guard.context())?;
        // SAFETY: the caller vouches for the argument, and such a kernel takes any grid.
        self.submit_kernels(|queue| unsafe { queue.launch(&kernel, grid_stride(items), argument) })
    }

    /// Like [`submit`](Self::submit), for a `call` that launches kernels of our own.
    pub(crate) fn submit_kernels(self, call: impl FnOnce(Queue) -> Result<()>) -> Result<()> {
        let guard = self.guard;
        if !guard.state().is_profiling {
            return self.work.submit(|stream| call(Queue(stream)));
        }
        guard.refuse_capture(TIMED)?;
        let start = guard.stream().record_event(EventKind::Timing)?;
        self.work.submit(|stream| call(Queue(stream)))?;
        let end = guard.stream().record_event(EventKind::Timing)?;
        end.synchronize()?;
        let time = start.elapsed(&end)?;
        guard.state().own_kernel_time.set(Some(time));
        Ok(())
    }
}
