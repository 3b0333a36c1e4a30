use crate::sys::{LoadError, hipblasStatus_t};
use crate::{AlgorithmId, DataTypes};

/// The result of a call of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[doc(alias = "HipblasError", alias = "CublasError")]
pub enum Error {
    /// A failure that all libraries share: loading, a buffer that is too short, an invalid
    /// argument, no memory, or a conflict with a capture.
    #[error(transparent)]
    Hip(#[from] hip::Error),

    /// The problem is valid, and this hipBLASLt has no kernel for it on this device.
    #[error(
        "hipBLASLt has no algorithm on {target} for {types} with m = {}, n = {}, k = {} \
         ({details}); try other types, fuse less, or use rocBLAS",
        shape[0], shape[1], shape[2]
    )]
    #[non_exhaustive]
    NoAlgorithm {
        /// The types of the matrices.
        types: DataTypes,
        /// `[m, n, k]`.
        shape: [usize; 3],
        /// The device's processor, such as `gfx1201`.
        target: String,
        /// The rest of the problem, in words.
        details: String,
    },

    /// The library does not offer a chosen algorithm for the problem.
    #[error(
        "hipBLASLt does not offer the algorithm {0} for this problem and workspace limit; an id \
         holds for one version of the library, so choose again"
    )]
    AlgorithmUnavailable(AlgorithmId),

    /// Any other failure of a C function.
    #[error("{call} failed: {} ({})", describe(*code), code.0)]
    #[non_exhaustive]
    Call {
        /// The C function.
        call: &'static str,
        /// hipBLASLt's status code.
        code: hipblasStatus_t,
    },
}

impl Error {
    /// hipBLASLt's status code, if the error has one.
    pub fn code(&self) -> Option<hipblasStatus_t> {
        match self {
            Self::Call { code, .. } => Some(*code),
            _ => None,
        }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        hip::Error::InvalidInput(message.into()).into()
    }
}

impl From<LoadError> for Error {
    fn from(error: LoadError) -> Self {
        Self::Hip(error.into())
    }
}

fn describe(code: hipblasStatus_t) -> &'static str {
    match code {
        hipblasStatus_t::HIPBLAS_STATUS_NOT_INITIALIZED => "the library is not initialised",
        hipblasStatus_t::HIPBLAS_STATUS_INVALID_VALUE => "an argument is invalid",
        hipblasStatus_t::HIPBLAS_STATUS_EXECUTION_FAILED => "the kernel could not be run",
        hipblasStatus_t::HIPBLAS_STATUS_NOT_SUPPORTED => "the operation is not supported",
        hipblasStatus_t::HIPBLAS_STATUS_ARCH_MISMATCH => "the device is not supported",
        _ => "set HIPBLASLT_LOG_LEVEL=1 to see why",
    }
}
