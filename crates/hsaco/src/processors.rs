//! The little that has to be known about AMD's processors by name.

use crate::{Error, Result, Target};

/// Begins the name that we give to a processor number which is newer than [`NUMBERS`].
const UNKNOWN: &str = "unknown-";

/// Whether code for the processor `code` may run on the processor `device`. Where one is too new
/// to tell, it may: ROCm checks again when it loads the code.
pub(crate) fn covers(code: &str, device: &str) -> bool {
    let is_new = || device.starts_with("gfx") && NUMBERS.iter().all(|entry| entry.1 != device);
    code == device || family_includes(code, device) || (code.starts_with(UNKNOWN) && is_new())
}

/// Whether `processor` has no choice of `feature`, so that ROCm ignores what code says of it.
pub(crate) fn is_fixed(feature: &str, processor: &str) -> bool {
    feature == "xnack" && processor.starts_with("gfx125")
}

/// Whether code for the generic processor `family` runs on `processor`.
fn family_includes(family: &str, processor: &str) -> bool {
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
        "gfx12" => series == "gfx120",
        _ => match version.split_once('-') {
            Some((major, minor)) => series.strip_prefix(major) == Some(minor),
            None => series
                .strip_prefix(version)
                .is_some_and(|minor| minor.len() == 1),
        },
    }
}

/// The target in an ELF header's flags, for code whose metadata has none, such as assembly.
///
/// `label` is what the code is said to be for. It names a processor whose number is unknown.
pub(crate) fn from_elf_flags(flags: u32, label: Option<&Target>) -> Result<Target> {
    let number = flags as u8;
    let known = NUMBERS.iter().find(|entry| entry.0 == number);
    let mut id = match (known, label) {
        (Some((_, processor)), _) => (*processor).to_owned(),
        _ if number == 0 => {
            return Err(Error::unsupported(
                "it names no processor, in its header or as `amdhsa.target` in its metadata",
            ));
        }
        (None, Some(label)) => label.processor().to_owned(),
        (None, None) => format!("{UNKNOWN}{number:#x}"),
    };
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
    (0x28, "gfx801"), (0x29, "gfx802"), (0x2a, "gfx803"), (0x3c, "gfx805"), (0x2b, "gfx810"),
    (0x2c, "gfx900"), (0x2d, "gfx902"), (0x2e, "gfx904"), (0x2f, "gfx906"), (0x30, "gfx908"),
    (0x31, "gfx909"), (0x3f, "gfx90a"), (0x32, "gfx90c"), (0x40, "gfx940"), (0x4b, "gfx941"),
    (0x4c, "gfx942"), (0x4f, "gfx950"),
    (0x33, "gfx1010"), (0x34, "gfx1011"), (0x35, "gfx1012"), (0x42, "gfx1013"),
    (0x36, "gfx1030"), (0x37, "gfx1031"), (0x38, "gfx1032"), (0x39, "gfx1033"),
    (0x3e, "gfx1034"), (0x3d, "gfx1035"), (0x45, "gfx1036"),
    (0x41, "gfx1100"), (0x46, "gfx1101"), (0x47, "gfx1102"), (0x44, "gfx1103"),
    (0x43, "gfx1150"), (0x4a, "gfx1151"), (0x55, "gfx1152"), (0x58, "gfx1153"), (0x57, "gfx1154"),
    (0x5d, "gfx1170"), (0x5e, "gfx1171"), (0x5c, "gfx1172"),
    (0x48, "gfx1200"), (0x4e, "gfx1201"), (0x49, "gfx1250"), (0xeb, "gfx1250-strict"),
    (0x5a, "gfx1251"), (0x50, "gfx1310"),
    (0x51, "gfx9-generic"), (0x5f, "gfx9-4-generic"), (0x52, "gfx10-1-generic"),
    (0x53, "gfx10-3-generic"), (0x54, "gfx11-generic"), (0x62, "gfx11-7-generic"),
    (0x59, "gfx12-generic"), (0x5b, "gfx12-5-generic"), (0x63, "gfx13-generic"),
];
