//! Building the simulator, and the environment in which programs run on it.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, fs, io, iter};

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::sdk::{self, SdkOptions};
use crate::{cargo, process};

/// The script in `xtask/bin` that starts a program on the simulator.
const RUNNER: &str = "rocm-sim-run";
const HSA_LIBRARY: &str = "libhsa-runtime64.so.1";
/// The names under which ROCm's libraries look for what the simulator provides.
const LIBRARY_NAMES: [&str; 3] = [HSA_LIBRARY, "libhsa-runtime64.so", "librocm_smi64.so.7"];
const ARCHITECTURES: [&str; 2] = ["gfx1201", "gfx1100"];

#[derive(Debug, Args)]
pub(crate) struct SimulatorOptions {
    #[command(flatten)]
    pub(crate) sdk: SdkOptions,
    /// The architecture to simulate [default: gfx1201]
    #[arg(long, env = "ROCM_SIM_ARCH", value_parser = ARCHITECTURES)]
    pub(crate) arch: Option<String>,
    /// How many GPUs to simulate [default: 1, and 2 for `test`]
    #[arg(long, env = "ROCM_SIM_DEVICES", value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=64))]
    devices: Option<u8>,
    #[arg(skip)]
    pub(crate) default_devices: Option<u8>,
}

impl SimulatorOptions {
    /// Whether an option was given that makes sense for the simulator alone.
    pub(crate) fn is_chosen(&self) -> bool {
        self.sdk.rocm.is_some() || self.arch.is_some() || self.devices.is_some()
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
        let mut simulator = Simulator {
            arch: self.arch.as_deref().unwrap_or(ARCHITECTURES[0]).to_owned(),
            devices: self.devices.or(self.default_devices).unwrap_or(1),
            prefix,
            variables: Vec::new(),
        };
        simulator.set_loading()?;
        simulator.set_library_defaults()?;
        Ok(simulator)
    }
}

/// A built simulator and the ROCm above it.
#[derive(Debug)]
pub(crate) struct Simulator {
    arch: String,
    devices: u8,
    prefix: PathBuf,
    variables: Vec<(&'static str, OsString)>,
}

impl Simulator {
    /// Gives `command` the environment. Cargo then starts its programs on the simulator.
    pub(crate) fn configure(&self, command: &mut Command) {
        command.envs(self.variables.iter().cloned());
        // It would name a second install.
        command.env_remove("HIP_PATH");
    }

    /// A command that runs its arguments on the simulator.
    pub(crate) fn runner(&self) -> Command {
        let mut command = Command::new(runner_dir().join(RUNNER));
        self.configure(&mut command);
        command
    }

    fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.variables.push((name, value.into()));
    }

    fn set_default(&mut self, name: &'static str, value: impl Into<OsString>) {
        if env::var_os(name).is_none() {
            self.set(name, value);
        }
    }

    /// The variables that the runner and the simulator read.
    fn set_loading(&mut self) -> Result<()> {
        let rocm_libraries = library_dir(&self.prefix)?;
        let simulator = simulator_dir()?;
        let library_path = env::join_paths([&simulator, &rocm_libraries])
            .context("the paths of the simulator and of ROCm cannot contain a colon")?;
        // An unpacked SDK brings the C library that it needs, and the loader that goes with it.
        let loader = Some(rocm_libraries.join("ld-linux-x86-64.so.2")).filter(|path| path.exists());
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(iter::once(runner_dir()).chain(env::split_paths(&path)))?;

        self.set("ROCM_PATH", self.prefix.clone());
        self.set("ROCM_SIM_ARCH", self.arch.clone());
        self.set("ROCM_SIM_DEVICES", self.devices.to_string());
        self.set("ROCM_SIM_DIR", simulator);
        self.set("ROCM_SIM_LIBRARY_PATH", library_path);
        self.set("ROCM_SIM_LOADER", loader.unwrap_or_default());
        self.set("ROCM_SIM_RUNNER", runner_dir().join(RUNNER));
        // Cargo splits this setting at spaces, so it gets a bare name to look up.
        self.set("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER", RUNNER);
        self.set("PATH", path);
        Ok(())
    }

    /// What ROCm's libraries need in order to work outside `/usr` and without a kernel driver.
    fn set_library_defaults(&mut self) -> Result<()> {
        // What is tuned for a simulated device must not be used for a real one.
        let key = self.prefix.to_string_lossy().replace('/', "-");
        let caches = sdk::cache_dir()?
            .join("kernels")
            .join(key.trim_matches('-'));
        for (name, folder) in [
            ("AMD_COMGR_CACHE_DIR", "comgr"),
            ("MIOPEN_CUSTOM_CACHE_DIR", "miopen"),
            ("MIOPEN_USER_DB_PATH", "miopen"),
        ] {
            self.set_default(name, caches.join(folder));
        }

        if let Some(llvm) = debian_llvm(&self.prefix) {
            self.set("LLVM_PATH", llvm);
        }
        for (name, value) in [
            // Debian's MIOpen offers Winograd kernels but lacks their source.
            ("MIOPEN_DEBUG_CONV_WINOGRAD", "0"),
            // rocFFT's helper process would start without the SDK's loader.
            ("ROCFFT_RTC_PROCESS", "0"),
            // RCCL asks the simulator for the topology, not sysfs, and stays on loopback.
            ("RCCL_USE_ROCM_SMI_LIB", "1"),
            ("NCCL_SOCKET_IFNAME", "lo"),
            ("NCCL_IB_DISABLE", "1"),
            ("NCCL_RAS_ENABLE", "0"),
            ("NCCL_NET_PLUGIN", "none"),
        ] {
            self.set_default(name, value);
        }
        Ok(())
    }
}

impl fmt::Display for Simulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { arch, devices, .. } = self;
        let prefix = self.prefix.display();
        write!(
            f,
            "the simulator ({devices} x {arch}), with ROCm from {prefix}"
        )
    }
}

fn runner_dir() -> PathBuf {
    cargo::workspace_root().join("xtask/bin")
}

/// The folder of the install at `prefix` that holds HIP.
fn library_dir(prefix: &Path) -> Result<PathBuf> {
    let candidates = ["lib", "lib64", "lib/x86_64-linux-gnu"].map(|dir| prefix.join(dir));
    let mut candidates = candidates.into_iter();
    let found = candidates.find(|dir| {
        entries_starting_with(dir, "libamdhip64.so")
            .next()
            .is_some()
    });
    found.with_context(|| {
        let prefix = prefix.display();
        format!("there is no libamdhip64 under {prefix}; unset ROCM_PATH to use the SDK")
    })
}

/// The folder in which Debian keeps the compiler's own headers.
fn debian_llvm(prefix: &Path) -> Option<PathBuf> {
    let versions = entries_starting_with(&prefix.join("lib"), "llvm-");
    versions.filter(|dir| dir.join("lib/clang").is_dir()).max()
}

pub(crate) fn entries_starting_with<'a>(
    dir: &Path,
    start: &'a str,
) -> impl Iterator<Item = PathBuf> + use<'a> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let matches =
        entries.filter(move |entry| entry.file_name().to_string_lossy().starts_with(start));
    matches.map(|entry| entry.path())
}

/// The folder that holds the simulator under its library names: `ROCM_SIM_DIR`, or a fresh build.
fn simulator_dir() -> Result<PathBuf> {
    if let Some(dir) = env::var_os("ROCM_SIM_DIR").filter(|dir| !dir.is_empty()) {
        let dir = std::path::absolute(dir)?;
        let found = dir.join(HSA_LIBRARY).exists();
        ensure!(
            found,
            "ROCM_SIM_DIR: {} has no {HSA_LIBRARY}",
            dir.display()
        );
        return Ok(dir);
    }

    let mut build = cargo::in_workspace("build");
    process::run(build.args(["--package", "rocm-sim", "--profile", "sim"]))
        .context("cannot build the simulator")?;
    let dir = cargo::metadata()?.target_directory.join("sim/lib");
    fs::create_dir_all(&dir)?;
    for name in LIBRARY_NAMES {
        match symlink("../librocm_sim.so", dir.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            result => result.with_context(|| format!("cannot write to {}", dir.display()))?,
        }
    }
    Ok(dir)
}
