use crate::Engine;
use crate::sys::rocrand_status as Status;

hip::library_error! {
    /// Why a call failed.
    #[doc(alias = "CurandError")]
    pub enum Error {
        /// The engine does not offer what was asked of it.
        #[error("the engine {engine:?} does not support {what}")]
        #[non_exhaustive]
        NotSupported {
            /// The engine.
            engine: Engine,
            /// What it lacks, such as `"an offset"`.
            what: &'static str,
        },

        /// Any other failure of a C function.
        #[error("{call} failed with {status:?}")]
        #[non_exhaustive]
        Call {
            /// The C function.
            call: &'static str,
            /// Its status code.
            status: Status,
        },
    }
    kind {
        Self::NotSupported { .. }
        | Self::Call { status: Status::ROCRAND_STATUS_DOUBLE_PRECISION_REQUIRED, .. } => Unsupported,
        Self::Call {
            status: Status::ROCRAND_STATUS_OUT_OF_RANGE | Status::ROCRAND_STATUS_LENGTH_NOT_MULTIPLE, ..
        } => InvalidInput,
    }
    status: Status {
        Self::Call { status, .. } => *status,
        Self::OutOfMemory { .. } => Status::ROCRAND_STATUS_ALLOCATION_FAILED,
    }
}
