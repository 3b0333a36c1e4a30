#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod bindings;
mod cargo;
mod description;
mod error;
mod formatters;
mod toolchain;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use hsaco::{CodeObject, Hsaco, Target};
pub use rocm_error::ErrorKind;

use crate::cargo::Build;
use crate::description::Kernel;
pub use crate::error::{Error, Result};
pub use crate::toolchain::Toolchain;

/// Compiles the crate in `folder` for each of `targets`, and writes the host's functions for its kernels.
///
/// It is [`Options::build`] with the defaults.
///
/// # Errors
///
/// As [`Options::build`].
pub fn build(
    folder: impl AsRef<Path>,
    targets: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<Compiled> {
    Options::new().build(folder, targets)
}

/// How to compile a crate of kernels.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Options {
    features: Vec<String>,
    allows_stable: bool,
    keeps_line_tables: bool,
    target_dir: Option<PathBuf>,
}

/// A crate's kernels, for all targets.
#[derive(Debug)]
pub struct Compiled {
    name: String,
    code: Hsaco,
    kernels: Vec<Kernel>,
    dependencies: Vec<PathBuf>,
    warnings: Vec<String>,
    is_cached: bool,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Turns on a feature of the crate.
    pub fn feature(mut self, name: impl Into<String>) -> Self {
        self.features.push(name.into());
        self
    }

    /// Whether a stable compiler may be used, with its unstable features unlocked. `ROCM_RS_ALLOW_STABLE=1`
    /// does the same, and leaves the choice to whoever builds.
    pub fn allow_stable(mut self, allow: bool) -> Self {
        self.allows_stable = allow;
        self
    }

    /// Whether the code keeps its line tables, for debuggers and the simulator's checker. `ROCM_RS_CHECKABLE=1`
    /// does the same. The instructions are the same either way.
    pub fn line_tables(mut self, keep: bool) -> Self {
        self.keeps_line_tables = keep;
        self
    }

    /// Where Cargo builds for the GPU. The default is `rocm-kernels` in the target folder, which all profiles and
    /// build scripts share. `ROCM_RS_TARGET_DIR` beats both.
    pub fn target_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.target_dir = Some(folder.into());
        self
    }

    /// For a build script: compiles the crate in `folder`, and writes `NAME.hsaco` and `NAME.rs` to `OUT_DIR`, where
    /// `NAME` is the crate's. It tells Cargo which files and variables to watch, and shows the compiler's warnings.
    ///
    /// # Errors
    ///
    /// As [`compile`](Self::compile), and outside a build script.
    pub fn build(
        &self,
        folder: impl AsRef<Path>,
        targets: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Compiled> {
        let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(Error::NotABuildScript)?);
        Toolchain::watch();
        for variable in ["ROCM_RS_CHECKABLE", "ROCM_RS_TARGET_DIR"] {
            println!("cargo::rerun-if-env-changed={variable}");
        }
        let mut options = self.clone();
        options.target_dir.get_or_insert_with(|| {
            let is_target_dir = |folder: &&Path| folder.join("CACHEDIR.TAG").is_file();
            let root = out.ancestors().take(7).find(is_target_dir);
            root.unwrap_or(&out).join(cargo::FOLDER)
        });
        let compiled = options.compile(folder, targets)?;
        for file in &compiled.dependencies {
            println!("cargo::rerun-if-changed={}", file.display());
        }
        for line in compiled.warnings.iter().flat_map(|warning| warning.lines()) {
            println!("cargo::warning={line}");
        }
        let path = |extension| out.join(format!("{}.{extension}", compiled.name));
        write(&path("hsaco"), compiled.code.as_bytes())?;
        let functions = bindings::generate(&compiled.name, &compiled.kernels);
        write(&path("rs"), functions.as_bytes())?;
        Ok(compiled)
    }

    /// Compiles the crate in `folder`, which may also name its `Cargo.toml`. It needs no ROCm and no GPU.
    ///
    /// # Errors
    ///
    /// If there is no toolchain for it, the crate does not compile, or a safe kernel's stack has no bound.
    pub fn compile(
        &self,
        folder: impl AsRef<Path>,
        targets: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Compiled> {
        let targets = targets.into_iter().map(|id| Target::new(id.as_ref()));
        let targets = targets.collect::<Result<BTreeSet<_>, _>>()?;
        if targets.is_empty() {
            return Err(Error::NoTarget);
        }
        let mut build = Build::new(self, folder.as_ref())?;
        let (mut objects, mut kernels) = (Vec::new(), None);
        for target in &targets {
            let mut image = build.run(target)?;
            let described = description::read(&image)?;
            formatters::list(&mut image)?;
            let code = Hsaco::from_binary(image)?;
            for object in code.code_objects() {
                check_stacks(object, &described)?;
                let names = described
                    .iter()
                    .map(|kernel| (kernel.name.clone(), kernel.symbol()));
                objects.push(object.with_lowered_names(names)?);
            }
            if *kernels.get_or_insert_with(|| described.clone()) != described {
                return Err(Error::TargetsDiffer(target.clone()));
            }
        }
        let code = match &objects[..] {
            [only] => only.clone().into(),
            _ => Hsaco::bundle(objects)?,
        };
        Ok(build.finish(code, kernels.unwrap_or_default()))
    }
}

impl Compiled {
    /// The code: a bundle, if there are several targets.
    pub fn output(&self) -> &Hsaco {
        &self.code
    }

    /// The crate's name, as Rust spells it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The sources and manifests that went into it, but for those of published crates.
    pub fn dependencies(&self) -> &[PathBuf] {
        &self.dependencies
    }

    /// What the compiler warned of.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether Cargo had nothing to compile.
    pub fn is_cached(&self) -> bool {
        self.is_cached
    }
}

/// A GPU's stack has no guard page, so a kernel is safe only if the compiler can tell how much it needs.
fn check_stacks(object: &CodeObject, kernels: &[Kernel]) -> Result<()> {
    let is_unbounded = |kernel: &&Kernel| {
        !kernel.is_unsafe
            && (object.kernel(&kernel.symbol())).is_none_or(|it| it.uses_dynamic_stack())
    };
    match kernels.iter().find(is_unbounded) {
        Some(kernel) => Err(Error::UnboundedStack(kernel.name.clone())),
        None => Ok(()),
    }
}

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty() && value != "0")
}

/// Leaves a file alone that has these contents, since whatever depends on it would be built again.
fn write(path: &Path, contents: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|existing| existing == contents) {
        return Ok(());
    }
    fs::write(path, contents).map_err(Error::io("write", path))
}
