//! The heap in virtual memory.
//!
//! A segment is then a reservation of addresses, far larger than the device's memory. Its ranges with no memory
//! have the holder [`Unmapped`](Holder::Unmapped), and always consist of whole pages. Pages that are being mapped
//! or unmapped are taken, like a buffer, so that nobody else touches them meanwhile.

use std::ops::Range;
use std::sync::Arc;

use super::allocator::Allocator;
use super::heap::{Class, Free, RangeId, Segment, Side, Source};
use super::past::{Holder, Past};
use super::request::{Readiness, Request};
use super::store::{Block, Store};
use crate::device::{Context, Reservation};
use crate::thread::lock;
use crate::{DeviceAddress, Result};

/// How many times the device's memory a reservation spans, so that holes never use it up.
const SPAN: usize = 4;

impl Segment {
    fn reservation(&self) -> Option<&Arc<Reservation>> {
        match &self.source {
            Source::Pages(reservation) => Some(reservation),
            _ => None,
        }
    }

    pub(super) fn page_size(&self) -> Option<usize> {
        self.reservation()
            .map(|reservation| reservation.page_size())
    }
}

/// Unmapped pages that would make a free run long enough for a request.
struct Gap {
    range: RangeId,
    /// The part of the range that is needed.
    start: DeviceAddress,
    bytes: usize,
    /// Those pages, and the free memory that they would join.
    run: Range<DeviceAddress>,
}

impl Allocator {
    /// Maps as few pages as give the request a place.
    pub(super) fn map_pages(&self, request: &Request<'_>) -> Result<Block> {
        loop {
            let mut store = lock(&self.store);
            let Some(gap) = store.smallest_gap(request) else {
                drop(store);
                self.reserve(request)?;
                continue;
            };
            let id = store.heap.cut_at(gap.range, gap.start);
            store.begin_transit(id, gap.bytes);
            let (reservation, pages) = store.pages_of(id);
            store.make_way(request, (gap.bytes, gap.bytes), gap.run);
            let ceiling = store.spending(request).0.target(Class::Paged);
            self.see_off(store, request, gap.bytes, ceiling);
            let enter = |store: &mut Store, _| {
                store.end_transit(id, Holder::Nobody);
                // Another thread may have taken the rest of the run.
                let run = store.best_run(request, Class::Paged, Readiness::Now, None);
                run.map(|id| store.take(id, request))
            };
            let map = || self.headroom.leave(gap.bytes, || reservation.map(pages));
            match self.obtain(gap.bytes, map, enter) {
                Ok(Some(block)) => return Ok(block),
                Ok(None) => {}
                Err(error) => {
                    lock(&self.store).end_transit(id, Holder::Unmapped);
                    return Err(error);
                }
            }
        }
    }

    fn reserve(&self, request: &Request<'_>) -> Result<()> {
        let context = request.timeline.context;
        let span = context.properties().total_memory().saturating_mul(SPAN);
        let reservation = Reservation::new(context, span.max(request.bytes))?;
        let bytes = reservation.page_count() * reservation.page_size();
        let place = (reservation.address(), bytes);
        let source = Source::Pages(Arc::new(reservation));
        (lock(&self.store).heap).add_segment(place, Class::Paged, source, Holder::Unmapped);
        Ok(())
    }
}

impl Store {
    fn smallest_gap(&self, request: &Request<'_>) -> Option<Gap> {
        let heap = &self.heap;
        let is_ready = |free: &Free| request.readiness(free) == Readiness::Now;
        let unmapped = heap.held_by(Class::Paged, Holder::Unmapped..=Holder::Unmapped);
        let gaps = unmapped.filter_map(|(id, _)| {
            let (range, page) = (heap.range(id), heap.segment_of(id).page_size()?);
            let outermost =
                |side| heap.range(heap.free_beside(id, side, is_ready).last().unwrap_or(id));
            let (first, end) = (
                outermost(Side::Before).address,
                outermost(Side::After).end(),
            );
            let (before, after) = (
                range.address.get() - first.get(),
                end.get() - range.end().get(),
            );
            let lacking = request.bytes.saturating_sub(before.max(after));
            let bytes = lacking.next_multiple_of(page).clamp(page, range.bytes);
            let (start, run) = match range.bytes - bytes {
                0 => (range.address, first..end),
                _ if before >= after => (range.address, first..range.address.byte_add(bytes)),
                rest => (
                    range.address.byte_add(rest),
                    range.address.byte_add(rest)..end,
                ),
            };
            (run.end.get() - run.start.get() >= request.bytes).then_some(Gap {
                range: id,
                start,
                bytes,
                run,
            })
        });
        gaps.min_by_key(|gap| (gap.bytes, gap.run.start))
    }

    fn begin_transit(&mut self, id: RangeId, bytes: usize) -> Past {
        self.in_transit.insert(self.heap.range(id).address);
        self.heap.take(id, bytes)
    }

    fn end_transit(&mut self, id: RangeId, holder: Holder) {
        self.in_transit.remove(&self.heap.range(id).address);
        self.heap.give_back(id, holder, Past::default());
    }

    /// The reservation of a range of whole pages, and their numbers in it.
    fn pages_of(&self, id: RangeId) -> (Arc<Reservation>, Range<usize>) {
        let (range, segment) = (self.heap.range(id), self.heap.segment_of(id));
        let reservation = segment.reservation().expect("a paged segment has one");
        let page = |at: DeviceAddress| (at.get() - segment.address.get()) / reservation.page_size();
        (reservation.clone(), page(range.address)..page(range.end()))
    }

    /// Leaves the pages that hold `bytes` from `start` on to be unmapped. They are in the free run that begins
    /// with `run`. Returns their size.
    pub(super) fn release_pages(
        &mut self,
        context: Context,
        run: RangeId,
        start: DeviceAddress,
        bytes: usize,
    ) -> usize {
        let page = self.heap.segment_of(run).page_size();
        let bytes = bytes.next_multiple_of(page.unwrap_or(1));
        let id = self.heap.cut_at(run, start);
        let past = self.begin_transit(id, bytes);
        let (reservation, pages) = self.pages_of(id);
        self.defer_free(context, bytes, past, move || {
            // SAFETY: no buffer is in the pages, and deferred objects are dropped only once they are unused.
            unsafe { reservation.unmap(pages) }?;
            lock(&context.allocator().store).end_transit(id, Holder::Unmapped);
            Ok(())
        });
        bytes
    }
}
