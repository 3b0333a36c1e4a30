//! Data that strains a transform's range or precision.

use hip::{Complex, f16};

use crate::case::Kind::{Forward, Inverse, RealForward, RealInverse};
use crate::case::{Case, Data, Real};

const fn noise(mean: f64, spread: f64) -> Data {
    Data::Noise { mean, spread }
}

/// One case for each way in which a transform is done. Other tests compile the same kernels.
fn routes() -> [Case; 5] {
    [
        Case::new(Forward, &[64]).batch(2),
        Case::new(RealForward, &[31]).batch(2),
        Case::new(RealForward, &[8, 16]).batch(2),
        Case::new(RealInverse, &[8, 16]).batch(2),
        Case::new(Forward, &[3, 4])
            .batch(2)
            .strides(&[20, 5, 1], &[12, 1, 3]),
    ]
}

fn check_data<T: Real>(cases: &[Case], data: &[Data]) {
    for case in cases {
        for &data in data {
            case.clone().data(data).check::<T>();
        }
    }
}

#[test]
fn means_constants_and_extreme_sizes() {
    let usual = [noise(1e4, 1.0), Data::Constant(33.3), Data::Constant(0.0)];
    check_data::<f32>(&routes(), &usual);
    check_data::<f32>(&routes(), &[noise(0.0, 1e34), noise(0.0, 1e-34)]);
    let doubles = [
        Case::new(Forward, &[31]).batch(2),
        Case::new(RealForward, &[8, 16]),
    ];
    let extremes = [noise(1e12, 1.0), noise(0.0, 1e300), noise(0.0, 1e-300)];
    check_data::<f64>(&doubles, &extremes);
}

#[test]
fn what_is_not_finite_spoils_its_own_transform_and_no_other() {
    for case in routes() {
        let each = case.len() / case.batch;
        for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            let mut signal = vec![Complex::new(0.0, 0.0); case.len()];
            signal[0].re = bad;
            for (index, z) in case.transform::<f32>(crate::stream(), &signal).1 {
                let is_finite = z.re.is_finite() && z.im.is_finite();
                let is_right = if index < each {
                    !is_finite
                } else {
                    z.l1_norm() == 0.0
                };
                assert!(is_right, "{case:?} of {bad}: element {index} is {z}");
            }
        }
    }
}

/// The results fit `f16`, though the sums before the scale do not.
#[test]
fn halves_are_scaled_before_they_overflow() {
    let case = Case::new(Inverse, &[64]).scale(1.0 / 64.0);
    case.data(noise(2000.0, 100.0)).check::<f16>();
}

/// rocFFT's convolution for such lengths passes through sums far larger than the result.
#[test]
fn halves_of_a_prime_length() {
    let case = Case::new(Forward, &[31]).batch(2);
    check_data::<f16>(&[case], &[noise(0.0, 1000.0), noise(0.0, 1e-3)]);
    Case::new(Forward, &[4099]).check::<f16>();
}

#[test]
fn a_scale_that_the_type_cannot_hold() {
    let case = || Case::new(Forward, &[64]).batch(2);
    case().scale(1e-50).data(noise(0.0, 1e30)).check::<f32>();
    case().scale(1e50).data(noise(0.0, 1e-30)).check::<f32>();
    case().scale(1e6).data(noise(0.0, 1e-3)).check::<f16>();
}

#[test]
fn one_very_long_axis() {
    Case::new(Forward, &[1 << 18]).check::<f32>();
}

/// A grid has at most 65,535 blocks along its second and third axes.
#[test]
fn a_very_long_batch() {
    Case::new(RealForward, &[3]).batch(70_000).check::<f32>();
    Case::new(Forward, &[2, 3]).batch(70_000).check::<f32>();
}
