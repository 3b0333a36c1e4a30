//! The child of a `fork`, which has none of HIP's threads.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use hip::{Error, HipContext};

use crate::support::*;

/// Runs `body` in a child, which must then leave through its exit handlers within a minute.
pub(crate) fn in_a_child(body: impl FnOnce()) {
    // SAFETY: the child runs only `body`, and ends without returning into the test harness.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: it takes no pointer. Its signal ends a child that hangs.
        unsafe { libc::alarm(60) };
        let passed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).is_ok();
        // SAFETY: this is the child's only thread.
        unsafe { libc::exit((!passed).into()) };
    }
    let mut status = -1;
    // SAFETY: the pointer is valid for one `int`.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    assert_eq!(status, 0, "the child's wait status");
}

#[test]
fn a_child_gets_errors_and_its_parent_goes_on() {
    alone(|| {
        let ([stream, busy], mixer) = warm_streams();
        let x = stream.clone_htod(&[1u32, 2]).unwrap();
        let mut y = stream.alloc_zeros::<u32>(2).unwrap();
        // Some children inherit locks that this thread holds.
        testkit::keep_busy(move || busy.alloc_zeros::<u8>(1)?.stream().synchronize());
        for _ in 0..20 {
            let dropped = (x.clone(), new_stream(), stream.record_event(None).unwrap());
            in_a_child(|| {
                assert_err!(stream.clone_dtoh(&x), Error::Forked);
                assert_err!(stream.alloc_zeros::<u8>(1), Error::Forked);
                assert_err!(mix(&stream, &mixer, 0, &x, &mut y), Error::Forked);
                assert_err!(stream.synchronize(), Error::Forked);
                assert_err!(stream.context().new_stream(), Error::Forked);
                assert_err!(HipContext::new(0), Error::Forked);
                assert_err!(hip::result::memory::malloc(1), Error::Forked);
                drop(dropped);
            });
        }
        mix(&stream, &mixer, 0, &x, &mut y).unwrap();
        assert_eq!(stream.clone_dtoh(&y).unwrap(), [1, 2]);
    });
}

/// As a server does that starts its workers first.
#[test]
fn a_child_may_start_hip_if_its_parent_has_not() {
    alone(|| {
        hip::version().unwrap();
        in_a_child(|| {
            let stream = new_stream();
            let x = stream.clone_htod(&[1, 2]).unwrap();
            assert_eq!(stream.clone_dtoh(&x).unwrap(), [1, 2]);
        });
    });
}

#[test]
fn a_child_may_compile() {
    alone(|| {
        let target = new_stream().context().target().clone();
        in_a_child(|| {
            let options = hiprtc::CompileOptions::new().cache(None);
            let code = options.compile(r#"extern "C" __global__ void k() {}"#, &target);
            let code = code.unwrap().into_output();
            assert!(code.code_object_for(&target).unwrap().kernel("k").is_some());
        });
    });
}
