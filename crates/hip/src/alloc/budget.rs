//! How much memory the allocator may hold, and in what pieces.
//!
//! It cannot move a buffer, so one survivor keeps its whole segment from going back, and no policy holds a
//! bound against every program. These numbers hold it on the traces of the memory benchmark, with few calls
//! to the driver.

use super::heap::{Class, Segment};

const MIB: usize = 1 << 20;

/// The driver maps memory in pages of this size, so a segment is a multiple of it.
const PAGE: usize = 2 * MIB;

/// What may be held beyond the share of the peak, unless the user has chosen otherwise.
pub(super) const DEFAULT_ALLOWANCE: usize = 32 * MIB;

/// A segment is made for up to this many buffers like the one that needs it.
const BUFFERS_IN_A_SEGMENT: usize = 16;
/// Room for others is added until a segment has an eighth of the peak, within these limits.
const SHARED_SEGMENT: (usize, usize) = (8 * MIB, 1024 * MIB);
/// The least that a capture takes while its buffers creep up in size.
const CREEPING_SEGMENT: usize = 32 * MIB;

#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// The most that has been in live buffers since the last trim, counting the one being allocated.
    pub(super) peak: usize,
    pub(super) allowance: usize,
    /// What the user's limit leaves.
    pub(super) limit: usize,
}

impl Budget {
    /// The most that is promised. Past it, a buffer goes even in a segment that does not [suit](Self::suits) it.
    pub(super) fn bound(self) -> usize {
        self.above_peak(self.peak / 2, self.allowance)
    }

    /// The most to hold by choice. Here a stream queues behind another rather than take more. It is a little
    /// under the promised half again, which leaves room for a buffer that fits nowhere.
    pub(super) fn ceiling(self) -> usize {
        self.above_peak(self.peak / 16 * 7, self.allowance)
    }

    /// What growth stays within by giving idle memory back. The rest is for holes that cannot go back.
    pub(super) fn target(self, class: Class) -> usize {
        // Holes between pages can.
        let share = if class == Class::Paged { 10 } else { 4 };
        self.above_peak(self.peak / share, self.allowance / 2)
    }

    fn above_peak(self, share: usize, allowance: usize) -> usize {
        let total = self.peak.saturating_add(share).saturating_add(allowance);
        total.min(self.limit)
    }

    /// Whether a buffer of `bytes` should have a place in `segment`. If a small buffer outlived the large
    /// ones in a segment that is much of the budget, the next large one would need a second such segment.
    #[inline]
    pub(super) fn suits(self, segment: &Segment, bytes: usize) -> bool {
        segment.class != Class::Large
            || segment.bytes <= self.peak / 6 + DEFAULT_ALLOWANCE / 2
            || segment.largest_tenant / 9 * 5 <= bytes
    }

    /// The size of a segment for a buffer of `bytes` and others like it.
    pub(super) fn shared_segment(self, bytes: usize) -> usize {
        let share = (self.peak / 8).clamp(SHARED_SEGMENT.0, SHARED_SEGMENT.1);
        share.min(bytes.saturating_mul(BUFFERS_IN_A_SEGMENT))
    }
}

/// The least segment that is worth asking the driver for.
pub(super) fn whole_pages(bytes: usize) -> usize {
    bytes.next_multiple_of(PAGE)
}

/// As many whole pages as `bytes` holds.
pub(super) fn pages_within(bytes: usize) -> usize {
    bytes - bytes % PAGE
}

/// The size of a segment for a buffer that has outgrown others, and may grow again.
pub(super) fn with_room_to_grow(bytes: usize) -> usize {
    bytes.saturating_add(bytes / 4)
}

/// The size of a segment for a capture whose buffers keep growing. A graph's memory cannot be exchanged for a
/// larger piece, so it doubles.
pub(super) fn creeping_segment(bytes: usize) -> usize {
    let doubled = bytes.checked_next_power_of_two().unwrap_or(bytes);
    doubled.max(CREEPING_SEGMENT)
}

/// Notices when a pool's largest buffer is outdone by a little, again and again.
#[derive(Default)]
pub(super) struct Creep {
    largest: usize,
    small_steps: u32,
}

impl Creep {
    /// Counts a buffer of `bytes`, and returns whether it is part of such growth.
    pub(super) fn observe(&mut self, bytes: usize) -> bool {
        if bytes > self.largest {
            let is_small_step = bytes - self.largest <= self.largest / 2;
            self.small_steps = if is_small_step {
                self.small_steps + 1
            } else {
                0
            };
            self.largest = bytes;
        }
        self.small_steps >= 3 && bytes > self.largest / 2
    }
}
