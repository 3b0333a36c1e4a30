use rocm_error::ErrorKind;

/// Why a buffer or an event cannot be shared with another process.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SharingError {
    /// The bytes are not those of a handle.
    #[error("the bytes are not a handle: {0}")]
    Malformed(&'static str),

    /// What the handle stood for no longer exists, or is out of this process's sight.
    #[error(
        "the exporter has dropped what the handle stands for, has ended, or does not share \
         /dev/shm with this process"
    )]
    Gone,

    /// The handle is this process's own.
    #[error("this process exported the handle itself; use the original")]
    SameProcess,

    /// An earlier import of the handle is still alive in this process.
    #[error("this process has already imported the handle; use that import, or drop it first")]
    AlreadyImported,

    /// The handle stands for an event and not a buffer, or the reverse, or for other elements.
    #[error("the handle stands for {exported}, but {expected} was asked for")]
    #[non_exhaustive]
    WrongType {
        /// What was exported.
        exported: String,
        /// What the import asked for.
        expected: String,
    },

    /// The buffer is on another GPU than the importing stream.
    #[error(
        "the buffer is on the GPU at PCI address {exported}, but the stream on that at {importing}"
    )]
    #[non_exhaustive]
    WrongDevice {
        /// Where the buffer's GPU is.
        exported: String,
        /// Where the stream's is.
        importing: String,
    },

    /// The exporter runs another release of HIP, whose handles may mean something else.
    #[error("the exporter runs HIP {major}.{minor}, and this process another release")]
    #[non_exhaustive]
    WrongRelease {
        /// The exporter's major version.
        major: u32,
        /// Its minor version.
        minor: u32,
    },

    /// HIP cannot share memory of this kind.
    #[error(
        "memory of the driver's pool, virtual memory, globals and external memory cannot be \
         exported; copy the data into a buffer from `alloc_shared`"
    )]
    Unshareable,

    /// As many processes as there is room for hold the handle.
    #[error("{0} processes hold the handle already")]
    TooManyProcesses(usize),

    /// A process ended before the work that it had announced was done. What waits for it never will be.
    #[error(
        "a process that shares this ended before its work was done, so its results are missing"
    )]
    Abandoned,

    /// The file through which the processes meet could not be made or opened.
    #[error("cannot use a file in /dev/shm: {0}")]
    File(std::io::Error),
}

impl SharingError {
    pub(super) fn kind(&self) -> ErrorKind {
        match self {
            Self::Malformed(_) => ErrorKind::InvalidData,
            Self::Gone | Self::Abandoned => ErrorKind::Disconnected,
            Self::SameProcess | Self::WrongType { .. } | Self::WrongDevice { .. } => {
                ErrorKind::InvalidInput
            }
            Self::AlreadyImported | Self::TooManyProcesses(_) => ErrorKind::NotAllowed,
            Self::WrongRelease { .. } | Self::Unshareable => ErrorKind::Unsupported,
            Self::File(_) => ErrorKind::Io,
        }
    }
}
