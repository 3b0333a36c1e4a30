//! The stores of many threads to one line, as when a kernel scatters. They would soon use up its records.
//!
//! The first of them leaves its instruction's [`Ticket`] in each word where a store would race with nothing. The others put their
//! thread in the ticket's place, which takes no lock and one line of the host's cache. A visit collects them first.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::{Bytes, Record, Viewpoint, span, words_of};
use crate::check::Intent;
use crate::wave::lanes_of;

const THREAD_BITS: u32 = 10;
/// Set in a ticket, and in no author.
const IS_TICKET: u32 = 1 << 31;

/// Stands for one instruction of one dispatch, either before its workgroup has met others or after.
#[derive(Debug, Clone, Copy)]
pub(in crate::check) struct Ticket(u32);

impl Ticket {
    pub(in crate::check) fn new() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        Self(NEXT.fetch_add(1, Relaxed) | IS_TICKET)
    }
}

/// A workgroup above a thread.
#[derive(Debug, Clone, Copy)]
pub(in crate::check) struct Author(u32);

impl Author {
    /// `None` if the workgroup's number is too high.
    #[inline(always)]
    pub(in crate::check) fn new(workgroup: u32, thread: u16) -> Option<Self> {
        (workgroup < IS_TICKET >> THREAD_BITS)
            .then(|| Self(workgroup << THREAD_BITS | u32::from(thread)))
    }

    /// The thread that is `lanes` further on in its wave.
    #[inline(always)]
    pub(super) fn plus(self, lanes: usize) -> Self {
        Self(self.0 + lanes as u32)
    }
}

/// For each word of a line, its last [`Author`] or a [`Ticket`].
#[derive(Debug, Default)]
#[repr(align(64))]
pub(super) struct Authors([AtomicU32; 32]);

impl Authors {
    #[inline(always)]
    pub(super) fn prefetch(&self, word: usize) {
        crate::memory::prefetch((&raw const self.0[word % 32]).cast());
    }

    /// Those of `count` words from `first` on, unless any is in the next line. It starts to fetch them.
    #[inline(always)]
    pub(super) fn of_words(&self, first: usize, count: usize) -> Option<Claimable<'_>> {
        self.prefetch(first);
        self.0.get(first..first + count).map(Claimable)
    }

    /// Takes the ticket out of `word`. Returns false if it has been claimed.
    #[inline(always)]
    fn withdraw(&self, word: usize) -> bool {
        let withdrawn = |value| (value & IS_TICKET != 0).then_some(0);
        self.0[word]
            .fetch_update(AcqRel, Acquire, withdrawn)
            .is_ok()
    }
}

/// The [`Authors`] of the words that one lane stores.
#[derive(Debug, Clone, Copy)]
pub(super) struct Claimable<'a>(&'a [AtomicU32]);

impl Claimable<'_> {
    /// Puts `author` in the place of `ticket`. Returns whether that was in all the words.
    #[inline(always)]
    pub(super) fn claim(self, ticket: Ticket, author: Author) -> bool {
        let claim = |word: &AtomicU32| word.compare_exchange(ticket.0, author.0, AcqRel, Relaxed);
        self.0.iter().all(|word| claim(word).is_ok())
    }
}

/// Ordinary stores of whole words, all by one instruction of one kernel. With their [`Authors`] they take four
/// bytes each, as their steps are not kept.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Crowd {
    /// A bit for each word that has an author.
    pub(super) words: u32,
    /// A bit for each word that was given a ticket, and has not been collected.
    pub(super) offered: u32,
    work: u32,
    pc: u32,
    chain: u8,
}

impl Crowd {
    /// Whether its work is other than that of `viewpoint`, and precedes it.
    #[inline(always)]
    pub(super) fn has_ended(&self, viewpoint: &Viewpoint<'_>) -> bool {
        self.work != viewpoint.work.number && viewpoint.follows_work(self.work, self.chain)
    }

    /// Whether its instruction makes `new`.
    #[inline(always)]
    pub(super) fn makes(&self, new: &Record) -> bool {
        self.work == new.work && self.pc == new.pc
    }

    /// The author of `new` if that can join, once any stores of other work are forgotten.
    #[inline(always)]
    pub(super) fn admit(&self, new: &Record) -> Option<Author> {
        let is_alike = self.words == 0 || self.work != new.work || self.pc == new.pc;
        let is_whole_words = || words_of(new.bytes) & words_of(!new.bytes) == 0;
        Author::new(new.workgroup, new.thread).filter(|_| {
            new.intent == Intent::Write && new.stride == 0 && is_alike && is_whole_words()
        })
    }

    #[inline(always)]
    pub(super) fn add(&mut self, authors: &Authors, new: &Record, author: Author) {
        if !self.makes(new) {
            *self = Self {
                work: new.work,
                pc: new.pc,
                chain: new.chain,
                ..Self::default()
            };
        }
        let words = words_of(new.bytes);
        self.words |= words;
        lanes_of(words).for_each(|word| authors.0[word].store(author.0, Relaxed));
    }

    /// Lets the holders of `ticket` claim those of `words` that have no author.
    #[inline(always)]
    pub(super) fn offer(&mut self, authors: &Authors, words: u32, ticket: Ticket) {
        self.offered = words & !self.words;
        lanes_of(self.offered).for_each(|word| authors.0[word].store(ticket.0, Release));
    }

    /// Ends the offer of `words`, and returns the bytes of those that were claimed.
    #[inline(always)]
    pub(super) fn collect(&mut self, authors: &Authors, words: u32) -> Bytes {
        let mut bytes = 0;
        for word in lanes_of(self.offered & words).filter(|&word| !authors.withdraw(word)) {
            self.words |= 1 << word;
            bytes |= 0xf << (4 * word);
        }
        self.offered &= !words;
        bytes
    }

    /// The stores that touch `bytes`, each as if it were made at `step`.
    pub(super) fn records(
        self,
        authors: &Authors,
        bytes: Bytes,
        step: u32,
    ) -> impl Iterator<Item = Record> {
        lanes_of(self.words & words_of(bytes)).map(move |word| {
            let author = authors.0[word].load(Relaxed);
            Record {
                bytes: span(4 * word as i64, 4),
                work: self.work,
                workgroup: author >> THREAD_BITS,
                thread: (author % (1 << THREAD_BITS)) as u16,
                pc: self.pc,
                step,
                chain: self.chain,
                intent: Intent::Write,
                ..Record::default()
            }
        })
    }
}
