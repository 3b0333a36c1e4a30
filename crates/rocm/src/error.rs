use hip::ErrorKind;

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

    /// From AMD SMI.
    #[cfg(feature = "amdsmi")]
    #[error(transparent)]
    Amdsmi(#[from] amdsmi::Error),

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

    /// From the parallel algorithms.
    #[cfg(feature = "array")]
    #[error(transparent)]
    Rocarray(#[from] rocarray::Error),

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

    /// From rocSOLVER.
    #[cfg(feature = "rocsolver")]
    #[error(transparent)]
    Rocsolver(#[from] rocsolver::Error),

    /// From rocSPARSE.
    #[cfg(feature = "rocsparse")]
    #[error(transparent)]
    Rocsparse(#[from] rocsparse::Error),
}

impl Error {
    /// Whether memory ran out, in whichever library. The call may succeed with less.
    ///
    /// ```
    /// # use rocm::prelude::*;
    /// # let stream = HipContext::new(0)?.new_stream()?;
    /// let allocate = |len| Ok::<_, rocm::Error>(stream.alloc_zeros::<u32>(len)?);
    /// assert!(allocate(1 << 50).unwrap_err().is_out_of_memory());
    /// assert!(!allocate(usize::MAX).unwrap_err().is_out_of_memory(), "the size overflows");
    /// # Ok::<(), rocm::Error>(())
    /// ```
    pub fn is_out_of_memory(&self) -> bool {
        self.kind() == ErrorKind::OutOfMemory
    }

    /// What went wrong, in whichever library.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Hip(error) => error.kind(),
            Self::Hsaco(error) => error.kind(),
            #[cfg(feature = "amdsmi")]
            Self::Amdsmi(error) => error.kind(),
            #[cfg(feature = "hipblaslt")]
            Self::Hipblaslt(error) => error.kind(),
            #[cfg(feature = "hiprtc")]
            Self::Hiprtc(error) => error.kind(),
            #[cfg(feature = "miopen")]
            Self::Miopen(error) => error.kind(),
            #[cfg(feature = "rccl")]
            Self::Rccl(error) => error.kind(),
            #[cfg(feature = "array")]
            Self::Rocarray(error) => error.kind(),
            #[cfg(feature = "rocblas")]
            Self::Rocblas(error) => error.kind(),
            #[cfg(feature = "rocfft")]
            Self::Rocfft(error) => error.kind(),
            #[cfg(feature = "rocrand")]
            Self::Rocrand(error) => error.kind(),
            #[cfg(feature = "rocsolver")]
            Self::Rocsolver(error) => error.kind(),
            #[cfg(feature = "rocsparse")]
            Self::Rocsparse(error) => error.kind(),
        }
    }
}

/// ```
/// fn target(name: &str) -> rocm::Result<rocm::hip::Target> {
///     Ok(name.parse()?)
/// }
/// assert!(matches!(target("not a GPU"), Err(rocm::Error::Hsaco(_))));
/// ```
impl From<hip::hsaco::ParseTargetError> for Error {
    fn from(error: hip::hsaco::ParseTargetError) -> Self {
        Self::Hsaco(error.into())
    }
}

impl<T> From<hip::Rejected<T>> for Error {
    fn from(rejected: hip::Rejected<T>) -> Self {
        Self::Hip(rejected.into())
    }
}
