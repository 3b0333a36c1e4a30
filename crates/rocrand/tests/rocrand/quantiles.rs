//! Numbers that are a function of one word each, against that function in `f64`.

use std::f64::consts::{PI, SQRT_2};
use std::ptr;

use hip::{HipSlice, Pod, f16};
use rocrand::{Element, Engine, Float, GeneratorOptions, Result, RocRand, result, sys};

use crate::{draw, stream};

const POINTS: usize = 600;
const SOBOL_ENGINES: [Engine; 4] = [
    Engine::Sobol32,
    Engine::Sobol64,
    Engine::ScrambledSobol32,
    Engine::ScrambledSobol64,
];

fn generator(engine: Engine) -> RocRand {
    let dimensions = if engine.is_quasi_random() { 3 } else { 1 };
    RocRand::with_options(
        GeneratorOptions::new(engine).dimensions(dimensions),
        stream(),
    )
    .unwrap()
}

/// The first numbers of `engine` that `fill` makes, each with the probability that its word stands for.
fn with_probabilities<T: Pod + Into<f64>>(
    engine: Engine,
    fill: impl FnOnce(&RocRand, &mut HipSlice<T>) -> Result<()>,
) -> Vec<(f64, f64)> {
    let rng = generator(engine);
    let mut buffer = rng.stream().alloc_zeros(POINTS).unwrap();
    fill(&rng, &mut buffer).unwrap();
    let numbers = rng.stream().clone_dtoh(&buffer).unwrap();
    let is_wide = size_of::<T>() == 8 && format!("{engine:?}").ends_with("Sobol64");
    let probabilities = match is_wide {
        true => Vec::from_iter(
            draw::<u64>(&generator(engine), POINTS)
                .into_iter()
                .map(|word| (word as f64 + 0.5) / 2f64.powi(64)),
        ),
        false => Vec::from_iter(
            draw::<u32>(&generator(engine), POINTS)
                .into_iter()
                .map(|word| (f64::from(word) + 0.5) / 2f64.powi(32)),
        ),
    };
    numbers
        .into_iter()
        .map(T::into)
        .zip(probabilities)
        .collect()
}

/// By Newton's method on the logarithm of the lower tail.
fn normal_quantile(p: f64) -> f64 {
    if p > 0.5 {
        return -normal_quantile(1.0 - p);
    }
    (0..60).fold(0.0, |z: f64, _| {
        let tail = libm::erfc(-z / SQRT_2) / 2.0;
        let density = (-z * z / 2.0).exp() / (2.0 * PI).sqrt();
        (z - (tail / p).ln() * tail / density).max(-12.0)
    })
}

fn check_normal<T: Float>(engine: Engine, mean: T, std_dev: T, epsilon: f64) {
    let exact = |p| mean.into() + std_dev.into() * normal_quantile(p);
    for (got, p) in with_probabilities(engine, |rng, out| rng.fill_with_normal(out, mean, std_dev))
    {
        let error = (got - exact(p)).abs() / exact(p).abs().max(1.0);
        assert!(
            error < 4.0 * epsilon,
            "{engine:?} at {p}: {got}, not {}",
            exact(p)
        );
    }
    for (got, p) in with_probabilities(engine, |rng, out| {
        rng.fill_with_log_normal(out, mean, std_dev)
    }) {
        let error = (got.ln() - exact(p)).abs() / exact(p).abs().max(1.0);
        assert!(
            error < 4.0 * epsilon,
            "{engine:?} at {p}: {got}, not exp {}",
            exact(p)
        );
    }
}

/// rocRAND alone is off by up to 0.2%, and takes the farthest `f32` numbers for the mean.
#[test]
fn normal_numbers_are_the_quantiles_of_their_words() {
    for engine in [Engine::Sobol32, Engine::ScrambledSobol64] {
        check_normal(engine, f16::ONE, f16::from_f32(0.5), f16::EPSILON.into());
        check_normal(engine, 1f32, 0.5, f32::EPSILON.into());
    }
    for engine in [Engine::Sobol32, Engine::Sobol64, Engine::Threefry2x32] {
        check_normal(engine, 1f64, 0.5, f64::EPSILON);
    }
}

/// The probability of at most each count, from the first count that it returns.
fn poisson_cdf(lambda: f64) -> (f64, Vec<f64>) {
    let reach = 9.0 * lambda.sqrt() + 30.0;
    let first = (lambda - reach).floor().max(0.0);
    let (mut weight, mut sums) = (1.0, vec![1.0]);
    for step in 1..(2.0 * reach) as usize {
        weight *= lambda / (first + step as f64);
        sums.push(sums[step - 1] + weight);
    }
    let total = sums[sums.len() - 1];
    (first, sums.into_iter().map(|sum| sum / total).collect())
}

/// rocRAND alone gives rounded normal numbers above 4000, and overruns its table just below.
#[test]
fn poisson_numbers_are_the_quantiles_of_their_words() {
    let large = [3994.46, 3999.75, 4000.01, 1e6, 4e9].map(|lambda| (Engine::Philox4x32, lambda));
    let small = [1e-300, 0.7, 90.0, 3993.9].map(|lambda| (Engine::ScrambledSobol32, lambda));
    for (engine, lambda) in [&large[..], &small, &[(Engine::Sobol64, 5000.5)]].concat() {
        let (first, cdf) = poisson_cdf(lambda);
        for (got, p) in with_probabilities(engine, |rng, out| rng.fill_with_poisson(out, lambda)) {
            let expected = first + cdf.partition_point(|&sum| sum < p) as f64;
            assert_eq!(got, expected, "{engine:?} with a mean of {lambda}, at {p}");
        }
    }
}

/// The first point of each dimension of a scrambled sequence, with its bits at the top.
fn scramble_constants(engine: Engine) -> [u64; 3] {
    let (mut narrow, mut wide) = (ptr::null(), ptr::null());
    // SAFETY: each function gives a static table with a constant for each of 20,000 dimensions.
    unsafe {
        result::check(
            "constants",
            sys::rocrand_get_scramble_constants32(&mut narrow),
        )
        .unwrap();
        result::check(
            "constants",
            sys::rocrand_get_scramble_constants64(&mut wide),
        )
        .unwrap();
        [0, 1, 2].map(|dimension| match engine {
            Engine::ScrambledSobol32 => u64::from(*narrow.add(dimension)) << 32,
            Engine::ScrambledSobol64 => *wide.add(dimension),
            _ => 0,
        })
    }
}

/// Before ROCm 10.2, rocRAND alone takes the constants from the wrong table.
#[test]
fn sobol_sequences_start_at_their_scramble_constants() {
    for engine in SOBOL_ENGINES {
        let constants = scramble_constants(engine);
        let first = draw::<u32>(&generator(engine), 3);
        assert_eq!(
            first,
            constants.map(|bits| (bits >> 32) as u32),
            "{engine:?}"
        );
    }
    let engine = Engine::ScrambledSobol64;
    assert_eq!(
        draw::<u64>(&generator(engine), 3),
        scramble_constants(engine)
    );
}

/// The constants only shift the sequence, so rocRAND's generator for the host has the rest right.
#[test]
fn scrambled_sequences_move_on_as_the_hosts_do() {
    for (engine, raw) in [
        (
            Engine::ScrambledSobol32,
            sys::rocrand_rng_type::ROCRAND_RNG_QUASI_SCRAMBLED_SOBOL32,
        ),
        (
            Engine::ScrambledSobol64,
            sys::rocrand_rng_type::ROCRAND_RNG_QUASI_SCRAMBLED_SOBOL64,
        ),
    ] {
        let (mut host, mut expected) = (ptr::null_mut(), vec![0u32; POINTS]);
        // SAFETY: the generator is created first, is this thread's alone, and writes `POINTS` words.
        unsafe {
            result::check(
                "create",
                sys::rocrand_create_generator_host_blocking(&mut host, raw),
            )
            .unwrap();
            result::set_dimensions(host, 3).unwrap();
            result::generate_u32(host, expected.as_mut_ptr(), POINTS).unwrap();
            result::destroy_generator(host).unwrap();
        }
        let moves = |words: &[u32]| {
            let dimensions = words.chunks(POINTS / 3);
            Vec::from_iter(dimensions.flat_map(|words| words.iter().map(|word| word ^ words[0])))
        };
        assert_eq!(
            moves(&draw(&generator(engine), POINTS)),
            moves(&expected),
            "{engine:?}"
        );
    }
}

#[test]
fn uniform_sobol_numbers_are_the_leading_bits_of_their_words() {
    fn check<T: Element + Into<f64>>(engine: Engine, expected: impl Fn(f64) -> f64, step: f64) {
        for (got, p) in with_probabilities::<T>(engine, |rng, out| rng.fill_with_uniform(out)) {
            assert!(
                (got - expected(p)).abs() <= step,
                "{engine:?} at {p}: {got}"
            );
        }
    }
    for engine in SOBOL_ENGINES {
        check::<u8>(engine, |p| (p * 256.0).floor(), 0.0);
        check::<u16>(engine, |p| (p * 65_536.0).floor(), 0.0);
        check::<f16>(engine, |p| p, f64::from(f16::EPSILON) / 2.0);
        check::<f32>(engine, |p| p, f64::from(f32::EPSILON) / 2.0);
        check::<f64>(engine, |p| p, 2f64.powi(-32));
    }
}
