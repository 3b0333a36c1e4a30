#![doc = include_str!("../README.md")]
#![allow(
    clippy::missing_errors_doc,
    reason = "each error is a message for the user of a command, and no caller tells them apart"
)]

pub mod cargo;
mod debian;
mod machine;
pub mod process;
mod sdk;
mod simulator;

use std::env;
use std::ffi::OsString;

pub use self::debian::{KEYRING_VARIABLE, configured_mirror};
pub use self::machine::MachineOptions;
pub use self::sdk::{Library, Sdk, SdkOptions, clang, lock};
pub use self::simulator::{ARCHITECTURES, Files, Simulator, SimulatorOptions, Supply};

/// The value of an environment variable, unless it is empty.
pub fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// Like `eprintln!`, but a reader that has gone is no reason to panic.
fn say(message: impl std::fmt::Display) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "{message}");
}
