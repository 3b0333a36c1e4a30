#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod bundle;
mod code_object;
mod compressed;
mod elf;
mod error;
mod global;
mod hsaco;
mod kernel;
mod metadata;
mod msgpack;
mod names;
mod processors;
mod signature;
mod spirv;
mod target;
mod types;

pub use crate::code_object::CodeObject;
pub use crate::error::{Error, Result};
pub use crate::global::Global;
pub use crate::hsaco::Hsaco;
pub use crate::kernel::{Argument, ArgumentKind, Kernel};
pub use crate::spirv::Spirv;
pub use crate::target::{ParseTargetError, Target};
pub use crate::types::{Scalar, Type};
pub use rocm_error::ErrorKind;
