//! The little that has to be known about AMD's processors by name.

use crate::{Error, Result, Target};

/// Whether code for the generic processor `family` runs on `processor`.
pub(crate) fn family_includes(family: &str, processor: &str) -> bool {
    let Some(version) = family.strip_suffix("-generic") else {
        return false;
    };
    // A processor's name ends in one character for its stepping.
    let series = processor
        .get(..processor.len().saturating_sub(1))
        .unwrap_or_default();
    match version {
        "gfx9" => series == "gfx90" && !matches!(processor, "gfx908" | "gfx90a"),
        "gfx9-4" => matches!(series, "gfx94" | "gfx95"),
        "gfx11" => matches!(series, "gfx110" | "gfx115"),
        _ => match version.split_once('-') {
            Some((major, minor)) => series.strip_prefix(major) == Some(minor),
            None => series.strip_prefix(version) == Some("0"),
        },
    }
}

/// The target in an ELF header's flags. Only hand-written assembly needs this: a compiler also
/// spells the target out in the metadata.
pub(crate) fn from_elf_flags(flags: u32) -> Result<Target> {
    let number = flags as u8;
    let (_, processor) = NUMBERS.iter().find(|entry| entry.0 == number).ok_or_else(|| {
        Error::unsupported(format!(
            "its processor number {number:#x} is unknown, and its metadata has no `amdhsa.target`"
        ))
    })?;
    let mut id = (*processor).to_owned();
    for (feature, shift) in [(":xnack", 8), (":sramecc", 10)] {
        match flags >> shift & 3 {
            2 => id.extend([feature, "-"]),
            3 => id.extend([feature, "+"]),
            _ => {}
        }
    }
    Ok(id.parse()?)
}

#[rustfmt::skip]
const NUMBERS: &[(u8, &str)] = &[
    (0x2c, "gfx900"), (0x2d, "gfx902"), (0x2e, "gfx904"), (0x2f, "gfx906"), (0x30, "gfx908"),
    (0x31, "gfx909"), (0x3f, "gfx90a"), (0x32, "gfx90c"), (0x4c, "gfx942"), (0x4f, "gfx950"),
    (0x33, "gfx1010"), (0x34, "gfx1011"), (0x35, "gfx1012"), (0x42, "gfx1013"),
    (0x36, "gfx1030"), (0x37, "gfx1031"), (0x38, "gfx1032"), (0x39, "gfx1033"),
    (0x3e, "gfx1034"), (0x3d, "gfx1035"), (0x45, "gfx1036"),
    (0x41, "gfx1100"), (0x46, "gfx1101"), (0x47, "gfx1102"), (0x44, "gfx1103"),
    (0x43, "gfx1150"), (0x4a, "gfx1151"), (0x55, "gfx1152"), (0x58, "gfx1153"),
    (0x48, "gfx1200"), (0x4e, "gfx1201"), (0x49, "gfx1250"), (0x5a, "gfx1251"),
    (0x51, "gfx9-generic"), (0x5f, "gfx9-4-generic"), (0x52, "gfx10-1-generic"),
    (0x53, "gfx10-3-generic"), (0x54, "gfx11-generic"), (0x59, "gfx12-generic"),
];
