//! Trains a small convolutional network to tell the direction of a line in a noisy image, and checks
//! its first steps against the CPU.

#![forbid(unsafe_code)]

mod data;
mod network;
mod reference;

use std::error::Error;
use std::process::ExitCode;

use rand::SeedableRng;
use rand::rngs::StdRng;
use rocm::prelude::*;

use crate::data::{Batch, Parameters};
use crate::network::Network;

const STEPS: usize = 50;
const CHECKED_STEPS: usize = 3;
const REPORT_EVERY: usize = 5;
const LEARNING_RATE: f32 = 0.5;
const TOLERANCE: f64 = 1e-5;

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
    println!(
        "training on {} with MIOpen {}",
        ctx.name(),
        rocm::miopen::version()?
    );
    println!("the first run compiles kernels, which takes a while");

    let mut rng = StdRng::seed_from_u64(0);
    let initial = Parameters::random(&mut rng);
    let mut network = Network::new(Miopen::new(ctx.new_stream()?)?, &initial)?;
    let mut on_cpu = initial.widen();

    let mut losses = Vec::new();
    for step in 1..=STEPS {
        let batch = Batch::random(&mut rng);
        let log_probabilities = network.step(&batch, LEARNING_RATE)?;
        let loss = batch.loss(&log_probabilities);
        losses.push(loss);
        if step <= CHECKED_STEPS {
            let expected = reference::step(&mut on_cpu, &batch, LEARNING_RATE.into());
            let distance = network.parameters()?.widen().distance(&on_cpu);
            if !(distance <= TOLERANCE && (loss - expected).abs() <= TOLERANCE) {
                let losses = format!("the loss is {loss}, and {expected} on the CPU");
                return Err(
                    format!("step {step}: {losses}; the weights are {distance} apart").into(),
                );
            }
            println!(
                "step {step:2}/{STEPS}: loss {loss:.4}; it and the new weights match the CPU's"
            );
        } else if step % REPORT_EVERY == 0 {
            let correct = 100.0 * batch.accuracy(&log_probabilities);
            println!("step {step:2}/{STEPS}: loss {loss:.4}, {correct:.0}% correct");
        }
    }

    let mean = |losses: &[f64]| losses.iter().sum::<f64>() / losses.len() as f64;
    let (first, last) = (
        mean(&losses[..REPORT_EVERY]),
        mean(&losses[STEPS - REPORT_EVERY..]),
    );
    if last < first / 2.0 {
        println!("the loss fell from {first:.4} to {last:.4}");
        return Ok(());
    }
    Err(format!("the loss went from {first} only to {last}").into())
}
