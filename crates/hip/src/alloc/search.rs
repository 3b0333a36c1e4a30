//! Finds free memory for a request among what the heap already has.

use super::allocator::Allocator;
use super::budget::{Budget, whole_pages};
use super::growth::is_alone;
use super::heap::{Class, Free, RangeId};
use super::past::{Holder, is_ready_for};
use super::request::{Readiness, Request};
use super::store::{Block, Store};
use crate::Result;
use crate::order::{Access, History, Mark};
use crate::thread::lock;

impl Allocator {
    /// A run of ranges that the request can use at once, or that it should queue behind.
    pub(super) fn search(&self, request: &Request<'_>) -> Result<Option<Block>> {
        if request.class == Class::Exact {
            return Ok(lock(&self.store).take_anything(request));
        }
        let mut would_see_off = false;
        if request.may_wait() {
            let awaited = lock(&self.store).awaited_by(request);
            poll(&awaited)?;
            let is_any_leaving = lock(&self.store).counts.leaving > 0;
            would_see_off = !is_any_leaving || is_alone(request.timeline);
        }
        let mut store = lock(&self.store);
        store.settle(request, request.class);
        let (budget, spent) = store.spending(request);
        let mut run = store.best_run(request, request.class, Readiness::Now, Some(budget));
        // Memory that is leaving does not count if growth would wait for it. The choice then does not depend
        // on how soon the janitor frees it.
        let held = match would_see_off && store.may_await_frees(request) {
            true => spent,
            false => spent + store.counts.leaving,
        };
        let is_spent = held.saturating_add(whole_pages(request.bytes)) > budget.ceiling();
        if is_spent && request.lasting_segment().is_none() {
            let queued = || store.best_run(request, request.class, Readiness::Queued, Some(budget));
            run = run.or_else(queued);
            if held.saturating_add(request.bytes) > budget.bound() {
                run = run.or_else(|| store.any_run(request, request.class));
            }
        }
        Ok(run.map(|id| store.reuse(id, request)))
    }
}

/// Asks HIP how far each timeline has come through `marks`, which are in order.
fn poll(marks: &[Mark]) -> Result<()> {
    for marks in marks.chunk_by(|one, other| one.timeline == other.timeline) {
        let Mark { timeline, number } = &marks[marks.len() - 1];
        // A stream stays locked while HIP holds up a call on it, and asking would spoil a foreign capture.
        if timeline.is_locked() || timeline.is_in_foreign_capture()? {
            continue;
        }
        // Asking about the newest also records an event behind it, so later work will not be waited for too.
        timeline.poll(*number)?;
        for Mark { timeline, number } in marks {
            if !timeline.poll(*number)? {
                break;
            }
        }
    }
    Ok(())
}

impl Store {
    /// The smallest range that the request can use at once. A capture takes that of the holder it likes best.
    #[inline]
    pub(super) fn take_best_fit(&mut self, request: &Request<'_>) -> Option<Block> {
        self.merge_all_recent();
        if self.heap.free_count() > self.tidy_above {
            self.tidy(request);
        }
        let (heap, budget) = (&self.heap, self.budget(request.bytes));
        let mut fits = request.holders().filter_map(|holder| {
            // A graph keeps its segment whatever else is put there.
            let suits =
                |&id: &_| holder.is_graph() || budget.suits(heap.segment_of(id), request.bytes);
            heap.fitting(request.class, holder, request.sizes())
                .find(suits)
        });
        let id = match request.branch() {
            Some(_) => fits.next(),
            None => fits.min_by_key(|&id| heap.range(id).bytes),
        }?;
        Some(self.reuse(id, request))
    }

    /// A run in a segment that suits the request, even if it has to queue for it.
    pub(super) fn take_suitable(&mut self, request: &Request<'_>) -> Option<Block> {
        self.merge_all_recent();
        let budget = Some(self.budget(request.bytes));
        let id = self.best_run(request, request.class, Readiness::Queued, budget)?;
        Some(self.reuse(id, request))
    }

    /// Any memory that would do, whichever buffers its segment is for.
    pub(super) fn take_anything(&mut self, request: &Request<'_>) -> Option<Block> {
        self.merge_all_recent();
        let classes: &[_] = match request.class {
            Class::Exact => &[Class::Exact],
            Class::Paged => &[Class::Paged, Class::Large, Class::Small],
            class => &[class, Class::Large, Class::Small],
        };
        let id = (classes.iter()).find_map(|&class| self.any_run(request, class))?;
        Some(self.reuse(id, request))
    }

    #[inline]
    fn reuse(&mut self, id: RangeId, request: &Request<'_>) -> Block {
        self.counts.cache_hits += 1;
        self.take(id, request)
    }

    /// The unfinished work of other streams on free ranges, by timeline and number.
    fn awaited_by(&self, request: &Request<'_>) -> Vec<Mark> {
        let mut marks = Vec::from_iter(
            (request.other_streams())
                .flat_map(|holders| self.heap.held_by(request.class, holders))
                .flat_map(|(_, free)| free.past.work.conflicts(Access::Write))
                .filter(|&(other, number)| other != request.timeline && !other.has_finished(number))
                .map(|(timeline, number)| timeline.mark(number)),
        );
        marks.sort_unstable_by_key(|mark| (mark.timeline.id, mark.number));
        marks
    }

    /// Gives the ranges that the request no longer has to wait for to a holder of its own, so that they merge.
    fn settle(&mut self, request: &Request<'_>, class: Class) {
        self.merge_all_recent();
        let (id, branch) = (request.timeline.id, request.branch());
        let settled = |free: &Free| match (free.holder, branch) {
            (Holder::Stream(_) | Holder::Streams, _) if is_ready_for(&free.past.work, None) => {
                Some(Holder::Nobody)
            }
            (Holder::Streams, _) if is_ready_for(&free.past.work, Some(id)) => {
                Some(Holder::Stream(id))
            }
            (Holder::Lanes(_), Some(branch)) if branch.position.follows(&free.past.lanes) => {
                Some(branch.own())
            }
            _ => None,
        };
        let lanes = branch.map(|branch| Holder::Lanes(branch.capture));
        let holders = (request.other_streams()).chain(lanes.map(|lanes| lanes..=lanes));
        let ids = (holders.flat_map(|holders| self.heap.held_by(class, holders)))
            .filter_map(|(id, free)| settled(free).map(|_| id));
        self.heap.change(&Vec::from_iter(ids), |free| {
            free.holder = settled(free).unwrap_or(free.holder);
            if free.holder == Holder::Nobody {
                free.past.work = History::default();
            }
        });
    }

    /// Keeps the ranges that other streams have finished with from piling up unmerged while fresh memory lasts.
    #[cold]
    fn tidy(&mut self, request: &Request<'_>) {
        const SLACK: usize = 32;
        for class in Class::ALL {
            self.settle(request, class);
        }
        self.tidy_above = 2 * self.heap.free_count() + SLACK;
    }

    /// A run in any segment of `class`: one that is ready if there is one, and else one to queue behind.
    fn any_run(&self, request: &Request<'_>, class: Class) -> Option<RangeId> {
        let find = |latest| self.best_run(request, class, latest, None);
        find(Readiness::Now).or_else(|| find(Readiness::Queued))
    }

    /// Where the request should start, among the runs of ranges that are ready by `latest`. It takes the
    /// shortest run, or if it has to queue, starts at the range that has been free for longest. With a
    /// budget, it keeps to the segments that suit it.
    pub(super) fn best_run(
        &self,
        request: &Request<'_>,
        class: Class,
        latest: Readiness,
        budget: Option<Budget>,
    ) -> Option<RangeId> {
        let is_usable = |free: &Free| request.readiness(free) <= latest;
        let (mut best, mut run) = (None, Vec::new());
        let starts = (request.possible_holders())
            .flat_map(|holders| self.heap.promising(class, holders, request.bytes));
        for ids in self.heap.runs(starts, is_usable) {
            run.clear();
            run.extend(ids.map(|id| (id, self.heap.range(id))));
            let segment = self.heap.segment_of(run[0].0);
            let length: usize = run.iter().map(|(_, range)| range.bytes).sum();
            let has_graphs =
                || (run.iter()).any(|(_, range)| range.holder().is_some_and(Holder::is_graph));
            let suits = budget.is_none_or(|budget| match request.lasting_segment() {
                Some(bytes) => segment.bytes >= bytes || has_graphs(),
                None => budget.suits(segment, request.bytes),
            });
            if !suits || !request.sizes().contains(&length) {
                continue;
            }
            let last_start = run[0].1.address.byte_add(length - request.bytes);
            for &(id, range) in run
                .iter()
                .take_while(|(_, range)| range.address <= last_start)
            {
                let free = range.free.as_ref().filter(|_| latest == Readiness::Queued);
                let cost = (free.map(|free| free.since), length);
                if best.is_none_or(|(least, _)| cost < least) {
                    best = Some((cost, id));
                }
            }
        }
        best.map(|(_, id)| id)
    }
}
