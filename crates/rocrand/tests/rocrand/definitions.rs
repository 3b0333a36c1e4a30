//! The numbers against their definitions, with no help from rocRAND.

use hip::{HipContext, HipSlice, Pod, f16};
use rocrand::{Engine, Float, GeneratorOptions, Result, RocRand};

use crate::{draw, generator, stream};

/// Word `index` of Philox 4 × 32 with 10 rounds (Salmon et al., 2011).
fn philox(seed: u64, index: u64) -> u32 {
    let halves = |wide: u64| [wide as u32, (wide >> 32) as u32];
    let ([mut k0, mut k1], [low, high]) = (halves(seed), halves(index / 4));
    let mut x = [low, high, 0, 0];
    for _ in 0..10 {
        let [low0, high0] = halves(u64::from(x[0]) * 0xd251_1f53);
        let [low1, high1] = halves(u64::from(x[2]) * 0xcd9e_8d57);
        x = [high1 ^ x[1] ^ k0, low1, high0 ^ x[3] ^ k1, low0];
        (k0, k1) = (k0.wrapping_add(0x9e37_79b9), k1.wrapping_add(0xbb67_ae85));
    }
    x[(index % 4) as usize]
}

#[test]
fn the_seed_and_the_offset_select_words_of_philox() {
    let words =
        |seed, from: u64, len| Vec::from_iter((from..from + len).map(|at| philox(seed, at)));
    let rng = RocRand::new(u64::MAX - 5, stream()).unwrap();
    assert_eq!(draw::<u32>(&rng, 7), words(u64::MAX - 5, 0, 7));
    assert_eq!(draw::<u32>(&rng, 0), []);
    assert_eq!(draw::<u32>(&rng, 300_001), words(u64::MAX - 5, 7, 300_001));
    rng.set_offset(1 << 40 | 3).unwrap();
    assert_eq!(draw::<u32>(&rng, 9), words(u64::MAX - 5, 1 << 40 | 3, 9));
    rng.set_seed(8).unwrap();
    assert_eq!(draw::<u32>(&rng, 9), words(8, 1 << 40 | 3, 9));
    rng.set_offset(0).unwrap();
    assert_eq!(
        hip::bytemuck::cast_slice::<i64, u32>(&draw(&rng, 5)),
        words(8, 0, 10)
    );
}

#[test]
fn an_engine_with_state_on_the_device_starts_again() {
    let options = GeneratorOptions::new(Engine::Mrg31k3p).seed(1);
    let rng = RocRand::with_options(options, stream()).unwrap();
    let first = draw::<u32>(&rng, 20);
    rng.set_offset(13).unwrap();
    assert_eq!(draw::<u32>(&rng, 7), first[13..]);
    rng.set_seed(2).unwrap();
    assert_ne!(draw::<u32>(&rng, 7), first[13..]);
}

/// The first coordinate of a Sobol point is the Gray code of its number, reversed.
fn first_coordinates(points: std::ops::Range<u64>) -> Vec<u64> {
    points
        .map(|point| (point ^ point >> 1).reverse_bits())
        .collect()
}

#[test]
fn sobol_sequences_run_to_their_last_point_and_no_further() {
    const END: u64 = 1 << 32;
    let options = GeneratorOptions::new(Engine::Sobol64).dimensions(20_000);
    let widest = RocRand::with_options(options, stream()).unwrap();
    assert_eq!(draw::<u64>(&widest, 20_000), [0; 20_000]);

    let rng = generator(Engine::Sobol64);
    rng.set_offset(END - 700).unwrap();
    assert_eq!(
        draw::<u64>(&rng, 699),
        first_coordinates(END - 700..END - 1)
    );
    let mut two = rng.stream().alloc_zeros::<u64>(2).unwrap();
    assert!(
        rng.fill_with_uniform(&mut two)
            .unwrap_err()
            .to_string()
            .contains("2^32 points")
    );
    assert_eq!(draw::<u64>(&rng, 1), first_coordinates(END - 1..END));
    assert!(rng.set_offset(END + 1).is_err() && rng.set_offset(u64::MAX).is_err());
}

/// rocRAND alone would fault on the second.
#[testkit::needs(two_gpus)]
#[test]
fn a_sobol_engine_works_on_every_device() {
    let expected = Vec::from_iter(
        first_coordinates(0..100)
            .iter()
            .map(|wide| (wide >> 32) as u32),
    );
    for ordinal in [0, 1] {
        let stream = HipContext::new(ordinal).unwrap().new_stream().unwrap();
        let rng = RocRand::with_options(GeneratorOptions::new(Engine::Sobol32), stream).unwrap();
        assert_eq!(draw::<u32>(&rng, 100), expected);
    }
}

const SAMPLES: usize = 20_001;

/// Checks the mean and the variance of `samples`, to about five standard errors.
#[track_caller]
pub(crate) fn assert_moments(samples: impl Iterator<Item = f64> + Clone, mean: f64, variance: f64) {
    let n = samples.clone().count() as f64;
    let sample_mean = samples.clone().sum::<f64>() / n;
    let sample_variance = samples.map(|x| (x - sample_mean).powi(2)).sum::<f64>() / n;
    assert!(
        (sample_mean - mean).abs() < 5.0 * (variance / n).sqrt(),
        "the mean is {sample_mean}, not {mean}"
    );
    assert!(
        (sample_variance / variance - 1.0).abs() < 10.0 / n.sqrt(),
        "the variance is {sample_variance}"
    );
}

pub(crate) fn sample<T: Pod + Into<f64>>(
    fill: impl FnOnce(&RocRand, &mut HipSlice<T>) -> Result<()>,
) -> Vec<f64> {
    let rng = generator(Engine::Philox4x32);
    let mut buffer = rng.stream().alloc_zeros(SAMPLES).unwrap();
    fill(&rng, &mut buffer).unwrap();
    rng.stream()
        .clone_dtoh(&buffer)
        .unwrap()
        .into_iter()
        .map(T::into)
        .collect()
}

fn check_floats<T: Float>(mean: T, std_dev: T) {
    let uniform = sample::<T>(|rng, buffer| rng.fill_with_uniform(buffer));
    assert!(uniform.iter().all(|&x| x > 0.0 && x <= 1.0));
    assert_moments(uniform.into_iter(), 0.5, 1.0 / 12.0);
    let variance = std_dev.into().powi(2);
    let normal = sample(|rng, buffer| rng.fill_with_normal(buffer, mean, std_dev));
    assert_moments(normal.into_iter(), mean.into(), variance);
    let log_normal = sample(|rng, buffer| rng.fill_with_log_normal(buffer, mean, std_dev));
    assert_moments(log_normal.into_iter().map(f64::ln), mean.into(), variance);
}

#[test]
fn floats_have_their_moments() {
    check_floats(f16::from_f32(-1.5), f16::from_f32(0.25));
    check_floats(-1.5f32, 0.25);
    check_floats(-1.5f64, 0.25);
}

/// rocRAND alone would fault on the means just below 4000.
#[test]
fn poisson_numbers_have_their_moments() {
    for lambda in [
        0.7, 90.0, 3993.99, 3994.46, 3997.0, 3999.75, 4000.0, 4000.01, 4e9,
    ] {
        let counts = sample(|rng, buffer| rng.fill_with_poisson(buffer, lambda));
        assert_moments(counts.into_iter(), lambda, lambda);
    }
    let rare = sample(|rng, buffer| rng.fill_with_poisson(buffer, f64::MIN_POSITIVE));
    assert_eq!(rare, [0.0; SAMPLES]);
}
