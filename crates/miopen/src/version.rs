use crate::{Result, Version, result};

/// The version of the MIOpen that is loaded. It needs no GPU.
///
/// # Errors
///
/// If MIOpen cannot be loaded.
pub fn version() -> Result<Version> {
    let (major, minor, patch) = result::handle::version()?;
    Ok(Version::new(major as u32, minor as u32, patch as u32))
}
