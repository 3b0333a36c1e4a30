//! Which versions of HIP a program accepts.

use std::path::Path;

use crate::releases::{FEATURES, NAMED, RELEASES};
use crate::{HipVersion, LoadError, LoadErrorKind, Release};

/// Set to `1`, lets a major version load that the bindings were not generated for.
pub(crate) const OPT_IN: &str = "ROCM_RS_ALLOW_UNKNOWN_MAJOR";

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Policy {
    /// The newest release whose feature is on.
    floor: Option<Release>,
    /// `ROCM_RS_PIN` as it was given, and the HIP that it stands for.
    exact: Option<(&'static str, HipVersion)>,
    pub(crate) allow_unknown_major: bool,
}

impl Policy {
    /// The pins that this crate was compiled with.
    pub(crate) fn compiled() -> Result<Self, LoadError> {
        let enabled = NAMED.iter().zip(FEATURES).rfind(|(_, on)| **on);
        let floor = enabled.map(|(release, _)| *release);
        let opted_in = std::env::var_os(OPT_IN).is_some_and(|value| value == "1");
        // Not `ROCM_VERSION`, which base images set for their own ends.
        Self::new(floor, option_env!("ROCM_RS_PIN"), opted_in)
    }

    pub(crate) fn new(
        floor: Option<Release>,
        exact: Option<&'static str>,
        allow_unknown_major: bool,
    ) -> Result<Self, LoadError> {
        let exact = match exact.map(str::trim) {
            None | Some("") => None,
            Some(name) => Some((
                name,
                hip_of_release(name).ok_or_else(|| unknown_release(name))?,
            )),
        };
        if let (Some(floor), Some((name, hip))) = (floor, exact)
            && hip < floor.hip
        {
            return Err(mismatch(format!(
                "no ROCm can match this build: it has ROCM_RS_PIN={name}, and the feature `{}` \
                 asks for {floor} or later",
                floor.feature()
            )));
        }
        Ok(Self {
            floor,
            exact,
            allow_unknown_major,
        })
    }

    pub(crate) fn is_pinned(&self) -> bool {
        self.floor.is_some() || self.exact.is_some()
    }

    /// Whether some HIP of this major version would pass [`Self::check`].
    pub(crate) fn admits_major(&self, major: u32) -> bool {
        (self.allow_unknown_major || is_known_major(major))
            && self.floor.is_none_or(|floor| major >= floor.hip.major())
            && self.exact.is_none_or(|(_, hip)| major == hip.major())
    }

    /// Accepts or refuses `found`, the version of `file`.
    pub(crate) fn check(&self, found: HipVersion, file: &Path) -> Result<(), LoadError> {
        let file = file.display();
        if let Some((name, hip)) = self.exact
            && found != hip
        {
            return Err(mismatch(format!(
                "{file} is of HIP {found}, but ROCM_RS_PIN={name} at build time asks for HIP \
                 {hip}. Set ROCM_PATH to an install of that release, or build without ROCM_RS_PIN"
            )));
        }
        if let Some(floor) = self.floor
            && found < floor.hip
        {
            return Err(mismatch(format!(
                "{file} is of HIP {found}, but the feature `{}` asks for {floor} or later. Set \
                 ROCM_PATH to a newer install, or build without the feature",
                floor.feature()
            )));
        }
        if !self.allow_unknown_major && !is_known_major(found.major()) {
            return Err(unknown_major(format_args!("{file} is of HIP {found}")));
        }
        Ok(())
    }
}

/// The refusal of a library whose ABI may differ from the bindings'.
pub(crate) fn unknown_major(what: std::fmt::Arguments<'_>) -> LoadError {
    LoadError::new(
        LoadErrorKind::UnsupportedVersion,
        format!(
            "{what}, a major version that these bindings were not generated for (they know ROCm \
             {}). Use such a release or newer bindings, or set {OPT_IN}=1 to use it at your own risk",
            names_of(RELEASES)
        ),
    )
}

fn is_known_major(major: u32) -> bool {
    RELEASES.iter().any(|release| release.hip.major() == major)
}

/// The HIP in the release that a pin names, if it is known. A patch level is ignored.
pub fn hip_of_release(name: &str) -> Option<HipVersion> {
    let mut numbers = name.trim().split('.').map(|number| number.parse().ok());
    let number = HipVersion::new(numbers.next()??, numbers.next()??);
    let release = NAMED.iter().find(|r| r.name == number.to_string());
    // While ROCm and HIP share a major version, they share the minor too.
    let shared = is_known_major(number.major()).then_some(number);
    release.map(|release| release.hip).or(shared)
}

fn unknown_release(name: &str) -> LoadError {
    mismatch(format!(
        "ROCM_RS_PIN={name} at build time names no release whose HIP version is known. Give a \
         major and a minor version, such as {}",
        pinnable_releases()
    ))
}

/// The releases that a pin can name, as a list for a message.
pub fn pinnable_releases() -> String {
    names_of(NAMED)
}

fn names_of(releases: &[Release]) -> String {
    let names: Vec<_> = releases.iter().map(|release| release.name).collect();
    names.join(", ")
}

fn mismatch(message: String) -> LoadError {
    LoadError::new(LoadErrorKind::PinMismatch, message)
}

#[cfg(test)]
mod tests {
    use super::*;
    use LoadErrorKind::{PinMismatch, UnsupportedVersion};

    fn verdict(policy: Policy, major: u32, minor: u32) -> Result<(), LoadErrorKind> {
        let checked = policy.check(HipVersion::new(major, minor), Path::new("hip"));
        assert!(checked.is_err() || policy.admits_major(major));
        checked.map_err(|error| error.kind())
    }

    #[test]
    fn without_a_pin_any_minor_of_a_known_major_passes() {
        let policy = Policy::default();
        assert_eq!(verdict(policy, 6, 0), Ok(()));
        assert_eq!(verdict(policy, 7, 16), Ok(()));
        assert_eq!(verdict(policy, 5, 7), Err(UnsupportedVersion));
        assert_eq!(verdict(policy, 99, 0), Err(UnsupportedVersion));
    }

    #[test]
    fn opting_in_lifts_no_pin() {
        let policy = Policy::new(HipVersion::new(7, 2).release(), None, true).unwrap();
        assert_eq!(verdict(policy, 99, 0), Ok(()));
        assert_eq!(verdict(policy, 7, 2), Ok(()));
        assert_eq!(verdict(policy, 7, 1), Err(PinMismatch));
        assert_eq!(verdict(policy, 6, 9), Err(PinMismatch));
    }

    #[test]
    fn an_exact_pin_compares_major_and_minor() {
        for (name, minor) in [("7.2", 2), ("7.2.4", 2), (" 7.1.0-rc1\n", 1)] {
            let policy = Policy::new(None, Some(name), false).unwrap();
            assert_eq!(verdict(policy, 7, minor), Ok(()));
            assert_eq!(verdict(policy, 7, minor + 1), Err(PinMismatch));
            assert_eq!(verdict(policy, 6, minor), Err(PinMismatch));
        }
    }

    #[test]
    fn releases_whose_headers_were_not_read_can_be_pinned() {
        for (name, minor) in [
            ("7.12", 12),
            ("7.14", 14),
            ("10.0", 15),
            ("10.1.0", 16),
            ("10.2", 17),
        ] {
            let policy = Policy::new(None, Some(name), false).unwrap();
            assert_eq!(verdict(policy, 7, minor), Ok(()));
            assert_eq!(verdict(policy, 7, minor - 1), Err(PinMismatch));
        }
        let today = HipVersion::new(7, 17);
        assert_eq!(
            (today.release_name(), today.release()),
            (Some("10.2"), None)
        );
    }

    #[test]
    fn a_pin_that_nothing_can_match_is_an_error() {
        for name in ["7", "latest", "7.x", "-7.2", "99.0"] {
            let error = Policy::new(None, Some(name), false).unwrap_err();
            assert!(error.to_string().contains(&format!("ROCM_RS_PIN={name} ")));
        }
        let error = Policy::new(HipVersion::new(7, 2).release(), Some("6.4"), false).unwrap_err();
        assert!(error.to_string().contains("`rocm-7-2`"), "{error}");
        assert!(!Policy::new(None, Some(""), false).unwrap().is_pinned());
    }
}
