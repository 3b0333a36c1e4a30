//! What has nothing to do leaves the cores to what has. Load can only lower the measures here.

use std::thread;
use std::time::{Duration, Instant};

use hip_sys::hipStream_t;
use testkit::isolated;

use crate::support::*;

const PAUSE: Duration = Duration::from_millis(300);

/// How often the simulator's threads have been on a core, by the kernel's count.
fn context_switches() -> u64 {
    let ours = thread_statuses("rocm-sim");
    assert!(!ours.is_empty());
    let counts = ours.iter().flat_map(|status| status.lines());
    let counts = counts.filter_map(|line| line.split_once("ctxt_switches:"));
    counts
        .map(|(_, count)| count.trim().parse::<u64>().unwrap())
        .sum()
}

#[test]
fn idle_queues_sleep() {
    isolated(&[], || {
        assert_kernels_reach(get!(hipMalloc(400_000)), 100_000);
        let is_quiet = |_| {
            let before = context_switches();
            thread::sleep(Duration::from_millis(200));
            context_switches() == before
        };
        assert!((0..20).any(is_quiet));
    })
    .assert_success();
}

fn processor_time() -> Duration {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is writable.
    let status = unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    assert_eq!(status, 0);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Holds a stream up in a host callback, and checks that `wait` sleeps meanwhile.
fn assert_sleeps(variables: &[(&str, &str)], wait: impl Fn(&Kernels, hipStream_t, Address)) {
    extern "C" fn pause(_: Address) {
        thread::sleep(PAUSE);
    }
    isolated(variables, || {
        let (kernels, stream, word) = (Kernels::load(), new_stream(), upload(&[0]));
        // The first time compiles and allocates.
        wait(&kernels, stream, word);

        let (start, before) = (Instant::now(), processor_time());
        hip!(hipLaunchHostFunc(stream, Some(pause), Address::default()));
        wait(&kernels, stream, word);
        let used = processor_time() - before;
        assert!(start.elapsed() >= PAUSE);
        assert!(used < PAUSE / 5, "{used:?}");
    })
    .assert_success();
}

#[test]
fn waiting_for_a_stream_sleeps() {
    assert_sleeps(&[], |kernels, stream, word| {
        kernels.increment(stream, word, 1);
        hip!(hipStreamSynchronize(stream));
    });
}

#[test]
fn waiting_for_an_event_sleeps() {
    assert_sleeps(&[], |kernels, stream, word| {
        let event = get!(hipEventCreateWithFlags(hip_sys::hipEventDisableTiming));
        kernels.increment(stream, word, 1);
        hip!(hipEventRecord(event, stream));
        hip!(hipEventSynchronize(event));
    });
}

#[test]
fn a_stream_that_waits_for_another_sleeps() {
    assert_sleeps(&[], |kernels, stream, word| {
        let (other, event) = (new_stream(), get!(hipEventCreate()));
        hip!(hipEventRecord(event, stream));
        hip!(hipStreamWaitEvent(other, event, 0));
        kernels.increment(other, word, 1);
        hip!(hipDeviceSynchronize());
    });
}

#[test]
fn a_download_that_waits_sleeps() {
    assert_sleeps(&[], |_, stream, word| {
        let mut host = 1u32;
        let to = (&raw mut host).cast();
        hip!(hipMemcpyAsync(to, word, 4, ANY_DIRECTION, stream));
        hip!(hipStreamSynchronize(stream));
        assert_eq!(host, 0);
    });
}

#[test]
fn waiting_for_room_in_a_queue_sleeps() {
    assert_sleeps(&[("ROC_AQL_QUEUE_SIZE", "64")], |kernels, stream, word| {
        (0..100).for_each(|_| kernels.increment(stream, word, 1));
        hip!(hipStreamSynchronize(stream));
    });
}
