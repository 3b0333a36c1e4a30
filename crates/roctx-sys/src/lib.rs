#![doc = include_str!("../README.md")]
#![doc = include_str!("generated/coverage.md")]

#[rustfmt::skip]
mod generated;
pub mod profiler;

pub use generated::*;
// The header makes these names by macros with arguments, which the generator does not read.
pub use generated::{
    roctxMarkA as roctxMark, roctxRangePushA as roctxRangePush, roctxRangeStartA as roctxRangeStart,
};
pub use rocm_loader::{
    Component, HipVersion, Install, Library, LoadError, LoadErrorKind, Origin, Release,
};
