//! What AMD SMI reads of a device.

use amdsmi::{ClockDomain, Gpu, TemperatureSensor};
use hip::HipContext;

use super::probe::Answer;
use super::report::Finding;
use crate::output::counted;

pub(super) const MEND: &str = "only monitoring needs it: check that /sys is mounted and that AMD SMI is no older than the GPU, \
     or leave it out with --only";

pub(super) fn read(ordinal: usize) -> Answer<String> {
    describe(ordinal).map_err(|error| Finding::warning(error, MEND))
}

fn describe(ordinal: usize) -> amdsmi::Result<String> {
    let gpu = Gpu::of(&*HipContext::new(ordinal)?)?;
    let mut others = gpu.processes()?;
    if let Some(processes) = &mut others {
        processes.retain(|process| process.pid != std::process::id());
    }
    let state = [
        (gpu.memory()?).map(|memory| format!("{} of {} in use", memory.used, memory.total)),
        others.map(|others| format!("{} on it", counted(others.len(), "other program"))),
        (gpu.driver_version()?).map(|version| format!("driver {version}")),
    ];

    let hotspot = gpu.temperature(TemperatureSensor::Hotspot)?;
    let temperature = hotspot.or(gpu.temperature(TemperatureSensor::Edge)?);
    let sensors = [
        (gpu.activity()?.compute).map(|share| format!("{share} busy")),
        temperature.map(|degrees| degrees.to_string()),
        gpu.power()?.map(|watts| watts.to_string()),
        (gpu.clock(ClockDomain::Compute)?.current).map(|rate| rate.to_string()),
        (gpu.ecc_counts()?).map(|ecc| {
            format!(
                "{} corrected and {} uncorrected errors",
                ecc.correctable, ecc.uncorrectable
            )
        }),
    ];
    Ok(format!(
        "{}; {}",
        list(state, "nothing is known"),
        list(sensors, "no sensors")
    ))
}

fn list(readings: impl IntoIterator<Item = Option<String>>, if_none: &str) -> String {
    match Vec::from_iter(readings.into_iter().flatten()) {
        known if known.is_empty() => if_none.to_owned(),
        known => known.join(", "),
    }
}
