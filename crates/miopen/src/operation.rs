use std::hash::{DefaultHasher, Hash, Hasher};
use std::ptr;

use hip::HipSlice;
use hip::interop::{Work, check_room_to_compile, without_captures};
use smallvec::SmallVec;

use crate::descriptor::TensorDescriptor;
use crate::guard::Guard;
use crate::result::{Bytes, Input, Output};
use crate::sys::{miopenHandle_t, miopenTensorDescriptor_t};
use crate::{Element, Error, Result, Shape, TensorView, TensorViewMut, faults, result};

pub(crate) const TIMED: &str = "an operation that MIOpen is timing";

/// One use of a locked handle, and all that it touches.
///
/// It takes only views, so every shape has been checked against its buffer. The descriptors and
/// addresses that it returns are valid while it is submitted: the handle is then locked, its device
/// is current, and the buffers are ordered and kept alive.
pub(crate) struct Operation<'a> {
    pub(crate) work: Work<'a>,
    pub(crate) guard: &'a Guard<'a>,
    descriptors: SmallVec<[TensorDescriptor; 4]>,
    /// Takes in all that decides which kernels MIOpen compiles for the operation.
    problem: DefaultHasher,
}

impl Guard<'_> {
    pub(crate) fn operation(&self) -> Operation<'_> {
        Operation {
            work: self.work(),
            guard: self,
            descriptors: SmallVec::new(),
            problem: DefaultHasher::new(),
        }
    }
}

impl<'a> Operation<'a> {
    /// Declares a tensor that is read, and that must have the shape `expected`.
    pub(crate) fn read<T: Element>(
        &mut self,
        name: &'static str,
        expected: &Shape,
        tensor: TensorView<'a, T>,
    ) -> Result<*const T> {
        tensor.shape().check_is(name, expected)?;
        Ok(self.work.read_view(tensor.data()))
    }

    /// Declares a tensor that is written, and that must have the shape `expected`.
    pub(crate) fn write<T: Element>(
        &mut self,
        name: &'static str,
        expected: &Shape,
        tensor: TensorViewMut<'a, T>,
    ) -> Result<*mut T> {
        tensor.shape().check_is(name, expected)?;
        Ok(self.work.write_view(tensor.into_data()))
    }

    pub(crate) fn describe<T: Element>(
        &mut self,
        shape: &Shape,
    ) -> Result<miopenTensorDescriptor_t> {
        (T::NAME, shape).hash(&mut self.problem);
        let descriptor = TensorDescriptor::new::<T>(shape)?;
        let raw = descriptor.raw();
        self.descriptors.push(descriptor);
        Ok(raw)
    }

    /// Declares a tensor that is read, and describes its memory to MIOpen as having the shape `seen`.
    pub(crate) fn input<T: Element>(
        &mut self,
        tensor: TensorView<'a, T>,
        seen: &Shape,
    ) -> Result<Input> {
        let address = self.work.read_view(tensor.recast(*seen)?.data());
        Ok((self.describe::<T>(seen)?, address.cast()))
    }

    /// Like [`input`](Self::input), for a tensor that is written.
    pub(crate) fn output<T: Element>(
        &mut self,
        tensor: TensorViewMut<'a, T>,
        seen: &Shape,
    ) -> Result<Output> {
        let address = self.work.write_view(tensor.recast(*seen)?.into_data());
        Ok((self.describe::<T>(seen)?, address.cast()))
    }

    /// Declares the first `bytes` of a workspace, which the caller has made at least so long.
    pub(crate) fn workspace(&mut self, workspace: &'a HipSlice<u8>, bytes: usize) -> Bytes {
        assert!(bytes <= workspace.len(), "the workspace was not reserved");
        match bytes {
            0 => (ptr::null_mut(), 0),
            _ => (self.work.write_workspace(workspace).cast(), bytes),
        }
    }

    /// Runs `call`, in which MIOpen only queues kernels. `settings` and the described shapes must
    /// tell it from any call for which MIOpen would compile other kernels.
    pub(crate) fn submit<R>(
        mut self,
        settings: impl Hash,
        call: impl FnOnce(miopenHandle_t) -> Result<R>,
    ) -> Result<R> {
        let call = self.prepare(settings, call)?;
        if self.guard.state().is_profiling {
            self.work.not_capturable(TIMED);
            return self.work.submit_blocking(|_| call());
        }
        if faults::UNEVEN_GRID_REPLAYS.is_present() {
            let kernel = "a kernel of MIOpen's, which HIP before 7.1 replays wrongly,";
            self.work.not_capturable(kernel);
        }
        self.work.submit(|_| call())
    }

    /// Like [`submit`](Self::submit), for a `call` that may wait, copy synchronously, or create
    /// streams and BLAS handles. Any of those could break a capture on another thread, and the last
    /// could end the process.
    pub(crate) fn submit_alone<R>(
        mut self,
        name: &'static str,
        settings: impl Hash,
        call: impl FnOnce(miopenHandle_t) -> Result<R>,
    ) -> Result<R> {
        let (guard, call) = (self.guard, self.prepare((name, settings), call)?);
        self.work.not_capturable(name);
        without_captures(guard.context(), || {
            self.work.submit_blocking(|stream| {
                call().inspect_err(|_| {
                    // MIOpen may have given up while on a stream of its own.
                    let _ = hip::result::device::synchronize();
                    // SAFETY: the handle is locked, and this is its stream.
                    let _ = unsafe { result::handle::set_stream(guard.raw(), stream) };
                })
            })
        })
    }

    /// Checks that MIOpen has room to compile and load kernels, and returns what makes the `call`.
    fn prepare<R, S: Hash, C: FnOnce(miopenHandle_t) -> Result<R>>(
        &mut self,
        settings: S,
        call: C,
    ) -> Result<impl FnOnce() -> Result<R> + use<'a, R, S, C>> {
        settings.hash(&mut self.problem);
        let (guard, problem) = (self.guard, self.problem.finish());
        let (state, allocator) = (guard.state(), &guard.library().allocator);
        if !state.problems_run.borrow().contains(&problem) {
            check_room_to_compile()?;
        }
        guard.make_room_for_kernels()?;
        Ok(move || {
            // A failure that an earlier call survived is not the cause of this call's error.
            allocator.take_failure();
            state.own_kernel_time.set(None);
            let explain = |error| allocator.take_failure().map_or(error, Error::from);
            let outcome = call(guard.raw()).map_err(explain)?;
            state.problems_run.borrow_mut().insert(problem);
            Ok(outcome)
        })
    }
}
