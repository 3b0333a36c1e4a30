#![doc = include_str!("../README.md")]
#![cfg(target_os = "linux")]
#![allow(clippy::missing_errors_doc, reason = "every error ends the benchmark")]

pub mod array;
mod clock;
mod comparison;
pub mod kernel;
pub mod matmul;
pub mod memory;
pub mod ours;
pub mod raw_hip;
mod statistics;

pub use crate::clock::Clock;
pub use crate::comparison::{Comparison, Report, Target, Unit};
pub use crate::statistics::Quartiles;
