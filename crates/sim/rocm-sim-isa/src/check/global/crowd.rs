//! The stores to a line that has no room for their records, as when a kernel scatters.

use super::{Bytes, Record, Viewpoint, span, words_of};
use crate::check::Intent;
use crate::wave::lanes_of;

const THREAD_BITS: u32 = 10;

/// For each word of a line, its last author's workgroup above the thread.
pub(super) type Authors = [u32; 32];

/// Ordinary stores of whole words, all by one instruction of one kernel. With their [`Authors`] they take four
/// bytes each, as their steps are not kept.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Crowd {
    /// A bit for each word that has an author.
    pub(super) words: u32,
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

    /// Whether `new` can join, once any stores of other work are forgotten.
    #[inline(always)]
    pub(super) fn admits(&self, new: &Record) -> bool {
        let is_whole_words = new.size.is_multiple_of(4) && new.first % 4 == 0 && new.stride == 0;
        let has_room = new.workgroup >> (32 - THREAD_BITS) == 0;
        let is_alike = self.words == 0 || self.work != new.work || self.pc == new.pc;
        new.intent == Intent::Write && is_whole_words && has_room && is_alike
    }

    #[inline(always)]
    pub(super) fn add(&mut self, authors: &mut Authors, new: &Record) {
        let kept = if self.work == new.work { self.words } else { 0 };
        let words = words_of(new.bytes);
        *self = Self {
            words: kept | words,
            work: new.work,
            pc: new.pc,
            chain: new.chain,
        };
        lanes_of(words)
            .for_each(|word| authors[word] = new.workgroup << THREAD_BITS | u32::from(new.thread));
    }

    /// The stores that touch `bytes`, each as if it were made at `step`.
    pub(super) fn records(
        self,
        authors: &Authors,
        bytes: Bytes,
        step: u32,
    ) -> impl Iterator<Item = Record> {
        lanes_of(self.words & words_of(bytes)).map(move |word| Record {
            bytes: span(4 * word as i64, 4),
            work: self.work,
            workgroup: authors[word] >> THREAD_BITS,
            thread: (authors[word] % (1 << THREAD_BITS)) as u16,
            pc: self.pc,
            step,
            chain: self.chain,
            intent: Intent::Write,
            ..Record::default()
        })
    }
}
