use std::path::{Path, PathBuf};
use std::{fmt, io};

use hsaco::{ParseTargetError, Target};
use rocm_error::ErrorKind;

/// The result of a call of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a crate's kernels could not be built.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no nightly toolchain, and the stable one was not allowed.
    #[error(
        "kernels in Rust need unstable features, and there is no toolchain `{name}`. Either run\n    \
         rustup toolchain install {name} --profile minimal --component rust-src\n\
         or set ROCM_RS_ALLOW_STABLE=1, to unlock them in the stable compiler"
    )]
    #[non_exhaustive]
    NoToolchain {
        /// The toolchain that was looked for.
        name: String,
    },

    /// The compiler predates what kernels need.
    #[error("kernels in Rust need rustc 1.95 or newer, and {} is {release}. Run\n    rustup update", rustc.display())]
    #[non_exhaustive]
    OldToolchain {
        /// The compiler.
        rustc: PathBuf,
        /// Its version.
        release: String,
    },

    /// The source of `core` is missing.
    #[error(
        "kernels in Rust need the source of the standard library, which is not in {}. Run\n    \
         rustup component add rust-src{}\n\
         or set RUST_SRC_PATH to the `library` folder of that compiler's source",
        folder.display(),
        toolchain.as_ref().map(|name| format!(" --toolchain {name}")).unwrap_or_default()
    )]
    #[non_exhaustive]
    NoSource {
        /// Where it was looked for.
        folder: PathBuf,
        /// The toolchain's name, if it is not the one in use.
        toolchain: Option<String>,
    },

    /// The compiler does not know a target.
    #[error("{} has no processor or feature for the target `{target}`; check its spelling, or update the compiler", rustc.display())]
    #[non_exhaustive]
    UnknownTarget {
        /// The compiler.
        rustc: PathBuf,
        /// The target.
        target: Target,
    },

    /// A target is misspelt.
    #[error(transparent)]
    InvalidTarget(#[from] ParseTargetError),

    /// The list of targets is empty.
    #[error("there is no target to compile the kernels for; give one such as \"gfx1201\"")]
    NoTarget,

    /// There is no crate at the path.
    #[error("there is no {}; give the folder of the crate that has the kernels", .0.display())]
    NoCrate(PathBuf),

    /// [`build`](crate::build) was called outside a build script.
    #[error("OUT_DIR is not set; outside a build script, call `compile`")]
    NotABuildScript,

    /// The crate does not compile.
    #[error("cannot compile {} for {target}:\n{log}", manifest.display())]
    #[non_exhaustive]
    Compile {
        /// The crate's manifest.
        manifest: PathBuf,
        /// The target.
        target: Target,
        /// What Cargo and the compiler said.
        log: String,
    },

    /// This safe kernel could overflow its stack.
    #[error(
        "the kernel `{0}` recurses, or calls through a pointer as `dyn` and `core::fmt` do, so nothing bounds its \
         stack, and a GPU does not notice an overflow. Use loops and generics, or make it an `unsafe fn`"
    )]
    UnboundedStack(String),

    /// The kernels or their parameters for this target are not those for the first.
    #[error("the kernels must have the same parameters on all targets, and those for {0} differ")]
    TargetsDiffer(Target),

    /// The compiler's output is not what was expected of it.
    #[error(
        "cannot read the compiled kernels: {0}; use the same release of rocm-device and rocm-device-build"
    )]
    Unreadable(String),

    /// The compiler's output is not a code object.
    #[error(transparent)]
    CodeObject(#[from] hsaco::Error),

    /// A file could not be used, or a program could not be started.
    #[error("cannot {action} {}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// Such as `"read"`.
        action: &'static str,
        /// The file or the program.
        path: PathBuf,
        /// What went wrong.
        cause: io::Error,
    },
}

/// The message, which is what a build script's `main` shows of an error.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error {
    /// What went wrong, in terms that all the libraries share.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::NoToolchain { .. } | Self::OldToolchain { .. } | Self::NoSource { .. } => {
                ErrorKind::Unavailable
            }
            Self::UnknownTarget { .. } => ErrorKind::Unsupported,
            Self::InvalidTarget(_) | Self::NoTarget | Self::NoCrate(_) => ErrorKind::InvalidInput,
            Self::NotABuildScript => ErrorKind::NotAllowed,
            Self::Compile { .. } | Self::UnboundedStack(_) | Self::TargetsDiffer(_) => {
                ErrorKind::Compile
            }
            Self::Unreadable(_) => ErrorKind::InvalidData,
            Self::CodeObject(error) => error.kind(),
            Self::Io { .. } => ErrorKind::Io,
        }
    }

    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io {
            action,
            path: path.into(),
            cause,
        }
    }

    pub(crate) fn unreadable(cause: impl fmt::Display) -> Self {
        Self::Unreadable(cause.to_string())
    }
}
