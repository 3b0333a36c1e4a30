//! Instructions that look across lanes.

use rocm_sim_tests::{Buffer, Launch};

use crate::{modules, random_words};

#[test]
fn shuffles_votes_and_scans_match_their_definitions() {
    const THREADS: usize = 128;
    let values = random_words(2, THREADS);
    let sum =
        |values: &mut dyn Iterator<Item = &u32>| values.fold(0_u32, |sum, &x| sum.wrapping_add(x));
    for (config, module) in modules(include_str!("kernels/lanes.hip")) {
        let output = Buffer::new(&[0_u32; THREADS * 16]);
        let buffers = [&Buffer::new(&values), &output, &Buffer::new(&[0_u32; 4])];
        module
            .run("exchange", Launch::linear(THREADS, THREADS), &buffers)
            .unwrap();
        for (thread, actual) in output.read::<[u32; 16]>().into_iter().enumerate() {
            let lane = thread % config.lanes;
            let wave = &values[thread - lane..][..config.lanes];
            let x = wave[lane];
            let branches = |x: &&u32| **x & 2 != 0;
            let expected = [
                lane as u32,
                wave[lane / 32 * 32 + x as usize % 32],
                wave[lane ^ 5],
                if lane % 16 >= 3 { wave[lane - 3] } else { x },
                wave.iter().map(|x| x & 1).sum(),
                wave[config.lanes - 3],
                sum(&mut wave.iter()),
                sum(&mut wave[..=lane].iter()),
                wave[lane ^ 9],
                wave[lane ^ 7],
                if lane % 16 >= 4 { wave[lane - 2] } else { 7 },
                wave[lane / 16 * 16 + (lane + 13) % 16],
                wave[lane ^ 3],
                if branches(&&x) {
                    *wave.iter().find(branches).unwrap()
                } else {
                    0
                },
                if branches(&&x) {
                    sum(&mut wave[..lane].iter().filter(branches))
                } else {
                    0
                },
                0,
            ];
            assert_eq!(actual, expected, "{config:?}, thread {thread}");
        }
    }
}
