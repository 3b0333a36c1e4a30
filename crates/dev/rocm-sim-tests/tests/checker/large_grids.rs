//! Grids that spread over the host's cores, which then claim workgroups in batches.

use hip::{HipContext, LaunchConfig};
use testkit::Outcome;

use crate::FAILURE;

const SIDE: u32 = 512;
const THREADS: u32 = 64;
const SOURCE: &str = r#"
// Each workgroup waits for the one before it, and counts on from there.
extern "C" __global__ void chain(unsigned *out, unsigned) {
    if (threadIdx.x != 0) return;
    volatile unsigned *counts = out;
    while (blockIdx.x > 0 && counts[blockIdx.x - 1] == 0) {}
    counts[blockIdx.x] = 1 + (blockIdx.x > 0 ? counts[blockIdx.x - 1] : 0);
}

// The first `count` workgroups wait until all of them have started.
extern "C" __global__ void meet(unsigned *out, unsigned count) {
    if (threadIdx.x != 0 || blockIdx.x >= count) return;
    atomicAdd(out, 1);
    while (*static_cast<volatile unsigned *>(out) < count) __builtin_amdgcn_s_sleep(1);
}

// The thread `astray` takes the place of the one a row before it.
extern "C" __global__ void transpose(unsigned *out, unsigned astray) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, place = i == astray ? i - SIDE : i;
    out[place % SIDE * SIDE + place / SIDE] = i + 1;
}"#;

/// Runs `kernel` with a thread for each element of a square of zeros, and has `judge` look at that.
fn checked(kernel: &str, argument: u32, judge: impl FnOnce(Vec<u32>)) -> Outcome {
    testkit::isolated(&[("ROCM_SIM_CHECK", "all")], || {
        let context = HipContext::new(0).unwrap();
        let options = hiprtc::CompileOptions::new().define("SIDE", SIDE);
        let code = options.compile(SOURCE, context.target()).unwrap();
        let function = context
            .load_module(code)
            .unwrap()
            .load_function(kernel)
            .unwrap();
        let stream = context.new_stream().unwrap();
        let mut out = stream.alloc_zeros::<u32>((SIDE * SIDE) as usize).unwrap();
        let mut launch = stream.launch_builder(&function);
        launch.arg(&mut out).arg(argument);
        // SAFETY: no thread goes beyond the square.
        unsafe { launch.launch(LaunchConfig::new(SIDE * SIDE / THREADS, THREADS)) }.unwrap();
        drop(launch);
        judge(stream.clone_dtoh(&out).unwrap());
    })
}

#[test]
fn each_workgroup_may_wait_for_the_one_before() {
    let counts = Vec::from_iter(1..=SIDE * SIDE / THREADS);
    checked("chain", 0, |found| assert!(found.starts_with(&counts))).assert_success();
}

/// They are more than one thread would hold, and lie in its first batch unless the host has many cores.
#[test]
fn a_batch_holds_back_no_workgroup_that_others_wait_for() {
    checked("meet", 300, |found| assert_eq!(found[0], 300)).assert_success();
}

#[test]
fn every_workgroup_of_a_transpose_runs_and_none_is_reported() {
    let expected = (0..SIDE * SIDE).map(|i| i % SIDE * SIDE + i / SIDE + 1);
    checked("transpose", u32::MAX, |found| assert!(expected.eq(found))).assert_success();
}

/// The word is the first to be written in its line, which is not the first of its page.
#[test]
fn one_word_of_a_transpose_that_is_written_twice_is_reported() {
    let outcome = checked("transpose", 97 * SIDE + 300, drop);
    outcome.assert_stderr("rocm-sim: race on global memory in kernel `transpose`");
    assert_eq!(outcome.status.code(), FAILURE);
}
