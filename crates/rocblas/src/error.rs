use std::path::PathBuf;

use crate::sys::rocblas_status as Status;

hip::library_error! {
    /// Why a call failed.
    #[doc(alias = "RocblasError", alias = "CublasError")]
    pub enum Error {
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
            status: Status,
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
        Self::NoKernels { .. } | Self::NotSupported { .. } => Unsupported,
        Self::Call {
            status: Status::rocblas_status_invalid_size | Status::rocblas_status_invalid_value, ..
        } => InvalidInput,
    }
    status: Status {
        Self::Call { status, .. } | Self::NotSupported { status, .. } => *status,
        Self::OutOfMemory { .. } => Status::rocblas_status_memory_error,
    }
}
