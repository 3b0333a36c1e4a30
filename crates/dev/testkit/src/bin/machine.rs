//! Tells `cargo xtask test` what HIP sees: its version, its file, and then a line for each device.

use std::ffi::c_char;
use std::process::ExitCode;

use hip_sys::{LoadError, hipDeviceProp_t, hipError_t};

fn main() -> ExitCode {
    match describe() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn describe() -> Result<(), LoadError> {
    let hip = hip_sys::library()?;
    println!("HIP {} from {}", hip.hip_version(), hip.path().display());
    for ordinal in 0.. {
        let mut device = hipDeviceProp_t::default();
        // SAFETY: it fills the one struct that it is given.
        let status = unsafe { hip_sys::hipGetDeviceProperties(&mut device, ordinal) }?;
        if status != hipError_t::hipSuccess {
            break;
        }
        println!("{} {}", text(&device.gcnArchName), text(&device.name));
    }
    Ok(())
}

fn text(field: &[c_char]) -> String {
    let bytes = field.iter().map(|&byte| byte as u8);
    String::from_utf8_lossy(&Vec::from_iter(bytes.take_while(|&byte| byte != 0))).into()
}
