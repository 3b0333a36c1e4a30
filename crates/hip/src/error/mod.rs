//! What can go wrong.

mod kernel_panic;
mod launch_problem;
mod memory_usage;
mod nearest;
mod sharing;

use rocm_error::ErrorKind;

pub use self::kernel_panic::KernelPanic;
pub use self::launch_problem::LaunchProblem;
pub(crate) use self::memory_usage::Bytes;
pub use self::memory_usage::{MemoryUsage, out_of_memory_message};
pub use self::sharing::SharingError;
use crate::sys::{LoadError, LoadErrorKind, hipError_t};

/// The result of a call of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[doc(alias = "HipError", alias = "DriverError")]
pub enum Error {
    /// A ROCm library, or one of its functions, could not be loaded.
    #[error(transparent)]
    Load(LoadError),

    /// Another thread is ending the process, and ROCm is being torn down.
    #[error("ROCm cannot be used, as the process is exiting")]
    Exiting,

    /// This process is the child of a `fork` that came after HIP had started.
    #[error(
        "ROCm cannot be used in the child of a `fork` that came after its first use; fork before \
         that, or start the child with `exec`"
    )]
    Forked,

    /// HIP is installed and sees no GPU.
    #[error(
        "HIP found no GPU; check that the amdgpu driver is loaded, that this user may open \
         /dev/kfd and /dev/dri, and that HIP_VISIBLE_DEVICES hides nothing"
    )]
    NoDevice,

    /// No device has this ordinal.
    #[error("there is no device {ordinal}: HIP sees {count}")]
    #[non_exhaustive]
    InvalidOrdinal {
        /// The ordinal that was asked for.
        ordinal: usize,
        /// How many devices there are.
        count: usize,
    },

    /// Memory ran out, or the limit set with [`set_memory_limit`] was reached.
    ///
    /// [`set_memory_limit`]: crate::HipContext::set_memory_limit
    #[error("{}", out_of_memory_message(call, *bytes, usage.as_deref()))]
    #[non_exhaustive]
    OutOfMemory {
        /// What refused the request.
        call: &'static str,
        /// The size of the request, if it is known.
        bytes: Option<usize>,
        /// Where the device's memory was, if that is what ran out and the allocator was asked.
        usage: Option<Box<MemoryUsage>>,
    },

    /// A kernel faulted or trapped. The process cannot use the device again.
    #[error(
        "{call} reports that a kernel faulted: {description} ({}); the device stays unusable \
         until the process restarts", status.0
    )]
    #[non_exhaustive]
    DeviceFault {
        /// The C function that reported the fault, which is seldom the one that caused it.
        call: &'static str,
        /// What it returned.
        status: hipError_t,
        /// HIP's words for the status.
        description: String,
    },

    /// A kernel written in Rust panicked. Every wait and download of the process returns this, until
    /// [`take_kernel_panic`](crate::take_kernel_panic) is called.
    #[error(transparent)]
    KernelPanicked(Box<KernelPanic>),

    /// This device or release of HIP does not offer the operation.
    #[error("{call} is not supported by this device or release of HIP")]
    #[non_exhaustive]
    NotSupported {
        /// The C function.
        call: &'static str,
    },

    /// Any other failure of a C function.
    #[error("{call} failed: {description} ({})", status.0)]
    #[non_exhaustive]
    Call {
        /// The C function.
        call: &'static str,
        /// What it returned.
        status: hipError_t,
        /// HIP's words for the status.
        description: String,
    },

    /// A size in bytes does not fit in `isize`.
    #[error("{len} elements of {element_size} bytes exceed the address space")]
    #[non_exhaustive]
    SizeOverflow {
        /// The number of elements.
        len: usize,
        /// The size of one.
        element_size: usize,
    },

    /// A buffer is shorter than the operation needs.
    #[error("{buffer} holds {len} elements, but {needed} are needed")]
    #[non_exhaustive]
    TooShort {
        /// Which buffer.
        buffer: &'static str,
        /// Its length.
        len: usize,
        /// The length that the operation needs.
        needed: usize,
    },

    /// An operand's sizes and strides reach beyond the address space.
    #[error("the sizes and strides of {buffer} overflow")]
    #[non_exhaustive]
    ExtentOverflow {
        /// Which operand.
        buffer: &'static str,
    },

    /// An output's strides may name one element twice.
    #[error("{buffer} is written, but its strides make it overlap itself")]
    #[non_exhaustive]
    Overlapping {
        /// Which operand.
        buffer: &'static str,
    },

    /// An argument is invalid whatever the state of the device.
    #[error("{0}")]
    InvalidInput(String),

    /// Work on one device was given something that only another can use.
    #[error(
        "device {device} cannot use {what} of device {owner}; copy data across, or for ordinary \
         buffers call `enable_peer_access`"
    )]
    #[non_exhaustive]
    WrongDevice {
        /// What was given.
        what: &'static str,
        /// The device that it belongs to.
        owner: usize,
        /// The device that was to use it.
        device: usize,
    },

    /// A code object is damaged, or holds no code for the device.
    #[error(transparent)]
    CodeObject(#[from] hsaco::Error),

    /// Loading the code object would run its initialisers.
    #[error(
        "the code object runs code when it is loaded; if you trust it, use \
         `load_module_with_initializers`"
    )]
    HasInitializers,

    /// A module has no kernel or global of this name.
    #[error(
        "the module has no {kind} `{name}`; {}. A C++ name must be `extern \"C\"`, or be \
         given to the compiler as a name expression and spelt the same here",
        nearest::describe(name, available)
    )]
    #[non_exhaustive]
    SymbolNotFound {
        /// `"kernel"` or `"global"`.
        kind: &'static str,
        /// The name that was asked for.
        name: String,
        /// All the names that the module has: name expressions, and else symbols.
        available: Vec<String>,
    },

    /// An earlier slice of this global is still alive.
    #[error("the global `{0}` is already held; drop the earlier slice first")]
    GlobalInUse(String),

    /// The arguments or the configuration do not fit the kernel. Nothing was queued.
    #[error(
        "cannot launch `{kernel}`: {problem}{}",
        detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default()
    )]
    #[non_exhaustive]
    Launch {
        /// The kernel's name.
        kernel: String,
        /// What does not fit.
        problem: LaunchProblem,
        /// In words, the parameter and the argument's type, if the kernel's signature is known.
        detail: Option<Box<str>>,
    },

    /// The call does not go with the state of a stream capture. The capture is intact.
    #[error(transparent)]
    Capture(#[from] CaptureError),

    /// A buffer or an event cannot be shared with another process.
    #[error(transparent)]
    Sharing(#[from] SharingError),

    /// Work would touch memory that the host is borrowing.
    #[error(
        "the host holds, or has leaked, a guard of memory that this work uses; drop the guard \
         first"
    )]
    HostBorrowed,

    /// The work uses a library's handle that has been [revoked](crate::interop::Retained::revoke).
    #[error("the work cannot run, as {0}")]
    Revoked(&'static str),

    /// The call came from a host callback, where HIP must not be entered.
    #[error("HIP cannot be used inside a host callback; send the work to another thread")]
    InCallback,

    /// The call came from the closure of [`Work::submit`](crate::interop::Work::submit).
    #[error("the `hip` crate cannot be used inside `Work::submit`, which holds a stream's lock")]
    InSubmit,

    /// A host callback panicked, or the destructor of a value that was dropped in the background.
    /// [`check_err`](crate::HipContext::check_err) returns this.
    #[error("a host callback panicked: {0}")]
    CallbackPanicked(String),

    /// Another library failed with no caller to tell, as in destroying a handle.
    /// [`check_err`](crate::HipContext::check_err) returns this.
    #[error(transparent)]
    Library(Box<dyn std::error::Error + Send + Sync>),

    /// A library's crate could not compile a kernel that it runs in place of a faulty one of ROCm's.
    #[error("cannot compile `{kernel}`, a kernel that stands in for one of ROCm's: {cause}")]
    OwnKernel {
        /// The kernel's name.
        kernel: String,
        /// What hipRTC reported.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },

    /// The file, reader or writer of a [`BulkTransfer`](crate::BulkTransfer) failed.
    #[error("cannot {action} the data from byte {offset} on: {cause}")]
    #[non_exhaustive]
    Io {
        /// `"read"` or `"write"`.
        action: &'static str,
        /// Where the chunk starts: in the file, or else in the transfer.
        offset: u64,
        /// What went wrong.
        cause: std::io::Error,
    },

    /// A temporary file could not be written or read, or ROCm's compiler would have no room for its own.
    #[error("cannot use a temporary file: {0}")]
    TempFile(std::io::Error),
}

/// How a call conflicts with stream capture.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CaptureError {
    /// A graph cannot hold this operation.
    #[error("{0} cannot be captured; do it before or after the capture")]
    NotCapturable(&'static str),
    /// Another thread is capturing this stream.
    #[error("another thread is capturing this stream; use another stream until it has finished")]
    OtherThread,
    /// The stream is already part of a capture.
    #[error("the stream is already being captured")]
    AlreadyCapturing,
    /// No capture began on this stream.
    #[error("no capture began on this stream")]
    NotCapturing,
    /// The buffer has no contents yet.
    #[error(
        "the buffer was allocated during a capture and has no contents unless that graph has \
         been launched"
    )]
    NotLaunchedYet,
    /// Another graph of the buffer's [pool](crate::GraphPool) has used its memory.
    #[error(
        "another graph of the same pool has overwritten the buffer; launch the graph that made it \
         again, and copy it if it must outlast the others' launches"
    )]
    Overwritten,
    /// The event was last recorded in a capture, so it stands for no real work.
    #[error("the event was recorded in a capture and has no meaning outside it; record it again")]
    CapturedEvent,
    /// The call is unsafe while any stream of the process is being captured.
    #[error("this cannot be done while any stream is being captured; try again afterwards")]
    InProgress,
    /// HIP gave two of the graph's nodes one number, and would leave one of them out.
    #[error(
        "HIP numbered the graph's nodes wrongly while another thread added some; build it again"
    )]
    Misnumbered,
}

impl From<LoadError> for Error {
    fn from(error: LoadError) -> Self {
        match error.kind() {
            LoadErrorKind::Exiting => Self::Exiting,
            LoadErrorKind::Forked => Self::Forked,
            _ => Self::Load(error),
        }
    }
}

impl Error {
    /// What went wrong, in terms that all the libraries share.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Load(error) => error.kind().into(),
            Self::CodeObject(error) => error.kind(),
            Self::Sharing(error) => error.kind(),
            Self::InvalidOrdinal { .. }
            | Self::SizeOverflow { .. }
            | Self::TooShort { .. }
            | Self::ExtentOverflow { .. }
            | Self::Overlapping { .. }
            | Self::InvalidInput(_)
            | Self::WrongDevice { .. }
            | Self::SymbolNotFound { .. }
            | Self::HasInitializers
            | Self::Launch { .. } => ErrorKind::InvalidInput,
            Self::OutOfMemory { .. } => ErrorKind::OutOfMemory,
            Self::NotSupported { .. } => ErrorKind::Unsupported,
            Self::NoDevice | Self::Forked => ErrorKind::Unavailable,
            Self::Capture(_) => ErrorKind::Capture,
            Self::GlobalInUse(_) | Self::HostBorrowed | Self::InCallback | Self::InSubmit => {
                ErrorKind::NotAllowed
            }
            Self::OwnKernel { .. } => ErrorKind::Compile,
            Self::Io { .. } | Self::TempFile(_) => ErrorKind::Io,
            Self::DeviceFault { .. } => ErrorKind::DeviceFault,
            Self::KernelPanicked(_) => ErrorKind::KernelPanic,
            Self::Revoked(_) => ErrorKind::Disconnected,
            Self::Exiting => ErrorKind::Exiting,
            Self::Call { .. } | Self::CallbackPanicked(_) | Self::Library(_) => ErrorKind::Other,
        }
    }

    /// HIP's status, if the error has one.
    #[doc(alias = "error_name", alias = "error_string")]
    pub fn status(&self) -> Option<hipError_t> {
        match self {
            Self::Call { status, .. } | Self::DeviceFault { status, .. } => Some(*status),
            Self::NoDevice => Some(hipError_t::hipErrorNoDevice),
            Self::OutOfMemory { .. } => Some(hipError_t::hipErrorOutOfMemory),
            Self::NotSupported { .. } => Some(hipError_t::hipErrorNotSupported),
            _ => None,
        }
    }

    /// Adds the size of the request to an out-of-memory error.
    pub(crate) fn requesting(self, bytes: usize) -> Self {
        match self {
            Self::OutOfMemory { call, usage, .. } => Self::OutOfMemory {
                call,
                bytes: Some(bytes),
                usage,
            },
            other => other,
        }
    }

    pub(crate) fn out_of_memory(call: &'static str, bytes: impl Into<Option<usize>>) -> Self {
        let (bytes, usage) = (bytes.into(), None);
        Self::OutOfMemory { call, bytes, usage }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::InvalidInput(message.into())
    }
}

/// An error, together with the value that the failed call would have consumed.
#[derive(thiserror::Error)]
#[error("{error}")]
pub struct Rejected<T> {
    error: Error,
    value: T,
}

impl<T> Rejected<T> {
    pub(crate) fn new(error: Error, value: T) -> Self {
        Self { error, value }
    }

    /// Why the call failed.
    pub fn error(&self) -> &Error {
        &self.error
    }

    /// The value, unchanged.
    pub fn into_inner(self) -> T {
        self.value
    }

    /// The error and the value.
    pub fn into_parts(self) -> (Error, T) {
        (self.error, self.value)
    }
}

impl<T> std::fmt::Debug for Rejected<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Rejected")
            .field("error", &self.error)
            .finish_non_exhaustive()
    }
}

impl<T> From<Rejected<T>> for Error {
    fn from(rejected: Rejected<T>) -> Self {
        rejected.error
    }
}
