//! Runs a network with kernels of our own, where MIOpen's would get it wrong.
//!
//! Everything is copied to `f32` first, and the results are rounded once at the end. Each direction
//! of a layer, here a *lane*, multiplies all its inputs by `W` at once. It then takes a product with
//! `R` and a cell kernel for each step. Sequences are sorted by length, so those that have a step
//! are always the first rows of the running states, in either direction.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr;

use hip::{HipContext, HipFunction, LaunchConfig};
use rocm_kernels::{KernelFile, grid_stride};

use super::{Rnn, RnnCell};
use crate::convert::Converter;
use crate::kernel::Queue;
use crate::result::Bytes;
use crate::result::rnn::{Inputs, Outputs};
use crate::{Element, Result};

static KERNELS: KernelFile = KernelFile::new("unrolled.hip", include_str!("unrolled.hip"));

#[derive(Clone, Copy)]
#[repr(C)]
struct Lines {
    start: *const f32,
    count: usize,
    line_step: usize,
    term_step: usize,
}

#[repr(C)]
struct Product {
    factors: [Lines; 2],
    terms: usize,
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

/// A row-major matrix on the device. A null one is all ones.
#[derive(Clone, Copy)]
struct Matrix {
    start: *mut f32,
    height: usize,
    width: usize,
}

impl Matrix {
    fn len(self) -> usize {
        self.height * self.width
    }

    fn slice(self, rows: &Range<usize>) -> Self {
        Self {
            start: self.start.wrapping_add(rows.start * self.width),
            height: rows.len(),
            ..self
        }
    }

    /// As a factor whose rows are multiplied, with their length.
    fn rows(self) -> (Lines, usize) {
        (self.lines(self.height, self.width, 1), self.width)
    }

    /// As a factor whose columns are multiplied, with their length.
    fn columns(self) -> (Lines, usize) {
        (self.lines(self.width, 1, self.width), self.height)
    }

    fn lines(self, count: usize, line_step: usize, term_step: usize) -> Lines {
        Lines {
            start: self.start,
            count,
            line_step,
            term_step,
        }
    }
}

/// Hands out one matrix after another from a buffer. From a null one, it only measures.
struct Arena {
    start: *mut f32,
    used: usize,
}

impl Arena {
    fn new(start: *mut f32) -> Self {
        Self { start, used: 0 }
    }

    fn take(&mut self, height: usize, width: usize) -> Matrix {
        let start = self.start.wrapping_add(self.used);
        self.used += height * width;
        Matrix {
            start,
            height,
            width,
        }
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

/// Where a lane's `W`, `R`, `b` and `c` start among the weights. There may be no biases.
pub(super) type Offsets = [Option<usize>; 4];

/// Our kernels for one network and one set of batch sizes.
#[derive(Debug)]
pub(super) struct Unrolled<T> {
    rnn: Rnn,
    /// The rows of each step.
    steps: Vec<Range<usize>>,
    rows: usize,
    weights_len: usize,
    offsets: Vec<Offsets>,
    widen: Converter<T, f32>,
    narrow: Converter<f32, T>,
    multiply: HipFunction,
    step_forward: HipFunction,
    step_backward: HipFunction,
}

impl<T: Element> Unrolled<T> {
    /// `offsets` has an entry for each lane, whose weights lie within `weights_len`.
    pub(super) fn new(
        context: &HipContext,
        rnn: Rnn,
        batch_sizes: &[usize],
        weights_len: usize,
        offsets: Vec<Offsets>,
    ) -> Result<Self> {
        let mut rows = 0;
        let steps = Vec::from_iter(batch_sizes.iter().map(|size| {
            rows += size;
            rows - size..rows
        }));
        Ok(Self {
            rnn,
            steps,
            rows,
            weights_len,
            offsets,
            widen: Converter::new(context)?,
            narrow: Converter::new(context)?,
            multiply: KERNELS.function(context, "multiply")?,
            step_forward: KERNELS.function(context, "step_forward")?,
            step_backward: KERNELS.function(context, "step_backward")?,
        })
    }

    /// The bytes of the workspace, and of the reserve that the forward pass fills.
    pub(super) fn sizes(&self) -> [usize; 2] {
        let [mut workspace, mut reserve] = [ptr::null_mut(); 2].map(Arena::new);
        self.workspace(&mut workspace);
        self.saved(&mut reserve);
        [workspace, reserve].map(|arena| arena.used * size_of::<f32>())
    }

    /// # Safety
    ///
    /// The queue's operation must have declared every address. The tensors must have the plan's
    /// shapes, and the two buffers their [sizes](Self::sizes).
    pub(super) unsafe fn forward(
        &self,
        queue: &Queue,
        weights: *const T,
        [x, hx, cx]: Inputs,
        [y, hy, cy]: Outputs,
        [workspace, reserve]: [Bytes; 2],
    ) -> Result<()> {
        let space = self.workspace(&mut Arena::new(workspace.0.cast()));
        let saved = self.saved(&mut Arena::new(reserve.0.cast()));
        let [h, c] = space.states;
        let output = saved[saved.len() - 1].output;
        // SAFETY: each matrix lies in one of the two buffers, or is a tensor's copy and as long.
        // Each launch is given whole matrices, or the rows that one step has in them.
        unsafe {
            self.load(
                queue,
                [
                    (x, space.x),
                    (weights.cast(), space.weights),
                    (hx, h),
                    (cx, c),
                ],
            )?;
            for (lane, own) in saved.iter().enumerate() {
                let input = self.input(lane, &space, &saved);
                let [w, r, b, c] = self.weights(lane, space.weights);
                self.multiply(queue, input.rows(), w.rows(), own.gates, false)?;
                for rows in self.in_order(lane, false) {
                    let (step, h) = self.step(lane, rows, &space, own, own.output);
                    let recurrent = space.sums[0];
                    self.multiply(queue, h.rows(), r.rows(), recurrent, false)?;
                    let argument = StepWith(step, [recurrent.start, b.start, c.start]);
                    queue.launch(&self.step_forward, grid_stride(h.len()), &argument)?;
                }
            }
            self.store(queue, [(output, y), (h, hy), (c, cy)])
        }
    }

    /// # Safety
    ///
    /// As [`forward`](Self::forward), which must have filled the reserve.
    pub(super) unsafe fn backward(
        &self,
        queue: &Queue,
        (x, weights): (*const T, *const T),
        [dy, dhy, dcy]: Inputs,
        ([dx, dhx, dcx], dw): (Outputs, *mut T),
        [workspace, reserve]: [Bytes; 2],
    ) -> Result<()> {
        let space = self.workspace(&mut Arena::new(workspace.0.cast()));
        let saved = self.saved(&mut Arena::new(reserve.0.cast()));
        let ([dh, dc], [from_x, from_h]) = (space.states, space.sums);
        let [mut above, mut below] = space.flows;
        above.width = self.features();
        let ones = Matrix {
            start: ptr::null_mut(),
            height: self.rows,
            width: 1,
        };
        // SAFETY: as in `forward`. Each flow has room for rows of the wider of `x` and `y`.
        unsafe {
            self.load(
                queue,
                [(x.cast(), space.x), (weights.cast(), space.weights)],
            )?;
            self.load(queue, [(dy, above), (dhy, dh), (dcy, dc)])?;
            for (lane, own) in saved.iter().enumerate().rev() {
                let [w, r, ..] = self.weights(lane, space.weights);
                for rows in self.in_order(lane, true) {
                    let (step, dh) = self.step(lane, rows, &space, own, above);
                    let [from_x, from_h] = space.sums.map(|sums| sums.slice(rows));
                    let argument = StepWith(step, [from_x.start, from_h.start]);
                    queue.launch(&self.step_backward, grid_stride(dh.len()), &argument)?;
                    self.multiply(queue, from_h.rows(), r.columns(), dh, true)?;
                }

                let input = self.input(lane, &space, &saved);
                let factors = [
                    (from_x, input),
                    (from_h, own.previous),
                    (from_x, ones),
                    (from_h, ones),
                ];
                let gradients = self.weights(lane, space.weight_gradients);
                for ((sums, factor), gradient) in factors.into_iter().zip(gradients) {
                    if !gradient.start.is_null() {
                        self.multiply(queue, sums.columns(), factor.columns(), gradient, false)?;
                    }
                }

                let direction = lane % self.rnn.directions;
                below.width = input.width;
                let is_second = direction + 1 < self.rnn.directions;
                self.multiply(queue, from_x.rows(), w.columns(), below, is_second)?;
                if direction == 0 {
                    std::mem::swap(&mut above, &mut below);
                }
            }
            let gradients = space.weight_gradients;
            self.store(
                queue,
                [(above, dx), (dh, dhx), (dc, dcx), (gradients, dw.cast())],
            )
        }
    }

    fn features(&self) -> usize {
        self.rnn.directions * self.rnn.hidden
    }

    fn gate_width(&self) -> usize {
        self.rnn.cell.gates() * self.rnn.hidden
    }

    fn workspace(&self, arena: &mut Arena) -> Workspace {
        let (rnn, rows) = (self.rnn, self.rows);
        let state_rows = self.offsets.len() * self.steps[0].len();
        Workspace {
            x: arena.take(rows, rnn.inputs),
            weights: arena.take(1, self.weights_len),
            weight_gradients: arena.take(1, self.weights_len),
            states: [(); 2].map(|()| arena.take(state_rows, rnn.hidden)),
            sums: [(); 2].map(|()| arena.take(rows, self.gate_width())),
            flows: [(); 2].map(|()| arena.take(rows, rnn.inputs.max(self.features()))),
        }
    }

    fn saved(&self, arena: &mut Arena) -> Vec<Saved> {
        let mut lanes = Vec::new();
        for _ in 0..self.rnn.layers {
            let output = arena.take(self.rows, self.features());
            lanes.extend((0..self.rnn.directions).map(|_| Saved {
                output,
                gates: arena.take(self.rows, self.gate_width()),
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
        let is_first_layer = lane < self.rnn.directions;
        let inputs = if is_first_layer {
            self.rnn.inputs
        } else {
            self.features()
        };
        std::array::from_fn(|i| Matrix {
            start: self.offsets[lane][i].map_or(ptr::null_mut(), |at| all.start.wrapping_add(at)),
            height: self.gate_width(),
            width: [inputs, self.rnn.hidden, 1, 1][i],
        })
    }

    /// The rows of each step, in the order in which a pass takes them in this lane.
    fn in_order(&self, lane: usize, is_backward: bool) -> impl Iterator<Item = &Range<usize>> {
        let (is_reverse, last) = (lane % self.rnn.directions == 1, self.steps.len() - 1);
        (0..=last).map(move |i| {
            &self.steps[if is_reverse == is_backward {
                i
            } else {
                last - i
            }]
        })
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
        let (rnn, first) = (self.rnn, lane * self.steps[0].len());
        let [h, c] = space
            .states
            .map(|all| all.slice(&(first..first + rows.len())));
        let column = lane % rnn.directions * rnn.hidden;
        let step = Step {
            gates: saved.gates.slice(rows).start,
            previous: saved.previous.slice(rows).start,
            extra: saved.extra.slice(rows).start,
            states: [h.start, c.start],
            output: output.slice(rows).start.wrapping_add(column),
            sequences: rows.len(),
            hidden: rnn.hidden,
            gate_count: rnn.cell.gates(),
            features: self.features(),
            cell: match rnn.cell {
                RnnCell::Relu => 0,
                RnnCell::Tanh => 1,
                RnnCell::Lstm => 2,
                RnnCell::Gru => 3,
            },
        };
        (step, h)
    }

    /// Sets `result`, or adds to it, the product of each line of `a` with each line of `b`.
    ///
    /// # Safety
    ///
    /// The matrices must be declared, and `result` must hold an element for each pair of lines.
    unsafe fn multiply(
        &self,
        queue: &Queue,
        (a, terms): (Lines, usize),
        (b, b_terms): (Lines, usize),
        result: Matrix,
        adds: bool,
    ) -> Result<()> {
        const TILE: usize = 32;
        const THREADS: u32 = 64;
        debug_assert!(terms == b_terms && a.count * b.count <= result.len());
        let tiles = a.count.div_ceil(TILE) * b.count.div_ceil(TILE);
        let product = Product {
            factors: [a, b],
            terms,
            result: result.start,
            adds,
        };
        let config = LaunchConfig::new(tiles.min(1 << 16) as u32, THREADS);
        // SAFETY: the caller's promise, and the block has the size that the kernel is written for.
        unsafe { queue.launch(&self.multiply, config, &product) }
    }

    /// # Safety
    ///
    /// Each tensor must be declared, and be as long as the matrix that it is copied to.
    unsafe fn load<const N: usize>(
        &self,
        queue: &Queue,
        copies: [(*const c_void, Matrix); N],
    ) -> Result<()> {
        copies.into_iter().try_for_each(|(from, to)| {
            // SAFETY: the caller's promise.
            unsafe { self.widen.launch(queue, from.cast(), to.start, to.len()) }
        })
    }

    /// # Safety
    ///
    /// Each tensor must be declared, and be as long as the matrix that is copied to it.
    unsafe fn store<const N: usize>(
        &self,
        queue: &Queue,
        copies: [(Matrix, *mut c_void); N],
    ) -> Result<()> {
        copies.into_iter().try_for_each(|(from, to)| {
            // SAFETY: the caller's promise.
            unsafe { self.narrow.launch(queue, from.start, to.cast(), from.len()) }
        })
    }
}
