//! Choosing between an AMD GPU and the simulator.

use std::ffi::OsString;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use clap::Args;

use crate::cargo;
use crate::sdk::Library;
use crate::simulator::SimulatorOptions;

#[derive(Debug, Args)]
pub(crate) struct MachineOptions {
    /// Use the simulator even if there is an AMD GPU; --rocm, --arch, --devices and --check imply it
    #[arg(long)]
    sim: bool,
    #[command(flatten)]
    pub(crate) simulator: SimulatorOptions,
}

impl MachineOptions {
    pub(crate) fn is_simulated(&self) -> bool {
        let already = env::var_os("ROCM_SIM_RUNNER").is_some();
        self.sim || self.simulator.is_chosen() || already || !has_amd_gpu()
    }

    /// `cargo SUBCOMMAND ARGUMENTS`, set up to run its programs on the machine that the options choose.
    pub(crate) fn cargo(&mut self, subcommand: &str, arguments: &[OsString]) -> Result<Command> {
        let mut command = cargo::command(subcommand);
        command.args(arguments);
        if self.is_simulated() {
            let sdk = &mut self.simulator.sdk;
            // To build a library's crate is to ask for the library.
            if sdk.only.is_empty() {
                let built = cargo::packages_built_for(arguments)?;
                let built = built.iter().filter_map(|name| Library::named(name));
                sdk.with.extend(built.filter(|library| library.on_request));
            }
            let simulator = self.simulator.prepare()?;
            eprintln!("Running on {simulator}");
            simulator.configure(&mut command)?;
        } else {
            eprintln!("Running on this machine's AMD GPU, with its installed ROCm");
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
