//! The slot in which a generated function keeps its address.

use std::ffi::c_void;
use std::ops::RangeBounds;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::{Component, HipVersion, Library, LoadError, LoadErrorKind, os};

/// The address of one function, once it has been resolved.
#[derive(Debug)]
pub struct Symbol(AtomicPtr<c_void>);

impl Symbol {
    /// A slot that is not resolved yet.
    pub const fn unresolved() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    /// The address of the function `name`, whose signature holds for the HIP `versions`.
    ///
    /// # Errors
    ///
    /// If the library does not load, lacks the function, or is outside `versions`.
    #[inline(always)]
    pub fn get(
        &self,
        library: fn() -> Result<&'static Library, LoadError>,
        name: &'static str,
        versions: impl RangeBounds<HipVersion>,
    ) -> Result<*mut c_void, LoadError> {
        // Acquire: the thread that stored the address ran the library's initialisers.
        let address = self.0.load(Ordering::Acquire);
        if address.is_null() {
            self.resolve(library, name, versions)
        } else {
            Ok(address)
        }
    }

    #[cold]
    #[inline(never)]
    fn resolve(
        &self,
        library: fn() -> Result<&'static Library, LoadError>,
        name: &'static str,
        versions: impl RangeBounds<HipVersion>,
    ) -> Result<*mut c_void, LoadError> {
        let library = library()?;
        let hip = library.hip_version();
        let problem = match library.address(name) {
            Some(address) if versions.contains(&hip) => {
                self.0.store(address.as_ptr(), Ordering::Release);
                return Ok(address.as_ptr());
            }
            Some(_) => "has another signature. Call the form that is named for this release",
            None => "is missing. The function's documentation says which releases have it",
        };
        let message = format!(
            "in {} (HIP {hip}), {name} {problem}",
            library.path().display()
        );
        Err(LoadError::new(LoadErrorKind::MissingSymbol, message))
    }
}

/// The library of `component` to which the program is linked.
///
/// `anchor` is the address of one of its functions. Taking it keeps the linker from dropping the
/// library in a program all of whose calls resolve lazily.
///
/// # Errors
///
/// If the library that the system's loader brought breaks a pin, or runs on another HIP.
pub fn load_linked(
    component: &'static Component,
    anchor: *const (),
) -> Result<&'static Library, LoadError> {
    std::hint::black_box(anchor);
    component.load_from(|| os::loaded_file(component))
}
