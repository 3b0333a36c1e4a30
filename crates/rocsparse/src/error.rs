use crate::sys::rocsparse_status as Status;

hip::library_error! {
    /// Why a call failed.
    pub enum Error {
        /// A triangular matrix, or an incomplete factor, cannot be solved with.
        #[error("the pivot of row {row} is missing, zero, subnormal or not finite")]
        #[non_exhaustive]
        Singular {
            /// The first such row, counted from 0.
            row: usize,
        },

        /// An incomplete Cholesky factorisation broke down. That can also befall a definite matrix.
        #[error(
            "the pivot of row {row} is not positive, so the matrix has no IC(0) factor; if it is \
             positive definite, enlarge its diagonal or use ILU(0)"
        )]
        #[non_exhaustive]
        NotPositiveDefinite {
            /// The first such row, counted from 0.
            row: usize,
        },

        /// The matrix is larger than rocSPARSE's kernels for the operation can take.
        #[error("rocSPARSE takes at most {most} {what}, and there are {count}")]
        #[non_exhaustive]
        TooLarge {
            /// What there are too many of.
            what: &'static str,
            /// How many there are.
            count: usize,
            /// How many there may be.
            most: usize,
        },

        /// The text is not a sparse matrix in the Matrix Market format.
        #[error("line {line} of the Matrix Market file: {problem}")]
        #[non_exhaustive]
        MatrixMarket {
            /// The line, counted from 1.
            line: usize,
            /// What is wrong with it.
            problem: String,
        },

        /// A Matrix Market file could not be read.
        #[error("the Matrix Market file cannot be read: {0}")]
        Io(std::io::Error),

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
        Self::Singular { .. } | Self::NotPositiveDefinite { .. } => Numerical,
        Self::TooLarge { .. } => Unsupported,
        Self::MatrixMarket { .. } => InvalidData,
        Self::Io(_) => Io,
        Self::Call {
            status: Status::rocsparse_status_not_implemented | Status::rocsparse_status_arch_mismatch, ..
        } => Unsupported,
        Self::Call {
            status: Status::rocsparse_status_invalid_size | Status::rocsparse_status_invalid_value, ..
        } => InvalidInput,
    }
    status: Status {
        Self::Call { status, .. } => *status,
        Self::OutOfMemory { .. } => Status::rocsparse_status_memory_error,
    }
}

/// Refuses more than the `most` of `what` that rocSPARSE takes.
pub(crate) fn check_at_most(what: &'static str, count: usize, most: usize) -> Result<()> {
    match count <= most {
        true => Ok(()),
        false => Err(Error::TooLarge { what, count, most }),
    }
}

/// Refuses an operand, such as `"x"`, whose shape is not the one that the others call for.
#[inline]
pub(crate) fn check_shape(name: &str, given: [usize; 2], wanted: [usize; 2]) -> Result<()> {
    #[cold]
    fn refuse(name: &str, [rows, cols]: [usize; 2], [down, across]: [usize; 2]) -> Error {
        Error::invalid(format!(
            "{name} is {rows} × {cols}, but must be {down} × {across}"
        ))
    }
    match given == wanted {
        true => Ok(()),
        false => Err(refuse(name, given, wanted)),
    }
}
