//! The state of consecutive lines, and what a visit does to one.

use std::hint::select_unpredictable;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use spin::Yield;
use spin::mutex::{SpinMutex, SpinMutexGuard};

use super::crowd::{Authors, Crowd};
use super::{Bytes, PAGE_LINES, Record, Viewpoint, words_of};
use crate::check::Intent;
use crate::memory::prefetch;

const LINES: usize = PAGE_LINES as usize;
/// The most records of a line. With these and a crowd, a shadow takes under three times the room of its memory.
const MAX_RECORDS: usize = 4;
/// A wave of 64 that takes a word for each lane spans this many lines.
const LINES_AHEAD: usize = 2;

/// It is held for a moment, and unlike the standard one is released without waiting for the host's memory.
type Mutex<T> = SpinMutex<T, Yield>;

/// What takes no lock is here, close to that of other pages, so that much of it stays in the host's cache.
#[derive(Default)]
pub(in crate::check) struct Page {
    /// For each line, the number of a kernel above a bit for each word that it may read with no visit: the
    /// word is written, and the kernel is on record as reading it twice, or the line has no room for its reads.
    settled: [AtomicU64; LINES],
    authors: OnceLock<Box<[Authors; LINES]>>,
    lines: OnceLock<Box<Mutex<Lines>>>,
}

#[derive(Default)]
#[repr(C)]
struct Lines {
    /// The first record of every line, then the second, as far as any line has needed them.
    records: Vec<[Record; LINES]>,
    /// The work and the instruction that last began a crowd in any line.
    crowded_by: Option<(u32, u32)>,
    heads: [Head; LINES],
}

impl Lines {
    #[inline(always)]
    fn prefetch_records(&self, line: usize) {
        for records in &self.records {
            prefetch_ends(&records[line % LINES]);
        }
    }
}

#[inline(always)]
fn prefetch_ends<T>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    prefetch(start);
    prefetch(start.wrapping_add(size_of::<T>() - 1));
}

/// One line of a page that is locked.
pub(in crate::check) struct Line<'p> {
    page: &'p Page,
    lines: SpinMutexGuard<'p, Lines, Yield>,
    index: usize,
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

/// As [`Page::settled`], from a line's [settlement](Page::settlement).
#[inline(always)]
pub(super) fn settled_words(settlement: u64, work: u32) -> u32 {
    select_unpredictable((settlement >> 32) as u32 == work, settlement as u32, 0)
}

impl Page {
    /// Locks `line`, with all its stores collected.
    #[inline(always)]
    pub(in crate::check) fn lock(&self, line: usize) -> Line<'_> {
        self.lock_collecting(line, |_| u32::MAX)
    }

    /// Locks `line` to visit it with `new`. Only a store of its crowd leaves the other words on offer.
    #[inline(always)]
    pub(in crate::check) fn lock_for(&self, line: usize, new: &Record) -> Line<'_> {
        self.lock_collecting(line, |crowd| {
            if crowd.makes(new) {
                words_of(new.bytes)
            } else {
                u32::MAX
            }
        })
    }

    #[inline(always)]
    fn lock_collecting(&self, line: usize, words: impl FnOnce(&Crowd) -> u32) -> Line<'_> {
        let mut lines = self.lines.get_or_init(Box::default).lock();
        let (index, head) = (line % LINES, &mut lines.heads[line % LINES]);
        if head.crowd.offered != 0
            && let Some(authors) = self.authors(index)
        {
            head.written |= head.crowd.collect(authors, words(&head.crowd));
        }
        Line {
            page: self,
            lines,
            index,
        }
    }

    /// `None` until any line of the page has a crowd.
    #[inline(always)]
    pub(super) fn authors(&self, line: usize) -> Option<&Authors> {
        Some(&self.authors.get()?[line % LINES])
    }

    /// A bit for each word of `line` that the kernel `work` may read with no visit.
    #[inline(always)]
    pub(in crate::check) fn settled(&self, line: usize, work: u32) -> u32 {
        settled_words(self.settlement(line), work)
    }

    /// What [`settled_words`] takes.
    #[inline(always)]
    pub(super) fn settlement(&self, line: usize) -> u64 {
        self.settled[line % LINES].load(Relaxed)
    }

    /// Starts to fetch what a visit to `line` needs first.
    #[inline(always)]
    pub(super) fn prefetch_head(&self, line: usize) {
        prefetch((&raw const self.settled[line % LINES]).cast());
        if let Some(lines) = self.lines.get() {
            let lock = (&raw const **lines).cast::<u8>();
            let from_end = (LINES - line) * size_of::<Head>();
            let head = lock.wrapping_add(size_of::<Mutex<Lines>>() - from_end);
            prefetch(lock);
            prefetch(head);
            prefetch(head.wrapping_add(size_of::<Head>() - 1));
        }
    }

    /// Starts to fetch what it needs next.
    #[inline(always)]
    pub(super) fn prefetch_records(&self, line: usize) {
        let Some(lines) = self.lines.get().and_then(|lines| lines.try_lock()) else {
            return;
        };
        lines.prefetch_records(line);
        if let Some(authors) = self.authors(line) {
            authors.prefetch(0);
            authors.prefetch(31);
        }
    }
}

impl Line<'_> {
    #[inline(always)]
    fn head(&self) -> &Head {
        &self.lines.heads[self.index % LINES]
    }

    #[inline(always)]
    fn head_mut(&mut self) -> &mut Head {
        &mut self.lines.heads[self.index % LINES]
    }

    /// Starts to fetch the state of a line a little further on, where the next wave is likely to go.
    #[inline(always)]
    pub(in crate::check) fn prefetch_ahead(&self) {
        let line = self.index + LINES_AHEAD;
        prefetch_ends(&self.lines.heads[line % LINES]);
        self.lines.prefetch_records(line);
    }

    #[inline(always)]
    pub(in crate::check) fn written(&self) -> Bytes {
        self.head().written
    }

    #[inline(always)]
    pub(in crate::check) fn set_written(&mut self, bytes: Bytes) {
        self.head_mut().written = bytes;
    }

    /// The stores to any of `bytes`. Of a crowd's, the steps are taken to be the last possible.
    pub(in crate::check) fn stores(&self, bytes: Bytes) -> impl Iterator<Item = Record> {
        let crowd = (self.page.authors(self.index).into_iter())
            .flat_map(move |authors| self.head().crowd.records(authors, bytes, u32::MAX));
        (self.records().copied())
            .filter(move |past| past.bytes & bytes != 0 && past.intent.writes())
            .chain(crowd)
    }

    /// Records `new`, and returns a record that it races with.
    #[inline(always)]
    pub(in crate::check) fn visit(
        &mut self,
        mut new: Record,
        viewpoint: &Viewpoint<'_>,
    ) -> Option<Record> {
        let Encounter {
            rival,
            read_elsewhere,
            read_nearby,
            is_disputed,
        } = self.meet(&new, viewpoint);
        if new.intent.writes() {
            self.page.settled[self.index % LINES].store(0, Relaxed);
            // If it is no rewrite, it is reported.
            if new.intent == Intent::Write && rival.is_some_and(|rival| rival.work == new.work) {
                new.intent = Intent::Rewrite;
            }
        } else if new.bytes & !read_nearby == 0 && new.bytes & !read_elsewhere != 0 {
            return rival;
        }
        let is_kept = self.insert(new, viewpoint);
        if new.intent == Intent::Read && !is_disputed && rival.is_none() {
            if is_kept {
                self.settle(new.bytes & read_elsewhere, 0, new.work);
            } else {
                // A read of what has no record would meet nothing, and find no room either.
                let &Head {
                    recorded, crowd, ..
                } = self.head();
                let contested = if crowd.has_ended(viewpoint) {
                    0
                } else {
                    crowd.words
                };
                self.settle(new.bytes | !recorded, contested, new.work);
            }
        }
        rival
    }

    /// Lets `work` read the written words among `bytes` with no visit, but for those that are `contested`.
    #[inline(always)]
    fn settle(&self, bytes: Bytes, contested: u32, work: u32) {
        if bytes != 0 {
            let words = !words_of(!(bytes & self.written())) & !contested;
            let words = words | self.page.settled(self.index, work);
            self.page.settled[self.index % LINES]
                .store(u64::from(work) << 32 | u64::from(words), Relaxed);
        }
    }

    /// Compares `new` with the accesses to its bytes, and forgets those that it supersedes.
    #[inline(always)]
    fn meet(&mut self, new: &Record, viewpoint: &Viewpoint<'_>) -> Encounter {
        let (line, Lines { records, heads, .. }) = (self.index % LINES, &mut *self.lines);
        let (head, mut encounter) = (&mut heads[line], Encounter::default());
        if head.recorded & new.bytes != 0 {
            head.recorded = 0;
            for past in records.iter_mut().map(|records| &mut records[line]) {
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
        if head.crowd.words != 0
            && let Some(authors) = self.page.authors(line)
        {
            if !head.crowd.has_ended(viewpoint) {
                // With the first step, any barrier or flag since orders them.
                for past in head.crowd.records(authors, new.bytes, 1) {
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
    fn insert(&mut self, new: Record, viewpoint: &Viewpoint<'_>) -> bool {
        if self.invites_crowd(&new, viewpoint) && self.join_crowd(&new, viewpoint) {
            return true;
        }
        let is_full = self.head().full_for == new.work;
        if !is_full && self.insert_in_room(new, viewpoint) {
            self.head_mut().recorded |= new.bytes;
            return true;
        }
        self.head_mut().full_for = new.work;
        if new.intent.writes() && !self.join_crowd(&new, viewpoint) {
            let (line, Lines { records, heads, .. }) = (self.index % LINES, &mut *self.lines);
            heads[line].recorded |= new.bytes;
            let read = records
                .iter()
                .position(|records| !records[line].intent.writes());
            let any = new.workgroup.wrapping_add(new.step) as usize % MAX_RECORDS;
            let past = std::mem::replace(&mut records[read.unwrap_or(any)][line], new);
            // It may have set a flag, which its reader will no longer find.
            if past.work == new.work && past.intent == Intent::Write {
                viewpoint.synchronise_with(&past);
            }
        }
        new.intent.writes()
    }

    /// Whether `new` scatters where its instruction has had another thread store, or has crowded another line of
    /// the page, and its step is of no use.
    #[inline(always)]
    fn invites_crowd(&self, new: &Record, viewpoint: &Viewpoint<'_>) -> bool {
        let crowd = &self.head().crowd;
        let is_alike = |past: &Record| {
            (past.work, past.pc) == (new.work, new.pc)
                && (past.workgroup, past.thread) != (new.workgroup, new.thread)
        };
        viewpoint.ticket.is_some()
            && !viewpoint.progress.has_met_others
            && (crowd.words == 0 || crowd.makes(new) || crowd.has_ended(viewpoint))
            && (self.lines.crowded_by == Some((new.work, new.pc)) || self.records().any(is_alike))
    }

    /// Returns whether the crowd admits `new`.
    #[inline(always)]
    fn join_crowd(&mut self, new: &Record, viewpoint: &Viewpoint<'_>) -> bool {
        let Some(author) = self.head().crowd.admit(new) else {
            return false;
        };
        let authors = &self.page.authors.get_or_init(Box::default)[self.index % LINES];
        let is_first = !self.head().crowd.makes(new);
        self.head_mut().crowd.add(authors, new, author);
        if let Some(ticket) = viewpoint.ticket.filter(|_| is_first) {
            self.lines.crowded_by = Some((new.work, new.pc));
            let live = self.records().filter(|past| !viewpoint.has_outlived(past));
            let contested = words_of(live.fold(0, |bytes, past| bytes | past.bytes));
            self.head_mut().crowd.offer(authors, !contested, ticket);
        }
        true
    }

    #[inline(always)]
    fn records(&self) -> impl Iterator<Item = &Record> {
        let all = self
            .lines
            .records
            .iter()
            .map(|all| &all[self.index % LINES]);
        all.filter(|past| past.bytes != 0)
    }

    /// Adds `new` to a record of its own thread, or puts it in a vacant place or that of finished work.
    #[inline(always)]
    fn insert_in_room(&mut self, new: Record, viewpoint: &Viewpoint<'_>) -> bool {
        let (line, all) = (self.index % LINES, &mut self.lines.records);
        let mut vacant = None;
        for (index, records) in all.iter_mut().enumerate() {
            let past = &mut records[line];
            if past.bytes == 0 {
                vacant = Some(index);
            } else if continues(past, &new, viewpoint) {
                past.bytes |= new.bytes;
                return true;
            }
        }
        if vacant.is_none() && all.len() < MAX_RECORDS {
            vacant = Some(all.len());
            all.reserve_exact(1);
            all.push(Default::default());
        }
        let has_ended = |records: &[Record; LINES]| viewpoint.has_outlived(&records[line]);
        let index = vacant.or_else(|| all.iter().position(has_ended));
        index.inspect(|&index| all[index][line] = new).is_some()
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
