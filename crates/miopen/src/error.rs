use std::path::PathBuf;

use crate::Shape;
use crate::sys::{LoadError, LoadErrorKind, miopenStatus_t};

/// The result of a call of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// MIOpen, or one of its functions, could not be loaded.
    #[error(transparent)]
    Load(LoadError),

    /// An argument was refused, as with [`hip::Error::InvalidInput`], or HIP failed.
    #[error(transparent)]
    Hip(hip::Error),

    /// rocBLAS, which does MIOpen's matrix products, has no kernels for the device, and would have
    /// aborted the process.
    #[error(
        "rocBLAS has no kernels for {processor} in {}, and MIOpen multiplies with it; install a \
         rocBLAS that supports this GPU, or name their folder in ROCBLAS_TENSILE_LIBPATH \
         (ROCM_RS_SKIP_KERNEL_CHECK=1 lets rocBLAS look for itself, and abort if it finds none)",
        folder.display()
    )]
    #[non_exhaustive]
    NoKernels {
        /// The device's processor, such as `gfx1201`.
        processor: String,
        /// Where rocBLAS would look.
        folder: PathBuf,
    },

    /// A buffer that has no shape, such as a bias, is too short or too long.
    #[error("`{buffer}` holds {len} elements, but must hold exactly {needed}")]
    #[non_exhaustive]
    WrongLength {
        /// Which buffer.
        buffer: &'static str,
        /// Its length.
        len: usize,
        /// The length that the operation needs.
        needed: usize,
    },

    /// A tensor has other dimensions or strides than the operation needs.
    #[error("`{tensor}` has the shape {found}, but {expected} is needed")]
    #[non_exhaustive]
    ShapeMismatch {
        /// Which tensor.
        tensor: &'static str,
        /// The shape that the operation needs.
        expected: Box<Shape>,
        /// The shape that was given.
        found: Box<Shape>,
    },

    /// MIOpen has no kernel of this operation for this element type. No operation of this version
    /// returns it.
    #[error("MIOpen has no {operation} for {element}")]
    #[non_exhaustive]
    NotSupported {
        /// The operation.
        operation: &'static str,
        /// The element type.
        element: &'static str,
    },

    /// MIOpen has no kernel for this problem on this device.
    #[error("{call} found no kernel for this problem on this device")]
    #[non_exhaustive]
    NoAlgorithm {
        /// The C function.
        call: &'static str,
    },

    /// Memory ran out, for MIOpen or for this crate.
    #[error("{call} ran out of memory{}", bytes.map_or_else(String::new, |n| format!(" for {n} bytes")))]
    #[non_exhaustive]
    OutOfMemory {
        /// What refused the request.
        call: &'static str,
        /// The size of the request, if it is known.
        bytes: Option<usize>,
    },

    /// The process has begun to exit, which destroys MIOpen and its compiler.
    #[error("MIOpen cannot be used, as the process is exiting")]
    Exiting,

    /// Any other failure of a C function. MIOpen prints its own account to standard error.
    #[error("{call} failed with {status:?}{}", advice(*status))]
    #[non_exhaustive]
    Call {
        /// The C function.
        call: &'static str,
        /// MIOpen's status code.
        status: miopenStatus_t,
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
    /// MIOpen's status code, if the error has one.
    pub fn status(&self) -> Option<miopenStatus_t> {
        match self {
            Self::Call { status, .. } => Some(*status),
            Self::OutOfMemory { .. } => Some(miopenStatus_t::miopenStatusAllocFailed),
            _ => None,
        }
    }

    /// Not a `From`, so that rocBLAS stays out of this crate's interface.
    #[cold]
    pub(crate) fn from_rocblas(error: rocblas::Error) -> Self {
        match error {
            rocblas::Error::NoKernels {
                processor, folder, ..
            } => Self::NoKernels { processor, folder },
            rocblas::Error::Load(error) => error.into(),
            other => hip::Error::Library(other.into()).into(),
        }
    }

    #[cold]
    pub(crate) fn invalid(message: String) -> Self {
        hip::Error::InvalidInput(message).into()
    }
}

/// MIOpen has one status for every kernel that it cannot build, so this names the usual causes.
fn advice(status: miopenStatus_t) -> &'static str {
    match status {
        miopenStatus_t::miopenStatusUnknownError => {
            "; MIOpen printed the cause. If a kernel did not compile: Debian's 6.4 can compile \
             none"
        }
        _ => "",
    }
}

/// Returns [`hip::Error::InvalidInput`] with a formatted message unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
