#![doc = include_str!("../README.md")]
#![doc = include_str!("generated/coverage.md")]

#[rustfmt::skip]
mod generated;

pub use generated::*;
pub use rocm_loader::{
    Component, HipVersion, Install, Library, LoadError, LoadErrorKind, Origin, Release,
};
