use half::f16;
use miopen::{Pooling, PoolingMode, Shape};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::host::{Host, indices, max, mean};
use crate::support::*;

/// The window, stride and padding.
type Settings<'a> = [&'a [usize]; 3];

fn check<T: Number>(gpu: &Gpu, mode: PoolingMode, shape: Shape, settings: Settings<'_>) -> Shape {
    let [window, stride, padding] = settings;
    let pooling = Pooling::new(mode, window)
        .with_stride(stride)
        .with_padding(padding);
    let pooled = pooling.output_shape(&shape).unwrap();
    // No two are equal, so each maximum has one place.
    let mut values = Host::zeros(shape.dims());
    values.data = (0..values.data.len())
        .map(|i| i as f64 / 128.0 - 1.0)
        .collect();
    values.data.shuffle(&mut *gpu.rng());

    let windows = indices(pooled.dims()).map(|at| {
        let inside = indices(window).filter_map(|tap| {
            let along = |axis: usize| {
                let i = (at[axis + 2] * stride[axis] + tap[axis]).checked_sub(padding[axis]);
                i.filter(|&i| i < shape.dims()[axis + 2])
            };
            [Some(at[0]), Some(at[1])]
                .into_iter()
                .chain((0..tap.len()).map(along))
                .collect()
        });
        inside.map(|index: Vec<_>| values.offset(&index)).collect()
    });
    let windows: Vec<Vec<usize>> = windows.collect();
    let reference = |x: &Host| {
        let pool = |offsets: &Vec<usize>| {
            let inside = Vec::from_iter(offsets.iter().map(|&offset| x.data[offset]));
            match mode {
                PoolingMode::Max => max(&inside),
                PoolingMode::Average => mean(&inside),
                _ => inside.iter().sum::<f64>() / window.iter().product::<usize>() as f64,
            }
        };
        Host {
            dims: pooled.dims().into(),
            data: windows.iter().map(pool).collect(),
        }
    };

    let (x, dy) = (gpu.upload::<T>(shape, &values), gpu.random(pooled));
    let (mut y, mut trained, mut dx) = (gpu.output(pooled), gpu.output(pooled), gpu.output(shape));
    gpu.miopen
        .pooling(&pooling, x.view(), y.view_mut())
        .unwrap();
    let saved = gpu
        .miopen
        .pooling_training(&pooling, x.view(), trained.view_mut())
        .unwrap();
    saved.backward(dy.view(), dx.view_mut()).unwrap();
    y.assert_is(&reference(&x.host), &pooling);
    trained.assert_is(&reference(&x.host), &pooling);
    dx.assert_is(
        &x.host.gradient(|x| reference(x).dot(&dy.host)),
        (&pooling, "dx"),
    );
    pooled
}

const MODES: [PoolingMode; 3] = [
    PoolingMode::Max,
    PoolingMode::Average,
    PoolingMode::AverageWithPadding,
];
const OVERLAPPING: Settings<'_> = [&[3, 2], &[2, 1], &[1, 0]];

#[test]
fn each_mode_matches() {
    let gpu = Gpu::new();
    for mode in MODES {
        assert_eq!(
            check::<f32>(&gpu, mode, shape(&[2, 2, 6, 5]), OVERLAPPING),
            shape(&[2, 2, 3, 4])
        );
    }
    check::<f16>(&gpu, PoolingMode::Max, shape(&[2, 2, 6, 5]), OVERLAPPING);
}

#[test]
fn channels_last_images_and_volumes_match() {
    let gpu = Gpu::new();
    let pooled = check::<f32>(
        &gpu,
        PoolingMode::Max,
        laid_out(&[2, 3, 6, 5], LAST),
        OVERLAPPING,
    );
    assert_eq!(pooled, laid_out(&[2, 3, 3, 4], LAST));
    check::<f32>(
        &gpu,
        PoolingMode::Average,
        shape(&[1, 2, 4, 5, 3]),
        [&[2, 3, 2], &[2, 2, 1], &[1, 1, 0]],
    );
}

#[test]
fn random_geometries_match() {
    let gpu = Gpu::new();
    let pick = |range: std::ops::RangeInclusive<usize>| gpu.rng().random_range(range);
    for round in 0..2 {
        let axes = pick(2..=3);
        let window = Vec::from_iter((0..axes).map(|_| pick(1..=4)));
        let stride = Vec::from_iter((0..axes).map(|_| pick(1..=5)));
        let padding = Vec::from_iter(window.iter().map(|window| pick(0..=window / 2)));
        let dims = [pick(1..=2), pick(1..=2)]
            .into_iter()
            .chain(window.iter().map(|&window| pick(window..=6)));
        let layout = if axes == 2 && pick(0..=1) == 0 {
            LAST
        } else {
            FIRST
        };
        check::<f32>(
            &gpu,
            MODES[round % 3],
            laid_out(&Vec::from_iter(dims), layout),
            [&window, &stride, &padding],
        );
    }
}

#[test]
fn settings_that_do_not_go_with_the_input_are_refused() {
    let max = |window: &[usize]| Pooling::new(PoolingMode::Max, window);
    let image = shape(&[1, 2, 4, 4]);
    assert_refused(max(&[5, 1]).output_shape(&image), "does not fit");
    assert_refused(max(&[0, 1]).output_shape(&image), "from 1 to");
    assert_refused(
        max(&[2, 2, 2]).output_shape(&image),
        "each of 2 spatial axes",
    );
    assert_refused(
        max(&[2, 2]).with_padding(&[2, 0]).output_shape(&image),
        "half the window",
    );
    assert_refused(
        max(&[2; 3]).output_shape(&laid_out(&[2; 5], LAST)),
        "channels-first",
    );
}
