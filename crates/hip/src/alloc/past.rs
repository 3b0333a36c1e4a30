//! What may still be using a free range, and who can therefore have it without waiting.

use crate::order::{Access, Accesses, History};

/// Names a [`GraphPool`](super::GraphPool).
pub(super) type PoolId = u64;
/// Names one capture, and afterwards its graph.
pub(super) type CaptureId = u64;

/// The uses of a range that its next owner must come after.
#[derive(Default)]
pub(super) struct Past {
    /// Work that was queued on streams.
    pub(super) work: History,
    /// Work that was recorded in the open capture which holds the range, by lane.
    pub(super) lanes: Accesses<usize>,
}

impl Past {
    pub(super) fn of(work: History) -> Self {
        let lanes = Accesses::default();
        Self { work, lanes }
    }

    /// Adds the uses of `other`. Each counts as a write, so that even a read of the new buffer comes after it.
    pub(super) fn absorb(&mut self, other: &Self) {
        for (timeline, number) in other.work.conflicts(Access::Write) {
            if !timeline.has_finished(number) {
                self.work.add(timeline, number, Access::Write);
            }
        }
        for (lane, number) in other.lanes.conflicts(Access::Write) {
            self.lanes.add(lane, number, Access::Write);
        }
    }

    /// The holder of a range with this past, which was last allocated on timeline `home`.
    pub(super) fn holder(&self, home: u64) -> Holder {
        match is_ready_for(&self.work, Some(home)) {
            true => Holder::Stream(home),
            false => Holder::Streams,
        }
    }
}

/// Whether timeline `id`, or for `None` anyone, could write after `work` without waiting for a stream.
#[inline]
pub(super) fn is_ready_for(work: &History, id: Option<u64>) -> bool {
    let mut uses = work.conflicts(Access::Write);
    uses.all(|(timeline, number)| Some(timeline.id) == id || timeline.has_finished(number))
}

/// Who can use a free range at once. Free ranges are indexed by it, so a search meets no others.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Holder {
    /// Anyone: no work is using it.
    Nobody,
    /// The stream with this timeline.
    Stream(u64),
    /// Perhaps no one yet, as it has crossed streams.
    Streams,
    /// The captures of this pool, whose graphs use it whenever they run.
    Pool(PoolId),
    /// This lane of an open capture.
    Lane(CaptureId, usize),
    /// Perhaps no lane yet, as it has crossed the lanes of an open capture.
    Lanes(CaptureId),
    /// No one, as these are addresses with no memory.
    Unmapped,
}

impl Holder {
    /// Whether neighbours with this holder become one range. The buffers of a pipeline do not, since the
    /// next one would then wait for the newest of them, and not for the oldest.
    pub(super) fn merges(self) -> bool {
        !matches!(self, Self::Streams | Self::Lanes(_))
    }

    /// Whether a graph uses the range, though no buffer is there.
    pub(super) fn is_graph(self) -> bool {
        matches!(self, Self::Pool(_) | Self::Lane(..) | Self::Lanes(_))
    }

    /// Whether the range is memory that could go back to the driver.
    pub(super) fn is_cache(self) -> bool {
        matches!(self, Self::Nobody | Self::Stream(_) | Self::Streams)
    }
}
