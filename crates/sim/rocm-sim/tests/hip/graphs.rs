//! Graphs, whose branches HIP spreads over queues of its own.

use std::ptr::null_mut;

use hip_sys::{hipGraphExec_t, hipStream_t, hipStreamCaptureMode};
use testkit::isolated;

use crate::support::*;

const LEN: usize = 300;
const BRANCHES: usize = 5;

fn wait(waiter: hipStream_t, other: hipStream_t) {
    let event = get!(hipEventCreate());
    hip!(hipEventRecord(event, other));
    hip!(hipStreamWaitEvent(waiter, event, 0));
}

/// Adds 1 to `input`; branch `b` copies it and adds `b`; the joined stream adds 1 to all copies.
fn capture(stream: hipStream_t, input: Address, output: Address) -> hipGraphExec_t {
    let kernels = Kernels::load();
    let branches = [(); BRANCHES].map(|()| new_stream());
    let mode = hipStreamCaptureMode::hipStreamCaptureModeThreadLocal;
    hip!(hipStreamBeginCapture(stream, mode));
    kernels.increment(stream, input, LEN);
    for (index, branch) in branches.into_iter().enumerate() {
        let copy = output.wrapping_byte_add(index * LEN * 4);
        wait(branch, stream);
        hip!(hipMemcpyAsync(copy, input, LEN * 4, ANY_DIRECTION, branch));
        (0..index).for_each(|_| kernels.increment(branch, copy, LEN));
    }
    branches.into_iter().for_each(|branch| wait(stream, branch));
    kernels.increment(stream, output, BRANCHES * LEN);
    let mut graph = null_mut();
    hip!(hipStreamEndCapture(stream, &mut graph));
    get!(hipGraphInstantiate(graph, null_mut(), null_mut(), 0))
}

#[test]
fn branches_fork_and_join_in_order_under_random_delays() {
    isolated(&[("ROCM_SIM_DELAY_SEED", "7")], || {
        let (stream, words) = (new_stream(), random_words(LEN));
        let (input, output) = (upload(&words), upload(&[0; BRANCHES * LEN]));
        let graph = capture(stream, input, output);
        for round in 1..=20 {
            (0..3).for_each(|_| hip!(hipGraphLaunch(graph, stream)));
            hip!(hipStreamSynchronize(stream));
            let branch = |b| words.iter().map(move |word| word + 3 * round + b + 1);
            let expected = Vec::from_iter((0..BRANCHES as u32).flat_map(branch));
            assert!(download(output, BRANCHES * LEN) == expected, "{round}");
        }
        // Not destroyed: HIP may do that on its callback thread, and crash as the process exits.
    })
    .assert_success();
}
