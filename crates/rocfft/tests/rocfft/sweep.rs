//! Random problems against `rustfft`, with guards around and between the elements.
//!
//! Each new length costs a compilation, so few run by default. `FFT_SWEEP=100..600` names the seeds
//! to run instead, and draws from all the lengths; set `ROCFFT_RTC_CACHE_PATH` with it.

use std::ops::Range;
use std::panic::catch_unwind;

use hip::f16;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use crate::case::Case;
use crate::case::Kind::{Forward, Inverse, RealForward, RealInverse};

/// Lengths that rocFFT has one kernel for.
const SMOOTH: &[usize] = &[3, 4, 1, 2, 8, 16, 12, 81, 64, 17, 192];
/// Lengths with a prime factor above 17.
const ROUGH: &[usize] = &[19, 46, 74];
/// Lengths that take several kernels, with small and with large prime factors.
const LONG: &[usize] = &[4099, 8192, 8198, 10_000, 2053, 4913];
const MOST_ELEMENTS: usize = 40_000;

fn wide_seeds() -> Option<Range<u64>> {
    let text = std::env::var("FFT_SWEEP").ok()?;
    let (start, end) = text.split_once("..").expect("FFT_SWEEP is a range");
    Some(start.parse().unwrap()..end.parse().unwrap())
}

/// Checks the case that `draw` makes for each seed, and reports all that fail.
fn sweep(narrow: Range<u64>, draw: impl Fn(&mut StdRng) -> Case) {
    let fails = |&seed: &u64| {
        let mut rng = StdRng::seed_from_u64(seed);
        let case = draw(&mut rng);
        println!("seed {seed}: {case:?}");
        let check = match seed % 16 {
            14 => Case::check::<f64>,
            15 if case.len() < 2000 => Case::check::<f16>,
            _ => Case::check::<f32>,
        };
        catch_unwind(|| drop(check(&case))).is_err()
    };
    let failed = Vec::from_iter(wide_seeds().unwrap_or(narrow).filter(fails));
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

fn dense(rng: &mut StdRng, shape: &[usize]) -> Case {
    let kinds = [Forward, Inverse, RealForward, RealInverse];
    Case {
        in_place: rng.random(),
        scale: if rng.random_ratio(1, 6) { -0.5 } else { 1.0 },
        ..Case::new(*kinds.choose(rng).unwrap(), shape).batch(rng.random_range(1..=3))
    }
}

fn random_shape(rng: &mut StdRng) -> Vec<usize> {
    let pool = match wide_seeds() {
        Some(_) => [SMOOTH, ROUGH, ROUGH, LONG].concat(),
        None => SMOOTH[..3].to_vec(),
    };
    let axes = rng.random_range(1..=3);
    loop {
        let shape = Vec::from_iter((0..axes).map(|_| *pool.choose(rng).unwrap()));
        if shape.iter().product::<usize>() <= MOST_ELEMENTS / 3 {
            return shape;
        }
    }
}

/// Strides that nest the axes of `counts` in `order`, innermost first, with random gaps.
fn nest(rng: &mut StdRng, counts: &[usize], order: &[usize]) -> Vec<usize> {
    let (mut strides, mut span) = (vec![0; counts.len()], 1);
    for &axis in order {
        strides[axis] = span + rng.random_range(0..6usize).saturating_sub(2);
        span = strides[axis] * counts[axis];
    }
    strides
}

fn with_random_strides(rng: &mut StdRng, case: Case) -> Case {
    let whole = [&[case.batch], &case.shape[..]].concat();
    let (mut half, last) = (whole.clone(), case.shape.len());
    half[last] = half[last] / 2 + 1;
    let mut side = |counts: &[usize]| {
        let mut order = Vec::from_iter((0..counts.len()).rev());
        if rng.random() {
            order.shuffle(rng);
        }
        nest(rng, counts, &order)
    };
    let (input, output) = match (case.kind, case.in_place) {
        (Forward | Inverse, false) => (side(&whole), side(&whole)),
        (RealForward, false) => (side(&whole), side(&half)),
        (RealInverse, false) => (side(&half), side(&whole)),
        (Forward | Inverse, true) => {
            let both = side(&whole);
            (both.clone(), both)
        }
        (kind, true) => {
            // Whole rows of the spectrum are placed, with the real numbers at their starts.
            let mut complex = side(&half[..last]);
            let row = half[last] + rng.random_range(0..3);
            complex.iter_mut().for_each(|stride| *stride *= row);
            let mut real = Vec::from_iter(complex.iter().map(|stride| 2 * stride));
            complex.push(1);
            real.push(1);
            match kind {
                RealForward => (real, complex),
                _ => (complex, real),
            }
        }
    };
    let mut case = case.strides(&input, &output);
    match rng.random_range(0..4) {
        0 if !case.in_place => case.input = None,
        1 if !case.in_place => case.output = None,
        _ => {}
    }
    case
}

#[test]
fn dense_layouts() {
    sweep(0..3, |rng| {
        let shape = random_shape(rng);
        dense(rng, &shape)
    });
}

/// A seed gives the shape that it gives `dense_layouts`, so the two share their kernels.
#[test]
fn strided_layouts() {
    sweep(0..12, |rng| {
        let shape = random_shape(rng);
        let case = dense(rng, &shape);
        with_random_strides(rng, case)
    });
}

/// The strided layouts that rocFFT is given as they are.
#[test]
fn strided_short_rows() {
    let lengths: &[usize] = match wide_seeds() {
        Some(_) => &[4, 2, 15, 64, 210, 1024, 1, 1001, 4096],
        None => &[4],
    };
    sweep(0..12, |rng| {
        let length = *lengths.choose(rng).unwrap();
        let case = dense(rng, &[length]).batch(rng.random_range(1..=9));
        with_random_strides(rng, case)
    });
}
