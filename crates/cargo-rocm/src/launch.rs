//! `test`, `nextest`, `run` and `sim`: starting programs on an AMD GPU or on the simulator.

use std::env;
use std::ffi::OsString;

use anyhow::{Result, ensure};
use clap::{CommandFactory, Subcommand};
use rocm_sdk::{Files, MachineOptions, SimulatorOptions, cargo, process};

use crate::exit::Exit;

/// The simulator's shared library. It is empty where the build script could not build it.
const SIMULATOR: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/simulator"));

const HELP: &str = "Every other argument goes to Cargo. With no AMD GPU, the libraries that the \
                    crate depends on are fetched.";
const TEST_HELP: &str = "Every other argument goes to Cargo. With no AMD GPU, the libraries that \
                         the crate depends on are fetched, and --check defaults to `all`.";
const SIM_HELP: &str = "In a crate that uses ROCm, the libraries that it depends on are fetched. \
                        Elsewhere it takes all but the largest, rocsolver and rocsparse.";

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// `cargo test` on an AMD GPU if there is one, else on the simulator
    #[command(after_help = TEST_HELP)]
    Test(MachineOptions),
    /// `cargo nextest` likewise, as in `cargo rocm nextest run`
    #[command(after_help = TEST_HELP)]
    Nextest(MachineOptions),
    /// `cargo run` on an AMD GPU if there is one, else on the simulator
    #[command(after_help = HELP)]
    Run(MachineOptions),
    /// Run any program on the simulator, and return its exit code
    #[command(after_help = SIM_HELP)]
    Sim {
        #[command(flatten)]
        options: SimulatorOptions,
        /// The program and its arguments
        #[arg(required = true, trailing_var_arg = true)]
        program: Vec<OsString>,
    },
}

/// Separates the arguments of `Cli` from those that it passes on to Cargo.
pub(crate) fn split_arguments<Cli: CommandFactory>(
    all: Vec<OsString>,
) -> (Vec<OsString>, Vec<OsString>) {
    cargo::split_arguments(Cli::command(), &["test", "nextest", "run"], all)
}

/// Becomes Cargo or the program, so it returns only if that fails.
pub(crate) fn run(command: Command, for_cargo: &[OsString]) -> Result<Exit> {
    let mut command = match command {
        Command::Test(machine) => wrap("test", for_tests(machine), for_cargo)?,
        Command::Nextest(machine) => wrap("nextest", for_tests(machine), for_cargo)?,
        Command::Run(machine) => wrap("run", machine, for_cargo)?,
        Command::Sim {
            mut options,
            program,
        } => {
            let here = env::current_dir().unwrap_or_default();
            let is_in_crate = here.ancestors().any(|dir| dir.join("Cargo.toml").exists());
            if is_in_crate && options.lacks_libraries() {
                options.sdk.used = cargo::libraries_used(&[])?;
            }
            let mut command = options.prepare(unpack_simulator)?.command()?;
            command.args(program);
            command
        }
    };
    process::replace(&mut command).map(|()| Exit::Success)
}

fn for_tests(mut machine: MachineOptions) -> MachineOptions {
    machine.simulator.default_check = Some("all");
    machine.simulator.default_devices = Some(SimulatorOptions::DEVICES_FOR_TESTS);
    machine
}

fn wrap(
    subcommand: &str,
    mut machine: MachineOptions,
    arguments: &[OsString],
) -> Result<std::process::Command> {
    if machine.is_simulated() && machine.simulator.lacks_libraries() {
        let used = &mut machine.simulator.sdk.used;
        *used = cargo::libraries_used(arguments)?;
        // An empty list would stand for nearly all.
        used.push(rocm_sdk::Library::hip());
    }
    machine.cargo(subcommand, arguments, unpack_simulator)
}

fn unpack_simulator() -> Result<Files> {
    let chosen = Files::chosen_library_dir()?;
    ensure!(
        chosen.is_some() || !SIMULATOR.is_empty(),
        "this command was built without the simulator. That needs the target \
         x86_64-unknown-linux-gnu, the whole repository, as `cargo install --git` has it, and no \
         DOCS_RS in the environment"
    );
    let ours = Files::cache(SIMULATOR)?;
    Ok(Files {
        library_dir: chosen.unwrap_or(ours.library_dir),
        ..ours
    })
}
