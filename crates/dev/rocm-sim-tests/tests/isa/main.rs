//! Tests of the interpreter on code from AMD's compiler and libraries.

mod cdna;
mod decoder;
mod expressions;
mod faults;
mod fp8;
mod lanes;
mod matrix;
mod memory;
mod mfma;
mod scheduling;

use hiprtc::CompileOptions;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use rocm_sim_isa::Arch;
use rocm_sim_tests::{Config, Module};

const GFX1201: Config = Config {
    arch: Arch::Gfx1201,
    lanes: 32,
};
const GFX1100: Config = Config {
    arch: Arch::Gfx1100,
    lanes: 32,
};

/// `source` compiled for every architecture and wave size.
fn modules(source: &str) -> Vec<(Config, Module)> {
    Config::all()
        .map(|config| {
            (
                config,
                Module::compile(source, config, CompileOptions::new()),
            )
        })
        .collect()
}

fn random_words(seed: u64, count: usize) -> Vec<u32> {
    let mut random = StdRng::seed_from_u64(seed);
    (0..count).map(|_| random.next_u32()).collect()
}
