//! One HIP source, which AMD's compiler and the adapter's must both take, with the same results.
//!
//! Here it runs on ROCm. The bundle runs it on CUDA.

use std::sync::{Arc, LazyLock};

use hip::{
    HipContext, HipFunction, HipModule, HipStream, LaunchConfig, LaunchProblem, Pod, bf16, f16,
};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const THREADS: u32 = 128;

fn load(kernel: &str) -> (Arc<HipStream>, HipFunction) {
    static MODULE: LazyLock<Arc<HipModule>> = LazyLock::new(|| {
        let context = HipContext::new(0).unwrap();
        let options = hiprtc::CompileOptions::new().cache(None);
        let code = options
            .compile(include_str!("kernels.hip"), context.target())
            .unwrap();
        context.load_module(code.into_output()).unwrap()
    });
    let function = MODULE.load_function(kernel).unwrap();
    (function.context().new_stream().unwrap(), function)
}

fn assert_squares<T: Pod + Into<f32>>(kernel: &str, narrow: fn(f32) -> T) {
    let (stream, function) = load(kernel);
    let mut random = StdRng::seed_from_u64(1);
    let inputs = Vec::from_iter((0..THREADS).map(|_| narrow(random.random_range(-9.0..9.0))));
    let mut values = stream.clone_htod(&inputs).unwrap();
    // SAFETY: there is an element for each thread.
    unsafe {
        stream
            .launch_builder(&function)
            .arg(&mut values)
            .launch(LaunchConfig::new(1, THREADS))
    }
    .unwrap();
    for (input, output) in inputs.into_iter().zip(stream.clone_dtoh(&values).unwrap()) {
        let input: f32 = input.into();
        assert_eq!(
            output.into(),
            narrow(input * input).into(),
            "{kernel} of {input}"
        );
    }
}

#[test]
fn the_half_precision_headers_compute() {
    assert_squares("square_f16", f16::from_f32);
    assert_squares("square_bf16", bf16::from_f32);
    assert_squares("square_older_bf16", bf16::from_f32);
}

#[test]
fn shared_memory_lanes_and_atomics_compute() {
    let (stream, function) = load("reduce");
    let mut random = StdRng::seed_from_u64(2);
    let inputs = Vec::from_iter((0..THREADS).map(|_| random.random_range(0..1000u32)));
    let (values, mut totals) = (
        stream.clone_htod(&inputs).unwrap(),
        stream.alloc_zeros::<u32>(2).unwrap(),
    );
    let config = LaunchConfig {
        shared_mem_bytes: 4 * THREADS,
        ..LaunchConfig::new(1, THREADS)
    };
    // SAFETY: the input and the shared memory have an element for each thread.
    unsafe {
        stream
            .launch_builder(&function)
            .arg(&values)
            .arg(3u64)
            .arg(&mut totals)
            .launch(config)
    }
    .unwrap();
    let biased = inputs.iter().map(|input| input + 3);
    let expected = [
        biased.clone().sum::<u32>(),
        biased.map(|value| value % 2).sum(),
    ];
    assert_eq!(stream.clone_dtoh(&totals).unwrap(), expected);
}

#[test]
fn the_metadata_tells_a_pointer_from_an_integer_and_has_the_launch_bounds() {
    let (stream, function) = load("reduce");
    let (values, mut totals) = (
        stream.alloc_zeros::<u32>(512).unwrap(),
        stream.alloc_zeros::<u32>(2).unwrap(),
    );
    let refusal = |launch: &hip::LaunchArgs<'_>, threads| {
        let config = LaunchConfig {
            shared_mem_bytes: 4 * threads,
            ..LaunchConfig::new(1, threads)
        };
        // SAFETY: it is refused, or the test has failed.
        match unsafe { launch.launch(config) } {
            Err(hip::Error::Launch { problem, .. }) => problem,
            other => panic!("{other:?}"),
        }
    };
    let problem = refusal(
        stream
            .launch_builder(&function)
            .arg(&values)
            .arg(&values)
            .arg(&mut totals),
        THREADS,
    );
    assert!(
        matches!(problem, LaunchProblem::ExpectedValue { index: 1, .. }),
        "{problem}"
    );
    let problem = refusal(
        stream
            .launch_builder(&function)
            .arg(&values)
            .arg(0u64)
            .arg(0f64),
        THREADS,
    );
    assert!(
        matches!(problem, LaunchProblem::ExpectedPointer { index: 2, .. }),
        "{problem}"
    );
    let problem = refusal(
        stream
            .launch_builder(&function)
            .arg(&values)
            .arg(0u64)
            .arg(&mut totals),
        512,
    );
    assert!(
        matches!(problem, LaunchProblem::BlockSize { max: 256, .. }),
        "{problem}"
    );
}
