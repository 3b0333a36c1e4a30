use half::{bf16, f16};

use crate::extreme::Misses;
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

#[test]
fn each_replay_draws_a_new_mask_which_its_backward_pass_uses() {
    let outcome = testkit::isolated(&[], || {
        let (gpu, row) = (Gpu::new(), shape(&[450]));
        let ones = gpu.upload::<f32>(row, &Host::zeros(row.dims()).map(|_| 1.0));
        let [mut y, mut twin, mut dx, mut later] = [(); 4].map(|()| gpu.output(row));
        let dropout = |y: &mut Tensor<f32>| gpu.miopen.dropout(0.5, 7, ones.view(), y.view_mut());
        dropout(&mut y).unwrap();
        let called = y.download();
        // The handle's stream joins this one's capture.
        let stream = gpu.stream.context().new_stream().unwrap();
        let captured = stream.capture_with(|| {
            let saved = dropout(&mut y)?;
            dropout(&mut twin)?;
            saved.backward(ones.view(), dx.view_mut()).map(|()| saved)
        });
        let (graph, saved) = captured.unwrap();

        let mut masks = Vec::new();
        for _ in 0..3 {
            graph.launch().unwrap();
            saved.backward(ones.view(), later.view_mut()).unwrap();
            let mask = y.download();
            for same in [&twin, &dx, &later] {
                assert_eq!(same.download(), mask);
            }
            for earlier in &masks {
                // Four standard deviations of 450 independent draws.
                let agreement = mean(&mask.zip(earlier, |a, b| f64::from(a == b)).data);
                assert!((agreement - 0.5).abs() < 0.095, "{agreement}");
            }
            masks.push(mask);
        }
        assert_eq!(masks[0], called);
        dropout(&mut y).unwrap();
        assert_eq!(y.download(), called);
    });
    outcome.assert_success();
}

/// Returns the share that was kept.
fn compare<T: Number>(gpu: &Gpu, rate: f32, (name, x): (&str, Host), misses: &mut Misses) -> f64 {
    let shape = shape(&x.dims);
    let (x, mut y) = (gpu.shifted::<T>(shape, &x), gpu.shifted_output(shape));
    let saved = gpu.miopen.dropout(rate, 5, x.view(), y.view_mut()).unwrap();
    let (mut dx, mut kept) = (gpu.shifted_output(shape), gpu.shifted_output(shape));
    saved.backward(x.view(), dx.view_mut()).unwrap();
    let ones = gpu.shifted::<T>(shape, &x.host.map(|_| 1.0));
    saved.backward(ones.view(), kept.view_mut()).unwrap();
    let kept = kept.download().map(|kept| f64::from(kept != 0.0));
    let expected = x.host.zip(&kept, |x, kept| match kept {
        0.0 => 0.0,
        _ => x / (1.0 - f64::from(rate)),
    });
    misses.compare(&y, &expected, &expected.map(f64::abs), (name, "y"));
    misses.compare(&dx, &expected, &expected.map(f64::abs), (name, "dx"));
    mean(&kept.data)
}

fn compare_extremes<T: Number>(gpu: &Gpu, misses: &mut Misses) {
    for data in gpu.extremes::<T>(&[450]) {
        compare::<T>(gpu, 0.1, data, misses);
    }
}

#[test]
fn hard_data_is_scaled_or_dropped() {
    let (gpu, mut misses) = (Gpu::new(), Misses::default());
    compare_extremes::<f32>(&gpu, &mut misses);
    compare_extremes::<f16>(&gpu, &mut misses);
    let long = ("long", gpu.ordinary(&[70_001]));
    // Four standard deviations.
    assert!((compare::<f32>(&gpu, 0.3, long, &mut misses) - 0.7).abs() < 0.007);
    compare_extremes::<bf16>(&gpu, &mut misses);
}
