use std::path::{Path, PathBuf};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use crate::Component;
use crate::platform::Platform;

pub(super) fn open(path: &Path) -> Result<libloading::Library, libloading::Error> {
    // Under lazy binding, a symbol that a dependency lacks would end the process in a later call.
    // SAFETY: this runs the initialisers of a ROCm library, which ask nothing of the caller.
    unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }.map(Into::into)
}

/// The first file of `component` that was loaded into the process, by anyone.
pub(crate) fn loaded_file(component: &Component) -> Option<PathBuf> {
    let is_component = |path: &PathBuf| Platform::Unix.numbers_in_name(component, path).is_some();
    loaded_files().into_iter().find(is_component)
}

#[cfg(target_os = "linux")]
fn loaded_files() -> Vec<PathBuf> {
    use std::ffi::{CStr, OsStr, c_int, c_void};
    use std::os::unix::ffi::OsStrExt;

    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, out: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record, and `out` is the vector below.
        let (name, files) = unsafe { ((*info).dlpi_name, &mut *out.cast::<Vec<PathBuf>>()) };
        if !name.is_null() {
            // SAFETY: the name is a C string that lasts for this call.
            let name = unsafe { CStr::from_ptr(name) };
            files.push(OsStr::from_bytes(name.to_bytes()).into());
        }
        0
    }

    let mut files = Vec::<PathBuf>::new();
    // SAFETY: `visit` takes its last argument for what it is, and does not keep it.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut files).cast()) };
    files
}

/// ROCm exists for no other Unix.
#[cfg(not(target_os = "linux"))]
fn loaded_files() -> Vec<PathBuf> {
    Vec::new()
}
