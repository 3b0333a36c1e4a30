//! An interpreter of AMDGPU machine code.

mod arch;
mod device;
mod dispatch;
mod fault;

pub use arch::Arch;
pub use device::{Device, Region};
pub use dispatch::{Dispatch, Stats};
pub use fault::{Access, Fault, FaultKind};

/// The high half of flat addresses in LDS, as `amd_queue_t` reports it.
pub const GROUP_APERTURE_HI: u32 = 0x0001_0000;
/// The high half of flat addresses in scratch memory, as `amd_queue_t` reports it.
pub const PRIVATE_APERTURE_HI: u32 = 0x0002_0000;
/// The frequency in Hz of the clocks that kernels read.
pub const CLOCK_HZ: u64 = 100_000_000;

/// A loaded code object, and its instructions as far as they have been decoded.
#[derive(Debug)]
pub struct Code {
    _arch: Arch,
    image: Region,
}

impl Code {
    /// The code object whose loaded and relocated segments are `image`.
    pub fn new(arch: Arch, image: Region) -> Self {
        Self { _arch: arch, image }
    }

    /// Runs a kernel of this code object to its end.
    ///
    /// # Errors
    ///
    /// The first fault of any wave.
    pub fn run(&self, _dispatch: &Dispatch<'_>, _device: &dyn Device) -> Result<Stats, Fault> {
        let _ = (self.image.start, self.image.len, self.image.writable);
        Err(FaultKind::UnknownInstruction.into())
    }
}
