//! The host's side of the examples. Each runs its kernel, and fails unless the result is the host's.
#![cfg(has_kernels)]
#![allow(clippy::missing_errors_doc, reason = "all fail as the crate says")]

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use example_kernels::{SUM_BLOCK, TILE, Window};
use hip::matrix::{Matrix, MatrixLayout};
use hip::{HipContext, HipStream, LaunchConfig};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

include!(concat!(env!("OUT_DIR"), "/example_kernels.rs"));

fn open() -> Result<(Kernels, Arc<HipStream>)> {
    let ctx = HipContext::new(0)?;
    Ok((Kernels::load(&ctx)?, ctx.new_stream()?))
}

fn random_floats(seed: u64, len: usize) -> Vec<f32> {
    let mut random = StdRng::seed_from_u64(seed);
    (0..len).map(|_| random.random_range(-1.0..1.0)).collect()
}

/// `y = 2.5 * x + y`.
pub fn saxpy() -> Result<String> {
    let (kernels, stream) = open()?;
    let n = 10_001;
    let (xs, ys) = (random_floats(1, n), random_floats(2, n));
    let (x, mut y) = (stream.clone_htod(&xs)?, stream.clone_htod(&ys)?);

    kernels.saxpy(
        &stream,
        LaunchConfig::for_num_elems(n as u32),
        2.5,
        &x,
        &mut y,
    )?;

    let expected = xs.iter().zip(&ys).map(|(&x, &y)| 2.5_f32.mul_add(x, y));
    ensure!(expected.eq(stream.clone_dtoh(&y)?), "the results differ");
    Ok(format!("{n} elements equal the host's"))
}

/// The sum of many numbers, in two launches.
pub fn sum() -> Result<String> {
    let (kernels, stream) = open()?;
    let xs = random_floats(3, 50_003);
    let x = stream.clone_htod(&xs)?;
    let (mut parts, mut total) = (stream.alloc_zeros(24)?, stream.alloc_zeros(1)?);

    let blocks = |count| LaunchConfig::new(count, SUM_BLOCK as u32);
    kernels.sum(&stream, blocks(24), &x, &mut parts)?;
    kernels.sum(&stream, blocks(1), &parts, &mut total)?;

    let found = f64::from(stream.clone_dtoh(&total)?[0]);
    let expected: f64 = xs.iter().copied().map(f64::from).sum();
    ensure!(
        (found - expected).abs() < 1e-3,
        "the sum is {found}, not {expected}"
    );
    Ok(format!(
        "the sum is {found:.4}, and the host's {expected:.4}"
    ))
}

/// A product of matrices whose sides are no multiples of a tile's, in different layouts.
pub fn product() -> Result<String> {
    let (kernels, stream) = open()?;
    let (m, k, n) = (37, 70, 45);
    let (left, right) = (random_floats(4, m * k), random_floats(5, k * n));
    let a = Matrix::from_host(&stream, MatrixLayout::row_major(m, k), &left)?;
    let b = Matrix::from_host(&stream, MatrixLayout::column_major(k, n), &right)?;
    let mut c = Matrix::zeros(&stream, MatrixLayout::row_major(m, n))?;

    let config = LaunchConfig {
        grid_dim: (n.div_ceil(TILE) as u32, m.div_ceil(TILE) as u32, 1),
        block_dim: (TILE as u32, TILE as u32, 1),
        shared_mem_bytes: 0,
    };
    kernels.product(&stream, config, &a, &b, &mut c)?;

    for (index, found) in c.to_host()?.into_iter().enumerate() {
        let (row, col) = (&left[index / n * k..][..k], &right[index % n * k..][..k]);
        let terms = row
            .iter()
            .zip(col)
            .map(|(&a, &b)| f64::from(a) * f64::from(b));
        let error = (f64::from(found) - terms.sum::<f64>()).abs();
        ensure!(error < 1e-5, "element {index} is off by {error}");
    }
    Ok(format!("{m} by {n} elements are within 1e-5 of the host's"))
}

/// How often each byte occurs, where small ones are the most common.
pub fn histogram() -> Result<String> {
    let (kernels, stream) = open()?;
    let bytes = Vec::from_iter(
        random_floats(6, 30_001)
            .iter()
            .map(|x| (x * x * 256.0) as u8),
    );
    let mut counts = stream.alloc_zeros::<u32>(256)?;

    kernels.histogram(
        &stream,
        LaunchConfig::new(7, 192),
        &stream.clone_htod(&bytes)?,
        &mut counts,
    )?;

    let mut expected = [0; 256];
    bytes
        .iter()
        .for_each(|&byte| expected[usize::from(byte)] += 1);
    ensure!(stream.clone_dtoh(&counts)? == expected, "the counts differ");
    Ok(format!(
        "the counts of {} bytes equal the host's",
        bytes.len()
    ))
}

/// Writes a picture of the Mandelbrot set to `file`, as a PGM that is `cols` pixels wide.
pub fn mandelbrot(file: &Path, cols: usize) -> Result<String> {
    let (kernels, stream) = open()?;
    let rows = cols * 3 / 4;
    let window = Window {
        left: -2.2,
        top: 1.2,
        pixel: 3.2 / cols as f32,
        steps: 64,
    };
    let mut picture = Matrix::zeros(&stream, MatrixLayout::row_major(rows, cols))?;

    let config = LaunchConfig {
        grid_dim: (4, 4, 1),
        block_dim: (16, 8, 1),
        shared_mem_bytes: 0,
    };
    kernels.mandelbrot(&stream, config, window, &mut picture)?;

    let pixels = picture.to_host()?;
    let expected = (0..rows * cols).map(|index| window.shade(index / cols, index % cols));
    ensure!(expected.eq(pixels.iter().copied()), "the pictures differ");
    let header = format!("P5 {cols} {rows} 255\n").into_bytes();
    std::fs::write(file, [header, pixels].concat())?;
    Ok(format!("{} equals the host's picture", file.display()))
}
