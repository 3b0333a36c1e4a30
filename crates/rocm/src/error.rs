/// The result of a call of any of the libraries.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The error of any of the libraries, so that one function can use `?` on them all.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// From HIP.
    #[error(transparent)]
    Hip(#[from] hip::Error),

    /// From reading a code object.
    #[error(transparent)]
    Hsaco(#[from] hip::hsaco::Error),

    /// From hipBLASLt.
    #[cfg(feature = "hipblaslt")]
    #[error(transparent)]
    Hipblaslt(#[from] hipblaslt::Error),

    /// From hipRTC.
    #[cfg(feature = "hiprtc")]
    #[error(transparent)]
    Hiprtc(#[from] hiprtc::Error),

    /// From MIOpen.
    #[cfg(feature = "miopen")]
    #[error(transparent)]
    Miopen(#[from] miopen::Error),

    /// From RCCL.
    #[cfg(feature = "rccl")]
    #[error(transparent)]
    Rccl(#[from] rccl::Error),

    /// From rocBLAS.
    #[cfg(feature = "rocblas")]
    #[error(transparent)]
    Rocblas(#[from] rocblas::Error),

    /// From rocFFT.
    #[cfg(feature = "rocfft")]
    #[error(transparent)]
    Rocfft(#[from] rocfft::Error),

    /// From rocRAND.
    #[cfg(feature = "rocrand")]
    #[error(transparent)]
    Rocrand(#[from] rocrand::Error),
}

impl<T> From<hip::Rejected<T>> for Error {
    fn from(rejected: hip::Rejected<T>) -> Self {
        Self::Hip(rejected.into())
    }
}
