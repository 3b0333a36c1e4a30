//! Spares the visits of an instruction whose lanes each go to a line of their own.
//!
//! Such a visit mostly waits for the host's memory. So each step is taken for all lanes before the next, and the
//! waits overlap.

use std::array::from_fn;
use std::ptr;

use super::crowd::{Author, Ticket};
use super::page::settled_words;
use super::{LINE, PAGE_LINES, SECTION, Shadow};
use crate::memory::prefetch;
use crate::semantics::footprint::Accesses;
use crate::wave::{LANES, lanes_of, mask_where};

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
        let words = accesses.operation.size as usize / 4;
        let offset = |lane: usize| accesses.addresses[lane].wrapping_sub(self.start);
        let page = |lane: usize| self.page(offset(lane) / LINE);
        let mut left = lanes;
        match pass {
            Pass::None => {}
            Pass::Read(work) => left &= !self.settled_lanes(accesses, lanes, work),
            Pass::Write { ticket, first } => {
                let mut all = [None; LANES];
                for lane in lanes_of(lanes) {
                    let (page, line) = page(lane);
                    let start = offset(lane) % LINE;
                    let authors = page.authors(line).filter(|_| start.is_multiple_of(4));
                    all[lane] = authors.and_then(|it| it.of_words(start as usize / 4, words));
                    // The next claim has to wait for this store.
                    prefetch(ptr::without_provenance(accesses.addresses[lane] as usize));
                }
                for lane in lanes_of(lanes) {
                    if all[lane].is_some_and(|words| words.claim(ticket, first.plus(lane))) {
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

    /// Those of `lanes` that read only what is settled for `work`. The loops are apart so that most can be vectorised.
    #[inline(always)]
    fn settled_lanes(&self, accesses: &Accesses, lanes: u32, work: u32) -> u32 {
        let Some(first) = lanes_of(lanes).next() else {
            return 0;
        };
        let offsets: [u64; LANES] =
            from_fn(|lane| accesses.addresses[lane].wrapping_sub(self.start));
        let in_section: [u32; LANES] = from_fn(|lane| (offsets[lane] % SECTION) as u32);
        let section = offsets[first] / SECTION;
        let spread = offsets
            .iter()
            .fold(0, |bits, offset| bits | offset ^ offsets[first]);
        let mut settled = [0; LANES];
        if spread < SECTION {
            let pages = self.section(section);
            for (settled, offset) in settled.iter_mut().zip(in_section) {
                let line = (offset / LINE as u32) as usize;
                if let Some(page) = pages.get(line / PAGE_LINES as usize) {
                    *settled = page.settlement(line);
                }
            }
        } else {
            for lane in lanes_of(lanes) {
                let (page, line) = self.page(offsets[lane] / LINE);
                settled[lane] = page.settlement(line);
            }
        }
        let size = accesses.operation.size;
        lanes
            & mask_where(|lane| {
                let start = in_section[lane] % LINE as u32;
                let last = start + size - 1;
                let words = u32::MAX << (start / 4) & u32::MAX >> (31 - last / 4 % 32);
                (last < LINE as u32) & (words & !settled_words(settled[lane], work) == 0)
            })
    }
}
