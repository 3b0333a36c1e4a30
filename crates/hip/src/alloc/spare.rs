//! Gives idle memory back to the driver.
//!
//! Freeing waits for the device, so it is left to [deferred destruction](crate::order). Until then the memory
//! is out of the heap, and counts as reserved and as leaving.

use std::ops::Range;

use super::heap::{Class, RangeId, SegmentId, Source};
use super::past::{Holder, Past};
use super::request::Request;
use super::store::Store;
use crate::device::{Context, Release};
use crate::order::Access;
use crate::thread::lock;
use crate::{DeviceAddress, Result, result};

/// Memory that no buffer or graph uses, in a piece that the driver can take back.
struct Spare {
    place: Place,
    bytes: usize,
    /// When the last of it was freed.
    since: u64,
    /// Whether work that may stall is using it, which would keep it from being either freed or reused.
    is_stuck: bool,
}

enum Place {
    Segment(SegmentId),
    /// Whole pages from this address on, in the free run that starts with this range.
    Pages(RangeId, DeviceAddress),
}

impl Store {
    /// Makes room for `least` more bytes, and if it can for `wanted`, by giving back what has been idle for
    /// longest. Pages among the `kept` addresses stay. Returns whether anything went.
    pub(super) fn make_way(
        &mut self,
        request: &Request<'_>,
        (least, wanted): (usize, usize),
        kept: Range<DeviceAddress>,
    ) -> bool {
        let (budget, before) = self.spending(request);
        let mut spent = before;
        // What could hold the request has been passed over, so it is what some other request needs.
        let is_needed = |spare: &Spare| spare.bytes >= request.bytes;
        let is_kept =
            |spare: &Spare| matches!(spare.place, Place::Pages(_, at) if kept.contains(&at));
        if spent.saturating_add(wanted) <= budget.target(request.class) {
            return false;
        }
        let mut spares = self.spares();
        spares.retain(|spare| !spare.is_stuck && !is_kept(spare));
        spares.sort_by_key(|spare| (is_needed(spare), spare.since));
        for spare in spares {
            let excess = match is_needed(&spare) {
                true => spent.saturating_add(least).saturating_sub(budget.ceiling()),
                false => {
                    (spent.saturating_add(wanted)).saturating_sub(budget.target(request.class))
                }
            };
            if excess == 0 {
                break;
            }
            spent -= self.release(request.timeline.context, &spare, excess);
        }
        spent < before
    }

    /// Gives back as much idle memory as `bytes` outside the heap take the place of. Returns whether any went.
    pub(super) fn make_way_for_charge(&mut self, context: Context, bytes: usize) -> bool {
        self.merge_all_recent();
        self.counts.peak_live = (self.counts.peak_live.saturating_sub(bytes)).max(self.counts.live);
        let apart = self.counts.charged + self.heap.graph_bytes();
        let spent = self.counts.reserved - self.counts.leaving - apart;
        let mut excess = spent.saturating_sub(self.budget(0).ceiling());
        let mut spares = if excess > 0 {
            self.spares()
        } else {
            Vec::new()
        };
        spares.retain(|spare| !spare.is_stuck);
        spares.sort_by_key(|spare| spare.since);
        for spare in &spares {
            if excess > 0 {
                excess = excess.saturating_sub(self.release(context, spare, excess));
            }
        }
        !spares.is_empty()
    }

    /// Leaves all idle memory to be freed.
    pub(super) fn release_all_idle(&mut self, context: Context) {
        self.merge_all_recent();
        for block in std::mem::take(&mut self.for_pool) {
            (self.heap).give_back(RangeId(block.memory.range), Holder::Streams, block.past);
        }
        // An idle reservation goes whole, with its addresses.
        let idle = (self.heap.segments().map(|(id, _)| id)).filter(|&id| self.heap.is_idle(id));
        for segment in Vec::from_iter(idle) {
            self.release_segment(context, segment);
        }
        for spare in self.spares() {
            self.release(context, &spare, spare.bytes);
        }
    }

    /// Whether a trim would give anything back.
    pub(super) fn has_spares(&mut self) -> bool {
        self.merge_all_recent();
        self.counts.leaving > 0 || !self.for_pool.is_empty() || !self.spares().is_empty()
    }

    fn spares(&self) -> Vec<Spare> {
        let heap = &self.heap;
        let spare = |place, bytes, ranges: &mut dyn Iterator<Item = &super::heap::Range>| {
            let (mut since, mut is_stuck) = (0, false);
            for free in ranges.filter_map(|range| range.free.as_ref()) {
                let mut work = free.past.work.conflicts(Access::Write);
                since = since.max(free.since);
                is_stuck |= work.any(|(on, number)| !on.has_finished(number) && on.may_stall());
            }
            Spare {
                place,
                bytes,
                since,
                is_stuck,
            }
        };
        let segments = (heap.segments())
            .filter(|&(id, segment)| segment.class != Class::Paged && heap.is_idle(id))
            .map(|(id, segment)| spare(Place::Segment(id), segment.bytes, &mut heap.ranges_of(id)));
        let cached = heap.held_by(Class::Paged, Holder::Nobody..=Holder::Streams);
        let pages = heap
            .runs(cached, |free| free.holder.is_cache())
            .filter_map(|run| {
                let run = Vec::from_iter(run);
                let (first, last) = (*run.first()?, *run.last()?);
                let page = heap.segment_of(first).page_size()?;
                let start = heap.range(first).address.get().next_multiple_of(page);
                let bytes = heap.range(last).end().get().checked_sub(start)? / page * page;
                let place = Place::Pages(first, DeviceAddress::new(start));
                (bytes > 0).then(|| spare(place, bytes, &mut run.iter().map(|&id| heap.range(id))))
            });
        segments.chain(pages).collect()
    }

    /// Gives back `spare`, or if it is pages, as many as hold `excess`. Returns how many bytes that is.
    fn release(&mut self, context: Context, spare: &Spare, excess: usize) -> usize {
        match spare.place {
            Place::Segment(id) => self.release_segment(context, id),
            Place::Pages(run, start) => {
                self.release_pages(context, run, start, excess.min(spare.bytes))
            }
        }
    }

    /// Takes an idle segment out of the heap and leaves it to be freed. Returns how many bytes it holds.
    pub(super) fn release_segment(&mut self, context: Context, id: SegmentId) -> usize {
        let mapped =
            (self.heap.ranges_of(id)).filter(|range| range.holder() != Some(Holder::Unmapped));
        let bytes = mapped.map(|range| range.bytes).sum();
        let (segment, past) = self.heap.remove_segment(id);
        let free = move || match segment.source {
            // SAFETY: the memory is ours, and deferred objects are dropped only once they are unused.
            Source::Malloc | Source::DriverPool => unsafe {
                result::memory::free(segment.address.raw())
            },
            Source::Pages(reservation) => {
                drop(reservation);
                Ok(())
            }
        };
        self.defer_free(context, bytes, past, free);
        bytes
    }

    /// Leaves `free` to be called once the work in `past` has finished. It gives `bytes` back.
    pub(super) fn defer_free(
        &mut self,
        context: Context,
        bytes: usize,
        past: Past,
        free: impl FnOnce() -> Result<()> + Send + Sync + 'static,
    ) {
        self.counts.leaving += bytes;
        let release = Release::new(context, move || {
            let freed = free();
            let counts = &mut lock(&context.allocator().store).counts;
            counts.leaving -= bytes;
            counts.reserved -= bytes;
            counts.driver_frees += 1;
            freed
        });
        context.deferred().push(Box::new(release), bytes, past.work);
    }
}
