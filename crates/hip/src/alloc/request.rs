//! What an allocation asks for, and which free memory it could use.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::budget::creeping_segment;
use super::heap::{Class, Free};
use super::past::{CaptureId, Holder, PoolId};
use crate::AllocationMode;
use crate::capture::Position;
use crate::order::{Access, Timeline};

/// What every buffer is aligned to.
pub(crate) const ALIGNMENT: usize = 256;

/// Sizes in a shared segment are multiples of this.
const GRANULE: usize = 2 * ALIGNMENT;
const LARGEST_SMALL: usize = 1 << 20;

/// The size of the range for `bytes`, which is at most `isize::MAX`.
#[inline]
pub(super) fn rounded(bytes: usize) -> usize {
    (bytes + GRANULE - 1) & !(GRANULE - 1)
}

/// Whom a buffer is for.
#[derive(Clone, Copy)]
pub(super) enum Client<'a> {
    /// Work on the request's stream.
    Stream,
    /// Work on any stream, with nothing to order it. The caller holds a stream's lock, so it cannot wait or poll.
    Anyone,
    /// Work that is being captured.
    Capture(&'a Branch),
}

/// A place in an open capture.
pub(super) struct Branch {
    pub(super) pool: PoolId,
    pub(super) capture: CaptureId,
    pub(super) position: Position,
    /// Whether the pool's largest buffer keeps being outdone by a little.
    pub(super) is_creeping: bool,
    /// Whether another capture of the pool has ended.
    pub(super) has_forerunner: bool,
}

impl Branch {
    pub(super) fn own(&self) -> Holder {
        Holder::Lane(self.capture, self.position.lane)
    }
}

/// How soon a request could use a free range.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Readiness {
    Now,
    /// Once other work has run, which the device would wait for.
    Queued,
    Never,
}

pub(super) struct Request<'a> {
    pub(super) timeline: &'a Arc<Timeline>,
    pub(super) client: Client<'a>,
    pub(super) mode: AllocationMode,
    pub(super) class: Class,
    /// After rounding.
    pub(super) bytes: usize,
}

impl<'a> Request<'a> {
    #[inline]
    pub(super) fn new(
        timeline: &'a Arc<Timeline>,
        client: Client<'a>,
        mode: AllocationMode,
        bytes: usize,
    ) -> Self {
        let class = match (mode, client) {
            (AllocationMode::Uncached | AllocationMode::DriverPool, _) => Class::Exact,
            _ if bytes <= LARGEST_SMALL => Class::Small,
            // Mapping pages may wait.
            (AllocationMode::Cached, _) | (_, Client::Anyone) => Class::Large,
            (AllocationMode::Virtual, _) => Class::Paged,
        };
        let is_exact = class == Class::Exact;
        let bytes = if is_exact { bytes } else { rounded(bytes) };
        Self {
            timeline,
            client,
            mode,
            class,
            bytes,
        }
    }

    pub(super) fn may_wait(&self) -> bool {
        !matches!(self.client, Client::Anyone)
    }

    pub(super) fn branch(&self) -> Option<&'a Branch> {
        match self.client {
            Client::Capture(branch) => Some(branch),
            _ => None,
        }
    }

    /// The least segment that is worth adding to a pool whose graphs keep growing. The cache is apt to have just
    /// what a warm-up needed, which each graph would keep and the next would outgrow.
    #[inline]
    pub(super) fn lasting_segment(&self) -> Option<usize> {
        let is_growing = |branch: &Branch| branch.is_creeping && branch.has_forerunner;
        (self.branch().is_some_and(is_growing) && self.class == Class::Large)
            .then(|| creeping_segment(self.bytes))
    }

    /// The sizes of the single ranges that would do.
    #[inline]
    pub(super) fn sizes(&self) -> RangeInclusive<usize> {
        match self.class {
            Class::Exact => self.bytes..=self.bytes,
            _ => self.bytes..=usize::MAX,
        }
    }

    /// The holders whose ranges it can use at once, in the order in which it prefers them.
    #[inline]
    pub(super) fn holders(&self) -> impl Iterator<Item = Holder> {
        let graphs = (self.branch()).map(|branch| [branch.own(), Holder::Pool(branch.pool)]);
        let stream = self.may_wait().then_some(Holder::Stream(self.timeline.id));
        let graphs = graphs.into_iter().flatten();
        let cache = stream.into_iter().chain([Holder::Nobody]);
        let takes_any = self.lasting_segment().is_none();
        graphs.chain(cache.filter(move |_| takes_any))
    }

    /// The holders whose ranges it can use once streams have finished with them.
    pub(super) fn other_streams(&self) -> impl Iterator<Item = RangeInclusive<Holder>> {
        let own = self.timeline.id;
        let below = (own.checked_sub(1)).map(|id| Holder::Stream(0)..=Holder::Stream(id));
        let above = Holder::Stream(own + u64::from(self.may_wait()))..=Holder::Streams;
        below.into_iter().chain([above])
    }

    /// Every holder whose ranges it might use, sooner or later.
    pub(super) fn possible_holders(&self) -> impl Iterator<Item = RangeInclusive<Holder>> {
        let graphs = self.branch().map(|&Branch { pool, capture, .. }| {
            [
                Holder::Pool(pool)..=Holder::Pool(pool),
                Holder::Lane(capture, 0)..=Holder::Lane(capture, usize::MAX),
                Holder::Lanes(capture)..=Holder::Lanes(capture),
            ]
        });
        let cache = Holder::Nobody..=Holder::Streams;
        graphs.into_iter().flatten().chain([cache])
    }

    /// It never queues behind work that may stall, as whatever that waits for may be waiting for it.
    pub(super) fn readiness(&self, free: &Free) -> Readiness {
        let branch = self.branch();
        let is_allowed = match free.holder {
            Holder::Nobody | Holder::Stream(_) | Holder::Streams => true,
            Holder::Pool(pool) => branch.is_some_and(|branch| branch.pool == pool),
            Holder::Lane(capture, _) | Holder::Lanes(capture) => {
                branch.is_some_and(|branch| branch.capture == capture)
            }
            Holder::Unmapped => false,
        };
        if !is_allowed {
            return Readiness::Never;
        }
        let behind = |may_stall: bool| match may_stall || !self.may_wait() {
            true => Readiness::Never,
            false => Readiness::Queued,
        };
        let is_own = |timeline| self.may_wait() && timeline == self.timeline;
        let streams = (free.past.work.conflicts(Access::Write))
            .filter(|&(timeline, number)| !is_own(timeline) && !timeline.has_finished(number))
            .map(|(timeline, _)| behind(timeline.may_stall()));
        let lanes = branch
            .filter(|branch| !branch.position.follows(&free.past.lanes))
            .map(|branch| behind(branch.position.may_stall));
        streams.chain(lanes).max().unwrap_or(Readiness::Now)
    }
}
