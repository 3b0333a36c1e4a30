//! Shared memory and waves, where threads do not all do the same.

use hip::LaunchConfig;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::setup::{config, open};

#[test]
fn what_nobody_has_shared_is_zero() {
    let (kernels, stream) = open();
    for (block, stayers) in [
        ((200, 1, 1), 200),
        ((200, 1, 1), 70),
        ((33, 3, 2), 1),
        ((1, 1, 1), 1),
    ] {
        kernels.soil(&stream, LaunchConfig::new(8, 1024)).unwrap();
        let mut y = stream.alloc_zeros::<[u32; 2]>(1).unwrap();
        (kernels.leave_early(&stream, config((2, 1, 1), block), stayers as usize, &mut y)).unwrap();
        let ranks: u32 = (0..stayers).sum();
        assert_eq!(
            stream.clone_dtoh(&y).unwrap(),
            [[ranks + stayers, ranks + 3 * stayers]]
        );
    }
}

#[test]
fn threads_that_wait_at_different_barriers_neither_race_nor_hang() {
    // The simulator's checker would rightly report the barriers, so it is asked only for races.
    testkit::isolated(&[("ROCM_SIM_CHECK", "races")], diverge).assert_success();
}

fn diverge() {
    let (kernels, stream) = open();
    let mut random = StdRng::seed_from_u64(1);
    // Whole waves disagree, and then the lanes of a wave.
    for alike in [64, 32, 5, 1] {
        let plans = (0..200)
            .flat_map(|_| vec![random.random::<u32>() >> random.random_range(0..32); alike]);
        let plans = stream.clone_htod(&Vec::from_iter(plans.take(200))).unwrap();
        let mut torn = stream.clone_htod(&[9_u32; 400]).unwrap();
        (kernels.diverge(&stream, LaunchConfig::new(2, 200), &plans, &mut torn)).unwrap();
        assert_eq!(stream.clone_dtoh(&torn).unwrap(), [0; 400]);
    }
}

#[test]
fn only_active_lanes_take_part_in_a_wave() {
    let (kernels, stream) = open();
    let size = stream.context().properties().warp_size() as usize;
    let mut random = StdRng::seed_from_u64(2);
    // A whole wave, one with holes, and a partial one.
    let is_hole = |i: usize| i / size == 1 && i.is_multiple_of(3);
    let len = 2 * size + 11;
    let xs = Vec::from_iter((0..len).map(|i| {
        if is_hole(i) {
            0
        } else {
            random.random_range(1..u64::MAX)
        }
    }));
    let (x, mut y) = (
        stream.clone_htod(&xs).unwrap(),
        stream.alloc_zeros::<[u64; 8]>(len).unwrap(),
    );
    (kernels.lanes(&stream, LaunchConfig::new(1, len as u32), &x, &mut y)).unwrap();

    for (wave, results) in xs
        .chunks(size)
        .zip(stream.clone_dtoh(&y).unwrap().chunks(size))
    {
        let of = |lane: usize| wave.get(lane).copied().unwrap_or(0);
        let active = || wave.iter().filter(|&&x| x != 0);
        for (lane, found) in results
            .iter()
            .enumerate()
            .filter(|&(lane, _)| of(lane) != 0)
        {
            let expected = [
                of(3),
                of(if lane + 2 < size { lane + 2 } else { lane }),
                of(lane.checked_sub(5).unwrap_or(lane)),
                (0..size).map(|lane| (of(lane) % 2) << lane).sum(),
                u64::from(active().any(|x| x % 16 == 0))
                    + 2 * u64::from(active().all(|x| x % 64 != 0)),
                active().fold(0, |sum: u64, &x| sum.wrapping_add(x)),
                size as u64,
                if lane % 2 == 0 { of(lane + 1) } else { 0 },
            ];
            assert_eq!(found, &expected, "lane {lane}");
        }
    }
}
