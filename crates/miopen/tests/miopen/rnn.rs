use half::f16;
use miopen::{Rnn, RnnCell, RnnDirection, RnnInputs, RnnOutputs, RnnPlan, RnnWeight};

use crate::host::Host;
use crate::support::*;

const INPUTS: usize = 3;
const HIDDEN: usize = 2;

#[derive(Debug, Clone, Copy)]
struct Case {
    cell: RnnCell,
    layers: usize,
    directions: usize,
    has_bias: bool,
    has_states: bool,
    batch_sizes: &'static [usize],
}

impl Case {
    fn full(cell: RnnCell) -> Self {
        Self {
            cell,
            layers: 2,
            directions: 2,
            has_bias: true,
            has_states: true,
            batch_sizes: &[2, 2, 1],
        }
    }

    fn bare(cell: RnnCell) -> Self {
        Self {
            cell,
            layers: 1,
            directions: 1,
            has_bias: false,
            has_states: false,
            batch_sizes: &[2, 2],
        }
    }

    fn plan<T: Number>(&self, gpu: &Gpu) -> RnnPlan<T> {
        let rnn = Rnn::new(self.cell, INPUTS, HIDDEN).with_layers(self.layers);
        let rnn = if self.directions == 2 {
            rnn.bidirectional()
        } else {
            rnn
        };
        let rnn = if self.has_bias {
            rnn
        } else {
            rnn.without_bias()
        };
        gpu.miopen.rnn_plan(&rnn, self.batch_sizes).unwrap()
    }

    /// Moves one sequence's states on, given `W x + b` and `R h + c`.
    fn step(&self, from_x: &[f64], from_h: &[f64], h: &mut [f64], c: &mut [f64]) {
        let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
        for j in 0..HIDDEN {
            let gate = |gate: usize| from_x[gate * HIDDEN + j] + from_h[gate * HIDDEN + j];
            h[j] = match self.cell {
                RnnCell::Relu => gate(0).max(0.0),
                RnnCell::Tanh => gate(0).tanh(),
                RnnCell::Lstm => {
                    c[j] = sigmoid(gate(1)) * c[j] + sigmoid(gate(0)) * gate(3).tanh();
                    sigmoid(gate(2)) * c[j].tanh()
                }
                _ => {
                    let candidate =
                        from_x[2 * HIDDEN + j] + sigmoid(gate(1)) * from_h[2 * HIDDEN + j];
                    sigmoid(gate(0)) * h[j] + (1.0 - sigmoid(gate(0))) * candidate.tanh()
                }
            };
        }
    }

    /// From `x`, the initial states and the weights, to `y` and the final states.
    fn reference<T: Number>(
        &self,
        plan: &RnnPlan<T>,
        [x, hx, cx, weights]: [&Host; 4],
    ) -> [Host; 3] {
        let (mut x, mut h, mut c) = (x.clone(), hx.clone(), cx.clone());
        for layer in 0..self.layers {
            let mut y = Host::zeros(plan.output_shape().dims());
            for (half, direction) in [RnnDirection::Forward, RnnDirection::Reverse]
                .into_iter()
                .enumerate()
                .take(self.directions)
            {
                let affine = |matrix, bias, vector: &[f64]| {
                    let part = |weight| {
                        plan.weight_range(layer, direction, weight)
                            .map(|range| &weights.data[range])
                    };
                    let (rows, bias) =
                        (part(matrix).unwrap().chunks(vector.len()), part(bias).ok());
                    let dot = |row: &[f64]| row.iter().zip(vector).map(|(a, b)| a * b).sum::<f64>();
                    Vec::from_iter(
                        rows.enumerate()
                            .map(|(i, row)| dot(row) + bias.map_or(0.0, |bias| bias[i])),
                    )
                };
                let mut steps = Vec::from_iter(0..self.batch_sizes.len());
                if direction == RnnDirection::Reverse {
                    steps.reverse();
                }
                for step in steps {
                    for sequence in 0..self.batch_sizes[step] {
                        let row = self.batch_sizes[..step].iter().sum::<usize>() + sequence;
                        let state = h.offset(&[layer * self.directions + half, sequence, 0]);
                        let (h, c) = (
                            &mut h.data[state..][..HIDDEN],
                            &mut c.data[state..][..HIDDEN],
                        );
                        let from_x = affine(
                            RnnWeight::Input,
                            RnnWeight::InputBias,
                            &x.data[row * x.dims[1]..][..x.dims[1]],
                        );
                        self.step(
                            &from_x,
                            &affine(RnnWeight::Recurrent, RnnWeight::RecurrentBias, h),
                            h,
                            c,
                        );
                        y.data[(row * self.directions + half) * HIDDEN..][..HIDDEN]
                            .copy_from_slice(h);
                    }
                }
            }
            x = y;
        }
        [x, h, c]
    }

    /// How many of the steps, the hidden state and the cell state are passed.
    fn operands(&self) -> usize {
        1 + usize::from(self.has_states) * if self.cell == RnnCell::Lstm { 2 } else { 1 }
    }

    fn inputs<V>(&self, [x, hidden, cell, weights]: [V; 4]) -> RnnInputs<V> {
        match self.operands() {
            1 => RnnInputs::new(x, weights),
            2 => RnnInputs::new(x, weights).hidden(hidden),
            _ => RnnInputs::new(x, weights).hidden(hidden).cell(cell),
        }
    }

    fn outputs<V>(&self, [y, hidden, cell]: [V; 3]) -> RnnOutputs<V> {
        match self.operands() {
            1 => RnnOutputs::new(y),
            2 => RnnOutputs::new(y).hidden(hidden),
            _ => RnnOutputs::new(y).hidden(hidden).cell(cell),
        }
    }

    fn check<T: Number>(&self, gpu: &Gpu) {
        let plan = self.plan::<T>(gpu);
        let state = plan.state_shape();
        let given = |is_given| match is_given {
            true => gpu.random::<T>(state),
            false => gpu.upload(state, &Host::zeros(state.dims())),
        };
        let [hx, cx, dhy, dcy] = [1, 2, 1, 2].map(|operand| given(operand < self.operands()));
        let inputs = [
            gpu.random(plan.input_shape()),
            hx,
            cx,
            gpu.random(plan.weights_shape()),
        ];
        let dy = [gpu.random(plan.output_shape()), dhy, dcy];
        let (views, known) = (
            self.inputs(inputs.each_ref().map(Tensor::view)),
            inputs.each_ref().map(|input| &input.host),
        );
        let [mut inferred, mut trained] =
            [(); 2].map(|()| dy.each_ref().map(|like| gpu.output(like.shape)));
        let mut gradients = inputs.each_ref().map(|like| gpu.output(like.shape));

        plan.forward(
            views,
            self.outputs(inferred.each_mut().map(Tensor::view_mut)),
        )
        .unwrap();
        let mut saved = plan
            .forward_training(
                views,
                self.outputs(trained.each_mut().map(Tensor::view_mut)),
            )
            .unwrap();
        for (i, expected) in self
            .reference(&plan, known)
            .iter()
            .enumerate()
            .take(self.operands())
        {
            inferred[i].assert_is(expected, ("inference", i, self));
            trained[i].assert_is(expected, ("training", i, self));
        }

        let mut backward = |inputs| {
            let dx = self.inputs(gradients.each_mut().map(Tensor::view_mut));
            saved.backward(
                inputs,
                trained[0].view(),
                self.outputs(dy.each_ref().map(Tensor::view)),
                dx,
            )
        };
        let other = Self {
            has_states: !self.has_states,
            ..*self
        };
        assert_refused(
            backward(other.inputs(inputs.each_ref().map(Tensor::view))),
            "initial states",
        );
        backward(views).unwrap();
        assert_refused(backward(views), "already");
        for i in (0..self.operands()).chain([3]) {
            let loss = |moved: &Host| {
                let outputs = self.reference(
                    &plan,
                    std::array::from_fn(|j| if j == i { moved } else { known[j] }),
                );
                outputs.iter().zip(&dy).map(|(y, dy)| y.dot(&dy.host)).sum()
            };
            gradients[i].assert_is(&known[i].gradient(loss), ("gradient", i, self));
        }
    }
}

const CELLS: [RnnCell; 4] = [RnnCell::Relu, RnnCell::Tanh, RnnCell::Lstm, RnnCell::Gru];

#[test]
fn each_cell_matches_with_layers_directions_states_and_ragged_batches() {
    let gpu = Gpu::new();
    for cell in CELLS {
        Case::full(cell).check::<f32>(&gpu);
    }
}

#[test]
fn each_cell_matches_without_states_and_biases() {
    let gpu = Gpu::new();
    for cell in CELLS {
        Case::bare(cell).check::<f32>(&gpu);
        Case {
            has_bias: true,
            ..Case::bare(cell)
        }
        .check::<f32>(&gpu);
    }
    Case::bare(RnnCell::Tanh).check::<f16>(&gpu);
}

#[test]
fn a_long_lstm_which_miopen_spreads_over_streams_matches() {
    Case {
        directions: 1,
        batch_sizes: &[1; 32],
        ..Case::full(RnnCell::Lstm)
    }
    .check::<f32>(&Gpu::new());
}

#[test]
fn networks_that_miopen_could_not_index_are_refused() {
    let gpu = Gpu::new();
    let gru = |inputs, hidden| Rnn::new(RnnCell::Gru, inputs, hidden);
    for (rnn, batch_sizes, text) in [
        (gru(2, 2), &[][..], "must be positive"),
        (gru(2, 2), &[1, 0], "must be positive"),
        (gru(2, 2), &[1, 2], "must not grow"),
        (gru(2, 2), &[usize::MAX, usize::MAX], "can index"),
        (gru(2, 0), &[1], "at least one"),
        (gru(2, 2).with_layers(0), &[1], "at least one"),
        (gru(2, 2).with_layers(usize::MAX), &[1], "can index"),
        (gru(usize::MAX, 2), &[1], "can index"),
        (gru(2, 1 << 15), &[1], "can index"),
    ] {
        assert_refused(gpu.miopen.rnn_plan::<f32>(&rnn, batch_sizes), text);
    }
    let plan = Case::bare(RnnCell::Gru).plan::<f32>(&gpu);
    assert_refused(
        plan.weight_range(1, RnnDirection::Forward, RnnWeight::Input),
        "layer 1",
    );
    assert_refused(
        plan.weight_range(0, RnnDirection::Reverse, RnnWeight::Input),
        "Reverse",
    );
    assert_refused(
        plan.weight_range(0, RnnDirection::Forward, RnnWeight::InputBias),
        "InputBias",
    );
}
