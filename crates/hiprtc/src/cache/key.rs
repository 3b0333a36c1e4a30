use std::{env, fmt};

use crate::job::Job;

/// The variables that change what the compiler finds or does.
pub(crate) const COMPILER_VARIABLES: [&str; 10] = [
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "HIPRTC_COMPILE_OPTIONS_APPEND",
    "HIPRTC_LINK_OPTIONS_APPEND",
    "GPU_ENABLE_WAVE32_MODE",
    "GPU_ENABLE_WGP_MODE",
    "HIP_DEVICE_LIB_PATH",
    "HIP_PATH",
    "LLVM_PATH",
    "ROCM_PATH",
];

/// How many of them, from the first, can hold paths relative to the working directory.
const RELATIVE_VARIABLES: usize = 4;

/// A hash of everything that goes into a job except the headers on disk, which its entry lists.
pub(crate) struct Key(pub(super) blake3::Hash);

impl Key {
    pub(crate) fn of(job: &Job) -> Self {
        let mut hasher = Hasher(blake3::Hasher::new());
        hasher.list([job.toolchain.fingerprint.as_bytes(), job.source.as_bytes()]);
        hasher.list(job.arguments.iter().map(|argument| argument.as_bytes()));
        hasher.list(
            job.headers
                .iter()
                .flat_map(|(name, text)| [name.as_bytes(), text.as_bytes()]),
        );
        hasher.list(
            job.name_expressions
                .iter()
                .map(|(spelling, _)| spelling.as_bytes()),
        );
        hasher.list(job.bitcode.iter().map(|part| part.as_bytes()));
        let values = COMPILER_VARIABLES.map(env::var_os);
        for value in &values {
            hasher.list(value.iter().map(|value| value.as_encoded_bytes()));
        }
        if job.has_raw_arguments || values[..RELATIVE_VARIABLES].iter().any(Option::is_some) {
            hasher.list(
                env::current_dir()
                    .iter()
                    .map(|dir| dir.as_os_str().as_encoded_bytes()),
            );
        }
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
