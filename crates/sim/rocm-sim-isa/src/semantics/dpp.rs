//! Data-parallel primitives: fixed permutations of an ALU instruction's first source.

use crate::Arch;
use crate::decode::fields::{Dpp, DppPattern};
use crate::wave::{LANES, Row, mask_where};

/// Lanes in a DPP row.
const ROW: usize = 16;
/// Lanes in the larger wave.
const WAVE: usize = 2 * LANES;

#[derive(Debug)]
pub(super) struct Permutation {
    /// The lane of the wave that each lane of each half reads, if there is one.
    sources: [[Option<u8>; LANES]; 2],
    /// The lanes of each half that the row and bank masks leave enabled.
    enabled: [u32; 2],
    fetch_inactive: bool,
    zero_fill: bool,
}

impl Permutation {
    pub(super) fn new(arch: Arch, dpp: Dpp) -> Option<Self> {
        let mut sources = [[None; LANES]; 2];
        for (lane, source) in sources.as_flattened_mut().iter_mut().enumerate() {
            let from = match source_in_row(dpp.pattern, lane % ROW) {
                Some(within) => (within < ROW).then(|| lane / ROW * ROW + within),
                None if arch.is_cdna() => Some(source_in_wave(dpp.pattern, lane)?),
                None => return None,
            };
            *source = from.filter(|&from| from < WAVE).map(|from| from as u8);
        }
        let enabled = [0, 2].map(|first_row| {
            mask_where(|lane| {
                dpp.row_mask >> (first_row + lane / ROW) & dpp.bank_mask >> (lane % ROW / 4) & 1
                    != 0
            })
        });
        Some(Self {
            sources,
            enabled,
            fetch_inactive: dpp.fetch_inactive,
            zero_fill: dpp.zero_fill,
        })
    }

    /// Fills one half's row from the `rows` of both, and returns the lanes that write their result.
    pub(super) fn apply(&self, rows: [&Row; 2], permuted: &mut Row, half: usize, exec: u64) -> u32 {
        let readable = if self.fetch_inactive { u64::MAX } else { exec };
        let mut written = (exec >> (half * LANES)) as u32 & self.enabled[half];
        for (lane, source) in self.sources[half].iter().enumerate() {
            let source = source.filter(|source| readable >> source & 1 != 0);
            let source = source.map(usize::from);
            permuted[lane] = source.map_or(0, |source| rows[source / LANES % 2][source % LANES]);
            written &= !(u32::from(source.is_none() && !self.zero_fill) << lane);
        }
        written
    }
}

/// Which lane of its row `lane` reads; 16 or more for none.
fn source_in_row(pattern: DppPattern, lane: usize) -> Option<usize> {
    let control = match pattern {
        DppPattern::Octet(lanes) => return Some(lane & 8 | lanes as usize >> (lane % 8 * 3) & 7),
        DppPattern::Row(control) => control as usize,
    };
    let amount = control % ROW;
    Some(match control {
        0..=0xff => lane & 12 | control >> (lane % 4 * 2) & 3, // quad_perm
        0x101..=0x10f => lane + amount,                        // row_shl
        0x111..=0x11f => lane.wrapping_sub(amount),            // row_shr
        0x121..=0x12f => (lane + ROW - amount) % ROW,          // row_ror
        0x140 => lane ^ 15,                                    // row_mirror
        0x141 => lane ^ 7,                                     // row_half_mirror
        0x150..0x160 => amount,                                // row_share, or row_newbcast
        0x160..0x170 => lane ^ amount,                         // row_xmask
        _ => return None,
    })
}

/// Which lane `lane` reads under a pattern of CDNA that crosses rows; 64 or more for none.
fn source_in_wave(pattern: DppPattern, lane: usize) -> Option<usize> {
    let DppPattern::Row(control) = pattern else {
        return None;
    };
    Some(match control {
        0x130 => lane + 1,                               // wave_shl
        0x134 => (lane + 1) % WAVE,                      // wave_rol
        0x138 => lane.wrapping_sub(1),                   // wave_shr
        0x13c => (lane + WAVE - 1) % WAVE,               // wave_ror
        0x142 => (lane / ROW * ROW).wrapping_sub(1),     // row_bcast:15
        0x143 => (lane / LANES * LANES).wrapping_sub(1), // row_bcast:31
        _ => return None,
    })
}
