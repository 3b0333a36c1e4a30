use std::path::PathBuf;

use crate::sys::{LoadError, rocblas_status};

/// The result of a call of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[doc(alias = "RocblasError", alias = "CublasError")]
pub enum Error {
    /// An argument was refused, as with [`hip::Error::TooShort`], or HIP failed for any
    /// reason but [want of memory](Self::OutOfMemory).
    #[error(transparent)]
    Hip(hip::Error),

    /// rocBLAS, or one of its functions, could not be loaded.
    #[error(transparent)]
    Load(#[from] LoadError),

    /// This install of rocBLAS has no kernels for the device, and would have aborted the process.
    #[error(
        "rocBLAS has no kernels for {processor} in {}; install a rocBLAS that supports this GPU, \
         or name their folder in ROCBLAS_TENSILE_LIBPATH (ROCM_RS_SKIP_KERNEL_CHECK=1 lets \
         rocBLAS look for itself, and abort if it finds none)", folder.display()
    )]
    #[non_exhaustive]
    NoKernels {
        /// The device's processor, such as `gfx1201`.
        processor: String,
        /// Where rocBLAS would look.
        folder: PathBuf,
    },

    /// Memory ran out, in rocBLAS or in HIP. [`hip::Error::OutOfMemory`] converts to this.
    #[error("{call} ran out of memory{}", bytes.map_or_else(String::new, |n| format!(" for {n} bytes")))]
    #[non_exhaustive]
    OutOfMemory {
        /// What refused the request.
        call: &'static str,
        /// The size of the request, if it is known.
        bytes: Option<usize>,
    },

    /// rocBLAS has no kernel for these types and sizes on this device, or none that is right.
    #[error(
        "{call} does not support these types, sizes and strides on this device; try other types, \
         or matrices that are smaller or have less padding"
    )]
    #[non_exhaustive]
    NotSupported {
        /// The routine.
        call: &'static str,
        /// Its status code.
        status: rocblas_status,
    },

    /// Any other failure of a C function.
    #[error("{call} failed with {status:?}")]
    #[non_exhaustive]
    Call {
        /// The C function.
        call: &'static str,
        /// Its status code.
        status: rocblas_status,
    },
}

impl Error {
    /// rocBLAS's status code, if the error has one.
    pub fn status(&self) -> Option<rocblas_status> {
        match self {
            Self::Call { status, .. } | Self::NotSupported { status, .. } => Some(*status),
            Self::OutOfMemory { .. } => Some(rocblas_status::rocblas_status_memory_error),
            _ => None,
        }
    }

    #[cold]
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
