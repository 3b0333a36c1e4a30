use crate::sys::hipblasStatus_t as Status;
use crate::{AlgorithmId, DataTypes};

hip::library_error! {
    /// Why a call failed.
    #[doc(alias = "HipblasError", alias = "CublasError")]
    pub enum Error {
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
            status: Status,
        },
    }
    kind {
        Self::NoAlgorithm { .. } | Self::AlgorithmUnavailable { .. } => Unsupported,
        Self::Call {
            status: Status::HIPBLAS_STATUS_NOT_SUPPORTED | Status::HIPBLAS_STATUS_ARCH_MISMATCH, ..
        } => Unsupported,
        Self::Call { status: Status::HIPBLAS_STATUS_INVALID_VALUE, .. } => InvalidInput,
    }
    status: Status {
        Self::Call { status, .. } => *status,
        Self::OutOfMemory { .. } => Status::HIPBLAS_STATUS_ALLOC_FAILED,
    }
}

fn describe(status: Status) -> &'static str {
    match status {
        Status::HIPBLAS_STATUS_NOT_INITIALIZED => "the library is not initialised",
        Status::HIPBLAS_STATUS_INVALID_VALUE => "an argument is invalid",
        Status::HIPBLAS_STATUS_EXECUTION_FAILED => "the kernel could not be run",
        Status::HIPBLAS_STATUS_NOT_SUPPORTED => "the operation is not supported",
        Status::HIPBLAS_STATUS_ARCH_MISMATCH => "the device is not supported",
        _ => "set HIPBLASLT_LOG_LEVEL=1 to see why",
    }
}
