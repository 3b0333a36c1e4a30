//! Choosing between an AMD GPU and the simulator.

use std::ffi::OsString;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use clap::Args;

use crate::simulator::{SimulatorOptions, Supply};
use crate::{cargo, say};

/// The options of a command that runs on an AMD GPU if there is one.
#[derive(Debug, Args)]
pub struct MachineOptions {
    /// Use the simulator even if there is an AMD GPU; --rocm, --arch, --devices and --check imply it
    #[arg(long)]
    sim: bool,
    /// What to simulate.
    #[command(flatten)]
    pub simulator: SimulatorOptions,
}

impl MachineOptions {
    /// Whether programs will run on the simulator.
    pub fn is_simulated(&self) -> bool {
        let already = env::var_os("ROCM_SIM_RUNNER").is_some();
        // Many a laptop has an AMD GPU, and no ROCm with which to use it.
        let is_usable = || has_amd_gpu() && has_rocm();
        self.sim || self.simulator.is_chosen() || already || !is_usable()
    }

    /// `cargo SUBCOMMAND ARGUMENTS`, set up to run its programs on the machine that the options choose.
    pub fn cargo(
        &self,
        subcommand: &str,
        arguments: &[OsString],
        supply: Supply,
    ) -> Result<Command> {
        let mut command = cargo::command(subcommand);
        command.args(arguments);
        if self.is_simulated() {
            cargo::check_target(arguments)?;
            let simulator = self.simulator.prepare(supply)?;
            say(format_args!("Running on {simulator}"));
            simulator.configure(&mut command)?;
        } else {
            say("Running on this machine's AMD GPU, with its installed ROCm");
        }
        Ok(command)
    }
}

/// Whether the kernel's compute driver is open to us and lists a GPU.
fn has_amd_gpu() -> bool {
    let is_gpu = |node: fs::DirEntry| {
        fs::read_to_string(node.path().join("gpu_id")).is_ok_and(|id| id.trim() != "0")
    };
    let nodes = fs::read_dir("/sys/class/kfd/kfd/topology/nodes");
    fs::File::open("/dev/kfd").is_ok() && nodes.is_ok_and(|nodes| nodes.flatten().any(is_gpu))
}

/// Whether a program would find HIP. Only loading it shows one that the system's loader alone finds.
fn has_rocm() -> bool {
    !rocm_loader::installs().is_empty() || rocm_loader::components::HIP.load().is_ok()
}
