#![doc = include_str!("../README.md")]

mod compile;
mod doctor;
mod exit;
mod inspect;
#[cfg(target_os = "linux")]
mod launch;
mod output;
mod remedy;

use std::env;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::exit::Exit;
use crate::output::BOLD;

/// Runs and tests GPU code with or without a GPU, checks a ROCm install, compiles HIP kernels and describes code objects
#[derive(Debug, Parser)]
#[command(bin_name = "cargo rocm", version, after_help = exit::HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    #[cfg(target_os = "linux")]
    #[command(flatten)]
    Launch(launch::Command),
    /// Find out whether ROCm works on this machine, and what to do if not
    #[command(after_help = exit::HELP)]
    Doctor(doctor::Options),
    /// Compile a file of HIP kernels to a code object; needs no GPU
    Compile(compile::Options),
    /// Describe the targets, kernels and variables of code objects; needs no ROCm
    Inspect(inspect::Options),
    #[command(name = doctor::PROBE_COMMAND, hide = true)]
    Probe { request: String },
}

fn main() -> ExitCode {
    let mut arguments = Vec::from_iter(env::args_os());
    // Cargo passes on the name by which it found us.
    if arguments.get(1).is_some_and(|word| word == "rocm") {
        arguments.remove(1);
    }
    #[cfg(target_os = "linux")]
    let (arguments, for_cargo) = launch::split_arguments::<Cli>(arguments);
    let cli = Cli::try_parse_from(&arguments).unwrap_or_else(|error| match arguments.get(1) {
        Some(command) if command == "compile" => remedy::for_compile_usage(error).exit(),
        _ => error.exit(),
    });
    let outcome = match cli.command {
        #[cfg(target_os = "linux")]
        Command::Launch(command) => launch::run(command, &for_cargo),
        Command::Doctor(options) => doctor::run(&options),
        Command::Compile(options) => compile::run(&options),
        Command::Inspect(options) => inspect::run(&options),
        Command::Probe { request } => doctor::serve(&request),
    };
    let exit = outcome.unwrap_or_else(|error| {
        output::error(&error);
        if let Some(remedy) = remedy::of(&error) {
            output::status(format_args!("{BOLD}remedy:{BOLD:#} {remedy}"));
        }
        Exit::of(&error)
    });
    exit.into()
}
