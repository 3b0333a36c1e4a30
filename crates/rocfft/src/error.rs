use crate::sys::rocfft_status as Status;

hip::library_error! {
    /// Why a call failed.
    #[doc(alias = "CufftError")]
    pub enum Error {
        /// Any other failure of a C function.
        #[error("{call} failed with {status:?}; set ROCFFT_LAYER=1 to have rocFFT print the cause")]
        #[non_exhaustive]
        Call {
            /// The C function.
            call: &'static str,
            /// Its status code.
            status: Status,
        },
    }
    kind {
        Self::Call {
            status: Status::rocfft_status_invalid_arg_value
                | Status::rocfft_status_invalid_dimensions
                | Status::rocfft_status_invalid_strides
                | Status::rocfft_status_invalid_distance,
            ..
        } => InvalidInput,
    }
    status: Status {
        Self::Call { status, .. } => *status,
    }
}
