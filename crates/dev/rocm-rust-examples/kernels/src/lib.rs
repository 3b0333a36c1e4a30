//! The kernels of the examples. None needs `unsafe`, and each is right for a grid of any size.
#![no_std]
#![deny(unsafe_code)]

use bytemuck::{Pod, Zeroable};
use rocm_device::prelude::*;

/// `y = a * x + y`.
#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: &mut Output<f32>) {
    // One check of the length, so that the loop needs none.
    let x = &x[..y.len()];
    for (i, y) in y {
        *y = a.mul_add(x[i], *y);
    }
}

/// The threads in a block of [`sum`].
pub const SUM_BLOCK: usize = 256;

/// Fills `sums` with parts of the sum of `x`. A second launch, with one part, adds those up.
#[kernel(block = SUM_BLOCK)]
pub fn sum(x: &[f32], sums: &mut BlockOutput<f32>, waves: &mut Shared<f32>) {
    let step = sums.len() * SUM_BLOCK;
    for (part, sum) in sums.iter_mut() {
        let (mut own, mut i) = (0.0, part * SUM_BLOCK + thread::rank());
        while let Some(x) = x.get(i) {
            own += x;
            i += step;
        }
        let waves = waves.share(wave::reduce(own, |a, b| a + b));
        if let Some(sum) = sum {
            *sum = (0..SUM_BLOCK / wave::size())
                .map(|n| waves.get(n * wave::size()))
                .sum();
        }
    }
}

/// The side of a block of [`product`].
pub const TILE: usize = 16;

/// `c = a * b`. Each block brings a tile of `a` and one of `b` into shared memory at a time.
#[kernel(block = (TILE, TILE))]
pub fn product(
    a: &Matrix<f32>,
    b: &Matrix<f32>,
    c: &mut OutputMatrix<f32>,
    a_tile: &mut Shared<f32>,
    b_tile: &mut Shared<f32>,
) {
    let at = thread::in_block();
    for (row, col, c) in c.tiles() {
        let mut sum = 0.0;
        for start in (0..a.cols()).step_by(TILE) {
            let a = a.get(row, start + at.x).copied().unwrap_or(0.0);
            let b = b.get(start + at.y, col).copied().unwrap_or(0.0);
            let (a, b) = share_both(a_tile, a, b_tile, b);
            for k in 0..TILE {
                sum = a.at(k, at.y).mul_add(b.at(at.x, k), sum);
            }
        }
        if let Some(c) = c {
            *c = sum;
        }
    }
}

/// Adds to `counts` how often each byte occurs. A block counts in shared memory first, where that is cheap.
#[kernel]
pub fn histogram(bytes: &[u8], counts: &[Atomic<u32>], own: &SharedAtomics<u32, 256>) {
    let mine = bytes
        .iter()
        .skip(thread::in_grid().x)
        .step_by(thread::count().x);
    for &byte in mine {
        own[usize::from(byte)].fetch_add(1);
    }
    block::barrier();
    for byte in (thread::rank()..256).step_by(block::threads()) {
        counts[byte].fetch_add(own[byte].load());
    }
}

/// A part of the complex plane. The host has this type too, and its method.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Window {
    /// The real part at the left edge.
    pub left: f32,
    /// The imaginary part at the top edge.
    pub top: f32,
    /// The side of a pixel.
    pub pixel: f32,
    /// How many steps to try before a point counts as inside the set.
    pub steps: u32,
}

impl Window {
    /// Black inside the Mandelbrot set, and outside it the brighter the longer a point takes to escape.
    pub fn shade(&self, row: usize, col: usize) -> u8 {
        let (real, imaginary) = (
            self.left + col as f32 * self.pixel,
            self.top - row as f32 * self.pixel,
        );
        let (mut x, mut y) = (0.0_f32, 0.0_f32);
        for step in 0..self.steps {
            (x, y) = (x * x - y * y + real, 2.0 * x * y + imaginary);
            if x * x + y * y > 4.0 {
                return (255.0 * (step as f32 / self.steps as f32).sqrt()) as u8;
            }
        }
        0
    }
}

/// Draws the Mandelbrot set.
#[kernel]
pub fn mandelbrot(window: Window, picture: &mut OutputMatrix<u8>) {
    for (row, col, pixel) in picture.iter_mut() {
        *pixel = window.shade(row, col);
    }
}
