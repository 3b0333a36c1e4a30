use crate::{HipVersion, Result, sys};

/// The version of the HIP that is loaded. It needs no GPU.
///
/// ```
/// assert!(hip::version()? >= hip::HipVersion::new(6, 0));
/// # Ok::<(), hip::Error>(())
/// ```
///
/// # Errors
///
/// If HIP cannot be loaded.
#[doc(alias = "hipRuntimeGetVersion")]
pub fn version() -> Result<HipVersion> {
    Ok(sys::library()?.hip_version())
}
