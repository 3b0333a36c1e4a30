//! The simulator with a ROCm above it, and how programs are started there.

mod environment;
mod install;
mod library;
mod standalone;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, iter};

use anyhow::{Context, Result};
use clap::Args;

use self::environment::{Precedence, Variable};
use self::install::Install;
use crate::cargo;
use crate::sdk::SdkOptions;

/// The script that starts a program on the simulator, given the environment.
const LAUNCHER: &str = "rocm-sim-run";
pub(crate) const ARCHITECTURES: [&str; 4] = ["gfx1201", "gfx1100", "gfx942", "gfx90a"];

#[derive(Debug, Default, Args)]
pub(crate) struct SimulatorOptions {
    #[command(flatten)]
    pub(crate) sdk: SdkOptions,
    /// The architecture to simulate [default: gfx1201]
    #[arg(long, env = "ROCM_SIM_ARCH", value_parser = ARCHITECTURES)]
    arch: Option<String>,
    /// How many GPUs to simulate [default: 1, and 2 for `test`]
    #[arg(long, env = "ROCM_SIM_DEVICES", value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=64))]
    devices: Option<u8>,
    /// What the simulator checks kernels for: `all`, `none` or a list [env: ROCM_SIM_CHECK]
    #[arg(long, value_name = "LIST")]
    check: Option<String>,
    #[arg(skip)]
    pub(crate) default_devices: Option<u8>,
}

impl SimulatorOptions {
    pub(crate) fn for_arch(arch: &str) -> Self {
        let arch = Some(arch.to_owned());
        Self {
            arch,
            ..Self::default()
        }
    }

    /// Whether an option was given that makes sense for the simulator alone.
    pub(crate) fn is_chosen(&self) -> bool {
        self.sdk.rocm.is_some()
            || self.arch.is_some()
            || self.devices.is_some()
            || self.check.is_some()
    }

    /// Whether the SDK's hipBLASLt has kernels for the architecture.
    pub(crate) fn has_hipblaslt(&self) -> bool {
        self.arch.as_deref() != Some("gfx942")
    }

    /// Builds the simulator, and unpacks the SDK unless `ROCM_PATH` names an install.
    pub(crate) fn prepare(&self) -> Result<Simulator> {
        let installed = env::var_os("ROCM_PATH").filter(|path| !path.is_empty());
        match installed.filter(|_| self.sdk.rocm.is_none()) {
            Some(prefix) => self.prepare_for(std::path::absolute(prefix)?),
            None => self.prepare_for(self.sdk.install()?.prefix()),
        }
    }

    /// Builds the simulator to lie beneath the ROCm in `prefix`.
    pub(crate) fn prepare_for(&self, prefix: PathBuf) -> Result<Simulator> {
        Ok(Simulator {
            arch: self.arch.as_deref().unwrap_or(ARCHITECTURES[0]).to_owned(),
            devices: self.devices.or(self.default_devices).unwrap_or(1),
            check: (self.check.clone()).or_else(|| env::var("ROCM_SIM_CHECK").ok()),
            rocm: Install::at(prefix)?,
            library_dir: library::find_or_build()?,
            launcher_dir: cargo::workspace_root().join("xtask/bin"),
        })
    }
}

/// A built simulator and the ROCm above it.
#[derive(Debug, Clone)]
pub(crate) struct Simulator {
    arch: String,
    devices: u8,
    check: Option<String>,
    rocm: Install,
    library_dir: PathBuf,
    launcher_dir: PathBuf,
}

impl Simulator {
    /// Gives `command` the environment. Cargo then starts its programs on the simulator.
    pub(crate) fn configure(&self, command: &mut Command) -> Result<()> {
        for Variable(name, value, precedence) in self.environment()? {
            if precedence != Precedence::Default || env::var_os(name).is_none() {
                command.env(name, value);
            }
        }
        // The launcher does this for programs, but Cargo gives it no build script.
        let is_checking = !matches!(self.check.as_deref(), None | Some("" | "none"));
        if is_checking && env::var_os("ROCM_RS_CHECKABLE").is_none() {
            command.env("ROCM_RS_CHECKABLE", "1");
        }
        // It would name a second install.
        command.env_remove("HIP_PATH");

        // Cargo splits its runner setting at spaces, so it gets a bare name to look up.
        let path = env::var_os("PATH").unwrap_or_default();
        let path = iter::once(self.launcher_dir.clone()).chain(env::split_paths(&path));
        let path = env::join_paths(path).context("the checkout's path cannot contain a colon")?;
        command.env("PATH", path);
        command.env("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER", LAUNCHER);
        Ok(())
    }

    /// A command that runs its arguments on the simulator.
    pub(crate) fn command(&self) -> Result<Command> {
        let mut command = Command::new(self.launcher());
        self.configure(&mut command)?;
        Ok(command)
    }

    /// Fills `dir` with a runner that needs nothing of this checkout, and returns its path.
    pub(crate) fn write_runner(&self, dir: &Path) -> Result<PathBuf> {
        standalone::write(self, &std::path::absolute(dir)?)
            .with_context(|| format!("cannot write a runner to {}", dir.display()))
    }

    fn launcher(&self) -> PathBuf {
        self.launcher_dir.join(LAUNCHER)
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
