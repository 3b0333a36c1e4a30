//! Runs a softmax that Triton compiled, and checks the result against the CPU.
//!
//! ```sh
//! shared=$(python softmax.py gfx1201 softmax.hsaco)
//! cargo run --example triton -- softmax.hsaco "$shared"
//! ```

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rocm::hip::ReadOnly;
use rocm::prelude::*;

const ROWS: u32 = 37;
/// Less than the kernel's block of 512, so that its mask matters.
const COLUMNS: u32 = 300;
const TOLERANCE: f64 = 1e-5;

/// Runs the kernel that softmax.py compiles.
#[derive(Parser)]
struct Arguments {
    /// The file that softmax.py wrote
    code: PathBuf,
    /// The number that softmax.py printed
    shared_mem_bytes: u32,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<(), Box<dyn Error>> {
    let ctx = HipContext::new(0)?;
    println!("device: {}", ctx.name());
    let stream = ctx.new_stream()?;
    let module = ctx.load_module(Hsaco::from_file(&arguments.code)?)?;
    let softmax = module.load_function("softmax")?;

    let mut rng = StdRng::seed_from_u64(0);
    // Without the shift by each row's maximum, these would overflow.
    let xs = Vec::from_iter((0..ROWS * COLUMNS).map(|_| rng.random_range(995.0..1005.0f32)));
    let x = stream.clone_htod(&xs)?;
    let mut y = stream.alloc_zeros::<f32>(xs.len())?;

    // Triton adds two pointers to scratch memory, which this kernel does not use.
    let unused = stream.alloc_zeros::<u8>(1)?;
    let mut launch = stream.launch_builder(&softmax);
    // Triton's code does not say which pointers are only read.
    launch.arg(ReadOnly(&x)).arg(&mut y).arg(&COLUMNS);
    launch.arg(&unused).arg(&unused);
    let config = LaunchConfig {
        shared_mem_bytes: arguments.shared_mem_bytes,
        // A Triton kernel counts on the very size of block that it was compiled for.
        ..LaunchConfig::new(ROWS, softmax.max_threads_per_block()?)
    };
    // SAFETY: each of the `ROWS` blocks reads `COLUMNS` elements of `x` and writes as many of `y`.
    unsafe { launch.launch(config) }?;
    let computed = stream.clone_dtoh(&y)?;

    let expected = xs.chunks(COLUMNS as usize).flat_map(reference);
    let is_right = |&(cpu, &gpu): &(f64, &f32)| (f64::from(gpu) / cpu - 1.0).abs() <= TOLERANCE;
    let right = expected.zip(&computed).filter(is_right).count();
    if right != xs.len() {
        return Err(format!("only {right} of {} elements match the CPU's", xs.len()).into());
    }
    println!("result: all {right} elements match the CPU's");
    Ok(())
}

fn reference(row: &[f32]) -> impl Iterator<Item = f64> {
    let power = |&x: &f32| (f64::from(x) - f64::from(row[0])).exp();
    let sum: f64 = row.iter().map(power).sum();
    row.iter().map(move |x| power(x) / sum)
}
