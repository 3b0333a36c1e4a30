use crate::sys::{LoadError, hipblasStatus_t};
use crate::{AlgorithmId, DataTypes};

/// The result of a call of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[doc(alias = "HipblasError", alias = "CublasError")]
pub enum Error {
    /// An argument was refused, as with [`hip::Error::TooShort`], or HIP failed for any reason but
    /// [want of memory](Self::OutOfMemory).
    #[error(transparent)]
    Hip(hip::Error),

    /// hipBLASLt, or one of its functions, could not be loaded.
    #[error(transparent)]
    Load(#[from] LoadError),

    /// Memory ran out, in hipBLASLt or in HIP. [`hip::Error::OutOfMemory`] converts to this.
    #[error("{call} ran out of memory{}", bytes.map_or_else(String::new, |n| format!(" for {n} bytes")))]
    #[non_exhaustive]
    OutOfMemory {
        /// What refused the request.
        call: &'static str,
        /// The size of the request, if it is known.
        bytes: Option<usize>,
    },

    /// The problem is valid, and this hipBLASLt has no kernel for it on this device.
    #[error(
        "hipBLASLt has no algorithm on {processor} for {types} with m = {}, n = {}, k = {} \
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
        processor: String,
        /// The rest of the problem, in words.
        details: String,
    },

    /// The library does not offer a chosen algorithm for the problem.
    #[error(
        "hipBLASLt does not offer the algorithm {id} for this problem and workspace limit; an id \
         holds for one version of the library, so choose again"
    )]
    #[non_exhaustive]
    AlgorithmUnavailable {
        /// The algorithm that was asked for.
        id: AlgorithmId,
    },

    /// Any other failure of a C function.
    #[error("{call} failed: {} ({})", describe(*status), status.0)]
    #[non_exhaustive]
    Call {
        /// The C function.
        call: &'static str,
        /// hipBLASLt's status code.
        status: hipblasStatus_t,
    },
}

impl Error {
    /// hipBLASLt's status code, if the error has one.
    pub fn status(&self) -> Option<hipblasStatus_t> {
        match self {
            Self::Call { status, .. } => Some(*status),
            Self::OutOfMemory { .. } => Some(hipblasStatus_t::HIPBLAS_STATUS_ALLOC_FAILED),
            _ => None,
        }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        hip::Error::InvalidInput(message.into()).into()
    }
}

impl From<hip::Error> for Error {
    fn from(error: hip::Error) -> Self {
        match error {
            hip::Error::OutOfMemory { call, bytes, .. } => Self::OutOfMemory { call, bytes },
            other => Self::Hip(other),
        }
    }
}

fn describe(status: hipblasStatus_t) -> &'static str {
    match status {
        hipblasStatus_t::HIPBLAS_STATUS_NOT_INITIALIZED => "the library is not initialised",
        hipblasStatus_t::HIPBLAS_STATUS_INVALID_VALUE => "an argument is invalid",
        hipblasStatus_t::HIPBLAS_STATUS_EXECUTION_FAILED => "the kernel could not be run",
        hipblasStatus_t::HIPBLAS_STATUS_NOT_SUPPORTED => "the operation is not supported",
        hipblasStatus_t::HIPBLAS_STATUS_ARCH_MISMATCH => "the device is not supported",
        _ => "set HIPBLASLT_LOG_LEVEL=1 to see why",
    }
}
