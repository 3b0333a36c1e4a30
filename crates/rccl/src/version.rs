use crate::{Result, Version, result};

/// The version of the RCCL that is loaded. It needs no GPU.
///
/// # Errors
///
/// If RCCL cannot be loaded.
pub fn version() -> Result<Version> {
    let code = result::get_version()?.unsigned_abs();
    Ok(Version::new(code / 10_000, code / 100 % 100, code % 100))
}
