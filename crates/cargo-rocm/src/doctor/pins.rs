//! Whether a program that is built with the user's pins would accept the install.

use clap::Args;
use rocm_loader::{HipVersion, Origin, Release};

use super::report::{Finding, Install};

#[derive(Debug, Default, Args)]
pub(super) struct Pins {
    /// Fail unless ROCm is exactly this release, as a program built with this variable does
    #[arg(long, env = "ROCM_VERSION", value_name = "RELEASE")]
    exactly: Option<String>,
    /// Fail if ROCm is older, as a program with a feature such as rocm-7-2 does
    #[arg(long, value_name = "RELEASE")]
    at_least: Option<String>,
}

impl Pins {
    /// `None` if there is no pin, or nothing to hold it against.
    pub(super) fn check(&self, installs: &[Install]) -> Option<Finding> {
        let (exactly, at_least) = match (parse(&self.exactly), parse(&self.at_least)) {
            (Ok(None), Ok(None)) => return None,
            (Ok(exactly), Ok(at_least)) => (exactly, at_least),
            (Err(finding), _) | (_, Err(finding)) => return Some(finding),
        };
        let fits = |install: &&Install| {
            let hip = install.hip_version();
            exactly.is_none_or(|pin| hip == pin) && at_least.is_none_or(|pin| hip >= pin)
        };
        let wishes = [
            exactly.map(|hip| format!("exactly HIP {hip}")),
            at_least.map(|hip| format!("HIP {hip} or later")),
        ];
        let wish = Vec::from_iter(wishes.into_iter().flatten()).join(" and ");

        let in_use = installs.iter().find(|install| install.in_use)?;
        let detail = format!(
            "the pin asks for {wish}, and the install has {}",
            in_use.hip_version()
        );
        // A program passes over an install that breaks its pin, unless the user has named that one.
        let is_named = [Origin::RocmPath, Origin::HipPath, Origin::Process]
            .iter()
            .any(|origin| origin.to_string() == in_use.origin);
        Some(match installs.iter().find(fits) {
            Some(install) if install.in_use => Finding::ok(detail),
            Some(other) if !is_named => Finding::warning(
                format!("{detail}; a pinned program goes on to {other}"),
                format!("set ROCM_PATH={} to examine that one", other.prefix),
            ),
            Some(other) => Finding::failed(
                detail,
                format!("set ROCM_PATH={}, or change the pin", other.prefix),
            ),
            None => Finding::failed(
                detail,
                "install that release and name it in ROCM_PATH, or change the pin",
            ),
        })
    }
}

/// The HIP of a release such as `7.2` or `7.2.4`.
fn parse(pin: &Option<String>) -> Result<Option<HipVersion>, Finding> {
    let Some(pin) = pin.as_deref().map(str::trim).filter(|pin| !pin.is_empty()) else {
        return Ok(None);
    };
    let mut numbers = pin.split('.').map(str::parse);
    if let (Some(Ok(major)), Some(Ok(minor))) = (numbers.next(), numbers.next()) {
        let (number, mut known) = (HipVersion::new(major, minor), Release::all().iter());
        if let Some(release) = known
            .clone()
            .find(|release| release.name() == number.to_string())
        {
            return Ok(Some(release.hip_version()));
        }
        // While ROCm and HIP share a major version, they share the minor too.
        if known.any(|release| release.hip_version().major() == major) {
            return Ok(Some(number));
        }
    }
    let names = Vec::from_iter(Release::all().iter().map(|release| release.name()));
    Err(Finding::failed(
        format!("the pin `{pin}` names no release whose HIP version is known"),
        format!(
            "give a major and a minor version, such as {}",
            names.join(" or ")
        ),
    ))
}

#[cfg(test)]
mod tests {
    use super::super::report::Status;
    use super::*;

    fn install(hip_major: u32, origin: Origin, in_use: bool) -> Install {
        Install {
            prefix: format!("/opt/rocm-{hip_major}"),
            library_dir: String::new(),
            include_dir: None,
            hip_major,
            hip_minor: 2,
            release: None,
            origin: origin.to_string(),
            in_use,
        }
    }

    #[test]
    fn another_install_that_fits_is_named() {
        let pins = Pins {
            at_least: Some("7.2".into()),
            ..Pins::default()
        };
        for (origin, status) in [
            (Origin::UsualPlace, Status::Warning),
            (Origin::RocmPath, Status::Failed),
        ] {
            let installs = [
                install(6, origin, true),
                install(7, Origin::UsualPlace, false),
            ];
            let finding = pins.check(&installs).unwrap();
            assert_eq!(finding.status(), status);
            assert!(finding.remedy().unwrap().contains("ROCM_PATH=/opt/rocm-7"));
        }
    }
}
