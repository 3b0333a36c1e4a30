//! Runs any problem on random data, and compares it with a reference in `f64`.

use std::f64::consts::FRAC_2_PI;

use hip::matrix::{MatrixLayout, Order};
use hip::{HipSlice, HipStream, HipView, HipViewMut};
use hipblaslt::{
    Activation, BiasAxis, DataType, DataTypes, HipBlasLT, MatmulOperands, MatmulProblem, Scaling,
};
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::numbers::{Values, decode, encode, limited, spacing};

pub(crate) const ORDERS: [Order; 2] = [Order::RowMajor, Order::ColumnMajor];
/// The orders of A, B and D that every library has kernels for.
pub(crate) const FAVOURED: [Order; 3] = [Order::RowMajor, Order::ColumnMajor, Order::ColumnMajor];

pub(crate) fn all_orders() -> impl Iterator<Item = [Order; 3]> {
    (0..8).map(|bits| [1, 2, 4].map(|bit| ORDERS[usize::from(bits & bit != 0)]))
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Case {
    pub(crate) types: DataTypes,
    pub(crate) a: MatrixLayout,
    pub(crate) b: MatrixLayout,
    pub(crate) c: Option<MatrixLayout>,
    pub(crate) d: MatrixLayout,
    pub(crate) aux: Option<MatrixLayout>,
    pub(crate) bias: Option<(DataType, BiasAxis)>,
    pub(crate) activation: Option<Activation>,
    pub(crate) scaling: Option<Scaling>,
    pub(crate) c_scale: bool,
    pub(crate) d_scale: bool,
    pub(crate) amax: bool,
    pub(crate) alpha: f64,
    pub(crate) beta: f64,
    /// How many elements come before each operand in its allocation. None come after.
    pub(crate) offset: usize,
    /// What the matrices and the bias hold.
    pub(crate) values: Values,
}

impl Case {
    pub(crate) fn new(
        input: DataType,
        output: DataType,
        [m, n, k]: [usize; 3],
        [a, b, d]: [Order; 3],
    ) -> Self {
        let (alpha, beta) = if input == DataType::I8 {
            (2.0, -3.0)
        } else {
            (0.75, -0.5)
        };
        Self {
            types: DataTypes::new(input, output),
            a: MatrixLayout::new(m, k, a),
            b: MatrixLayout::new(k, n, b),
            c: None,
            d: MatrixLayout::new(m, n, d),
            aux: None,
            bias: None,
            activation: None,
            scaling: None,
            c_scale: false,
            d_scale: false,
            amax: false,
            alpha,
            beta,
            offset: 0,
            values: Values::Random,
        }
    }

    /// Pads each matrix differently, and starts each operand inside its allocation.
    pub(crate) fn padded(self) -> Self {
        Self {
            a: pad(self.a, 1),
            b: pad(self.b, 2),
            d: pad(self.d, 3),
            offset: 1,
            ..self
        }
    }

    pub(crate) fn batched(self, count: usize) -> Self {
        Self {
            a: self.a.batched(count),
            b: self.b.batched(count),
            d: self.d.batched(count),
            ..self
        }
    }

    /// Adds the bias that suits the order of D.
    pub(crate) fn biased(self, data_type: DataType) -> Self {
        let axis = if self.d.order() == Order::RowMajor {
            BiasAxis::PerColumn
        } else {
            BiasAxis::PerRow
        };
        Self {
            bias: Some((data_type, axis)),
            ..self
        }
    }

    pub(crate) fn problem(&self) -> MatmulProblem<u8> {
        let mut problem = MatmulProblem::with_types(self.types, self.a, self.b, self.d)
            .with_activation(self.activation);
        problem = self.c.map_or(problem, |c| problem.with_c(c));
        problem = self.aux.map_or(problem, |aux| problem.with_aux(aux));
        problem = self.bias.map_or(problem, |(data_type, axis)| {
            problem.with_bias_of(data_type, axis)
        });
        problem = self
            .scaling
            .map_or(problem, |scaling| problem.with_scales(scaling));
        problem = if self.c_scale {
            problem.with_c_scale()
        } else {
            problem
        };
        problem = if self.d_scale {
            problem.with_d_scale()
        } else {
            problem
        };
        if self.amax {
            problem.with_amax()
        } else {
            problem
        }
    }

    /// Random operands, each exactly as long as it must be.
    pub(crate) fn data(&self, stream: &HipStream, seed: u64) -> Data {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut buffer = |data_type, len: Option<usize>, values: Values| {
            let len = self.offset + len?;
            let values = (0..len).map(|_| values.draw(data_type, len, &mut rng));
            Some(Buffer::new(stream, data_type, self.offset, values))
        };
        let [m, n] = self.d.shape();
        let scales = |len| {
            self.scaling.map(|scaling| {
                if scaling == Scaling::PerVector {
                    len
                } else {
                    1
                }
            })
        };
        let bias_type = self.bias.map_or(DataType::F32, |(data_type, _)| data_type);
        Data {
            case: *self,
            a: buffer(self.types.a, Some(span(self.a)), self.values).unwrap(),
            b: buffer(self.types.b, Some(span(self.b)), self.values).unwrap(),
            c: buffer(self.types.c, self.c.map(span), self.values),
            d: buffer(self.types.d, Some(span(self.d)), self.values).unwrap(),
            aux: buffer(self.types.d, self.aux.map(span), self.values),
            bias: buffer(
                bias_type,
                self.bias
                    .map(|(_, axis)| if axis == BiasAxis::PerRow { m } else { n }),
                self.values,
            ),
            a_scale: buffer(DataType::F32, scales(m), Values::Random),
            b_scale: buffer(DataType::F32, scales(n), Values::Random),
            c_scale: buffer(DataType::F32, self.c_scale.then_some(1), Values::Random),
            d_scale: buffer(DataType::F32, self.d_scale.then_some(1), Values::Random),
            amax: buffer(DataType::F32, self.amax.then_some(1), Values::Random),
        }
    }

    #[track_caller]
    pub(crate) fn check(&self, lt: &HipBlasLT) {
        let mut data = self.data(&lt.stream(), 1);
        if let Err(error) = data.with(|operands| lt.run_cached(&self.problem(), operands)) {
            panic!("{error}: {self:?}");
        }
        data.verify();
    }
}

pub(crate) fn pad(layout: MatrixLayout, padding: usize) -> MatrixLayout {
    layout.with_leading_dimension(layout.leading_dimension() + padding)
}

fn cells(layout: MatrixLayout) -> impl Iterator<Item = [usize; 3]> {
    let [rows, cols] = layout.shape();
    (0..layout.batch_count() * rows * cols)
        .map(move |i| [i / (rows * cols), i / cols % rows, i % cols])
}

fn position(layout: MatrixLayout, [batch, row, col]: [usize; 3]) -> usize {
    let [down, across] = layout.strides();
    batch % layout.batch_count() * layout.batch_stride() + row * down + col * across
}

/// Counted, so as not to share the arithmetic under test.
fn span(layout: MatrixLayout) -> usize {
    cells(layout)
        .map(|cell| position(layout, cell) + 1)
        .max()
        .unwrap_or(0)
}

pub(crate) struct Buffer {
    data_type: DataType,
    device: HipSlice<u8>,
    offset: usize,
    /// What the allocation held at first.
    values: Vec<f64>,
    /// How many bytes to leave off the operand's end.
    pub(crate) cut: usize,
}

impl Buffer {
    fn new(
        stream: &HipStream,
        data_type: DataType,
        offset: usize,
        values: impl Iterator<Item = f64>,
    ) -> Self {
        let bytes: Vec<u8> = values.flat_map(|value| encode(data_type, value)).collect();
        Self {
            data_type,
            device: stream.clone_htod(&bytes).unwrap(),
            offset,
            values: decode(data_type, &bytes),
            cut: 0,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.values.len() == self.offset
    }

    fn range(&self) -> std::ops::Range<usize> {
        self.offset * self.data_type.size()..self.device.len() - self.cut
    }

    fn view(&self) -> HipView<'_, u8> {
        self.device.slice(self.range())
    }

    fn view_mut(&mut self) -> HipViewMut<'_, u8> {
        self.device.slice_mut(self.range())
    }

    fn at(&self, index: usize) -> f64 {
        self.values[self.offset + index]
    }

    /// Compares with `(index, value, error before rounding)`. All other elements must be unchanged.
    #[track_caller]
    fn expect(&self, case: &Case, written: Vec<(usize, f64, f64)>) {
        let mut expected: Vec<_> = self.values.iter().map(|&value| (value, 0.0)).collect();
        for (index, value, error) in written {
            let value = limited(self.data_type, value);
            expected[self.offset + index] = (value, error + spacing(self.data_type, value));
        }
        let found = decode(
            self.data_type,
            &self.device.stream().clone_dtoh(&self.device).unwrap(),
        );
        for (index, (found, (value, tolerance))) in found.into_iter().zip(expected).enumerate() {
            assert!(
                match value.is_finite() {
                    true => (found - value).abs() <= tolerance,
                    false => found == value || found.is_nan() && value.is_nan(),
                },
                "element {index} is {found}, not {value} ± {tolerance}: {case:?}"
            );
        }
    }
}

pub(crate) struct Data {
    case: Case,
    a: Buffer,
    b: Buffer,
    c: Option<Buffer>,
    d: Buffer,
    aux: Option<Buffer>,
    bias: Option<Buffer>,
    a_scale: Option<Buffer>,
    b_scale: Option<Buffer>,
    c_scale: Option<Buffer>,
    d_scale: Option<Buffer>,
    amax: Option<Buffer>,
}

impl Data {
    pub(crate) fn buffers(&mut self) -> Vec<&mut Buffer> {
        let Self {
            a,
            b,
            c,
            d,
            aux,
            bias,
            a_scale,
            b_scale,
            c_scale,
            d_scale,
            amax,
            ..
        } = self;
        [a, b, d]
            .into_iter()
            .chain(
                [c, aux, bias, a_scale, b_scale, c_scale, d_scale, amax]
                    .into_iter()
                    .flatten(),
            )
            .collect()
    }

    /// Calls `run` with the operands.
    pub(crate) fn with<R>(&mut self, run: impl FnOnce(MatmulOperands<'_, u8>) -> R) -> R {
        let (a, b, mut d) = (self.a.view(), self.b.view(), self.d.view_mut());
        let [c, bias] = [&self.c, &self.bias].map(|buffer| buffer.as_ref().map(Buffer::view));
        let [a_scale, b_scale, c_scale, d_scale] =
            [&self.a_scale, &self.b_scale, &self.c_scale, &self.d_scale].map(|buffer| {
                buffer
                    .as_ref()
                    .map(Buffer::view)
                    .and_then(|view| view.transmute(view.len() / 4))
            });
        let mut aux = self.aux.as_mut().map(Buffer::view_mut);
        let mut amax = self.amax.as_mut().map(Buffer::view_mut).and_then(|view| {
            let len = view.len() / 4;
            view.into_transmuted(len)
        });

        let mut operands = MatmulOperands::new(&a, &b, &mut d)
            .alpha(self.case.alpha)
            .beta(self.case.beta);
        operands = c.iter().fold(operands, MatmulOperands::c);
        operands = bias.iter().fold(operands, MatmulOperands::bias);
        operands = aux.iter_mut().fold(operands, MatmulOperands::aux);
        operands = a_scale
            .iter()
            .zip(&b_scale)
            .fold(operands, |operands, (a, b)| operands.scales(a, b));
        operands = c_scale.iter().fold(operands, MatmulOperands::c_scale);
        operands = d_scale.iter().fold(operands, MatmulOperands::d_scale);
        run(amax.iter_mut().fold(operands, MatmulOperands::amax))
    }

    /// Checks the outputs of one run.
    #[track_caller]
    pub(crate) fn verify(&self) {
        let case = &self.case;
        let (mut d, mut aux, mut amax) = (Vec::new(), Vec::new(), (0, 0f64, 0f64));
        for cell in cells(case.d) {
            let (sum, error) = self.before_activation(cell);
            // No activation is steeper than this.
            let (value, mut later_error) = (activate(case.activation, sum), 1.2 * error);
            if case.aux.is_some() {
                // Some kernels add half a step in place to round the auxiliary output, and give
                // the activation that sum.
                let nudged = sum + sum.signum() * spacing(case.types.d, sum) / 2.0;
                later_error += (activate(case.activation, nudged) - value).abs();
            }
            if !sum.is_finite() {
                later_error = 0.0;
            }
            let d_scale = factor(&self.d_scale, 0);
            d.push((position(case.d, cell), value * d_scale, later_error));
            aux.extend(case.aux.map(|layout| (position(layout, cell), sum, error)));
            amax = (0, amax.1.max(value.abs()), amax.2.max(later_error));
        }
        self.d.expect(case, d);
        if let Some(buffer) = &self.aux {
            buffer.expect(case, aux);
        }
        if let Some(buffer) = &self.amax {
            buffer.expect(case, vec![amax]);
        }
    }

    /// The exact value, and the most that summing it in the accumulator's type can be off.
    fn before_activation(&self, cell @ [batch, row, col]: [usize; 3]) -> (f64, f64) {
        let case = &self.case;
        let per_vector = usize::from(case.scaling == Some(Scaling::PerVector));
        let alpha = case.alpha
            * factor(&self.a_scale, row * per_vector)
            * factor(&self.b_scale, col * per_vector);
        let product = |i| {
            self.a.at(position(case.a, [batch, row, i]))
                * self.b.at(position(case.b, [batch, i, col]))
        };
        let mut terms: Vec<f64> = (0..case.a.cols())
            .filter(|_| case.alpha != 0.0)
            .map(|i| alpha * product(i))
            .collect();
        let c = self
            .c
            .as_ref()
            .unwrap_or(&self.d)
            .at(position(case.c.unwrap_or(case.d), cell));
        if case.beta != 0.0 {
            terms.push(case.beta * factor(&self.c_scale, 0) * c);
        }
        if let (Some(bias), Some((_, axis))) = (&self.bias, case.bias) {
            terms.push(bias.at(if axis == BiasAxis::PerRow { row } else { col }));
        }
        let accumulator = match case.types.a {
            exact @ (DataType::F64 | DataType::I8) => exact,
            _ => DataType::F32,
        };
        let magnitude = terms.iter().map(|term| term.abs()).sum();
        (
            terms.iter().sum(),
            (terms.len() + 8) as f64 * spacing(accumulator, magnitude),
        )
    }
}

fn factor(scale: &Option<Buffer>, index: usize) -> f64 {
    scale.as_ref().map_or(1.0, |scale| scale.at(index))
}

fn activate(activation: Option<Activation>, x: f64) -> f64 {
    match activation {
        None => x,
        Some(Activation::Relu) => x.max(0.0),
        Some(Activation::Gelu) => {
            0.5 * x * (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh())
        }
        Some(Activation::Silu) => x / (1.0 + (-x).exp()),
        Some(other) => panic!("{other:?} has no reference"),
    }
}
