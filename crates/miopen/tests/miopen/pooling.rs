use half::{bf16, f16};
use miopen::{Pooling, PoolingMode, Shape};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::extreme::Misses;
use crate::host::{Host, indices, max, mean};
use crate::support::*;

/// The window, stride and padding.
type Settings<'a> = [&'a [usize]; 3];

/// For each output, the offsets in `values` of its window, in row-major order.
fn windows(values: &Host, pooled: &Shape, settings: Settings<'_>) -> Vec<Vec<usize>> {
    let [window, stride, padding] = settings;
    let windows = indices(pooled.dims()).map(|at| {
        let inside = indices(window).filter_map(|tap| {
            let along = |axis: usize| {
                let i = (at[axis + 2] * stride[axis] + tap[axis]).checked_sub(padding[axis]);
                i.filter(|&i| i < values.dims[axis + 2])
            };
            [Some(at[0]), Some(at[1])]
                .into_iter()
                .chain((0..tap.len()).map(along))
                .collect()
        });
        inside.map(|index: Vec<_>| values.offset(&index)).collect()
    });
    windows.collect()
}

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

    let windows = windows(&values, &pooled, settings);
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
    let volume = laid_out(&[1, 2, 4, 5, 3], LAST);
    check::<f32>(
        &gpu,
        PoolingMode::Max,
        volume,
        [&[2, 3, 2], &[2, 2, 1], &[1, 1, 0]],
    );
}

#[test]
fn random_geometries_match() {
    let gpu = Gpu::new();
    let pick = |range: std::ops::RangeInclusive<usize>| gpu.rng().random_range(range);
    for round in 0..12 {
        let axes = pick(2..=3);
        let window = Vec::from_iter((0..axes).map(|_| pick(1..=4)));
        let stride = Vec::from_iter((0..axes).map(|_| pick(1..=5)));
        let padding = Vec::from_iter(window.iter().map(|window| pick(0..=window / 2)));
        let dims = [pick(1..=2), pick(1..=2)]
            .into_iter()
            .chain(window.iter().map(|&window| pick(window..=6)));
        let layout = if pick(0..=1) == 0 { LAST } else { FIRST };
        check::<f32>(
            &gpu,
            MODES[round % 3],
            laid_out(&Vec::from_iter(dims), layout),
            [&window, &stride, &padding],
        );
    }
}

/// The first NaN, or else the first of the largest.
fn winner(x: &Host, window: &[usize]) -> usize {
    let is_nan = |&at: &usize| x.data[at].is_nan();
    let largest = max(&Vec::from_iter(window.iter().map(|&at| x.data[at])));
    let first = window.iter().copied().find(|&at| x.data[at] == largest);
    window.iter().copied().find(is_nan).or(first).unwrap()
}

/// Compares both passes in each of `modes`. `dy` is taken from the middle of `values`.
fn compare<T: Number>(
    gpu: &Gpu,
    modes: &[PoolingMode],
    (shape, settings): (Shape, Settings<'_>),
    (name, values): &(&str, Host),
    misses: &mut Misses,
) {
    let x = gpu.shifted::<T>(shape, values);
    for &mode in modes {
        let pooling = Pooling::new(mode, settings[0])
            .with_stride(settings[1])
            .with_padding(settings[2]);
        let pooled = pooling.output_shape(&shape).unwrap();
        let mut dy = Host::zeros(pooled.dims());
        let middle = (values.data.len() - dy.data.len()) / 2;
        dy.data = values.data[middle..][..dy.data.len()].into();
        let dy = gpu.shifted::<T>(pooled, &dy);

        let [mut y, mut y_scale] = [(); 2].map(|()| Host::zeros(pooled.dims()));
        let [mut dx, mut dx_scale] = [(); 2].map(|()| Host::zeros(shape.dims()));
        for (i, window) in windows(values, &pooled, settings).into_iter().enumerate() {
            let (divisor, terms) = match mode {
                PoolingMode::Max => (1, vec![winner(&x.host, &window)]),
                PoolingMode::Average => (window.len(), window),
                _ => (settings[0].iter().product(), window),
            };
            for at in terms {
                let [up, down] = [x.host.data[at], dy.host.data[i]].map(|v| v / divisor as f64);
                y.data[i] += up;
                y_scale.data[i] += up.abs();
                dx.data[at] += down;
                dx_scale.data[at] += down.abs();
            }
        }

        let (mut found_y, mut found_dx) = (gpu.shifted_output(pooled), gpu.shifted_output(shape));
        let saved = gpu
            .miopen
            .pooling_training(&pooling, x.view(), found_y.view_mut())
            .unwrap();
        saved.backward(dy.view(), found_dx.view_mut()).unwrap();
        misses.compare(&found_y, &y, &y_scale, (name, mode, "y"));
        misses.compare(&found_dx, &dx, &dx_scale, (name, mode, "dx"));
    }
}

fn compare_extremes<T: Number>(gpu: &Gpu, shape: Shape, misses: &mut Misses) {
    let largest = Host::zeros(shape.dims()).map(|_| if size_of::<T>() == 4 { 1e38 } else { 3e4 });
    let kinds = gpu.extremes::<T>(shape.dims());
    for data in kinds.iter().chain([&("near the largest", largest)]) {
        compare::<T>(gpu, &MODES, (shape, OVERLAPPING), data, misses);
    }
}

#[test]
fn each_mode_matches_on_hard_data() {
    let (gpu, mut misses) = (Gpu::new(), Misses::default());
    compare_extremes::<f32>(&gpu, shape(&[2, 2, 6, 5]), &mut misses);
    compare_extremes::<f16>(&gpu, shape(&[2, 2, 6, 5]), &mut misses);
    compare_extremes::<bf16>(&gpu, laid_out(&[2, 2, 6, 5], LAST), &mut misses);
}

#[test]
fn more_than_65536_planes_match() {
    let (gpu, planes) = (Gpu::new(), shape(&[33, 2048, 1, 2]));
    let data = ("planes", gpu.ordinary(planes.dims()));
    let settings: Settings<'_> = [&[1, 1], &[1, 1], &[0, 0]];
    compare::<f32>(
        &gpu,
        &MODES[..1],
        (planes, settings),
        &data,
        &mut Misses::default(),
    );
}

#[test]
fn a_very_large_window_matches() {
    let (gpu, image) = (Gpu::new(), shape(&[1, 1, 3, 23_001]));
    let data = ("large", gpu.ordinary(image.dims()).map(|x| 100.0 + x));
    // The first is global pooling, and the second is not.
    for width in [23_001, 23_000] {
        let settings: Settings<'_> = [&[3, width], &[1, 1], &[0, 0]];
        compare::<f32>(
            &gpu,
            &MODES[..2],
            (image, settings),
            &data,
            &mut Misses::default(),
        );
    }
}

/// A reduction runs it, and must save the indices that the backward pass expects.
#[test]
fn global_pooling_matches() {
    let (gpu, mut misses) = (Gpu::new(), Misses::default());
    let settings: Settings<'_> = [&[6, 5], &[1, 1], &[0, 0]];
    for image in [shape(&[2, 3, 6, 5]), laid_out(&[2, 3, 6, 5], LAST)] {
        let ordinary = ("ordinary", gpu.ordinary(image.dims()));
        for data in gpu.extremes::<f32>(image.dims()).iter().chain([&ordinary]) {
            compare::<f32>(&gpu, &MODES, (image, settings), data, &mut misses);
        }
    }
    let volume = laid_out(&[1, 2, 4, 5, 3], LAST);
    check::<f16>(
        &gpu,
        PoolingMode::Max,
        volume,
        [&[4, 5, 3], &[2, 2, 1], &[0, 0, 0]],
    );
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
}
