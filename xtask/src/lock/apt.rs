//! apt with state of its own, so that it needs no root and leaves the system alone.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use rocm_sdk::lock::Package;
use rocm_sdk::process;

/// One Debian suite.
#[derive(Debug)]
pub(super) struct Apt {
    dir: PathBuf,
    /// The suite, and any that it lies over.
    pub(super) suites: Vec<String>,
}

impl Apt {
    /// Fetches the suite's index into `dir`, and verifies its signature.
    pub(super) fn read(dir: PathBuf, suite: &str, mirror: &str, keyring: &Path) -> Result<Self> {
        for folder in ["lists/partial", "cache/archives/partial", "empty"] {
            fs::create_dir_all(dir.join(folder))?;
        }

        // `experimental` is no whole distribution: it lies over `sid`.
        let base = (suite == "experimental").then_some("sid");
        let options = format!("arch=amd64 target=Packages signed-by={}", keyring.display());
        let suites = Vec::from_iter([suite].into_iter().chain(base).map(str::to_owned));
        let sources = suites
            .iter()
            .map(|suite| format!("deb [{options}] {mirror} {suite} main\n"));
        fs::write(dir.join("sources.list"), String::from_iter(sources))?;

        // The host's proxy settings stay in force; its hooks and preferences do not.
        let d = dir.display();
        let configuration = format!(
            r#"#clear APT::Update;
Dir::Etc::SourceList "{d}/sources.list";
Dir::Etc::SourceParts "{d}/empty";
Dir::Etc::Preferences "{d}/preferences";
Dir::Etc::PreferencesParts "{d}/empty";
Dir::State "{d}";
Dir::State::Lists "{d}/lists";
Dir::State::status "/dev/null";
Dir::Cache "{d}/cache";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Log "{d}";
APT::Default-Release "{suite}";
APT::Install-Recommends "false";
APT::Sandbox::User "";
APT::Update::Error-Mode "any";
Acquire::Retries "3";
"#
        );
        fs::write(dir.join("apt.conf"), configuration)?;
        let apt = Self { dir, suites };
        eprintln!("Reading the index of Debian {suite}");
        process::output(apt.command("apt-get").arg("update"))?;
        Ok(apt)
    }

    /// The packages `names` and all that they depend on.
    pub(super) fn resolve(&self, names: &[String]) -> Result<Vec<Package>> {
        let mut install = self.command("apt-get");
        let plan = process::output(install.args(["--simulate", "install"]).args(names))?;
        let versions = plan.lines().filter_map(|line| {
            let mut words = line.strip_prefix("Inst ")?.split(' ');
            let name = words.next()?;
            Some(format!("{name}={}", words.next()?.strip_prefix('(')?))
        });
        let records = process::output(self.command("apt-cache").arg("show").args(versions))?;
        let records = records.split_terminator("\n\n");
        records.map(parse_record).collect()
    }

    /// The time `hours` after the newest index was made, as the snapshot archive writes it.
    pub(super) fn time_after_index(&self, hours: u32) -> Result<String> {
        let mut times = Vec::new();
        for file in fs::read_dir(self.dir.join("lists"))? {
            let path = file?.path();
            if path.to_string_lossy().ends_with("InRelease") {
                let made = field(&fs::read_to_string(path)?, "Date")?;
                let later = format!("--date={made} + {hours} hours");
                let mut date = Command::new("date");
                times.push(process::output(date.args([
                    "--utc",
                    &later,
                    "+%Y%m%dT%H%M%SZ",
                ]))?);
            }
        }
        Ok(times
            .iter()
            .max()
            .context("apt kept no InRelease")?
            .trim()
            .into())
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.arg("-c").arg(self.dir.join("apt.conf"));
        command.env("LC_ALL", "C");
        command
    }
}

fn parse_record(record: &str) -> Result<Package> {
    Ok(Package {
        name: field(record, "Package")?,
        version: field(record, "Version")?,
        path: field(record, "Filename")?,
        size: field(record, "Size")?.parse()?,
        sha256: field(record, "SHA256")?,
    })
}

fn field(record: &str, name: &str) -> Result<String> {
    let mut lines = record.lines();
    let value = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    Ok(value
        .with_context(|| format!("there is no {name} in:\n{record}"))?
        .into())
}
