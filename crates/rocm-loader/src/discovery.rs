//! Chooses the install that a process, or a build, uses.

use std::ffi::c_int;
use std::fmt::Write;
use std::ops::ControlFlow::{self, Break, Continue};
use std::path::{Path, PathBuf};

use once_cell::sync::OnceCell;

use crate::components::{HIP, HIPRTC};
use crate::install::Site;
use crate::places::Machine;
use crate::platform::Platform;
use crate::policy::Policy;
use crate::releases::NAMED;
use crate::{Component, HipVersion, Install, LoadError, LoadErrorKind, Origin, os};

#[cfg(test)]
mod tests;

/// The install of this process. The first call chooses it, on behalf of `wanted`.
pub(crate) fn process_install(wanted: &Component) -> Result<&'static (Install, Policy), LoadError> {
    static CHOSEN: OnceCell<Result<(Install, Policy), LoadError>> = OnceCell::new();
    let chosen = CHOSEN.get_or_init(|| {
        let policy = Policy::compiled()?;
        let mut search = Search::new(Machine::this(Platform::HOST), policy, Loading::Allowed);
        let outcome = search.at_run_time(wanted);
        Ok((search.conclude(outcome)?, policy))
    });
    chosen.as_ref().map_err(Clone::clone)
}

/// Every install that `ROCM_PATH`, `HIP_PATH` and the usual places hold, in that order.
///
/// This is for diagnostics. It loads nothing and applies no pin; [`Library::install`] gives the
/// install in use. Where no file tells HIP's minor version, it is reported as 0.
///
/// [`Library::install`]: crate::Library::install
pub fn installs() -> Vec<Install> {
    let machine = Machine::this(Platform::HOST);
    let mut seen = Vec::new();
    let mut installs = Vec::new();
    for (origin, prefixes) in [
        (Origin::RocmPath, machine.named_by(Origin::RocmPath)),
        (Origin::HipPath, machine.named_by(Origin::HipPath)),
        (Origin::UsualPlace, machine.usual()),
    ] {
        let sites = |prefix: &PathBuf| Site::all_in(prefix, machine.platform, origin);
        for site in prefixes.iter().flat_map(sites) {
            let file = site.file.path.canonicalize().ok();
            let version = site.version_on_disk().or_else(|| site.least_version().ok());
            if let Some(version) = version.filter(|_| !seen.contains(&file)) {
                seen.push(file);
                installs.push(site.into_install(version, &machine));
            }
        }
    }
    installs
}

/// The install, and the file in it, to which a build links `component`. Loads nothing.
///
/// # Errors
///
/// If there is no install that satisfies the pins, or it lacks `component`.
pub fn find_for_linking(
    component: &Component,
    platform: Platform,
    pkg_config: impl FnOnce() -> Vec<PathBuf>,
) -> Result<(Install, PathBuf), LoadError> {
    let policy = Policy::compiled()?;
    let mut search = Search::new(Machine::this(platform), policy, Loading::Never);
    let outcome = search.at_build_time(pkg_config);
    let install = search.conclude(outcome)?;
    let file = install.locate(component, policy.allow_unknown_major)?;
    Ok((install, file))
}

/// Whether a search may load a HIP to ask for its version.
#[derive(Clone, Copy, PartialEq)]
enum Loading {
    Allowed,
    Never,
}

/// A step of the search ends it with a verdict, or passes on to the next.
type Step = ControlFlow<Result<Install, LoadError>>;

struct Search<'a> {
    machine: Machine<'a>,
    policy: Policy,
    loading: Loading,
    /// A line for each place tried.
    trail: String,
    /// Why the first install that was passed over could not be used.
    refusal: Option<LoadError>,
}

impl<'a> Search<'a> {
    fn new(machine: Machine<'a>, policy: Policy, loading: Loading) -> Self {
        Self {
            machine,
            policy,
            loading,
            trail: String::new(),
            refusal: None,
        }
    }

    fn at_run_time(&mut self, wanted: &Component) -> Step {
        for component in [&HIP, &HIPRTC] {
            self.loaded(component, Origin::Process)?;
        }
        self.note(Origin::Process, "no HIP is loaded");
        self.variables()?;
        if self.machine.platform == Platform::Windows {
            self.ahead_of_the_driver()?;
        }
        // What the system's loader opens stays open, so the names that would be refused come
        // last, where they explain the failure.
        let (promising, others) = self.system_names(wanted);
        self.system_loader(&promising)?;
        self.prefixes(&self.machine.usual(), Origin::UsualPlace)?;
        self.system_loader(&others)
    }

    /// The graphics driver puts a HIP with no other library into System32, where Windows looks
    /// before `PATH`. Any other HIP is a better start.
    fn ahead_of_the_driver(&mut self) -> Step {
        let platform = self.machine.platform;
        let mut folders = self.machine.dll_path();
        folders.retain(|folder| !platform.files(&HIP, folder).is_empty());
        self.prefixes(&folders, Origin::SystemLoader)?;

        let has_hip = |dir: &PathBuf| !platform.files(&HIP, dir).is_empty();
        let mut prefixes = self.machine.usual();
        prefixes.retain(|prefix| platform.library_dirs(prefix).iter().any(has_hip));
        self.prefixes(&prefixes, Origin::UsualPlace)
    }

    fn at_build_time(&mut self, pkg_config: impl FnOnce() -> Vec<PathBuf>) -> Step {
        self.variables()?;
        let dirs = pkg_config();
        if dirs.is_empty() {
            self.note(Origin::PkgConfig, "knows no such package");
        }
        self.prefixes(&dirs, Origin::PkgConfig)?;
        self.prefixes(&self.machine.usual(), Origin::UsualPlace)
    }

    fn conclude(self, outcome: Step) -> Result<Install, LoadError> {
        let error = match outcome {
            Break(Ok(install)) => return Ok(install),
            Break(Err(error)) => error,
            Continue(()) => self.refusal.unwrap_or_else(|| {
                let name = self.machine.platform.unversioned_name(&HIP);
                let message = format!(
                    "ROCm was not found: there is no {name}, with or without a version. Install \
                     ROCm, or set ROCM_PATH to the folder that holds its `lib`"
                );
                LoadError::new(LoadErrorKind::NotFound, message)
            }),
        };
        Err(error.followed_by(format_args!(". Looked in:{}", self.trail)))
    }

    fn note(&mut self, origin: Origin, finding: impl std::fmt::Display) {
        write!(self.trail, "\n  {origin}: {finding}").expect("a String takes all text");
    }

    /// Settles on `component` if it is in the process: a second copy could share nothing with it.
    fn loaded(&mut self, component: &'static Component, origin: Origin) -> Step {
        let Some(path) = os::loaded_file(component) else {
            return Continue(());
        };
        let Some(site) = Site::of_loaded(component, &path, origin) else {
            self.note(origin, path.display());
            let message = format!(
                "{component} was loaded into the process as {}, and there is no such file now. \
                 Keep the file in place, and have it loaded by an absolute path",
                path.display()
            );
            return Break(Err(LoadError::new(LoadErrorKind::NotFound, message)));
        };
        self.note(origin, site.file.path.display());
        self.site(site)?;
        self.insist()
    }

    /// An install that the user names is used or refused, never replaced by another.
    fn variables(&mut self) -> Step {
        for origin in [Origin::RocmPath, Origin::HipPath] {
            let prefixes = self.machine.named_by(origin);
            if prefixes.is_empty() {
                self.note(origin, "not set");
            }
            self.prefixes(&prefixes, origin)?;
            self.insist()?;
        }
        Continue(())
    }

    /// Ends the search if an install has been refused.
    fn insist(&mut self) -> Step {
        self.refusal.take().map_or(Continue(()), |e| Break(Err(e)))
    }

    fn prefixes(&mut self, prefixes: &[PathBuf], origin: Origin) -> Step {
        for prefix in prefixes {
            let sites = Site::all_in(prefix, self.machine.platform, origin);
            if sites.is_empty() {
                let finding = if prefix.is_dir() {
                    "holds no HIP"
                } else {
                    "is no folder"
                };
                self.note(origin, format_args!("{} {finding}", prefix.display()));
            }
            for site in sites {
                self.note(origin, site.file.path.display());
                self.site(site)?;
            }
        }
        Continue(())
    }

    fn site(&mut self, site: Site) -> Step {
        let on_disk = site.version_on_disk();
        let must_ask = on_disk.is_none()
            && self.loading == Loading::Allowed
            && *site.component == HIP
            && (site.file.major()).is_none_or(|major| self.policy.admits_major(major));
        let version = match on_disk {
            Some(version) => Ok(version),
            None if must_ask => ask_version(&site.file.path),
            None => site.least_version(),
        };
        match version.and_then(|v| self.policy.check(v, &site.file.path).map(|()| v)) {
            Ok(version) => Break(Ok(site.into_install(version, &self.machine))),
            // Any other install's libraries would now bind to the HIP that was asked.
            Err(error) if must_ask && error.kind() != LoadErrorKind::OpenFailed => {
                Break(Err(error))
            }
            Err(error) => {
                self.refusal.get_or_insert(error);
                Continue(())
            }
        }
    }

    /// The names to give to the system's loader: those that may serve `wanted`, and the rest.
    fn system_names(&self, wanted: &Component) -> (Vec<SystemName>, Vec<SystemName>) {
        let platform = self.machine.platform;
        let known = NAMED.iter().rev().map(|release| release.hip);
        let next = known
            .clone()
            .take(1)
            .map(|v| HipVersion::new(v.major() + 1, 0));
        // A program that only compiles need not load HIP. For any other, hipRTC is the last
        // resort: the outcome is kept, and it may yet want to compile.
        let components = if *wanted == HIPRTC {
            [&HIPRTC, &HIP]
        } else {
            [&HIP, &HIPRTC]
        };
        let (mut promising, mut others) = (Vec::new(), Vec::new());
        for component in components {
            let versioned = known.clone().chain(next.clone()).map(|version| {
                let name = platform.versioned_name(component, version);
                (name, self.policy.admits_major(version.major()))
            });
            let plain = platform.unversioned_name(component);
            for (name, promises) in versioned.chain([(plain, !self.policy.is_pinned())]) {
                let names = if promises && (*component == HIP || component == wanted) {
                    &mut promising
                } else {
                    &mut others
                };
                names.push((component, name));
                names.dedup();
            }
        }
        (promising, others)
    }

    fn system_loader(&mut self, names: &[SystemName]) -> Step {
        for (component, name) in names {
            match os::Handle::open(Path::new(name)) {
                Ok(_) => self.loaded(component, Origin::SystemLoader)?,
                // The loader's own words tell a missing file from a missing dependency.
                Err(cause) if cause.contains(name) => self.note(Origin::SystemLoader, cause),
                Err(cause) => self.note(Origin::SystemLoader, format_args!("{name}: {cause}")),
            }
        }
        Continue(())
    }
}

type SystemName = (&'static Component, String);

/// Loads the HIP at `path` and asks it. This initialises HIP, which is why files are read first.
fn ask_version(path: &Path) -> Result<HipVersion, LoadError> {
    let handle = os::Handle::open_component(&HIP, path)?;
    let mut code: c_int = 0;
    let status = handle.symbol(os::HIP_MARKER).map(|address| {
        type GetVersion = unsafe extern "C" fn(*mut c_int) -> c_int;
        // SAFETY: every HIP declares `hipRuntimeGetVersion` so, and it writes one `int`.
        unsafe { std::mem::transmute::<*mut _, GetVersion>(address.as_ptr())(&mut code) }
    });
    match (status, u32::try_from(code)) {
        (Some(0), Ok(code)) => Ok(HipVersion::from_runtime(code)),
        _ => Err(LoadError::new(
            LoadErrorKind::UnsupportedVersion,
            format!(
                "cannot tell the version of {}: its hipRuntimeGetVersion is missing or fails",
                path.display()
            ),
        )),
    }
}
