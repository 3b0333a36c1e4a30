//! The crate on the machine's GPUs, and on AMD's own library with none.

mod lifecycle;
mod readings;
#[cfg(target_os = "linux")]
mod real_library;
