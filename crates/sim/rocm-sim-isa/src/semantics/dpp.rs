//! Data-parallel primitives: fixed permutations of an ALU instruction's first source.

use crate::decode::fields::{Dpp, DppPattern};
use crate::wave::{LANES, Row, mask_where};

/// Lanes in a DPP row.
const ROW: usize = 16;

#[derive(Debug)]
pub(super) struct Permutation {
    /// The lane that each lane reads, unless that is outside its row.
    sources: [Option<u8>; LANES],
    /// The lanes of each half that the row and bank masks leave enabled.
    enabled: [u32; 2],
    fetch_inactive: bool,
    zero_fill: bool,
}

impl Permutation {
    pub(super) fn new(dpp: Dpp) -> Option<Self> {
        let mut sources = [None; LANES];
        for (lane, source) in sources.iter_mut().enumerate() {
            let within = source_in_row(dpp.pattern, lane % ROW)?;
            *source = (within < ROW).then(|| (lane / ROW * ROW + within) as u8);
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

    /// Permutes `row` into `permuted`, and returns the lanes that write their result.
    pub(super) fn apply(&self, row: &Row, permuted: &mut Row, half: usize, active: u32) -> u32 {
        let readable = if self.fetch_inactive {
            u32::MAX
        } else {
            active
        };
        let mut written = active & self.enabled[half];
        for (lane, source) in self.sources.iter().enumerate() {
            let source = source.filter(|source| readable >> source & 1 != 0);
            permuted[lane] = source.map_or(0, |source| row[usize::from(source) % LANES]);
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
        0x150..0x160 => amount,                                // row_share
        0x160..0x170 => lane ^ amount,                         // row_xmask
        _ => return None,
    })
}
