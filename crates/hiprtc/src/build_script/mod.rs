//! What a build script calls: bundles, typed functions and host launchers.

mod clang;
mod launchers;
#[cfg(target_os = "linux")]
pub(crate) mod restart;
mod typed;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use crate::{CompileOptions, Error, Hsaco, Result, Source, cache};

impl CompileOptions {
    /// For a build script: compiles the file at `path` into a bundle in `OUT_DIR`, and returns the
    /// bundle's path. `kernels/add.hip` becomes `add.hsaco`.
    ///
    /// It tells Cargo to run the script again when the file, a header or ROCm's location changes,
    /// and shows the compiler's warnings as Cargo's.
    ///
    /// ```standalone_crate
    /// # let package = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&package)?;
    /// # unsafe { std::env::set_var("OUT_DIR", package.path()) };
    /// # std::fs::create_dir("kernels")?;
    /// # std::fs::write("kernels/add.hip", "__global__ void add(int* x) { ++*x; }")?;
    /// // In `main` of build.rs:
    /// let bundle = hiprtc::CompileOptions::new().build("kernels/add.hip", ["gfx942", "gfx1201"])?;
    /// assert!(bundle.ends_with("add.hsaco"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// The crate then passes `include_bytes!(concat!(env!("OUT_DIR"), "/add.hsaco")).to_vec()` to
    /// [`Hsaco::from_binary`](crate::Hsaco::from_binary), and needs no compiler where it runs.
    ///
    /// # Errors
    ///
    /// As [`Self::compile_bundle`], if a file cannot be read or written, if an earlier call wrote
    /// other code to the same name, and outside a build script.
    pub fn build(
        &self,
        path: impl AsRef<Path>,
        targets: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<PathBuf> {
        Ok(self.write_bundle(path.as_ref(), targets)?.0)
    }

    fn write_bundle(
        &self,
        path: &Path,
        targets: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<(PathBuf, Hsaco)> {
        let out_dir = out_dir()?;
        let compiled = self.compile_bundle(Source::from_file(path)?, targets)?;
        let file_name = path.with_extension("hsaco");
        let bundle = out_dir.join(file_name.file_name().unwrap_or_default());
        claim(&bundle, compiled.output().as_bytes())?;
        fs::write(&bundle, compiled.output().as_bytes()).map_err(Error::io("write", &bundle))?;

        tell_cargo(compiled.dependencies(), compiled.log());
        Ok((bundle, compiled.into_output()))
    }
}

fn out_dir() -> Result<PathBuf> {
    let reason = "it is not set; outside a build script, call `compile_bundle`";
    let dir = env::var_os("OUT_DIR").ok_or_else(|| Error::invalid("OUT_DIR", reason))?;
    Ok(dir.into())
}

/// Says when to run the script again, and passes the compiler's warnings on.
fn tell_cargo(dependencies: &[PathBuf], log: &str) {
    for file in dependencies {
        println!("cargo::rerun-if-changed={}", file.display());
    }
    for variable in cache::COMPILER_VARIABLES
        .iter()
        .chain([&crate::flags::CHECKABLE])
    {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    #[cfg(target_os = "linux")]
    restart::watch_runner();
    for line in log.lines() {
        println!("cargo::warning={line}");
    }
}

/// Keeps `a/add.hip` and `b/add.hip`, or one file under two sets of options, from silently replacing
/// each other's bundle.
fn claim(bundle: &Path, bytes: &[u8]) -> Result<()> {
    static WRITTEN: Mutex<BTreeMap<PathBuf, blake3::Hash>> = Mutex::new(BTreeMap::new());
    let hash = blake3::hash(bytes);
    let mut written = WRITTEN.lock().unwrap_or_else(PoisonError::into_inner);
    if *written.entry(bundle.to_owned()).or_insert(hash) == hash {
        return Ok(());
    }
    Err(Error::invalid(
        format!("the output {}", bundle.display()),
        "this build script has already written other code there; rename one source, or call \
         `compile_bundle` and write the bytes yourself",
    ))
}
