use std::ffi::c_void;

use hip::{HipSlice, HipStream};

use super::RnnCell;
use super::operands::Sequence;
use crate::error::ensure;
use crate::kernel::Queue;
use crate::operation::Operation;
use crate::result::rnn::{Inputs, Outputs};
use crate::sys::miopenHandle_t;
use crate::{Element, Result, Shape, TensorView, TensorViewMut};

const NAME: &str = "a recurrent network";

/// Checks and declares the tensors of one pass.
///
/// MIOpen is given every state. With no initial one it would leave the recurrent bias out of the
/// first step, which is not what zeros give.
pub(super) struct Operands<'a, T> {
    pub(super) operation: Operation<'a>,
    cell: RnnCell,
    state: Shape,
    /// Three states: zeros to read, and two to write.
    spare: *mut T,
}

impl<'a, T: Element> Operands<'a, T> {
    pub(super) fn spare_len(state: &Shape) -> usize {
        3 * state.span()
    }

    /// `spare` has the [length](Self::spare_len) for `state`.
    pub(super) fn new(
        mut operation: Operation<'a>,
        cell: RnnCell,
        state: Shape,
        spare: &'a mut HipSlice<T>,
    ) -> Self {
        let spare = operation.work.write(spare);
        Self {
            operation,
            cell,
            state,
            spare,
        }
    }

    pub(super) fn read(
        &mut self,
        name: &'static str,
        shape: &Shape,
        tensor: TensorView<'a, T>,
    ) -> Result<*const c_void> {
        tensor.shape().check_is(name, shape)?;
        Ok(self.operation.work.read_view(tensor.data()).cast())
    }

    pub(super) fn write(
        &mut self,
        name: &'static str,
        shape: &Shape,
        tensor: TensorViewMut<'a, T>,
    ) -> Result<*mut c_void> {
        tensor.shape().check_is(name, shape)?;
        Ok(self.operation.work.write_view(tensor.into_data()).cast())
    }

    pub(super) fn read_sequence(
        &mut self,
        names: [&'static str; 3],
        steps: &Shape,
        tensors: Sequence<TensorView<'a, T>>,
    ) -> Result<Inputs> {
        let zeros = self.spare.cast_const().cast();
        self.declare(names, steps, tensors, [zeros; 2], Self::read)
    }

    pub(super) fn write_sequence(
        &mut self,
        names: [&'static str; 3],
        steps: &Shape,
        tensors: Sequence<TensorViewMut<'a, T>>,
    ) -> Result<Outputs> {
        let unused = [1, 2].map(|index| self.spare.wrapping_add(index * self.state.span()).cast());
        self.declare(names, steps, tensors, unused, Self::write)
    }

    fn declare<V, P: Copy>(
        &mut self,
        names: [&'static str; 3],
        shape: &Shape,
        Sequence {
            steps,
            hidden,
            cell,
        }: Sequence<V>,
        stand_ins: [P; 2],
        declare: fn(&mut Self, &'static str, &Shape, V) -> Result<P>,
    ) -> Result<[P; 3]> {
        ensure!(
            self.cell == RnnCell::Lstm || cell.is_none(),
            "`{}` was given, but only an LSTM has a cell state",
            names[2]
        );
        let state = self.state;
        Ok([
            declare(self, names[0], shape, steps)?,
            hidden.map_or(Ok(stand_ins[0]), |hidden| {
                declare(self, names[1], &state, hidden)
            })?,
            cell.map_or(Ok(stand_ins[1]), |cell| {
                declare(self, names[2], &state, cell)
            })?,
        ])
    }

    /// Runs MIOpen's pass. `stream` is that of the operation.
    pub(super) fn submit(
        self,
        stream: &HipStream,
        call: impl FnOnce(miopenHandle_t) -> Result<()>,
    ) -> Result<()> {
        let clear = self.clear_zeros(stream);
        self.operation
            .submit_alone(NAME, |handle| clear().and_then(|()| call(handle)))
    }

    /// Runs our pass. A capture is refused, so that it does not matter whose the kernels are.
    pub(super) fn submit_kernels(
        mut self,
        stream: &HipStream,
        call: impl FnOnce(Queue) -> Result<()>,
    ) -> Result<()> {
        let clear = self.clear_zeros(stream);
        self.operation.work.not_capturable(NAME);
        self.operation
            .submit_kernels(|queue| clear().and_then(|()| call(queue)))
    }

    /// What fills the first spare state with zeros. It is to be called while submitting.
    fn clear_zeros(&self, stream: &HipStream) -> impl FnOnce() -> Result<()> + use<T> {
        let (zeros, bytes) = (self.spare.cast(), self.state.span() * size_of::<T>());
        let stream = stream.hip_stream();
        // SAFETY: the spare states are declared, and this is the first of them.
        move || Ok(unsafe { hip::result::memory::set_8_async(zeros, 0, bytes, stream) }?)
    }
}
