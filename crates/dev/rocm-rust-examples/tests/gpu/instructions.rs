//! The examples against the same kernels in HIP C++, by the instructions that the interpreter executes.

use hip::{Hsaco, Target};
use hiprtc::CompileOptions;
use rocm_sim_isa::Arch;
use rocm_sim_tests::{Buffer, Config, Launch, Module};

const MOST: f64 = 1.25;
const CODE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/example_kernels.hsaco"));

fn numbers(len: u64) -> Buffer {
    Buffer::new(&Vec::from_iter((0..len).map(|i| (i * 7 % 11) as f32)))
}

/// The instructions that `kernel` executes, and its result. Only Rust's takes its shared memory from the launch.
fn run(module: &Module, kernel: &str, is_rust: bool) -> (u64, Vec<f32>) {
    const N: u64 = 64;
    let (x, y) = (numbers(16_384), numbers(N * N));
    let (from, to) = (x.address(), y.address());
    let (launch, words, shared) = match kernel {
        // One element to a thread, where what a kernel does first counts most.
        "saxpy" => (
            Launch::linear(4096, 256),
            vec![2_f32.to_bits().into(), from, 4096, to, 4096, 4096],
            0,
        ),
        "sum" => (
            Launch::linear(16 * 256, 256),
            vec![from, 16_384, to, 16],
            1024,
        ),
        _ => {
            let mut launch = Launch::linear(0, 0);
            (launch.grid, launch.workgroup) = ([N as u32, N as u32, 1], [16, 16, 1]);
            (
                launch,
                [from, from + 4 * N * N, to]
                    .map(|start| [start, N, N, N, 1])
                    .concat(),
                2048,
            )
        }
    };
    let kernel = &format!("{}{kernel}", if is_rust { "kernel_" } else { "" });
    let stats = module.run_with(
        kernel,
        launch,
        &words,
        shared * u32::from(is_rust),
        &[&x, &y],
    );
    (stats.unwrap().instructions, y.read())
}

#[testkit::needs(amd)]
#[test]
fn rust_executes_at_most_a_quarter_more_than_cpp() {
    let (bundle, mut worst) = (Hsaco::from_binary(CODE.into()).unwrap(), 0_f64);
    for &arch in Arch::ALL.iter() {
        let Ok(code) = bundle.code_object_for(&Target::new(arch.name()).unwrap()) else {
            continue;
        };
        let rust = Module::load(&code.clone().into(), arch);
        let cpp = Module::compile(
            include_str!("instructions.hip"),
            Config::usual(arch),
            CompileOptions::new(),
        );
        for kernel in ["saxpy", "sum", "product"] {
            let ((ours, found), (theirs, expected)) =
                (run(&rust, kernel, true), run(&cpp, kernel, false));
            assert_eq!(found, expected, "{kernel} as {arch}");
            let ratio = ours as f64 / theirs as f64;
            println!("{arch} {kernel}: {ours} in Rust, {theirs} in C++, {ratio:.2} times");
            worst = worst.max(ratio);
        }
    }
    assert!(worst > 0.0, "the interpreter has none of the targets");
    assert!(worst <= MOST, "{worst:.2} times");
}
