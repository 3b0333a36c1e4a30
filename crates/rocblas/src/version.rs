use std::fmt;

use crate::{Error, Result, result};

/// A version of rocBLAS, which is not that of ROCm: ROCm 6.4 has 4.4, and 7.2 has 5.2.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Version {
    /// The first number.
    pub major: usize,
    /// The second.
    pub minor: usize,
    /// The third.
    pub patch: usize,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

/// The version of the rocBLAS that is loaded. It needs no GPU.
///
/// # Errors
///
/// If rocBLAS cannot be loaded.
pub fn version() -> Result<Version> {
    let text = result::get_version_string()?;
    let mut numbers = text.split(|c: char| !c.is_ascii_digit()).map(str::parse);
    match [numbers.next(), numbers.next(), numbers.next()] {
        [Some(Ok(major)), Some(Ok(minor)), Some(Ok(patch))] => Ok(Version {
            major,
            minor,
            patch,
        }),
        _ => Err(Error::invalid(format!(
            "rocBLAS gives its version as `{text}`, which is not three numbers"
        ))),
    }
}
