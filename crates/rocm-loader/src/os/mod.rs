//! The system's loader.

use std::error::Error;
use std::ffi::c_void;
use std::fs::File;
use std::io::Read;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::ptr::NonNull;

use crate::{Component, LoadError, LoadErrorKind};

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod native;

pub(crate) use native::{file_sharing, loaded_file};

/// A function that every HIP exports, and no other library.
pub(crate) const HIP_MARKER: &str = "hipRuntimeGetVersion";

/// Where a library looks first for the names that it uses.
#[derive(Clone, Copy)]
enum Binding {
    ProcessFirst,
    OwnFirst,
}

/// An open library. It is never closed: ROCm's threads and exit handlers outlive any owner.
#[derive(Debug)]
pub(crate) struct Handle(ManuallyDrop<libloading::Library>);

impl Handle {
    /// Opens a path, or a bare name that the system looks up. The error is the system's message.
    pub(crate) fn open(path: &Path) -> Result<Self, String> {
        Self::open_bound(path, Binding::ProcessFirst)
    }

    fn open_bound(path: &Path, binding: Binding) -> Result<Self, String> {
        match native::open(path, binding) {
            Ok(library) => Ok(Self(ManuallyDrop::new(library))),
            Err(error) => Err(error.source().unwrap_or(&error).to_string()),
        }
    }

    pub(crate) fn open_component(component: &Component, path: &Path) -> Result<Self, LoadError> {
        #[cfg(windows)]
        native::open_compiler_beside(component, path);
        // Only where it must be: it also hides a preloaded allocator or sanitiser from the library.
        let binding = match component.clash.and_then(|clash| file_sharing(clash.shared)) {
            Some(_) => Binding::OwnFirst,
            None => Binding::ProcessFirst,
        };
        let opened = match is_cut_short(path) {
            Some(true) => Err("the file is cut short. Install it again".to_owned()),
            _ => Self::open_bound(path, binding).map_err(|cause| {
                format!("{cause}. Check that it is whole, and that the system's loader finds what it needs")
            }),
        };
        opened.map_err(|cause| {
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

/// Whether an ELF file ends before its table of sections, which linkers put last. The system's
/// loader would map what is not there, and die of `SIGBUS`. `None` if the header does not tell.
fn is_cut_short(path: &Path) -> Option<bool> {
    const ELF64_LITTLE_ENDIAN: &[u8] = b"\x7fELF\x02\x01";
    const SECTION_HEADER_SIZE: u64 = 64;
    let (mut file, mut header) = (File::open(path).ok()?, [0; 64]);
    file.read_exact(&mut header).ok()?;
    let start = u64::from_le_bytes(*header[40..].first_chunk()?);
    let count = u16::from_le_bytes(*header[60..].first_chunk()?);
    let end = start.saturating_add(u64::from(count) * SECTION_HEADER_SIZE);
    let length = file.metadata().ok()?.len();
    header
        .starts_with(ELF64_LITTLE_ENDIAN)
        .then_some(length < end)
}
