use half::f16;
use miopen::{Activation, Shape, Softmax};

use crate::host::{Host, log_softmax};
use crate::support::*;

pub(crate) fn apply(activation: Activation, x: f64) -> f64 {
    let wide = f64::from;
    match activation {
        Activation::Identity => x,
        Activation::Sigmoid => 1.0 / (1.0 + (-x).exp()),
        Activation::Tanh => x.tanh(),
        Activation::ScaledTanh { slope, scale } => wide(scale) * (wide(slope) * x).tanh(),
        Activation::Relu => x.max(0.0),
        Activation::ClippedRelu { ceiling } => x.clamp(0.0, wide(ceiling)),
        Activation::LeakyRelu { .. } | Activation::Elu { .. } if x > 0.0 => x,
        Activation::LeakyRelu { slope } => wide(slope) * x,
        Activation::Elu { alpha } => wide(alpha) * x.exp_m1(),
        Activation::Softplus => x.exp().ln_1p(),
        Activation::Abs => x.abs(),
        Activation::Power {
            shift,
            scale,
            exponent,
        } => (wide(shift) + wide(scale) * x).powf(wide(exponent)),

        _ => unreachable!("{activation:?} has no reference"),
    }
}

fn activate<T: Number>(gpu: &Gpu, activation: Activation, shape: Shape) {
    let (mut x, dy) = (gpu.random::<T>(shape), gpu.random(shape));
    let (mut y, mut dx) = (gpu.output(shape), gpu.output(shape));
    let reference = |x: &Host| x.map(|x| apply(activation, x));
    gpu.miopen
        .activation(activation, x.view(), y.view_mut())
        .unwrap();
    y.assert_is(&reference(&x.host), activation);
    gpu.miopen
        .activation_backward(activation, x.view(), y.view(), dy.view(), dx.view_mut())
        .unwrap();
    dx.assert_is(
        &x.host.gradient(|x| reference(x).dot(&dy.host)),
        (activation, "dx"),
    );
    gpu.miopen
        .activation_in_place(activation, x.view_mut())
        .unwrap();
    x.assert_is(&reference(&x.host), (activation, "in place"));
}

#[test]
fn each_activation_matches() {
    let gpu = Gpu::new();
    for activation in [
        Activation::Identity,
        Activation::Sigmoid,
        Activation::Tanh,
        Activation::ScaledTanh {
            slope: 0.7,
            scale: 1.7,
        },
        Activation::Relu,
        Activation::ClippedRelu { ceiling: 0.5 },
        Activation::LeakyRelu { slope: 0.1 },
        Activation::Elu { alpha: 0.9 },
        Activation::Softplus,
        Activation::Abs,
        Activation::Power {
            shift: 2.0,
            scale: 0.5,
            exponent: 2.5,
        },
    ] {
        activate::<f32>(&gpu, activation, laid_out(&[2, 3, 2, 2], LAST));
    }
    activate::<f16>(&gpu, Activation::Elu { alpha: 0.5 }, shape(&[24]));
}

#[test]
fn shapes_whose_digits_run_together_get_their_own_grids() {
    let gpu = Gpu::new();
    // MIOpen's key for either would end in 1111: 111 elements in 1 row, or 11 in 11.
    activate::<f32>(&gpu, Activation::Tanh, shape(&[1, 111]));
    activate::<f32>(&gpu, Activation::Tanh, shape(&[11, 1]));
}

fn softmax<T: Number>(gpu: &Gpu, shape: Shape, axis: usize, is_log: bool) {
    let softmax = if is_log {
        Softmax::log_along(axis)
    } else {
        Softmax::along(axis)
    };
    let reference = |x: &Host| log_softmax(x, axis).map(|y| if is_log { y } else { y.exp() });
    let (x, dy) = (gpu.random_in::<T>(shape, -3.0..3.0), gpu.random(shape));
    let (mut y, mut dx) = (gpu.output(shape), gpu.output(shape));
    gpu.miopen.softmax(softmax, x.view(), y.view_mut()).unwrap();
    y.assert_is(&reference(&x.host), softmax);
    gpu.miopen
        .softmax_backward(softmax, y.view(), dy.view(), dx.view_mut())
        .unwrap();
    dx.assert_is(
        &x.host.gradient(|x| reference(x).dot(&dy.host)),
        (softmax, "dx"),
    );
}

#[test]
fn softmax_matches_along_every_axis() {
    let gpu = Gpu::new();
    for axis in 0..3 {
        softmax::<f32>(&gpu, shape(&[3, 3, 3]), axis, false);
        softmax::<f32>(&gpu, laid_out(&[3, 3, 3], LAST), axis, true);
    }
    softmax::<f32>(&gpu, shape(&[1, 260]), 1, true);
    softmax::<f32>(&gpu, shape(&[2, 1]), 1, false);
    softmax::<f16>(&gpu, shape(&[5, 3]), 1, false);
}
