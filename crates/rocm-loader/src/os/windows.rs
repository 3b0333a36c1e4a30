use std::ffi::{OsString, c_void};
use std::os::windows::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};

use super::Binding;
use crate::Component;
use crate::components::{HIP, HIPRTC};
use crate::platform::{Platform, children};

type Module = *mut c_void;

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn GetCurrentProcess() -> *mut c_void;
    fn K32EnumProcessModules(
        process: *mut c_void,
        out: *mut Module,
        size: u32,
        needed: *mut u32,
    ) -> i32;
    fn GetModuleFileNameW(module: Module, out: *mut u16, length: u32) -> u32;
}

/// A DLL names the file of each of its imports, so no name is shared by the whole process.
pub(crate) fn file_sharing(_: &str) -> Option<PathBuf> {
    None
}

pub(super) fn open(path: &Path, _: Binding) -> Result<libloading::Library, libloading::Error> {
    // A library's dependencies lie beside it, where Windows looks only when told to.
    let flags = if path.is_absolute() {
        LOAD_WITH_ALTERED_SEARCH_PATH
    } else {
        0
    };
    // SAFETY: this runs the initialisers of a ROCm library, which ask nothing of the caller.
    unsafe { Library::load_with_flags(path, flags) }.map(Into::into)
}

/// HIP and hipRTC open comgr by a bare name, and would get the graphics driver's unless their own
/// is in the process by then.
pub(super) fn open_compiler_beside(component: &Component, path: &Path) {
    let is_comgr = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_ascii_lowercase();
        let name = name.as_encoded_bytes();
        name.starts_with(b"amd_comgr") && name.ends_with(b".dll")
    };
    let folder = path
        .parent()
        .filter(|_| [&HIP, &HIPRTC].contains(&component));
    for file in folder.into_iter().flat_map(children).filter(is_comgr) {
        // If it does not load, the call that needs it says so.
        let _ = super::Handle::open(&file);
    }
}

/// The first file of `component` that was loaded into the process, by anyone.
pub(crate) fn loaded_file(component: &Component) -> Option<PathBuf> {
    let mut files = modules().into_iter().filter_map(file_of);
    files.find(|path| Platform::Windows.numbers_in_name(component, path).is_some())
}

fn modules() -> Vec<Module> {
    let mut modules = vec![std::ptr::null_mut(); 256];
    loop {
        let (size, mut needed) = (size_of_val(modules.as_slice()) as u32, 0);
        // SAFETY: the buffer holds `size` bytes.
        let succeeded = unsafe {
            K32EnumProcessModules(GetCurrentProcess(), modules.as_mut_ptr(), size, &mut needed)
        };
        if succeeded == 0 {
            return Vec::new();
        }
        modules.resize(needed as usize / size_of::<Module>(), std::ptr::null_mut());
        if needed <= size {
            return modules;
        }
    }
}

fn file_of(module: Module) -> Option<PathBuf> {
    const LONGEST_PATH: u32 = 32_768;
    let mut name = vec![0; LONGEST_PATH as usize];
    // SAFETY: the buffer holds that many units. A module that is gone by now gives a length of 0.
    let length = unsafe { GetModuleFileNameW(module, name.as_mut_ptr(), LONGEST_PATH) };
    (length > 0).then(|| OsString::from_wide(&name[..length as usize]).into())
}
