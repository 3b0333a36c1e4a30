//! Multiplies two matrices with rocBLAS, and checks the product against the CPU.

use std::error::Error;
use std::process::ExitCode;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rocm::prelude::*;

const M: usize = 123;
const N: usize = 77;
const K: usize = 95;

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
    println!("device:  {}", ctx.name());
    let stream = ctx.new_stream()?;
    let blas = RocBlas::new(stream.clone())?;

    let mut rng = StdRng::seed_from_u64(0);
    let mut random = |len| -> Vec<f32> { (0..len).map(|_| rng.random_range(-1.0..1.0)).collect() };
    let (host_a, host_b) = (random(M * K), random(K * N));
    let a = Matrix::from_host(&stream, MatrixLayout::row_major(M, K), &host_a)?;
    let b = Matrix::from_host(&stream, MatrixLayout::row_major(K, N), &host_b)?;
    let mut c = Matrix::<f32>::zeros(&stream, MatrixLayout::row_major(M, N))?;

    // A matrix knows its shape and order, so there is no thought of transposes or leading dimensions.
    blas.matmul_views(1.0, &a, &b, 0.0, &mut c)?;
    check("matmul_views", &host_a, &host_b, &c.to_host()?)?;

    // A program that is ported from cudarc has plain buffers, and gives their sizes with each call.
    let [a, b, mut c] = [a, b, c].map(Matrix::into_data);
    // BLAS is column-major, so to it the same product is Cᵀ = Bᵀ·Aᵀ.
    let (transa, transb) = (Operation::None, Operation::None);
    let cfg = GemmConfig {
        transa,
        transb,
        m: N,
        n: M,
        k: K,
        alpha: 1.0,
        lda: N,
        ldb: K,
        beta: 0.0,
        ldc: N,
    };
    stream.memset_zeros(&mut c)?;
    blas.gemm(cfg, &b, &a, &mut c)?;
    check("gemm", &host_a, &host_b, &stream.clone_dtoh(&c)?)?;

    // A mistake in a size is an error, not a write past the buffer.
    let mistake = blas.gemm(GemmConfig { ldc: N + 1, ..cfg }, &b, &a, &mut c);
    println!(
        "refused: {}",
        mistake.err().ok_or("an overrun was accepted")?
    );
    Ok(())
}

/// Compares `c` with the product in `f64`, allowing for the rounding of `K` sums in `f32`.
fn check(name: &str, a: &[f32], b: &[f32], c: &[f32]) -> Result<(), String> {
    let mut worst = 0.0;
    for (index, &computed) in c.iter().enumerate() {
        let (row, col) = (index / N, index % N);
        let terms = (0..K).map(|i| f64::from(a[row * K + i]) * f64::from(b[i * N + col]));
        let allowed = K as f64 * f64::from(f32::EPSILON) * terms.clone().map(f64::abs).sum::<f64>();
        let error = (f64::from(computed) - terms.sum::<f64>()).abs();
        if error.is_nan() || error > allowed {
            return Err(format!(
                "{name}: element ({row}, {col}) is off by {error:e}"
            ));
        }
        worst = error.max(worst);
    }
    println!(
        "{:8} {M} × {N} × {K} is within {worst:.1e} of the CPU's",
        format!("{name}:")
    );
    Ok(())
}
