use crate::sys::{LoadError, LoadErrorKind, rocfft_status};

/// The result of a call of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[doc(alias = "CufftError")]
pub enum Error {
    /// An argument was refused, as with [`hip::Error::TooShort`], or HIP failed.
    #[error(transparent)]
    Hip(hip::Error),

    /// rocFFT, or one of its functions, could not be loaded.
    #[error(transparent)]
    Load(LoadError),

    /// Memory ran out, in rocFFT or in HIP.
    #[error("{call} ran out of memory{}", bytes.map_or_else(String::new, |n| format!(" for {n} bytes")))]
    #[non_exhaustive]
    OutOfMemory {
        /// What refused the request.
        call: &'static str,
        /// The size of the request, if it is known.
        bytes: Option<usize>,
    },

    /// The process has begun to exit, which destroys rocFFT's compiler.
    #[error("rocFFT cannot be used, as the process is exiting")]
    Exiting,

    /// Any other failure of a C function.
    #[error("{call} failed with {status:?}; set ROCFFT_LAYER=1 to have rocFFT print the cause")]
    #[non_exhaustive]
    Call {
        /// The C function.
        call: &'static str,
        /// Its status code.
        status: rocfft_status,
    },
}

impl From<LoadError> for Error {
    fn from(error: LoadError) -> Self {
        match error.kind() {
            LoadErrorKind::Exiting => Self::Exiting,
            _ => Self::Load(error),
        }
    }
}

impl From<hip::Error> for Error {
    fn from(error: hip::Error) -> Self {
        match error {
            hip::Error::OutOfMemory { call, bytes, .. } => Self::OutOfMemory { call, bytes },
            hip::Error::Exiting => Self::Exiting,
            other => Self::Hip(other),
        }
    }
}

impl Error {
    /// rocFFT's status code, if the error has one.
    pub fn status(&self) -> Option<rocfft_status> {
        match self {
            Self::Call { status, .. } => Some(*status),
            _ => None,
        }
    }

    #[cold]
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        hip::Error::InvalidInput(message.into()).into()
    }
}
