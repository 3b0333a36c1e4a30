use half::{bf16, f16};
use miopen::{Affine, BatchNorm, LayerNorm, Lrn, Shape, Statistics};

use crate::host::{Host, indices, mean};
use crate::support::*;

pub(crate) const EPSILON: f64 = 0.01;

fn variance(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / values.len() as f64
}

pub(crate) fn normalize(x: &Host, [scale, bias]: [&Host; 2], [mean, variance]: [&Host; 2]) -> Host {
    Host::from_fn(&x.dims, |i| {
        (x.at(i) - mean.at(i)) / (variance.at(i) + EPSILON).sqrt() * scale.at(i) + bias.at(i)
    })
}

/// Normalises by statistics of the shape `dims`.
fn standardize(x: &Host, affine: [&Host; 2], dims: &[usize]) -> Host {
    normalize(x, affine, [&x.fold(dims, mean), &x.fold(dims, variance)])
}

/// The gradients of `x`, the scale and the bias.
fn gradients([x, scale, bias]: [&Host; 3], dy: &Host, dims: &[usize]) -> [Host; 3] {
    [
        x.gradient(|x| standardize(x, [scale, bias], dims).dot(dy)),
        scale.gradient(|scale| standardize(x, [scale, bias], dims).dot(dy)),
        bias.gradient(|bias| standardize(x, [scale, bias], dims).dot(dy)),
    ]
}

fn batch_norm<T: Number>(gpu: &Gpu, norm: BatchNorm, shape: Shape, each: &[usize]) {
    let (norm, case) = (
        norm.with_epsilon(EPSILON).with_momentum(0.25),
        (norm, shape),
    );
    let parameter = laid_out(each, shape.layout().unwrap());
    let [x, dy] = [(); 2].map(|()| gpu.random::<T>(shape));
    let [scale, bias, mut means, mut variances] =
        [(); 4].map(|()| gpu.random_in::<f32>(parameter, 0.5..1.5));
    let [mut y, mut trained, mut dx] = [(); 3].map(|()| gpu.output(shape));
    let [mut dscale, mut dbias] = [(); 2].map(|()| gpu.output(parameter));
    let (affine, known) = (
        Affine::new(&scale.buffer, &bias.buffer),
        [&scale.host, &bias.host],
    );

    let statistics = Statistics::new(&means.buffer, &variances.buffer);
    gpu.miopen
        .batch_norm(norm, x.view(), affine, statistics, y.view_mut())
        .unwrap();
    y.assert_is(
        &normalize(&x.host, known, [&means.host, &variances.host]),
        ("inference", case),
    );

    let running = Statistics::new_mut(&mut means.buffer, &mut variances.buffer);
    let saved = gpu
        .miopen
        .batch_norm_training(norm, x.view(), affine, Some(running), trained.view_mut())
        .unwrap();
    trained.assert_is(&standardize(&x.host, known, each), ("training", case));
    let unbiased =
        |values: &[f64]| variance(values) * values.len() as f64 / (values.len() - 1) as f64;
    let blend = |old, new| 0.75 * old + 0.25 * new;
    means.assert_within(
        T::TOLERANCE,
        &means.host.zip(&x.host.fold(each, mean), blend),
        ("mean", case),
    );
    variances.assert_within(
        T::TOLERANCE,
        &variances.host.zip(&x.host.fold(each, unbiased), blend),
        ("variance", case),
    );

    let outputs = Affine::new_mut(&mut dscale.buffer, &mut dbias.buffer);
    saved
        .backward(x.view(), &scale.buffer, dy.view(), dx.view_mut(), outputs)
        .unwrap();
    let expected = gradients([&x.host, &scale.host, &bias.host], &dy.host, each);
    dx.assert_is(&expected[0], ("dx", case));
    dscale.assert_within(T::TOLERANCE, &expected[1], ("dscale", case));
    dbias.assert_within(T::TOLERANCE, &expected[2], ("dbias", case));
}

#[test]
fn batch_norm_matches_in_each_type() {
    let (gpu, images) = (Gpu::new(), shape(&[3, 2, 3, 4]));
    batch_norm::<f32>(&gpu, BatchNorm::per_channel(), images, &[1, 2, 1, 1]);
    batch_norm::<f16>(&gpu, BatchNorm::per_channel(), images, &[1, 2, 1, 1]);
    batch_norm::<bf16>(&gpu, BatchNorm::per_channel(), images, &[1, 2, 1, 1]);
}

#[test]
fn batch_norm_matches_in_each_mode_and_layout() {
    let gpu = Gpu::new();
    batch_norm::<f32>(
        &gpu,
        BatchNorm::per_channel(),
        shape(&[3, 2, 2, 3, 2]),
        &[1, 2, 1, 1, 1],
    );
    batch_norm::<f32>(
        &gpu,
        BatchNorm::per_channel(),
        laid_out(&[3, 2, 3, 4], LAST),
        &[1, 2, 1, 1],
    );
    batch_norm::<f32>(
        &gpu,
        BatchNorm::per_activation(),
        laid_out(&[4, 2, 3], LAST),
        &[1, 2, 3],
    );
}

#[test]
fn batch_norm_matches_where_four_does_not_divide_a_large_image() {
    let gpu = Gpu::new();
    for channels in [2, 1] {
        let (images, each) = (shape(&[1, channels, 17, 241]), [1, channels, 1, 1]);
        let [x, dy] = [(); 2].map(|()| gpu.random::<f32>(images));
        let [scale, bias] = [(); 2].map(|()| gpu.random(shape(&each)));
        let [mut y, mut dx, mut dscale, mut dbias] =
            [&x, &x, &scale, &bias].map(|like| gpu.output(like.shape));
        let (norm, affine) = (
            BatchNorm::per_channel().with_epsilon(EPSILON),
            Affine::new(&scale.buffer, &bias.buffer),
        );
        let saved = gpu
            .miopen
            .batch_norm_training(norm, x.view(), affine, None, y.view_mut())
            .unwrap();
        let outputs = Affine::new_mut(&mut dscale.buffer, &mut dbias.buffer);
        saved
            .backward(x.view(), &scale.buffer, dy.view(), dx.view_mut(), outputs)
            .unwrap();

        let reference = |x: &Host, scale: &Host| standardize(x, [scale, &bias.host], &each);
        y.assert_is(&reference(&x.host, &scale.host), "y");
        dscale.assert_is(
            &scale
                .host
                .gradient(|scale| reference(&x.host, scale).dot(&dy.host)),
            "dscale",
        );
        dbias.assert_is(&dy.host.fold(&each, |values| values.iter().sum()), "dbias");
        // Differences for every element would take long, so this moves them all along `dy`.
        let moved = |by: &Host| x.host.zip(&dy.host, |x, dy| x + by.data[0] * dy);
        let slope = Host::zeros(&[1])
            .gradient(|by| reference(&moved(by), &scale.host).dot(&dy.host))
            .data[0];
        assert!((dx.download().dot(&dy.host) / slope - 1.0).abs() < f32::TOLERANCE);
    }
}

fn layer_norm<T: Number>(gpu: &Gpu, dims: &[usize], axis: usize) {
    let ones = vec![1; dims.len()];
    let (rows, parameter) = (
        [&dims[..axis], &ones[axis..]].concat(),
        shape(&[&ones[..axis], &dims[axis..]].concat()),
    );
    let [x, dy] = [(); 2].map(|()| gpu.random::<T>(shape(dims)));
    let [scale, bias] = [(); 2].map(|()| gpu.random(parameter));
    let [mut y, mut dx, mut dscale, mut dbias] =
        [&x, &x, &scale, &bias].map(|like| gpu.output(like.shape));

    let norm = LayerNorm::from_axis(axis).with_epsilon(EPSILON);
    let saved = gpu
        .miopen
        .layer_norm(
            norm,
            x.view(),
            Affine::new(&scale.buffer, &bias.buffer),
            y.view_mut(),
        )
        .unwrap();
    y.assert_is(&standardize(&x.host, [&scale.host, &bias.host], &rows), "y");
    let outputs = Affine::new_mut(&mut dscale.buffer, &mut dbias.buffer);
    saved
        .backward(x.view(), &scale.buffer, dy.view(), dx.view_mut(), outputs)
        .unwrap();
    let expected = gradients([&x.host, &scale.host, &bias.host], &dy.host, &rows);
    for (found, expected) in [dx, dscale, dbias].iter().zip(&expected) {
        found.assert_is(expected, ("a gradient", dims));
    }
}

#[test]
fn layer_norm_matches() {
    let gpu = Gpu::new();
    layer_norm::<f32>(&gpu, &[3, 2, 4], 1);
    layer_norm::<f32>(&gpu, &[2, 260], 1);
    layer_norm::<f32>(&gpu, &[2, 20, 3], 2);
    layer_norm::<f16>(&gpu, &[3, 8], 1);
    layer_norm::<bf16>(&gpu, &[3, 8], 1);
}

/// `window` has the size of the window along each axis.
fn lrn<T: Number>(gpu: &Gpu, lrn: Lrn, window: [usize; 4], shape: Shape) {
    let lrn = lrn.with_alpha(0.8).with_beta(0.75).with_k(1.5);
    let layout = Host::zeros(shape.dims());
    let neighbours = |at: Vec<usize>| {
        let along = |tap: &[usize], axis: usize| {
            let i = (at[axis] + tap[axis]).checked_sub((window[axis] - 1) / 2);
            i.filter(|&i| i < shape.dims()[axis])
        };
        let inside =
            indices(&window).filter_map(|tap| (0..4).map(|axis| along(&tap, axis)).collect());
        inside.map(|index: Vec<_>| layout.offset(&index)).collect()
    };
    let neighbours: Vec<Vec<usize>> = indices(shape.dims()).map(neighbours).collect();
    let reference = |x: &Host| {
        let mut y = x.clone();
        for (y, neighbours) in y.data.iter_mut().zip(&neighbours) {
            let squares: f64 = neighbours
                .iter()
                .map(|&offset| x.data[offset].powi(2))
                .sum();
            *y /= (1.5 + 0.8 * squares / window.iter().product::<usize>() as f64).powf(0.75);
        }
        y
    };
    let [x, dy] = [(); 2].map(|()| gpu.random::<T>(shape));
    let [mut y, mut trained, mut dx] = [(); 3].map(|()| gpu.output(shape));
    gpu.miopen.lrn(lrn, x.view(), y.view_mut()).unwrap();
    let saved = gpu
        .miopen
        .lrn_training(lrn, x.view(), trained.view_mut())
        .unwrap();
    saved
        .backward(x.view(), trained.view(), dy.view(), dx.view_mut())
        .unwrap();
    y.assert_is(&reference(&x.host), lrn);
    trained.assert_is(&reference(&x.host), lrn);
    dx.assert_is(
        &x.host.gradient(|x| reference(x).dot(&dy.host)),
        (lrn, "dx"),
    );
}

#[test]
fn lrn_matches() {
    let gpu = Gpu::new();
    lrn::<f32>(
        &gpu,
        Lrn::across_channels(3),
        [1, 3, 1, 1],
        shape(&[2, 5, 3, 3]),
    );
    lrn::<f32>(
        &gpu,
        Lrn::across_channels(4),
        [1, 4, 1, 1],
        laid_out(&[2, 4, 2, 3], LAST),
    );
    lrn::<f32>(
        &gpu,
        Lrn::within_channel(3),
        [1, 1, 3, 3],
        shape(&[2, 2, 4, 9]),
    );
    lrn::<f16>(
        &gpu,
        Lrn::across_channels(3),
        [1, 3, 1, 1],
        shape(&[2, 5, 3, 3]),
    );
}

#[test]
fn lrn_tells_apart_shapes_whose_digits_run_together() {
    let gpu = Gpu::new();
    // MIOpen's key for either would end in 22 ones.
    for dims in [[1, 111, 1, 1], [1, 1, 1, 11]] {
        lrn::<f32>(&gpu, Lrn::within_channel(1), [1; 4], shape(&dims));
    }
}

#[test]
fn an_lrn_may_be_wider_than_its_tensor() {
    let (gpu, images) = (Gpu::new(), shape(&[2, 2, 3, 2]));
    lrn::<f32>(&gpu, Lrn::across_channels(5), [1, 5, 1, 1], images);
    lrn::<f32>(&gpu, Lrn::within_channel(4), [1, 1, 4, 4], images);
}
