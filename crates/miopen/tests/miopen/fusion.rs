use half::{bf16, f16};
use miopen::{Activation, Affine, BatchNorm, Statistics};

use crate::activation::apply;
use crate::convolution::Case;
use crate::extreme::{Misses, Range, Shifted};
use crate::host::Host;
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
    let gpu = Gpu::new();
    let (per_channel, each) = (BatchNorm::per_channel(), [1, 2, 1, 1]);
    // The first is MIOpen's kernel, and the second ours.
    for activation in [Activation::Sigmoid, Activation::LeakyRelu { slope: 0.25 }] {
        check::<f32>(&gpu, per_channel, activation, &[3, 2, 3, 4], &each);
        // The batch, the activation and the mode must not come from an earlier plan.
        check::<f32>(&gpu, per_channel, activation, &[1, 2, 3, 4], &each);
        check::<f32>(&gpu, per_channel, Activation::Tanh, &[1, 2, 3, 4], &each);
        check::<f32>(
            &gpu,
            BatchNorm::per_activation(),
            activation,
            &[3, 1, 1, 5],
            &[1, 1, 1, 5],
        );
        check::<f32>(&gpu, per_channel, activation, &[3, 1, 1, 5], &[1; 4]);
        check::<f16>(&gpu, per_channel, activation, &[3, 2, 3, 4], &each);
    }
    let wide = [1, 66_000, 1, 1];
    check::<f32>(&gpu, per_channel, Activation::Sigmoid, &wide, &wide);
}

/// As `apply`, whose `max` would drop a NaN.
fn activate(activation: Activation, sums: &Host) -> Host {
    sums.map(|x| if x.is_nan() { x } else { apply(activation, x) })
}

fn compare_batch_norm<T: Number>(gpu: &Gpu, activation: Activation, misses: &mut Misses) {
    let (image, each) = (shape(&[3, 2, 3, 4]), shape(&[1, 2, 1, 1]));
    let norm = BatchNorm::per_channel().with_epsilon(EPSILON);
    let plan = gpu
        .miopen
        .batch_norm_activation_plan::<T>(norm, activation, &image)
        .unwrap();
    for (name, x) in gpu.extremes::<T>(image.dims()) {
        let (x, mut y) = (gpu.shifted::<T>(image, &x), gpu.shifted_output(image));
        let ordinary = || gpu.ordinary(each.dims());
        // The mean is close to the data, as it is in use.
        let mean = ordinary().map(|_| x.host.data[0].clamp(-1e30, 1e30));
        let parameters = [ordinary(), ordinary(), mean, ordinary().map(f64::abs)];
        let parameters = parameters.map(|values| gpu.shifted::<f32>(each, &values));
        let [scale, bias, mean, variance] = parameters.each_ref().map(Shifted::data);
        let (affine, statistics) = (Affine { scale, bias }, Statistics { mean, variance });
        plan.forward(x.view(), affine, statistics, y.view_mut())
            .unwrap();
        let [scale, bias, mean, variance] = parameters.each_ref().map(|it| &it.host);
        let expected = activate(
            activation,
            &normalize(&x.host, [scale, bias], [mean, variance]),
        );
        misses.compare(
            &y,
            &expected,
            &expected.map(|y| y.abs() + 1.0),
            (name, activation),
        );
    }
}

#[test]
fn batch_norm_and_activation_match_on_hard_data() {
    let (gpu, mut misses) = (Gpu::new(), Misses::default());
    for activation in [Activation::Relu, Activation::Sigmoid, Activation::Tanh] {
        compare_batch_norm::<f32>(&gpu, activation, &mut misses);
        compare_batch_norm::<f16>(&gpu, activation, &mut misses);
        compare_batch_norm::<bf16>(&gpu, activation, &mut misses);
    }
}

fn compare_convolution<T: Number>(
    gpu: &Gpu,
    case: &Case,
    activation: Activation,
    misses: &mut Misses,
) {
    let (image, filter) = (shape(&case.x), shape(&case.w));
    let plan = gpu
        .miopen
        .convolution_bias_activation_plan::<T>(&case.convolution(), activation, &image, &filter)
        .unwrap();
    let (output, zeros) = (plan.output_shape(), Host::zeros(plan.output_shape().dims()));
    let channels = shape(&[1, output.dims()[1], 1, 1]);
    let [w, bias] =
        [filter, channels].map(|shape| gpu.shifted::<T>(shape, &gpu.ordinary(shape.dims())));
    let ordinary = ("ordinary", gpu.ordinary(&case.x));
    for (name, x) in gpu.extremes::<T>(&case.x).into_iter().chain([ordinary]) {
        let (x, mut y) = (gpu.shifted::<T>(image, &x), gpu.shifted_output(output));
        plan.forward(x.view(), w.view(), &bias.data(), y.view_mut())
            .unwrap();
        let [sums, ..] = case.reference(&x.host, &w.host, &zeros);
        let [terms, ..] = case.reference(&x.host.map(f64::abs), &w.host.map(f64::abs), &zeros);
        let biased = sums.zip(&bias.host, |sum, bias| sum + bias);
        // The convolution may be rounded before the bias is added.
        let rounding = Range::of::<T>().rounding / 2e-6;
        let scale = terms.zip(&sums, |terms, sum| 1.0 + terms + rounding * sum.abs());
        misses.compare(
            &y,
            &activate(activation, &biased),
            &scale,
            (name, activation),
        );
    }
}

#[test]
fn convolution_bias_and_activation_match_where_miopen_cannot_fuse_them() {
    let (gpu, mut misses) = (Gpu::new(), Misses::default());
    // For the sigmoid MIOpen is asked. It has no kernel for one stride, and Debian's cannot build
    // that for the other.
    let case = Case::plain(&[1, 4, 8, 8], &[4, 4, 3, 3]);
    let strided = Case {
        stride: vec![3, 3],
        ..case.clone()
    };
    let transposed = Case {
        output_padding: Some(vec![0, 0]),
        ..case.clone()
    };
    for case in [&case, &strided, &transposed] {
        for activation in [Activation::Relu, Activation::Sigmoid, Activation::Identity] {
            compare_convolution::<f32>(&gpu, case, activation, &mut misses);
        }
    }
    compare_convolution::<f16>(&gpu, &case, Activation::Relu, &mut misses);
    compare_convolution::<bf16>(&gpu, &case, Activation::Relu, &mut misses);
}
