//! The end of the process.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use rocfft::{FftPlan, FftProblem, result, sys};

#[test]
fn main_may_return_while_another_thread_plans() {
    const IS_CHILD: &str = "RETURN_WHILE_PLANNING";
    static HAS_STOPPED: AtomicBool = AtomicBool::new(false);
    /// Runs after the libraries' destructors, and leaves the thread time to trip over them.
    extern "C" fn linger() {
        while !HAS_STOPPED.load(SeqCst) {
            thread::sleep(Duration::from_millis(1));
        }
    }

    if std::env::var_os(IS_CHILD).is_none() {
        let mut child = testkit::command(testkit::current_exe());
        child.args(["--exact", "--nocapture", thread::current().name().unwrap()]);
        let outcome = testkit::run(child.env(IS_CHILD, "1").env("AMD_COMGR_CACHE", "0"));
        outcome.assert_success().assert_stderr("Some(Exiting)");
        return;
    }
    // SAFETY: the handler only waits.
    assert_eq!(unsafe { libc::atexit(linger) }, 0);
    let stream = crate::stream();
    let plan = move |len| FftPlan::<f32, _>::real_forward(&FftProblem::new([len]), stream.clone());
    plan(2).unwrap();
    thread::spawn(move || {
        eprintln!("{:?}", (3..64).cycle().find_map(|len| plan(len).err()));
        HAS_STOPPED.store(true, SeqCst);
    });
    thread::sleep(Duration::from_millis(100));
}

/// On a full device rocFFT gives up at the first of the plan's kernels, while the others are being
/// compiled. The safe constructors make room first, so it takes a raw call.
#[testkit::needs(set_memory)]
#[test]
fn main_may_return_after_planning_has_failed() {
    let variables = [
        ("ROCM_SIM_MEMORY", "64M"),
        ("AMD_COMGR_CACHE", "0"),
        ("ROCFFT_RTC_CACHE_READ_DISABLE", "1"),
    ];
    testkit::exits_cleanly(&variables, || {
        let stream = crate::stream();
        FftPlan::<f32, _>::real_forward(&FftProblem::new([2]), stream.clone()).unwrap();
        stream.context().synchronize().unwrap();
        std::mem::forget(testkit::take_last_memory());
        // SAFETY: the plan above has set rocFFT up, and a description may be null.
        let plan = unsafe {
            result::plan_create(
                sys::rocfft_result_placement::rocfft_placement_notinplace,
                sys::rocfft_transform_type::rocfft_transform_type_complex_forward,
                sys::rocfft_precision::rocfft_precision_single,
                &[2, 81, 625],
                1,
                std::ptr::null_mut(),
            )
        };
        assert!(plan.is_err());
    });
}
