//! Tests that rely on AMD's runtime or compiler, or on the simulator.

mod calls;
mod copy_routes;
mod device;
mod faults;
mod fp8;
mod metadata;
mod node_numbers;
mod pools;
mod shortage;
