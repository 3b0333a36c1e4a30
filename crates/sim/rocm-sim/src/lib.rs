//! A software GPU beneath the real ROCm libraries.
//!
//! This crate builds a stand-in for `libhsa-runtime64.so.1`, the library through which HIP reaches
//! the kernel driver. It has no Rust interface: `cargo xtask sim` puts it in front of the real one,
//! and environment variables configure it. `docs/simulator.md` is the manual.
//!
//! `api` holds the C functions, and only translates. Behind it are `topology` (agents and pools),
//! `memory`, `signal`, `loader`, and `queue`, which hands kernels to `rocm-sim-isa`, through `check`.

mod api;
mod check;
mod clock;
mod config;
mod loader;
mod memory;
mod processor;
mod queue;
mod signal;
mod status;
mod sync;
mod topology;
mod watcher;

/// Tells the user something that no status code can carry. Unlike `eprintln!`, it never panics.
fn report(message: impl std::fmt::Display) {
    use std::io::Write;
    let _ = std::io::stderr().write_all(format!("rocm-sim: {message}\n").as_bytes());
}
