//! The system's loader.

use std::error::Error;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::ptr::NonNull;

use crate::{Component, LoadError, LoadErrorKind};

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod native;

pub(crate) use native::loaded_file;

/// A function that every HIP exports, and no other library.
pub(crate) const HIP_MARKER: &str = "hipRuntimeGetVersion";

/// An open library. It is never closed: ROCm's threads and exit handlers outlive any owner.
#[derive(Debug)]
pub(crate) struct Handle(ManuallyDrop<libloading::Library>);

impl Handle {
    /// Opens a path, or a bare name that the system looks up. The error is the system's message.
    pub(crate) fn open(path: &Path) -> Result<Self, String> {
        match native::open(path) {
            Ok(library) => Ok(Self(ManuallyDrop::new(library))),
            Err(error) => Err(error.source().unwrap_or(&error).to_string()),
        }
    }

    pub(crate) fn open_component(component: &Component, path: &Path) -> Result<Self, LoadError> {
        Self::open(path).map_err(|cause| {
            let message = format!("cannot load {component} from {}: {cause}", path.display());
            LoadError::new(LoadErrorKind::OpenFailed, message)
        })
    }

    pub(crate) fn symbol(&self, name: &str) -> Option<NonNull<c_void>> {
        // SAFETY: the symbol is taken as a bare address, which claims nothing about its type.
        let symbol = unsafe { self.0.get::<*mut c_void>(name) };
        NonNull::new(*symbol.ok()?)
    }
}
