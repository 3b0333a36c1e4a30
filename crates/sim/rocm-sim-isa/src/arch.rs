use std::fmt;

/// A GPU architecture whose machine code can be run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Arch {
    /// RDNA 3.
    Gfx1100,
    /// RDNA 4.
    Gfx1201,
    /// CDNA 2, as in the Instinct MI200 series.
    Gfx90a,
    /// CDNA 3, as in the Instinct MI300 series.
    Gfx942,
}

impl Arch {
    /// Every architecture.
    pub const ALL: &[Self] = &[Self::Gfx1100, Self::Gfx1201, Self::Gfx90a, Self::Gfx942];

    /// The processor's name as LLVM spells it, such as `gfx1201`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Gfx1100 => "gfx1100",
            Self::Gfx1201 => "gfx1201",
            Self::Gfx90a => "gfx90a",
            Self::Gfx942 => "gfx942",
        }
    }

    /// The architecture that has this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|arch| arch.name() == name)
    }

    /// Whether it has the encodings of GFX9, accumulation registers, and only waves of 64 lanes.
    pub const fn is_cdna(self) -> bool {
        matches!(self, Self::Gfx90a | Self::Gfx942)
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
