use miopen::Lrn;

use super::*;
use crate::host::{Host, indices};
use crate::support::shape;

const ALPHA: f64 = 0.01;
const BETA: f64 = 0.75;
const K: f64 = 2.0;

/// `window` has the size of the window along each axis.
fn lrn<T: Float>(bench: &Bench, lrn: Lrn, window: [usize; 4], dims: [usize; 4], sets: &[Data]) {
    let (lrn, whole) = (
        lrn.with_alpha(ALPHA).with_beta(BETA).with_k(K),
        shape(&dims),
    );
    let (layout, taps) = (Host::zeros(&dims), Vec::from_iter(indices(&window)));
    let neighbours = |at: Vec<usize>| {
        let along = |tap: &[usize], axis: usize| {
            (at[axis] + tap[axis])
                .checked_sub((window[axis] - 1) / 2)
                .filter(|&i| i < dims[axis])
        };
        let inside = taps
            .iter()
            .filter_map(|tap| (0..4).map(|axis| along(tap, axis)).collect());
        inside.map(|index: Vec<_>| layout.offset(&index)).collect()
    };
    let neighbours: Vec<Vec<usize>> = indices(&dims).map(neighbours).collect();
    let factor = ALPHA / taps.len() as f64;
    for &data in sets {
        let (x, dy) = (
            bench.input::<T>(whole, data),
            bench.input::<T>(whole, Data::ORDINARY),
        );
        let [mut y, mut dx] = [(); 2].map(|()| bench.output(whole));
        let saved = bench
            .gpu
            .miopen
            .lrn_training(lrn, x.view(), y.view_mut())
            .unwrap();
        saved
            .backward(x.view(), y.view(), dy.view(), dx.view_mut())
            .unwrap();

        let (x, dy) = (&x.values, &dy.values);
        let base =
            |around: &Vec<usize>| K + factor * around.iter().map(|&j| x[j] * x[j]).sum::<f64>();
        let bases = Vec::from_iter(neighbours.iter().map(base));
        let right = |at: usize| x[at] * bases[at].powf(-BETA);
        bench.check((lrn, data), &y, |at| Expected::relative(right(at)));

        let direct = |at: usize| Expected::relative(dy[at] * bases[at].powf(-BETA));
        let mut gradient = Vec::from_iter((0..x.len()).map(direct));
        for (at, around) in neighbours.iter().enumerate() {
            for &j in around {
                let of_y = 2.0 * factor * BETA * dy[at] * x[j] / bases[at];
                gradient[j].value -= of_y * right(at);
                // The backward pass is given `y` as it was rounded.
                let rounding = T::EPSILON * (right(at).abs() + T::MIN_POSITIVE) / SLACK;
                gradient[j].terms += of_y.abs() * (right(at).abs() + rounding);
            }
        }
        bench.check((lrn, data, "dx"), &dx, |at| gradient[at]);
    }
}

#[test]
fn across_channels() {
    let (across, dims) = (Lrn::across_channels(4), [2, 12, 1, 3]);
    Bench::run(|bench| each_type!(lrn(bench, across, [1, 4, 1, 1], dims, &Data::all())));
}

#[test]
fn within_a_channel() {
    let (within, dims) = (Lrn::within_channel(3), [2, 2, 4, 9]);
    Bench::run(|bench| each_type!(lrn(bench, within, [1, 1, 3, 3], dims, &Data::all())));
}

#[test]
fn many_channels() {
    let (across, dims) = (Lrn::across_channels(2), [1, LONG / 3, 1, 1]);
    Bench::run(|bench| lrn::<f32>(bench, across, [1, 2, 1, 1], dims, &[Data::First(3e4)]));
}
