//! Where a wave's lanes access memory.

use crate::wave::{Row, Wave};

/// A copy of the register that has each lane's offset, which a load may overwrite.
pub(super) struct Offsets {
    rows: [Row; 2],
    pub(super) least: u32,
    pub(super) greatest: u32,
    /// The bits that are set in any of them.
    pub(super) any: u32,
}

impl Offsets {
    #[inline(always)]
    pub(super) fn read(wave: &Wave, register: u8) -> Self {
        let rows = [0, usize::from(wave.is_wave64)].map(|half| wave.vgprs[half][register]);
        let (mut least, mut greatest, mut any) = (u32::MAX, 0, 0);
        for (&low, &high) in rows[0].iter().zip(rows[1].iter()) {
            least = least.min(low.min(high));
            greatest = greatest.max(low.max(high));
            any |= low | high;
        }
        Self {
            rows,
            least,
            greatest,
            any,
        }
    }

    #[inline(always)]
    pub(super) fn half(&self, half: usize) -> &Row {
        // Otherwise the compiler takes each offset out of the vectors that checked it, which is slow.
        std::hint::black_box(&self.rows[half])
    }
}
