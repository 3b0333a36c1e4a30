//! Spares the visits of an instruction whose lanes each go to a line of their own.
//!
//! Such a visit mostly waits for the host's memory. So each step is taken for all lanes before the next, and the
//! waits overlap.

use super::crowd::{Author, Ticket};
use super::{LINE, Shadow};
use crate::semantics::footprint::Accesses;
use crate::wave::{LANES, lanes_of};

/// Whether the lanes seem to be far apart.
#[inline(always)]
pub(in crate::check) fn is_scattered(accesses: &Accesses) -> bool {
    accesses.addresses[0].abs_diff(accesses.addresses[1]) >= LINE
}

/// What may spare a lane its visit.
#[derive(Debug, Clone, Copy)]
pub(in crate::check) enum Pass {
    None,
    /// It is an ordinary read by the kernel with this number.
    Read(u32),
    /// It is an ordinary store of known values, in whole words.
    Write {
        ticket: Ticket,
        /// The thread in the first lane of the accesses.
        first: Author,
    },
}

impl Shadow {
    /// Those of `lanes` that need a visit. The others' accesses need no more recording.
    #[inline(always)]
    pub(in crate::check) fn sift(&self, accesses: &Accesses, lanes: u32, pass: Pass) -> u32 {
        let size = u64::from(accesses.operation.size);
        let offset = |lane: usize| accesses.addresses[lane].wrapping_sub(self.start);
        let page = |lane: usize| self.page(offset(lane) / LINE);
        // The upper half has those that are in the next line.
        let words = |lane: usize| {
            let first = offset(lane) % LINE;
            (1_u64 << (first + size).div_ceil(4)) - (1 << (first / 4))
        };
        let mut left = lanes;
        match pass {
            Pass::None => {}
            Pass::Read(work) => {
                for lane in lanes_of(lanes) {
                    let (page, line) = page(lane);
                    left ^=
                        u32::from(words(lane) & !u64::from(page.settled(line, work)) == 0) << lane;
                }
            }
            Pass::Write { ticket, first } => {
                let mut all = [None; LANES];
                for lane in lanes_of(lanes) {
                    let (page, line) = page(lane);
                    all[lane] = page.authors(line).filter(|_| offset(lane) % 4 == 0);
                    all[lane].inspect(|authors| authors.prefetch(offset(lane) as usize / 4));
                }
                for lane in lanes_of(lanes) {
                    if let (Some(authors), Ok(words)) = (all[lane], words(lane).try_into())
                        && authors.claim(words, ticket, first.plus(lane))
                    {
                        left ^= 1 << lane;
                    }
                }
            }
        }
        for (page, line) in lanes_of(left).map(page) {
            page.prefetch_head(line);
        }
        for (page, line) in lanes_of(left).map(page) {
            page.prefetch_records(line);
        }
        left
    }
}
