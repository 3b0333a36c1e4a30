//! A copy of the heap's layout, for a user to look at.

use std::fmt;

use super::heap::Range;
use super::past::Holder;
use super::stats::MemoryStats;
use crate::error::Bytes;
use crate::order::Access;
use crate::thread::lock;
use crate::{AllocationMode, DeviceAddress, HipContext};

/// Where a device's buffers lie, and what is free between them.
///
/// It prints as a line of text for each segment, and [`to_svg`](Self::to_svg) draws it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemorySnapshot {
    /// The device's ordinal.
    pub device: usize,
    /// The totals at the same moment. They also count memory that is on its way back to the driver, and
    /// growable buffers, which are in no segment.
    pub stats: MemoryStats,
    /// The largest comes first.
    pub segments: Vec<MemorySegment>,
}

/// A stretch of memory from the driver. With virtual memory, it is a run of mapped pages.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemorySegment {
    /// Where it starts.
    pub address: DeviceAddress,
    /// Its size.
    pub bytes: usize,
    /// How it was allocated.
    pub mode: AllocationMode,
    /// Its parts, which cover it, in order.
    pub ranges: Vec<MemoryRange>,
}

/// A part of a segment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryRange {
    /// Where it starts. For a buffer, that is its [`address`](crate::HipSlice::address).
    pub address: DeviceAddress,
    /// Its size.
    pub bytes: usize,
    /// What is there.
    pub state: RangeState,
}

/// What a range of memory is used for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RangeState {
    /// A buffer.
    Live,
    /// No buffer, but a graph uses it when it runs.
    Graph,
    /// Free. The work on its last buffer is not yet known to have finished, so the next one's will follow it.
    Busy,
    /// Free.
    Free,
}

impl RangeState {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Graph => "kept by a graph",
            Self::Busy => "free, with work queued",
            Self::Free => "free",
        }
    }

    fn symbol(self) -> char {
        match self {
            Self::Live => '#',
            Self::Graph => 'g',
            Self::Busy => '~',
            Self::Free => '.',
        }
    }

    pub(super) const ALL: [Self; 4] = [Self::Live, Self::Graph, Self::Busy, Self::Free];

    /// `None` if the range has no memory.
    fn of(range: &Range) -> Option<Self> {
        let Some(free) = &range.free else {
            return Some(Self::Live);
        };
        let mut work = free.past.work.conflicts(Access::Write);
        match free.holder {
            Holder::Unmapped => None,
            holder if holder.is_graph() => Some(Self::Graph),
            _ if work.any(|(timeline, number)| !timeline.has_finished(number)) => Some(Self::Busy),
            _ => Some(Self::Free),
        }
    }
}

impl HipContext {
    /// The layout of the allocator's memory now. It does not call HIP.
    ///
    /// ```standalone_crate
    /// # let ctx = hip::HipContext::new(0)?;
    /// let buffer = ctx.new_stream()?.alloc_zeros::<u8>(1 << 20)?;
    /// let snapshot = ctx.memory_snapshot();
    /// assert_eq!(snapshot.segments[0].ranges[0].address, buffer.address());
    /// println!("{snapshot}");
    /// std::fs::write(std::env::temp_dir().join("memory.svg"), snapshot.to_svg())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn memory_snapshot(&self) -> MemorySnapshot {
        let mut store = lock(&self.allocator().store);
        store.merge_all_recent();
        let mut segments = Vec::new();
        for (id, segment) in store.heap.segments() {
            let describe = |range: &Range| {
                let (address, bytes) = (range.address, range.bytes);
                let state = RangeState::of(range).filter(|_| !store.is_in_transit(address))?;
                Some(MemoryRange {
                    address,
                    bytes,
                    state,
                })
            };
            let ranges = Vec::from_iter(store.heap.ranges_of(id).filter_map(describe));
            let are_neighbours = |one: &MemoryRange, next: &MemoryRange| {
                one.address.byte_add(one.bytes) == next.address
            };
            segments.extend(ranges.chunk_by(are_neighbours).map(|ranges| MemorySegment {
                address: ranges[0].address,
                bytes: ranges.iter().map(|range| range.bytes).sum(),
                mode: segment.mode(),
                ranges: ranges.to_vec(),
            }));
        }
        let stats = store.stats();
        drop(store);
        segments.sort_by_key(|segment| (std::cmp::Reverse(segment.bytes), segment.address));
        MemorySnapshot {
            device: self.ordinal(),
            stats,
            segments,
        }
    }
}

impl MemorySnapshot {
    /// The size of all the ranges in `state`.
    pub fn bytes_in(&self, state: RangeState) -> usize {
        let ranges = self.segments.iter().flat_map(|segment| &segment.ranges);
        let matching = ranges.filter(|range| range.state == state);
        matching.map(|range| range.bytes).sum()
    }

    pub(super) fn headline(&self) -> String {
        format!(
            "device {}: {} allocated, {} reserved",
            self.device,
            Bytes(self.stats.allocated_bytes),
            Bytes(self.stats.reserved_bytes)
        )
    }
}

impl fmt::Display for MemorySnapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const COLUMNS: usize = 64;
        write!(f, "{}", self.headline())?;
        for state in RangeState::ALL {
            let bytes = Bytes(self.bytes_in(state));
            write!(f, "\n  {} {bytes} {}", state.symbol(), state.name())?;
        }
        for segment in &self.segments {
            // A column shows the most important state in it, so that a small buffer is not lost.
            let mut columns = [RangeState::Free; COLUMNS];
            let width = segment.bytes.div_ceil(COLUMNS).max(1);
            for state in RangeState::ALL.into_iter().rev() {
                for range in segment.ranges.iter().filter(|range| range.state == state) {
                    let start = range.address.get() - segment.address.get();
                    columns[start / width..(start + range.bytes).div_ceil(width)].fill(state);
                }
            }
            let columns = &columns[..segment.bytes.div_ceil(width)];
            let bar = String::from_iter(columns.iter().map(|state| state.symbol()));
            let size = Bytes(segment.bytes).to_string();
            write!(f, "\n{:?} {size:>10} {bar}", segment.address)?;
        }
        Ok(())
    }
}
