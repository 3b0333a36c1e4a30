//! The state of consecutive lines, and what a visit does to one.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Bytes, PAGE_LINES, Record, Viewpoint};
use crate::check::Intent;

const LINES: usize = PAGE_LINES as usize;
/// The most records of a line. With these a shadow takes a little over twice the room of its memory.
const MAX_RECORDS: usize = 6;

#[derive(Default)]
pub(in crate::check) struct Page {
    /// For each line, the number of a kernel above a bit for each word that it may read with no visit: the
    /// word is written, and two of the kernel's workgroups are on record as reading it.
    settled: [AtomicU64; LINES],
    lines: Mutex<Lines>,
}

#[derive(Default)]
pub(in crate::check) struct Lines {
    pub(in crate::check) written: [Bytes; LINES],
    /// The first record of every line, then the second, as far as any line has needed them.
    records: Vec<[Record; LINES]>,
}

impl Page {
    #[inline(always)]
    pub(in crate::check) fn lock(&self) -> MutexGuard<'_, Lines> {
        self.lines.lock().unwrap_or_else(PoisonError::into_inner)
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
        let mut rival: Option<Record> = None;
        // The bytes that other workgroups are on record as reading, and other waves of this one.
        let (mut read_elsewhere, mut read_nearby) = (0, 0);
        let mut is_disputed = false;
        for past in lines.records.iter_mut().map(|records| &mut records[line]) {
            if past.bytes & new.bytes == 0 {
                continue;
            }
            let is_ordered = viewpoint.follows(past);
            if !is_ordered
                && past.intent.conflicts_with(new.intent)
                && rival.is_none_or(|rival| rival.work == new.work)
            {
                rival = Some(*past);
            }
            if past.work == new.work {
                is_disputed |= past.intent.writes();
                match (past.intent, past.workgroup == new.workgroup) {
                    (Intent::Read, false) => read_elsewhere |= past.bytes,
                    (Intent::Read, true) if !is_ordered => read_nearby |= past.bytes,
                    _ => {}
                }
            }
            if supersedes(new.intent, past.intent, is_ordered) {
                past.bytes &= !new.bytes;
            }
        }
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
        if new.intent == Intent::Read && !is_disputed && rival.is_none() {
            let covered = if is_kept {
                new.bytes & read_elsewhere
            } else {
                new.bytes
            };
            self.settle(line, new.work, covered & lines.written[line]);
        }
        rival
    }

    #[inline(always)]
    fn settle(&self, line: usize, work: u32, bytes: Bytes) {
        if bytes != 0 {
            let words = (0..32).map(|word| u64::from(bytes >> (4 * word) & 0xf == 0xf) << word);
            let old =
                Some(self.settled[line].load(Relaxed)).filter(|old| (old >> 32) as u32 == work);
            let new = old.unwrap_or(u64::from(work) << 32) | words.sum::<u64>();
            self.settled[line].store(new, Relaxed);
        }
    }
}

/// Whether a record of `new` finds every race that one of `past` still could, or enough of them.
#[inline(always)]
fn supersedes(new: Intent, past: Intent, is_ordered: bool) -> bool {
    match new {
        Intent::Write => true,
        Intent::Read => past == Intent::Read && is_ordered,
        // An ordinary store stays: it may race with the next atomic operation, though not with this one.
        _ => past.updates() || past == Intent::WriteFlag,
    }
}

impl Lines {
    /// The wave has read `bytes` as a flag, whichever way that was stored.
    pub(in crate::check) fn read_flag(&self, line: usize, bytes: Bytes, viewpoint: &Viewpoint<'_>) {
        let records = self.records.iter().map(|records| &records[line % LINES]);
        let stores = records.filter(|past| past.bytes & bytes != 0 && past.intent.writes());
        stores.for_each(|past| viewpoint.synchronise_with(past));
    }

    /// As [`read_flag`](Self::read_flag), for the atomic operations of other kernels alone.
    pub(in crate::check) fn read_flag_of_other_work(
        &self,
        line: usize,
        bytes: Bytes,
        viewpoint: &Viewpoint<'_>,
    ) {
        let records = self.records.iter().map(|records| &records[line % LINES]);
        let signals = |past: &&Record| past.intent.updates() || past.intent == Intent::WriteFlag;
        let others =
            records.filter(|past| past.bytes & bytes != 0 && past.work != viewpoint.work.number);
        others
            .filter(signals)
            .for_each(|past| viewpoint.synchronise_with(past));
    }

    /// Returns whether there was room. A store makes room.
    #[inline(always)]
    fn insert(&mut self, line: usize, new: Record, viewpoint: &Viewpoint<'_>) -> bool {
        let mut vacant = None;
        for (index, past) in self
            .records
            .iter_mut()
            .map(|records| &mut records[line])
            .enumerate()
        {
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
        let Some(index) = vacant.or_else(|| self.evict(line, &new, viewpoint)) else {
            return false;
        };
        self.records[index][line] = new;
        true
    }

    /// Chooses a record to give up: one of finished work, else for a store a read, else any.
    fn evict(&self, line: usize, new: &Record, viewpoint: &Viewpoint<'_>) -> Option<usize> {
        let find = |test: &dyn Fn(&Record) -> bool| {
            self.records.iter().position(|records| test(&records[line]))
        };
        let finished = find(&|past| past.work != new.work && viewpoint.follows(past));
        if finished.is_some() || !new.intent.writes() {
            return finished;
        }
        let any = new.workgroup.wrapping_add(new.step) as usize % MAX_RECORDS;
        let index = find(&|past| !past.intent.writes()).unwrap_or(any);
        let past = &self.records[index][line];
        // It may have set a flag, which its reader will no longer find.
        if past.work == new.work && past.intent.writes() {
            viewpoint.synchronise_with(past);
        }
        Some(index)
    }
}

/// Whether one thread makes both, at one instruction and with no barrier between, as when it walks along a row.
#[inline(always)]
fn continues(past: &Record, new: &Record, viewpoint: &Viewpoint<'_>) -> bool {
    let author = |record: &Record| {
        (
            record.work,
            record.workgroup,
            record.thread,
            record.pc,
            record.intent,
            record.stride,
        )
    };
    new.stride == 0 && author(past) == author(new) && past.step > viewpoint.progress.barrier
}
