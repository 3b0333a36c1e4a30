//! The ends of each distribution's range, and of its parameters'.

use std::collections::HashSet;

use hip::f16;
use rocrand::{Element, Engine, Float, GeneratorOptions, RocRand};

use crate::definitions::{assert_moments, sample};
use crate::{draw, stream};

/// The words of a Sobol sequence are known, and the engines share the conversion to floats.
#[test]
fn the_least_and_the_greatest_word_stay_in_the_uniform_range() {
    fn check<T: Element + Into<f64>>(engine: Engine) {
        let at = |offset| {
            let options = GeneratorOptions::new(engine).offset(offset);
            draw::<T>(&RocRand::with_options(options, stream()).unwrap(), 1)[0].into()
        };
        // The Gray code of the second offset is all ones.
        let (least, greatest): (f64, f64) = (at(0), at(0xaaaa_aaaa));
        assert!(least > 0.0 && least < 2e-5, "{least}");
        assert!(greatest > 1.0 - 1e-9 && greatest <= 1.0, "{greatest}");
    }
    for engine in [Engine::Sobol32, Engine::Sobol64] {
        check::<f16>(engine);
        check::<f32>(engine);
        check::<f64>(engine);
    }
}

/// Every fill of `sample` has the same standard normal numbers behind it.
fn check_normal<T: Float>(from: fn(f64) -> T, epsilon: f64, shapes: &[(f64, f64)]) {
    let normal = |mean, std_dev| sample(|rng, out| rng.fill_with_normal(out, mean, std_dev));
    let standard = normal(from(0.0), from(1.0));
    assert_moments(standard.iter().copied(), 0.0, 1.0);
    for &(mean, std_dev) in shapes {
        let (mean, std_dev) = (from(mean), from(std_dev));
        for (got, z) in normal(mean, std_dev).into_iter().zip(&standard) {
            let exact = z.mul_add(std_dev.into(), mean.into());
            let allowed = epsilon * exact.abs().max(std_dev.into());
            assert!(
                got == from(exact).into() || (got - exact).abs() <= allowed,
                "{mean:?} ± {std_dev:?}: {got}, not {exact}"
            );
        }
    }
}

/// In the last shape of each, the product overflows where the sum does not.
#[test]
fn normal_numbers_with_huge_and_tiny_deviations() {
    let shapes = [(33.3, 0.0), (1000.0, 1.0), (0.0, 1e-6), (-6e4, 4e4)];
    check_normal(f16::from_f64, f16::EPSILON.into(), &shapes);
    let shapes = [(33.3, 0.0), (1e4, 0.01), (0.0, 1e-40), (-3e38, 2e38)];
    check_normal(|x| x as f32, f32::EPSILON.into(), &shapes);
    let shapes = [(33.3, 0.0), (1e12, 0.01), (0.0, 1e-310), (-1.7e308, 1e308)];
    check_normal(|x| x, f64::EPSILON, &shapes);
}

#[test]
fn log_normal_numbers_overflow_and_vanish_where_they_should() {
    let standard = sample(|rng, out| rng.fill_with_normal(out, 0f32, 1.0));
    for (mean, std_dev) in [(0f32, 50f32), (85.0, 1e-3), (-80.0, 1.0), (2.0, 0.0)] {
        let numbers = sample(|rng, out| rng.fill_with_log_normal(out, mean, std_dev));
        for (got, z) in numbers.into_iter().zip(&standard) {
            let power = f64::from(mean) + f64::from(std_dev) * z;
            let exact = f64::from(power.exp() as f32);
            let allowed =
                f64::from(f32::EPSILON) * (2.0 + power.abs()) * exact.max(f32::MIN_POSITIVE.into());
            assert!(
                got == exact || (exact.is_finite() && (got - exact).abs() <= allowed),
                "{got}, not {exact}"
            );
        }
    }
}

#[test]
fn rare_poisson_events_happen_as_often_as_they_should() {
    let counts = sample(|rng, out| rng.fill_with_poisson(out, 0.005));
    let (events, expected) = (counts.iter().sum::<f64>(), 0.005 * counts.len() as f64);
    assert!(
        (events - expected).abs() < 4.0 * expected.sqrt(),
        "{events}"
    );
}

/// Ranks are often seeded with neighbouring numbers. rocRAND alone gives LFSR113 one sequence for these.
#[test]
fn neighbouring_seeds_give_different_sequences() {
    let first_words = |seed| {
        let options = GeneratorOptions::new(Engine::Lfsr113).seed(seed);
        draw::<u32>(&RocRand::with_options(options, stream()).unwrap(), 100)
    };
    let distinct = HashSet::<u32>::from_iter([first_words(2), first_words(3)].concat());
    assert_eq!(distinct.len(), 200);
}
