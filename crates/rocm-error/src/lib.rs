#![doc = include_str!("../README.md")]

/// What went wrong, in the terms in which a caller would react, whichever library reports it.
///
/// The error itself has the detail, in its variants and its message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument is wrong, such as a buffer that is too short or is another device's. Nothing was
    /// queued or changed.
    InvalidInput,
    /// Memory ran out. Everything still works, and the call may succeed once some has been freed.
    OutOfMemory,
    /// The request is valid, but this device or release of ROCm has nothing that does it.
    Unsupported,
    /// This process has no usable ROCm, library or GPU.
    Unavailable,
    /// The call conflicts with a graph capture.
    Capture,
    /// The call cannot be made here or now, as inside a host callback, or while the host borrows a buffer.
    NotAllowed,
    /// A kernel's source does not compile.
    Compile,
    /// The bytes are not a code object, or are a damaged one.
    InvalidData,
    /// A file or folder could not be read or written.
    Io,
    /// A kernel faulted. The process cannot use the device again.
    DeviceFault,
    /// A kernel written in Rust panicked, so its outputs are incomplete. The device still works.
    KernelPanic,
    /// A communicator has lost its other ranks or has been aborted, and must be made anew.
    Disconnected,
    /// The values admit no result: a matrix is singular or not finite, or an iteration did not converge.
    Numerical,
    /// Another thread is ending the process.
    Exiting,
    /// Anything else. A later release may give such an error a kind of its own.
    Other,
}
