//! The state of consecutive lines, and what a visit does to one.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::crowd::{Authors, Crowd};
use super::{Bytes, PAGE_LINES, Record, Viewpoint, words_of};
use crate::check::Intent;

const LINES: usize = PAGE_LINES as usize;
/// The most records of a line. With these and a crowd, a shadow takes under three times the room of its memory.
const MAX_RECORDS: usize = 4;

#[derive(Default)]
pub(in crate::check) struct Page {
    /// For each line, the number of a kernel above a bit for each word that it may read with no visit: the
    /// word is written, and the kernel is on record as reading it twice, or as often as there is room for.
    settled: [AtomicU64; LINES],
    lines: Mutex<Lines>,
}

#[derive(Default)]
#[repr(C)]
pub(in crate::check) struct Lines {
    /// The first record of every line, then the second, as far as any line has needed them.
    records: Vec<[Record; LINES]>,
    authors: Option<Box<[Authors; LINES]>>,
    heads: [Head; LINES],
}

/// All that a visit needs if it meets no record and leaves none.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C, packed(4))]
struct Head {
    written: Bytes,
    /// The bytes that the records have.
    recorded: Bytes,
    /// Work that has found no room for a record.
    full_for: u32,
    crowd: Crowd,
}

/// What a visit learns from the records that it meets.
#[derive(Default)]
struct Encounter {
    rival: Option<Record>,
    /// The bytes that other workgroups of its kernel have read.
    read_elsewhere: Bytes,
    /// The bytes that other waves of its workgroup have read, in no order with it.
    read_nearby: Bytes,
    /// Whether its kernel has written any of them.
    is_disputed: bool,
}

impl Encounter {
    /// Returns whether `past` precedes `new`.
    #[inline(always)]
    fn meet(&mut self, past: &Record, new: &Record, viewpoint: &Viewpoint<'_>) -> bool {
        let is_ordered = viewpoint.follows(past);
        // A race with other work comes first, as one within a kernel may yet prove harmless.
        let is_better = self.rival.is_none_or(|rival| rival.work == new.work);
        if !is_ordered && past.intent.conflicts_with(new.intent) && is_better {
            self.rival = Some(*past);
        }
        if past.work == new.work {
            self.is_disputed |= past.intent.writes();
            match (past.intent, past.workgroup == new.workgroup) {
                (Intent::Read, false) => self.read_elsewhere |= past.bytes,
                (Intent::Read, true) if !is_ordered => self.read_nearby |= past.bytes,
                _ => {}
            }
        }
        is_ordered
    }
}

impl Page {
    #[inline(always)]
    pub(in crate::check) fn lock(&self) -> MutexGuard<'_, Lines> {
        self.lines.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts to fetch what a visit to `line` needs first.
    #[inline(always)]
    pub(in crate::check) fn prefetch(&self, line: usize) {
        let lock = (&raw const self.lines).cast::<u8>();
        let head = lock.wrapping_add(size_of_val(&self.lines) - (LINES - line) * size_of::<Head>());
        for address in [
            (&raw const self.settled[line % LINES]).cast(),
            lock,
            head,
            head.wrapping_add(size_of::<Head>() - 1),
        ] {
            crate::memory::prefetch(address);
        }
    }

    /// Whether the kernel `work` may read the `words` of a line with no visit.
    #[inline(always)]
    pub(in crate::check) fn is_settled(&self, line: usize, work: u32, words: u32) -> bool {
        let settled = self.settled[line % LINES].load(Relaxed);
        (settled >> 32) as u32 == work && words & !(settled as u32) == 0
    }

    /// Records `new` in the locked `lines`, and returns a record that it races with.
    #[inline(always)]
    pub(in crate::check) fn visit(
        &self,
        lines: &mut Lines,
        line: usize,
        mut new: Record,
        viewpoint: &Viewpoint<'_>,
    ) -> Option<Record> {
        let line = line % LINES;
        let encounter = lines.meet(line, &new, viewpoint);
        let Encounter {
            rival,
            read_elsewhere,
            read_nearby,
            is_disputed,
        } = encounter;
        if new.intent.writes() {
            self.settled[line].store(0, Relaxed);
            // If it is no rewrite, it is reported.
            if new.intent == Intent::Write && rival.is_some_and(|rival| rival.work == new.work) {
                new.intent = Intent::Rewrite;
            }
        } else if new.bytes & !read_nearby == 0 && new.bytes & !read_elsewhere != 0 {
            return rival;
        }
        let is_kept = lines.insert(line, new, viewpoint);
        let covered = if is_kept {
            new.bytes & read_elsewhere
        } else {
            new.bytes
        };
        if covered != 0 && new.intent == Intent::Read && !is_disputed && rival.is_none() {
            let words = words_of(covered) & !words_of(!(covered & lines.written(line)));
            let old =
                Some(self.settled[line].load(Relaxed)).filter(|old| (old >> 32) as u32 == new.work);
            self.settled[line].store(
                old.unwrap_or(u64::from(new.work) << 32) | u64::from(words),
                Relaxed,
            );
        }
        rival
    }
}

impl Lines {
    #[inline(always)]
    pub(in crate::check) fn written(&self, line: usize) -> Bytes {
        self.heads[line % LINES].written
    }

    #[inline(always)]
    pub(in crate::check) fn set_written(&mut self, line: usize, bytes: Bytes) {
        self.heads[line % LINES].written = bytes;
    }

    /// The stores to any of `bytes`. Of a crowd's, the steps are taken to be the last possible.
    pub(in crate::check) fn stores(
        &self,
        line: usize,
        bytes: Bytes,
    ) -> impl Iterator<Item = Record> {
        let line = line % LINES;
        let records = self.records.iter().map(move |records| records[line]);
        let crowd = self.authors.iter().flat_map(move |authors| {
            self.heads[line]
                .crowd
                .records(&authors[line], bytes, u32::MAX)
        });
        records
            .filter(move |past| past.bytes & bytes != 0 && past.intent.writes())
            .chain(crowd)
    }

    /// Compares `new` with the accesses to its bytes, and forgets those that it supersedes.
    #[inline(always)]
    fn meet(&mut self, line: usize, new: &Record, viewpoint: &Viewpoint<'_>) -> Encounter {
        let (head, mut encounter) = (&mut self.heads[line], Encounter::default());
        if head.recorded & new.bytes != 0 {
            head.recorded = 0;
            for past in self.records.iter_mut().map(|records| &mut records[line]) {
                if past.bytes & new.bytes != 0 {
                    let is_ordered = encounter.meet(past, new, viewpoint);
                    if supersedes(new.intent, past.intent, is_ordered) {
                        past.bytes &= !new.bytes;
                        head.full_for = 0;
                    }
                }
                head.recorded |= past.bytes;
            }
        }
        if let Some(authors) = self.authors.as_ref().filter(|_| head.crowd.words != 0) {
            if !head.crowd.has_ended(viewpoint) {
                // With the first step, any barrier or flag since orders them.
                for past in head.crowd.records(&authors[line], new.bytes, 1) {
                    encounter.meet(&past, new, viewpoint);
                }
            }
            if new.intent == Intent::Write {
                head.crowd.words &= !words_of(new.bytes);
            }
        }
        encounter
    }

    /// Returns whether there was room. A store makes room.
    #[inline(always)]
    fn insert(&mut self, line: usize, new: Record, viewpoint: &Viewpoint<'_>) -> bool {
        let is_full = self.heads[line].full_for == new.work;
        if !is_full && self.insert_in_room(line, new, viewpoint) {
            self.heads[line].recorded |= new.bytes;
            return true;
        }
        let head = &mut self.heads[line];
        head.full_for = new.work;
        if head.crowd.admits(&new) {
            head.crowd
                .add(&mut self.authors.get_or_insert_default()[line], &new);
        } else if new.intent.writes() {
            head.recorded |= new.bytes;
            let read = self
                .records
                .iter()
                .position(|records| !records[line].intent.writes());
            let any = new.workgroup.wrapping_add(new.step) as usize % MAX_RECORDS;
            let past = std::mem::replace(&mut self.records[read.unwrap_or(any)][line], new);
            // It may have set a flag, which its reader will no longer find.
            if past.work == new.work && past.intent == Intent::Write {
                viewpoint.synchronise_with(&past);
            }
        }
        new.intent.writes()
    }

    /// Adds `new` to a record of its own thread, or puts it in a vacant place or that of finished work.
    #[inline(always)]
    fn insert_in_room(&mut self, line: usize, new: Record, viewpoint: &Viewpoint<'_>) -> bool {
        let mut vacant = None;
        for (index, records) in self.records.iter_mut().enumerate() {
            let past = &mut records[line];
            if past.bytes == 0 {
                vacant = Some(index);
            } else if continues(past, &new, viewpoint) {
                past.bytes |= new.bytes;
                return true;
            }
        }
        if vacant.is_none() && self.records.len() < MAX_RECORDS {
            vacant = Some(self.records.len());
            self.records.reserve_exact(1);
            self.records.push(Default::default());
        }
        let has_ended = |records: &[Record; LINES]| {
            records[line].work != new.work && viewpoint.follows(&records[line])
        };
        let index = vacant.or_else(|| self.records.iter().position(has_ended));
        index
            .inspect(|&index| self.records[index][line] = new)
            .is_some()
    }
}

/// Whether a record of `new` finds every race that one of `past` still could, or enough of them.
#[inline(always)]
fn supersedes(new: Intent, past: Intent, is_ordered: bool) -> bool {
    match new {
        Intent::Write => true,
        Intent::Read => past == Intent::Read && is_ordered,
        // An ordinary store stays: it may race with the next atomic operation, though not with this one.
        _ => past.signals(),
    }
}

/// Whether one thread makes both, at one instruction and with no barrier between, as when it walks along a row.
#[inline(always)]
fn continues(past: &Record, new: &Record, viewpoint: &Viewpoint<'_>) -> bool {
    let author = |record: &Record| {
        (
            record.thread,
            record.workgroup,
            record.work,
            record.pc,
            record.intent,
            record.stride,
        )
    };
    new.stride == 0 && author(past) == author(new) && past.step > viewpoint.progress.barrier
}
