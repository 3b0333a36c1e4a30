//! The state of one wave.

use std::ops::{Deref, DerefMut, Index, IndexMut};

use crate::decode::fields::{EXEC, File, VCC};

/// Lanes in a [`Row`]. A wave of 64 runs as two halves, as it does in hardware.
pub(crate) const LANES: usize = 32;

/// The scalar condition code is kept where its source code points.
pub(crate) const SCC: u8 = 253;
/// Registers that no instruction can name. These two stay zero.
pub(crate) const ZERO: u8 = 160;
/// Writes to `null` land here and in the 15 registers after.
pub(crate) const SINK: u8 = 192;

/// One vector register of 32 lanes.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub(crate) struct Row(pub(crate) [u32; LANES]);

impl Row {
    /// Takes the lanes of `new` that are in `mask`.
    #[inline(always)]
    pub(crate) fn merge(&mut self, new: &Self, mask: u32) {
        if mask == u32::MAX {
            *self = *new;
        } else {
            self.merge_bits(new, mask, u32::MAX);
        }
    }

    /// Takes `bits` of the lanes of `new` that are in `mask`.
    #[inline(always)]
    pub(crate) fn merge_bits(&mut self, new: &Self, mask: u32, bits: u32) {
        for lane in 0..LANES {
            let taken = if mask & 1 << lane != 0 { bits } else { 0 };
            self[lane] = self[lane] & !taken | new[lane] & taken;
        }
    }
}

impl Deref for Row {
    type Target = [u32; LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// A register file. Every `u8` is a valid index, so no instruction can reach outside it.
#[derive(Debug)]
pub(crate) struct Registers<T>(pub(crate) [T; 256]);

impl<T> Index<u8> for Registers<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, register: u8) -> &T {
        &self.0[usize::from(register)]
    }
}

impl<T> IndexMut<u8> for Registers<T> {
    #[inline(always)]
    fn index_mut(&mut self, register: u8) -> &mut T {
        &mut self.0[usize::from(register)]
    }
}

impl Registers<u32> {
    #[inline(always)]
    pub(crate) fn pair(&self, low: u8) -> u64 {
        join(self[low], self[low.wrapping_add(1)])
    }

    /// Writes one register or, if `wide`, two.
    #[inline(always)]
    pub(crate) fn write(&mut self, low: u8, value: u64, wide: bool) {
        self[low] = value as u32;
        if wide {
            self[low.wrapping_add(1)] = (value >> 32) as u32;
        }
    }
}

impl Registers<Row> {
    #[inline(always)]
    pub(crate) fn pair(&self, low: u8, lane: usize) -> u64 {
        join(self[low][lane], self[low.wrapping_add(1)][lane])
    }
}

#[inline(always)]
pub(crate) fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

/// The numbers of the set bits of `mask`, ascending.
#[inline(always)]
pub(crate) fn lanes_of(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The mask of the lanes for which `test` holds.
#[inline(always)]
pub(crate) fn mask_where(test: impl Fn(usize) -> bool) -> u32 {
    let mut mask = 0;
    for lane in 0..LANES {
        mask |= u32::from(test(lane)) << lane;
    }
    mask
}

/// LDS or scratch memory.
#[derive(Debug, Default)]
pub(crate) struct LocalMemory(pub(crate) Vec<u8>);

impl LocalMemory {
    /// Becomes `bytes` zeros.
    pub(crate) fn reset(&mut self, bytes: usize) {
        self.0.clear();
        self.0.resize(bytes, 0);
    }
}

#[derive(Debug)]
pub(crate) struct Wave {
    /// The address of the next instruction.
    pub(crate) pc: u64,
    pub(crate) is_wave64: bool,
    /// The `MODE` hardware register.
    pub(crate) mode: u32,
    pub(crate) sgprs: Registers<u32>,
    /// The registers of lanes 0 to 31, and of lanes 32 to 63.
    pub(crate) vgprs: [Registers<Row>; 2],
    /// The accumulation registers of CDNA, in the same two halves.
    pub(crate) agprs: [Registers<Row>; 2],
    /// Each lane's private memory, one after the other.
    pub(crate) scratch: LocalMemory,
    /// Bytes of `scratch` for each lane.
    pub(crate) scratch_size: u32,
    /// While it waits at the barrier of the whole grid, the count of arrivals that lets it go on.
    pub(crate) awaited_arrivals: Option<u64>,
}

impl Wave {
    /// The bits of `MODE` that ask for rounding other than to nearest, or for 16-bit overflow to
    /// saturate.
    pub(crate) const UNMODELLED_MODES: u32 = 0xf | 1 << 23;

    pub(crate) fn new() -> Self {
        Self {
            pc: 0,
            is_wave64: false,
            mode: 0,
            sgprs: Registers([0; 256]),
            vgprs: [const { Registers([Row([0; LANES]); 256]) }; 2],
            agprs: [const { Registers([Row([0; LANES]); 256]) }; 2],
            scratch: LocalMemory::default(),
            scratch_size: 0,
            awaited_arrivals: None,
        }
    }

    /// Both halves of a register file.
    #[inline(always)]
    pub(crate) fn file_mut(&mut self, file: File) -> &mut [Registers<Row>; 2] {
        match file {
            File::Vector => &mut self.vgprs,
            File::Accumulation => &mut self.agprs,
        }
    }

    #[inline(always)]
    pub(crate) fn halves(&self) -> std::ops::Range<usize> {
        0..1 + usize::from(self.is_wave64)
    }

    pub(crate) fn lane_count(&self) -> usize {
        self.halves().len() * LANES
    }

    /// The active lanes of one half.
    #[inline(always)]
    pub(crate) fn active(&self, half: usize) -> u32 {
        self.sgprs[EXEC + half as u8]
    }

    pub(crate) fn exec(&self) -> u64 {
        self.lane_mask(EXEC)
    }

    pub(crate) fn vcc(&self) -> u64 {
        self.lane_mask(VCC)
    }

    fn lane_mask(&self, register: u8) -> u64 {
        if self.is_wave64 {
            self.sgprs.pair(register)
        } else {
            self.sgprs[register].into()
        }
    }

    #[inline(always)]
    pub(crate) fn scc(&self) -> bool {
        self.sgprs[SCC] != 0
    }

    #[inline(always)]
    pub(crate) fn flushes_f32_denormals(&self) -> bool {
        self.mode & 0x30 == 0
    }

    /// One lane of a register, numbered across both halves.
    #[inline(always)]
    pub(crate) fn lane(&self, register: u8, lane: usize) -> u32 {
        self.vgprs[lane / LANES % 2][register][lane % LANES]
    }

    #[inline(always)]
    pub(crate) fn lane_mut(&mut self, register: u8, lane: usize) -> &mut u32 {
        &mut self.vgprs[lane / LANES % 2][register][lane % LANES]
    }
}
