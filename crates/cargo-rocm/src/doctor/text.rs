//! The report for people to read.

use std::fmt::{self, Display, Formatter};

use anstyle::Style;

use super::report::{Check, Device, Install, Library, Report, Status};
use crate::output::{BOLD, GREEN, RED, YELLOW, counted};

const STATUS_WIDTH: usize = 8;
const NAME_WIDTH: usize = 18;

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let variables = self
            .variables
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        section(f, "Variables", variables)?;
        let installs = self
            .installs
            .iter()
            .map(|install| format!("{install}{}", if install.in_use { ", in use" } else { "" }));
        section(f, "Installs", installs)?;
        section(f, "Devices", &self.devices)?;
        section(f, "Checks", &self.checks)?;

        let count = |status| {
            self.checks
                .iter()
                .filter(|check| check.finding.status() == status)
                .count()
        };
        match count(Status::Failed) {
            0 => write!(f, "{GREEN}ROCm works{GREEN:#}")?,
            failures => write!(f, "{RED}{} failed{RED:#}", counted(failures, "check"))?,
        }
        match count(Status::Warning) {
            0 => Ok(()),
            warnings => write!(f, ", with {}", counted(warnings, "warning")),
        }
    }
}

fn section(
    f: &mut Formatter<'_>,
    title: &str,
    lines: impl IntoIterator<Item: Display>,
) -> fmt::Result {
    writeln!(f, "{BOLD}{title}{BOLD:#}")?;
    let mut lines = lines.into_iter().peekable();
    if lines.peek().is_none() {
        writeln!(f, "  none")?;
    }
    lines.try_for_each(|line| writeln!(f, "  {line}"))?;
    writeln!(f)
}

impl Display for Install {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}: HIP {}", self.prefix, self.hip_version())?;
        if let Some(release) = &self.release {
            write!(f, " of ROCm {release}")?;
        }
        write!(f, ", from {}", self.origin)
    }
}

impl Display for Library {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let version = self.version.as_deref().unwrap_or("unknown version");
        write!(f, "{version}, {}", self.path)
    }
}

impl Display for Device {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self {
            ordinal,
            name,
            target,
            pci_address,
            wave_size,
            ..
        } = self;
        let pci_address = pci_address.as_deref().unwrap_or("unknown");
        let gibibytes = self.total_memory as f64 / f64::from(1 << 30);
        write!(
            f,
            "{ordinal}: {name}, {target}, {gibibytes:.1} GiB, {} multiprocessors, waves of {wave_size}, PCI {pci_address}",
            self.multiprocessor_count
        )
    }
}

impl Display for Check {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (label, style) = match self.finding.status() {
            Status::Ok => ("ok", GREEN),
            Status::Absent => ("absent", Style::new()),
            Status::Warning => ("warning", YELLOW),
            Status::Failed => ("FAILED", RED),
        };
        write!(
            f,
            "{style}{label:STATUS_WIDTH$}{style:#}{:NAME_WIDTH$}",
            self.name
        )?;
        if let Some(ordinal) = self.device {
            write!(f, "device {ordinal}: ")?;
        }
        let next_line = format!("\n  {:1$}", "", STATUS_WIDTH + NAME_WIDTH);
        f.write_str(&self.finding.detail().replace('\n', &next_line))?;
        match self.finding.remedy() {
            Some(remedy) => write!(f, "{next_line}{BOLD}remedy:{BOLD:#} {remedy}"),
            None => Ok(()),
        }
    }
}
