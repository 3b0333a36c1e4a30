use crate::{Error, Result, Version, result};

/// The version of the rocFFT that is loaded. It needs no GPU.
///
/// # Errors
///
/// If rocFFT cannot be loaded.
pub fn version() -> Result<Version> {
    let text = result::get_version_string()?;
    Version::parse(&text).ok_or_else(|| {
        Error::invalid(format!(
            "rocFFT gives its version as `{text}`, which is not three numbers"
        ))
    })
}
