//! What holds for every operation: it refuses a spoiled operand, and a graph replays it.

use hip::{HipContext, HipSlice, HipStream};
use miopen::*;
use rand::RngExt;

use crate::support::*;

struct Operand {
    shape: Shape,
    buffer: HipSlice<f32>,
}

impl Operand {
    fn new(stream: &HipStream, shape: Shape, len: usize) -> Self {
        Self {
            shape,
            buffer: stream.clone_htod(&vec![0.5; len]).unwrap(),
        }
    }

    fn view(&self) -> Result<TensorView<'_, f32>> {
        self.shape.view(&self.buffer)
    }

    fn view_mut(&mut self) -> Result<TensorViewMut<'_, f32>> {
        self.shape.view_mut(&mut self.buffer)
    }
}

/// What the other operands fix of one.
#[derive(Clone, Copy, PartialEq)]
enum Fixed {
    Nothing,
    Dims,
    DimsAndStrides,
}

type Run<'a> = Box<dyn Fn(&mut [Operand]) -> Result<()> + 'a>;

struct Case<'a> {
    name: &'static str,
    operands: Vec<(Shape, Fixed)>,
    run: Run<'a>,
}

macro_rules! cases {
    ($($name:ident($($operand:ident: $shape:expr $(=> $fixed:ident)?),*) $body:block)*) => {
        vec![$(Case {
            name: stringify!($name),
            operands: vec![$(($shape, [$(Fixed::$fixed,)? Fixed::DimsAndStrides][0])),*],
            run: Box::new(move |operands| {
                let [$($operand),*] = operands else { unreachable!() };
                $body.map(drop)
            }),
        }),*]
    };
}

/// Shapes are those of other tests where that saves compiling a kernel.
fn with_cases(gpu: &Gpu, body: impl FnOnce(Vec<Case<'_>>)) {
    let m = &gpu.miopen;
    let (image, channels, matrix) = (shape(&[3, 2, 3, 4]), shape(&[2]), shape(&[5, 3]));
    let (rows, row, deep) = (shape(&[3, 8]), shape(&[8]), shape(&[2, 5, 3, 3]));
    let (relu, softmax, sum) = (Activation::Relu, Softmax::along(1), BinaryOp::Add);
    let (norm, layer, lrn) = (
        BatchNorm::per_channel(),
        LayerNorm::from_axis(1),
        Lrn::across_channels(3),
    );
    let pooling = &Pooling::new(PoolingMode::Max, &[2, 2]).with_stride(&[1, 1]);
    let pooled = pooling.output_shape(&image).unwrap();
    let (input, filter) = (laid_out(&[2, 2, 5, 6], LAST), laid_out(&[4, 2, 3, 3], LAST));
    let convolution = &m
        .convolution_plan(&Convolution::new(), &input, &filter, Search::Immediate)
        .unwrap();
    let output = convolution.output_shape();
    let fused = &m
        .batch_norm_activation_plan(norm, Activation::LeakyRelu { slope: 0.5 }, &image)
        .unwrap();
    let (small, taps) = (shape(&[2, 2, 5, 6]), shape(&[4, 2, 3, 3]));
    let biased = &m
        .convolution_bias_activation_plan(&Convolution::new(), relu, &small, &taps)
        .unwrap();
    let rnn = &m
        .rnn_plan(
            &Rnn::new(RnnCell::Lstm, 3, 2).with_layers(2).bidirectional(),
            &[2, 2, 1],
        )
        .unwrap();
    let [steps, features, state, weights] = [
        rnn.input_shape(),
        rnn.output_shape(),
        rnn.state_shape(),
        rnn.weights_shape(),
    ];
    let logits = shape(&[5, 3, 3]);
    let targets = [(&[0, 2][..], 5), (&[2, 2], 3), (&[0], 1)]
        .map(|(labels, steps)| CtcTarget { labels, steps });

    let (x, y) = (
        |shape| gpu.random::<f32>(shape),
        |shape| gpu.output::<f32>(shape),
    );
    let (two, eight) = (x(channels).buffer, x(row).buffer);
    let pooling_state = &m
        .pooling_training(pooling, x(image).view(), y(pooled).view_mut())
        .unwrap();
    let norm_state = &m
        .batch_norm_training(
            norm,
            x(image).view(),
            Affine::new(&two, &two),
            None,
            y(image).view_mut(),
        )
        .unwrap();
    let layer_state = &m
        .layer_norm(
            layer,
            x(rows).view(),
            Affine::new(&eight, &eight),
            y(rows).view_mut(),
        )
        .unwrap();
    let lrn_state = &m
        .lrn_training(lrn, x(deep).view(), y(deep).view_mut())
        .unwrap();
    let dropout_state = &m
        .dropout(0.5, 0, x(image).view(), y(image).view_mut())
        .unwrap();
    let rnn_state = {
        let [input, w, h] = [steps, weights, state].map(x);
        let inputs = RnnInputs::new(input.view(), w.view())
            .hidden(h.view())
            .cell(h.view());
        &std::cell::RefCell::new(
            rnn.forward_training(inputs, RnnOutputs::new(y(features).view_mut()))
                .unwrap(),
        )
    };

    body(cases! {
        fill(y: image => Nothing) { m.fill(y.view_mut()?, 1.0) }
        scale(y: image => Nothing) { m.scale(y.view_mut()?, 2.0) }
        transform(x: image => Dims, y: image => Dims) {
            m.transform((1.0, x.view()?), (0.0, y.view_mut()?))
        }
        combine(a: image, b: image, c: image) {
            m.combine(sum, (1.0, a.view()?), (1.0, b.view()?), (0.0, c.view_mut()?))
        }
        combine_in_place(a: image, b: image) {
            m.combine_in_place(sum, (1.0, a.view_mut()?), (1.0, b.view()?))
        }
        reduce(x: matrix => Nothing, y: shape(&[5, 1])) {
            m.reduce(Reduction::Sum, x.view()?, y.view_mut()?)
        }
        reduce_with_indices(x: matrix => Nothing, y: shape(&[5, 1]), at: shape(&[5])) {
            let len = at.buffer.len();
            let mut at = at.buffer.transmute_mut(len).unwrap();
            m.reduce_with_indices(Reduction::Max, x.view()?, y.view_mut()?, &mut at)
        }
        convolution(x: input, w: filter, y: output) {
            convolution.forward(x.view()?, w.view()?, y.view_mut()?)
        }
        backward_data(dy: output, w: filter, dx: input) {
            convolution.backward_data(dy.view()?, w.view()?, dx.view_mut()?)
        }
        backward_weights(dy: output, x: input, dw: filter) {
            convolution.backward_weights(dy.view()?, x.view()?, dw.view_mut()?)
        }
        fused_convolution(x: small, w: taps, b: shape(&[4]), y: biased.output_shape()) {
            biased.forward(x.view()?, w.view()?, &b.buffer, y.view_mut()?)
        }
        add_bias(b: channels, y: image => Nothing) { m.add_bias(&b.buffer, y.view_mut()?) }
        bias_backward(dy: image => Nothing, db: channels) {
            m.bias_backward(dy.view()?, &mut db.buffer)
        }
        activation(x: image, y: image) { m.activation(relu, x.view()?, y.view_mut()?) }
        activation_in_place(x: image => Nothing) { m.activation_in_place(relu, x.view_mut()?) }
        activation_backward(x: image, y: image, dy: image, dx: image) {
            m.activation_backward(relu, x.view()?, y.view()?, dy.view()?, dx.view_mut()?)
        }
        power_backward(x: image, y: image, dy: image, dx: image) {
            let power = Activation::Power { shift: 1.0, scale: 1.0, exponent: 2.0 };
            m.activation_backward(power, x.view()?, y.view()?, dy.view()?, dx.view_mut()?)
        }
        softmax(x: matrix, y: matrix) { m.softmax(softmax, x.view()?, y.view_mut()?) }
        softmax_backward(y: matrix, dy: matrix, dx: matrix) {
            m.softmax_backward(softmax, y.view()?, dy.view()?, dx.view_mut()?)
        }
        pooling(x: image, y: pooled) { m.pooling_training(pooling, x.view()?, y.view_mut()?) }
        pooling_backward(dy: pooled, dx: image) {
            pooling_state.backward(dy.view()?, dx.view_mut()?)
        }
        batch_norm(x: image, s: channels, b: channels, mean: channels, var: channels, y: image) {
            let affine = Affine::new(&s.buffer, &b.buffer);
            let statistics = Statistics::new(&mean.buffer, &var.buffer);
            m.batch_norm(norm, x.view()?, affine, statistics, y.view_mut()?)
        }
        training(x: image, s: channels, b: channels, mean: channels, var: channels, y: image) {
            let affine = Affine::new(&s.buffer, &b.buffer);
            let running = Statistics::new_mut(&mut mean.buffer, &mut var.buffer);
            m.batch_norm_training(norm, x.view()?, affine, Some(running), y.view_mut()?)
        }
        norm_backward(x: image, s: channels, dy: image, dx: image, ds: channels, db: channels) {
            let gradients = Affine::new_mut(&mut ds.buffer, &mut db.buffer);
            norm_state.backward(x.view()?, &s.buffer, dy.view()?, dx.view_mut()?, gradients)
        }
        fused(x: image, s: channels, b: channels, mean: channels, var: channels, y: image) {
            let affine = Affine::new(&s.buffer, &b.buffer);
            let statistics = Statistics::new(&mean.buffer, &var.buffer);
            fused.forward(x.view()?, affine, statistics, y.view_mut()?)
        }
        layer_norm(x: rows, s: row, b: row, y: rows) {
            m.layer_norm(layer, x.view()?, Affine::new(&s.buffer, &b.buffer), y.view_mut()?)
        }
        layer_backward(x: rows, s: row, dy: rows, dx: rows, ds: row, db: row) {
            let gradients = Affine::new_mut(&mut ds.buffer, &mut db.buffer);
            layer_state.backward(x.view()?, &s.buffer, dy.view()?, dx.view_mut()?, gradients)
        }
        lrn(x: deep, y: deep) { m.lrn_training(lrn, x.view()?, y.view_mut()?) }
        lrn_backward(x: deep, y: deep, dy: deep, dx: deep) {
            lrn_state.backward(x.view()?, y.view()?, dy.view()?, dx.view_mut()?)
        }
        dropout(x: image, y: image) { m.dropout(0.5, 0, x.view()?, y.view_mut()?) }
        dropout_backward(dy: image, dx: image) {
            dropout_state.backward(dy.view()?, dx.view_mut()?)
        }
        ctc(x: logits, losses: shape(&[3]), dx: logits) {
            m.ctc_loss(x.view()?, 1, &targets, &mut losses.buffer, dx.view_mut()?)
        }
        rnn(x: steps, w: weights, hx: state, cx: state, y: features, hy: state, cy: state) {
            rnn.forward(
                RnnInputs::new(x.view()?, w.view()?).hidden(hx.view()?).cell(cx.view()?),
                RnnOutputs::new(y.view_mut()?).hidden(hy.view_mut()?).cell(cy.view_mut()?),
            )
        }
        rnn_backward(
            x: steps, w: weights, hx: state, cx: state, y: features, dy: features, dhy: state,
            dcy: state, dx: steps, dw: weights, dhx: state, dcx: state
        ) {
            let gradients = RnnInputs::new(dx.view_mut()?, dw.view_mut()?);
            rnn_state.borrow_mut().backward(
                RnnInputs::new(x.view()?, w.view()?).hidden(hx.view()?).cell(cx.view()?),
                y.view()?,
                RnnOutputs::new(dy.view()?).hidden(dhy.view()?).cell(dcy.view()?),
                gradients.hidden(dhx.view_mut()?).cell(dcx.view_mut()?),
            )
        }
    });
}

/// Operands that are each wrong in one way.
fn spoiled(gpu: &Gpu, elsewhere: &HipStream, right: Shape, fixed: Fixed) -> Vec<Operand> {
    let pick = |below: usize| gpu.rng().random_range(0..below);
    let long_axes = Vec::from_iter((0..right.rank()).filter(|&axis| right.dims()[axis] > 1));
    let changed = |values: &[usize], axis: usize, value: usize| {
        let mut values = values.to_vec();
        values[axis] = value;
        values
    };
    let (dims, strides, layout) = (right.dims(), right.strides(), right.layout().unwrap());
    let mut shapes = Vec::new();
    if fixed != Fixed::Nothing {
        let axis = pick(right.rank());
        shapes.push(laid_out(
            &changed(dims, axis, dims[axis] + 3 + pick(9)),
            layout,
        ));
        shapes.push(shape(&[dims, &[2 + pick(3)]].concat()));
        // A dimension of 1 could broadcast.
        let shorter = long_axes.iter().filter(|&&axis| dims[axis] > 2);
        shapes.extend(
            shorter.map(|&axis| laid_out(&changed(dims, axis, 2 + pick(dims[axis] - 2)), layout)),
        );
    }
    if fixed == Fixed::DimsAndStrides {
        shapes.push(Shape::strided(dims, &changed(strides, 0, strides[0] + 1 + pick(9))).unwrap());
        if long_axes.len() > 1 {
            let backwards = Vec::from_iter((0..right.rank()).rev());
            let reversed = shape(right.permuted(&backwards).unwrap().dims());
            shapes.push(reversed.permuted(&backwards).unwrap());
        }
    }
    let others = [
        Operand::new(&gpu.stream, right, pick(right.span())),
        Operand::new(elsewhere, right, right.span()),
    ];
    shapes
        .into_iter()
        .map(|shape| Operand::new(&gpu.stream, shape, shape.span()))
        .chain(others)
        .collect()
}

fn check(gpu: &Gpu, elsewhere: &HipStream, case: &Case<'_>) {
    let new = |&(shape, _): &(Shape, _)| Operand::new(&gpu.stream, shape, shape.span());
    let mut operands = Vec::from_iter(case.operands.iter().map(new));
    eprintln!("=== spoiled {}", case.name);
    for (index, &(shape, fixed)) in case.operands.iter().enumerate() {
        for wrong in spoiled(gpu, elsewhere, shape, fixed) {
            let right = std::mem::replace(&mut operands[index], wrong);
            let outcome = (case.run)(&mut operands);
            let Operand { shape, buffer } = std::mem::replace(&mut operands[index], right);
            use hip::Error::{InvalidInput, TooShort, WrongDevice};
            assert!(
                matches!(
                    outcome,
                    Err(Error::ShapeMismatch { .. }
                        | Error::WrongLength { .. }
                        | Error::Hip(InvalidInput(_) | TooShort { .. } | WrongDevice { .. }))
                ),
                "{} with {shape} in {buffer:?} for operand {index}: {outcome:?}",
                case.name
            );
        }
    }
    eprintln!("=== right {}", case.name);
    (case.run)(&mut operands).unwrap();
    gpu.stream.synchronize().unwrap();
}

#[testkit::needs(two_gpus)]
#[test]
fn every_mismatch_is_refused_before_miopen_is_given_any_data() {
    let logs = [
        ("MIOPEN_ENABLE_LOGGING", "1"),
        ("AMD_LOG_LEVEL", "3"),
        ("AMD_LOG_MASK", "1"),
    ];
    let outcome = testkit::isolated(&logs, || {
        let (gpu, elsewhere) = (
            Gpu::new(),
            HipContext::new(1).unwrap().new_stream().unwrap(),
        );
        with_cases(&gpu, |cases| {
            cases.iter().for_each(|case| check(&gpu, &elsewhere, case))
        });
    });
    // MIOpen logs each call with its signature. Those that compute take a handle and addresses;
    // of a fusion it logs only the setting of arguments. Our own kernels show in HIP's log.
    let computes = |line: &str| {
        line.contains("void")
            && (line.contains("(miopenHandle_t, ") || line.contains("miopenSetOpArgs"))
            || line.contains("hipModuleLaunchKernel")
    };
    let sections = Vec::from_iter(outcome.assert_success().stderr.split("=== ").skip(1));
    assert!(sections.len() > 60);
    for section in sections {
        assert_eq!(
            section.lines().any(computes),
            section.starts_with("right"),
            "{section}"
        );
    }
}

#[test]
fn a_replay_gives_what_the_call_gives_unless_the_capture_is_refused() {
    let outcome = testkit::isolated(&[], || {
        let gpu = Gpu::new();
        with_cases(&gpu, |cases| {
            cases.iter().for_each(|case| replay(&gpu, case))
        });
    });
    outcome.assert_success();
}

fn replay(gpu: &Gpu, case: &Case<'_>) {
    let (mut called, mut replayed) = (Vec::new(), Vec::new());
    for &(shape, _) in &case.operands {
        let buffer = gpu.random_in::<f32>(shape, 0.25..1.0).buffer;
        called.push(Operand {
            shape,
            buffer: buffer.try_clone().unwrap(),
        });
        replayed.push(Operand { shape, buffer });
    }
    let graph = gpu.stream.capture(|| (case.run)(&mut replayed));
    if matches!(case.name, "ctc" | "rnn" | "rnn_backward") {
        return assert_refused(graph, " captured");
    }
    graph.unwrap().launch().unwrap();
    (case.run)(&mut called).unwrap();
    let values = |operand: &Operand| gpu.stream.clone_dtoh(&operand.buffer).unwrap();
    assert!(
        called.iter().map(values).eq(replayed.iter().map(values)),
        "{}",
        case.name
    );
}

#[test]
fn sizes_that_a_kernel_would_overrun_are_refused() {
    let gpu = Gpu::new();
    let (m, x, mut y) = (
        &gpu.miopen,
        gpu.random::<f32>(shape(&[1, 2, 1, 1])),
        gpu.output(shape(&[1, 2, 1, 1])),
    );
    assert_refused(
        m.lrn(Lrn::within_channel(0), x.view(), y.view_mut()),
        "1 to 16",
    );
    assert_refused(
        m.lrn(Lrn::within_channel(17), x.view(), y.view_mut()),
        "1 to 16",
    );
    assert_refused(
        m.dropout(f32::NAN, 0, x.view(), y.view_mut()),
        "from 0 to 1",
    );
    assert_refused(
        m.softmax(Softmax::along(4), x.view(), y.view_mut()),
        "no axis 4",
    );
    let affine = Affine::new(&x.buffer, &x.buffer);
    assert_refused(
        m.batch_norm_training(
            BatchNorm::per_channel(),
            x.view(),
            affine,
            None,
            y.view_mut(),
        ),
        "no variance",
    );
}
