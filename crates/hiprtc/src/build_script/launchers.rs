//! Compiles C++ that launches its own kernels, and links it into the crate.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs, io, panic, thread};

use hsaco::Target;
use rocm_loader::Install;

use super::clang::{Clang, Outcome};
use crate::job::{self, Stage};
use crate::{CompileOptions, Dialect, Error, Result, Source, advice, dialect, source};

impl CompileOptions {
    /// For a build script: compiles `files`, whose host functions launch kernels with `<<<…>>>`, into
    /// the static library `name`, and has Cargo link it. It returns the library's path.
    ///
    /// ```no_run
    /// // In `main` of build.rs:
    /// hiprtc::CompileOptions::new().build_launchers("moe", ["src/moe.cu"], ["gfx942", "gfx1201"])?;
    /// # Ok::<(), hiprtc::Error>(())
    /// ```
    ///
    /// The crate declares the functions in an `extern "C"` block, and calls them inside `hip`'s
    /// `Work::call_launcher`. Its programs are linked to HIP, and so need ROCm to start.
    ///
    /// It runs ROCm's clang, on several files at once, and only on those that have changed. The
    /// options apply as they do to hipRTC, but for name expressions and the cache.
    ///
    /// # Errors
    ///
    /// [`Error::Compile`] if clang rejects a file. Also if ROCm, its clang or `ar` is missing, an option
    /// is not valid, there is no file or no target, or the crate is not built for Linux.
    #[doc(alias = "build_lib", alias = "hipcc", alias = "nvcc")]
    pub fn build_launchers(
        &self,
        name: &str,
        files: impl IntoIterator<Item: AsRef<Path>>,
        targets: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<PathBuf> {
        let out_dir = super::out_dir()?;
        if name.is_empty()
            || !name
                .bytes()
                .all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c))
        {
            let reason = "it must consist of letters, digits, `_` and `-`";
            return Err(Error::invalid(
                format!("the library's name {name:?}"),
                reason,
            ));
        }
        if let Some(system) = env::var("CARGO_CFG_TARGET_OS")
            .ok()
            .filter(|system| system != "linux")
        {
            return Err(Error::invalid(
                format!("the system {system}"),
                "host launchers are built for Linux only",
            ));
        }
        let sources = files
            .into_iter()
            .map(Source::from_file)
            .collect::<Result<Vec<_>>>()?;
        let targets = targets
            .into_iter()
            .map(|target| Target::new(target.as_ref()));
        let targets = Vec::from_iter(targets.collect::<Result<BTreeSet<_>, _>>()?);
        for (list, is_empty) in [
            ("files", sources.is_empty()),
            ("targets", targets.is_empty()),
        ] {
            if is_empty {
                return Err(Error::invalid(format!("the list of {list}"), "it is empty"));
            }
        }

        #[cfg(target_os = "linux")]
        super::restart::if_needed()?;
        let (install, hip) = rocm_build::__private::find_hip()?;
        let clang = Clang::find(install.prefix())?;
        let folder = out_dir.join(format!("{name}.launchers"));
        let library = out_dir.join(format!("lib{name}.a"));
        super::claim(
            &library,
            format!("{self:?} {sources:?} {targets:?}").as_bytes(),
        )?;
        let units = sources
            .iter()
            .map(|source| self.unit(source, &targets, &install, &folder));
        let mut units = units.collect::<Result<Vec<_>>>()?;
        let mut seen = BTreeSet::new();
        units.retain(|unit| seen.insert(unit.object.clone()));

        let (mut dependencies, mut log) = (BTreeSet::new(), String::new());
        let outcomes = in_parallel(&units, |unit| {
            clang.compile(&unit.arguments, &unit.path, &unit.object)
        });
        for (unit, outcome) in units.iter().zip(outcomes) {
            match outcome? {
                Outcome::Object {
                    log: warnings,
                    inputs,
                } => {
                    log.extend(warnings.lines().flat_map(|line| [line, "\n"]));
                    // What this script wrote is newer than its start, and would make Cargo run it again.
                    dependencies.extend(
                        inputs
                            .into_iter()
                            .filter(|path| !path.starts_with(&out_dir)),
                    );
                }
                Outcome::Rejected { log } => return Err(unit.rejection(&log, &targets)),
            }
        }
        archive(&library, units.iter().map(|unit| &unit.object))?;

        super::tell_cargo(&Vec::from_iter(dependencies), &log);
        println!("cargo::rustc-link-search=native={}", out_dir.display());
        println!("cargo::rustc-link-lib=static={name}");
        rocm_build::__private::link_hip(&hip)
            .map_err(|error| Error::io("link", &hip)(io::Error::other(error)))?;
        println!("cargo::rustc-link-lib=dylib=stdc++");
        // Such a HIP needs symbols that the host's C library lacks, for which GNU ld would refuse it.
        #[cfg(target_os = "linux")]
        if super::restart::own_loader(install.prefix()).is_some() {
            println!("cargo::rustc-link-arg=-Wl,--allow-shlib-undefined");
        }
        Ok(library)
    }

    /// Works out how to compile `source`, and writes the headers that it needs into `folder`.
    fn unit(
        &self,
        source: &Source,
        targets: &[Target],
        install: &Install,
        folder: &Path,
    ) -> Result<Unit> {
        let path = source.path().unwrap_or(Path::new("")).to_owned();
        let dialect = self.dialect_of(source);
        let mut arguments: Vec<OsString> =
            vec!["-fPIC".into(), joined("--rocm-path=", install.prefix())];
        if let (Ok(host), Ok(target)) = (env::var("HOST"), env::var("TARGET"))
            && host != target
        {
            arguments.push(format!("--target={target}").into());
        }

        // After the target itself come the same options for each, and one more for a generic target.
        let (mut options, mut macros) = (Vec::new(), Vec::new());
        for target in targets {
            let (words, late_macros) = job::arguments(self, target, Stage::CodeObject)?;
            let mut words = words
                .iter()
                .map(|word| OsString::from(&*word.to_string_lossy()));
            arguments.extend(words.next());
            if words.len() > options.len() {
                (options, macros) = (words.collect(), late_macros);
            }
        }

        // A header that has been dropped from the options must not be found from an earlier run.
        let headers = self
            .headers
            .iter()
            .map(|(name, text)| Ok((name, job::header(name, &text.0, self)?.1)));
        let headers = headers.collect::<Result<Vec<_>>>()?;
        let from_memory = folder.join(format!(
            "headers-{}",
            short_hash(format!("{headers:?}").as_bytes())
        ));
        for (name, text) in headers {
            write_if_changed(&from_memory.join(name), text.as_bytes())?;
        }
        let of_dialect = folder.join(format!("{dialect:?}"));
        dialect.write_headers(&of_dialect)?;
        let folders = [&from_memory, &of_dialect]
            .into_iter()
            .chain(&self.include_paths);
        arguments.extend(folders.map(|folder| joined("-I", folder)));
        // Naming the system's folder again would move it ahead of the C++ library.
        let rocm = install
            .include_dir()
            .filter(|dir| *dir != Path::new("/usr/include"));
        arguments.extend(rocm.map(|dir| joined("-isystem", dir)));

        // As under hipRTC, a source needs no `#include` for the runtime.
        let root = match dialect {
            Dialect::Hip => "hip/hip_runtime.h",
            Dialect::Cuda => dialect::CUDA_ROOT,
        };
        let mut preamble = format!("#include <{root}>\n").into_bytes();
        preamble.extend(
            macros
                .iter()
                .flat_map(|option| job::directive(option).into_bytes()),
        );
        for text in &self.preludes {
            preamble.extend(
                source::wrap(b"#line 1 \"<prelude>\"\n", &text.0, "\n\n", "the prelude")?
                    .as_bytes(),
            );
        }
        let preamble_file = folder.join(format!("{dialect:?}-preamble.h"));
        write_if_changed(&preamble_file, &preamble)?;
        arguments.extend(["-include".into(), preamble_file.into()]);
        // nvcc does not check a host function in the device's pass, where a macro may have put a
        // call to a device function into it.
        arguments.extend((dialect == Dialect::Cuda).then(|| "-fgpu-defer-diag".into()));
        arguments.extend(options);

        // Files in different folders can share a name.
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let object = folder.join(format!(
            "{stem}-{}.o",
            short_hash(path.as_os_str().as_encoded_bytes())
        ));
        let name = source.name().to_owned();
        Ok(Unit {
            name,
            path,
            dialect,
            arguments,
            object,
        })
    }
}

/// One file, and how it is compiled.
struct Unit {
    name: String,
    path: PathBuf,
    dialect: Dialect,
    arguments: Vec<OsString>,
    object: PathBuf,
}

impl Unit {
    fn rejection(&self, log: &str, targets: &[Target]) -> Error {
        let is_named =
            |target: &&Target| log.contains(&format!("compiling for {}.", target.processor()));
        Error::Compile {
            name: self.name.clone(),
            target: targets
                .iter()
                .rfind(is_named)
                .unwrap_or(&targets[0])
                .clone(),
            log: advice::add_to(log, self.dialect == Dialect::Cuda),
            options: self
                .arguments
                .iter()
                .map(|word| word.to_string_lossy().into_owned())
                .collect(),
        }
    }
}

fn joined(option: &str, path: &Path) -> OsString {
    [option.as_ref(), path.as_os_str()].into_iter().collect()
}

fn short_hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..12].to_owned()
}

/// A file that is written again would make every object that includes it out of date.
fn write_if_changed(path: &Path, bytes: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    let created = path.parent().map_or(Ok(()), fs::create_dir_all);
    created
        .and_then(|()| fs::write(path, bytes))
        .map_err(Error::io("write", path))
}

/// Maps `items` on as many threads as Cargo allows.
fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let jobs = env::var("NUM_JOBS").ok().and_then(|jobs| jobs.parse().ok());
    let next = AtomicUsize::new(0);
    let worker = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        Vec::from_iter(indices.map_while(|index| Some((index, work(items.get(index)?)))))
    };
    let mut results = thread::scope(|scope| {
        let others = (1..items.len().min(jobs.unwrap_or(1)))
            .flat_map(|_| thread::Builder::new().spawn_scoped(scope, worker));
        let others = Vec::from_iter(others);
        let mut results = worker();
        for other in others {
            results.extend(
                other
                    .join()
                    .unwrap_or_else(|payload| panic::resume_unwind(payload)),
            );
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

fn archive<'a>(library: &Path, objects: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
    println!("cargo::rerun-if-env-changed=AR");
    let ar = env::var_os("AR")
        .filter(|ar| !ar.is_empty())
        .unwrap_or("ar".into());
    // `ar` would keep the members of an earlier run.
    if library.exists() {
        fs::remove_file(library).map_err(Error::io("remove", library))?;
    }
    let output = Command::new(&ar)
        .arg("crs")
        .arg(library)
        .args(objects)
        .output();
    let output = output.map_err(Error::io("run", ar))?;
    if output.status.success() {
        return Ok(());
    }
    let cause = io::Error::other(String::from_utf8_lossy(&output.stderr).trim_end());
    Err(Error::io("write", library)(cause))
}
