use std::ptr;

use bytemuck::Pod;
use hip::interop::{Work, without_captures};
use hip::{HipSlice, HipView, HipViewMut};
use smallvec::SmallVec;

use crate::descriptor::TensorDescriptor;
use crate::handle::HandleGuard;
use crate::result::{Bytes, Input, Output};
use crate::sys::{miopenHandle_t, miopenTensorDescriptor_t};
use crate::{Element, Error, Result, Shape, TensorView, TensorViewMut, result};

/// One use of a locked handle, and all that it touches.
///
/// It takes only views, so every descriptor that it makes has been checked against its buffer. The
/// descriptors and addresses that it returns are valid inside [`submit`](Self::submit), where the
/// handle is locked, its device is current, and the buffers are ordered and kept alive.
pub(crate) struct Operation<'a> {
    pub(crate) work: Work<'a>,
    pub(crate) guard: &'a HandleGuard<'a>,
    descriptors: SmallVec<[TensorDescriptor; 8]>,
}

impl HandleGuard<'_> {
    pub(crate) fn operation(&self) -> Operation<'_> {
        Operation {
            work: self.work(),
            guard: self,
            descriptors: SmallVec::new(),
        }
    }

    /// Memory that only MIOpen sees, and writes before it reads.
    pub(crate) fn scratch<T: Pod>(&self, len: usize) -> Result<HipSlice<T>> {
        // SAFETY: no caller reads it on the host, or hands it to the user.
        Ok(unsafe { self.state.stream.alloc(len) }?)
    }

    /// Like [`scratch`](Self::scratch), for a plan to keep: a capture does not claim it.
    pub(crate) fn workspace(&self, bytes: usize) -> Result<HipSlice<u8>> {
        // SAFETY: as above.
        Ok(unsafe { hip::interop::workspace(&self.state.stream, bytes) }?)
    }
}

impl<'a> Operation<'a> {
    pub(crate) fn describe<T: Element>(
        &mut self,
        shape: &Shape,
    ) -> Result<miopenTensorDescriptor_t> {
        let descriptor = TensorDescriptor::new::<T>(shape)?;
        let raw = descriptor.raw();
        self.descriptors.push(descriptor);
        Ok(raw)
    }

    pub(crate) fn read<T: Element>(&mut self, tensor: TensorView<'a, T>) -> Result<Input> {
        Ok((
            self.describe::<T>(&tensor.shape())?,
            self.work.read_view(tensor.data()).cast(),
        ))
    }

    pub(crate) fn write<T: Element>(&mut self, tensor: TensorViewMut<'a, T>) -> Result<Output> {
        Ok((
            self.describe::<T>(&tensor.shape())?,
            self.work.write_view(tensor.into_data()).cast(),
        ))
    }

    pub(crate) fn read_bytes<T>(&mut self, buffer: HipView<'a, T>) -> Bytes {
        match buffer.num_bytes() {
            0 => (ptr::null_mut(), 0),
            bytes => (self.work.read_view(buffer).cast_mut().cast(), bytes),
        }
    }

    pub(crate) fn write_bytes<T>(&mut self, buffer: HipViewMut<'a, T>) -> Bytes {
        match buffer.num_bytes() {
            0 => (ptr::null_mut(), 0),
            bytes => (self.work.write_view(buffer).cast(), bytes),
        }
    }

    /// Runs `call`, which only queues kernels.
    pub(crate) fn submit<R>(mut self, call: impl FnOnce(miopenHandle_t) -> Result<R>) -> Result<R> {
        let guard = self.guard;
        guard.make_room_for_kernels()?;
        if guard.state.is_profiling {
            self.work
                .not_capturable("an operation that MIOpen is timing");
            return self.work.submit_blocking(|_| guard.call(call));
        }
        self.work.submit(|_| guard.call(call))
    }

    /// Runs `call`, which may wait, copy synchronously, or create streams and BLAS handles. Any of
    /// those could break a capture on another thread, and the last could end the process.
    pub(crate) fn submit_alone<R>(
        mut self,
        name: &'static str,
        call: impl FnOnce(miopenHandle_t) -> Result<R>,
    ) -> Result<R> {
        let guard = self.guard;
        guard.make_room_for_kernels()?;
        self.work.not_capturable(name);
        without_captures(guard.raw.context(), || {
            self.work.submit_blocking(|stream| {
                guard.call(call).inspect_err(|_| {
                    // MIOpen may have given up while on a stream of its own.
                    let _ = hip::result::device::synchronize();
                    // SAFETY: the handle is locked, and this is its stream.
                    let _ = unsafe { result::handle::set_stream(guard.handle(), stream) };
                })
            })
        })
    }
}

impl HandleGuard<'_> {
    fn call<R>(&self, call: impl FnOnce(miopenHandle_t) -> Result<R>) -> Result<R> {
        let failure = || self.raw.allocator.take_failure();
        // One that an earlier call survived is not the cause of this call's error.
        failure();
        self.state.own_kernel_time.set(None);
        call(self.raw.handle).map_err(|error| failure().map_or(error, Error::from))
    }
}
