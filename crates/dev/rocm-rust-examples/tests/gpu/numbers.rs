//! Atomics and floats.

use hip::{LaunchConfig, bf16, f16};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use test_kernels::functions;
use test_kernels::numbers::FUNCTIONS;

use crate::setup::open;

/// The first functions are rounded correctly.
const EXACT: usize = 7;

#[test]
fn atomics_lose_no_update() {
    let (kernels, stream) = open();
    let mut signed = stream.alloc_zeros::<i32>(5).unwrap();
    let mut wide = stream.clone_htod(&[0, 0, 0, u64::MAX]).unwrap();
    let (mut singles, mut doubles) = (
        stream.alloc_zeros(3).unwrap(),
        stream.alloc_zeros(1).unwrap(),
    );
    let grid = LaunchConfig::new(3, 70);
    (kernels.atomics(
        &stream,
        grid,
        &mut signed,
        &mut wide,
        &mut singles,
        &mut doubles,
    ))
    .unwrap();

    assert_eq!(
        stream.clone_dtoh(&signed).unwrap(),
        [-159, 50, -209 * 105, 209, 1]
    );
    let xor = (0..210).fold(0, |all, i| all ^ (i * 0x1_0000_0001));
    assert_eq!(
        stream.clone_dtoh(&wide).unwrap(),
        [210 << 31, (1 << 40) - 1, xor, u64::MAX << 40]
    );
    assert_eq!(stream.clone_dtoh(&singles).unwrap(), [105.0, 209.0, 420.0]);
    assert_eq!(stream.clone_dtoh(&doubles).unwrap(), [52.5]);
}

/// Special values, ties, and random ones of several magnitudes.
fn inputs(seed: u64) -> Vec<f32> {
    let mut random = StdRng::seed_from_u64(seed);
    let special = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        2.5,
        -3.5,
        1e-40,
        1e12,
        -100.0,
        88.0,
        f32::INFINITY,
        f32::NAN,
    ];
    let others = (0..180).map(|i| random.random_range(-1.0..1.0) * [1e-4, 1.0, 30.0][i % 3]);
    special.into_iter().chain(others).collect()
}

/// Checks that `found` is within `steps` of its type's rounding steps, whose smallest is `tiny`.
fn compare(found: f64, expected: f64, steps: f64, [epsilon, tiny]: [f64; 2]) -> bool {
    let allowed = steps * (epsilon * expected.abs()).max(tiny);
    found == expected
        || (found.is_nan() && expected.is_nan())
        || (expected.is_finite() && (found - expected).abs() <= allowed)
}

#[test]
fn the_float_functions_match_the_hosts() {
    let (kernels, stream) = open();
    let (xs, ys) = (inputs(1), Vec::from_iter(inputs(2).into_iter().rev()));
    let grid = LaunchConfig::new(1, xs.len() as u32);
    let mut singles = stream.alloc_zeros::<[f32; FUNCTIONS]>(xs.len()).unwrap();
    let [x, y] = [&xs, &ys].map(|it| stream.clone_htod(it).unwrap());
    kernels
        .singles(&stream, grid, &x, &y, &mut singles)
        .unwrap();
    let [xs, ys] = [xs, ys].map(|it| Vec::from_iter(it.into_iter().map(f64::from)));
    let mut doubles = stream.alloc_zeros::<[f64; FUNCTIONS]>(xs.len()).unwrap();
    let [x, y] = [&xs, &ys].map(|it| stream.clone_htod(it).unwrap());
    kernels
        .doubles(&stream, grid, &x, &y, &mut doubles)
        .unwrap();

    let (singles, doubles) = (
        stream.clone_dtoh(&singles).unwrap(),
        stream.clone_dtoh(&doubles).unwrap(),
    );
    let mut wrong = Vec::new();
    for (i, (&x, &y)) in xs.iter().zip(&ys).enumerate() {
        for (function, expected) in functions!(x, y, libm::erf, libm::erfc)
            .into_iter()
            .enumerate()
        {
            let steps = if function < EXACT { 0.0 } else { 4.0 };
            let (single, double) = (f64::from(singles[i][function]), doubles[i][function]);
            let is_right = compare(double, expected, steps, [f64::EPSILON, 5e-324])
                && compare(
                    single,
                    f64::from(expected as f32),
                    steps,
                    [f32::EPSILON.into(), 1.5e-45],
                );
            wrong.extend((!is_right).then_some((function, x, y, expected, single, double)));
        }
    }
    assert_eq!(wrong, []);
}

#[test]
fn wide_divisions_and_remainders_are_exact() {
    let (kernels, stream) = open();
    let (xs, ys) = ([1 << 70 | 3, u128::MAX, 5], [0.1, 1e30, -7.25]);
    let (x, y) = (
        stream.clone_htod(&xs).unwrap(),
        stream.clone_htod(&ys).unwrap(),
    );
    let mut results = stream.alloc_zeros(3).unwrap();
    (kernels.fmod(&stream, LaunchConfig::new(1, 3), &x, &y, &mut results)).unwrap();
    let expected = [0, 1, 2].map(|i| {
        [
            xs[i] / xs[0],
            (ys[i] % ys[0]).to_bits().into(),
            (xs[i] as f64).to_bits().into(),
        ]
    });
    assert_eq!(stream.clone_dtoh(&results).unwrap(), expected);
}

#[test]
fn every_half_is_scaled_as_on_the_host() {
    let (kernels, stream) = open();
    let (scale, bits) = (f16::from_f32(1.3), || 0..=u16::MAX);
    let x = stream
        .clone_htod(&Vec::from_iter(bits().map(f16::from_bits)))
        .unwrap();
    let mut z = stream
        .clone_htod(&Vec::from_iter(bits().map(bf16::from_bits)))
        .unwrap();
    let mut y = stream.alloc_zeros(x.len()).unwrap();
    (kernels.halves(
        &stream,
        LaunchConfig::new(4, 256),
        scale,
        &x,
        &mut y,
        &mut z,
    ))
    .unwrap();

    let results = stream
        .clone_dtoh(&y)
        .unwrap()
        .into_iter()
        .zip(stream.clone_dtoh(&z).unwrap());
    for (bits, (y, z)) in bits().zip(results) {
        let expected = f16::from_f32(f16::from_bits(bits).to_f32() * scale.to_f32());
        assert!(
            compare(y.into(), expected.into(), 0.0, [0.0; 2]),
            "{bits:#x}"
        );
        let expected = bf16::from_f32(bf16::from_bits(bits).to_f32() * scale.to_f32());
        assert!(
            compare(z.into(), expected.into(), 0.0, [0.0; 2]),
            "{bits:#x}"
        );
    }
}
