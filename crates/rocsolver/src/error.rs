use rocblas::sys::rocblas_status as Status;

hip::library_error! {
    /// Why a call failed. Members of a batch and indices count from 0.
    #[doc(alias = "RocsolverError", alias = "CusolverError")]
    pub enum Error {
        /// A pivot is zero, or lost in the errors of rounding. In least squares, a column (of a wide
        /// matrix, a row) depends on those before it.
        #[error("matrix {member} is singular to working precision at pivot {index}")]
        #[non_exhaustive]
        Singular {
            /// Which matrix of the batch.
            member: usize,
            /// The first pivot that was found so.
            index: usize,
        },

        /// A matrix that must be positive definite is not, to working precision.
        #[error("matrix {member} is not positive definite: its pivot {index} is not positive")]
        #[non_exhaustive]
        NotPositiveDefinite {
            /// Which matrix of the batch.
            member: usize,
            /// The first pivot that was found negative, or lost in the errors of rounding.
            index: usize,
        },

        /// The iteration for eigenvalues or singular values did not converge.
        #[error("the iteration for matrix {member} did not converge (LAPACK's info is {index})")]
        #[non_exhaustive]
        NoConvergence {
            /// Which matrix of the batch.
            member: usize,
            /// LAPACK's `info`, which counts or locates the off-diagonal elements that remain.
            index: usize,
        },

        /// A matrix holds NaN or an infinity, or its result overflows.
        #[error("matrix {member} holds NaN or an infinity, or its result overflows")]
        #[non_exhaustive]
        NotFinite {
            /// Which matrix of the batch.
            member: usize,
        },

        /// rocSOLVER or rocBLAS would overflow a 32-bit offset in such a matrix.
        #[error("a {rows} × {cols} matrix of this type is beyond the 32-bit offsets of rocSOLVER's kernels")]
        #[non_exhaustive]
        TooLarge {
            /// Its rows.
            rows: usize,
            /// Its columns.
            cols: usize,
        },

        /// A C function failed, or rocBLAS has no kernels for the device. rocSOLVER uses rocBLAS's statuses.
        #[error("{0}")]
        Rocblas(rocblas::Error),
    }
    kind {
        Self::Singular { .. }
        | Self::NotPositiveDefinite { .. }
        | Self::NoConvergence { .. }
        | Self::NotFinite { .. } => Numerical,
        Self::TooLarge { .. }
        | Self::Rocblas(rocblas::Error::NoKernels { .. } | rocblas::Error::NotSupported { .. }) => Unsupported,
    }
    status: Status {
        Self::Rocblas(rocblas::Error::Call { status, .. } | rocblas::Error::NotSupported { status, .. }) => *status,
        Self::OutOfMemory { .. } => Status::rocblas_status_memory_error,
    }
}

impl From<rocblas::Error> for Error {
    fn from(error: rocblas::Error) -> Self {
        match error {
            rocblas::Error::Hip(error) => Self::Hip(error),
            rocblas::Error::Load(error) => Self::Load(error),
            rocblas::Error::OutOfMemory {
                call, bytes, usage, ..
            } => Self::OutOfMemory { call, bytes, usage },
            rocblas::Error::Exiting => Self::Exiting,
            other => Self::Rocblas(other),
        }
    }
}
