use hip::ErrorKind;

/// The result of a call of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Unless the device has faulted, the call has changed none of its outputs.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument was refused, memory ran out, or HIP failed.
    #[error(transparent)]
    Hip(#[from] hip::Error),

    /// hipRTC is missing, or failed.
    #[error("cannot compile the kernel `{kernel}`: {cause}")]
    #[non_exhaustive]
    Compile {
        /// The kernel's name.
        kernel: &'static str,
        /// What hipRTC reported.
        cause: Box<hiprtc::Error>,
    },

    /// An array does not fit the others.
    #[error("an array of shape {given:?} does not fit the shape {expected:?}")]
    #[non_exhaustive]
    Shape {
        /// What the call or the other arrays ask for.
        expected: Vec<usize>,
        /// The array's.
        given: Vec<usize>,
    },

    /// There are too few values for a result, as for the least of none.
    #[error("at least {needed} values are needed, but there are {len}")]
    #[non_exhaustive]
    TooFew {
        /// How many there are, in each row if the call goes by rows.
        len: usize,
        /// The fewest that give a result.
        needed: usize,
    },

    /// A gather or scatter was given an index that names no row.
    #[error("the index {index} at position {position} is out of range for a length of {len}")]
    #[non_exhaustive]
    IndexOutOfRange {
        /// Where the first such index is among the indices.
        position: usize,
        /// Its value.
        index: i128,
        /// The length of the axis that it indexes.
        len: usize,
    },

    /// A closure used an [`Expr`](crate::Expr) that was not made in that same run of it.
    #[error(
        "an `Expr` can be used only in the closure that made it; capture a plain number instead"
    )]
    StrayExpr,
}

impl<T> From<hip::Rejected<T>> for Error {
    fn from(rejected: hip::Rejected<T>) -> Self {
        Self::Hip(rejected.into())
    }
}

impl Error {
    /// What went wrong, in terms that all the libraries share.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Hip(error) => error.kind(),
            Self::Compile { cause, .. } => cause.kind(),
            Self::Shape { .. }
            | Self::TooFew { .. }
            | Self::IndexOutOfRange { .. }
            | Self::StrayExpr => ErrorKind::InvalidInput,
        }
    }

    #[cold]
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::Hip(hip::Error::InvalidInput(message.into()))
    }
}
