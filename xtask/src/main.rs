//! The workspace's development commands. `cargo xtask help` lists them.

mod cargo;
mod conformance;
mod cuda;
mod example;
mod machine;
mod process;
mod release;
mod sdk;
mod simulator;
mod test;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::{CommandFactory, Parser};

use crate::conformance::ConformanceOptions;
use crate::cuda::CudaOptions;
use crate::example::Example;
use crate::machine::MachineOptions;
use crate::sdk::SdkOptions;
use crate::simulator::SimulatorOptions;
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
    Sdk(SdkOptions),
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
    let (ours, for_cargo) = split_arguments(std::env::args_os());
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
            process::replace(&mut options.cargo("run", &cargo::preceded(implied, for_cargo))?)
        }
        Task::Test(options) => options.run(for_cargo),
        Task::Bench(mut options) => {
            let by_default = cargo::chosen_package(for_cargo).is_none();
            let implied = DEFAULT_BENCHMARKS.into_iter().filter(|_| by_default);
            process::replace(&mut options.cargo("bench", &cargo::preceded(implied, for_cargo))?)
        }
        Task::Sim { options, program } => {
            process::replace(options.prepare()?.command()?.args(program))
        }
        Task::Runner { options, dir } => {
            println!("{}", options.prepare()?.write_runner(&dir)?.display());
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
        Task::Bindgen { arguments } => {
            let mut generator: Command = cargo::in_workspace("run");
            generator.args(["--quiet", "--package", "xtask-bindgen", "--"]);
            process::replace(generator.args(arguments))
        }
    }
}

/// Separates our options from Cargo's, which may come in any order before `--`.
fn split_arguments(mut all: impl Iterator<Item = OsString>) -> (Vec<OsString>, Vec<OsString>) {
    let mut ours: Vec<_> = all.by_ref().take(2).collect();
    let mut for_cargo = Vec::new();
    let mut tasks = Task::command();
    tasks.build();
    let wrapper = ours
        .get(1)
        .and_then(|name| tasks.find_subcommand(name))
        .filter(|task| matches!(task.get_name(), "run" | "test" | "bench"));
    let Some(wrapper) = wrapper else {
        ours.extend(all);
        return (ours, for_cargo);
    };

    while let Some(argument) = all.next() {
        let text = argument.to_string_lossy().into_owned();
        let name = text.split('=').next().and_then(|s| s.strip_prefix("--"));
        let mut options = wrapper.get_arguments();
        if let Some(option) = options.find(|option| name.is_some() && option.get_long() == name) {
            ours.push(argument);
            if option.get_action().takes_values() && !text.contains('=') {
                ours.extend(all.next());
            }
        } else {
            for_cargo.push(argument);
            if text == "--" {
                for_cargo.extend(all.by_ref());
            }
        }
    }
    (ours, for_cargo)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(line: &str) -> [String; 2] {
        let (ours, for_cargo) = split_arguments(line.split(' ').map(OsString::from));
        [ours, for_cargo].map(|part| part.join(" ".as_ref()).into_string().unwrap())
    }

    #[test]
    fn our_options_are_found_among_cargos() {
        assert_eq!(
            split("xtask test -p hip --rocm 6.4 copy --sim --devices=3 --lib"),
            [
                "xtask test --rocm 6.4 --sim --devices=3",
                "-p hip copy --lib"
            ]
        );
    }

    #[test]
    fn everything_after_the_separator_is_the_programs() {
        assert_eq!(split("xtask run -- --arch x"), ["xtask run", "-- --arch x"]);
        assert_eq!(split("xtask sim -- ls -l"), ["xtask sim -- ls -l", ""]);
    }
}
