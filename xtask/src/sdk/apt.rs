//! apt with state of its own, so that it needs no root and leaves the system alone.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use anyhow::{Context, Result, ensure};

use crate::process;

const DEBIAN_KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Package {
    pub(super) name: String,
    pub(super) version: String,
}

impl Package {
    /// How apt names this exact version.
    pub(super) fn id(&self) -> String {
        format!("{}={}", self.name, self.version)
    }
}

/// One Debian suite.
#[derive(Debug)]
pub(super) struct Apt<'a> {
    dir: PathBuf,
    suite: String,
    lock: &'a File,
}

impl<'a> Apt<'a> {
    /// Keeps its state in `dir`, which `lock` guards.
    pub(super) fn new(dir: PathBuf, suite: &str, lock: &'a File) -> Result<Self> {
        let (mirror, keyring) = (mirror()?, keyring()?);
        for folder in ["lists/partial", "cache/archives/partial", "empty"] {
            fs::create_dir_all(dir.join(folder))?;
        }

        // `experimental` is no whole distribution: it lies over `sid`.
        let base = (suite == "experimental").then_some("sid");
        let options = format!("arch=amd64 target=Packages signed-by={}", keyring.display());
        let sources = base.into_iter().chain([suite]);
        let sources = sources.map(|suite| format!("deb [{options}] {mirror} {suite} main\n"));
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
        let suite = suite.to_owned();
        Ok(Self { dir, suite, lock })
    }

    /// Fetches the suite's index and verifies its signature.
    pub(super) fn update(&self) -> Result<()> {
        eprintln!("Reading the index of Debian {}", self.suite);
        process::output(self.apt_get()?.arg("update")).map(drop)
    }

    /// The packages `names` and all that they depend on.
    pub(super) fn resolve(&self, names: &[impl AsRef<OsStr>]) -> Result<Vec<Package>> {
        let plan = process::output(self.apt_get()?.args(["--simulate", "install"]).args(names))?;
        let packages = plan.lines().filter_map(|line| {
            let mut words = line.strip_prefix("Inst ")?.split(' ');
            let name = words.next()?.to_owned();
            let version = words.next()?.strip_prefix('(')?.to_owned();
            Some(Package { name, version })
        });
        Ok(packages.collect())
    }

    /// Fetches `packages` into the empty folder `into`, verified against the signed index.
    pub(super) fn download(&self, packages: &[Package], into: &Path) -> Result<()> {
        let mut command = self.apt_get()?;
        command
            .arg("download")
            .args(packages.iter().map(Package::id));
        process::run(command.current_dir(into).stdout(io::stderr()))
    }

    fn apt_get(&self) -> Result<Command> {
        let mut command = super::holding(self.lock, "apt-get")?;
        command.arg("-c").arg(self.dir.join("apt.conf"));
        command.env("LC_ALL", "C");
        Ok(command)
    }
}

fn mirror() -> Result<String> {
    let configured = env::var("ROCM_SDK_MIRROR").ok();
    configured
        .filter(|mirror| !mirror.is_empty())
        .or_else(|| host_mirror(&["Origin: Debian", "Label: Debian"]))
        // Before its first `apt-get update`, a host knows the address of a source but not its origin.
        .or_else(|| {
            host_mirror(&["--no-release-info", "Component: main"])
                .filter(|mirror| mirror.ends_with("/debian/"))
        })
        .context(
            "this host has no Debian mirror configured: set ROCM_SDK_MIRROR to the address of one, \
             or ROCM_PATH to an installed ROCm",
        )
}

fn host_mirror(filter: &[&str]) -> Option<String> {
    let mut command = Command::new("apt-get");
    command.args(["indextargets", "--format", "$(REPO_URI)"]);
    let addresses = process::output(command.args(filter)).ok()?;
    let addresses = addresses.lines();
    let best = addresses.min_by_key(|address| !address.ends_with("/debian/"));
    best.map(str::to_owned)
}

fn keyring() -> Result<PathBuf> {
    let keyring = env::var_os("ROCM_SDK_KEYRING").unwrap_or_else(|| DEBIAN_KEYRING.into());
    let keyring = std::path::absolute(keyring)?;
    ensure!(
        keyring.is_file(),
        "Debian's signing keys are not at {}: install debian-archive-keyring, or set \
         ROCM_SDK_KEYRING to the file",
        keyring.display(),
    );
    Ok(keyring)
}
