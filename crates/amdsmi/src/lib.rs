#![doc = include_str!("../README.md")]

mod error;
mod faults;
mod gpu;
mod layout;
mod memory;
mod pci;
mod process;
mod record;
mod sensors;
mod session;
mod units;

pub use amdsmi_sys as sys;
pub use hip::ErrorKind;
pub use hip::interop::Version;

pub use self::error::{Error, Result};
pub use self::gpu::Gpu;
pub use self::memory::{EccCounts, Memory};
pub use self::pci::PciAddress;
pub use self::process::Process;
pub use self::sensors::{Activity, Clock, ClockDomain, TemperatureSensor};
pub use self::session::version;
pub use self::units::{Bytes, Celsius, Joules, Megahertz, Percent, Watts};
