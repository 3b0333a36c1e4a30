use std::io;
use std::path::PathBuf;

use hsaco::{ParseTargetError, Target};
use rocm_error::ErrorKind;

use crate::sys::{self, LoadErrorKind};

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a kernel was not compiled.
///
/// ```
/// use hiprtc::{CompileOptions, Error};
///
/// let failed = CompileOptions::new().define("TILE", 0).compile("static_assert(TILE);", "gfx1100");
/// let Err(Error::Compile { log, options, .. }) = failed else { panic!("{failed:?}") };
/// assert!(log.contains("static assertion failed"));
/// assert!(options.contains(&"-DTILE=0".to_owned()));
/// ```
#[derive(thiserror::Error)]
#[doc(alias = "CompileError", alias = "HiprtcError")]
#[non_exhaustive]
pub enum Error {
    /// hipRTC is not installed, or lacks a function.
    #[error(transparent)]
    Load(sys::LoadError),

    /// The compiler rejected the source or the options, or the linker the bitcode.
    #[error("cannot compile {name} for {target}:\n{log}\noptions: {}", options.join(" "))]
    #[non_exhaustive]
    Compile {
        /// The name of the source.
        name: String,
        /// The target that failed.
        target: Target,
        /// The compiler's messages.
        log: String,
        /// The options that it was given, defaults included.
        options: Vec<String>,
    },

    /// The target's name is not well formed.
    #[error(transparent)]
    InvalidTarget(#[from] ParseTargetError),

    /// The installed compiler does not know the processor, or the processor lacks the feature.
    #[error(
        "the compiler of HIP {version} does not know the target {target}; check the processor and its \
         features, or install a newer ROCm"
    )]
    #[non_exhaustive]
    UnsupportedTarget {
        /// The target.
        target: Target,
        /// The version of HIP in use.
        version: sys::HipVersion,
    },

    /// An input cannot be handed to the compiler: it has a NUL in it, for example.
    #[error("{what} is not valid: {reason}")]
    #[non_exhaustive]
    InvalidInput {
        /// Which input.
        what: String,
        /// What is wrong with it.
        reason: String,
    },

    /// [`CompileOptions::option`](crate::CompileOptions::option) was given an option that it
    /// cannot vouch for.
    #[error(
        "the compiler option {option:?} is not one that is known to be safe; write an option and its \
         value as one string, or pass it with the unsafe `CompileOptions::raw_option`"
    )]
    #[non_exhaustive]
    UnsafeOption {
        /// The option.
        option: String,
    },

    /// A name expression compiled, but has no symbol.
    #[error(
        "the name expression `{expression}` has no symbol; it must name a `__global__` function, or, \
         except in bitcode, a `__device__` or `__constant__` variable that is not `static` or `const`"
    )]
    #[non_exhaustive]
    NameExpression {
        /// The expression.
        expression: String,
    },

    /// The compiler's output cannot be used, or cannot be bundled.
    #[error(transparent)]
    CodeObject(#[from] hsaco::Error),

    /// A file cannot be read or written, or the compiler would have no room for its own.
    #[error("cannot {action} {}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// What was tried.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// What the operating system reported.
        cause: io::Error,
    },

    /// The host has no memory, or no thread, left for the compiler.
    #[error("{call} ran out of host memory")]
    #[non_exhaustive]
    OutOfMemory {
        /// The call that failed.
        call: &'static str,
    },

    /// The process has begun to exit, which takes the compiler apart.
    #[error("the compiler cannot be started, as the process is exiting")]
    Exiting,

    /// A call to hipRTC failed for another reason.
    #[error("{call} failed with {status:?}")]
    #[non_exhaustive]
    Call {
        /// The C function.
        call: &'static str,
        /// What it returned.
        status: sys::hiprtcResult,
    },
}

/// Shows the message, so that `unwrap` and `main` print a compiler's log as lines, not as escapes.
impl From<sys::LoadError> for Error {
    fn from(error: sys::LoadError) -> Self {
        match error.kind() {
            LoadErrorKind::Exiting => Self::Exiting,
            _ => Self::Load(error),
        }
    }
}

impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let variant = match self {
            Self::Load(_) => "Load",
            Self::Compile { .. } => "Compile",
            Self::InvalidTarget(_) => "InvalidTarget",
            Self::UnsupportedTarget { .. } => "UnsupportedTarget",
            Self::InvalidInput { .. } => "InvalidInput",
            Self::UnsafeOption { .. } => "UnsafeOption",
            Self::NameExpression { .. } => "NameExpression",
            Self::CodeObject(_) => "CodeObject",
            Self::Io { .. } => "Io",
            Self::OutOfMemory { .. } => "OutOfMemory",
            Self::Exiting => "Exiting",
            Self::Call { .. } => "Call",
        };
        write!(f, "{variant}({self})")
    }
}

impl From<rocm_scratch::NoRoom> for Error {
    fn from(error: rocm_scratch::NoRoom) -> Self {
        Self::io(error.action, error.path)(error.cause)
    }
}

impl Error {
    /// What went wrong, in terms that all the libraries share.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Load(error) => error.kind().into(),
            Self::CodeObject(error) => error.kind(),
            Self::Compile { .. } => ErrorKind::Compile,
            Self::InvalidTarget(_)
            | Self::InvalidInput { .. }
            | Self::UnsafeOption { .. }
            | Self::NameExpression { .. } => ErrorKind::InvalidInput,
            Self::UnsupportedTarget { .. } => ErrorKind::Unsupported,
            Self::Io { .. } => ErrorKind::Io,
            Self::OutOfMemory { .. } => ErrorKind::OutOfMemory,
            Self::Exiting => ErrorKind::Exiting,
            Self::Call { .. } => ErrorKind::Other,
        }
    }

    /// hipRTC's status, if a call failed for another reason than the source.
    ///
    /// ```
    /// use hiprtc::sys::hiprtcResult;
    ///
    /// let invalid = hiprtcResult::HIPRTC_ERROR_INVALID_INPUT;
    /// let error = hiprtc::result::check("hiprtcVersion", Ok(invalid)).unwrap_err();
    /// assert_eq!(error.status(), Some(invalid));
    /// ```
    pub fn status(&self) -> Option<sys::hiprtcResult> {
        match self {
            Self::Call { status, .. } => Some(*status),
            Self::OutOfMemory { .. } => Some(sys::hiprtcResult::HIPRTC_ERROR_OUT_OF_MEMORY),
            _ => None,
        }
    }

    pub(crate) fn invalid(what: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::InvalidInput {
            what: what.into(),
            reason: reason.into(),
        }
    }

    pub(crate) fn io(
        action: &'static str,
        path: impl Into<PathBuf>,
    ) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io {
            action,
            path: path.into(),
            cause,
        }
    }
}
