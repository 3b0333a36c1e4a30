//! Real ROCm, unpacked from Debian's packages into a cache.
//!
//! A release's folder holds `root` and `clang`, the unpacked files, and `done`, with a stamp for each package
//! and each library. A stamp is written after the work that it stands for, so an interrupted run
//! is simply repeated.

mod apt;
mod clang;
mod library;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use self::apt::{Apt, Package};
pub(crate) use self::library::Library;
use crate::process::{self, replace_program};
use crate::release::Release;

#[derive(Debug, Default, Args)]
pub(crate) struct SdkOptions {
    /// The ROCm release to unpack [default: the newest]
    #[arg(long, value_name = "RELEASE")]
    pub(crate) rocm: Option<String>,
    /// Unpack only these libraries [default: all but the largest, rocsolver and rocsparse]
    #[arg(long, value_name = "LIBRARIES", value_delimiter = ',')]
    pub(crate) only: Vec<Library>,
    /// Unpack these libraries too
    #[arg(long, value_name = "LIBRARIES", value_delimiter = ',')]
    pub(crate) with: Vec<Library>,
}

impl SdkOptions {
    /// Unpacks whatever is missing.
    pub(crate) fn install(&self) -> Result<Sdk> {
        let sdk = Sdk::new(Release::find(self.rocm.as_deref())?)?;
        let by_default = self.only.is_empty();
        let hip = Library::hip();
        let is_named = |library: &Library| {
            *library == hip || self.only.contains(library) || self.with.contains(library)
        };
        let wanted = (Library::all().iter())
            .filter(|library| is_named(library) || (by_default && !library.on_request));
        let parts = wanted.map(|library| Part {
            name: library.to_string(),
            packages: library.packages.clone(),
            optional: !is_named(library),
        });
        sdk.install(parts.collect())?;
        Ok(sdk)
    }
}

/// Packages that are unpacked, or passed over, together.
#[derive(Debug)]
pub(crate) struct Part {
    pub(crate) name: String,
    pub(crate) packages: Vec<String>,
    /// Whether to go on without it when the suite cannot install it.
    pub(crate) optional: bool,
}

impl Part {
    /// The packages to unpack for it, with those that HIP needs.
    fn resolve(&self, apt: &Apt<'_>) -> Result<Vec<Package>> {
        // With HIP in the request, apt refuses a library that was built for another HIP.
        let with_hip = |names: &[String]| apt.resolve(&[&Library::hip().packages, names].concat());
        if self.name != clang::NAME {
            return with_hip(&self.packages);
        }
        let hip = with_hip(&[])?;
        let mut packages = with_hip(&clang::packages(&hip)?)?;
        packages.retain(|package| clang::owns(&package.name) || hip.contains(package));
        Ok(packages)
    }

    fn stamp(&self) -> String {
        self.packages.join(",")
    }

    fn unavailable_stamp(&self) -> String {
        format!("{}.unavailable", self.stamp())
    }
}

/// One release in the cache.
#[derive(Debug)]
pub(crate) struct Sdk {
    release: Release,
    dir: PathBuf,
}

/// Where unpacked releases and the libraries' kernel caches are kept.
pub(crate) fn cache_dir() -> Result<PathBuf> {
    let variable = |name| {
        env::var_os(name)
            .filter(|v| !v.is_empty())
            .map(PathBuf::from)
    };
    let user_cache = variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let dir = variable("ROCM_SDK_CACHE").or_else(|| Some(user_cache?.join("rocm-sdk")));
    let dir = dir.context("no home folder: set ROCM_SDK_CACHE to a folder for the SDK")?;
    Ok(std::path::absolute(dir)?)
}

impl Sdk {
    fn new(release: Release) -> Result<Self> {
        ensure!(
            cfg!(all(target_os = "linux", target_arch = "x86_64")),
            "the SDK is for Linux on x86-64 only"
        );
        let dir = cache_dir()?.join(&release.name);
        Ok(Self { release, dir })
    }

    /// The folder that holds `include` and `lib`.
    pub(crate) fn prefix(&self) -> PathBuf {
        self.dir.join("root/usr")
    }

    /// Unpacks those of `parts` that are missing.
    pub(crate) fn install(&self, mut parts: Vec<Part>) -> Result<()> {
        parts.retain(|part| !self.has(part));
        if parts.is_empty() {
            return Ok(());
        }
        let lock = self.lock()?;
        parts.retain(|part| !self.has(part));
        if parts.is_empty() {
            return Ok(());
        }

        let apt = self.find_suite(&lock)?;
        let mut stamps = Vec::new();
        let (mut missing, mut compiler) = (Vec::new(), Vec::new());
        for part in &parts {
            let (name, release) = (&part.name, &self.release.name);
            match part.resolve(&apt) {
                Ok(packages) => {
                    let names = packages.iter().map(|package| &package.name);
                    compiler.extend(names.filter(|name| clang::owns(name)).cloned());
                    missing.extend(packages.into_iter().filter(|p| !self.is_done(&p.id())));
                    stamps.push(part.stamp());
                }
                Err(_) if part.optional => {
                    eprintln!("Leaving out {name}: Debian has none for ROCm {release}");
                    stamps.push(part.unavailable_stamp());
                }
                Err(error) => bail!("Debian has no {name} for ROCm {release}: {error}"),
            }
        }
        missing.sort_by_key(Package::id);
        missing.dedup();
        if !missing.is_empty() {
            self.fetch_and_unpack(&apt, &missing, &lock)?;
        }
        if parts.iter().any(|part| part.name == clang::NAME) {
            self.write_clang_scripts(&compiler)?;
        }
        stamps.iter().try_for_each(|stamp| self.mark_done(stamp))
    }

    fn has(&self, part: &Part) -> bool {
        let passed_over = part.optional && self.is_done(&part.unavailable_stamp());
        self.prefix().is_dir() && (passed_over || self.is_done(&part.stamp()))
    }

    fn is_done(&self, stamp: &str) -> bool {
        self.dir.join("done").join(stamp).exists()
    }

    fn mark_done(&self, stamp: &str) -> Result<()> {
        let path = self.dir.join("done").join(stamp);
        fs::write(&path, "").with_context(|| format!("cannot write {}", path.display()))
    }

    fn lock(&self) -> Result<File> {
        let lock = fs::create_dir_all(&self.dir)
            .and_then(|()| File::create(self.dir.join("lock")))
            .with_context(|| {
                let dir = self.dir.display();
                format!("cannot write to {dir}; ROCM_SDK_CACHE chooses another folder")
            })?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            eprintln!(
                "Waiting for another run to unpack ROCm {}",
                self.release.name
            );
        }
        lock.lock().context("cannot lock the SDK's folder")?;

        let done = self.dir.join("done");
        if done.exists() && !self.prefix().is_dir() {
            fs::remove_dir_all(&done)?;
        }
        fs::create_dir_all(done)?;
        Ok(lock)
    }

    /// The first of the release's suites whose HIP is that release. Packages migrate over time.
    fn find_suite<'a>(&self, lock: &'a File) -> Result<Apt<'a>> {
        let hip = &Library::hip().packages[0];
        let mut findings = String::new();
        for suite in &self.release.suites {
            let apt = Apt::new(self.dir.join("apt").join(suite), suite, lock)?;
            let packages = apt.update().and_then(|()| apt.resolve(&[hip]));
            let finding = match packages.map(|all| all.into_iter().find(|p| p.name == *hip)) {
                Ok(Some(package)) if self.release.owns(&package.version) => return Ok(apt),
                Ok(Some(package)) => format!("has {}", package.id()),
                Ok(None) => format!("has no {hip}"),
                Err(error) => format!("{error:#}"),
            };
            findings += &format!("\n{suite}: {finding}");
        }
        bail!(
            "no Debian suite offers ROCm {}{findings}",
            self.release.name
        )
    }

    fn fetch_and_unpack(&self, apt: &Apt<'_>, packages: &[Package], lock: &File) -> Result<()> {
        let downloads = self.dir.join("downloads");
        if downloads.exists() {
            fs::remove_dir_all(&downloads)?;
        }
        fs::create_dir(&downloads)?;
        let (count, release) = (packages.len(), &self.release.name);
        eprintln!("Fetching {count} packages of ROCm {release}");
        apt.download(packages, &downloads)?;

        eprintln!("Unpacking them into {}", self.dir.display());
        let mut archives = Vec::new();
        for entry in fs::read_dir(&downloads)? {
            let entry = entry?;
            archives.push((entry.metadata()?.len(), entry.path()));
        }
        archives.sort();
        let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}")?;
        let progress = ProgressBar::new(archives.iter().map(|(size, _)| size).sum());
        progress.set_style(style);

        let archives = Mutex::new(archives);
        let worker = || -> Result<()> {
            while let Some((size, path)) = archives.lock().ok().and_then(|mut all| all.pop()) {
                self.unpack(&path, lock)?;
                progress.inc(size);
            }
            Ok(())
        };
        fs::create_dir_all(self.prefix())?;
        thread::scope(|scope| {
            let workers = thread::available_parallelism().map_or(1, usize::from);
            let workers = Vec::from_iter((0..workers).map(|_| scope.spawn(worker)));
            let mut results = workers.into_iter().map(|worker| worker.join());
            results.try_for_each(|result| result.unwrap_or_else(|e| std::panic::resume_unwind(e)))
        })?;
        progress.finish_and_clear();
        Ok(fs::remove_dir(downloads)?)
    }

    fn unpack(&self, archive: &Path, lock: &File) -> Result<()> {
        let name = archive.file_name().unwrap_or_default().to_string_lossy();
        let root = if clang::owns(&name) {
            clang::NAME
        } else {
            "root"
        };
        let mut extract = holding(lock, "dpkg-deb")?;
        process::output(
            extract
                .arg("--extract")
                .arg(archive)
                .arg(self.dir.join(root)),
        )?;
        let mut show = Command::new("dpkg-deb");
        show.args(["--show", "--showformat=${Package}=${Version}"]);
        self.mark_done(&process::output(show.arg(archive))?)?;
        Ok(fs::remove_file(archive)?)
    }
}

/// A command that shares `lock` as its input, so that the lock outlives us if we are killed first.
fn holding(lock: &File, program: &str) -> Result<Command> {
    let mut command = Command::new(program);
    command.stdin(lock.try_clone()?);
    Ok(command)
}
