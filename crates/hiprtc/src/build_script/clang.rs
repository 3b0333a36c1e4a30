//! Finds ROCm's clang, and runs it only for an object that is out of date.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{env, fs, io};

use crate::{Error, Result, cache, scratch, toolchain};

/// The folder of clang, as AMD's own tools take it.
const VARIABLE: &str = "HIP_CLANG_PATH";

pub(super) struct Clang(PathBuf);

/// What one compilation gave.
pub(super) enum Outcome {
    Object { log: String, inputs: Vec<PathBuf> },
    Rejected { log: String },
}

impl Clang {
    /// The one that belongs to the ROCm in `prefix`.
    pub(super) fn find(prefix: &Path) -> Result<Self> {
        println!("cargo::rerun-if-env-changed={VARIABLE}");
        let folders = match env::var_os(VARIABLE).filter(|folder| !folder.is_empty()) {
            Some(folder) => vec![folder.into()],
            None => {
                // Debian can have several, of which one has ROCm's device library.
                let debians =
                    toolchain::children(&prefix.join("lib"), |name| name.starts_with("llvm-"));
                let has_device_library = |llvm: &PathBuf| {
                    let versions = toolchain::children(&llvm.join("lib/clang"), |_| true);
                    versions
                        .iter()
                        .any(|version| version.join("amdgcn").is_dir())
                };
                let debians = debians.into_iter().rev().filter(has_device_library);
                let amds = ["llvm", "lib/llvm", "lib64/rocm/llvm"].map(|dir| prefix.join(dir));
                let roots = amds.into_iter().chain(debians).chain([prefix.to_owned()]);
                roots.map(|root| root.join("bin")).collect()
            }
        };
        let found = folders
            .iter()
            .map(|folder| folder.join("clang++"))
            .find(|path| path.is_file());
        found.map(Self).ok_or_else(|| {
            let folders: Vec<_> = folders.iter().map(|dir| dir.display().to_string()).collect();
            let cause = format!(
                "there is no clang++ in {}; install it (`rocm-llvm`, or Debian's `hipcc`), or set {VARIABLE} to \
                 its folder",
                folders.join(", ")
            );
            Error::io("find the clang of the ROCm in", prefix)(io::Error::new(io::ErrorKind::NotFound, cause))
        })
    }

    /// Compiles `source` to `object`, unless it has done so before and no input has changed since.
    pub(super) fn compile(
        &self,
        arguments: &[OsString],
        source: &Path,
        object: &Path,
    ) -> Result<Outcome> {
        let [headers, log_file, stamp] =
            ["headers", "log", "stamp"].map(|kind| object.with_extension(kind));
        let inputs = || -> Result<Vec<PathBuf>> {
            let opened = scratch::read_header_list(&headers)?.unwrap_or_default();
            let all = opened
                .into_iter()
                .chain([source.to_owned(), self.0.clone()]);
            Ok(all.collect::<BTreeSet<_>>().into_iter().collect())
        };
        if let (Ok(old), Ok(log), true) = (
            fs::read(&stamp),
            fs::read_to_string(&log_file),
            object.is_file(),
        ) {
            let inputs = inputs()?;
            if old == digest(arguments, &inputs).as_bytes() {
                return Ok(Outcome::Object { log, inputs });
            }
        }

        // The host's pass and each target's append to the list, where `-MD` would give only the host's.
        for file in [&stamp, &headers] {
            fs::write(file, "").map_err(Error::io("write", file))?;
        }
        let mut command = Command::new(&self.0);
        command.args([
            "-Xclang",
            "-sys-header-deps",
            "-Xclang",
            "-header-include-file",
            "-Xclang",
        ]);
        command
            .arg(&headers)
            .args(["-c", "-o"])
            .arg(object)
            .args(["-x", "hip"])
            .arg(source);
        let started = SystemTime::now();
        let output = command
            .args(arguments)
            .output()
            .map_err(Error::io("run", &self.0))?;
        let log = String::from_utf8_lossy(&output.stderr)
            .trim_end()
            .to_owned();
        if !output.status.success() {
            let log = match log.is_empty() {
                true => format!("{} ended with {}", self.0.display(), output.status),
                false => log,
            };
            return Ok(Outcome::Rejected { log });
        }
        let inputs = inputs()?;
        fs::write(&log_file, &log).map_err(Error::io("write", &log_file))?;
        // A file that was edited meanwhile may have been read as it was before.
        let is_older = |path: &PathBuf| {
            fs::metadata(path)
                .and_then(|file| file.modified())
                .is_ok_and(|at| at < started)
        };
        if inputs.iter().all(is_older) {
            fs::write(&stamp, digest(arguments, &inputs).as_bytes())
                .map_err(Error::io("write", &stamp))?;
        }
        Ok(Outcome::Object { log, inputs })
    }
}

/// Changes with the options, the variables that steer the compiler, and any input's size or time.
fn digest(arguments: &[OsString], inputs: &[PathBuf]) -> blake3::Hash {
    let variables = cache::COMPILER_VARIABLES.iter().map(env::var_os);
    let stamps = inputs.iter().map(|path| {
        let file = fs::metadata(path).ok();
        (path, file.map(|file| (file.len(), file.modified().ok())))
    });
    let all = (arguments, Vec::from_iter(variables), Vec::from_iter(stamps));
    blake3::hash(format!("{all:?}").as_bytes())
}
