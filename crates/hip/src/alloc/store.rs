//! All that a device's allocator knows, under one lock.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::budget::{Budget, DEFAULT_ALLOWANCE};
use super::heap::{Heap, RangeId, SegmentId, Source};
use super::past::{Holder, Past};
use super::request::{Request, rounded};
use super::stats::MemoryStats;
use crate::device::{Context, DeviceMemory};
use crate::order::Resource;
use crate::{AllocationMode, DeviceAddress};

/// How many dropped blocks are kept whole, in case their size is asked for next.
const RECENT: usize = 16;

/// A range that is taken, and what its next owner must come after.
pub(super) struct Block {
    pub(super) memory: DeviceMemory,
    pub(super) past: Past,
}

/// A dropped buffer that only its own stream has work on. It keeps its resource, which saves making another.
struct Recent {
    /// Its size and its timeline.
    key: (usize, u64),
    resource: Arc<Resource>,
}

#[derive(Default)]
pub(super) struct Store {
    pub(super) mode: AllocationMode,
    pub(super) limit: Option<usize>,
    pub(super) allowance: Option<usize>,
    pub(super) heap: Heap,
    /// Oldest first. To the heap they are still taken.
    recent: Vec<Recent>,
    /// Blocks of the driver's pool. `Drop` cannot queue their release, so the next allocation does.
    pub(super) for_pool: Vec<Block>,
    pub(super) pool_was_used: bool,
    /// What [`leak`](crate::HipSlice::leak) has left, for `from_raw` to find again.
    pub(super) leaked: HashMap<DeviceAddress, DeviceMemory>,
    /// The pages that are being mapped or unmapped. To the heap they are taken.
    pub(super) in_transit: HashSet<DeviceAddress>,
    /// The count of frees at which an allocation last stopped waiting for the next.
    pub(super) gave_up_at: Option<u64>,
    /// The number of free ranges at which it is next worth trying to merge them.
    pub(super) tidy_above: usize,
    pub(super) counts: Counts,
}

#[derive(Default)]
pub(super) struct Counts {
    /// The bytes in buffers.
    pub(super) live: usize,
    pub(super) buffers: usize,
    /// The bytes taken from the driver for something other than the heap.
    pub(super) charged: usize,
    pub(super) reserved: usize,
    /// The part of `reserved` that is on its way back to the driver.
    pub(super) leaving: usize,
    /// The most that `live` has been since the last trim.
    pub(super) peak_live: usize,
    pub(super) peak_allocated: usize,
    pub(super) peak_reserved: usize,
    pub(super) cache_hits: u64,
    pub(super) driver_allocations: u64,
    pub(super) driver_frees: u64,
}

impl Store {
    /// The newest buffer for `bytes` that timeline `home` has just dropped.
    #[inline]
    pub(super) fn take_recent(&mut self, bytes: usize, home: u64) -> Option<Arc<Resource>> {
        let key = (rounded(bytes), home);
        let recent = match self.recent.pop_if(|newest| newest.key == key) {
            Some(newest) => newest,
            None => {
                let index = self.recent.iter().rposition(|recent| recent.key == key)?;
                self.recent.remove(index)
            }
        };
        self.counts.cache_hits += 1;
        self.count_buffer(key.0);
        Some(recent.resource)
    }

    /// Takes the request's bytes from the free run that starts with `id`.
    #[inline]
    pub(super) fn take(&mut self, id: RangeId, request: &Request<'_>) -> Block {
        let past = self.heap.take(id, request.bytes);
        let memory = self.hand_out(id, request.timeline.id);
        Block { memory, past }
    }

    /// Counts a range that has been taken as a buffer of timeline `home`.
    #[inline]
    pub(super) fn hand_out(&mut self, id: RangeId, home: u64) -> DeviceMemory {
        let (range, segment) = (self.heap.range(id), self.heap.segment_of(id));
        let memory = DeviceMemory {
            address: range.address,
            bytes: range.bytes,
            mode: segment.mode(),
            is_shareable: match &segment.source {
                Source::Malloc => true,
                // HIP 7.2 maps pool memory for its own device alone, whatever access it is told to give.
                Source::DriverPool => false,
                Source::Pages(reservation) => reservation.is_shareable(),
            },
            home,
            range: id.0,
        };
        self.count_buffer(memory.bytes);
        memory
    }

    #[inline]
    fn count_buffer(&mut self, bytes: usize) {
        self.counts.buffers += 1;
        self.counts.live += bytes;
        self.counts.peak_live = self.counts.peak_live.max(self.counts.live);
        self.note_peak();
    }

    #[inline]
    pub(super) fn note_peak(&mut self) {
        self.counts.peak_allocated = self.counts.peak_allocated.max(self.allocated());
    }

    pub(super) fn count_reserved(&mut self, bytes: usize) {
        self.counts.reserved += bytes;
        self.counts.peak_reserved = self.counts.peak_reserved.max(self.counts.reserved);
    }

    #[inline]
    pub(super) fn uncount_buffer(&mut self, bytes: usize) {
        self.counts.buffers -= 1;
        self.counts.live -= bytes;
    }

    /// Keeps the only reference to a dropped buffer, which is `memory`. If its mode is not cached, it is returned.
    #[inline]
    pub(super) fn keep_recent(
        &mut self,
        memory: &DeviceMemory,
        resource: Arc<Resource>,
    ) -> Option<Arc<Resource>> {
        if !self.caches(memory.mode) {
            return Some(resource);
        }
        self.uncount_buffer(memory.bytes);
        if self.recent.len() == RECENT {
            self.merge_recent(RECENT / 2);
        }
        let key = (memory.bytes, memory.home);
        self.recent.push(Recent { key, resource });
        None
    }

    /// Takes back the memory of a dropped buffer. It does not call HIP.
    pub(super) fn put(&mut self, context: Context, memory: DeviceMemory, past: Past) {
        self.uncount_buffer(memory.bytes);
        if (memory.mode, self.mode) == (AllocationMode::DriverPool, AllocationMode::DriverPool) {
            return self.for_pool.push(Block { memory, past });
        }
        let id = RangeId(memory.range);
        let segment = self.heap.range(id).segment;
        self.heap.give_back(id, past.holder(memory.home), past);
        self.release_unless_cached(context, segment);
    }

    /// Gives a segment back if it is idle and the mode has no use for it.
    pub(super) fn release_unless_cached(&mut self, context: Context, segment: SegmentId) {
        if !self.caches(self.heap.segment(segment).mode()) && self.heap.is_idle(segment) {
            self.release_segment(context, segment);
        }
    }

    /// Whether memory that was allocated in `mode` is kept for reuse.
    #[inline]
    fn caches(&self, mode: AllocationMode) -> bool {
        use AllocationMode::{Cached, Virtual};
        matches!(
            (mode, self.mode),
            (Cached, Cached | Virtual) | (Virtual, Virtual)
        )
    }

    /// Frees all the recent blocks in the heap, so that it shows everything that could be used.
    #[inline]
    pub(super) fn merge_all_recent(&mut self) {
        if !self.recent.is_empty() {
            self.merge_recent(self.recent.len());
        }
    }

    #[inline(never)]
    fn merge_recent(&mut self, count: usize) {
        let dropped = self.recent.drain(..count);
        for (memory, work) in dropped.filter_map(|recent| Resource::into_memory(recent.resource)) {
            let holder = Holder::Stream(memory.home);
            (self.heap).give_back(RangeId(memory.range), holder, Past::of(work));
        }
    }

    #[inline]
    fn allocated(&self) -> usize {
        self.counts.live + self.counts.charged + self.heap.graph_bytes()
    }

    /// The budget, if a buffer of `bytes` is allocated now.
    #[inline]
    pub(super) fn budget(&self, bytes: usize) -> Budget {
        Budget {
            peak: (self.counts.peak_live).max(self.counts.live.saturating_add(bytes)),
            allowance: self.allowance.unwrap_or(DEFAULT_ALLOWANCE),
            limit: usize::MAX,
        }
    }

    /// The budget for `request`, and how much of it is spent. What other pools' graphs keep, and what is not in
    /// the heap, counts only against the limit.
    pub(super) fn spending(&self, request: &Request<'_>) -> (Budget, usize) {
        let holders = request.possible_holders();
        let own_graphs: usize = (holders.filter(|holders| holders.start().is_graph()))
            .flat_map(|holders| self.heap.held_by(request.class, holders))
            .map(|(id, _)| self.heap.range(id).bytes)
            .sum();
        let apart = self.counts.charged + self.heap.graph_bytes() - own_graphs;
        let budget = Budget {
            limit: self.limit.unwrap_or(usize::MAX).saturating_sub(apart),
            ..self.budget(request.bytes)
        };
        (budget, self.counts.reserved - self.counts.leaving - apart)
    }

    /// A stream that has outlasted our patience gets no more until it has let something go.
    pub(super) fn may_await_frees(&self, request: &Request<'_>) -> bool {
        request.may_wait() && self.gave_up_at != Some(self.counts.driver_frees)
    }

    /// Whether the range at `address`, which the heap has as taken, is on its way from or to the driver.
    pub(super) fn is_in_transit(&self, address: DeviceAddress) -> bool {
        let is_there = |block: &Block| block.memory.address == address;
        self.in_transit.contains(&address) || self.for_pool.iter().any(is_there)
    }

    pub(super) fn stats(&self) -> MemoryStats {
        MemoryStats {
            allocated_bytes: self.allocated(),
            peak_allocated_bytes: self.counts.peak_allocated,
            graph_bytes: self.heap.graph_bytes(),
            reserved_bytes: self.counts.reserved,
            peak_reserved_bytes: self.counts.peak_reserved,
            live_allocations: self.counts.buffers,
            cache_hits: self.counts.cache_hits,
            driver_allocations: self.counts.driver_allocations,
            driver_frees: self.counts.driver_frees,
        }
    }

    pub(super) fn reset_peaks(&mut self) {
        self.counts.peak_allocated = self.allocated();
        self.counts.peak_reserved = self.counts.reserved;
    }
}
