//! Which calls reach HIP, by its own log.

use crate::heap::{allocations_in, warm_launch};
use crate::support::*;

const MARKER: &str = "--- measured ---\n";

pub(super) fn measured(body: impl FnOnce()) {
    eprint!("{MARKER}");
    body();
    eprint!("{MARKER}");
}

/// The HIP functions called in each [`measured`] part of `body`.
#[track_caller]
fn calls_in(body: impl FnOnce()) -> Vec<Vec<String>> {
    calls_with(&[], body)
}

/// Like [`calls_in`], with these variables set.
#[track_caller]
pub(super) fn calls_with(variables: &[(&str, &str)], body: impl FnOnce()) -> Vec<Vec<String>> {
    let logging = [
        ("AMD_LOG_LEVEL", "3"),
        ("AMD_LOG_MASK", "1"),
        ("ROCM_RS_NO_CACHE", "0"),
    ];
    let outcome = testkit::isolated(&[&logging, variables].concat(), body);
    let parts = outcome
        .assert_success()
        .stderr
        .split(MARKER)
        .skip(1)
        .step_by(2);
    // A call is logged as `hipName ( arguments )`, and its result as `hipName: Returned …`.
    let name = |line: &str| {
        Some(line.split_once(" ( ")?.0.rsplit(' ').next()?.to_owned())
            .filter(|name| name.starts_with("hip"))
    };
    parts
        .map(|part| part.lines().filter_map(name).collect())
        .collect()
}

#[testkit::needs(amd)]
#[test]
fn a_warm_launch_makes_two_calls_and_no_heap_allocation() {
    let calls = calls_in(|| {
        let mut launch = warm_launch();
        measured(|| assert_eq!(allocations_in(&mut launch), 0));
    });
    assert_eq!(calls, [["hipSetDevice", "hipModuleLaunchKernel"]]);
}

#[testkit::needs(amd)]
#[test]
fn a_cached_allocation_and_any_drop_make_no_call() {
    let calls = calls_in(|| {
        let (stream, mixer) = (new_stream(), kernel(&device(0), "mix"));
        drop(stream.alloc_zeros::<u8>(1000).unwrap());
        // SAFETY: it is not read.
        measured(|| drop(unsafe { stream.alloc::<u8>(1000) }.unwrap()));
        let (mut x, pinned) = (
            stream.alloc_zeros::<u8>(1).unwrap(),
            device(0).alloc_pinned::<u8>(1).unwrap(),
        );
        let (graph, event) = (
            stream.capture(|| stream.memset_zeros(&mut x)).unwrap(),
            stream.record_event(None).unwrap(),
        );
        measured(|| drop((stream, mixer, x, pinned, graph, event)));
    });
    assert_eq!(calls, [[""; 0]; 2]);
}

#[testkit::needs(amd)]
#[test]
fn crossing_streams_waits_once_and_not_at_all_after_the_users_own_wait() {
    let calls = calls_in(|| {
        let ([producer, consumer], mixer) = warm_streams();
        let [mut x, mut y] = [(); 2].map(|()| consumer.alloc_zeros::<u32>(8).unwrap());
        producer.fill(&mut x, 1).unwrap();
        measured(|| (0..3).for_each(|_| mix(&consumer, &mixer, 0, &x, &mut y).unwrap()));
        producer.fill(&mut x, 2).unwrap();
        consumer
            .wait(&producer.record_event(None).unwrap())
            .unwrap();
        producer.alloc_zeros::<u8>(1).unwrap();
        measured(|| mix(&consumer, &mixer, 0, &x, &mut y).unwrap());
    });
    let count = |name| calls[0].iter().filter(|call| *call == name).count();
    assert_eq!(
        (count("hipEventRecord"), count("hipStreamWaitEvent")),
        (1, 1),
        "{calls:?}"
    );
    assert_eq!(calls[1], ["hipSetDevice", "hipModuleLaunchKernel"]);
}
