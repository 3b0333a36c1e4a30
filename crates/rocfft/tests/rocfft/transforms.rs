//! Every kind of plan against `rustfft`. Each new length costs a compilation, so they are few.

use hip::{HipContext, f16};

use crate::case::Case;
use crate::case::Kind::{Forward, Inverse, RealForward, RealInverse};

#[test]
fn powers_of_two() {
    Case::new(Forward, &[64]).check::<f32>();
    Case::new(Inverse, &[64])
        .batch(5)
        .in_place()
        .scale(1.0 / 64.0)
        .check::<f64>();
    Case::new(Forward, &[64]).batch(2).check::<f16>();
}

#[test]
fn mixed_lengths() {
    Case::new(Inverse, &[2 * 3 * 5 * 7]).batch(3).check::<f32>();
    Case::new(RealForward, &[2 * 2 * 3 * 5])
        .batch(3)
        .scale(-0.5)
        .check::<f64>();
    Case::new(RealInverse, &[3 * 5]).batch(2).check::<f32>();
}

#[test]
fn prime_lengths() {
    Case::new(Forward, &[13]).in_place().check::<f32>();
    Case::new(Forward, &[31]).batch(2).check::<f64>();
    Case::new(RealForward, &[31]).batch(2).check::<f32>();
}

#[test]
fn a_length_that_takes_several_kernels() {
    Case::new(Forward, &[8192])
        .batch(2)
        .in_place()
        .check::<f32>();
}

#[test]
fn two_and_three_axes() {
    Case::new(Forward, &[3, 4]).batch(2).check::<f32>();
    Case::new(Inverse, &[3, 4, 5]).in_place().check::<f32>();
    Case::new(RealForward, &[3, 8]).batch(2).check::<f32>();
    Case::new(RealInverse, &[3, 4, 5]).check::<f32>();
}

#[test]
fn real_transforms_in_place() {
    Case::new(RealForward, &[8])
        .batch(3)
        .in_place()
        .check::<f32>();
    Case::new(RealInverse, &[8])
        .batch(3)
        .in_place()
        .check::<f32>();
    Case::new(RealForward, &[3, 5])
        .batch(2)
        .in_place()
        .check::<f32>();
    Case::new(RealInverse, &[3, 5])
        .batch(2)
        .in_place()
        .strides(&[17, 4, 1], &[34, 8, 1])
        .check::<f32>();
}

#[test]
fn strides() {
    // Interleaved transforms, into ones with gaps.
    Case::new(Forward, &[4])
        .batch(3)
        .strides(&[1, 3], &[11, 2])
        .check::<f32>();
    Case::new(Forward, &[4])
        .batch(3)
        .in_place()
        .strides(&[1, 5], &[1, 5])
        .check::<f32>();
    // Transposed on the way.
    Case::new(Forward, &[3, 4])
        .batch(2)
        .strides(&[20, 5, 1], &[12, 1, 3])
        .check::<f32>();
    Case::new(RealForward, &[8])
        .batch(3)
        .strides(&[9, 1], &[1, 3])
        .check::<f32>();
    Case::new(RealInverse, &[8])
        .batch(3)
        .strides(&[11, 2], &[1, 3])
        .check::<f32>();
}

#[test]
fn axes_of_one_element_may_have_any_stride() {
    const ANY: usize = usize::MAX;
    Case::new(Forward, &[1, 64, 1])
        .strides(&[ANY, 0, 1, ANY], &[0, ANY, 1, 0])
        .check::<f32>();
    Case::new(Forward, &[1]).batch(2).check::<f32>();
    Case::new(RealForward, &[3, 1]).check::<f32>();
}

#[testkit::needs(two_gpus)]
#[test]
fn every_device_has_its_own_plans() {
    for ordinal in [0, 1] {
        let stream = HipContext::new(ordinal).unwrap().new_stream().unwrap();
        Case::new(Forward, &[31]).batch(2).check_on::<f64>(stream);
    }
}
