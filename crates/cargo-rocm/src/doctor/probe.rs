//! The questions that need ROCm, and the child process's side of answering them.

use amdsmi::PciAddress;
use anyhow::Context;
use hip::HipContext;
use rocm_loader::components::HIP;
use serde::{Deserialize, Serialize};

use super::child::ANSWER_MARK;
use super::report::{Device, Finding, Install};
use super::{libraries, monitor, trials};
use crate::exit::Exit;
use crate::output;

/// What was asked for, or why there is none.
pub(super) type Answer<T> = Result<T, Finding>;

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Probe {
    /// Answered by an [`Install`].
    Install,
    /// Answered by a [`Library`](super::report::Library).
    Library {
        name: String,
        required: bool,
    },
    /// Answered by a list of [`Device`]s.
    Devices,
    // The trials are answered by a sentence.
    Compile {
        target: String,
    },
    Headers {
        target: String,
    },
    Launch {
        ordinal: usize,
    },
    RocBlas {
        ordinal: usize,
    },
    HipBlasLt {
        ordinal: usize,
    },
    Monitor {
        ordinal: usize,
    },
}

impl Probe {
    /// What to do if ROCm crashes or hangs on it.
    pub(super) fn remedy(&self) -> String {
        match self {
            Self::Install => libraries::reinstall("HIP"),
            Self::Library { name, .. } => libraries::reinstall(name),
            Self::Compile { .. } | Self::Headers { .. } => trials::MEND_COMPILER.into(),
            Self::Devices | Self::Launch { .. } => trials::MEND_DEVICE.into(),
            Self::RocBlas { .. } => trials::MEND_ROCBLAS.into(),
            Self::HipBlasLt { .. } => trials::MEND_HIPBLASLT.into(),
            Self::Monitor { .. } => monitor::MEND.into(),
        }
    }
}

/// Answers the probe that `request` holds.
pub(crate) fn serve(request: &str) -> anyhow::Result<Exit> {
    use serde_json::to_string as json;

    let answer =
        match serde_json::from_str(request).context("this command is for the doctor alone")? {
            Probe::Install => json(&install()),
            Probe::Library { name, required } => {
                let component = libraries::named(&name).map_err(anyhow::Error::msg)?;
                json(&libraries::load(component, required))
            }
            Probe::Devices => {
                json(&devices().map_err(|error| Finding::failed(error, trials::MEND_DEVICE)))
            }
            Probe::Compile { target } => json(&trials::compile(&target)),
            Probe::Headers { target } => json(&trials::headers(&target)),
            Probe::Launch { ordinal } => json(&trials::launch(ordinal)),
            Probe::RocBlas { ordinal } => json(&trials::rocblas(ordinal)),
            Probe::HipBlasLt { ordinal } => json(&trials::hipblaslt(ordinal)),
            Probe::Monitor { ordinal } => json(&monitor::read(ordinal)),
        }?;
    output::line(format_args!("{ANSWER_MARK}{answer}"))?;
    Ok(Exit::Success)
}

fn install() -> Answer<Install> {
    let hip = HIP
        .load()
        .map_err(|error| libraries::explain(&HIP, &error))?;
    Ok(Install {
        in_use: true,
        ..Install::of(hip.install())
    })
}

fn devices() -> hip::Result<Vec<Device>> {
    let describe = |ordinal| {
        let context = HipContext::new(ordinal)?;
        let device = context.properties();
        Ok(Device {
            ordinal,
            name: device.name().to_owned(),
            target: device.target().to_string(),
            pci_address: PciAddress::of(&context).ok().map(|at| at.to_string()),
            total_memory: device.total_memory(),
            multiprocessor_count: device.multiprocessor_count(),
            wave_size: device.warp_size(),
        })
    };
    (0..HipContext::device_count()?).map(describe).collect()
}
