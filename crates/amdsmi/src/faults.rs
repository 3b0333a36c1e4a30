//! Wrong values that some releases of AMD SMI give, and their corrections.

use crate::{Bytes, Version, Watts};

/// The power limit. ROCm 6.1.2 changed its unit from watts to microwatts, so its size tells which it is.
/// A limit that could not be read is 0.
pub(crate) fn power_limit(reported: u64) -> Option<Watts> {
    const BEYOND_ANY_GPU: u64 = 100_000;
    match reported {
        0 => None,
        1..BEYOND_ANY_GPU => Some(Watts(reported as f64)),
        // It passes through an `int`, so the mark for a missing value may be extended with its sign.
        0xffff_ffff | u64::MAX => None,
        _ => Some(Watts(reported as f64 / 1e6)),
    }
}

/// The memory of a process, which since ROCm 6.4.2 is 2.3% too small: the kernel counts KiB, and the library
/// multiplies them by 1000.
///
/// Not every figure has gone that way. Where the library cannot read the process's files it takes the
/// driver's count of bytes, which since ROCm 7.0 it also gives as `exact`. The true size is a number of pages,
/// which settles most cases whatever the version.
pub(crate) fn process_memory(reported: u64, exact: u64, version: Version) -> Bytes {
    const PAGE: u64 = 4096;
    const SHRUNKEN_PAGE: u64 = 4000;
    let is_known_faulty = (Version::new(25, 5, 0)..Version::new(27, 2, 0)).contains(&version);
    let is_shrunken = reported.is_multiple_of(SHRUNKEN_PAGE)
        && (!reported.is_multiple_of(PAGE) || (is_known_faulty && reported != exact));
    match is_shrunken {
        true => Bytes((reported / SHRUNKEN_PAGE).saturating_mul(PAGE)),
        false => Bytes(reported),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_power_limit_is_in_watts_whatever_the_release() {
        assert_eq!(power_limit(303), Some(Watts(303.0)));
        assert_eq!(power_limit(15_500_000), Some(Watts(15.5)));
        assert_eq!(power_limit(1_400_000_000), Some(Watts(1400.0)));
        assert_eq!([0, u32::MAX.into(), u64::MAX].map(power_limit), [None; 3]);
    }

    #[test]
    fn every_number_of_pages_comes_out_as_its_true_size() {
        let [sound, faulty] = [Version::new(25, 4, 0), Version::new(26, 2, 1)];
        for pages in (0..2000).chain([1 << 18, 1000 << 8, 192 << 18]) {
            let (bytes, kibibytes) = (pages * 4096, pages * 4);
            assert_eq!(process_memory(bytes, 0, sound), Bytes(bytes));
            assert_eq!(
                process_memory(kibibytes * 1000, bytes, faulty),
                Bytes(bytes)
            );
            assert_eq!(process_memory(bytes, bytes, faulty), Bytes(bytes));
        }
    }
}
