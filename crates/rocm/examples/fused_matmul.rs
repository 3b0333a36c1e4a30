//! A linear layer, `gelu(x · wᵀ + bias)`, as one kernel: planned once, run on two inputs, and
//! checked against the CPU.

#![forbid(unsafe_code)]

use std::error::Error;
use std::f64::consts::FRAC_2_PI;
use std::process::ExitCode;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rocm::hip::f16;
use rocm::prelude::*;

const TOKENS: usize = 24;
const INPUTS: usize = 96;
const OUTPUTS: usize = 80;
/// One step of `f16` at 1, relative to the result or to 1, whichever is larger.
const TOLERANCE: f64 = 1.0 / 1024.0;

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
    let stream = ctx.new_stream()?;
    let lt = HipBlasLT::new(stream.clone())?;
    println!("device:    {}", ctx.name());

    let layer = MatmulProblem::<f16>::new(
        MatrixLayout::row_major(TOKENS, INPUTS),
        MatrixLayout::row_major(OUTPUTS, INPUTS).transposed(),
        MatrixLayout::row_major(TOKENS, OUTPUTS),
    );
    let layer = layer
        .with_bias(BiasAxis::PerColumn)
        .with_activation(Activation::Gelu);
    let plan = lt.plan_fastest(&layer, 3)?;

    let mut rng = StdRng::seed_from_u64(0);
    let mut random = |len| -> Vec<f16> {
        (0..len)
            .map(|_| f16::from_f32(rng.random_range(-1.0..1.0)))
            .collect()
    };
    let (weights, biases) = (random(OUTPUTS * INPUTS), random(OUTPUTS));
    let (w, bias) = (stream.clone_htod(&weights)?, stream.clone_htod(&biases)?);
    let mut y = stream.alloc_zeros(TOKENS * OUTPUTS)?;

    for inputs in [random(TOKENS * INPUTS), random(TOKENS * INPUTS)] {
        let x = stream.clone_htod(&inputs)?;
        lt.run(&plan, MatmulOperands::new(&x, &w, &mut y).bias(&bias))?;

        let expected = on_cpu(&inputs, &weights, &biases);
        for (gpu, cpu) in stream.clone_dtoh(&y)?.into_iter().zip(expected) {
            let is_close = (gpu.to_f64() - cpu).abs() <= TOLERANCE * cpu.abs().max(1.0);
            if !is_close {
                return Err(format!("the device computed {gpu}, and the CPU {cpu}").into());
            }
        }
        println!("result:    all {} elements agree with the CPU's", y.len());
    }
    Ok(())
}

fn on_cpu(inputs: &[f16], weights: &[f16], biases: &[f16]) -> Vec<f64> {
    let gelu = |x: f64| 0.5 * x * (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh());
    let mut outputs = Vec::new();
    for token in inputs.chunks(INPUTS) {
        for (row, bias) in weights.chunks(INPUTS).zip(biases) {
            let sum: f64 = token
                .iter()
                .zip(row)
                .map(|(x, w)| x.to_f64() * w.to_f64())
                .sum();
            outputs.push(gelu(sum + bias.to_f64()));
        }
    }
    outputs
}
