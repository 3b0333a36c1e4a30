use half::{bf16, f16};
use miopen::{Rnn, RnnCell, RnnDirection, RnnInputs, RnnOutputs, RnnPlan, RnnWeight};

use crate::extreme::{Misses, Shifted};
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
                RnnCell::Relu if gate(0) < 0.0 => 0.0,
                RnnCell::Relu => gate(0),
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
    Case::full(RnnCell::Lstm).check::<bf16>(&gpu);
}

/// MIOpen spreads an LSTM of one direction over streams from 32 steps on. A missing wait between them
/// seldom spoils a result, but the simulator's checker sees it in every run.
#[test]
fn long_lstms_match_and_have_no_race_between_streams() {
    testkit::isolated(&[("ROCM_SIM_CHECK", "streams,libraries")], || {
        let gpu = Gpu::new();
        for (layers, has_bias, batch_sizes) in [
            (2, true, &[1; 31][..]),
            (2, true, &[1; 32]),
            (1, true, &[1; 32]),
            (3, false, &[1; 33]),
        ] {
            let case = Case {
                layers,
                directions: 1,
                has_bias,
                batch_sizes,
                ..Case::full(RnnCell::Lstm)
            };
            case.check::<f32>(&gpu);
        }
    })
    .assert_success();
}

impl Case {
    /// Runs both passes on `x`, the initial states and the weights, with gradients of 1 for `y`.
    /// Returns `y` and the final states, and the gradients of the inputs.
    fn train<T: Number>(
        &self,
        gpu: &Gpu,
        plan: &RnnPlan<T>,
        inputs: &[Shifted<T>; 4],
    ) -> ([Shifted<T>; 3], [Shifted<T>; 4]) {
        let (y, state) = (plan.output_shape(), plan.state_shape());
        let mut outputs = [y, state, state].map(|shape| gpu.shifted_output(shape));
        let mut gradients = inputs.each_ref().map(|like| gpu.shifted_output(like.shape));
        let views = self.inputs(inputs.each_ref().map(Shifted::view));
        let into = self.outputs(outputs.each_mut().map(Shifted::view_mut));
        let mut saved = plan.forward_training(views, into).unwrap();
        let dy = gpu.shifted(y, &Host::zeros(y.dims()).map(|_| 1.0));
        let into = self.inputs(gradients.each_mut().map(Shifted::view_mut));
        saved
            .backward(views, outputs[0].view(), RnnOutputs::new(dy.view()), into)
            .unwrap();
        (outputs, gradients)
    }

    fn compare_extremes<T: Number>(&self, gpu: &Gpu, misses: &mut Misses) {
        let plan = self.plan::<T>(gpu);
        let state = plan.state_shape();
        let shapes = [plan.input_shape(), state, state, plan.weights_shape()];
        for (name, x) in gpu.extremes::<T>(shapes[0].dims()) {
            let mut inputs =
                shapes.map(|shape| gpu.shifted::<T>(shape, &gpu.ordinary(shape.dims())));
            inputs[0] = gpu.shifted(shapes[0], &x);
            let (outputs, gradients) = self.train(gpu, &plan, &inputs);
            let known = inputs.each_ref().map(|input| &input.host);
            let expected = self.reference(&plan, known);
            // A gate passes on the error of its sum, at most undiminished.
            let largest = |host: &Host| {
                let finite = host.data.iter().filter(|value| value.is_finite());
                finite.fold(1.0, |most, value| value.abs().max(most))
            };
            let scale = match self.cell {
                RnnCell::Relu => largest(&expected[0]).max(largest(known[0])),
                _ => largest(known[0]).min(100.0),
            };
            for (i, expected) in expected.iter().enumerate().take(self.operands()) {
                let scale = expected.map(|_| 4.0 * scale);
                misses.compare(&outputs[i], expected, &scale, (self.cell, name, i));
            }
            // Finite differences need values that a small step changes.
            if known[0].data.iter().all(|x| x.abs() < 100.0) {
                for i in [0, 1, 3] {
                    let slopes = known[i].gradient(|moved| {
                        let inputs = std::array::from_fn(|j| if j == i { moved } else { known[j] });
                        self.reference(&plan, inputs)[0].data.iter().sum()
                    });
                    let scale = slopes.map(|_| 4.0 * scale.max(largest(&slopes)));
                    let label = (self.cell, name, "gradient", i);
                    misses.compare(&gradients[i], &slopes, &scale, label);
                }
            }
        }
    }
}

#[test]
fn each_cell_matches_on_hard_data() {
    let (gpu, mut misses) = (Gpu::new(), Misses::default());
    for cell in CELLS {
        Case::full(cell).compare_extremes::<f32>(&gpu, &mut misses);
    }
}

#[test]
fn each_cell_matches_on_hard_data_in_f16() {
    let (gpu, mut misses) = (Gpu::new(), Misses::default());
    for cell in CELLS {
        Case::full(cell).compare_extremes::<f16>(&gpu, &mut misses);
    }
}

/// With no input and zero matrices every sequence is alike, so the references are short.
fn compare_many_sequences<T: Number>(batch_sizes: &'static [usize], bias: f64) {
    let (gpu, mut misses) = (Gpu::new(), Misses::default());
    let case = Case {
        has_bias: true,
        batch_sizes,
        ..Case::bare(RnnCell::Tanh)
    };
    let plan = case.plan::<T>(&gpu);
    let range = |weight| plan.weight_range(0, RnnDirection::Forward, weight).unwrap();
    let mut weights = Host::zeros(plan.weights_shape().dims());
    weights.data[range(RnnWeight::InputBias)].fill(bias);
    let zeros = |shape: miopen::Shape| gpu.shifted::<T>(shape, &Host::zeros(shape.dims()));
    let (x, unused) = (zeros(plan.input_shape()), || zeros(shape(&[1])));
    let inputs = [
        x,
        unused(),
        unused(),
        gpu.shifted(plan.weights_shape(), &weights),
    ];
    let ([y, ..], [.., dw]) = case.train(&gpu, &plan, &inputs);
    let expected = y.host.map(|_| bias.tanh());
    misses.compare(&y, &expected, &expected, "y");
    let mut y = gpu.shifted_output(y.shape);
    let views = case.inputs(inputs.each_ref().map(Shifted::view));
    plan.forward(views, RnnOutputs::new(y.view_mut())).unwrap();
    misses.compare(&y, &expected, &expected, "inference");

    let (rows, slope) = (batch_sizes.iter().sum::<usize>(), 1.0 - bias.tanh().powi(2));
    let mut expected = weights.map(|_| 0.0);
    expected.data[range(RnnWeight::InputBias)].fill(rows as f64 * slope);
    expected.data[range(RnnWeight::RecurrentBias)].fill(rows as f64 * slope);
    let followers = (rows - batch_sizes[0]) as f64;
    expected.data[range(RnnWeight::Recurrent)].fill(followers * slope * bias.tanh());
    misses.compare(&dw, &expected, &expected, "dw");
}

#[test]
fn more_than_65536_steps_in_all_match() {
    compare_many_sequences::<f32>(&[33_000; 2], 0.5);
}

/// MIOpen infers on this batch, and our kernels train.
#[test]
fn the_gradients_of_more_than_8192_steps_in_all_match() {
    compare_many_sequences::<f32>(&[4100; 2], 0.5);
}

#[test]
fn f16_gradients_are_summed_in_f32() {
    compare_many_sequences::<f16>(&[1500, 1500, 1, 1, 1, 1, 1, 1, 1, 1], 0.5);
}

/// Returns `y`, `dx` and `dw` of a network whose matrices have several ragged tiles.
fn train_wide<T: Number>() -> [Host; 3] {
    let gpu = Gpu::new();
    let rnn = Rnn::new(RnnCell::Lstm, 67, 19)
        .with_layers(2)
        .bidirectional();
    let plan = gpu.miopen.rnn_plan::<T>(&rnn, &[35, 34, 2]).unwrap();
    let exact = |x: f64| (32.0 * x).round() / 128.0;
    let shapes = [
        plan.input_shape(),
        shape(&[1]),
        shape(&[1]),
        plan.weights_shape(),
    ];
    let inputs = shapes.map(|shape| gpu.shifted(shape, &gpu.ordinary(shape.dims()).map(exact)));
    let ([y, ..], [dx, .., dw]) = Case::bare(RnnCell::Lstm).train(&gpu, &plan, &inputs);
    [y, dx, dw].map(|tensor| tensor.download())
}

#[test]
fn our_kernels_in_f16_agree_with_miopens_in_f32_on_a_wide_network() {
    for (ours, theirs) in train_wide::<f16>().iter().zip(train_wide::<f32>()) {
        for (ours, theirs) in ours.data.iter().zip(theirs.data) {
            assert!(
                (ours - theirs).abs() <= theirs.abs() / 2048.0 + 2e-5,
                "{ours} {theirs}"
            );
        }
    }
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
