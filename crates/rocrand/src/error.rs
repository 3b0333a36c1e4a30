use crate::Engine;
use crate::sys::{LoadError, rocrand_status};

/// The result of a call of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[doc(alias = "CurandError")]
pub enum Error {
    /// An argument was refused, as with [`hip::Error::InvalidInput`], or HIP failed.
    #[error(transparent)]
    Hip(hip::Error),

    /// rocRAND, or one of its functions, could not be loaded.
    #[error(transparent)]
    Load(#[from] LoadError),

    /// The engine does not offer what was asked of it.
    #[error("the engine {engine:?} does not support {what}")]
    #[non_exhaustive]
    NotSupported {
        /// The engine.
        engine: Engine,
        /// What it lacks, such as `"an offset"`.
        what: &'static str,
    },

    /// Memory ran out, in rocRAND or in HIP.
    #[error("{call} ran out of memory{}", bytes.map_or_else(String::new, |n| format!(" for {n} bytes")))]
    #[non_exhaustive]
    OutOfMemory {
        /// What refused the request.
        call: &'static str,
        /// The size of the request, if it is known.
        bytes: Option<usize>,
    },

    /// Any other failure of a C function.
    #[error("{call} failed with {status:?}")]
    #[non_exhaustive]
    Call {
        /// The C function.
        call: &'static str,
        /// Its status code.
        status: rocrand_status,
    },
}

impl From<hip::Error> for Error {
    fn from(error: hip::Error) -> Self {
        match error {
            hip::Error::OutOfMemory { call, bytes, .. } => Self::OutOfMemory { call, bytes },
            other => Self::Hip(other),
        }
    }
}

impl Error {
    /// rocRAND's status code, if the error has one.
    pub fn status(&self) -> Option<rocrand_status> {
        match self {
            Self::Call { status, .. } => Some(*status),
            Self::OutOfMemory { .. } => Some(rocrand_status::ROCRAND_STATUS_ALLOCATION_FAILED),
            _ => None,
        }
    }

    #[cold]
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        hip::Error::InvalidInput(message.into()).into()
    }
}
