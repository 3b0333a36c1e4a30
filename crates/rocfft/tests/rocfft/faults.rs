//! Problems that rocFFT alone gets wrong, crashes on, or refuses.

use std::thread;

use hip::Complex32;
use rocfft::{FftDirection, FftPlan, FftProblem};

use crate::case::Case;
use crate::case::Kind::{Forward, Inverse, RealForward, RealInverse};

/// Checks `cases` in turn, in a process that has made no other plan.
fn check_in_turn(cases: &[Case], keep_plans: bool) {
    let outcome = testkit::isolated(&[], || {
        let plans = cases.iter().map(Case::check::<f32>);
        let _alive = Vec::from_iter(plans.filter(|_| keep_plans));
    });
    outcome.assert_success();
}

#[test]
fn a_real_plan_beside_a_complex_one() {
    let cases = [
        Case::new(Forward, &[8, 8]),
        Case::new(RealForward, &[8, 16]),
        Case::new(RealInverse, &[8, 16]),
    ];
    check_in_turn(&cases, true);
}

#[test]
fn a_real_plan_after_a_complex_one_was_dropped() {
    let cases = [
        Case::new(Forward, &[16, 16]),
        Case::new(RealForward, &[16, 32]),
    ];
    check_in_turn(&cases, false);
}

fn real_plans_and_then_a_complex_one() -> [Case; 3] {
    [
        Case::new(RealForward, &[8, 8]),
        Case::new(RealInverse, &[4, 16]),
        Case::new(Forward, &[8, 4]),
    ]
}

#[test]
fn a_complex_plan_beside_real_ones() {
    check_in_turn(&real_plans_and_then_a_complex_one(), true);
}

#[test]
fn a_complex_plan_after_real_ones_were_dropped() {
    check_in_turn(&real_plans_and_then_a_complex_one(), false);
}

#[test]
fn small_real_planes_in_any_layout() {
    for kind in [RealForward, RealInverse] {
        let case = Case::new(kind, &[3, 8, 16]).batch(2).scale(0.5);
        case.check::<f32>();
        case.clone().in_place().check::<f32>();
        case.strides(&[1, 2, 7, 61], &[1000, 300, 35, 2])
            .check::<f32>();
    }
}

#[test]
fn interleaved_transforms_of_a_large_prime_length() {
    Case::new(Forward, &[4099])
        .batch(2)
        .strides(&[1, 2], &[1, 2])
        .check::<f32>();
}

#[test]
fn a_large_prime_length_with_gaps_between_its_outputs() {
    Case::new(Forward, &[4099])
        .batch(2)
        .strides(&[4099, 1], &[20_000, 1])
        .check::<f32>();
}

#[test]
fn a_large_prime_length_keeps_the_precision_of_f64() {
    Case::new(Inverse, &[4099]).batch(2).check::<f64>();
}

#[test]
fn a_large_prime_length_with_a_scale() {
    Case::new(RealInverse, &[2 * 4099])
        .scale(0.25)
        .check::<f32>();
}

#[test]
fn a_transposed_real_input_stays_inside_its_output() {
    let case = Case {
        input: Some(vec![0, 46, 276, 1]),
        ..Case::new(RealForward, &[6, 12, 46])
    };
    case.check::<f32>();
}

#[test]
fn a_batch_of_padded_real_volumes() {
    Case::new(RealForward, &[3, 4, 74])
        .batch(2)
        .strides(&[2000, 500, 80, 1], &[1000, 250, 50, 1])
        .check::<f32>();
}

#[test]
fn a_batch_with_gaps_in_place() {
    Case::new(Forward, &[81, 74])
        .batch(2)
        .in_place()
        .strides(&[6000, 74, 1], &[6000, 74, 1])
        .check::<f32>();
}

#[test]
fn a_padded_volume_in_place() {
    Case::new(Forward, &[19, 16, 16])
        .in_place()
        .strides(&[0, 342, 18, 1], &[0, 342, 18, 1])
        .check::<f32>();
}

#[test]
fn even_real_rows_an_odd_distance_apart() {
    for (shape, real, complex) in [
        ([1, 4], [5, 0, 1], [3, 0, 1]),
        ([3, 4], [16, 5, 1], [9, 3, 1]),
    ] {
        let case = |kind| Case::new(kind, &shape).batch(2);
        case(RealForward).strides(&real, &complex).check::<f32>();
        case(RealInverse).strides(&complex, &real).check::<f32>();
    }
}

#[test]
fn sides_that_do_not_coincide_in_place() {
    let case = |kind, shape: &[usize]| Case::new(kind, shape).batch(2).in_place();
    case(Forward, &[3, 4])
        .strides(&[12, 4, 1], &[12, 1, 3])
        .check::<f32>();
    case(Forward, &[4]).strides(&[4, 1], &[1, 2]).check::<f32>();
    case(RealForward, &[8])
        .strides(&[8, 1], &[5, 1])
        .check::<f32>();
    case(RealInverse, &[8])
        .strides(&[11, 2], &[9, 1])
        .check::<f32>();
}

/// The allocator's cache would hide the reads.
#[test]
fn dense_data_that_ends_inside_a_tile() {
    let outcome = testkit::isolated(&[("ROCM_RS_NO_CACHE", "1")], || {
        Case::new(Forward, &[4913]).check::<f32>();
        Case::new(Forward, &[14, 192, 12]).check::<f32>();
    });
    outcome.assert_success();
}

/// Before ROCm 10.0, rocFFT's planner shares a table between threads without a lock.
#[test]
fn threads_make_and_drop_plans_at_once() {
    let _turn = crate::turn();
    let work = || {
        let stream = crate::stream();
        for length in [4, 64].repeat(10) {
            let problem = FftProblem::new([length]);
            let plan = FftPlan::complex(&problem, FftDirection::Forward, stream.clone()).unwrap();
            let mut ones = stream.clone_htod(&vec![Complex32::ONE; length]).unwrap();
            let mut spectrum = stream.alloc_zeros(length).unwrap();
            plan.run(&mut ones, &mut spectrum).unwrap();
            drop(plan);
            assert_eq!(stream.clone_dtoh(&spectrum).unwrap()[0].re, length as f32);
            stream.context().synchronize().unwrap();
        }
    };
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(work))));
}

/// The value 2 asks for rocFFT's default, under which a helper process compiles some of the kernels.
/// In an unpacked SDK that process cannot start.
#[test]
fn plans_are_made_whether_or_not_the_compiler_process_starts() {
    let variables = [
        ("ROCFFT_RTC_PROCESS", "2"),
        ("ROCFFT_RTC_CACHE_READ_DISABLE", "1"),
    ];
    let outcome = testkit::isolated(&variables, || {
        Case::new(RealForward, &[31]).batch(2).check::<f32>();
    });
    outcome.assert_success();
}
