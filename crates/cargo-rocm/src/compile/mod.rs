//! `cargo rocm compile`.

mod destination;
mod rust;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use hip::HipContext;
use hiprtc::{CompileOptions, CppStandard, Dialect, OptLevel, Source};
use hsaco::{Hsaco, ParseTargetError, Target};
use serde::Serialize;

use self::destination::{check_can_be_a_file, check_is_no_input, replace};
use crate::exit::Exit;
use crate::inspect::Description;
use crate::output::{self, GREEN, counted};

#[derive(Debug, Args)]
pub(crate) struct Options {
    /// The source file, in HIP or CUDA; or the folder of a crate of kernels in Rust
    file: PathBuf,
    /// A target such as gfx1201 or gfx90a:xnack-, or `native` for this machine's GPUs. Several
    /// make a bundle
    #[arg(short, long = "target", value_name = "TARGET", required = true)]
    #[arg(value_delimiter = ',', value_parser = Wanted::parse)]
    targets: Vec<Wanted>,
    /// The file to write [default: the source's or the crate's name with .hsaco, in the current folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Turn on features of a crate
    #[arg(short = 'F', long, value_name = "FEATURE", value_delimiter = ',')]
    features: Vec<String>,
    /// Compile a crate with the stable toolchain, by unlocking its unstable features
    #[arg(long)]
    allow_stable: bool,
    /// Define a macro
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Search a folder for headers
    #[arg(short = 'I', long = "include-path", value_name = "FOLDER")]
    include_paths: Vec<PathBuf>,
    /// Instantiate a template, such as `scale<float>`, so that it can be loaded by that name
    #[arg(short, long = "name-expression", value_name = "EXPRESSION")]
    name_expressions: Vec<String>,
    /// How hard to optimise
    #[arg(short = 'O', long, value_name = "LEVEL", default_value = "3")]
    opt_level: Level,
    /// The source's language [default: cuda for a .cu file, else hip]
    #[arg(long, value_name = "LANGUAGE")]
    dialect: Option<Language>,
    /// The version of C++
    #[arg(long = "std", value_name = "VERSION", default_value = "c++17")]
    standard: Standard,
    /// Let the compiler reorder and approximate floating-point arithmetic
    #[arg(long)]
    fast_math: bool,
    /// Add information for debuggers and profilers
    #[arg(short = 'g', long)]
    debug_info: bool,
    /// Neither read nor fill the kernel cache
    #[arg(long)]
    no_cache: bool,
    /// Describe the result as JSON
    #[arg(long)]
    json: bool,
    /// Options for clang, unchecked. They turn the kernel cache off
    #[arg(last = true, value_name = "CLANG_OPTION")]
    raw_options: Vec<String>,
}

#[derive(Debug, Clone)]
enum Wanted {
    Native,
    Named(Target),
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Level {
    #[value(name = "0")]
    O0,
    #[value(name = "1")]
    O1,
    #[value(name = "2")]
    O2,
    #[value(name = "3")]
    O3,
    #[value(name = "s")]
    Size,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Language {
    Hip,
    Cuda,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Standard {
    #[value(name = "c++14")]
    Cpp14,
    #[value(name = "c++17")]
    Cpp17,
    #[value(name = "c++20")]
    Cpp20,
    #[value(name = "c++23")]
    Cpp23,
}

/// What `--json` prints.
#[derive(Debug, Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    description: Description,
    log: &'a str,
    dependencies: Vec<String>,
    cached: bool,
}

/// What either compiler has made.
struct Compiled {
    code: Hsaco,
    log: String,
    dependencies: Vec<PathBuf>,
    is_cached: bool,
    /// Where it goes unless `--output` says.
    usual_path: PathBuf,
    /// What to say if it has no kernel.
    how_to_mark: &'static str,
}

pub(crate) fn run(options: &Options) -> Result<Exit> {
    let compiled = match rust::is_crate(&options.file) {
        true => rust::compile(options)?,
        false => compile_cpp(options)?,
    };
    if !compiled.log.is_empty() {
        output::status(compiled.log.trim_end());
    }

    let path = options.output.as_ref().unwrap_or(&compiled.usual_path);
    check_is_no_input(path, &compiled.dependencies)?;
    let hsaco = &compiled.code;
    replace(path, hsaco.as_bytes()).with_context(|| format!("cannot write {}", path.display()))?;

    let kernels = hsaco.code_objects().iter().flat_map(|code| code.kernels());
    let kernels = BTreeSet::from_iter(kernels.map(|kernel| kernel.name()));
    if kernels.is_empty() {
        output::status(format_args!(
            "note: there is no kernel; {}",
            compiled.how_to_mark
        ));
    }
    if options.json {
        let dependencies = compiled.dependencies.iter();
        output::json(&Summary {
            description: Description::of(path, hsaco),
            log: &compiled.log,
            dependencies: dependencies
                .map(|path| path.display().to_string())
                .collect(),
            cached: compiled.is_cached,
        })?;
    } else {
        output::status(format_args!(
            "{GREEN}Wrote{GREEN:#} {}: {} for {}",
            path.display(),
            counted(kernels.len(), "kernel"),
            Vec::from_iter(options.targets()?.iter().map(Target::as_str)).join(", "),
        ));
    }
    Ok(Exit::Success)
}

fn compile_cpp(options: &Options) -> Result<Compiled> {
    let source = Source::from_file(&options.file)?;
    ensure!(
        options.features.is_empty() && !options.allow_stable,
        "--features and --allow-stable are for a crate, and {} is a file of C++",
        options.file.display()
    );
    let usual_path = options.output_path()?;
    check_can_be_a_file(&usual_path)?;
    let targets = options.targets()?;
    let compiler = options.compiler();
    let compiled = match &Vec::from_iter(&targets)[..] {
        [target] => compiler.compile(source, target),
        _ => compiler.compile_bundle(source, &targets),
    }?;
    Ok(Compiled {
        code: compiled.output().clone(),
        log: compiled.log().into(),
        dependencies: compiled.dependencies().into(),
        is_cached: compiled.is_cached(),
        usual_path,
        how_to_mark: "one is marked `__global__`, and a template needs --name-expression",
    })
}

impl Wanted {
    fn parse(text: &str) -> Result<Self, ParseTargetError> {
        match text {
            "native" => Ok(Self::Native),
            id => Target::new(id).map(Self::Named),
        }
    }
}

impl Options {
    fn targets(&self) -> Result<BTreeSet<Target>> {
        let mut targets = BTreeSet::new();
        for wanted in &self.targets {
            match wanted {
                Wanted::Named(target) => targets.extend([target.clone()]),
                Wanted::Native => {
                    targets.extend(native_targets().context("cannot resolve the target `native`")?)
                }
            }
        }
        Ok(targets)
    }

    fn compiler(&self) -> CompileOptions {
        let mut compiler = CompileOptions::new()
            .dialect(match self.dialect {
                Some(Language::Hip) => Dialect::Hip,
                Some(Language::Cuda) => Dialect::Cuda,
                None => Dialect::of_file(&self.file),
            })
            .opt_level(match self.opt_level {
                Level::O0 => OptLevel::O0,
                Level::O1 => OptLevel::O1,
                Level::O2 => OptLevel::O2,
                Level::O3 => OptLevel::O3,
                Level::Size => OptLevel::Size,
            })
            .cpp_standard(match self.standard {
                Standard::Cpp14 => CppStandard::Cpp14,
                Standard::Cpp17 => CppStandard::Cpp17,
                Standard::Cpp20 => CppStandard::Cpp20,
                Standard::Cpp23 => CppStandard::Cpp23,
            })
            .fast_math(self.fast_math)
            .debug_info(self.debug_info);
        for definition in &self.defines {
            let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
            compiler = compiler.define(name, value);
        }
        for folder in &self.include_paths {
            compiler = compiler.include_path(folder);
        }
        for expression in &self.name_expressions {
            compiler = compiler.name_expression(expression);
        }
        for option in &self.raw_options {
            // SAFETY: the user vouches for it, as on clang's own command line. This process does
            // nothing but compile, so an exit loses nothing, and the output is validated.
            compiler = unsafe { compiler.raw_option(option) };
        }
        // The cache cannot know what files a raw option reads or writes.
        if self.no_cache || !self.raw_options.is_empty() {
            compiler = compiler.cache(None);
        }
        compiler
    }

    fn output_path(&self) -> Result<PathBuf> {
        match (&self.output, self.file.file_name()) {
            (Some(path), _) => Ok(path.clone()),
            (None, Some(name)) => Ok(Path::new(name).with_extension("hsaco")),
            (None, None) => bail!("{} has no name; give --output", self.file.display()),
        }
    }
}

fn native_targets() -> hip::Result<Vec<Target>> {
    // With no device, opening the first gives the error that explains it.
    (0..HipContext::device_count()?.max(1))
        .map(|ordinal| Ok(HipContext::new(ordinal)?.target().clone()))
        .collect()
}
