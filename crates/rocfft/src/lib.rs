#![doc = include_str!("../README.md")]

mod element;
mod error;
mod faults;
mod layout;
mod passes;
mod plan;
mod problem;
mod program;
pub mod result;
mod route;
mod tiles;
mod version;

pub use hip::interop::Version;
pub use hip::{Complex, ErrorKind, f16};
pub use rocfft_sys as sys;

pub use self::element::Float;
pub use self::error::{Error, Result};
pub use self::plan::{FftPlan, HandleGuard, InPlace};
pub use self::problem::{FftDirection, FftProblem};
pub use self::version::version;
