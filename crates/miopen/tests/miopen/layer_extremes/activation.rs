use miopen::Activation::{self, *};

use super::*;
use crate::support::shape;

const EACH: [Activation; 13] = [
    Identity,
    Sigmoid,
    Tanh,
    ScaledTanh {
        slope: 0.7,
        scale: 1.7,
    },
    Relu,
    ClippedRelu { ceiling: 6.0 },
    LeakyRelu { slope: 0.1 },
    LeakyRelu { slope: 0.0 },
    Elu { alpha: 0.9 },
    Softplus,
    Abs,
    Power {
        shift: 2.0,
        scale: 0.5,
        exponent: 2.5,
    },
    Power {
        shift: 0.0,
        scale: 1.0,
        exponent: 0.5,
    },
];

/// The value and the derivative.
fn reference(activation: Activation, x: f64) -> (f64, f64) {
    let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
    match activation {
        Identity => (x, 1.0),
        _ if x.is_nan() => (x, x),
        Sigmoid => (sigmoid(x), sigmoid(x) * sigmoid(-x)),
        Tanh => (x.tanh(), x.cosh().powi(-2)),
        ScaledTanh { slope, scale } => {
            let (slope, scale) = (f64::from(slope), f64::from(scale));
            let (y, dy) = reference(Tanh, slope * x);
            (scale * y, scale * slope * dy)
        }
        ClippedRelu { ceiling } if x > ceiling.into() => (ceiling.into(), 0.0),
        Relu | ClippedRelu { .. } | LeakyRelu { .. } | Elu { .. } | Abs if x > 0.0 => (x, 1.0),
        Relu | ClippedRelu { .. } | LeakyRelu { slope: 0.0 } => (0.0, 0.0),
        LeakyRelu { slope } => (f64::from(slope) * x, slope.into()),
        Elu { alpha } => (f64::from(alpha) * x.exp_m1(), f64::from(alpha) * x.exp()),
        Softplus => (x.max(0.0) + (-x.abs()).exp().ln_1p(), sigmoid(x)),
        Abs => (-x, if x == 0.0 { 0.0 } else { -1.0 }),
        Power {
            shift,
            scale,
            exponent,
        } => {
            let [shift, scale, exponent] = [shift, scale, exponent].map(f64::from);
            match shift + scale * x {
                ..=0.0 => (0.0, 0.0),
                base => (
                    base.powf(exponent),
                    exponent * scale * base.powf(exponent - 1.0),
                ),
            }
        }
        _ => unreachable!("{activation:?} has no reference"),
    }
}

fn activate<T: Float>(bench: &Bench, each: &[Activation], len: usize, sets: &[Data]) {
    let (miopen, shape) = (&bench.gpu.miopen, shape(&[len]));
    for &data in sets {
        let (x, dy) = (
            bench.input::<T>(shape, data),
            bench.input(shape, Data::ORDINARY),
        );
        for &activation in each {
            let [mut y, mut dx] = [(); 2].map(|()| bench.output(shape));
            miopen
                .activation(activation, x.view(), y.view_mut())
                .unwrap();
            miopen
                .activation_backward(activation, x.view(), y.view(), dy.view(), dx.view_mut())
                .unwrap();

            let right = |at: usize| reference(activation, x.values[at]);
            // Where `exp(-x)` overflows, a result below the normal range may become 0.
            let floor = if activation == Sigmoid {
                <f32 as Float>::MIN_POSITIVE / SLACK
            } else {
                0.0
            };
            bench.check((activation, data), &y, |at| {
                Expected::from_terms(right(at).0, right(at).0.abs() + floor)
            });
            // These derivatives come from `y`, and so have its rounding.
            let from_y = match activation {
                Sigmoid | Tanh | ScaledTanh { .. } | Elu { .. } => 4.0 * T::EPSILON / SLACK,
                _ => 0.0,
            };
            bench.check((activation, data, "dx"), &dx, |at| {
                let (slope, dy) = (right(at).1, dy.values[at]);
                let terms = (slope.abs() + from_y + <f32 as Float>::MIN_POSITIVE) * dy.abs();
                Expected::from_terms(slope * dy, terms)
            });
        }
    }
}

#[test]
fn each_activation_and_its_gradient() {
    Bench::run(|bench| each_type!(activate(bench, &EACH, 67, &Data::all())));
}

#[test]
fn a_long_tensor() {
    Bench::run(|bench| activate::<f32>(bench, &[Tanh, Relu], LONG, &[Data::ORDINARY]));
}

#[test]
fn relu_stops_minus_infinity_and_any_gradient_behind_it() {
    Bench::run(|bench| {
        let (miopen, shape) = (&bench.gpu.miopen, shape(&[67]));
        let x = bench.input::<f32>(shape, Data::Constant(f64::NEG_INFINITY));
        let dy = bench.input(shape, Data::With(f64::INFINITY));
        let [mut y, mut dx] = [(); 2].map(|()| bench.output(shape));
        miopen.activation(Relu, x.view(), y.view_mut()).unwrap();
        miopen
            .activation_backward(Relu, x.view(), y.view(), dy.view(), dx.view_mut())
            .unwrap();
        assert_eq!([y.download(), dx.download()], [[0.0; 67]; 2]);
    });
}
