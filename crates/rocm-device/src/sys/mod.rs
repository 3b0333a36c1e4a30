//! What the processor provides. The host has the same functions, for a launch of one thread.

#[cfg(target_arch = "amdgpu")]
mod amdgpu;
#[cfg(not(target_arch = "amdgpu"))]
mod host;

#[cfg(target_arch = "amdgpu")]
pub(crate) use self::amdgpu::*;
#[cfg(not(target_arch = "amdgpu"))]
pub(crate) use self::host::*;

#[derive(Clone, Copy)]
#[repr(u32)]
pub(crate) enum Axis {
    X,
    Y,
    Z,
}
