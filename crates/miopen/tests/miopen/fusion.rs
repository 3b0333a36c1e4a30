use half::f16;
use miopen::{Activation, Affine, BatchNorm, Convolution, Statistics};

use crate::activation::apply;
use crate::normalization::{EPSILON, normalize};
use crate::support::*;

fn check<T: Number>(
    gpu: &Gpu,
    norm: BatchNorm,
    activation: Activation,
    dims: &[usize],
    each: &[usize],
) {
    let (x, mut y) = (gpu.random::<T>(shape(dims)), gpu.output(shape(dims)));
    let [scale, bias, mean, variance] =
        [(); 4].map(|()| gpu.random_in::<f32>(shape(each), 0.25..0.75));
    let plan = gpu
        .miopen
        .batch_norm_activation_plan(norm.with_epsilon(EPSILON), activation, &x.shape)
        .unwrap();
    let (affine, statistics) = (
        Affine::new(&scale.buffer, &bias.buffer),
        Statistics::new(&mean.buffer, &variance.buffer),
    );
    plan.forward(x.view(), affine, statistics, y.view_mut())
        .unwrap();
    let normalized = normalize(
        &x.host,
        [&scale.host, &bias.host],
        [&mean.host, &variance.host],
    );
    y.assert_is(
        &normalized.map(|x| apply(activation, x)),
        (norm, activation),
    );
}

#[test]
fn batch_norm_and_activation_match() {
    let (gpu, leaky) = (Gpu::new(), Activation::LeakyRelu { slope: 0.25 });
    check::<f32>(
        &gpu,
        BatchNorm::per_channel(),
        leaky,
        &[3, 2, 3, 4],
        &[1, 2, 1, 1],
    );
    // The batch, the activation and the mode must not come from an earlier plan.
    check::<f32>(
        &gpu,
        BatchNorm::per_channel(),
        leaky,
        &[1, 2, 3, 4],
        &[1, 2, 1, 1],
    );
    check::<f32>(
        &gpu,
        BatchNorm::per_channel(),
        Activation::Relu,
        &[1, 2, 3, 4],
        &[1, 2, 1, 1],
    );
    check::<f32>(
        &gpu,
        BatchNorm::per_activation(),
        leaky,
        &[3, 1, 1, 5],
        &[1, 1, 1, 5],
    );
    check::<f32>(
        &gpu,
        BatchNorm::per_channel(),
        leaky,
        &[3, 1, 1, 5],
        &[1; 4],
    );
    check::<f16>(
        &gpu,
        BatchNorm::per_channel(),
        leaky,
        &[3, 2, 3, 4],
        &[1, 2, 1, 1],
    );
}

#[test]
fn debians_lack_of_fused_convolutions_is_explained() {
    let gpu = Gpu::new();
    let plan = |convolution: Convolution| {
        let (x, w) = (shape(&[1, 4, 8, 8]), shape(&[4, 4, 3, 3]));
        gpu.miopen
            .convolution_bias_activation_plan::<f32>(&convolution, Activation::Relu, &x, &w)
    };
    assert_refused(plan(Convolution::new()), "Winograd source");
    assert_refused(
        plan(Convolution::new().with_stride(&[3, 3])),
        "found no kernel",
    );
    assert_refused(plan(Convolution::new().transposed(&[])), "untransposed");
}
