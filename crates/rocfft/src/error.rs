use crate::sys::{LoadError, rocfft_status};

/// The result of a call of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[doc(alias = "CufftError")]
pub enum Error {
    /// An argument was refused, as with [`hip::Error::TooShort`], or HIP failed.
    #[error(transparent)]
    Hip(#[from] hip::Error),

    /// rocFFT, or one of its functions, could not be loaded.
    #[error(transparent)]
    Load(#[from] LoadError),

    /// rocFFT could not allocate. Memory that this crate asks for is reported as
    /// [`hip::Error::OutOfMemory`].
    #[error("{call} ran out of memory")]
    #[non_exhaustive]
    OutOfMemory {
        /// The C function.
        call: &'static str,
    },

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
