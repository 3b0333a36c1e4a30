//! The end of the process.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use rocfft::{FftPlan, FftProblem};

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
