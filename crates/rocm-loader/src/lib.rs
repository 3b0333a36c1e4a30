#![doc = include_str!("../README.md")]

mod component;
#[rustfmt::skip]
pub mod components;
mod discovery;
mod error;
mod gate;
mod install;
mod library;
mod lifecycle;
mod macros;
mod markers;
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

/// For the generated code and the sibling crates, which depend on this exact version. Like the
/// macros, it is no part of the public API, and may change in any release.
#[doc(hidden)]
pub mod __private {
    use std::marker::{PhantomData, PhantomPinned};

    pub use crate::discovery::find_for_linking;
    pub use crate::gate::compiles;
    pub use crate::lifecycle::{
        Call, is_exiting, is_forked, settle_at_exit, skip_destructors_at_exit,
    };
    pub use crate::markers::sdk_roctx;
    pub use crate::platform::Platform;
    pub use crate::policy::{hip_of_release, pinnable_releases};
    pub use crate::symbol::{Symbol, load_linked};

    /// The name by which a linker knows `component`, such as `"amdhip64"`.
    pub fn link_name(component: &crate::Component) -> &'static str {
        component.stem
    }

    /// The only field of a C struct whose members are hidden.
    #[repr(C)]
    #[derive(Debug)]
    pub struct Opaque([u8; 0], PhantomData<(*mut u8, PhantomPinned)>);
}

#[cfg(test)]
mod assertions {
    use static_assertions::assert_impl_all;

    assert_impl_all!(crate::Component: Send, Sync);
    assert_impl_all!(crate::Install: Send, Sync);
    assert_impl_all!(crate::Library: Send, Sync);
}
