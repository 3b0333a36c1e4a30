#![doc = include_str!("../README.md")]

mod advice;
mod bitcode;
mod build_script;
mod cache;
mod comgr;
mod compile;
mod compiled;
mod dependencies;
mod dialect;
mod error;
mod flags;
mod guards;
mod includes;
mod job;
mod options;
mod program;
pub mod result;
mod scratch;
mod signatures;
mod source;
mod toolchain;

pub use hiprtc_sys as sys;
pub use hsaco::{self, Hsaco, Target};
pub use rocm_error::ErrorKind;

pub use crate::bitcode::Bitcode;
pub use crate::cache::Cache;
pub use crate::compile::compile;
pub use crate::compiled::Compiled;
pub use crate::dialect::Dialect;
pub use crate::error::{Error, Result};
pub use crate::options::{CompileOptions, CppStandard, OptLevel};
pub use crate::source::Source;

/// Runs the manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../MANUAL.md")]
struct Manual;
