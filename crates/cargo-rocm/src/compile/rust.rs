//! Compiles a crate of kernels in Rust.

use std::path::Path;

use anyhow::{Result, bail};

use super::{Compiled, Level, Options, Standard, check_can_be_a_file};

/// Whether `path` is meant as Rust. A lone file of it is, so that it gets advice and not C++'s errors.
pub(super) fn is_crate(path: &Path) -> bool {
    path.join("Cargo.toml").is_file() || path.ends_with("Cargo.toml") || is_rust_file(path)
}

fn is_rust_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs")
}

pub(super) fn compile(options: &Options) -> Result<Compiled> {
    if is_rust_file(&options.file) {
        bail!("kernels in Rust are compiled as a crate; give the folder that has its Cargo.toml");
    }
    let for_cpp = [
        ("--define", !options.defines.is_empty()),
        ("--include-path", !options.include_paths.is_empty()),
        ("--name-expression", !options.name_expressions.is_empty()),
        ("--opt-level", !matches!(options.opt_level, Level::O3)),
        ("--dialect", options.dialect.is_some()),
        ("--std", !matches!(options.standard, Standard::Cpp17)),
        ("--fast-math", options.fast_math),
        ("--no-cache", options.no_cache),
        ("an option after --", !options.raw_options.is_empty()),
    ];
    if let Some((option, _)) = for_cpp.iter().find(|(_, is_given)| *is_given) {
        bail!(
            "{option} is for C++, and {} is a crate",
            options.file.display()
        );
    }
    options
        .output
        .as_deref()
        .map_or(Ok(()), check_can_be_a_file)?;

    let compiler = rocm_device_build::Options::new()
        .allow_stable(options.allow_stable)
        .line_tables(options.debug_info);
    let compiler =
        (options.features.iter()).fold(compiler, |compiler, name| compiler.feature(name));
    let compiled = compiler.compile(&options.file, options.targets()?)?;
    Ok(Compiled {
        code: compiled.output().clone(),
        log: compiled.warnings().concat(),
        dependencies: compiled.dependencies().into(),
        is_cached: compiled.is_cached(),
        usual_path: format!("{}.hsaco", compiled.name()).into(),
        how_to_mark: "one is marked `#[kernel]`",
    })
}
