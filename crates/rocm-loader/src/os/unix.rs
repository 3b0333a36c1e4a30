use std::path::{Path, PathBuf};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::Binding;
use crate::Component;
use crate::platform::Platform;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
const OWN_NAMES_FIRST: std::ffi::c_int = libc::RTLD_DEEPBIND;
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
const OWN_NAMES_FIRST: std::ffi::c_int = 0;

pub(super) fn open(
    path: &Path,
    binding: Binding,
) -> Result<libloading::Library, libloading::Error> {
    let scope = match binding {
        Binding::ProcessFirst => RTLD_LOCAL,
        Binding::OwnFirst => RTLD_LOCAL | OWN_NAMES_FIRST,
    };
    // Under lazy binding, a symbol that a dependency lacks would end the process in a later call.
    // SAFETY: this runs the initialisers of a ROCm library, which ask nothing of the caller.
    unsafe { Library::open(Some(path), RTLD_NOW | scope) }.map(Into::into)
}

/// The file that offers `symbol` to the whole process, as one that is linked or preloaded does.
#[cfg(target_os = "linux")]
pub(crate) fn file_sharing(symbol: &str) -> Option<PathBuf> {
    use std::ffi::{CStr, CString, OsStr};
    use std::os::unix::ffi::OsStrExt;

    let symbol = CString::new(symbol).ok()?;
    let mut found = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` takes any address. If it succeeds it fills the record, whose name is a C string.
    let name = unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr());
        let is_found = !address.is_null() && libc::dladdr(address, found.as_mut_ptr()) != 0;
        is_found.then(|| CStr::from_ptr(found.assume_init().dli_fname))?
    };
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn file_sharing(_: &str) -> Option<PathBuf> {
    None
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
