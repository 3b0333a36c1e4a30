//! Lanes exchange values by other instructions on each family of processors.

use rocarray::Direction::Ascending;

use crate::reduce::{affine_maps, compose, composed};
use crate::support::*;

/// A scan reads fixed lanes and computed ones, and a sort counts votes.
fn scans_and_sorts_in_waves_of_64(processor: &str) {
    let outcome = testkit::isolated(&[("ROCM_SIM_ARCH", processor)], || {
        let (gpu, (a, mut b)) = (other_gpu(), affine_maps(&mut random(31), 90_000));
        assert_eq!(gpu.tuning().wave, rocarray::WaveSize::Of64);
        let (x, mut y) = (gpu.up(&a), gpu.up(&b));
        let (_, found) = gpu.inclusive_scan(compose(), (&x, &y)).unwrap();
        let states = a.into_iter().zip(&b).scan((1, 0), |state, (a, &b)| {
            *state = composed(*state, (a, b));
            Some(state.1)
        });
        assert_same(&gpu.down(&found), &Vec::from_iter(states), "scanned");

        gpu.sort(y.slice_mut(..1000), Ascending).unwrap();
        b[..1000].sort_unstable();
        assert_same(&gpu.down(&y), &b, "sorted");
    });
    outcome.assert_success();
}

#[testkit::needs(set_processor)]
#[test]
fn rdna_3_passes_values_between_the_halves_of_a_wave() {
    scans_and_sorts_in_waves_of_64("gfx1100");
}

#[testkit::needs(set_processor)]
#[test]
fn cdna_passes_values_across_a_wave() {
    scans_and_sorts_in_waves_of_64("gfx942");
}
