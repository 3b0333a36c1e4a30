//! Whether a program that is built with the user's pins would accept the install.

use clap::Args;
use rocm_loader::__private::{hip_of_release, pinnable_releases};
use rocm_loader::HipVersion;

use super::report::{Finding, Install, Origin};

const UNKNOWN: &str = "names no release whose HIP version is known";

#[derive(Debug, Default, Args)]
pub(super) struct Pins {
    /// Fail unless ROCm is exactly this release, as a program built with ROCM_RS_PIN does
    /// [default: that variable]
    #[arg(long, value_name = "RELEASE", value_parser = parse)]
    exactly: Option<HipVersion>,
    /// Fail if ROCm is older, as a program with a feature such as rocm-7-2 does
    #[arg(long, value_name = "RELEASE", value_parser = parse)]
    at_least: Option<HipVersion>,
}

impl Pins {
    /// `None` if there is no pin, or nothing to hold it against. `variable` is `ROCM_RS_PIN`.
    pub(super) fn check(&self, variable: Option<&str>, installs: &[Install]) -> Option<Finding> {
        let (mut exactly, at_least) = (self.exactly, self.at_least);
        if let Some(pin) = variable.filter(|pin| exactly.is_none() && !pin.trim().is_empty()) {
            exactly = hip_of_release(pin);
            if exactly.is_none() {
                let detail = format!("ROCM_RS_PIN={pin} {UNKNOWN}");
                return Some(Finding::failed(detail, how_to_pin()));
            }
        }
        if exactly.is_none() && at_least.is_none() {
            return None;
        }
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
        let is_named = matches!(
            in_use.origin,
            Origin::RocmPath | Origin::HipPath | Origin::Process
        );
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

fn parse(pin: &str) -> Result<HipVersion, String> {
    hip_of_release(pin).ok_or_else(|| format!("it {UNKNOWN}; {}", how_to_pin()))
}

fn how_to_pin() -> String {
    let names = pinnable_releases();
    format!("give a major and a minor version, such as {names}")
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
            origin,
            in_use,
        }
    }

    #[test]
    fn another_install_that_fits_is_named() {
        let pins = Pins {
            at_least: Some(HipVersion::new(7, 2)),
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
            let finding = pins.check(None, &installs).unwrap();
            assert_eq!(finding.status(), status);
            assert!(finding.remedy().unwrap().contains("ROCM_PATH=/opt/rocm-7"));
        }
    }
}
