#![doc = include_str!("../README.md")]

mod convert;
mod distribution;
mod element;
mod engine;
mod error;
mod faults;
mod fill;
mod generator;
mod owned;
mod queue;
pub mod result;
mod version;

pub use hip::interop::Version;
pub use hip::{ErrorKind, f16};
pub use rocrand_sys as sys;

pub use self::element::{Element, Float};
pub use self::engine::{Engine, GeneratorOptions};
pub use self::error::{Error, Result};
pub use self::generator::{HandleGuard, RocRand};
pub use self::version::version;
