//! Bad arguments are refused, and cost nothing.

use hip::{Complex32, HipContext};
use rocfft::{Error, FftDirection::Forward, FftPlan, FftProblem};

use crate::{stream, turn};

#[track_caller]
fn assert_refused<T>(outcome: rocfft::Result<T>, message: &str) {
    let error = outcome.err().expect("it was accepted").to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn problems_are_checked() {
    let complex = |problem| FftPlan::<Complex32, _>::complex(&problem, Forward, stream());
    let matrix = || FftProblem::new([3, 4]).batched(2);
    assert_refused(complex(FftProblem::new([])), "one to three axes, not 0");
    assert_refused(complex(FftProblem::new([2; 4])), "one to three axes, not 4");
    assert_refused(complex(FftProblem::new([4, 0]).normalized()), "has none");
    assert_refused(complex(matrix().batched(0)), "has none");
    assert_refused(complex(matrix().with_scale(f64::NAN)), "must be finite");
    assert_refused(
        complex(matrix().with_input_strides([1], 12)),
        "needs 2 strides",
    );
    assert_refused(
        complex(matrix().with_output_strides([4, 1, 1], 12)),
        "needs 2 strides",
    );

    for (strides, distance) in [([3, 1], 12), ([4, 0], 12), ([4, 1], 11), ([4, 1], 0)] {
        assert_refused(
            complex(matrix().with_input_strides(strides, distance)),
            "input is written",
        );
        assert_refused(
            complex(matrix().with_output_strides(strides, distance)),
            "output is written",
        );
    }
    for huge in [
        FftProblem::new([usize::MAX]),
        FftProblem::new([1 << 22; 3]),
        FftProblem::new([1 << 32]).batched(1 << 32),
        matrix().with_input_strides([usize::MAX / 2, 1], 4),
    ] {
        assert_refused(
            FftPlan::<f64, _>::real_forward_in_place(&huge, stream()),
            "overflow",
        );
        assert!(matches!(
            complex(huge),
            Err(Error::Hip(hip::Error::ExtentOverflow { .. }))
        ));
    }
    assert_refused(complex(FftProblem::new([1 << 50])), "the device has");
}

#[test]
fn a_plan_that_rocfft_does_only_part_of_has_no_raw_plan() {
    let _turn = turn();
    let padded = FftProblem::new([3, 4]).with_input_strides([5, 1], 0);
    let plan = FftPlan::<Complex32, _>::complex(&padded, Forward, stream()).unwrap();
    assert!(plan.handle().is_null());
    assert_refused(plan.lock(), "has no raw plan");
}

#[testkit::needs(two_gpus)]
#[test]
fn buffers_are_checked() {
    let _turn = turn();
    let (stream, far) = (stream(), HipContext::new(1).unwrap().new_stream().unwrap());
    let problem = FftProblem::new([8]).batched(3);
    let plan = FftPlan::real_forward(&problem, stream.clone()).unwrap();
    let (mut reals, mut spectra) = (
        stream.clone_htod(&[1f32; 30]).unwrap(),
        stream.alloc_zeros(15).unwrap(),
    );

    let short = "input holds 23 elements, but 24 are needed";
    assert_refused(plan.run(&mut reals.slice_mut(..23), &mut spectra), short);
    assert_refused(
        plan.run_keeping_input(&reals.slice(..23), &mut spectra),
        short,
    );
    assert_refused(
        plan.run(&mut reals, &mut spectra.slice_mut(1..)),
        "output holds 14",
    );
    assert_refused(
        plan.run(&mut reals, &mut far.alloc_zeros(15).unwrap()),
        "device 0 cannot use",
    );

    let plan = FftPlan::real_forward_in_place(&problem, stream.clone()).unwrap();
    assert_refused(
        plan.run_in_place(&mut reals.slice_mut(1..)),
        "holds 29 elements, but 30",
    );
    assert_eq!(stream.clone_dtoh(&reals).unwrap(), [1.0; 30]);
}

#[testkit::needs(set_memory)]
#[test]
fn running_out_of_memory_is_an_error() {
    let outcome = testkit::isolated(
        &[("ROCM_SIM_MEMORY", "64M"), ("ROCM_RS_NO_CACHE", "1")],
        || {
            let stream = stream();
            let plan = || {
                FftPlan::<f32, _>::real_forward(&FftProblem::new([31]).batched(2), stream.clone())
            };
            let mut ballast = Vec::new();
            for bytes in [1 << 30, 1 << 20, 1 << 12] {
                ballast.extend(std::iter::from_fn(|| {
                    // SAFETY: it is never read.
                    unsafe { stream.alloc::<u8>(bytes) }.ok()
                }));
            }
            let _last = testkit::take_last_memory();
            let refused = plan();
            assert!(
                matches!(refused, Err(Error::OutOfMemory { .. })),
                "{refused:?}"
            );
            drop(ballast);
            stream.context().synchronize().unwrap();
            plan().unwrap();
        },
    );
    outcome.assert_success();
}
