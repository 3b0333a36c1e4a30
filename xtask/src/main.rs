//! The workspace's development commands. `cargo xtask help` lists them.

mod cargo;
mod conformance;
mod cuda;
mod example;
mod lock;
mod simulator;
mod test;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::{CommandFactory, Parser};
use rocm_sdk::{MachineOptions, SdkOptions, SimulatorOptions, process};

use crate::conformance::ConformanceOptions;
use crate::cuda::CudaOptions;
use crate::example::Example;
use crate::test::TestOptions;

/// Development commands of the rocm workspace.
#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// `cargo run` on an AMD GPU if there is one, else on the simulator
    #[command(after_help = CARGO_HELP)]
    Run(MachineOptions),
    /// `cargo test` on an AMD GPU if there is one, else on the simulator, with a summary
    #[command(after_help = CARGO_HELP)]
    Test(TestOptions),
    /// `cargo bench` on an AMD GPU if there is one, else on the simulator
    #[command(after_help = CARGO_HELP)]
    Bench(MachineOptions),
    /// Run any program on the simulator, and return its exit code
    Sim {
        #[command(flatten)]
        options: SimulatorOptions,
        /// The program and its arguments
        #[arg(required = true, trailing_var_arg = true)]
        program: Vec<OsString>,
    },
    /// Write a Cargo runner that starts another project's programs on the simulator; print its path
    Runner {
        #[command(flatten)]
        options: SimulatorOptions,
        /// The folder to write it to
        dir: PathBuf,
    },
    /// Run AMD's own tests of rocBLAS and hipBLASLt on the simulator
    Conformance(ConformanceOptions),
    /// Build HIP over CUDA, and print the prefix that ROCM_PATH takes on an NVIDIA machine
    Cuda(CudaOptions),
    /// Unpack ROCm from Debian's packages into a cache, and print its prefix
    #[command(
        after_help = "Without --only, it takes all libraries but the largest, rocsolver and rocsparse."
    )]
    Sdk(SdkOptions),
    /// Lock the SDK to the packages that Debian has today; needs apt
    Lock,
    /// Regenerate the sys crates from ROCm's headers
    #[command(disable_help_flag = true)]
    Bindgen {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
}

const CARGO_HELP: &str = "Every other argument goes to Cargo.";

/// Our overhead over raw HIP, the memory that we reserve, and the kernel cache.
const DEFAULT_BENCHMARKS: [&str; 8] = [
    "--package=rocm-bench",
    "--features=rocm-bench/rocmrc",
    "--bench=overhead",
    "--bench=memory",
    "--bench=scaling",
    "--package=hiprtc",
    "--bench=cache",
    "--no-fail-fast",
];

fn main() -> ExitCode {
    let (ours, for_cargo) = rocm_sdk::cargo::split_arguments(
        Task::command(),
        &["run", "test", "bench"],
        std::env::args_os(),
    );
    match run(Task::parse_from(ours), &for_cargo) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task, for_cargo: &[OsString]) -> Result<()> {
    match task {
        Task::Run(mut options) => {
            let mut implied = Vec::new();
            if let Some(example) = Example::named_in(for_cargo)? {
                implied = example.cargo_arguments(for_cargo);
                let only = &mut options.simulator.sdk.only;
                // With `link`, a build needs even the libraries that the example does not call.
                if only.is_empty() && !cargo::chooses_features(for_cargo) {
                    *only = example.libraries();
                }
            }
            let arguments = cargo::preceded(implied, for_cargo);
            process::replace(&mut simulator::cargo(&mut options, "run", &arguments)?)
        }
        Task::Test(options) => options.run(for_cargo),
        Task::Bench(mut options) => {
            let by_default = cargo::chosen_package(for_cargo).is_none();
            let implied = DEFAULT_BENCHMARKS.into_iter().filter(|_| by_default);
            let arguments = cargo::preceded(implied, for_cargo);
            process::replace(&mut simulator::cargo(&mut options, "bench", &arguments)?)
        }
        Task::Sim { options, program } => {
            let simulator = options.prepare(simulator::build)?;
            process::replace(simulator.command()?.args(program))
        }
        Task::Runner { options, dir } => {
            let simulator = options.prepare(simulator::build)?;
            println!("{}", simulator.write_runner(&dir)?.display());
            Ok(())
        }
        Task::Conformance(options) => options.run(),
        Task::Cuda(options) => {
            println!("{}", options.build()?.display());
            Ok(())
        }
        Task::Sdk(options) => {
            println!("{}", options.install()?.prefix().display());
            Ok(())
        }
        Task::Lock => lock::renew(),
        Task::Bindgen { arguments } => {
            let mut generator: Command = cargo::in_workspace("run");
            generator.args(["--quiet", "--package", "xtask-bindgen", "--"]);
            process::replace(generator.args(arguments))
        }
    }
}
