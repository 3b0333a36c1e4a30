//! What tells one simulated processor from another, where libraries choose their kernels by it.

use rocm_sim_isa::Arch;

#[derive(Debug)]
pub(crate) struct Processor {
    /// The PCI device of a card that has it.
    pub(crate) chip_id: u32,
    /// What follows its name in the target id.
    pub(crate) features: &'static str,
    /// The values of `EF_AMDGPU_MACH` whose code it runs: its own, and its family's.
    pub(crate) machines: &'static [u8],
    /// Unless a setting says otherwise.
    pub(crate) compute_units: u32,
    pub(crate) simds_per_compute_unit: u32,
    pub(crate) wave_lanes: u32,
    /// The dies over which the compute units are spread.
    pub(crate) dies: u32,
}

/// The Radeon RX 7900 XTX, but with few compute units, as libraries size their grids by them.
const GFX1100: Processor = Processor {
    chip_id: 0x744c,
    features: "",
    machines: &[0x41, 0x54],
    compute_units: 4,
    simds_per_compute_unit: 2,
    wave_lanes: 32,
    dies: 1,
};

/// The Radeon RX 9070 XT, likewise.
const GFX1201: Processor = Processor {
    chip_id: 0x7550,
    machines: &[0x4e, 0x59],
    ..GFX1100
};

/// The Instinct MI210, with all its compute units: MIOpen and rocBLAS find their tuning by them.
const GFX90A: Processor = Processor {
    chip_id: 0x740f,
    features: ":sramecc+:xnack-",
    machines: &[0x3f],
    compute_units: 104,
    simds_per_compute_unit: 4,
    wave_lanes: 64,
    dies: 1,
};

/// The Instinct MI300X, likewise.
const GFX942: Processor = Processor {
    chip_id: 0x74a1,
    machines: &[0x4c, 0x5f],
    compute_units: 304,
    dies: 8,
    ..GFX90A
};

impl Processor {
    pub(crate) fn of(arch: Arch) -> &'static Self {
        match arch {
            Arch::Gfx1100 => &GFX1100,
            Arch::Gfx90a => &GFX90A,
            Arch::Gfx942 => &GFX942,
            _ => &GFX1201,
        }
    }
}
