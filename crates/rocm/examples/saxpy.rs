//! Compiles a kernel at run time, runs it, and checks the result against the CPU.

use std::error::Error;
use std::process::ExitCode;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rocm::prelude::*;

const SOURCE: &str = r#"
extern "C" __global__ void saxpy(unsigned n, float a, const float *x, float *y) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = fmaf(a, x[i], y[i]);
}"#;

const LEN: usize = 100_000;
const A: f32 = 2.5;

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<(), Box<dyn Error>> {
    let ctx = HipContext::new(0)?;
    describe(&ctx)?;

    let mut rng = StdRng::seed_from_u64(0);
    let mut random = || -> Vec<f32> { (0..LEN).map(|_| rng.random_range(-1.0..1.0)).collect() };
    let (xs, ys) = (random(), random());

    let stream = ctx.new_stream()?;
    let module = ctx.load_module(rocm::hiprtc::compile(SOURCE, ctx.target())?)?;
    let saxpy = module.load_function("saxpy")?;
    let (x, mut y) = (stream.clone_htod(&xs)?, stream.clone_htod(&ys)?);

    let n = u32::try_from(LEN)?;
    let mut launch = stream.launch_builder(&saxpy);
    launch.arg(&n).arg(&A).arg(&x).arg(&mut y);
    // SAFETY: the kernel reads `n` elements of `x` and writes `n` of `y`, and both have that many.
    unsafe { launch.launch(LaunchConfig::for_num_elems(n)) }?;
    let computed = stream.clone_dtoh(&y)?;

    let expected = xs.iter().zip(&ys).map(|(x, y)| A.mul_add(*x, *y));
    let wrong = expected
        .zip(&computed)
        .filter(|(cpu, gpu)| cpu != *gpu)
        .count();
    if wrong != 0 {
        return Err(format!("{wrong} of {LEN} elements differ from the CPU's").into());
    }
    println!("result:    all {LEN} elements equal the CPU's");
    Ok(())
}

fn describe(ctx: &HipContext) -> Result<(), Box<dyn Error>> {
    let library = rocm::hip::sys::library()?;
    println!("device:    {}", ctx.name());
    println!("target:    {}", ctx.target());
    println!("HIP:       {}", library.hip_version());
    println!("library:   {}", library.path().display());
    println!(
        "simulated: {}",
        if ctx.name().ends_with("(simulated)") {
            "yes"
        } else {
            "no"
        }
    );
    Ok(())
}
