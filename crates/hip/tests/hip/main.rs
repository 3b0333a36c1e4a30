//! The `hip` crate on a real HIP.

mod allocator;
mod amd;
mod callbacks;
mod capture;
mod capture_elsewhere;
mod capture_threads;
mod copies;
mod deferred;
mod exit;
mod extent;
mod fork;
mod graph_pools;
mod graphs;
mod growable;
mod heap;
mod host_memory;
mod interleavings;
mod large_copies;
mod launch;
mod leaks;
mod lifetimes;
mod model;
mod ordering;
mod segments;
#[cfg(target_os = "linux")]
mod sharing;
mod signatures;
mod stalls;
mod support;
mod two_devices;
mod types;
