//! The simulator as AMD's HIP sees it. `cargo xtask test -p rocm-sim` runs these.

#[macro_use]
mod support;

mod devices;
mod faults;
mod graphs;
mod memory;
mod queues;
mod sharing;
mod waiting;
