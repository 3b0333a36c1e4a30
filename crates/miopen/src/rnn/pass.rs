//! The forward and backward passes of a plan, on MIOpen's kernels or ours.
//!
//! The kernels are given every state, with spare memory for those that the caller left out. With no
//! initial state MIOpen would leave the recurrent bias out of the first step, unlike with zeros.

use hip::HipSlice;

use super::operands::Sequence;
use super::plan::Plan;
use super::unrolled::Unrolled;
use super::{RnnCell, RnnInputs, RnnOutputs, RnnPlan};
use crate::error::ensure;
use crate::guard::Guard;
use crate::operation::Operation;
use crate::result::rnn as raw;
use crate::{Element, Result, Shape, TensorView, TensorViewMut};

const NAME: &str = "a recurrent network";

/// What [`RnnPlan::forward_training`] saved: its plan, and the gates of every step.
#[derive(Debug)]
pub struct RnnState<T> {
    plan: RnnPlan<T>,
    reserve: HipSlice<u8>,
    was_given: [bool; 3],
    is_spent: bool,
}

impl<T: Element> RnnPlan<T> {
    /// Runs the network, for inference.
    ///
    /// # Errors
    ///
    /// Unless each tensor has the plan's shape; for a cell state, unless it is an LSTM; during a
    /// capture; and as [every operation](crate#errors).
    pub fn forward(
        &self,
        inputs: RnnInputs<TensorView<'_, T>>,
        outputs: RnnOutputs<TensorViewMut<'_, T>>,
    ) -> Result<()> {
        self.run(inputs, outputs, false).map(drop)
    }

    /// Like [`forward`](Self::forward), and saves what the backward pass needs.
    ///
    /// # Errors
    ///
    /// As [`forward`](Self::forward).
    pub fn forward_training(
        &self,
        inputs: RnnInputs<TensorView<'_, T>>,
        outputs: RnnOutputs<TensorViewMut<'_, T>>,
    ) -> Result<RnnState<T>> {
        self.run(inputs, outputs, true)
    }

    fn run(
        &self,
        inputs: RnnInputs<TensorView<'_, T>>,
        outputs: RnnOutputs<TensorViewMut<'_, T>>,
        is_training: bool,
    ) -> Result<RnnState<T>> {
        let plan = &*self.0;
        let (own, [workspace_bytes, reserve_bytes]) = plan.engine::<T>(is_training)?;
        let (guard, mut spare) = plan.begin(workspace_bytes)?;
        let reserve = guard.scratch(reserve_bytes)?;
        let mut operation = guard.operation();
        let (zeros, unused) = plan.stand_ins(operation.work.write(&mut spare));
        let w = operation.read("weights", &plan.weights, inputs.weights)?;
        let x = plan.named(["x", "hx", "cx"], plan.x, inputs.sequence)?;
        let x = declare(&mut operation, x, zeros, Operation::read)?;
        let y = plan.named(["y", "hy", "cy"], plan.y, outputs.0)?;
        let y = declare(&mut operation, y, unused, Operation::write)?;
        let space = operation.workspace(guard.workspace(), workspace_bytes);
        let saved = operation.workspace(&reserve, reserve_bytes);
        let key = (plan.rnn, &plan.steps);
        match own {
            // SAFETY: the tensors have the plan's shapes, and the other buffers the sizes it gave.
            Some(own) => operation
                .submit_kernels(|queue| unsafe { own.forward(&queue, w, x, y, [space, saved]) }),
            // SAFETY: the tensors are f32 of the described shapes, and the other buffers are as
            // MIOpen asked.
            None => operation.submit_alone(NAME, (key, is_training), |handle| unsafe {
                let (problem, w) = (plan.descriptors.problem(), w.cast());
                let (x, y) = (x.map(|it| it.cast()), y.map(|it| it.cast()));
                match is_training {
                    true => raw::forward_training(handle, problem, w, x, y, space, saved),
                    false => raw::forward_inference(handle, problem, w, x, y, space),
                }
            }),
        }?;
        Ok(RnnState {
            plan: self.clone(),
            reserve,
            was_given: inputs.sequence.map(|tensor| tensor.is_some()),
            is_spent: false,
        })
    }
}

impl<T: Element> RnnState<T> {
    /// Computes the gradients of the inputs from those of the outputs, given the `inputs` and `y` of
    /// the forward pass. MIOpen overwrites the saved state as it goes, so that serves once.
    ///
    /// # Errors
    ///
    /// As [`RnnPlan::forward`], and unless `inputs` has the initial states that it had then. A call
    /// that is refused leaves the saved state as it was.
    pub fn backward(
        &mut self,
        inputs: RnnInputs<TensorView<'_, T>>,
        y: TensorView<'_, T>,
        output_gradients: RnnOutputs<TensorView<'_, T>>,
        input_gradients: RnnInputs<TensorViewMut<'_, T>>,
    ) -> Result<()> {
        ensure!(
            !self.is_spent,
            "the saved state has served a backward pass already"
        );
        ensure!(
            inputs.sequence.map(|tensor| tensor.is_some()) == self.was_given,
            "the backward pass needs just the initial states that the forward pass had"
        );
        let plan = &*self.plan.0;
        let (own, [workspace_bytes, reserve_bytes]) = plan.engine::<T>(true)?;
        let (guard, mut spare) = plan.begin(workspace_bytes)?;
        let mut operation = guard.operation();
        let (zeros, unused) = plan.stand_ins(operation.work.write(&mut spare));
        let w = operation.read("weights", &plan.weights, inputs.weights)?;
        let x = plan.named(["x", "hx", "cx"], plan.x, inputs.sequence)?;
        let x = declare(&mut operation, x, zeros, Operation::read)?;
        let dy = plan.named(["dy", "dhy", "dcy"], plan.y, output_gradients.0)?;
        let dy = declare(&mut operation, dy, zeros, Operation::read)?;
        let dx = plan.named(["dx", "dhx", "dcx"], plan.x, input_gradients.sequence)?;
        let dx = declare(&mut operation, dx, unused, Operation::write)?;
        let y = operation.read("y", &plan.y, y)?.cast();
        let dw = operation.write("dw", &plan.weights, input_gradients.weights)?;
        let space = operation.workspace(guard.workspace(), workspace_bytes);
        let saved = operation.workspace(&self.reserve, reserve_bytes);
        let key = (plan.rnn, &plan.steps);
        match own {
            // SAFETY: the tensors have the plan's shapes, and the forward pass filled the reserve.
            Some(own) => operation.submit_kernels(|queue| unsafe {
                self.is_spent = true;
                own.backward(&queue, (x[0], w), dy, (dx, dw), [space, saved])
            }),
            // SAFETY: the tensors are f32 of the described shapes, and the forward pass filled the
            // reserve. The second call reads what the first leaves in the workspace.
            None => operation.submit_alone(NAME, (key, "backward"), |handle| unsafe {
                self.is_spent = true;
                let [x, dy] = [x, dy].map(|sequence| sequence.map(|it| it.cast()));
                let (problem, dx) = (plan.descriptors.problem(), dx.map(|it| it.cast()));
                raw::backward_data(handle, problem, w.cast(), x, y, dy, dx, space, saved)?;
                raw::backward_weights(handle, problem, x, y, dw.cast(), space, saved)
            }),
        }
    }
}

/// A tensor of a sequence, if it was given, with its name and the shape that it must have.
type Named<V> = (&'static str, Shape, Option<V>);

impl Plan {
    /// Our kernels if they are to run a pass, and the bytes of the pass's workspace and reserve.
    pub(super) fn engine<T: Element>(
        &self,
        is_training: bool,
    ) -> Result<(Option<Unrolled<'_>>, [usize; 2])> {
        let processor = self.miopen.context().target().processor();
        if self
            .rnn
            .suits_miopen::<T>(&self.steps, processor, is_training)
        {
            let [workspace, reserve] = self.miopen_bytes;
            return Ok((None, [workspace, if is_training { reserve } else { 0 }]));
        }
        let own = Unrolled::new::<T>(self)?;
        let sizes = own.sizes();
        Ok((Some(own), sizes))
    }

    /// Locks the handle for a pass, and returns three spare states of zeros. A capture is refused,
    /// so that it does not matter whose the kernels are.
    fn begin<T: Element>(&self, workspace_bytes: usize) -> Result<(Guard<'_>, HipSlice<T>)> {
        let guard = self.miopen.guard()?.with_workspace(workspace_bytes)?;
        guard.refuse_capture(NAME)?;
        let spare = guard.stream().alloc_zeros(3 * self.state.span())?;
        Ok((guard, spare))
    }

    /// Where a sequence's states are read and written if they are left out. Its steps never are.
    fn stand_ins<T>(&self, spare: *mut T) -> ([*const T; 3], [*mut T; 3]) {
        let state = |index: usize| spare.wrapping_add(index * self.state.span());
        ([spare.cast_const(); 3], [0, 1, 2].map(state))
    }

    fn named<V>(
        &self,
        names: [&'static str; 3],
        steps: Shape,
        tensors: Sequence<V>,
    ) -> Result<[Named<V>; 3]> {
        let ([x, hidden, cell], state) = (tensors, self.state);
        ensure!(
            self.rnn.cell == RnnCell::Lstm || cell.is_none(),
            "`{}` was given, but only an LSTM has a cell state",
            names[2]
        );
        Ok([
            (names[0], steps, x),
            (names[1], state, hidden),
            (names[2], state, cell),
        ])
    }
}

/// Checks and declares the tensors that were given, and puts their addresses among the stand-ins.
fn declare<'a, V, P>(
    operation: &mut Operation<'a>,
    tensors: [Named<V>; 3],
    mut addresses: [P; 3],
    access: fn(&mut Operation<'a>, &'static str, &Shape, V) -> Result<P>,
) -> Result<[P; 3]> {
    for (address, (name, shape, tensor)) in addresses.iter_mut().zip(tensors) {
        if let Some(tensor) = tensor {
            *address = access(operation, name, &shape, tensor)?;
        }
    }
    Ok(addresses)
}
