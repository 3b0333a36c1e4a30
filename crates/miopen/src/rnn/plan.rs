use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use super::{Rnn, RnnDirection, RnnWeight};
use crate::descriptor::{Descriptor, TensorDescriptor, int};
use crate::error::ensure;
use crate::result::rnn::{self as raw, Problem};
use crate::sys::{miopenRNNDescriptor, miopenTensorDescriptor_t};
use crate::{Element, Error, Miopen, Result, Shape};

/// A recurrent network over batches of fixed lengths.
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
pub struct RnnPlan<T>(pub(super) Arc<Plan>, PhantomData<T>);

/// Where `W`, `R`, `b` and `c` of one direction of a layer start. There may be no biases.
type Offsets = [Option<usize>; 4];

#[derive(Debug)]
pub(super) struct Plan {
    pub(super) miopen: Miopen,
    pub(super) rnn: Rnn,
    pub(super) x: Shape,
    pub(super) y: Shape,
    pub(super) state: Shape,
    pub(super) weights: Shape,
    pub(super) descriptors: Descriptors,
    /// The sizes of the workspace and the reserve that MIOpen needs.
    pub(super) miopen_bytes: [usize; 2],
    /// The rows of each step.
    pub(super) steps: Vec<Range<usize>>,
    /// For each direction of each layer.
    pub(super) offsets: Vec<Offsets>,
}

/// They describe `f32` tensors.
#[derive(Debug)]
pub(super) struct Descriptors {
    rnn: Descriptor<miopenRNNDescriptor>,
    state: TensorDescriptor,
    weights: TensorDescriptor,
    /// Those of each step's input, and of its output. Steps of one size share theirs.
    steps: [Vec<miopenTensorDescriptor_t>; 2],
    step_owners: Vec<TensorDescriptor>,
}

// SAFETY: `steps` points to the `step_owners`, which are `Send`.
unsafe impl Send for Descriptors {}
// SAFETY: `steps` points to the `step_owners`, which are `Sync`.
unsafe impl Sync for Descriptors {}

impl Descriptors {
    fn new(rnn: &Rnn, batch_sizes: &[usize], state: &Shape) -> Result<Self> {
        let mut all = Self {
            rnn: rnn.describe()?,
            state: TensorDescriptor::new::<f32>(state)?,
            weights: TensorDescriptor::blank()?,
            steps: Default::default(),
            step_owners: Vec::new(),
        };
        for (steps, features) in all.steps.iter_mut().zip([rnn.inputs, rnn.features()]) {
            for run in batch_sizes.chunk_by(usize::eq) {
                let descriptor = TensorDescriptor::new::<f32>(&Shape::new(&[run[0], features])?)?;
                steps.extend(run.iter().map(|_| descriptor.raw()));
                all.step_owners.push(descriptor);
            }
        }
        Ok(all)
    }

    pub(super) fn problem(&self) -> Problem {
        Problem {
            rnn: self.rnn.raw(),
            steps: int(self.steps[0].len()),
            x: self.steps[0].as_ptr(),
            y: self.steps[1].as_ptr(),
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
        // SAFETY: the descriptors are live and unshared, and it is called only if there are biases.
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
        let rows = batch_sizes.iter().copied().fold(0, usize::saturating_add);
        rnn.check(rows)?;
        let state = Shape::new(&[rnn.layers * rnn.directions, batch_sizes[0], rnn.hidden])?;
        let descriptors = Descriptors::new(rnn, batch_sizes, &state)?;
        let (guard, problem) = (self.guard()?, descriptors.problem());
        // SAFETY: the handle is locked, and the descriptors are live.
        let [weights_bytes, miopen_bytes @ ..] = guard.set_up(|handle| unsafe {
            raw::describe_weights(handle, problem, f32::DATA_TYPE)?;
            Ok([
                raw::weights_size(handle, problem, f32::DATA_TYPE)?,
                raw::workspace_size(handle, problem)?,
                raw::reserve_size(handle, problem)?,
            ])
        })?;
        let offsets = (0..rnn.layers * rnn.directions).map(|lane| descriptors.offsets(rnn, lane));
        let mut end = 0;
        let steps = batch_sizes.iter().map(|size| {
            end += size;
            end - size..end
        });
        let plan = Plan {
            miopen: self.clone(),
            rnn: *rnn,
            x: Shape::new(&[rows, rnn.inputs])?,
            y: Shape::new(&[rows, rnn.features()])?,
            state,
            weights: Shape::new(&[weights_bytes / size_of::<f32>()])?,
            miopen_bytes,
            steps: steps.collect(),
            offsets: offsets.collect::<Result<_>>()?,
            descriptors,
        };
        // This also compiles our kernels, if they are to run it.
        if plan.engine::<T>(false)?.0.is_none() {
            guard.check_blas()?;
        }
        Ok(RnnPlan(plan.into(), PhantomData))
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
        let (rnn, index) = (self.0.rnn, weight as usize);
        let start = (layer < rnn.layers && (direction as usize) < rnn.directions)
            .then(|| self.0.offsets[layer * rnn.directions + direction as usize][index]);
        let start = start.flatten().ok_or_else(|| {
            Error::invalid(format!(
                "{rnn:?} has no {weight:?} in the {direction:?} direction of layer {layer}"
            ))
        })?;
        Ok(start..start + rnn.gate_width() * rnn.columns(layer)[index])
    }
}
