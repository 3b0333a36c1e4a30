//! `cargo rocm doctor`.
//!
//! A broken ROCm may abort or hang, so this process never loads it. Each [`Probe`] runs in a child.

mod child;
mod driver;
mod libraries;
mod monitor;
mod pins;
mod probe;
mod report;
mod text;
mod trials;
#[rustfmt::skip]
mod version_calls;

use std::collections::BTreeSet;
use std::env;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use rocm_loader::components::{self, AMDSMI, HIP, HIPBLASLT, HIPRTC, ROCBLAS};
use rocm_loader::{Component, Origin};
use serde::de::DeserializeOwned;

pub(crate) use self::child::PROBE_COMMAND;
use self::pins::Pins;
pub(crate) use self::probe::serve;
use self::probe::{Answer, Probe};
use self::report::{Check, Device, Finding, Install, Library, Report};
use crate::exit::Exit;
use crate::output::{self, counted};

/// Each can hide devices from HIP.
const VISIBILITY_VARIABLES: [&str; 4] = [
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "HIP_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
];
/// The beginnings of the names of other variables that steer ROCm or these crates.
const VARIABLE_PREFIXES: [&str; 10] = [
    "HIPBLASLT_",
    "HIPRTC_",
    "HIP_",
    "HSA_",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "LLVM_PATH",
    "ROCBLAS_",
    "ROCM_PATH",
    "ROCM_RS_",
];
/// What the compiler is tried on when there is no device. Every supported release knows it.
const SOME_TARGET: &str = "gfx1100";

#[derive(Debug, Args)]
pub(crate) struct Options {
    /// Examine only these libraries beside HIP and hipRTC, and fail if one is missing
    /// [default: all that are installed]
    #[arg(long, value_name = "LIBRARY", value_delimiter = ',', value_parser = libraries::named)]
    only: Vec<&'static Component>,
    #[command(flatten)]
    pins: Pins,
    /// How long each step may take before it counts as hung
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds)]
    timeout: Duration,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text
        .parse()
        .ok()
        .and_then(|n| Duration::try_from_secs_f64(n).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or("it must be a positive number")
}

pub(crate) fn run(options: &Options) -> Result<Exit> {
    let mut doctor = Doctor {
        options,
        report: Report::default(),
    };
    let exit = doctor.examine();
    let report = Report {
        healthy: exit == Exit::Success,
        ..doctor.report
    };
    if options.json {
        output::json(&report)?;
    } else {
        output::line(&report)?;
    }
    Ok(exit)
}

struct Doctor<'a> {
    options: &'a Options,
    report: Report,
}

impl Doctor<'_> {
    /// Goes on after a failure as far as it can, so that one run shows all that is wrong.
    fn examine(&mut self) -> Exit {
        self.list_variables();
        let has_hip = self.choose_install();
        let variable = self.report.variables.get("ROCM_RS_PIN").map(String::as_str);
        let pin = self.options.pins.check(variable, &self.report.installs);
        let is_pin_broken = pin.as_ref().is_some_and(Finding::is_failure);
        if let Some(finding) = pin {
            self.record("pin", finding);
        }
        if has_hip {
            self.load_libraries();
        }

        let devices = has_hip.then(|| self.ask::<Vec<Device>>(Probe::Devices));
        let has_devices = matches!(&devices, Some(Ok(devices)) if !devices.is_empty());
        self.record("driver", driver::examine(Path::new("/"), has_devices));
        if let Some(devices) = devices {
            self.list_devices(devices);
        }
        self.run_trials();

        if !has_hip || is_pin_broken {
            Exit::NoRocm
        } else if !has_devices {
            Exit::NoDevice
        } else if self
            .report
            .checks
            .iter()
            .any(|check| check.finding.is_failure())
        {
            Exit::Failure
        } else {
            Exit::Success
        }
    }

    fn list_variables(&mut self) {
        let is_relevant = |name: &str| {
            VISIBILITY_VARIABLES.contains(&name)
                || VARIABLE_PREFIXES
                    .iter()
                    .any(|prefix| name.starts_with(prefix))
        };
        let relevant = env::vars_os().filter_map(|(name, value)| {
            let name = name.into_string().ok().filter(|name| is_relevant(name))?;
            Some((name, value.to_string_lossy().into_owned()))
        });
        self.report.variables = relevant.collect();
    }

    /// Lists the installs, marks the one that programs get, and tells whether its HIP loads.
    fn choose_install(&mut self) -> bool {
        let found = rocm_loader::installs();
        let mut installs = Vec::from_iter(found.iter().map(Install::of));
        for origin in [Origin::RocmPath, Origin::HipPath] {
            if found.iter().any(|install| install.origin() == origin) {
                break;
            }
            let value = self.report.variables.get(&origin.to_string());
            if let Some(value) = value.filter(|value| !value.is_empty()) {
                let finding = Finding::warning(
                    format!("{origin} is {value}, which holds no HIP and is passed over"),
                    "unset it, or name the folder that holds ROCm's `lib`",
                );
                self.record("variables", finding);
            }
        }

        let hip = self.ask::<Install>(Probe::Install);
        let has_hip = hip.is_ok();
        let finding = match hip {
            Ok(chosen) => {
                installs.retain(|other| !other.is_same(&chosen));
                let finding = Finding::ok(chosen.to_string());
                installs.insert(0, chosen);
                finding
            }
            Err(finding) => finding,
        };
        self.report.installs = installs;
        self.record("install", finding);
        has_hip
    }

    fn load_libraries(&mut self) {
        let only = &self.options.only;
        let is_needed =
            |component| [&HIP, &HIPRTC].contains(&component) || only.contains(&component);
        let others = components::ALL
            .iter()
            .copied()
            .filter(|&c| *c != HIP && *c != HIPRTC);
        for component in [&HIP, &HIPRTC].into_iter().chain(others) {
            let required = is_needed(component);
            if !(required || only.is_empty()) {
                continue;
            }
            let name = component.name().to_owned();
            let finding = match self.ask::<Library>(Probe::Library { name, required }) {
                Ok(library) => {
                    let finding = Finding::ok(library.to_string());
                    self.report.libraries.push(library);
                    finding
                }
                Err(finding) => finding,
            };
            self.record(component.name(), finding);
        }
    }

    fn list_devices(&mut self, devices: Answer<Vec<Device>>) {
        let finding = match devices {
            Ok(devices) if devices.is_empty() => {
                Finding::failed("HIP sees no GPU", self.how_to_get_a_device())
            }
            Ok(devices) => {
                self.report.devices = devices;
                Finding::ok(format!(
                    "HIP sees {}",
                    counted(self.report.devices.len(), "GPU")
                ))
            }
            Err(finding) => finding,
        };
        self.record("devices", finding);
        if let Some(version) = self.report.variables.get("HSA_OVERRIDE_GFX_VERSION") {
            let finding = Finding::warning(
                format!(
                    "HSA_OVERRIDE_GFX_VERSION={version} makes every GPU pass for that processor"
                ),
                "unset it, unless ROCm has no kernels for your GPU and that processor is its close relative",
            );
            self.record("variables", finding);
        }
    }

    fn how_to_get_a_device(&self) -> String {
        let hiding = VISIBILITY_VARIABLES
            .iter()
            .filter_map(|&name| Some(format!("{name}={}", self.report.variables.get(name)?)));
        let hiding = Vec::from_iter(hiding).join(" and ");
        let is_driver_at_fault =
            |check: &Check| check.name == "driver" && check.finding.is_failure();
        if !hiding.is_empty() {
            format!("unset {hiding}, which can hide GPUs")
        } else if self.report.checks.iter().any(is_driver_at_fault) {
            "mend the driver, as above; compiling needs no GPU, and tests can use the simulator"
                .into()
        } else {
            "check that this release of ROCm supports the GPU, and look for amdgpu's errors in `dmesg`".into()
        }
    }

    /// Launches on every device. What depends on the target alone is tried on the first of each.
    fn run_trials(&mut self) {
        let is_loaded = |component: &Component| {
            self.report
                .libraries
                .iter()
                .any(|l| l.name == component.name())
        };
        let [has_compiler, has_rocblas, has_hipblaslt, has_monitor] =
            [&HIPRTC, &ROCBLAS, &HIPBLASLT, &AMDSMI].map(is_loaded);
        let devices = self.report.devices.clone();

        let mut targets = BTreeSet::from_iter(devices.iter().map(|device| device.target.as_str()));
        let mut compilable = if targets.is_empty() {
            BTreeSet::from([SOME_TARGET])
        } else {
            targets.clone()
        };
        compilable.retain(|&target| {
            has_compiler
                && self.try_out(
                    "compile",
                    None,
                    Probe::Compile {
                        target: target.into(),
                    },
                )
        });
        if let Some(&target) = compilable.first() {
            self.try_out(
                "headers",
                None,
                Probe::Headers {
                    target: target.into(),
                },
            );
        }

        for &Device {
            ordinal,
            ref target,
            ..
        } in &devices
        {
            let device = Some(ordinal);
            // First, as the readings may explain why a launch fails.
            if has_monitor {
                self.try_out("readings", device, Probe::Monitor { ordinal });
            }
            if compilable.contains(&**target)
                && !self.try_out("launch", device, Probe::Launch { ordinal })
            {
                continue;
            }
            let is_first_of_target = targets.remove(&**target);
            if is_first_of_target && has_rocblas {
                self.try_out("rocBLAS kernels", device, Probe::RocBlas { ordinal });
            }
            if is_first_of_target && has_hipblaslt {
                self.try_out("hipBLASLt kernels", device, Probe::HipBlasLt { ordinal });
            }
        }
    }

    /// Records a trial, and tells whether it passed.
    fn try_out(&mut self, name: &'static str, device: Option<usize>, probe: Probe) -> bool {
        let answer = self.ask::<String>(probe);
        let passed = answer.is_ok();
        let finding = answer.map_or_else(|finding| finding, Finding::ok);
        self.report.checks.push(Check {
            name,
            device,
            finding,
        });
        passed
    }

    fn record(&mut self, name: &'static str, finding: Finding) {
        self.report.checks.push(Check {
            name,
            device: None,
            finding,
        });
    }

    fn ask<T: DeserializeOwned>(&self, probe: Probe) -> Answer<T> {
        child::ask(&probe, self.options.timeout)
    }
}
