//! The part of `librocm_smi64` that RCCL and AMD's test programs bind.

use std::ffi::c_char;

use super::memory::PCIE_DISTANCE;
use super::{Out, call};
use crate::status::{Result, Status};
use crate::topology::{Agent, Gpu, Machine, machine};

/// `rsmi_status_t`.
#[repr(u32)]
enum SmiStatus {
    Success = 0,
    InvalidArguments = 1,
    NotSupported = 2,
}

fn smi(body: impl FnOnce() -> Result) -> SmiStatus {
    match call(body) {
        Status::SUCCESS => SmiStatus::Success,
        _ => SmiStatus::InvalidArguments,
    }
}

fn gpu(index: u32) -> Result<Gpu> {
    let mut gpus = machine()?.agents().filter_map(Agent::gpu);
    gpus.nth(index as usize).ok_or(Status::INVALID_AGENT)
}

#[unsafe(no_mangle)]
extern "C" fn rsmi_init(_flags: u64) -> SmiStatus {
    smi(|| Machine::start().map(drop))
}

#[unsafe(no_mangle)]
extern "C" fn rsmi_status_string(status: u32, text: Out<*const c_char>) -> SmiStatus {
    smi(|| {
        text.set(
            if status == 0 {
                c"success"
            } else {
                c"invalid arguments"
            }
            .as_ptr(),
        )
    })
}

/// `rsmi_version_t`.
#[repr(C)]
struct Version {
    numbers: [u32; 3],
    build: *const c_char,
}

#[unsafe(no_mangle)]
extern "C" fn rsmi_version_get(version: Out<Version>) -> SmiStatus {
    smi(|| {
        version.set(Version {
            numbers: [7, 0, 0],
            build: c"rocm-sim".as_ptr(),
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn rsmi_num_monitor_devices(count: Out<u32>) -> SmiStatus {
    smi(|| count.set(machine()?.config.devices.into()))
}

#[unsafe(no_mangle)]
extern "C" fn rsmi_dev_pci_id_get(device: u32, id: Out<u64>) -> SmiStatus {
    smi(|| id.set(gpu(device)?.pci_id().into()))
}

#[unsafe(no_mangle)]
extern "C" fn rsmi_dev_firmware_version_get(
    device: u32,
    _block: u32,
    version: Out<u64>,
) -> SmiStatus {
    smi(|| gpu(device).and(version.set(machine()?.config.firmware)))
}

#[unsafe(no_mangle)]
extern "C" fn rsmi_topo_get_link_type(
    from: u32,
    to: u32,
    hops: Out<u64>,
    kind: Out<u32>,
) -> SmiStatus {
    const PCI_EXPRESS: u32 = 1;
    smi(|| {
        gpu(from)
            .and(gpu(to))
            .and(hops.set(1))
            .and(kind.set(PCI_EXPRESS))
    })
}

#[unsafe(no_mangle)]
extern "C" fn rsmi_topo_get_link_weight(from: u32, to: u32, weight: Out<u64>) -> SmiStatus {
    smi(|| gpu(from).and(gpu(to)).and(weight.set(PCIE_DISTANCE.into())))
}

/// Sensors, which a software GPU lacks. They read no arguments.
macro_rules! sensors {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> SmiStatus {
            SmiStatus::NotSupported
        }
    )*};
}

sensors! {
    rsmi_dev_gpu_clk_freq_get
    rsmi_dev_gpu_metrics_info_get
    rsmi_dev_metrics_xcd_counter_get
}
