//! Fills of views that start anywhere.

use std::collections::HashSet;
use std::fmt::Debug;

use hip::{HipViewMut, Pod, bytemuck, f16};
use rocrand::{Engine, Result, RocRand};

use crate::{generator, stream};

/// What `fill` puts into `len` elements that start `start` into an allocation.
fn fill_view<T: Pod>(
    rng: &RocRand,
    (start, len): (usize, usize),
    fill: impl Fn(&RocRand, &mut HipViewMut<'_, T>) -> Result<()>,
) -> Vec<T> {
    let stream = rng.stream();
    let mut buffer = stream.alloc_zeros(start + len + 8).unwrap();
    fill(rng, &mut buffer.slice_mut(start..start + len)).unwrap();
    let mut around = stream.clone_dtoh(&buffer).unwrap();
    let inside = Vec::from_iter(around.drain(start..start + len));
    let around: &[u8] = bytemuck::cast_slice(&around);
    assert!(around.iter().all(|&byte| byte == 0), "it wrote outside");
    inside
}

#[test]
fn fills_of_a_misaligned_view_do_not_repeat() {
    let rng = RocRand::new(1, stream()).unwrap();
    let normal = || {
        fill_view(&rng, (1, 2), |rng, view| {
            rng.fill_with_normal(view, 0.0, 1.0)
        })
    };
    let numbers = [normal(), normal(), normal(), normal()].concat();
    let distinct = HashSet::<u64>::from_iter(numbers.into_iter().map(f64::to_bits));
    assert_eq!(distinct.len(), 8);
}

/// Gives two generators the same fills, one at the starts of allocations and one anywhere. They must
/// agree, and no number of 4 bytes or more, nor any 4 bytes of narrower ones, may come twice.
fn check<T: Pod + Debug>(
    [aligned, anywhere]: &[RocRand; 2],
    fill: impl Fn(&RocRand, &mut HipViewMut<'_, T>) -> Result<()> + Copy,
) {
    let (engine, mut seen) = (aligned.engine(), HashSet::new());
    for (start, len) in [(1, 2), (3, 41), (2, 7), (5, 1), (4, 9)] {
        let expected = fill_view(aligned, (0, len), fill);
        let got = fill_view(anywhere, (start, len), fill);
        let bytes = bytemuck::cast_slice::<T, u8>;
        assert!(
            bytes(&got) == bytes(&expected),
            "{engine:?} at {start}: {got:?}, not {expected:?}"
        );
        for piece in bytes(&got).chunks_exact(size_of::<T>().max(4)) {
            // The leading bits of a Sobol sequence have patterns that recur.
            let is_new = seen.insert(piece.to_vec()) || engine.is_quasi_random();
            assert!(is_new, "{engine:?} at {start} repeats itself in {got:?}");
        }
    }
}

fn numbers_do_not_depend_on_alignment(engine: Engine) {
    let twins = [generator(engine), generator(engine)];
    check::<u8>(&twins, |rng, view| rng.fill_with_uniform(view));
    check::<u32>(&twins, |rng, view| rng.fill_with_uniform(view));
    check::<f16>(&twins, |rng, view| rng.fill_with_uniform(view));
    check::<f32>(&twins, |rng, view| rng.fill_with_uniform(view));
    check::<f64>(&twins, |rng, view| rng.fill_with_uniform(view));
    if !engine.is_quasi_random() {
        check::<u64>(&twins, |rng, view| rng.fill_with_uniform(view));
    }
    check(&twins, |rng, view| {
        rng.fill_with_normal(view, f16::ZERO, f16::ONE)
    });
    check::<f32>(&twins, |rng, view| rng.fill_with_log_normal(view, 0.0, 1.0));
    check::<f64>(&twins, |rng, view| rng.fill_with_normal(view, 0.0, 1.0));
    for lambda in [90.0, 1e6] {
        let counts = |rng, start| {
            fill_view(rng, (start, 9), |rng, view| {
                rng.fill_with_poisson(view, lambda)
            })
        };
        assert_eq!(counts(&twins[0], 0), counts(&twins[1], 1), "{engine:?}");
    }
}

macro_rules! engines {
    ($($test:ident: $engine:ident;)*) => {$(
        #[test]
        fn $test() {
            numbers_do_not_depend_on_alignment(Engine::$engine);
        }
    )*};
}

engines! {
    philox: Philox4x32;
    threefry_2x32: Threefry2x32;
    threefry_2x64: Threefry2x64;
    threefry_4x32: Threefry4x32;
    threefry_4x64: Threefry4x64;
    mrg31k3p: Mrg31k3p;
    mtgp32: Mtgp32;
    sobol32: Sobol32;
    scrambled_sobol64: ScrambledSobol64;
}

/// A long view is filled a piece at a time.
#[test]
fn a_long_misaligned_view_gets_the_numbers_of_a_whole_buffer() {
    const LEN: usize = (2 << 20) + 1001;
    for engine in [Engine::Philox4x32, Engine::Mrg31k3p, Engine::Mtgp32] {
        let [whole, view] = [0, 3].map(|start| {
            fill_view::<u8>(&generator(engine), (start, LEN), |rng, view| {
                rng.fill_with_uniform(view)
            })
        });
        assert!(whole == view, "{engine:?}");
    }
}

#[test]
fn a_graph_fills_a_misaligned_view_anew() {
    let rng = generator(Engine::Mtgp32);
    let stream = rng.stream();
    let mut buffer = stream.alloc_zeros::<f64>(3).unwrap();
    let fill = || rng.fill_with_normal(&mut buffer.slice_mut(1..), 0.0, 1.0);
    let graph = stream.capture(fill).unwrap();
    let twin = generator(Engine::Mtgp32);
    for _ in 0..2 {
        stream.context().trim().unwrap();
        graph.launch().unwrap();
        let expected = fill_view(&twin, (0, 2), |rng, view| {
            rng.fill_with_normal(view, 0.0, 1.0)
        });
        assert_eq!(stream.clone_dtoh(&buffer).unwrap()[1..], expected);
    }
}
