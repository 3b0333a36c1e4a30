//! A library may be loaded on one thread whatever another does.

use std::thread;
use std::time::Duration;

use rocm::prelude::*;

/// Without its cache, the compiler is still at work when the load begins.
#[test]
fn a_load_does_not_deadlock_with_the_first_use_of_the_null_stream() {
    testkit::isolated(&[("AMD_COMGR_CACHE", "0")], || {
        let stream = HipContext::new(0).unwrap().default_stream();
        let loader = thread::spawn(|| {
            thread::sleep(Duration::from_millis(20));
            rocm::rocblas::sys::library().map(drop)
        });
        let zeros = stream.alloc_zeros::<f32>(100).unwrap();
        assert_eq!(stream.clone_dtoh(&zeros).unwrap(), [0.0; 100]);
        loader.join().unwrap().unwrap();
    })
    .assert_success();
}
