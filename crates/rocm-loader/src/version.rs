use std::fmt;

use crate::releases::{NAMED, RELEASES};

/// The major and minor version of HIP, which decide what an install offers.
///
/// It is not always the number of the [`Release`]: ROCm 10.0 holds HIP 7.15.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HipVersion {
    major: u32,
    minor: u32,
}

impl HipVersion {
    /// HIP `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// The major version. HIP breaks its ABI only when this changes.
    pub const fn major(self) -> u32 {
        self.major
    }

    /// The minor version.
    pub const fn minor(self) -> u32 {
        self.minor
    }

    /// The release that holds this HIP, if the bindings were generated from it.
    pub fn release(self) -> Option<Release> {
        RELEASES.iter().copied().find(|release| release.hip == self)
    }

    /// The number of the release that holds this HIP, such as `"10.2"`, also where the bindings
    /// were not generated from it.
    pub fn release_name(self) -> Option<&'static str> {
        let release = NAMED.iter().find(|release| release.hip == self);
        release.map(|release| release.name)
    }

    /// Decodes the result of `hipRuntimeGetVersion`.
    pub(crate) const fn from_runtime(code: u32) -> Self {
        Self::new(code / 10_000_000, code / 100_000 % 100)
    }

    /// Reads `hip_version.h` or the `version` file, which name their numbers alike.
    pub(crate) fn from_version_file(text: &str) -> Option<Self> {
        let number = |name| {
            let mut words = text
                .split(|c: char| c.is_whitespace() || c == '=')
                .filter(|word| !word.is_empty());
            words.find(|word| *word == name)?;
            words.next()?.parse().ok()
        };
        Some(Self::new(
            number("HIP_VERSION_MAJOR")?,
            number("HIP_VERSION_MINOR")?,
        ))
    }
}

impl fmt::Display for HipVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// A ROCm release that the bindings were generated from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Release {
    pub(crate) name: &'static str,
    pub(crate) hip: HipVersion,
}

impl Release {
    /// Every such release, oldest first.
    pub const fn all() -> &'static [Self] {
        RELEASES
    }

    /// The release's number, such as `"7.2"`.
    pub const fn name(self) -> &'static str {
        self.name
    }

    /// The version of its HIP.
    pub const fn hip_version(self) -> HipVersion {
        self.hip
    }

    /// The Cargo feature that asks for this release or a later one, such as `"rocm-7-2"`.
    pub(crate) fn feature(self) -> String {
        format!("rocm-{}", self.name.replace('.', "-"))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ROCm {}", self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runtime_codes_drop_the_patch_level() {
        assert_eq!(HipVersion::from_runtime(70_253_211), HipVersion::new(7, 2));
        assert_eq!(HipVersion::from_runtime(71_599_999), HipVersion::new(7, 15));
    }

    #[test]
    fn both_kinds_of_version_file_are_read() {
        let header = "#define HIP_VERSION_MAJOR  7\r\n#define HIP_VERSION_MINOR 14\r\n\
                      #define HIP_VERSION (HIP_VERSION_MAJOR * 10000000)";
        let plain = "# generated\nHIP_VERSION_MAJOR=6\nHIP_VERSION_MINOR=4\n";
        let read = HipVersion::from_version_file;
        assert_eq!(read(header), Some(HipVersion::new(7, 14)));
        assert_eq!(read(plain), Some(HipVersion::new(6, 4)));
        assert_eq!(read("HIP_VERSION_MAJOR=6\nHIP_VERSION_MINOR="), None);
    }
}
