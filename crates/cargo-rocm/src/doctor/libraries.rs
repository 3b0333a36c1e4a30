//! Loads a library and asks for its version.

use std::ffi::{CStr, c_int, c_void};
use std::mem::transmute;
use std::path::Path;

use rocm_loader::components::{self, AMDSMI, HIP};
use rocm_loader::{Component, LoadError, LoadErrorKind};

use super::probe::Answer;
use super::report::{Finding, Library};
use super::version_calls::VERSION_CALLS;

/// The library of this name, in any case and with or without spaces.
pub(super) fn named(name: &str) -> Result<&'static Component, String> {
    let plain = |name: &str| name.to_lowercase().replace(' ', "");
    let mut all = components::ALL.iter().copied();
    all.find(|component| plain(component.name()) == plain(name))
        .ok_or_else(|| {
            let names = components::ALL
                .iter()
                .map(|component| plain(component.name()));
            format!("the libraries are {}", Vec::from_iter(names).join(", "))
        })
}

pub(super) fn load(component: &'static Component, required: bool) -> Answer<Library> {
    let library = component.load().map_err(|error| match error.kind() {
        LoadErrorKind::NotFound if !required => Finding::absent("not installed"),
        _ => explain(component, &error),
    })?;
    let version = stated_version(component).or_else(|| version_in_name(library.path()));
    Ok(Library {
        name: component.name().to_owned(),
        path: library.path().display().to_string(),
        // A commit's hash follows the last dot, if the build had one.
        version: version.map(|version| version.trim_end_matches('.').to_owned()),
    })
}

pub(super) fn explain(component: &Component, error: &LoadError) -> Finding {
    let remedy = match error.kind() {
        LoadErrorKind::NotFound if *component == HIP => {
            "install ROCm, or set ROCM_PATH to where it is".into()
        }
        LoadErrorKind::NotFound => format!("install {component} from where HIP came"),
        LoadErrorKind::OpenFailed => format!(
            "if a dependency is missing, install it or add its folder to LD_LIBRARY_PATH (`ldd` lists them); else {}",
            reinstall(component.name())
        ),
        LoadErrorKind::UnsupportedVersion => {
            "set ROCM_PATH to a release that is supported, or update these crates and cargo-rocm"
                .into()
        }
        LoadErrorKind::PinMismatch => {
            "install cargo-rocm again with ROCM_RS_PIN unset: the pin is built into it".into()
        }
        _ => reinstall(component.name()),
    };
    Finding::failed(error, remedy)
}

pub(super) fn reinstall(library: &str) -> String {
    format!("install {library} again, from the same release as the rest of ROCm")
}

/// How a library's function gives the version. Each returns the status 0 if it succeeds.
pub(super) enum Reply {
    /// In one `int`, in which the major and the minor version have these weights.
    Packed(c_int, c_int),
    /// In three `size_t`s.
    Parts,
    /// As text, in a buffer whose length follows it.
    Text,
}

/// What the library says of itself. hipBLASLt says nothing without a GPU, and hipRTC gives the
/// version of its interface, not its own.
fn stated_version(component: &'static Component) -> Option<String> {
    // Its reply has changed its form, which its crate knows.
    if *component == AMDSMI {
        return Some(amdsmi::version().ok()?.to_string());
    }
    let (_, function, reply) = VERSION_CALLS.iter().find(|call| call.0 == component)?;
    let address = component.load().ok()?.address(function)?.as_ptr();
    match *reply {
        Reply::Packed(major, minor) => {
            type Call = extern "C" fn(&mut c_int) -> c_int;
            // SAFETY: `Packed` marks a function of this type, and libraries are never unloaded.
            let (call, mut code) = (unsafe { transmute::<*mut c_void, Call>(address) }, 0);
            (call(&mut code) == 0)
                .then(|| format!("{}.{}.{}", code / major, code % major / minor, code % minor))
        }
        Reply::Parts => {
            type Call = extern "C" fn(&mut usize, &mut usize, &mut usize) -> c_int;
            // SAFETY: `Parts` marks a function of this type, and libraries are never unloaded.
            let call = unsafe { transmute::<*mut c_void, Call>(address) };
            let (mut major, mut minor, mut patch) = (0, 0, 0);
            (call(&mut major, &mut minor, &mut patch) == 0)
                .then(|| format!("{major}.{minor}.{patch}"))
        }
        Reply::Text => {
            type Call = unsafe extern "C" fn(*mut u8, usize) -> c_int;
            let mut text = [0; 256];
            // SAFETY: `Text` marks a function of this type, which writes no more than the length.
            let status =
                unsafe { transmute::<*mut c_void, Call>(address)(text.as_mut_ptr(), text.len()) };
            let text = CStr::from_bytes_until_nul(&text).ok()?;
            (status == 0).then(|| text.to_string_lossy().into())
        }
    }
}

/// The numbers after `.so.` in the name of the file that `path` leads to.
fn version_in_name(path: &Path) -> Option<String> {
    let file = path.canonicalize().ok()?;
    Some(file.file_name()?.to_str()?.split_once(".so.")?.1.to_owned())
}
