use std::fmt;

/// A library's own version, which is not that of ROCm: ROCm 7.2 has rocBLAS 5.2 and MIOpen 3.5.
///
/// ```
/// use hip::interop::Version;
///
/// assert!(Version::new(5, 10, 0) > Version::new(5, 2, 1));
/// assert_eq!(Version::parse("5.2.1.af7b"), Some(Version::new(5, 2, 1)));
/// assert_eq!(Version::parse("5.2"), None);
/// assert_eq!(Version::new(5, 2, 1).to_string(), "5.2.1");
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    major: u32,
    minor: u32,
    patch: u32,
}

impl Version {
    /// Version `major.minor.patch`.
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self {
            major,
            minor,
            patch,
        }
    }

    /// The three numbers that `text` starts with.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split(|c: char| !c.is_ascii_digit());
        let mut number = || numbers.next()?.parse().ok();
        Some(Self::new(number()?, number()?, number()?))
    }

    /// The first number.
    pub const fn major(self) -> u32 {
        self.major
    }

    /// The second number.
    pub const fn minor(self) -> u32 {
        self.minor
    }

    /// The third number.
    pub const fn patch(self) -> u32 {
        self.patch
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}
