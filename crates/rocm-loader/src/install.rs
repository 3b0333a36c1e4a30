use std::fmt;
use std::path::{Path, PathBuf};

use crate::component::Soversions;
use crate::components::{HIP, HIPRTC};
use crate::places::{Machine, PIP_CORE, store_of};
use crate::platform::{LibraryFile, Platform, children};
use crate::policy::unknown_major;
use crate::{Component, HipVersion, LoadError, LoadErrorKind, Release};

/// One install of ROCm: a HIP or a hipRTC, and the libraries that lie with it.
#[derive(Clone, Debug)]
pub struct Install {
    site: Site,
    hip_version: HipVersion,
    include_dir: Option<PathBuf>,
    /// The store of Nix or Guix that it lies in, where each library has a prefix of its own.
    pub(crate) store: Option<PathBuf>,
    /// The folders of that store which the environment offers.
    store_dirs: Vec<PathBuf>,
}

/// How an [`Install`] was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Origin {
    /// The program is linked to it, or other code has loaded it.
    Process,
    /// The variable `ROCM_PATH` names it.
    RocmPath,
    /// The variable `HIP_PATH` names it.
    HipPath,
    /// The system's loader finds it.
    SystemLoader,
    /// `pkg-config` names it. Only build scripts ask.
    PkgConfig,
    /// It lies where ROCm is usually installed.
    UsualPlace,
}

impl Install {
    /// The top folder, such as `/opt/rocm` or `/usr`.
    pub fn prefix(&self) -> &Path {
        &self.site.prefix
    }

    /// The folder that holds HIP.
    pub fn library_dir(&self) -> &Path {
        self.site.dir()
    }

    /// The folder that holds `hip/hip_runtime.h`. A runtime-only install has none.
    pub fn include_dir(&self) -> Option<&Path> {
        self.include_dir.as_deref()
    }

    /// The version of its HIP.
    pub fn hip_version(&self) -> HipVersion {
        self.hip_version
    }

    /// Its release, if the bindings were generated from that one.
    pub fn release(&self) -> Option<Release> {
        self.hip_version.release()
    }

    /// How it was found.
    pub fn origin(&self) -> Origin {
        self.site.origin
    }

    /// The file that holds `component` in this install, without loading it.
    pub fn library_path(&self, component: &Component) -> Option<PathBuf> {
        self.locate(component, true).ok()
    }

    /// Chooses among the files of `component`: a distribution may hold several releases at once.
    pub(crate) fn locate(
        &self,
        component: &Component,
        allow_unknown_major: bool,
    ) -> Result<PathBuf, LoadError> {
        let Site { platform, .. } = self.site;
        if component == self.site.component {
            return Ok(self.site.file.path.clone());
        }
        let mut dirs = self.site.library_dirs();
        dirs.extend_from_slice(&self.store_dirs);
        let mut files: Vec<_> = dirs
            .iter()
            .flat_map(|dir| platform.files(component, dir))
            .collect();
        let hip_major = self.hip_version.major();
        match component.soversions {
            Soversions::OfHip => files.retain(|file| file.major().is_none_or(|m| m == hip_major)),
            Soversions::Own(known) => {
                let is_known = |major| known.iter().any(|&(_, soversion)| soversion == major);
                files.sort_by_key(|file| match file.major() {
                    Some(major) if known.contains(&(hip_major, major)) => 0,
                    Some(major) if is_known(major) => 1,
                    None => 2,
                    Some(_) => 3,
                });
                if let Some(best) = files.first()
                    && let Some(major) = best.major()
                    && !(is_known(major) || allow_unknown_major)
                {
                    let path = best.path.display();
                    return Err(unknown_major(format_args!("{path} has ABI {major}")));
                }
            }
        }
        let best = files.into_iter().next().map(|file| file.path);
        best.ok_or_else(|| {
            let dirs: String = dirs
                .iter()
                .map(|d| format!("\n  {}", d.display()))
                .collect();
            let remedy = match self.store {
                Some(_) => {
                    "Put the `lib` of its package, from the same store, on LD_LIBRARY_PATH".into()
                }
                None => format!(
                    "All libraries come from one install: add {component} to it, or set ROCM_PATH \
                     to another"
                ),
            };
            let message = format!(
                "the ROCm install in use, {self}, has no {component}. {remedy}. Looked for {} and \
                 its versioned names in:{dirs}",
                platform.unversioned_name(component),
            );
            LoadError::new(LoadErrorKind::NotFound, message)
        })
    }
}

impl fmt::Display for Install {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (prefix, hip, origin) = (self.prefix().display(), self.hip_version, self.origin());
        write!(f, "{prefix} (HIP {hip}, from {origin})")
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Process => "the process",
            Self::RocmPath => "ROCM_PATH",
            Self::HipPath => "HIP_PATH",
            Self::SystemLoader => "the system's loader",
            Self::PkgConfig => "pkg-config",
            Self::UsualPlace => "the usual places",
        })
    }
}

/// A HIP or hipRTC on disk: an [`Install`] whose version is still to be established.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    platform: Platform,
    origin: Origin,
    prefix: PathBuf,
    pub(crate) component: &'static Component,
    pub(crate) file: LibraryFile,
}

impl Site {
    /// The sites in `prefix`, one for each major version, the newest first.
    pub(crate) fn all_in(prefix: &Path, platform: Platform, origin: Origin) -> Vec<Self> {
        let mut sites = Vec::<Self>::new();
        for component in [&HIP, &HIPRTC] {
            for dir in platform.library_dirs(prefix) {
                for file in platform.files(component, &dir) {
                    let is_covered = |site: &Self| match (site.file.major(), file.major()) {
                        (Some(seen), Some(major)) => seen == major,
                        _ => true,
                    };
                    if !sites.iter().any(is_covered) {
                        sites.push(Self {
                            platform,
                            origin,
                            prefix: prefix_of(&dir),
                            component,
                            file,
                        });
                    }
                }
            }
        }
        sites
    }

    /// The site of a file that the system's loader has opened.
    pub(crate) fn of_loaded(
        component: &'static Component,
        path: &Path,
        origin: Origin,
    ) -> Option<Self> {
        // The loader says `/lib` for what lies in `/usr/lib`, and the headers are under `/usr`.
        let dir = match Platform::HOST {
            Platform::Unix => path.parent()?.canonicalize().ok()?,
            Platform::Windows => path.parent()?.to_owned(),
        };
        Some(Self {
            platform: Platform::HOST,
            origin,
            prefix: prefix_of(&dir),
            component,
            file: Platform::HOST.file(component, dir.join(path.file_name()?))?,
        })
    }

    /// The version of HIP as far as files tell, so that a refused install need not be loaded.
    pub(crate) fn version_on_disk(&self) -> Option<HipVersion> {
        let fits = |version: &HipVersion| self.file.major().is_none_or(|m| m == version.major());
        self.file.hip_version().or_else(|| {
            let hiprtc = self.platform.files(&HIPRTC, self.dir());
            let from_hiprtc = hiprtc.iter().filter_map(LibraryFile::hip_version);
            let from_files = ["share/hip/version", "include/hip/hip_version.h"]
                .into_iter()
                .filter_map(|name| std::fs::read_to_string(self.prefix.join(name)).ok())
                .filter_map(|text| HipVersion::from_version_file(&text));
            from_hiprtc.chain(from_files).find(fits)
        })
    }

    /// The oldest version that the file's name allows, for when nothing tells more.
    pub(crate) fn least_version(&self) -> Result<HipVersion, LoadError> {
        let version = self.file.major().map(|major| HipVersion::new(major, 0));
        version.ok_or_else(|| {
            let message = format!(
                "cannot tell the version of {}: its name has none, and {} has neither \
                 share/hip/version nor include/hip/hip_version.h",
                self.file.path.display(),
                self.prefix.display()
            );
            LoadError::new(LoadErrorKind::UnsupportedVersion, message)
        })
    }

    pub(crate) fn into_install(self, hip_version: HipVersion, machine: &Machine<'_>) -> Install {
        let include = self.prefix.join("include");
        let store = store_of(&self.file.path);
        let mut store_dirs = store
            .as_ref()
            .map_or_else(Vec::new, |_| machine.nix_library_dirs());
        store_dirs.retain(|dir| dir.is_absolute() && store_of(dir) == store);
        Install {
            store,
            store_dirs,
            include_dir: include.join("hip").is_dir().then_some(include),
            site: self,
            hip_version,
        }
    }

    fn dir(&self) -> &Path {
        self.file.path.parent().unwrap_or(&self.prefix)
    }

    /// The folders whose libraries belong to this install, HIP's own first.
    fn library_dirs(&self) -> Vec<PathBuf> {
        let mut prefixes = vec![self.prefix.clone()];
        if self.prefix.ends_with(PIP_CORE)
            && let Some(packages) = self.prefix.parent()
        {
            prefixes.extend(children(packages).filter(|package| {
                let name = package.file_name().unwrap_or_default();
                name.as_encoded_bytes().starts_with(b"_rocm_sdk_libraries")
            }));
            prefixes[1..].sort();
        }
        let others = prefixes
            .iter()
            .flat_map(|prefix| self.platform.library_dirs(prefix))
            .filter(|dir| dir != self.dir() && dir.is_dir());
        [self.dir().to_owned()].into_iter().chain(others).collect()
    }
}

/// The prefix to which a folder of libraries belongs.
fn prefix_of(dir: &Path) -> PathBuf {
    let is_multiarch = dir.to_string_lossy().ends_with("-linux-gnu");
    let top = dir.parent().filter(|_| is_multiarch).unwrap_or(dir);
    let is_subfolder = ["lib", "lib64", "bin"].iter().any(|n| top.ends_with(n));
    let prefix = top.parent().filter(|_| is_subfolder);
    prefix.unwrap_or(dir).to_owned()
}
