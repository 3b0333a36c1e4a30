use std::path::PathBuf;

use crate::Shape;
use crate::sys::miopenStatus_t as Status;

hip::library_error! {
    /// Why a call failed.
    pub enum Error {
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

        /// MIOpen has no kernel for this problem on this device.
        #[error("{call} found no kernel for this problem on this device")]
        #[non_exhaustive]
        NoAlgorithm {
            /// The C function.
            call: &'static str,
        },

        /// Any other failure of a C function. MIOpen prints its own account to standard error.
        #[error("{call} failed with {status:?}{}", advice(*status))]
        #[non_exhaustive]
        Call {
            /// The C function.
            call: &'static str,
            /// MIOpen's status code.
            status: Status,
        },
    }
    kind {
        Self::NoKernels { .. } | Self::NoAlgorithm { .. } => Unsupported,
        Self::WrongLength { .. } | Self::ShapeMismatch { .. } => InvalidInput,
        Self::Call { status: Status::miopenStatusBadParm | Status::miopenStatusInvalidValue, .. } => InvalidInput,
    }
    status: Status {
        Self::Call { status, .. } => *status,
        Self::OutOfMemory { .. } => Status::miopenStatusAllocFailed,
    }
}

impl Error {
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
}

/// MIOpen has one status for every kernel that it cannot build, so this names the usual causes.
fn advice(status: Status) -> &'static str {
    match status {
        Status::miopenStatusUnknownError => {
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
