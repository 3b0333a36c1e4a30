//! The name of a cache entry. `docs/compiling.md` describes how it is derived. A change that alters
//! the key of the same job loses users the entries that they have.

use std::ffi::OsString;
use std::{env, fmt};

use crate::job::Job;

/// The variables that change what the compiler finds or does. Only those that are set enter the
/// key, so the list can grow.
pub(crate) const COMPILER_VARIABLES: &[&str] = &[
    "AMD_COMGR_DRIVER_OPTIONS_APPEND",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "GPU_ENABLE_WAVE32_MODE",
    "GPU_ENABLE_WGP_MODE",
    "HIPRTC_COMPILE_OPTIONS_APPEND",
    "HIPRTC_LINK_OPTIONS_APPEND",
    "HIP_DEVICE_LIB_PATH",
    "HIP_PATH",
    "LLVM_PATH",
    "ROCM_PATH",
];

/// Whether a variable holds options or include paths, which may be relative to the working directory.
fn may_be_relative(variable: &str) -> bool {
    matches!(variable, "CPATH" | "CPLUS_INCLUDE_PATH") || variable.ends_with("_OPTIONS_APPEND")
}

/// A hash of everything that goes into a job except the headers on disk, which its entry lists.
pub(crate) struct Key(pub(super) blake3::Hash);

impl Key {
    pub(crate) fn of(job: &Job) -> Self {
        Self::in_environment(job, |name| env::var_os(name))
    }

    pub(super) fn in_environment(job: &Job, variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let mut hasher = Hasher(blake3::Hasher::new());
        hasher.list(
            job.toolchain
                .fingerprint
                .iter()
                .map(|item| item.as_encoded_bytes()),
        );
        hasher.list([job.source.as_bytes()]);
        hasher.list(job.arguments.iter().map(|argument| argument.as_bytes()));
        hasher.list(
            job.all_headers()
                .flat_map(|(name, text)| [name.as_bytes(), text.as_bytes()]),
        );
        hasher.list(
            job.name_expressions
                .iter()
                .map(|(spelling, _)| spelling.as_bytes()),
        );
        hasher.list(job.bitcode.iter().map(|part| part.as_bytes()));
        let set: Vec<_> = COMPILER_VARIABLES
            .iter()
            .filter_map(|&name| Some((name, variable(name)?)))
            .collect();
        hasher.list(
            set.iter()
                .flat_map(|(name, value)| [name.as_bytes(), value.as_encoded_bytes()]),
        );
        let is_relative =
            job.has_raw_arguments || set.iter().any(|(name, _)| may_be_relative(name));
        let dir = is_relative.then(env::current_dir).and_then(Result::ok);
        hasher.list(dir.iter().map(|dir| dir.as_os_str().as_encoded_bytes()));
        Self(hasher.0.finalize())
    }

    pub(crate) fn as_bytes(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

struct Hasher(blake3::Hasher);

impl Hasher {
    /// Lengths and an end mark keep different inputs from running together into the same bytes.
    fn list<'a>(&mut self, items: impl IntoIterator<Item = &'a [u8]>) {
        for item in items {
            self.0
                .update(&(item.len() as u64).to_le_bytes())
                .update(item);
        }
        self.0.update(&u64::MAX.to_le_bytes());
    }
}
