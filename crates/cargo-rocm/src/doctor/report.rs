//! What the doctor finds. The fields are the keys of the JSON.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize)]
pub(super) struct Report {
    pub(super) healthy: bool,
    pub(super) variables: BTreeMap<String, String>,
    pub(super) installs: Vec<Install>,
    pub(super) libraries: Vec<Library>,
    pub(super) devices: Vec<Device>,
    pub(super) checks: Vec<Check>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Install {
    pub(super) prefix: String,
    pub(super) library_dir: String,
    pub(super) include_dir: Option<String>,
    pub(super) hip_major: u32,
    pub(super) hip_minor: u32,
    pub(super) release: Option<String>,
    pub(super) origin: Origin,
    pub(super) in_use: bool,
}

/// How an install was found, by names that do not change with the loader's wording.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Origin {
    Process,
    RocmPath,
    HipPath,
    SystemLoader,
    UsualPlace,
    Other,
}

impl Origin {
    const ALL: [(Self, rocm_loader::Origin); 5] = [
        (Self::Process, rocm_loader::Origin::Process),
        (Self::RocmPath, rocm_loader::Origin::RocmPath),
        (Self::HipPath, rocm_loader::Origin::HipPath),
        (Self::SystemLoader, rocm_loader::Origin::SystemLoader),
        (Self::UsualPlace, rocm_loader::Origin::UsualPlace),
    ];

    fn of(origin: rocm_loader::Origin) -> Self {
        let known = Self::ALL.into_iter().find(|&(_, theirs)| theirs == origin);
        known.map_or(Self::Other, |(ours, _)| ours)
    }
}

impl Display for Origin {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match Self::ALL.iter().find(|(ours, _)| ours == self) {
            Some((_, theirs)) => theirs.fmt(f),
            None => f.write_str("elsewhere"),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Library {
    pub(super) name: String,
    pub(super) path: String,
    pub(super) version: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Device {
    pub(super) ordinal: usize,
    pub(super) name: String,
    pub(super) target: String,
    pub(super) pci_address: Option<String>,
    pub(super) total_memory: usize,
    pub(super) multiprocessor_count: u32,
    pub(super) wave_size: u32,
}

#[derive(Debug, Serialize)]
pub(super) struct Check {
    pub(super) name: &'static str,
    pub(super) device: Option<usize>,
    #[serde(flatten)]
    pub(super) finding: Finding,
}

/// The outcome of a check. A warning or a failure cannot be made without a remedy.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Finding {
    status: Status,
    detail: String,
    remedy: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Status {
    Ok,
    /// Something is not there, and need not be.
    Absent,
    Warning,
    Failed,
}

impl Install {
    pub(super) fn of(install: &rocm_loader::Install) -> Self {
        Self {
            prefix: install.prefix().display().to_string(),
            library_dir: install.library_dir().display().to_string(),
            include_dir: install.include_dir().map(|dir| dir.display().to_string()),
            hip_major: install.hip_version().major(),
            hip_minor: install.hip_version().minor(),
            release: install.hip_version().release_name().map(str::to_owned),
            origin: Origin::of(install.origin()),
            in_use: false,
        }
    }

    pub(super) fn hip_version(&self) -> rocm_loader::HipVersion {
        rocm_loader::HipVersion::new(self.hip_major, self.hip_minor)
    }

    /// One folder may hold two major versions, and be reached by two paths.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        let folder = |install: &Self| {
            let path = &install.library_dir;
            std::fs::canonicalize(path).unwrap_or_else(|_| path.into())
        };
        self.hip_major == other.hip_major && folder(self) == folder(other)
    }
}

impl Finding {
    pub(super) fn ok(detail: impl Display) -> Self {
        Self::new(Status::Ok, detail, None)
    }

    pub(super) fn absent(detail: impl Display) -> Self {
        Self::new(Status::Absent, detail, None)
    }

    pub(super) fn warning(detail: impl Display, remedy: impl Into<String>) -> Self {
        Self::new(Status::Warning, detail, Some(remedy.into()))
    }

    pub(super) fn failed(detail: impl Display, remedy: impl Into<String>) -> Self {
        Self::new(Status::Failed, detail, Some(remedy.into()))
    }

    fn new(status: Status, detail: impl Display, remedy: Option<String>) -> Self {
        let detail = detail.to_string();
        Self {
            status,
            detail,
            remedy,
        }
    }

    /// Adds what a library printed, which often names the cause.
    pub(super) fn with_output(mut self, printed: &str) -> Self {
        if !printed.is_empty() {
            self.detail += &format!("\nit printed: {printed}");
        }
        self
    }

    pub(super) fn status(&self) -> Status {
        self.status
    }

    pub(super) fn is_failure(&self) -> bool {
        self.status == Status::Failed
    }

    pub(super) fn detail(&self) -> &str {
        &self.detail
    }

    pub(super) fn remedy(&self) -> Option<&str> {
        self.remedy.as_deref()
    }
}
