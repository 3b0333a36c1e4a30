//! Wave-instructions a second of CPU time, which is the rate of one core.

use hiprtc::CompileOptions;
use rocm_sim_tests::{Buffer, Config, Launch, Module, cpu_time};

const SIDE: usize = 512;
const TARGET_MILLIONS: f64 = 20.0;
const ROUNDS: usize = 5;

fn main() {
    let values: Vec<f32> = (0..SIDE * SIDE)
        .map(|i| (i % 1013) as f32 / 300.0 - 1.5)
        .collect();
    let buffers = [(); 3].map(|()| Buffer::new(&values));
    println!(
        "Interpreter: million wave-instructions a second a core, best of {ROUNDS} (target {TARGET_MILLIONS})"
    );
    for config in Config::all() {
        let module = Module::compile(
            include_str!("kernels.hip"),
            config,
            CompileOptions::new().define("SIDE", SIDE),
        );
        for kernel in ["saxpy", "reduce", "math", "sgemm", "matrix"] {
            let rounds = (0..ROUNDS).map(|_| {
                let start = cpu_time();
                let stats = module
                    .run(
                        kernel,
                        Launch::linear(SIDE * SIDE, 256),
                        &buffers.each_ref(),
                    )
                    .expect("the kernel is sound");
                (cpu_time() - start, stats.instructions)
            });
            let (time, instructions) = rounds.min().expect("there are rounds");
            let rate = instructions as f64 / time.as_secs_f64() / 1e6;
            println!(
                "  {} wave{} {kernel:<7}{rate:6.1}  ({:.2} x target; {instructions} in {time:.1?})",
                config.arch,
                config.lanes,
                rate / TARGET_MILLIONS
            );
        }
    }
}
