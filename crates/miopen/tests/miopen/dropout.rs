use half::f16;

use crate::host::{Host, mean};
use crate::support::*;

/// Returns 1 for each element that was kept, and 0 for the others.
fn check<T: Number>(gpu: &Gpu, rate: f32, seed: u64) -> Host {
    let shape = laid_out(&[2, 5, 9, 5], LAST);
    let (x, dy) = (gpu.random_in::<T>(shape, 0.5..1.0), gpu.random(shape));
    let (mut y, mut dx) = (gpu.output(shape), gpu.output(shape));
    let saved = gpu
        .miopen
        .dropout(rate, seed, x.view(), y.view_mut())
        .unwrap();
    saved.backward(dy.view(), dx.view_mut()).unwrap();
    let kept = y.download().map(|y| f64::from(y != 0.0));
    let apply = |value, kept| {
        if kept == 0.0 {
            0.0
        } else {
            value / (1.0 - f64::from(rate))
        }
    };
    y.assert_is(&x.host.zip(&kept, apply), rate);
    dx.assert_is(&dy.host.zip(&kept, apply), rate);
    kept
}

#[test]
fn the_rate_and_the_seed_decide_what_is_dropped() {
    let gpu = Gpu::new();
    let kept = check::<f32>(&gpu, 0.25, 1);
    assert_eq!(check::<f16>(&gpu, 0.25, 1), kept);
    let agreement = kept.zip(&check::<f32>(&gpu, 0.25, 2), |a, b| f64::from(a == b));
    // Each bound is four standard deviations of 450 independent draws.
    assert!((mean(&kept.data) - 0.75).abs() < 0.082);
    assert!((mean(&agreement.data) - 0.625).abs() < 0.092);
    assert_eq!(mean(&check::<f32>(&gpu, 0.0, 3).data), 1.0);
    assert_eq!(mean(&check::<f32>(&gpu, 1.0, 4).data), 0.0);
}
