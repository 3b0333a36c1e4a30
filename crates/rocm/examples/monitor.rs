//! Shows each GPU of the machine and the processes on it, and checks that it sees an allocation of its own.
//!
//! ```sh
//! cargo xtask run --example monitor
//! cargo xtask run --example monitor -- --every 2   # goes on, as `watch` does
//! ```

use std::error::Error;
use std::fmt::Display;
use std::thread;
use std::time::Duration;

use clap::Parser;
use rocm::amdsmi::{self, Bytes};
use rocm::prelude::*;

const ALLOCATION: Bytes = Bytes(64 << 20);

#[derive(Parser)]
struct Options {
    /// Show the GPUs again and again, this far apart, and allocate nothing
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    every: Option<u64>,
}

fn main() -> Result<(), Box<dyn Error>> {
    if let Some(seconds) = Options::parse().every {
        loop {
            show_all()?;
            thread::sleep(Duration::from_secs(seconds));
        }
    }

    // HIP numbers only the devices that it may see, so the GPU is found by its address.
    let context = HipContext::new(0)?;
    let gpu = Gpu::of(&context)?;
    let stream = context.new_stream()?;
    let _buffer = stream.alloc_zeros::<u8>(ALLOCATION.0 as usize)?;
    stream.synchronize()?;
    show_all()?;

    let used = gpu
        .memory()?
        .ok_or("the GPU does not tell of its memory")?
        .used;
    // An APU may have put the buffer into the host's memory.
    let mapped = gpu.host_memory()?.map_or(0, |memory| memory.used.0);
    if used.0 + mapped < ALLOCATION.0 {
        return Err(format!("{ALLOCATION} are allocated, and yet only {used} are in use").into());
    }
    println!(
        "HIP's device 0 is {}, and holds our {ALLOCATION}",
        gpu.pci_address()
    );
    Ok(())
}

fn show_all() -> amdsmi::Result<()> {
    let gpus = Gpu::all()?;
    if gpus.is_empty() {
        println!("There is no AMD GPU");
    }
    gpus.into_iter().try_for_each(show)
}

fn show(gpu: Gpu) -> amdsmi::Result<()> {
    println!("{}  {}", gpu.pci_address(), or_dash(gpu.name()?));
    let row = |name, text| println!("  {name:12} {text}");
    row("driver", or_dash(gpu.driver_version()?));
    let memory = gpu.memory()?;
    row(
        "memory",
        of(memory.map(|m| m.used), memory.map(|m| m.total)),
    );
    row("busy", or_dash(gpu.activity()?.compute));
    let sensor = TemperatureSensor::Hotspot;
    row(
        "temperature",
        of(gpu.temperature(sensor)?, gpu.temperature_limit(sensor)?),
    );
    row("power", of(gpu.power()?, gpu.power_limit()?));
    let clock = gpu.clock(ClockDomain::Compute)?;
    row("clock", of(clock.current, clock.max));
    row(
        "ECC failures",
        or_dash(gpu.ecc_counts()?.map(|counts| counts.uncorrectable)),
    );
    for process in gpu.processes()?.unwrap_or_default() {
        let (pid, name) = (process.pid, or_dash(process.name));
        row("process", format!("{pid} {name}, {}", process.memory));
    }
    Ok(())
}

fn or_dash(reading: Option<impl Display>) -> String {
    reading.map_or("-".into(), |reading| reading.to_string())
}

fn of<T: Display>(reading: Option<T>, limit: Option<T>) -> String {
    match limit {
        Some(limit) => format!("{} of {limit}", or_dash(reading)),
        None => or_dash(reading),
    }
}
