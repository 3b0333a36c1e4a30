//! An interpreter of AMDGPU machine code, for gfx1100, gfx1201, gfx90a and gfx942.
//!
//! [`Code::run`] runs one [`Dispatch`] of a kernel from a loaded code object. Device addresses are
//! host addresses, and every access is checked against the [`Region`]s that the [`Device`] hands
//! out. Whatever goes wrong comes back as a [`Fault`].
//!
//! A dispatch can also be [checked](check) for mistakes that do not fault.
//!
//! The crate knows nothing of ELF, HSA or HIP; `rocm-sim` adds those.

mod arch;
mod block;
pub mod check;
mod code;
mod decode;
mod device;
mod dispatch;
mod fault;
mod kernel;
mod memory;
mod number;
mod order;
mod schedule;
mod semantics;
mod wave;
mod workgroup;

pub use arch::Arch;
pub use code::Code;
pub use decode::Instruction;
pub use device::{Device, Region};
pub use dispatch::{Dispatch, Stats};
pub use fault::{Access, Fault, FaultKind};

/// The high half of flat addresses in LDS, as `amd_queue_t` reports it.
pub const GROUP_APERTURE_HI: u32 = 0x0001_0000;
/// The high half of flat addresses in scratch memory, as `amd_queue_t` reports it.
pub const PRIVATE_APERTURE_HI: u32 = 0x0002_0000;
/// The frequency in Hz of the clocks that kernels read.
pub const CLOCK_HZ: u64 = 100_000_000;
