//! Memory that leaves the allocator's care, or comes into it.

use std::sync::Arc;

use super::allocator::{Allocation, Allocator};
use super::budget::{whole_pages, with_room_to_grow};
use super::heap::{Class, Free, RangeId, Source};
use super::past::{Holder, is_ready_for};
use super::request::{Client, Request};
use super::store::{Block, Store};
use crate::device::DeviceMemory;
use crate::order::{History, Resource, Timeline};
use crate::thread::{is_forked, lock, mid_call};
use crate::{AllocationMode, DeviceAddress, Result};

impl Allocator {
    /// Keeps the memory of `resource` taken for good, unless it is [adopted](Self::adopt) again.
    pub(crate) fn leak(&self, resource: &Resource) {
        resource.disown();
        // The child of a `fork` may have inherited the lock held.
        let Some(&memory) = resource.device_memory().filter(|_| !is_forked()) else {
            return;
        };
        let mut store = lock(&self.store);
        // A segment of its own need not be remembered.
        if store.heap.segment_of(RangeId(memory.range)).class == Class::Exact {
            store.forget_segment(&memory);
        } else {
            store.leaked.insert(memory.address, memory);
        }
    }

    /// Forgets the segment of `resource`, if `hipFree` could be given its address and would free little else.
    /// Returns whether it did. Work on `timeline` then comes after every use of the rest.
    pub(crate) fn give_away(&self, resource: &Resource, timeline: &Timeline) -> bool {
        let Some(memory) = resource.device_memory() else {
            return false;
        };
        let mut store = lock(&self.store);
        store.merge_all_recent();
        let id = store.heap.range(RangeId(memory.range)).segment;
        let segment = store.heap.segment(id);
        let most = match segment.class {
            Class::Large => whole_pages(with_room_to_grow(memory.bytes)),
            Class::Small | Class::Exact => memory.bytes,
            Class::Paged => 0,
        };
        let is_unused = |free: &Free| {
            free.holder.is_cache() && is_ready_for(&free.past.work, Some(timeline.id))
        };
        let is_whole = segment.address == memory.address
            && segment.bytes <= most
            && (store.heap.ranges_of(id).skip(1))
                .all(|range| range.free.as_ref().is_some_and(is_unused));
        if is_whole {
            resource.disown();
            store.forget_segment(memory);
        }
        is_whole
    }

    /// Allocates `bytes`, which is not zero, with a `hipMalloc` of their own.
    pub(crate) fn allocate_whole(
        &'static self,
        timeline: &Arc<Timeline>,
        bytes: usize,
    ) -> Result<Allocation> {
        let request = Request::new(timeline, Client::Stream, AllocationMode::Uncached, bytes);
        let Block { memory, past } = mid_call(|| self.grow(&request))
            .map_err(|error| self.explain(timeline.context, error.requesting(bytes)))?;
        Ok(self.own(timeline.context, memory, past.work))
    }

    /// Takes over memory that was leaked, or that someone else got from `hipMalloc`.
    pub(crate) fn adopt(
        &'static self,
        timeline: &Timeline,
        address: DeviceAddress,
        bytes: usize,
    ) -> Arc<Resource> {
        let mut store = lock(&self.store);
        let memory = store.leaked.remove(&address).unwrap_or_else(|| {
            let heap = &mut store.heap;
            let id = heap.add_segment(
                (address, bytes),
                Class::Exact,
                Source::Malloc,
                Holder::Nobody,
            );
            heap.take(id, bytes);
            store.count_reserved(bytes);
            store.hand_out(id, timeline.id)
        });
        drop(store);
        self.own(timeline.context, memory, History::default()).0
    }
}

impl Store {
    /// Stops counting a buffer that is alone in its segment, and that segment.
    fn forget_segment(&mut self, memory: &DeviceMemory) {
        let segment = self.heap.range(RangeId(memory.range)).segment;
        self.counts.reserved -= self.heap.remove_segment(segment).0.bytes;
        self.uncount_buffer(memory.bytes);
    }
}
