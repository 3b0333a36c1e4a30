//! The parts of the SDK, and their Debian packages.

use std::fmt;

use clap::ValueEnum;

/// A part of ROCm that can be unpacked by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Library {
    /// HIP, hipRTC and roctx; always unpacked
    Hip,
    Rocblas,
    Hipblaslt,
    Miopen,
    Rocrand,
    Rocfft,
    Rccl,
}

impl Library {
    /// The library that a crate or a feature of this name binds.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::from_str(name.trim_end_matches("-sys"), false).ok()
    }

    /// The development packages, whose names are the same in every release. They depend on the rest.
    pub(super) fn packages(self) -> &'static [&'static str] {
        match self {
            Self::Hip => &["libamdhip64-dev", "libroctx-dev"],
            Self::Rocblas => &["librocblas-dev"],
            Self::Hipblaslt => &["libhipblaslt-dev", "libhipblas-common-dev"],
            // Kernels that MIOpen compiles at run time include rocRAND's headers.
            Self::Miopen => &["libmiopen-dev", "librocrand-dev"],
            Self::Rocrand => &["librocrand-dev"],
            Self::Rocfft => &["librocfft-dev"],
            Self::Rccl => &["librccl-dev"],
        }
    }
}

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
