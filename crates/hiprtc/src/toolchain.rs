//! The installed compiler: where its headers are, and what tells it from any other.

use std::ffi::{OsString, c_int};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::UNIX_EPOCH;

use rocm_loader::__private::Call;
use rocm_loader::components::HIPRTC;

use crate::{Result, result, sys};

#[derive(Clone)]
pub(crate) struct Toolchain {
    pub(crate) library: &'static sys::Library,
    /// ROCm's headers, unless they are in the folder that every compiler searches.
    pub(crate) rocm_include: Option<PathBuf>,
    /// `stddef.h` and its like, which a compiler that has been moved does not find by itself.
    pub(crate) clang_include: Option<PathBuf>,
    /// The libraries that make up the compiler.
    pub(crate) parts: Vec<PathBuf>,
    /// Changes when any of them does. `hiprtcVersion` alone will not do: it is 9.0 in every release.
    pub(crate) fingerprint: Vec<OsString>,
}

/// What the names of the compiler's libraries contain.
const PART_NAMES: [&str; 4] = ["hiprtc", "amd_comgr", "libLLVM", "libclang-cpp"];

impl Toolchain {
    pub(crate) fn get() -> Result<&'static Self> {
        static TOOLCHAIN: OnceLock<Toolchain> = OnceLock::new();
        if let Some(toolchain) = TOOLCHAIN.get() {
            return Ok(toolchain);
        }
        #[cfg(target_os = "linux")]
        crate::build_script::restart::if_needed()?;
        // Or an exit could refuse the call for the version, and leave a wrong fingerprint.
        let _call = Call::enter(&HIPRTC)?;
        let library = sys::library()?;
        Ok(TOOLCHAIN.get_or_init(|| Self::inspect(library)))
    }

    fn inspect(library: &'static sys::Library) -> Self {
        let install = library.install();
        let parts = children(install.library_dir(), |name| {
            PART_NAMES.iter().any(|part| name.contains(part))
        });
        Self {
            library,
            // Naming it again would move it ahead of the C++ library, whose `#include_next` then fails.
            rocm_include: install
                .include_dir()
                .filter(|dir| *dir != Path::new("/usr/include"))
                .map(Path::to_owned),
            clang_include: clang_include(install.prefix()),
            fingerprint: fingerprint(
                library.hip_version(),
                result::version().unwrap_or_default(),
                parts.iter().map(PathBuf::as_path).chain([library.path()]),
            ),
            parts,
        }
    }

    /// Before HIP 7, hipRTC defines `int64_t` and `uint64_t` itself, and not as the C library does.
    pub(crate) fn predefines_int64(&self) -> bool {
        self.library.hip_version().major() < 7
    }
}

/// It goes into stored keys, so nothing here may rest on how `Debug` or `Display` prints a type.
pub(crate) fn fingerprint<'a>(
    hip: sys::HipVersion,
    (major, minor): (c_int, c_int),
    files: impl IntoIterator<Item = &'a Path>,
) -> Vec<OsString> {
    let versions = format!("{}.{} {major}.{minor}", hip.major(), hip.minor());
    let stamp = |path| {
        let file = fs::metadata(path).ok()?;
        let written = file
            .modified()
            .ok()?
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        Some(format!("{} {}", file.len(), written.as_nanos()))
    };
    let files = files
        .into_iter()
        .flat_map(|path| [path.into(), stamp(path).unwrap_or_default().into()]);
    [versions.into()].into_iter().chain(files).collect()
}

/// The headers of the newest clang under `prefix`.
pub(crate) fn clang_include(prefix: &Path) -> Option<PathBuf> {
    let mut roots = vec![prefix.to_owned(), prefix.join("llvm")];
    roots.extend(children(&prefix.join("lib"), |name| {
        name.starts_with("llvm")
    }));
    let major = |dir: &PathBuf| {
        dir.file_name()?
            .to_str()?
            .split('.')
            .next()?
            .parse::<u32>()
            .ok()
    };
    roots
        .iter()
        .flat_map(|root| children(&root.join("lib/clang"), |_| true))
        .filter(|dir| dir.join("include/stddef.h").is_file())
        .max_by_key(major)
        .map(|dir| dir.join("include"))
}

pub(crate) fn children(dir: &Path, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries
        .filter(|entry| entry.file_name().to_str().is_some_and(&wanted))
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}
