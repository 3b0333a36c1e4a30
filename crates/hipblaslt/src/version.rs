use std::fmt;

/// A version of hipBLASLt, which is not that of ROCm: ROCm 7.2 has 1.2.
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

impl Version {
    /// From major × 100000 + minor × 100 + patch.
    pub(crate) fn from_number(number: u32) -> Self {
        let number = number as usize;
        Self {
            major: number / 100_000,
            minor: number / 100 % 1000,
            patch: number % 100,
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}
