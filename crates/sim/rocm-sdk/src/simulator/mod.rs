//! The simulator with a ROCm above it, and how programs are started there.

mod environment;
mod files;
mod install;
mod standalone;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, iter};

use anyhow::{Context, Result};
use clap::Args;

use self::environment::{Precedence, Variable};
pub use self::files::{Files, Supply};
use self::install::Install;
use crate::sdk::SdkOptions;
use crate::variable;

/// The processors that can be simulated. The first is the default.
pub const ARCHITECTURES: [&str; 4] = ["gfx1201", "gfx1100", "gfx942", "gfx90a"];

/// What to simulate, and beneath which ROCm.
#[derive(Debug, Default, Args)]
pub struct SimulatorOptions {
    /// The ROCm to unpack.
    #[command(flatten)]
    pub sdk: SdkOptions,
    /// The architecture to simulate [default: gfx1201]
    #[arg(long, env = "ROCM_SIM_ARCH", value_parser = ARCHITECTURES)]
    arch: Option<String>,
    /// How many GPUs to simulate [default: 1, and 2 for tests]
    #[arg(long, env = "ROCM_SIM_DEVICES", value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=64))]
    devices: Option<u8>,
    /// What the simulator checks kernels for: `all`, `none` or a list [env: ROCM_SIM_CHECK]
    #[arg(long, value_name = "LIST")]
    check: Option<String>,
    /// The number of GPUs if the user chooses none.
    #[arg(skip)]
    pub default_devices: Option<u8>,
    /// The checks if the user chooses none.
    #[arg(skip)]
    pub default_check: Option<&'static str>,
}

impl SimulatorOptions {
    /// Tests of peer access and of ordering across devices need a second GPU.
    pub const DEVICES_FOR_TESTS: u8 = 2;

    /// The defaults, with this one of [`ARCHITECTURES`].
    pub fn for_arch(arch: &str) -> Self {
        let arch = Some(arch.to_owned());
        Self {
            arch,
            ..Self::default()
        }
    }

    /// Whether an option was given that makes sense for the simulator alone.
    pub(crate) fn is_chosen(&self) -> bool {
        let has_checks = self.check.as_deref().is_some_and(names_checks);
        self.sdk.rocm.is_some() || self.arch.is_some() || self.devices.is_some() || has_checks
    }

    /// Whether the SDK's hipBLASLt has kernels for the architecture.
    pub fn has_hipblaslt(&self) -> bool {
        self.arch.as_deref() != Some("gfx942")
    }

    /// Whether the SDK will be unpacked, and the user has left the choice of its libraries to us.
    pub fn lacks_libraries(&self) -> bool {
        self.installed().is_none() && self.sdk.only.is_empty()
    }

    fn installed(&self) -> Option<PathBuf> {
        let prefix = variable("ROCM_PATH").filter(|_| self.sdk.rocm.is_none());
        prefix.map(PathBuf::from)
    }

    /// Gets the simulator, and unpacks the SDK unless `ROCM_PATH` names an install.
    pub fn prepare(&self, supply: Supply) -> Result<Simulator> {
        let files = supply()?;
        match self.installed() {
            Some(prefix) => self.above(files, std::path::absolute(prefix)?),
            None => self.above(files, self.sdk.install()?.prefix()),
        }
    }

    /// Puts the ROCm in `prefix` above the simulator in `files`.
    pub fn above(&self, files: Files, prefix: PathBuf) -> Result<Simulator> {
        let inherited = || Some(variable("ROCM_SIM_CHECK")?.to_string_lossy().into_owned());
        let check = self.check.clone().or_else(inherited);
        Ok(Simulator {
            arch: self.arch.as_deref().unwrap_or(ARCHITECTURES[0]).to_owned(),
            devices: self.devices.or(self.default_devices).unwrap_or(1),
            check: check.or_else(|| self.default_check.map(str::to_owned)),
            rocm: Install::at(prefix)?,
            files,
        })
    }
}

/// Whether a value of `ROCM_SIM_CHECK` turns anything on. The launcher has the same rule.
fn names_checks(list: &str) -> bool {
    !matches!(list, "" | "none")
}

/// A built simulator and the ROCm above it.
#[derive(Debug, Clone)]
pub struct Simulator {
    arch: String,
    devices: u8,
    check: Option<String>,
    rocm: Install,
    files: Files,
}

impl Simulator {
    /// Gives `command` the environment. Cargo then starts its programs on the simulator.
    pub fn configure(&self, command: &mut Command) -> Result<()> {
        for Variable(name, value, precedence) in self.environment()? {
            if precedence != Precedence::Default || env::var_os(name).is_none() {
                command.env(name, value);
            }
        }
        // The launcher does this for programs, but Cargo gives it no build script.
        let is_checking = self.check.as_deref().is_some_and(names_checks);
        if is_checking && env::var_os("ROCM_RS_CHECKABLE").is_none() {
            command.env("ROCM_RS_CHECKABLE", "1");
        }
        // It would name a second install.
        command.env_remove("HIP_PATH");

        // Cargo splits its runner setting at spaces, so it gets a bare name to look up.
        let path = env::var_os("PATH").unwrap_or_default();
        let path = iter::once(self.files.launcher_dir.clone()).chain(env::split_paths(&path));
        let path = env::join_paths(path).context("the launcher's path cannot contain a colon")?;
        command.env("PATH", path);
        command.env(
            "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER",
            files::LAUNCHER,
        );
        Ok(())
    }

    /// A command that runs its arguments on the simulator.
    pub fn command(&self) -> Result<Command> {
        let mut command = Command::new(self.launcher());
        self.configure(&mut command)?;
        Ok(command)
    }

    /// Fills `dir` with a runner that needs nothing but the SDK, and returns its path.
    pub fn write_runner(&self, dir: &Path) -> Result<PathBuf> {
        standalone::write(self, &std::path::absolute(dir)?)
            .with_context(|| format!("cannot write a runner to {}", dir.display()))
    }

    fn launcher(&self) -> PathBuf {
        self.files.launcher_dir.join(files::LAUNCHER)
    }
}

impl fmt::Display for Simulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { arch, devices, .. } = self;
        let prefix = self.rocm.prefix.display();
        write!(
            f,
            "the simulator ({devices} x {arch}), with ROCm from {prefix}"
        )
    }
}
