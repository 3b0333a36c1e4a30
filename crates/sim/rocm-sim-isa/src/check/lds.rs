//! Races between the waves of a workgroup on its LDS.
//!
//! Each wave has a *code*: a byte with four bits set. For each byte of LDS, two planes hold the `or` of the codes
//! of the waves that have accessed it since the last barrier. No code contains another, so one `and` shows
//! whether a different wave has been there. Only then is the log of those accesses searched, to see which
//! it was and whether it matters. Between many barriers nothing is written, so reads are only logged until
//! something is.

use std::collections::VecDeque;

use super::Intent;
use super::unknown::{UnknownBytes, contiguous, read, with_size, write};
use crate::semantics::footprint::Accesses;
use crate::semantics::simd;
use crate::wave::{LANES, Row, lanes_of};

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
    /// Whether the planes are in use, as they are from the first write after a barrier.
    is_marking: bool,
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

impl Entry {
    /// Adds the wave's code to the planes, and returns lanes that have met another's.
    fn mark(&self, writers: &mut [u8], users: &mut [u8]) -> u32 {
        simd::outlined(
            #[inline(always)]
            || with_size!(self.size, self.mark_sized(writers, users)),
        )
    }

    #[inline(always)]
    fn mark_sized<const SIZE: usize>(&self, writers: &mut [u8], users: &mut [u8]) -> u32 {
        let mut suspects = 0;
        if self.visitor.intent != Intent::Read {
            suspects |= self.pass::<SIZE>(users, writers);
        }
        if self.visitor.intent != Intent::Accumulate {
            suspects |= self.pass::<SIZE>(writers, users);
        }
        suspects
    }

    #[inline(always)]
    fn pass<const SIZE: usize>(&self, tested: &[u8], marked: &mut [u8]) -> u32 {
        let code = CODES[usize::from(self.visitor.wave) % CODES.len()];
        let offset = |lane: usize| usize::from(self.offsets[lane]);
        if let Some(range) = contiguous(self.lanes, SIZE, offset)
            && let (Some(tested), Some(marked)) = (tested.get(range.clone()), marked.get_mut(range))
            && tested.iter().fold(0, |all, byte| all | byte) & !code == 0
        {
            marked.iter_mut().for_each(|byte| *byte |= code);
            return 0;
        }
        let (code, mut suspects) = (u128::from_le_bytes([code; 16]), 0);
        for lane in lanes_of(self.lanes) {
            suspects |= u32::from(read::<SIZE>(tested, offset(lane)) & !code != 0) << lane;
            write::<SIZE>(
                marked,
                offset(lane),
                read::<SIZE>(marked, offset(lane)) | code,
            );
        }
        suspects
    }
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
        self.log.clear();
        if std::mem::take(&mut self.is_marking) {
            self.writers.fill(0);
            self.users.fill(0);
        }
    }

    /// Records `accesses`, which are within LDS, and returns a conflict with one after the step `follows`.
    #[inline(always)]
    pub(super) fn visit(
        &mut self,
        accesses: &Accesses,
        visitor: Visitor,
        follows: u32,
        changes_nothing: impl Fn(usize) -> bool,
    ) -> Option<Clash> {
        if matches!(visitor.intent, Intent::ReadFlag | Intent::Exchange) {
            return None;
        }
        let mut entry = Entry {
            visitor,
            size: accesses.operation.size as u8,
            lanes: accesses.lanes,
            offsets: [0; LANES],
        };
        for (offset, &address) in entry.offsets.iter_mut().zip(&accesses.addresses) {
            *offset = address as u16;
        }
        if visitor.intent.writes() && !self.is_marking {
            self.start_marking();
        }
        let suspects = if self.is_marking {
            entry.mark(&mut self.writers, &mut self.users)
        } else {
            0
        };
        let is_write = visitor.intent == Intent::Write;
        let mut telling = lanes_of(suspects).filter(|&lane| !(is_write && changes_nothing(lane)));
        // A search is slow, and lanes mostly race alike.
        let clash = [telling.next(), telling.last()]
            .into_iter()
            .flatten()
            .find_map(|lane| {
                self.search(
                    visitor,
                    lane,
                    entry.offsets[lane].into(),
                    entry.size.into(),
                    follows,
                )
            });
        // If it is no rewrite, it is reported.
        if is_write && suspects != 0 {
            entry.visitor.intent = Intent::Rewrite;
        }
        self.append(entry);
        clash
    }

    /// Up to where a read can find no mistake: all is written, and nothing has been since the last barrier.
    #[inline(always)]
    pub(super) fn quiet_len(&self) -> u32 {
        if self.is_marking {
            0
        } else {
            self.unknown.known_len() as u32
        }
    }

    /// Records reads at `offset` from each of `addresses`, which end within the [quiet](Self::quiet_len) bytes.
    #[inline(always)]
    pub(super) fn read_quietly(
        &mut self,
        visitor: Visitor,
        size: u32,
        lanes: u32,
        addresses: &Row,
        offset: u32,
    ) {
        self.append(Entry {
            visitor,
            size: size as u8,
            lanes,
            offsets: std::array::from_fn(|lane| addresses[lane].wrapping_add(offset) as u16),
        });
    }

    #[inline(always)]
    fn append(&mut self, entry: Entry) {
        if self.log.len() == LOG_LEN {
            self.log.pop_front();
        }
        self.log.push_back(entry);
    }

    #[inline(always)]
    fn start_marking(&mut self) {
        self.is_marking = true;
        for entry in &self.log {
            entry.mark(&mut self.writers, &mut self.users);
        }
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
