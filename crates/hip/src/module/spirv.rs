//! Compiles a bundle's SPIR-V for a device.
//!
//! `hipModuleLoadData` would do that by itself, but keeps the result. HIP's linker hands it back,
//! so that initialisers and launches are checked as for any other code object.

use hsaco::{CodeObject, Hsaco, Spirv};

use crate::device::Release;
use crate::result::module as calls;
use crate::thread::relaxed;
use crate::{Error, HipContext, Result};

pub(super) fn compile(context: &HipContext, spirv: &Spirv) -> Result<CodeObject> {
    // The linker builds for the current device.
    context.bind_to_thread()?;
    let image = relaxed(|| link(context, spirv)).map_err(explain)?;
    let compiled = Hsaco::from_binary(image)?;
    Ok(compiled.code_object_for(context.target())?.clone())
}

fn link(context: &HipContext, spirv: &Spirv) -> Result<Vec<u8>> {
    // SAFETY: there are no options for HIP to read.
    let linker = unsafe { calls::link_create() }?;
    // SAFETY: `link_create` made the state, and the guard is dropped after its last use.
    let _destroy = Release::new(context.shared(), || unsafe { calls::link_destroy(linker) });
    // SAFETY: the state is alive, and HIP only copies the bytes.
    unsafe { calls::link_add_spirv(linker, spirv.as_bytes()) }?;
    // SAFETY: the state is alive.
    let (image, len) = unsafe { calls::link_complete(linker) }?;
    if image.is_null() {
        return Ok(Vec::new());
    }
    // SAFETY: HIP keeps `len` bytes there until the state is destroyed.
    Ok(unsafe { std::slice::from_raw_parts(image.cast::<u8>(), len) }.to_vec())
}

/// HIP's status says nothing of the cause.
fn explain(mut error: Error) -> Error {
    if let Error::Call { description, .. } = &mut error {
        *description = "the bundle has no machine code for this device, and HIP cannot compile \
            its SPIR-V. Some builds of ROCm, such as Debian's, have no translator for it: add the \
            device's target to the bundle"
            .into();
    }
    error
}
