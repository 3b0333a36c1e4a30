//! Looks for rocBLAS's kernels before it does, since the process is aborted if there are none.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use hip::HipContext;

use crate::{Error, Result, result, sys};

/// The kernels that a routine needs.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Kernels {
    /// Those inside the library.
    BuiltIn,
    /// Also those for GEMM, which it loads from a folder.
    Gemm,
}

/// Remembers which kernels a device has been found to have.
#[derive(Debug, Default)]
pub(crate) struct Found([OnceLock<()>; 2]);

impl Found {
    #[inline]
    pub(crate) fn require(&self, kernels: Kernels, context: &HipContext) -> Result<()> {
        let found = &self.0[kernels as usize];
        if found.get().is_none() {
            check(kernels, context)?;
            found.get_or_init(|| ());
        }
        Ok(())
    }
}

/// Checks that rocBLAS has its kernels for the device, without which it aborts the process.
///
/// [`RocBlas`](crate::RocBlas) does this itself. It is for code that reaches rocBLAS through another
/// library, and reads the disk, so remember its answer.
///
/// # Errors
///
/// [`Error::NoKernels`], or if rocBLAS cannot be loaded.
pub fn check_kernels(context: &HipContext) -> Result<()> {
    check(Kernels::Gemm, context)
}

#[cold]
fn check(kernels: Kernels, context: &HipContext) -> Result<()> {
    if env::var_os("ROCM_RS_SKIP_KERNEL_CHECK").is_some_and(|value| value == "1") {
        return Ok(());
    }
    let (processor, xnack) = (
        context.target().processor(),
        context.target().feature("xnack"),
    );
    let require_index = |folder| {
        let folder = for_target(folder, processor, xnack);
        if has_index(&folder, processor) {
            Ok(())
        } else {
            Err(Error::NoKernels {
                processor: processor.into(),
                folder,
            })
        }
    };
    let installed = default_folder(sys::library()?.path(), &result::get_version_string()?);
    // The library is built for the same processors as the folder that comes with it.
    if installed.exists() {
        require_index(installed.clone())?;
    }
    match (kernels, env::var_os("ROCBLAS_TENSILE_LIBPATH")) {
        (Kernels::BuiltIn, _) => Ok(()),
        (Kernels::Gemm, None) => require_index(installed),
        // rocBLAS appends a slash, so an empty name is the root.
        (Kernels::Gemm, Some(folder)) if folder.is_empty() => require_index("/".into()),
        (Kernels::Gemm, Some(folder)) => require_index(folder.into()),
    }
}

/// The folder that goes with the file `library`, of this `version`.
fn default_folder(library: &Path, version: &str) -> PathBuf {
    let beside = library.parent().unwrap_or(library);
    let first =
        ["../../Tensile/library", "library", "../rocblas/library"].map(|path| beside.join(path));
    // Debian adds some of the version, so that releases can be installed side by side.
    let prefixes = version
        .match_indices('.')
        .map(|(end, _)| &version[..end])
        .chain([version]);
    let versioned = prefixes.map(|version| beside.join("rocblas").join(version).join("library"));
    let found = first
        .into_iter()
        .chain(versioned)
        .find(|folder| folder.exists());
    found.unwrap_or_else(|| beside.join("rocblas/library"))
}

/// The subfolder for the device, where an install is split that way.
fn for_target(folder: PathBuf, processor: &str, xnack: Option<bool>) -> PathBuf {
    let exact = xnack.map(|on| format!("{processor}-xnack{}", if on { '+' } else { '-' }));
    let mut subfolders = exact
        .into_iter()
        .chain([processor.into()])
        .map(|name| folder.join(name));
    subfolders
        .find(|subfolder| subfolder.exists())
        .unwrap_or(folder)
}

fn has_index(folder: &Path, processor: &str) -> bool {
    let names = [
        format!("_lazy_{processor}"),
        format!("_{processor}"),
        String::new(),
    ];
    let index = names
        .iter()
        .find_map(|name| File::open(folder.join(format!("TensileLibrary{name}.dat"))).ok());
    let mut first = [0];
    // An index is a MessagePack map.
    index.is_some_and(|mut file| file.read_exact(&mut first).is_ok())
        && matches!(first, [0x80..=0x8f | 0xde | 0xdf])
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn finds(files: &[(&str, &[u8])]) -> bool {
        let root = tempfile::tempdir().unwrap();
        let lib = root.path().join("opt/rocm/lib");
        for (path, contents) in files {
            let path = lib.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, contents).unwrap();
        }
        let folder = default_folder(&lib.join("librocblas.so.4"), "4.4.1.abcdef");
        has_index(&for_target(folder, "gfx90a", Some(false)), "gfx90a")
    }

    #[test]
    fn each_known_layout_is_found() {
        for path in [
            "rocblas/library/TensileLibrary_lazy_gfx90a.dat",
            "rocblas/library/TensileLibrary_gfx90a.dat",
            "rocblas/library/TensileLibrary.dat",
            "rocblas/library/gfx90a/TensileLibrary_lazy_gfx90a.dat",
            "rocblas/library/gfx90a-xnack-/TensileLibrary_lazy_gfx90a.dat",
            "rocblas/4/library/TensileLibrary_lazy_gfx90a.dat",
            "rocblas/4.4.1/library/TensileLibrary_lazy_gfx90a.dat",
            "library/TensileLibrary_lazy_gfx90a.dat",
        ] {
            assert!(finds(&[(path, b"\x82")]), "{path}");
        }
    }

    #[test]
    fn what_rocblas_would_not_load_does_not_count() {
        let index = "rocblas/library/TensileLibrary_lazy_gfx90a.dat";
        assert!(!finds(&[(index, b"")]) && !finds(&[(index, b"version https")]));
        for other in [
            "rocblas/library/TensileLibrary_lazy_gfx908.dat",
            "rocblas/library/gfx90a-xnack+/TensileLibrary_lazy_gfx90a.dat",
            "rocblas/5/library/TensileLibrary_lazy_gfx90a.dat",
        ] {
            assert!(!finds(&[(other, b"\x82")]), "{other}");
        }
        for shadow in ["library/README", "rocblas/library/gfx90a/README"] {
            assert!(!finds(&[(index, b"\x82"), (shadow, b"")]), "{shadow}");
        }
    }
}
