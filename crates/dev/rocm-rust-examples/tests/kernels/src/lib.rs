//! Kernels that test `rocm-device`. Many are wrong on purpose, and all but the last are safe.
#![no_std]
#![allow(missing_docs, reason = "each is explained by its test")]

pub mod numbers;
pub mod panics;
pub mod sharing;

use bytemuck::{Pod, Zeroable};
use rocm_device::prelude::*;
use rocm_device::{RawShared, RawSlice};

/// Each way to reach an element adds its own digit, so a second owner or none shows.
#[kernel]
pub fn visit(y: &mut Output<u32>, blocks: &mut BlockOutput<u32>, owners: &[Atomic<u32>]) {
    for (i, y) in y.iter_mut() {
        *y += 1;
        owners[i].fetch_add(1);
    }
    for (i, y) in y.tiles().filter_map(|(i, y)| Some((i, y?))) {
        *y += 10;
        owners[i].fetch_add(10);
    }
    for i in (0..y.len() + 3).chain([usize::MAX]) {
        if let Some(y) = y.get_mut(i) {
            *y += 100;
            owners[i].fetch_add(100);
        }
    }
    for (i, block) in blocks.iter_mut().filter_map(|(i, y)| Some((i, y?))) {
        *block += 1;
        owners[i].fetch_add(1000);
    }
}

#[kernel]
pub fn visit_matrix(y: &mut OutputMatrix<u32>, owners: &[Atomic<u32>]) {
    let (rows, cols) = (y.rows(), y.cols());
    let visit = |row: usize, col: usize, y: &mut u32, digit| {
        *y += digit;
        owners[row * cols + col].fetch_add(digit);
    };
    for (row, col, y) in y.iter_mut() {
        visit(row, col, y, 1);
    }
    for (row, col, y) in y.tiles() {
        y.into_iter().for_each(|y| visit(row, col, y, 10));
    }
    for (row, col) in
        (0..=rows.min(20)).flat_map(|row| (0..=cols.min(20)).map(move |col| (row, col)))
    {
        y.get_mut(row, col)
            .into_iter()
            .for_each(|y| visit(row, col, y, 100));
    }
}

#[kernel]
pub fn positions(seen: &[Atomic<u32>]) {
    let (at, count, size, blocks) = (
        thread::in_grid(),
        thread::count(),
        block::size(),
        block::count(),
    );
    let (own, block) = (thread::in_block(), block::index());
    let facts = [
        own.x,
        own.y,
        own.z,
        block.x,
        block.y,
        block.z,
        size.x,
        size.y,
        size.z,
        blocks.x,
        blocks.y,
        blocks.z,
        thread::rank(),
        wave::lane(),
    ];
    let start = facts.len() * ((at.z * count.y + at.y) * count.x + at.x);
    for (place, fact) in seen[start..].iter().zip(facts) {
        place.store(fact as u32);
    }
}

mod private {
    use super::{Pod, Zeroable};

    #[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
    #[repr(C)]
    pub struct Particle {
        pub position: [f64; 3],
        pub mass: f32,
        pub tag: [u8; 4],
    }
}

pub use private::Particle;

/// Its name and its parameters' are those that the host's function would like for itself.
#[kernel]
pub fn load(
    stream: u8,
    config: Particle,
    r#in: [u8; 3],
    launch: i16,
    _: f64,
    x: &[Particle],
    y: &mut Output<Particle>,
) {
    for (i, y) in y {
        *y = config;
        y.mass = x[i].mass + f32::from(launch);
        // A comparison of slices is a call of `memcmp`.
        y.tag = [
            r#in[0],
            r#in[2],
            stream,
            u8::from(x[i].tag[..i % 5] == config.tag[..i % 5]),
        ];
    }
}

#[cfg(target_arch = "amdgpu")]
#[inline(never)]
fn fibonacci(n: u32) -> u32 {
    if n < 2 {
        n
    } else {
        fibonacci(n - 1) + fibonacci(n - 2)
    }
}

#[cfg(not(target_arch = "amdgpu"))]
use core::convert::identity as fibonacci;

/// # Safety
///
/// The launch must be one row of 64 threads.
#[kernel]
pub unsafe fn reverse_raw(y: &RawSlice<u32>, tile: &RawShared<[u32; 64]>) {
    let (i, tile) = (thread::rank(), tile.as_ptr().cast::<u32>());
    // SAFETY: each thread writes its own places, all reach the barrier, and the recursion is six calls deep.
    unsafe {
        tile.add(i).write(fibonacci(y.read(i) % 7));
        block::uniform_barrier();
        y.write(i, tile.add(63 - i).read());
    }
}

/// Its symbol is the name of [`kernel_twin`].
#[kernel]
pub fn twin(y: &mut Output<u32>) {
    y.iter_mut().for_each(|(_, y)| *y += 1);
}

/// Its name is the symbol of [`twin`].
#[kernel]
pub fn kernel_twin(y: &mut Output<u32>) {
    y.iter_mut().for_each(|(_, y)| *y += 10);
}
