use std::io;
use std::path::PathBuf;

use rocm_error::ErrorKind;

use crate::{ParseTargetError, Target};

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a code object cannot be read or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file cannot be read.
    #[error("cannot read the code object {}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the operating system reported.
        cause: io::Error,
    },

    /// The bytes are something other than loadable GPU code.
    #[error("expected an AMD GPU code object or offload bundle, but found {found}")]
    #[non_exhaustive]
    NotACodeObject {
        /// What they look like.
        found: &'static str,
    },

    /// A part lies beyond the end of the bytes.
    #[error(
        "the code object is truncated: its {part} ends at byte {end}, but there are only {len}"
    )]
    #[non_exhaustive]
    Truncated {
        /// The part that is cut off.
        part: &'static str,
        /// Where that part ends.
        end: u64,
        /// How many bytes there are.
        len: u64,
    },

    /// The parts contradict each other or their format.
    #[error("the code object is damaged: {reason}")]
    #[non_exhaustive]
    Malformed {
        /// What is wrong.
        reason: String,
    },

    /// It may be valid, but is in a form that this crate does not read.
    #[error("the code object is not supported: {reason}")]
    #[non_exhaustive]
    Unsupported {
        /// What is not supported.
        reason: String,
    },

    /// A compressed bundle would expand beyond 1 GiB.
    #[error(
        "the compressed bundle expands to {len} bytes, above the limit of {limit}; \
         split it by target or store it uncompressed"
    )]
    #[non_exhaustive]
    TooLarge {
        /// The size that its header states.
        len: u64,
        /// The most that is accepted.
        limit: u64,
    },

    /// None of the code can run on the device.
    #[error(
        "code compiled for {} cannot run on a {device} device; compile it for {device}",
        available.iter().map(Target::as_str).collect::<Vec<_>>().join(", ")
    )]
    #[non_exhaustive]
    WrongTarget {
        /// The target of the device.
        device: Target,
        /// The targets that there is code for.
        available: Vec<Target>,
    },

    /// A bundle was given two code objects for one target.
    #[error("a bundle holds one code object a target, but there are two for {target}")]
    #[non_exhaustive]
    DuplicateTarget {
        /// The repeated target.
        target: Target,
    },

    /// A target's name is not well formed.
    #[error(transparent)]
    InvalidTarget(#[from] ParseTargetError),
}

impl Error {
    /// What went wrong, in terms that all the libraries share.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Io { .. } => ErrorKind::Io,
            Self::NotACodeObject { .. }
            | Self::Truncated { .. }
            | Self::Malformed { .. }
            | Self::TooLarge { .. } => ErrorKind::InvalidData,
            Self::Unsupported { .. } | Self::WrongTarget { .. } => ErrorKind::Unsupported,
            Self::DuplicateTarget { .. } | Self::InvalidTarget(_) => ErrorKind::InvalidInput,
        }
    }
}

impl Error {
    pub(crate) fn malformed(reason: impl Into<String>) -> Self {
        Self::Malformed {
            reason: reason.into(),
        }
    }

    pub(crate) fn unsupported(reason: impl Into<String>) -> Self {
        Self::Unsupported {
            reason: reason.into(),
        }
    }
}

/// Fails with [`Error::Malformed`] unless `holds`.
pub(crate) fn ensure(holds: bool, otherwise: &'static str) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::malformed(otherwise))
    }
}

/// The `size` bytes at `offset`, which hold `part`.
pub(crate) fn slice<'a>(
    bytes: &'a [u8],
    offset: u64,
    size: u64,
    part: &'static str,
) -> Result<&'a [u8]> {
    let (end, len) = (offset.saturating_add(size), bytes.len() as u64);
    if end > len {
        return Err(Error::Truncated { part, end, len });
    }
    Ok(&bytes[offset as usize..end as usize])
}

/// The little-endian integer of `size` bytes, at most 8, at `offset`.
pub(crate) fn integer(bytes: &[u8], offset: u64, size: u64, part: &'static str) -> Result<u64> {
    let digits = slice(bytes, offset, size, part)?;
    Ok(digits
        .iter()
        .rev()
        .fold(0, |value, &byte| value << 8 | u64::from(byte)))
}
