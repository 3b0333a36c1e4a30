//! `cargo xtask test`: looks at the machine, runs the tests that it can, and sums them up.

mod tally;

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Args;
use rocm_sdk::{MachineOptions, SimulatorOptions, process};

use self::tally::Tally;
use crate::{cargo, simulator};

/// Lists what the machine lacks, for `testkit::needs` to read when the tests are built.
pub(crate) const LACKS: &str = "ROCM_TEST_LACKS";

/// The simulator, what starts it, and the generator. They need what a GPU's machine may lack.
const NOTHING_TO_TEST_ON_A_GPU: [&str; 5] = [
    "rocm-sdk",
    "rocm-sim",
    "rocm-sim-tests",
    "xtask",
    "xtask-bindgen",
];

const NO_HIPBLASLT: &str = "The tests of the hipblaslt crate are not run, as Debian builds no kernels of hipBLASLt for gfx942";

#[derive(Debug, Args)]
pub(crate) struct TestOptions {
    #[command(flatten)]
    machine: MachineOptions,
    /// Fail if any test is not run
    #[arg(long)]
    deny_not_run: bool,
}

impl TestOptions {
    pub(crate) fn run(mut self, for_cargo: &[OsString]) -> Result<()> {
        self.machine.simulator.default_devices = Some(SimulatorOptions::DEVICES_FOR_TESTS);
        let is_simulated = self.machine.is_simulated();
        let has = |option: &str| for_cargo.iter().any(|argument| argument == option);
        let leaves_out_packages = !is_simulated && cargo::chosen_package(for_cargo).is_none();
        let has_hipblaslt = self.machine.simulator.has_hipblaslt();
        let chosen = cargo::chosen_package(for_cargo);
        ensure!(has_hipblaslt || chosen != Some("hipblaslt"), NO_HIPBLASLT);
        let leaves_out_hipblaslt = !has_hipblaslt && chosen.is_none();
        let mut implied = Vec::new();
        if leaves_out_packages || leaves_out_hipblaslt {
            implied.extend((!has("--workspace")).then(|| "--workspace".to_owned()));
            implied.extend(leaves_out_hipblaslt.then(|| "--exclude=hipblaslt".to_owned()));
        }
        if leaves_out_packages {
            implied.extend(NOTHING_TO_TEST_ON_A_GPU.map(|name| format!("--exclude={name}")));
        }
        let arguments = cargo::preceded(implied, for_cargo);
        let mut test = simulator::cargo(&mut self.machine, "test", &arguments)?;
        let machine = Machine::seen_by(&test)?;
        match machine.lacks(is_simulated).join(",") {
            lacks if lacks.is_empty() => test.env_remove(LACKS),
            lacks => test.env(LACKS, lacks),
        };
        if ["--no-run", "--list", "--help", "-h"].into_iter().any(has) {
            return process::replace(&mut test);
        }

        let (status, tally) = watch(test)?;
        println!("\n==== Summary ====");
        println!("Commit:  {}", commit().as_deref().unwrap_or("unknown"));
        println!("ROCm:    {}", machine.hip);
        for (ordinal, device) in machine.devices.iter().enumerate() {
            println!("GPU {ordinal}:   {device}");
        }
        print!("{tally}");
        if leaves_out_packages {
            let packages = NOTHING_TO_TEST_ON_A_GPU.join(", ");
            println!("Not built, as they test the simulator and the tools: {packages}");
        }
        if leaves_out_hipblaslt {
            println!("{NO_HIPBLASLT}");
        }
        ensure!(
            status.success(),
            "`cargo test` failed ({status}){}",
            match has("--no-fail-fast") {
                true => "",
                false => "; with --no-fail-fast it goes on after a program that fails",
            }
        );
        ensure!(
            !self.deny_not_run || tally.not_run == 0,
            "--deny-not-run was given, and {} did not run",
            tally.not_run
        );
        Ok(())
    }
}

/// What HIP reports where the tests will run.
struct Machine {
    hip: String,
    /// Each one's target, a space, and its name.
    devices: Vec<String>,
}

impl Machine {
    /// Asks HIP itself, in the environment of `tests`, so that hidden devices do not count.
    fn seen_by(tests: &Command) -> Result<Self> {
        let mut probe = cargo::in_workspace("run");
        probe.args(["--quiet", "--package=testkit", "--bin=machine"]);
        for (name, value) in tests.get_envs() {
            match value {
                Some(value) => probe.env(name, value),
                None => probe.env_remove(name),
            };
        }
        let printed = process::output(&mut probe).context("cannot ask HIP for its devices")?;
        // HIP's own log may come between the lines.
        let lines = |start| printed.lines().filter(move |line| line.starts_with(start));
        Ok(Self {
            hip: lines("HIP ").collect(),
            devices: lines("gfx").map(str::to_owned).collect(),
        })
    }

    /// The words for [`LACKS`]. They are the same for each release and processor of the simulator,
    /// so that one build of the tests serves them all.
    fn lacks(&self, is_simulated: bool) -> Vec<&'static str> {
        let processor = (self.devices.first()).and_then(|device| device.split([' ', ':']).next());
        let is_known = matches!(processor, Some("gfx1201" | "gfx1100" | "gfx90a"));
        let facts = [
            ("simulator", is_simulated),
            ("hipblaslt", !is_simulated || processor != Some("gfx942")),
            ("two_gpus", self.devices.len() >= 2),
            ("known_processor", is_known),
            (
                "waves_of_32",
                !processor.is_some_and(|name| name.starts_with("gfx9")),
            ),
            ("subnormal_sums", processor != Some("gfx90a")),
            ("workspaces", is_simulated || processor == Some("gfx1100")),
        ];
        let lacking = facts.into_iter().filter(|(_, holds)| !holds);
        lacking.map(|(word, _)| word).collect()
    }
}

/// Runs `command`, and both shows and tallies what it prints.
fn watch(mut command: Command) -> Result<(ExitStatus, Tally)> {
    // One pipe keeps Cargo's lines, which name the program, in order with the program's own.
    let (reader, writer) = io::pipe()?;
    command.stdout(writer.try_clone()?).stderr(writer);
    let mut child =
        (command.env("CARGO_TERM_COLOR", "never").spawn()).context("cannot start Cargo")?;
    // It holds the pipe's other end open.
    drop(command);
    let mut tally = Tally::default();
    for line in BufReader::new(reader).split(b'\n') {
        let line = line?;
        let line = String::from_utf8_lossy(&line);
        writeln!(io::stdout(), "{line}")?;
        tally.read(&line);
    }
    Ok((child.wait()?, tally))
}

fn commit() -> Option<String> {
    let mut git = Command::new("git");
    git.args(["describe", "--always", "--dirty"]);
    git.current_dir(cargo::workspace_root())
        .stdin(Stdio::null());
    Some(process::output(&mut git).ok()?.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::Machine;

    fn lacks(devices: &[&str], is_simulated: bool) -> Vec<&'static str> {
        let devices = devices.iter().map(|&device| device.into()).collect();
        let hip = String::new();
        Machine { hip, devices }.lacks(is_simulated)
    }

    #[test]
    fn a_machine_lacks_what_its_devices_do_not_show() {
        assert_eq!(lacks(&["gfx1100 Simulated"; 2], true), [""; 0]);
        assert_eq!(
            lacks(&["gfx1201 Radeon"], false),
            ["simulator", "two_gpus", "workspaces"]
        );
        assert_eq!(
            lacks(&["gfx942:sramecc+:xnack- Instinct"; 8], false),
            ["simulator", "known_processor", "waves_of_32", "workspaces"]
        );
    }
}
