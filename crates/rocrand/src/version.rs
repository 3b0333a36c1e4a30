use crate::{Result, Version, result};

/// The version of the rocRAND that is loaded. It needs no GPU.
///
/// # Errors
///
/// If rocRAND cannot be loaded.
pub fn version() -> Result<Version> {
    let code = result::get_version()?.unsigned_abs();
    Ok(Version::new(code / 100_000, code / 100 % 1000, code % 100))
}
