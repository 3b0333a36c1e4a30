use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

use crate::{Component, HipVersion, Install, LoadError, Release, os};

/// A ROCm library that is loaded. It stays so until the process ends.
#[derive(Debug)]
pub struct Library {
    component: &'static Component,
    path: PathBuf,
    install: &'static Install,
    handle: os::Handle,
}

impl Library {
    pub(crate) fn open(
        component: &'static Component,
        path: PathBuf,
        install: &'static Install,
    ) -> Result<Self, LoadError> {
        Ok(Self {
            handle: os::Handle::open_component(component, &path)?,
            component,
            path,
            install,
        })
    }

    /// Which library this is.
    pub fn component(&self) -> &'static Component {
        self.component
    }

    /// The file that was loaded.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The install from which every library of this process comes.
    pub fn install(&self) -> &'static Install {
        self.install
    }

    /// The version of that install's HIP.
    pub fn hip_version(&self) -> HipVersion {
        self.install.hip_version()
    }

    /// That install's release, if the bindings were generated from it.
    pub fn release(&self) -> Option<Release> {
        self.install.release()
    }

    /// Whether [`Self::address`] finds `symbol`.
    pub fn has_symbol(&self, symbol: &str) -> bool {
        self.address(symbol).is_some()
    }

    /// The address of `symbol`, for functions that are newer than the bindings.
    ///
    /// On Linux the library's own dependencies are searched after it.
    pub fn address(&self, symbol: &str) -> Option<NonNull<c_void>> {
        self.handle.symbol(symbol)
    }
}
