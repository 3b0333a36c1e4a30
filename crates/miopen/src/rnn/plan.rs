use std::ops::Range;
use std::sync::{Arc, Mutex};

use hip::HipSlice;

use super::pass::Operands;
use super::unrolled::{Offsets, Unrolled};
use super::{Rnn, RnnDirection, RnnInputs, RnnOutputs, RnnWeight};
use crate::descriptor::{Descriptor, TensorDescriptor, int};
use crate::error::ensure;
use crate::handle::lock;
use crate::result::rnn::{self as raw, Problem};
use crate::sys::{miopenRNNDescriptor, miopenTensorDescriptor_t};
use crate::{Element, Error, Miopen, Result, Shape, TensorView, TensorViewMut};

/// A recurrent network over batches of fixed lengths, with its workspace.
///
/// Sequences are packed: sorted from longest to shortest, with a row for each one's first step,
/// then for each second step, and so on. Clones are the same plan.
///
/// Passes compute in `f32` whatever the type, and cannot be captured. MIOpen may create streams and
/// BLAS handles in them, so they can also fail during a capture of any other stream.
///
/// ```
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// # let miopen = miopen::Miopen::new(stream.clone())?;
/// use miopen::{RnnCell, Rnn, RnnInputs, RnnOutputs};
///
/// // With both weights 1, this sums each of the sequences [1, 2, 3] and [10, 20].
/// let plan = miopen.rnn_plan(&Rnn::new(RnnCell::Relu, 1, 1).without_bias(), &[2, 2, 1])?;
/// let x = stream.clone_htod(&[1.0, 10.0, 2.0, 20.0, 3.0f32])?;
/// let weights = stream.clone_htod(&[1.0; 2])?;
/// let mut y = stream.alloc_zeros(5)?;
/// plan.forward(
///     RnnInputs::new(plan.input_shape().view(&x)?, plan.weights_shape().view(&weights)?),
///     RnnOutputs::new(plan.output_shape().view_mut(&mut y)?),
/// )?;
/// assert_eq!(stream.clone_dtoh(&y)?, [1.0, 10.0, 3.0, 30.0, 6.0]);
/// # Ok::<(), miopen::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct RnnPlan<T>(Arc<Plan<T>>);

#[derive(Debug)]
struct Plan<T> {
    miopen: Miopen,
    rnn: Rnn,
    x: Shape,
    y: Shape,
    state: Shape,
    weights: Shape,
    /// For each direction of each layer.
    offsets: Vec<Offsets>,
    engine: Engine<T>,
    reserve_bytes: usize,
    /// Locked after the handle.
    workspace: Mutex<HipSlice<u8>>,
}

/// Whose kernels run the network.
#[derive(Debug)]
enum Engine<T> {
    Miopen(Descriptors),
    Own(Unrolled<T>),
}

/// They describe `f32` tensors.
#[derive(Debug)]
struct Descriptors {
    rnn: Descriptor<miopenRNNDescriptor>,
    x: Steps,
    y: Steps,
    state: TensorDescriptor,
    weights: TensorDescriptor,
}

/// The descriptor of each step. Steps of one size share theirs.
#[derive(Debug)]
struct Steps {
    each: Vec<miopenTensorDescriptor_t>,
    _owners: Vec<TensorDescriptor>,
}

// SAFETY: the pointers are to the descriptors beside them, which are `Send`.
unsafe impl Send for Steps {}
// SAFETY: and `Sync`.
unsafe impl Sync for Steps {}

/// What [`RnnPlan::forward_training`] saved: its plan, and the gates of every step.
#[derive(Debug)]
pub struct RnnState<T> {
    plan: RnnPlan<T>,
    reserve: HipSlice<u8>,
    had_states: [bool; 2],
    is_spent: bool,
}

impl Steps {
    fn new(batch_sizes: &[usize], features: usize) -> Result<Self> {
        let (mut each, mut owners) = (Vec::new(), Vec::new());
        for run in batch_sizes.chunk_by(usize::eq) {
            let descriptor = TensorDescriptor::new::<f32>(&Shape::new(&[run[0], features])?)?;
            each.extend(run.iter().map(|_| descriptor.raw()));
            owners.push(descriptor);
        }
        Ok(Self {
            each,
            _owners: owners,
        })
    }
}

impl Descriptors {
    fn problem(&self) -> Problem {
        Problem {
            rnn: self.rnn.raw(),
            steps: int(self.x.each.len()),
            x: self.x.each.as_ptr(),
            y: self.y.each.as_ptr(),
            state: self.state.raw(),
            weights: self.weights.raw(),
        }
    }

    /// Where MIOpen has the weights of one direction of a layer, counted over all layers.
    fn offsets(&self, rnn: &Rnn, lane: usize) -> Result<Offsets> {
        let (problem, lane, unused) = (self.problem(), int(lane), TensorDescriptor::blank()?);
        // The recurrent gates are numbered after those of the input.
        let first_gates = [0, int(rnn.cell.gates())];
        // SAFETY: the descriptors are live, and no other thread has them yet.
        let matrix = |gate| unsafe { raw::matrix_offset(problem, lane, gate, unused.raw()) };
        // SAFETY: likewise, and it is called only if the network has biases.
        let bias = |gate| unsafe { raw::bias_offset(problem, lane, gate, unused.raw()) };
        let [w, r] = first_gates.map(matrix);
        let [b, c] = first_gates.map(|gate| rnn.has_bias.then(|| bias(gate)).transpose());
        Ok([Some(w?), Some(r?), b?, c?])
    }
}

/// Recurrent networks.
impl Miopen {
    /// Plans `rnn` for batches in which `batch_sizes[t]` sequences have a step `t`.
    ///
    /// # Errors
    ///
    /// If a size is 0 or too large, or the batch sizes grow; if MIOpen is to run it and rocBLAS has no
    /// kernels for the device; or if memory runs out.
    pub fn rnn_plan<T: Element>(&self, rnn: &Rnn, batch_sizes: &[usize]) -> Result<RnnPlan<T>> {
        ensure!(
            batch_sizes.is_sorted_by(|a, b| a >= b)
                && batch_sizes.last().is_some_and(|&last| last > 0),
            "the batch sizes {batch_sizes:?} must be positive, and must not grow"
        );
        let rows = batch_sizes
            .iter()
            .fold(0, |rows: usize, &size| rows.saturating_add(size));
        rnn.check(rows)?;
        let features = rnn.directions * rnn.hidden;
        let (x, y) = (
            Shape::new(&[rows, rnn.inputs])?,
            Shape::new(&[rows, features])?,
        );
        let state = Shape::new(&[rnn.layers * rnn.directions, batch_sizes[0], rnn.hidden])?;
        let descriptors = Descriptors {
            rnn: rnn.describe()?,
            x: Steps::new(batch_sizes, rnn.inputs)?,
            y: Steps::new(batch_sizes, features)?,
            state: TensorDescriptor::new::<f32>(&state)?,
            weights: TensorDescriptor::blank()?,
        };

        let guard = self.lock()?;
        let problem = descriptors.problem();
        // SAFETY: the handle is locked, and the descriptors are live.
        let weights_bytes = guard.set_up(|handle| unsafe {
            raw::describe_weights(handle, problem, f32::DATA_TYPE)?;
            raw::weights_size(handle, problem, f32::DATA_TYPE)
        })?;
        let weights = Shape::new(&[weights_bytes / size_of::<f32>()])?;
        let offsets = (0..rnn.layers * rnn.directions).map(|lane| descriptors.offsets(rnn, lane));
        let offsets = offsets.collect::<Result<Vec<_>>>()?;
        let ([workspace_bytes, reserve_bytes], engine) =
            if rnn.suits_miopen::<T>(rows, guard.processor()) {
                guard.check_blas()?;
                // SAFETY: the handle is locked, and the descriptors are live.
                let sizes = guard.set_up(|handle| unsafe {
                    Ok([
                        raw::workspace_size(handle, problem)?,
                        raw::reserve_size(handle, problem)?,
                    ])
                })?;
                (sizes, Engine::Miopen(descriptors))
            } else {
                let own = Unrolled::new(
                    self.context(),
                    *rnn,
                    batch_sizes,
                    weights.span(),
                    offsets.clone(),
                )?;
                (own.sizes(), Engine::Own(own))
            };
        Ok(RnnPlan(Arc::new(Plan {
            miopen: self.clone(),
            rnn: *rnn,
            x,
            y,
            state,
            weights,
            offsets,
            engine,
            reserve_bytes,
            workspace: Mutex::new(guard.workspace(workspace_bytes)?),
        })))
    }
}

impl<T: Element> RnnPlan<T> {
    /// The shape of `x`: `[steps of all sequences, inputs]`.
    pub fn input_shape(&self) -> Shape {
        self.0.x
    }

    /// The shape of `y`: `[steps of all sequences, directions * hidden]`.
    pub fn output_shape(&self) -> Shape {
        self.0.y
    }

    /// The shape of a hidden or cell state: `[layers * directions, sequences, hidden]`.
    pub fn state_shape(&self) -> Shape {
        self.0.state
    }

    /// The shape of all weights together, which has one dimension. It depends only on the network.
    pub fn weights_shape(&self) -> Shape {
        self.0.weights
    }

    /// Where one weight of one layer lies among them all.
    ///
    /// # Errors
    ///
    /// If the network has no such layer, direction or weight.
    pub fn weight_range(
        &self,
        layer: usize,
        direction: RnnDirection,
        weight: RnnWeight,
    ) -> Result<Range<usize>> {
        let rnn = self.0.rnn;
        let (index, columns) = match weight {
            RnnWeight::Input if layer == 0 => (0, rnn.inputs),
            RnnWeight::Input => (0, rnn.directions * rnn.hidden),
            RnnWeight::Recurrent => (1, rnn.hidden),
            RnnWeight::InputBias => (2, 1),
            RnnWeight::RecurrentBias => (3, 1),
        };
        let start = (layer < rnn.layers && (direction as usize) < rnn.directions)
            .then(|| self.0.offsets[layer * rnn.directions + direction as usize][index]);
        let start = start.flatten().ok_or_else(|| {
            Error::invalid(format!(
                "{rnn:?} has no {weight:?} in the {direction:?} direction of layer {layer}"
            ))
        })?;
        Ok(start..start + rnn.cell.gates() * rnn.hidden * columns)
    }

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
        let guard = plan.miopen.lock()?;
        let mut workspace = lock(&plan.workspace);
        let needs_reserve = is_training || matches!(plan.engine, Engine::Own(_));
        let mut reserve = guard.scratch(if needs_reserve { plan.reserve_bytes } else { 0 })?;
        let mut spare = guard.scratch(Operands::<T>::spare_len(&plan.state))?;
        let mut operands = Operands::new(guard.operation(), plan.rnn.cell, plan.state, &mut spare);
        let w = operands.read("weights", &plan.weights, inputs.weights)?;
        let x = operands.read_sequence(["x", "hx", "cx"], &plan.x, inputs.sequence)?;
        let y = operands.write_sequence(["y", "hy", "cy"], &plan.y, outputs.0)?;
        let workspace = operands.operation.write_bytes(workspace.as_view_mut());
        let saved = operands.operation.write_bytes(reserve.as_view_mut());
        match &plan.engine {
            // SAFETY: the tensors are f32 of the described shapes, and the other buffers are as
            // MIOpen asked.
            Engine::Miopen(descriptors) => operands.submit(guard.stream(), |handle| unsafe {
                let problem = descriptors.problem();
                match is_training {
                    true => raw::forward_training(handle, problem, w, x, y, workspace, saved),
                    false => raw::forward_inference(handle, problem, w, x, y, workspace),
                }
            }),
            // SAFETY: the tensors have the plan's shapes, and the other buffers the sizes it gave.
            Engine::Own(own) => operands.submit_kernels(guard.stream(), |queue| unsafe {
                own.forward(&queue, w.cast(), x, y, [workspace, saved])
            }),
        }?;
        let had_states = inputs.sequence.has_states();
        Ok(RnnState {
            plan: self.clone(),
            reserve,
            had_states,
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
            inputs.sequence.has_states() == self.had_states,
            "the backward pass needs just the initial states that the forward pass had"
        );
        let plan = &*self.plan.0;
        let guard = plan.miopen.lock()?;
        let mut workspace = lock(&plan.workspace);
        let mut spare = guard.scratch(Operands::<T>::spare_len(&plan.state))?;
        let mut operands = Operands::new(guard.operation(), plan.rnn.cell, plan.state, &mut spare);
        let w = operands.read("weights", &plan.weights, inputs.weights)?;
        let x = operands.read_sequence(["x", "hx", "cx"], &plan.x, inputs.sequence)?;
        let y = operands.read("y", &plan.y, y)?;
        let dy = operands.read_sequence(["dy", "dhy", "dcy"], &plan.y, output_gradients.0)?;
        let dx =
            operands.write_sequence(["dx", "dhx", "dcx"], &plan.x, input_gradients.sequence)?;
        let dw = operands.write("dw", &plan.weights, input_gradients.weights)?;
        let workspace = operands.operation.write_bytes(workspace.as_view_mut());
        let reserve = operands.operation.write_bytes(self.reserve.as_view_mut());
        match &plan.engine {
            // SAFETY: as in the forward pass, which filled the reserve. The second call reads what
            // the first leaves in the workspace.
            Engine::Miopen(descriptors) => operands.submit(guard.stream(), |handle| unsafe {
                self.is_spent = true;
                let problem = descriptors.problem();
                raw::backward_data(handle, problem, w, x, y, dy, dx, workspace, reserve)?;
                raw::backward_weights(handle, problem, x, y, dw, workspace, reserve)
            }),
            // SAFETY: the tensors have the plan's shapes, and the forward pass filled the reserve.
            Engine::Own(own) => operands.submit_kernels(guard.stream(), |queue| unsafe {
                self.is_spent = true;
                let (inputs, gradients) = ((x[0].cast(), w.cast()), (dx, dw.cast()));
                own.backward(&queue, inputs, dy, gradients, [workspace, reserve])
            }),
        }
    }
}
