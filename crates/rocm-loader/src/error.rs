use std::fmt;
use std::sync::Arc;

use rocm_error::ErrorKind;

/// Why a ROCm library, or one function of it, is not available.
///
/// The message says where the loader looked and what to do. Cloning is cheap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadError(Arc<Details>);

#[derive(Debug, PartialEq, Eq)]
struct Details {
    kind: LoadErrorKind,
    message: String,
}

/// The causes of a [`LoadError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LoadErrorKind {
    /// There is no ROCm, or the install in use lacks this library.
    NotFound,
    /// The file is there, but does not load. Usually a dependency is missing.
    OpenFailed,
    /// The library lacks this function, or has it with another signature. Other functions work.
    MissingSymbol,
    /// The library is of a major version that the bindings were not generated for.
    UnsupportedVersion,
    /// The install is not a release that a `rocm-X-Y` feature or `ROCM_RS_PIN` asks for.
    PinMismatch,
    /// The library runs on another HIP than the one in use.
    MixedInstalls,
    /// Another thread is ending the process.
    Exiting,
    /// This process is the child of a `fork` that came after ROCm's first use.
    Forked,
}

impl From<LoadErrorKind> for ErrorKind {
    fn from(kind: LoadErrorKind) -> Self {
        match kind {
            LoadErrorKind::MissingSymbol => Self::Unsupported,
            LoadErrorKind::Exiting => Self::Exiting,
            _ => Self::Unavailable,
        }
    }
}

impl LoadError {
    pub(crate) fn new(kind: LoadErrorKind, message: String) -> Self {
        Self(Arc::new(Details { kind, message }))
    }

    /// The same error with `more` at the end of its message.
    pub(crate) fn followed_by(&self, more: impl fmt::Display) -> Self {
        Self::new(self.kind(), format!("{self}{more}"))
    }

    /// The cause, for matching.
    pub fn kind(&self) -> LoadErrorKind {
        self.0.kind
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for LoadError {}

#[cfg(test)]
mod assertions {
    use super::LoadError;

    static_assertions::assert_eq_size!(LoadError, Option<LoadError>, usize);
    static_assertions::assert_impl_all!(LoadError: Clone, Send, Sync, std::error::Error);
}
