#![doc = include_str!("../README.md")]

mod component;
#[rustfmt::skip]
pub mod components;
mod discovery;
mod error;
mod exit;
mod gate;
mod install;
mod library;
mod macros;
mod os;
mod places;
mod platform;
mod policy;
#[rustfmt::skip]
mod releases;
mod symbol;
mod version;

pub use component::Component;
pub use discovery::installs;
pub use error::{LoadError, LoadErrorKind};
pub use install::{Install, Origin};
pub use library::Library;
pub use version::{HipVersion, Release};

/// What the generated code and the sibling crates use. No part of the public API.
#[doc(hidden)]
pub mod __private {
    use std::marker::{PhantomData, PhantomPinned};

    pub use crate::discovery::find_for_linking;
    pub use crate::exit::{Hold, IS_COMPILER};
    pub use crate::gate::compiles;
    pub use crate::platform::Platform;
    pub use crate::symbol::{Symbol, load_linked};

    /// The only field of a C struct whose members are hidden.
    #[repr(C)]
    #[derive(Debug)]
    pub struct Opaque([u8; 0], PhantomData<(*mut u8, PhantomPinned)>);
}
