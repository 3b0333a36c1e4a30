//! AMD's own test programs as judges of the simulator.

mod report;
mod rocblas_cases;
mod rocsolver_cases;
mod rocsparse_cases;

use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use rocm_sdk::{ARCHITECTURES, Library, Sdk, SdkOptions, SimulatorOptions, process};

use self::report::Tally;
use crate::{cargo, simulator};

/// A quick run takes one in this many of hipBLASLt's smoke cases. A prime does not fall into step
/// with the order of their types, transposes and sizes.
const HIPBLASLT_STRIDE: usize = 23;
/// How many cases of each function of rocBLAS a quick and a thorough run take.
const ROCBLAS_CASES: [usize; 2] = [24, 200];

#[derive(Debug, Args)]
pub(crate) struct ConformanceOptions {
    /// The suites to run [default: all]
    suites: Vec<Suite>,
    /// The architecture to simulate [default: each]
    #[arg(long, value_parser = ARCHITECTURES)]
    arch: Option<String>,
    /// Run all of hipBLASLt's smoke cases, eight times as many of rocBLAS's, and all of rocSOLVER's routines
    #[arg(long)]
    thorough: bool,
    /// Run the cases that match this Google Test filter, and show their output
    #[arg(long)]
    filter: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Suite {
    Rocblas,
    Hipblaslt,
    Rocsolver,
    Rocsparse,
}

/// How many of a suite's cases are run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Extent {
    Quick,
    Thorough,
    /// The user's filter chooses.
    Filtered,
}

impl ConformanceOptions {
    pub(crate) fn run(&self) -> Result<()> {
        let suites = Suite::value_variants().iter();
        let suites = suites.filter(|suite| self.suites.is_empty() || self.suites.contains(suite));
        let chosen = |arch: &&str| self.arch.as_ref().is_none_or(|chosen| chosen == arch);
        let mut passed = true;
        for &suite in suites {
            for arch in ARCHITECTURES.into_iter().filter(chosen) {
                passed &= self.run_suite(suite, arch)?;
            }
        }
        ensure!(passed, "the simulator failed some of AMD's tests");
        Ok(())
    }

    fn run_suite(&self, suite: Suite, arch: &str) -> Result<bool> {
        if suite == Suite::Hipblaslt && !SimulatorOptions::for_arch(arch).has_hipblaslt() {
            println!("{suite} as {arch}: not run, as Debian builds no kernels for it");
            return Ok(true);
        }
        let dir = cargo::metadata()?.target_directory.join("conformance");
        fs::create_dir_all(&dir)?;
        let prefix = suite.install()?.prefix();
        let simulator =
            SimulatorOptions::for_arch(arch).above(simulator::build()?, prefix.clone())?;
        let mut command = simulator.command()?;
        let extent = match (&self.filter, self.thorough) {
            (Some(_), _) => Extent::Filtered,
            (None, true) => Extent::Thorough,
            (None, false) => Extent::Quick,
        };
        suite.add_arguments(&mut command, &prefix, &dir, arch, extent)?;

        let [log, report] = ["log", "json"].map(|kind| dir.join(format!("{suite}-{arch}.{kind}")));
        fs::write(&report, "")?;
        command.arg(format!("--gtest_output=json:{}", report.display()));
        if let Some(filter) = &self.filter {
            command.arg(format!("--gtest_filter={filter}"));
        } else {
            eprintln!(
                "Running {suite}-test as {arch}; its output is in {}",
                log.display()
            );
            let log = fs::File::create(&log)?;
            command.stdout(log.try_clone()?).stderr(log);
        }

        let start = Instant::now();
        let exit = process::run(&mut command);
        let seconds = start.elapsed().as_secs();
        let Ok(tally) = Tally::parse(&fs::read(report)?) else {
            println!("{suite} as {arch}: ended without a report after {seconds} s");
            return Ok(false);
        };
        println!("{suite} as {arch}, {seconds} s: {tally}");
        let enough = match self.filter {
            Some(_) => tally.passed > 0,
            None => suite.is_covered_by(&tally, arch),
        };
        if !enough {
            println!("  too few cases passed");
        }
        Ok(exit.is_ok() && tally.failed.is_empty() && enough)
    }
}

/// The name of each test program as a part of the newest SDK, and its package.
pub(crate) fn parts() -> impl Iterator<Item = (String, &'static str)> {
    let suites = Suite::value_variants().iter();
    suites.map(|suite| (suite.program(), suite.package()))
}

impl Suite {
    fn program(self) -> String {
        format!("{self}-test")
    }

    fn library(self) -> Library {
        let key = format!("{self:?}").to_lowercase();
        Library::named(&key).expect("a suite is named after its library")
    }

    /// Its name holds the library's ABI version in the newest release.
    fn package(self) -> &'static str {
        match self {
            Self::Rocblas => "librocblas5-tests",
            Self::Hipblaslt => "libhipblaslt1-tests",
            Self::Rocsolver => "librocsolver0-tests",
            Self::Rocsparse => "librocsparse1-tests",
        }
    }

    /// Whether enough passed. If not, and nothing failed, the choice of cases has gone stale.
    fn is_covered_by(self, tally: &Tally, arch: &str) -> bool {
        match self {
            Self::Rocblas => tally.passed >= 3000 && tally.functions.len() >= 60,
            Self::Hipblaslt if arch != "gfx1201" => tally.passed >= 30,
            Self::Hipblaslt => tally.passed >= 100 && tally.fp8 >= 30,
            Self::Rocsolver => tally.passed >= rocsolver_cases::LEAST_PASSED,
            Self::Rocsparse => rocsparse_cases::is_enough(tally.passed),
        }
    }

    fn install(self) -> Result<Sdk> {
        let only = vec![self.library()];
        let mut sdk = SdkOptions {
            only,
            ..SdkOptions::default()
        }
        .install()?;
        sdk.install(&[self.program()])?;
        Ok(sdk)
    }

    /// The programs would look for their data beside the SDK's loader, so they are told where it is.
    fn add_arguments(
        self,
        command: &mut Command,
        prefix: &Path,
        dir: &Path,
        arch: &str,
        extent: Extent,
    ) -> Result<()> {
        let (package, thorough) = (self.package(), extent != Extent::Quick);
        let programs = prefix.join("libexec/rocm").join(package);
        command.arg(programs.join(self.program()));
        match self {
            Self::Rocblas => {
                let all = prefix
                    .join("share")
                    .join(package)
                    .join("data/rocblas_gtest.data");
                let chosen = dir.join("rocblas.data");
                rocblas_cases::select(&all, &chosen, arch, ROCBLAS_CASES[usize::from(thorough)])
                    .with_context(|| format!("cannot choose cases from {}", all.display()))?;
                // Only installing the reference BLAS would put it on the search path.
                command.env("LD_LIBRARY_PATH", prefix.join("lib/x86_64-linux-gnu/blas"));
                command.arg("--data").arg(chosen);
            }
            Self::Rocsparse => {
                let all = prefix
                    .join("share")
                    .join(package)
                    .join("data/rocsparse_test.data");
                let chosen = dir.join("rocsparse_test.data");
                rocsparse_cases::select(&all, &chosen, thorough)
                    .with_context(|| format!("cannot choose cases from {}", all.display()))?;
                // It takes the file after `--data` for YAML. It appends the name to this with no separator.
                command.env("ROCSPARSE_CLIENTS_TEST_DATA_DIR", dir.join(""));
            }
            Self::Hipblaslt => {
                command
                    .arg("--data")
                    .arg(programs.join("hipblaslt_gtest.data"));
                command.arg("--gtest_filter=*smoke*");
                if !thorough {
                    command.env("GTEST_TOTAL_SHARDS", HIPBLASLT_STRIDE.to_string());
                    command.env("GTEST_SHARD_INDEX", "0");
                }
            }
            Self::Rocsolver => rocsolver_cases::add_arguments(command, prefix, extent),
        }
        // The reference's threads would spin on the cores that the simulator needs.
        command.env("OMP_NUM_THREADS", "1");
        Ok(())
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.library().fmt(f)
    }
}
