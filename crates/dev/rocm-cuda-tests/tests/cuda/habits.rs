//! The habits of CUDA's programmers keep their meaning.

use hip::LaunchConfig;
use hiprtc::{CompileOptions, CppStandard, OptLevel};

use crate::{Loaded, on_both_waves, usual_wave};

fn check(options: CompileOptions, wave: u32) {
    let loaded = Loaded::new(options, include_str!("habits.cu"), wave);
    let second_warp = (32..64).sum::<i32>() as f32;
    assert_eq!(
        loaded.run_block("habits", 64, &[0f32; 6]),
        [second_warp, 223.0, 1.0, 6.0, 1.0, 136.0]
    );
    let lanes = (0..64u32).flat_map(|thread| {
        let lane = thread % 32;
        let last_of_four = if thread % 8 == 1 { thread + 6 } else { 0 };
        [lane, lane.div_ceil(2), !1 << lane, last_of_four]
    });
    assert_eq!(
        loaded.run_block("lanes", 64, &[0u32; 256]),
        Vec::from_iter(lanes)
    );
    assert_eq!(
        loaded.run_block("in_float", 1, &[0f32, 0.0, 4.0]),
        [0.0, 1.0, 0.5]
    );
}

on_both_waves!(keep_their_meaning);
fn keep_their_meaning(wave: u32) {
    check(CompileOptions::cuda(), wave);
}

#[test]
fn other_options_change_nothing() {
    let options = CompileOptions::cuda().option("-Wall").option("-Werror");
    check(
        options
            .clone()
            .opt_level(OptLevel::O0)
            .cpp_standard(CppStandard::Cpp14),
        usual_wave(),
    );
    check(
        options
            .debug_info(true)
            .cpp_standard(CppStandard::Cpp20)
            .define("T", "float"),
        usual_wave(),
    );
}

#[testkit::needs(faults)]
#[test]
fn printf_prints_and_a_failed_assert_stops_the_kernel() {
    let source = r#"
        extern "C" __global__ void say(int* x) { printf("x is %d\n", *x); }
        extern "C" __global__ void insist(int x) { assert(x == 1); }
    "#;
    let outcome = testkit::isolated(&[], || {
        let loaded = Loaded::new(CompileOptions::cuda(), source, usual_wave());
        loaded.run_block("say", 1, &[7]);
        let (stream, insist) = (&loaded.stream, loaded.function("insist"));
        for (x, holds) in [(1, true), (2, false)] {
            // SAFETY: the kernel touches no memory.
            unsafe {
                stream
                    .launch_builder(&insist)
                    .arg(x)
                    .launch(LaunchConfig::new(1, 1))
            }
            .unwrap();
            assert_eq!(stream.synchronize().is_ok(), holds);
        }
    });
    outcome
        .assert_success()
        .assert_stdout("x is 7")
        .assert_stderr("`x == 1' failed");
}

#[test]
fn the_blocks_of_a_grid_wait_for_each_other() {
    let source = r#"
        #include <cooperative_groups/memcpy_async.h>
        namespace cg = cooperative_groups;

        extern "C" __global__ void reverse(int* x) {
            __shared__ int tile[96];
            cg::memcpy_async(cg::this_thread_block(), tile, x + 96 * blockIdx.x, sizeof tile);
            cg::wait(cg::this_thread_block());
            auto grid = cg::this_grid();
            grid.sync();
            x[grid.size() - 1 - grid.thread_rank()] = tile[threadIdx.x];
        }
    "#;
    let loaded = Loaded::new(CompileOptions::cuda(), source, 64);
    let (stream, reverse) = (&loaded.stream, loaded.function("reverse"));
    let mut x = stream.clone_htod(&Vec::from_iter(0..3 * 96)).unwrap();
    // SAFETY: there is an element for each thread.
    unsafe {
        stream
            .launch_builder(&reverse)
            .arg(&mut x)
            .launch_cooperative(LaunchConfig::new(3, 96))
    }
    .unwrap();
    assert_eq!(
        stream.clone_dtoh(&x).unwrap(),
        Vec::from_iter((0..3 * 96).rev())
    );
}
