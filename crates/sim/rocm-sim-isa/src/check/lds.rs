//! Races between the waves of a workgroup on its LDS.
//!
//! Each wave has a *code*: a byte with four bits set. For each byte of LDS, two planes hold the `or` of the codes
//! of the waves that have accessed it since the last barrier. No code contains another, so one `and` shows
//! whether a different wave has been there. Only then is the log of those accesses searched, to see which
//! it was and whether it matters.

use std::collections::VecDeque;

use super::Intent;
use super::unknown::{UnknownBytes, read, with_size, write};
use crate::semantics::footprint::Accesses;
use crate::wave::{LANES, lanes_of};

/// The most instructions since the last barrier that the log holds.
const LOG_LEN: usize = 4096;

const CODES: [u8; 32] = {
    let (mut codes, mut count, mut byte) = ([0; 32], 0, 0_u8);
    while count < codes.len() {
        if byte.count_ones() == 4 {
            codes[count] = byte;
            count += 1;
        }
        byte += 1;
    }
    codes
};

#[derive(Debug, Default)]
pub(super) struct LdsState {
    pub(super) unknown: UnknownBytes,
    /// The waves whose accesses conflict with a read.
    writers: Vec<u8>,
    /// The waves whose accesses conflict with an accumulation.
    users: Vec<u8>,
    log: VecDeque<Entry>,
}

/// Who makes some accesses.
#[derive(Debug, Clone, Copy)]
pub(super) struct Visitor {
    pub(super) wave: u8,
    /// The workgroup's number for the thread in the first lane of the accesses.
    pub(super) first_thread: u16,
    pub(super) pc: u32,
    pub(super) step: u32,
    pub(super) intent: Intent,
}

#[derive(Debug)]
struct Entry {
    visitor: Visitor,
    size: u8,
    lanes: u32,
    offsets: [u16; LANES],
}

/// Two accesses to the byte at `offset`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Clash {
    pub(super) earlier: Visitor,
    pub(super) earlier_lane: usize,
    pub(super) lane: usize,
    pub(super) offset: u32,
}

impl LdsState {
    pub(super) fn reset(&mut self, len: u32) {
        self.unknown.reset(len as usize);
        self.forget_accesses();
        self.writers.resize(len as usize, 0);
        self.users.resize(len as usize, 0);
    }

    pub(super) fn len(&self) -> u32 {
        self.writers.len() as u32
    }

    pub(super) fn forget_accesses(&mut self) {
        if !self.log.is_empty() {
            self.log.clear();
            self.writers.fill(0);
            self.users.fill(0);
        }
    }

    /// Records `accesses`, which are within LDS, and returns a conflict with one after the step `follows`.
    #[inline(always)]
    pub(super) fn visit(
        &mut self,
        accesses: &Accesses,
        mut visitor: Visitor,
        follows: u32,
    ) -> Option<Clash> {
        if matches!(visitor.intent, Intent::ReadFlag | Intent::Exchange) {
            return None;
        }
        let size = accesses.operation.size;
        let suspects = with_size!(size, self.mark(accesses, visitor));
        let clash = lanes_of(suspects).next().and_then(|lane| {
            self.search(
                visitor,
                lane,
                accesses.addresses[lane] as u32,
                size,
                follows,
            )
        });
        // If it is no rewrite, it is reported.
        if clash.is_some() && visitor.intent == Intent::Write {
            visitor.intent = Intent::Rewrite;
        }
        if self.log.len() == LOG_LEN {
            self.log.pop_front();
        }
        self.log.push_back(Entry {
            visitor,
            size: size as u8,
            lanes: accesses.lanes,
            offsets: std::array::from_fn(|lane| accesses.addresses[lane] as u16),
        });
        clash
    }

    /// Adds the wave's code to the planes, and returns the lanes that met another's.
    #[inline(always)]
    fn mark<const SIZE: usize>(&mut self, accesses: &Accesses, visitor: Visitor) -> u32 {
        let code = u128::from_le_bytes([CODES[usize::from(visitor.wave) % CODES.len()]; 16]);
        let mut suspects = 0;
        let mut pass = |tested: &[u8], marked: &mut [u8]| {
            for lane in lanes_of(accesses.lanes) {
                let offset = accesses.addresses[lane] as u32 as usize;
                suspects |= u32::from(read::<SIZE>(tested, offset) & !code != 0) << lane;
                write::<SIZE>(marked, offset, read::<SIZE>(marked, offset) | code);
            }
        };
        if visitor.intent != Intent::Read && visitor.intent != Intent::Bound {
            pass(&self.users, &mut self.writers);
        }
        if visitor.intent != Intent::Accumulate {
            pass(&self.writers, &mut self.users);
        }
        suspects
    }

    #[cold]
    fn search(
        &self,
        visitor: Visitor,
        lane: usize,
        offset: u32,
        size: u32,
        follows: u32,
    ) -> Option<Clash> {
        let unordered = self.log.iter().rev();
        for entry in unordered.take_while(|entry| entry.visitor.step > follows) {
            let earlier = entry.visitor;
            let start = |lane: usize| u32::from(entry.offsets[lane]);
            let overlaps = |&lane: &usize| {
                start(lane) < offset + size && offset < start(lane) + u32::from(entry.size)
            };
            let conflicts =
                earlier.wave != visitor.wave && earlier.intent.conflicts_with(visitor.intent);
            let hides_the_rest = visitor.intent == Intent::Read
                && matches!(earlier.intent, Intent::Write | Intent::Rewrite);
            if (conflicts || hides_the_rest)
                && let Some(earlier_lane) = lanes_of(entry.lanes).find(overlaps)
            {
                return conflicts.then(|| Clash {
                    earlier,
                    earlier_lane,
                    lane,
                    offset: offset.max(start(earlier_lane)),
                });
            }
        }
        None
    }
}
