//! Loads a library and asks for its version.

use std::ffi::CStr;
use std::path::Path;

use rocm_loader::components::{self, HIP, MIOPEN, RCCL, ROCBLAS, ROCFFT, ROCRAND};
use rocm_loader::{Component, LoadError, LoadErrorKind};

use super::probe::Answer;
use super::report::{Finding, Library};

/// The library of this name, in any case.
pub(super) fn named(name: &str) -> Result<&'static Component, String> {
    let mut all = components::ALL.iter().copied();
    all.find(|component| component.name().eq_ignore_ascii_case(name))
        .ok_or_else(|| {
            let names = components::ALL
                .iter()
                .map(|component| component.name().to_lowercase());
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

/// What the library says of itself. hipBLASLt says nothing without a GPU, and hipRTC gives the
/// version of its interface, not its own.
fn stated_version(component: &Component) -> Option<String> {
    let dotted = |code: i32, major: i32, minor: i32| {
        format!("{}.{}.{}", code / major, code % major / minor, code % minor)
    };
    let mut code = 0;
    if *component == HIP {
        Some(dotted(
            hip::result::device::runtime_version().ok()?,
            10_000_000,
            100_000,
        ))
    } else if *component == ROCBLAS {
        rocblas::result::get_version_string().ok()
    } else if *component == MIOPEN {
        let (mut major, mut minor, mut patch) = (0, 0, 0);
        // SAFETY: it writes one number through each pointer.
        let status =
            unsafe { miopen_sys::miopenGetVersion(&mut major, &mut minor, &mut patch) }.ok()?;
        (status.0 == 0).then(|| format!("{major}.{minor}.{patch}"))
    } else if *component == RCCL {
        // SAFETY: it writes one `int`.
        let status = unsafe { rccl_sys::ncclGetVersion(&mut code) }.ok()?;
        (status.0 == 0).then(|| dotted(code, 10_000, 100))
    } else if *component == ROCRAND {
        // SAFETY: it writes one `int`.
        let status = unsafe { rocrand_sys::rocrand_get_version(&mut code) }.ok()?;
        (status.0 == 0).then(|| dotted(code, 100_000, 100))
    } else if *component == ROCFFT {
        let mut text = [0u8; 256];
        // SAFETY: it writes no more than the length that it is given.
        let status =
            unsafe { rocfft_sys::rocfft_get_version_string(text.as_mut_ptr().cast(), text.len()) }
                .ok()?;
        let text = CStr::from_bytes_until_nul(&text)
            .ok()
            .filter(|_| status.0 == 0)?;
        Some(text.to_string_lossy().into())
    } else {
        None
    }
}

/// The numbers after `.so.` in the name of the file that `path` leads to.
fn version_in_name(path: &Path) -> Option<String> {
    let file = path.canonicalize().ok()?;
    Some(file.file_name()?.to_str()?.split_once(".so.")?.1.to_owned())
}
