//! The calls that compile, and the way from each through the cache to the compiler.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

use hsaco::{CodeObject, Hsaco, Target};

use crate::cache::{Cache, Entry, Key, Miss};
use crate::dependencies::Tracker;
use crate::flags::{self, Abi};
use crate::job::{Job, Stage};
use crate::program::Output;
use crate::{
    Bitcode, CompileOptions, Compiled, Dialect, Error, Result, Source, guards, signatures,
};

/// Compiles `source` for `target` with the [default options](CompileOptions::new), or takes the
/// result from the disk cache.
///
/// `target` is a [`Target`] or a string such as `"gfx1201"`. No GPU is needed. Warnings go to
/// `tracing`; [`CompileOptions::compile`] returns them.
///
/// # Errors
///
/// [`Error::Compile`] with the compiler's messages if it rejects the source. Also if hipRTC is not
/// installed or does not know the target, the source has a NUL in it, or a disk that the compiler
/// writes to is full.
#[doc(alias = "compile_hsaco", alias = "compile_ptx")]
pub fn compile(source: impl Into<Source>, target: impl AsRef<str>) -> Result<Hsaco> {
    CompileOptions::new()
        .compile(source, target)
        .map(Compiled::into_output)
}

impl CompileOptions {
    /// Compiles `source` for one target.
    ///
    /// # Errors
    ///
    /// As [`compile`], and if an option, a header or a name expression is not valid.
    #[doc(alias = "compile_hsaco_with_opts", alias = "arch")]
    pub fn compile(&self, source: impl Into<Source>, target: impl AsRef<str>) -> Result<Compiled> {
        let source = source.into();
        let mut job = Job::new(self, &source, target.as_ref(), Stage::CodeObject)?;
        let run = |job: &Job| {
            self.run(job, source.path(), |output| {
                Ok(code_object(output, job)?.into())
            })
        };
        let unguarded = run(&job)?;
        if !flags::is_checkable() || !guards::fit(&unguarded.output) {
            return Ok(unguarded);
        }
        guards::add_to(&mut job);
        run(&job)
    }

    /// Compiles `source` for each target, into one bundle. A repeated target counts once.
    ///
    /// ```
    /// let source = r#"extern "C" __global__ void one(int* x) { *x = 1; }"#;
    /// let bundle = hiprtc::CompileOptions::new().compile_bundle(source, ["gfx942", "gfx1100"])?;
    ///
    /// let device = "gfx942:sramecc+:xnack-".parse()?;
    /// assert_eq!(bundle.output().code_object_for(&device)?.target().as_str(), "gfx942");
    /// # Ok::<(), hiprtc::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`Self::compile`] for the first target that fails, and if there is no target.
    pub fn compile_bundle(
        &self,
        source: impl Into<Source>,
        targets: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<Compiled> {
        let source = source.into();
        let targets = targets
            .into_iter()
            .map(|target| Target::new(target.as_ref()))
            .collect::<Result<BTreeSet<_>, _>>()?;
        if targets.is_empty() {
            return Err(Error::invalid("the list of targets", "it is empty"));
        }
        let parts = targets
            .iter()
            .map(|target| self.compile(&source, target))
            .collect::<Result<Vec<_>>>()?;
        let logs: Vec<_> = parts
            .iter()
            .map(Compiled::log)
            .filter(|log| !log.is_empty())
            .collect();
        let dependencies: BTreeSet<_> = parts
            .iter()
            .flat_map(Compiled::dependencies)
            .cloned()
            .collect();
        Ok(Compiled {
            output: Hsaco::bundle(
                parts
                    .iter()
                    .flat_map(|part| part.output.code_objects())
                    .cloned(),
            )?,
            log: logs.join("\n"),
            dependencies: dependencies.into_iter().collect(),
            is_cached: parts.iter().all(Compiled::is_cached),
        })
    }

    /// Compiles `source` to [`Bitcode`], which may use functions and variables that another source
    /// defines (`-fgpu-rdc`). Here hipRTC lowers the names of kernels only, not of variables.
    ///
    /// # Errors
    ///
    /// As [`Self::compile`].
    pub fn compile_bitcode(
        &self,
        source: impl Into<Source>,
        target: impl AsRef<str>,
    ) -> Result<Compiled<Bitcode>> {
        let source = source.into();
        let job = Job::new(self, &source, target.as_ref(), Stage::Bitcode)?;
        self.run(&job, source.path(), |output| {
            Ok(Bitcode {
                bytes: output.code.as_slice().into(),
                target: job.target.clone(),
                abi: Some(Abi::of(&job.arguments, &job.target)),
                names: output.names.as_slice().into(),
            })
        })
    }

    /// Links bitcode into a code object, optimising across the parts. It keeps their lowered names.
    ///
    /// Use the options that compiled the parts. No GPU is needed.
    ///
    /// ```
    /// let options = hiprtc::CompileOptions::new();
    /// let library = options.compile_bitcode("__device__ int answer() { return 42; }", "gfx1100")?;
    /// let kernel = options.compile_bitcode(
    ///     r#"__device__ int answer();
    ///        extern "C" __global__ void ask(int* out) { *out = answer(); }"#,
    ///     "gfx1100",
    /// )?;
    ///
    /// let linked = options.link([library.output(), kernel.output()])?;
    /// assert!(linked.output().code_objects()[0].kernel("ask").is_some());
    /// # Ok::<(), hiprtc::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Compile`] if a symbol is undefined or defined twice. Also if there are no parts,
    /// their targets differ, or one differs from these options in `-mwavefrontsize64` or
    /// `-mcode-object-version=`.
    #[doc(alias = "hiprtcLinkComplete")]
    pub fn link<'a>(&self, parts: impl IntoIterator<Item = &'a Bitcode>) -> Result<Compiled> {
        let parts: Vec<_> = parts.into_iter().cloned().collect();
        let refuse = |reason: String| Error::invalid("the list of bitcode to link", reason);
        let target = parts
            .first()
            .ok_or_else(|| refuse("it is empty".into()))?
            .target();
        if let Some(other) = parts
            .iter()
            .map(Bitcode::target)
            .find(|other| *other != target)
        {
            return Err(refuse(format!(
                "it has parts for both {target} and {other}"
            )));
        }
        // `hiprtcLink…` always builds for the current device, so it fails where there is none, and
        // it gives no log. The compiler links just as well, into a source that is empty.
        let mut options = self.clone();
        options.name_expressions.clear();
        let mut job = Job::new(
            &options,
            &Source::new("").with_name("the linked bitcode"),
            target.as_str(),
            Stage::CodeObject,
        )?;
        let abi = Abi::of(&job.arguments, &job.target);
        if let Some(option) = parts
            .iter()
            .find_map(|part| part.abi.as_ref()?.difference(&abi))
        {
            return Err(refuse(format!(
                "a part and the link differ in `{option}`; give all of them the same"
            )));
        }
        job.bitcode = parts;
        self.run(&job, None, |output| Ok(code_object(output, &job)?.into()))
    }

    /// Takes the job's output from the cache or the compiler, and has `accept` validate it.
    fn run<T>(
        &self,
        job: &Job,
        source_file: Option<&Path>,
        accept: impl Fn(&Output) -> Result<T>,
    ) -> Result<Compiled<T>> {
        let _span =
            tracing::debug_span!("compile", source = job.name, target = %job.target).entered();
        let cache = self.cache.as_ref().map(|cache| (cache, Key::of(job)));
        let hit = cache.as_ref().and_then(|(cache, key)| {
            cache
                .load(key)
                .and_then(|entry| with_signatures(entry, job, cache, key))
                .and_then(|entry| Ok((accept(&entry.output).or(Err(Miss::Damaged))?, entry)))
                .inspect(|_| tracing::debug!(%key, "kernel cache hit"))
                .inspect_err(|miss| tracing::debug!(%key, reason = %miss, "kernel cache miss"))
                .ok()
        });
        let is_cached = hit.is_some();
        let (output, entry) = match hit {
            Some(hit) => hit,
            None => {
                let (entry, is_repeatable) = run_compiler(job)?;
                let output = accept(&entry.output)?;
                match cache {
                    Some((cache, key)) if is_repeatable => cache.store(&key, &entry),
                    Some(_) => {
                        tracing::debug!("not caching a kernel whose inputs cannot all be watched")
                    }
                    None => {}
                }
                (output, entry)
            }
        };
        let log = entry.output.log;
        if !log.is_empty() {
            tracing::warn!(source = job.name, "{log}");
        }
        let dependencies: BTreeSet<_> = entry
            .dependencies
            .into_files()
            .chain(source_file.map(Path::to_owned))
            .collect();
        Ok(Compiled {
            output,
            log,
            dependencies: dependencies.into_iter().collect(),
            is_cached,
        })
    }
}

/// Brings an entry from before signatures were recorded up to date, in the cache too.
fn with_signatures(mut entry: Entry, job: &Job, cache: &Cache, key: &Key) -> Result<Entry, Miss> {
    if entry.has_signatures {
        return Ok(entry);
    }
    if job.stage == Stage::Bitcode {
        return Err(Miss::NoSignatures);
    }
    let object = code_object(&entry.output, job).or(Err(Miss::Damaged))?;
    match signatures::add_to(&object, job) {
        Ok(object) => {
            entry.output.code = Hsaco::from(object).as_bytes().to_vec();
            entry.has_signatures = true;
            cache.store(key, &entry);
        }
        // A hit needs no room on any disk, so the code is served as it is, and the next hit tries again.
        Err(error) => tracing::warn!(%error, "cannot add signatures to a cached kernel"),
    }
    Ok(entry)
}

/// The result, and whether its dependencies are known well enough to reuse it.
fn run_compiler(job: &Job) -> Result<(Entry, bool)> {
    let started = Instant::now();
    let tracker = Tracker::start(job);
    let run = |job: &Job| signatures::compile(job, tracker.is_complete());
    let (output, opened) = match run(job) {
        // Most of them clash with hipRTC's built-in header. That is tried first, as it is quicker, and
        // as the scan also sees an `#include` that is never reached.
        Err(Error::Compile { .. })
            if job.dialect == Dialect::Hip && tracker.includes_device_library() =>
        {
            run(&job.with_installed_headers()?)?
        }
        result => result?,
    };
    let (dependencies, is_complete) = tracker.finish(opened);
    tracing::info!(source = job.name, target = %job.target, elapsed = ?started.elapsed(), "compiled a kernel");
    Ok((
        Entry {
            output,
            dependencies,
            has_signatures: true,
        },
        is_complete,
    ))
}

fn code_object(output: &Output, job: &Job) -> Result<CodeObject> {
    let object = Hsaco::from_binary(output.code.clone())?
        .code_object_for(&job.target)?
        .clone();
    let mut names = output
        .names
        .iter()
        .chain(job.bitcode.iter().flat_map(|part| &*part.names))
        .peekable();
    match names.peek() {
        Some(_) => {
            Ok(object.with_lowered_names(names.map(|(expression, name)| (expression, name)))?)
        }
        None => Ok(object),
    }
}
