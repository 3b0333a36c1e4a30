#![doc = include_str!("../README.md")]

mod agreement;
mod collectives;
mod comm;
mod connect;
mod element;
mod error;
mod family;
mod faults;
mod group;
mod guard;
mod id;
mod operation;
mod owned;
pub mod result;
mod version;
mod widen;

pub use hip::interop::Version;
pub use hip::{ErrorKind, bf16, f16};
pub use rccl_sys as sys;

pub use self::comm::Comm;
pub use self::connect::{CommOptions, Split};
pub use self::element::{Element, ReduceOp};
pub use self::error::{Error, Result};
pub use self::group::{Group, group};
pub use self::guard::HandleGuard;
pub use self::id::CommId;
pub use self::version::version;
