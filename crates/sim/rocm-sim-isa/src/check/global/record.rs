//! A past access to a line, and whether it precedes a present one.

use std::sync::atomic::Ordering::Relaxed;

use super::{Bytes, Ticket};
use crate::check::state::{Progress, Published};
use crate::check::{Intent, Party, Work};

/// Accesses of consecutive lanes of one instruction, a constant distance apart. One with no bytes is vacant.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C, packed(8))]
pub(in crate::check) struct Record {
    pub(in crate::check) bytes: Bytes,
    pub(in crate::check) work: u32,
    pub(in crate::check) workgroup: u32,
    pub(in crate::check) pc: u32,
    pub(in crate::check) step: u32,
    /// That of the first lane.
    pub(in crate::check) thread: u16,
    pub(in crate::check) chain: u8,
    pub(in crate::check) intent: Intent,
    /// Where the first lane's access starts, which may be in the line before.
    pub(in crate::check) first: i8,
    /// Bytes from one lane's access to the next.
    pub(in crate::check) stride: i8,
    /// Bytes in each lane's access.
    pub(in crate::check) size: u8,
}

const _: () = assert!(
    size_of::<Record>() == 40,
    "the bound on a shadow's size counts on this"
);

impl Record {
    /// Who accessed `byte`, and how.
    pub(in crate::check) fn author(&self, byte: u32) -> (Party, Intent) {
        let start = |lane: u16| i32::from(self.first) + i32::from(self.stride) * i32::from(lane);
        let covers =
            |&lane: &u16| (0..self.size.into()).contains(&(byte.cast_signed() - start(lane)));
        let party = Party {
            work: self.work,
            workgroup: self.workgroup,
            thread: self.thread + (0..32).find(covers).unwrap_or(0),
            pc: self.pc,
        };
        (party, self.intent)
    }
}

/// What a wave knows to precede it, by the rules in [`state`](crate::check::state).
pub(in crate::check) struct Viewpoint<'a> {
    pub(in crate::check) work: &'a Work<'a>,
    pub(in crate::check) published: &'a Published,
    pub(in crate::check) progress: Progress,
    /// The wave's threads.
    pub(in crate::check) threads: std::ops::Range<u16>,
    /// The steps of the workgroup's other waves up to this one precede it.
    pub(in crate::check) follows: u32,
    /// That of its instruction, if this scatters stores.
    pub(in crate::check) ticket: Option<Ticket>,
}

impl Viewpoint<'_> {
    /// A record of the wave's present instruction, with no bytes yet.
    #[inline(always)]
    pub(in crate::check) fn record(&self, pc: u32, intent: Intent) -> Record {
        Record {
            work: self.work.number,
            chain: self.work.chain,
            workgroup: self.progress.workgroup,
            step: self.progress.step,
            pc,
            intent,
            ..Record::default()
        }
    }

    #[inline(always)]
    pub(super) fn follows(&self, past: &Record) -> bool {
        let Self { work, progress, .. } = self;
        if past.work != work.number {
            self.follows_work(past.work, past.chain)
        } else if past.workgroup == progress.workgroup {
            self.threads.contains(&{ past.thread })
                || past.step <= self.follows
                || !work.checks.races
        } else {
            progress.has_read_flag && self.published.includes(past.workgroup, past.step)
                || !work.checks.races
        }
    }

    /// Whether `past` is of other work, which precedes this.
    #[inline(always)]
    pub(super) fn has_outlived(&self, past: &Record) -> bool {
        past.work != self.work.number && self.follows_work(past.work, past.chain)
    }

    /// Whether other work precedes this.
    #[inline(always)]
    pub(super) fn follows_work(&self, number: u32, chain: u8) -> bool {
        let Self { work, .. } = self;
        let last = work.after.get(usize::from(chain));
        last.is_some_and(|&last| number <= last)
            || !work.checks.streams
            || work.has_synchronised.load(Relaxed)
    }

    /// The wave has read a flag that `past` set.
    pub(in crate::check) fn synchronise_with(&self, past: &Record) {
        if past.work == self.work.number {
            self.published.publish(past.workgroup, past.step);
        } else if !self.follows(past) {
            self.work.has_synchronised.store(true, Relaxed);
        }
    }
}
