//! Runs a network with kernels of our own, where MIOpen's would get it wrong.
//!
//! Everything is copied to `f32` first, and the results are rounded once at the end. Each direction
//! of a layer, here a *lane*, multiplies all its inputs by `W` at once. It then takes a product with
//! `R` and a cell kernel for each step. Sequences are sorted by length, so those that have a step
//! are always the first rows of the running states, in either direction.

use std::ops::Range;
use std::ptr;

use hip::{HipFunction, LaunchConfig};
use rocm_kernels::{KernelFile, grid_stride};

use super::Rnn;
use super::plan::Plan;
use crate::convert::converters;
use crate::kernel::{Queue, kernel_file};
use crate::result::Bytes;
use crate::{Element, Result};

static KERNELS: KernelFile = kernel_file!("unrolled.hip", "../layers/activation.h");

#[repr(C)]
struct Product {
    factors: [Matrix; 2],
    result: *mut f32,
    adds: bool,
}

#[repr(C)]
struct Step {
    gates: *mut f32,
    previous: *mut f32,
    extra: *mut f32,
    states: [*mut f32; 2],
    output: *mut f32,
    sequences: usize,
    hidden: usize,
    gate_count: usize,
    features: usize,
    cell: u32,
}

/// The kernels' `Forward` or `Backward`: a step, and further addresses.
#[repr(C)]
struct StepWith<const N: usize>(Step, [*mut f32; N]);

/// A matrix on the device, which is the kernels' `Lines`. A null one is all ones.
#[derive(Clone, Copy)]
#[repr(C)]
struct Matrix {
    start: *mut f32,
    height: usize,
    width: usize,
    strides: [usize; 2],
}

impl Matrix {
    fn row_major(start: *mut f32, height: usize, width: usize) -> Self {
        Self {
            start,
            height,
            width,
            strides: [width, 1],
        }
    }

    fn len(self) -> usize {
        self.height * self.width
    }

    fn rows(mut self, rows: &Range<usize>) -> Self {
        self.start = self.start.wrapping_add(rows.start * self.strides[0]);
        self.height = rows.len();
        self
    }

    fn transposed(mut self) -> Self {
        std::mem::swap(&mut self.height, &mut self.width);
        self.strides.reverse();
        self
    }
}

/// Hands out one matrix after another from a buffer. It holds the address of the next.
struct Arena(*mut f32);

impl Arena {
    fn take(&mut self, height: usize, width: usize) -> Matrix {
        let matrix = Matrix::row_major(self.0, height, width);
        self.0 = self.0.wrapping_add(matrix.len());
        matrix
    }
}

/// What a pass needs only while it runs.
struct Workspace {
    x: Matrix,
    weights: Matrix,
    weight_gradients: Matrix,
    /// The hidden and cell states of every lane, or their gradients.
    states: [Matrix; 2],
    /// The gradients of a lane's `W x + b` and `R h + c`. Forward, the first holds a step's `R h`.
    sums: [Matrix; 2],
    /// The gradients of a layer's output and input, which change places from layer to layer.
    flows: [Matrix; 2],
}

/// What the forward pass saves of one lane. The kernels' `Step` describes it.
struct Saved {
    /// The layer's, which its lanes share.
    output: Matrix,
    gates: Matrix,
    previous: Matrix,
    extra: Matrix,
}

/// Our kernels for one plan.
pub(super) struct Unrolled<'a> {
    plan: &'a Plan,
    rnn: Rnn,
    /// The steps of all sequences together.
    rows: usize,
    converters: [HipFunction; 2],
    multiply: HipFunction,
    step_forward: HipFunction,
    step_backward: HipFunction,
}

impl<'a> Unrolled<'a> {
    pub(super) fn new<T: Element>(plan: &'a Plan) -> Result<Self> {
        let context = plan.miopen.context();
        Ok(Self {
            plan,
            rnn: plan.rnn,
            rows: plan.x.dims()[0],
            converters: converters::<T>(context)?,
            multiply: KERNELS.function(context, "multiply")?,
            step_forward: KERNELS.function(context, "step_forward")?,
            step_backward: KERNELS.function(context, "step_backward")?,
        })
    }

    /// The bytes of the workspace, and of the reserve that the forward pass fills.
    pub(super) fn sizes(&self) -> [usize; 2] {
        let [mut workspace, mut reserve] = [ptr::null_mut(); 2].map(Arena);
        self.workspace(&mut workspace);
        self.saved(&mut reserve);
        [workspace, reserve].map(|arena| arena.0.addr())
    }

    /// # Safety
    ///
    /// The queue's operation must have declared every address. The tensors must have the plan's
    /// shapes and type, and the two buffers their [sizes](Self::sizes).
    pub(super) unsafe fn forward<T>(
        &self,
        queue: &Queue,
        weights: *const T,
        [x, hx, cx]: [*const T; 3],
        [y, hy, cy]: [*mut T; 3],
        [workspace, reserve]: [Bytes; 2],
    ) -> Result<()> {
        let [widen, narrow] = &self.converters;
        let space = self.workspace(&mut Arena(workspace.0.cast()));
        let saved = self.saved(&mut Arena(reserve.0.cast()));
        let [h, c] = space.states;
        let output = saved[saved.len() - 1].output;
        // SAFETY: each matrix lies in one of the two buffers, or is a tensor's copy and as long.
        // Each launch is given whole matrices, or the rows that one step has in them.
        unsafe {
            let given = [(x, space.x), (weights, space.weights), (hx, h), (cx, c)];
            queue.convert(widen, given.map(load))?;
            for (lane, own) in saved.iter().enumerate() {
                let input = self.input(lane, &space, &saved);
                let [w, r, b, c] = self.weights(lane, space.weights);
                self.multiply(queue, input, w, own.gates, false)?;
                for rows in self.in_order(lane, false) {
                    let (step, h) = self.step(lane, rows, &space, own, own.output);
                    let recurrent = space.sums[0];
                    self.multiply(queue, h, r, recurrent, false)?;
                    let argument = StepWith(step, [recurrent.start, b.start, c.start]);
                    queue.launch(&self.step_forward, grid_stride(h.len()), &argument)?;
                }
            }
            let results = [(output, y), (h, hy), (c, cy)];
            queue.convert(narrow, results.map(store))
        }
    }

    /// # Safety
    ///
    /// The rules of [`forward`](Self::forward) hold, and that must have filled the reserve.
    pub(super) unsafe fn backward<T>(
        &self,
        queue: &Queue,
        (x, weights): (*const T, *const T),
        [dy, dhy, dcy]: [*const T; 3],
        ([dx, dhx, dcx], dw): ([*mut T; 3], *mut T),
        [workspace, reserve]: [Bytes; 2],
    ) -> Result<()> {
        let [widen, narrow] = &self.converters;
        let space = self.workspace(&mut Arena(workspace.0.cast()));
        let saved = self.saved(&mut Arena(reserve.0.cast()));
        let ([dh, dc], [from_x, from_h]) = (space.states, space.sums);
        let flow = |room: Matrix, width| Matrix::row_major(room.start, self.rows, width);
        let (mut above, mut below) = (flow(space.flows[0], self.rnn.features()), space.flows[1]);
        let ones = Matrix::row_major(ptr::null_mut(), self.rows, 1);
        // SAFETY: each matrix lies in one of the two buffers, where each flow has room for the wider
        // of `x` and `y`. Each launch is given whole matrices, or the rows that one step has in them.
        unsafe {
            queue.convert(widen, [(x, space.x), (weights, space.weights)].map(load))?;
            queue.convert(widen, [(dy, above), (dhy, dh), (dcy, dc)].map(load))?;
            for (lane, own) in saved.iter().enumerate().rev() {
                let [w, r, ..] = self.weights(lane, space.weights);
                for rows in self.in_order(lane, true) {
                    let (step, dh) = self.step(lane, rows, &space, own, above);
                    let [from_x, from_h] = space.sums.map(|sums| sums.rows(rows));
                    let argument = StepWith(step, [from_x.start, from_h.start]);
                    queue.launch(&self.step_backward, grid_stride(dh.len()), &argument)?;
                    self.multiply(queue, from_h, r.transposed(), dh, true)?;
                }

                let input = self.input(lane, &space, &saved);
                let sums = [from_x, from_h, from_x, from_h].map(Matrix::transposed);
                let factors = [input, own.previous, ones, ones].map(Matrix::transposed);
                let gradients = self.weights(lane, space.weight_gradients);
                for i in (0..4).filter(|&i| !gradients[i].start.is_null()) {
                    self.multiply(queue, sums[i], factors[i], gradients[i], false)?;
                }

                let direction = lane % self.rnn.directions;
                below = flow(below, input.width);
                let is_second = direction + 1 < self.rnn.directions;
                self.multiply(queue, from_x, w.transposed(), below, is_second)?;
                if direction == 0 {
                    std::mem::swap(&mut above, &mut below);
                }
            }
            let gradients = space.weight_gradients;
            let results = [(above, dx), (dh, dhx), (dc, dcx), (gradients, dw)];
            queue.convert(narrow, results.map(store))
        }
    }

    fn workspace(&self, arena: &mut Arena) -> Workspace {
        let (rnn, rows) = (self.rnn, self.rows);
        let state_rows = self.plan.offsets.len() * self.plan.steps[0].len();
        Workspace {
            x: arena.take(rows, rnn.inputs),
            weights: arena.take(1, self.plan.weights.span()),
            weight_gradients: arena.take(1, self.plan.weights.span()),
            states: [(); 2].map(|()| arena.take(state_rows, rnn.hidden)),
            sums: [(); 2].map(|()| arena.take(rows, self.rnn.gate_width())),
            flows: [(); 2].map(|()| arena.take(rows, rnn.inputs.max(self.rnn.features()))),
        }
    }

    fn saved(&self, arena: &mut Arena) -> Vec<Saved> {
        let mut lanes = Vec::new();
        for _ in 0..self.rnn.layers {
            let output = arena.take(self.rows, self.rnn.features());
            lanes.extend((0..self.rnn.directions).map(|_| Saved {
                output,
                gates: arena.take(self.rows, self.rnn.gate_width()),
                previous: arena.take(self.rows, self.rnn.hidden),
                extra: arena.take(self.rows, self.rnn.hidden),
            }));
        }
        lanes
    }

    fn input(&self, lane: usize, space: &Workspace, saved: &[Saved]) -> Matrix {
        let below = lane.checked_sub(self.rnn.directions);
        below.map_or(space.x, |below| saved[below].output)
    }

    /// A lane's `W`, `R`, `b` and `c` among `all`. Missing biases start at null.
    fn weights(&self, lane: usize, all: Matrix) -> [Matrix; 4] {
        let columns = self.rnn.columns(lane / self.rnn.directions);
        std::array::from_fn(|i| {
            let start = self.plan.offsets[lane][i].map(|offset| all.start.wrapping_add(offset));
            Matrix::row_major(start.unwrap_or_default(), self.rnn.gate_width(), columns[i])
        })
    }

    /// The rows of each step, in the order in which a pass takes them in this lane.
    fn in_order(&self, lane: usize, is_backward: bool) -> impl Iterator<Item = &Range<usize>> {
        let runs_up = (lane % self.rnn.directions == 1) == is_backward;
        let last = self.plan.steps.len() - 1;
        (0..=last).map(move |i| &self.plan.steps[if runs_up { i } else { last - i }])
    }

    /// The argument of a cell kernel, and the rows of the hidden state that it changes.
    fn step(
        &self,
        lane: usize,
        rows: &Range<usize>,
        space: &Workspace,
        saved: &Saved,
        output: Matrix,
    ) -> (Step, Matrix) {
        let (rnn, first) = (self.rnn, lane * self.plan.steps[0].len());
        let sequences = first..first + rows.len();
        let [h, c] = space.states.map(|all| all.rows(&sequences));
        let column = lane % rnn.directions * rnn.hidden;
        let step = Step {
            gates: saved.gates.rows(rows).start,
            previous: saved.previous.rows(rows).start,
            extra: saved.extra.rows(rows).start,
            states: [h.start, c.start],
            output: output.rows(rows).start.wrapping_add(column),
            sequences: rows.len(),
            hidden: rnn.hidden,
            gate_count: rnn.cell.gates(),
            features: self.rnn.features(),
            cell: rnn.cell as u32,
        };
        (step, h)
    }

    /// Sets `result`, or adds to it, the product of each row of `a` with each row of `b`.
    ///
    /// # Safety
    ///
    /// The matrices must be declared, and `result` must hold an element for each pair of rows.
    unsafe fn multiply(
        &self,
        queue: &Queue,
        a: Matrix,
        b: Matrix,
        result: Matrix,
        adds: bool,
    ) -> Result<()> {
        const TILE: usize = 32;
        const THREADS: u32 = 64;
        debug_assert!(a.width == b.width && a.height * b.height <= result.len());
        let tiles = a.height.div_ceil(TILE) * b.height.div_ceil(TILE);
        let product = Product {
            factors: [a, b],
            result: result.start,
            adds,
        };
        let config = LaunchConfig::new(tiles.min(1 << 16) as u32, THREADS);
        // SAFETY: the caller vouches for the matrices, and the kernel is written for this block.
        unsafe { queue.launch(&self.multiply, config, &product) }
    }
}

/// The copy of a tensor into a matrix.
fn load<T>((from, to): (*const T, Matrix)) -> (*const T, *mut f32, usize) {
    (from, to.start, to.len())
}

/// The copy of a matrix into a tensor.
fn store<T>((from, to): (Matrix, *mut T)) -> (*const f32, *mut T, usize) {
    (from.start, to, from.len())
}
