//! Splits segments into ranges, and merges them again. It makes no calls and no choices.
//!
//! The ranges of a segment cover it exactly, and are linked in the order of their addresses. Each is taken
//! or free. Every free range is in the index, under its class, holder and size. No two free neighbours have
//! the same holder, if that is one that [merges](Holder::merges). Both halves of a split range keep its past,
//! and a merged range has the past of all its parts, so no byte ever loses a use.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use slab::Slab;

use super::past::{Holder, Past};
use crate::device::Reservation;
use crate::{AllocationMode, DeviceAddress};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct RangeId(pub(super) usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SegmentId(usize);

/// Which buffers a segment is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    /// Small ones, which would otherwise each keep a large segment from going back.
    Small,
    Large,
    /// Large ones, in virtual memory.
    Paged,
    /// One, of exactly its size.
    Exact,
}

impl Class {
    pub(super) const ALL: [Self; 4] = [Self::Small, Self::Large, Self::Paged, Self::Exact];
}

/// Where a segment came from.
#[derive(Clone)]
pub(super) enum Source {
    Malloc,
    DriverPool,
    Pages(Arc<Reservation>),
}

pub(super) struct Segment {
    pub(super) address: DeviceAddress,
    pub(super) bytes: usize,
    pub(super) class: Class,
    pub(super) source: Source,
    /// The largest range that has been taken since none was.
    pub(super) largest_tenant: usize,
    /// How many of its ranges are taken.
    tenants: usize,
    first: RangeId,
    /// Counts up, so that ties go to the oldest segment and not to whichever address the driver chose.
    serial: u64,
}

impl Segment {
    pub(super) fn mode(&self) -> AllocationMode {
        match (&self.source, self.class) {
            (Source::Pages(_), _) => AllocationMode::Virtual,
            (Source::DriverPool, _) => AllocationMode::DriverPool,
            (Source::Malloc, Class::Exact) => AllocationMode::Uncached,
            (Source::Malloc, _) => AllocationMode::Cached,
        }
    }
}

pub(super) struct Range {
    pub(super) address: DeviceAddress,
    pub(super) bytes: usize,
    pub(super) segment: SegmentId,
    /// `None` while it is taken.
    pub(super) free: Option<Free>,
    before: Option<RangeId>,
    after: Option<RangeId>,
}

pub(super) struct Free {
    pub(super) holder: Holder,
    pub(super) past: Past,
    /// When the last of it was freed, counted in frees.
    pub(super) since: u64,
}

impl Range {
    pub(super) fn end(&self) -> DeviceAddress {
        self.address.byte_add(self.bytes)
    }

    pub(super) fn holder(&self) -> Option<Holder> {
        self.free.as_ref().map(|free| free.holder)
    }
}

/// A class, a holder, a size, the serial number of a segment, and an address.
type Key = (Class, Holder, usize, u64, usize);

/// The keys of all ranges with one of `holders`.
fn keys(class: Class, holders: RangeInclusive<Holder>) -> RangeInclusive<Key> {
    let (first, last) = holders.into_inner();
    (class, first, 0, 0, 0)..=(class, last, usize::MAX, u64::MAX, usize::MAX)
}

#[derive(Default)]
pub(super) struct Heap {
    segments: Slab<Segment>,
    ranges: Slab<Range>,
    index: BTreeMap<Key, RangeId>,
    /// The free ranges that another follows. Only these can begin a run that is longer than they are.
    joints: BTreeMap<Key, RangeId>,
    clock: u64,
    /// The size of the free ranges that graphs use.
    graph_bytes: usize,
}

impl Heap {
    #[inline]
    pub(super) fn range(&self, id: RangeId) -> &Range {
        &self.ranges[id.0]
    }

    #[inline]
    pub(super) fn segment(&self, id: SegmentId) -> &Segment {
        &self.segments[id.0]
    }

    #[inline]
    pub(super) fn segment_of(&self, id: RangeId) -> &Segment {
        self.segment(self.range(id).segment)
    }

    #[inline]
    pub(super) fn graph_bytes(&self) -> usize {
        self.graph_bytes
    }

    #[inline]
    pub(super) fn free_count(&self) -> usize {
        self.index.len()
    }

    pub(super) fn segments(&self) -> impl Iterator<Item = (SegmentId, &Segment)> {
        (self.segments.iter()).map(|(id, segment)| (SegmentId(id), segment))
    }

    /// The ranges of a segment, in order.
    pub(super) fn ranges_of(&self, id: SegmentId) -> impl Iterator<Item = &Range> {
        let ids = std::iter::successors(Some(self.segment(id).first), |&id| self.range(id).after);
        ids.map(|id| self.range(id))
    }

    /// The neighbours on one side of a range, nearest first, for as long as they are free and `accept`ed.
    pub(super) fn free_beside(
        &self,
        id: RangeId,
        side: Side,
        accept: impl Fn(&Free) -> bool,
    ) -> impl Iterator<Item = RangeId> {
        let next = move |&id: &RangeId| match side {
            Side::Before => self.range(id).before,
            Side::After => self.range(id).after,
        };
        let is_accepted = move |&id: &RangeId| self.range(id).free.as_ref().is_some_and(&accept);
        std::iter::successors(next(&id), next).take_while(is_accepted)
    }

    /// The free ranges of `holder` with one of the `sizes`, smallest first.
    #[inline]
    pub(super) fn fitting(
        &self,
        class: Class,
        holder: Holder,
        sizes: RangeInclusive<usize>,
    ) -> impl Iterator<Item = RangeId> {
        let (least, most) = sizes.into_inner();
        let keys = (class, holder, least, 0, 0)..=(class, holder, most, u64::MAX, usize::MAX);
        self.index.range(keys).map(|(_, &id)| id)
    }

    /// The free ranges of a class whose holder is one of `holders`.
    pub(super) fn held_by(
        &self,
        class: Class,
        holders: RangeInclusive<Holder>,
    ) -> impl Iterator<Item = (RangeId, &Free)> {
        let ids = self.index.range(keys(class, holders)).map(|(_, &id)| id);
        ids.filter_map(|id| Some((id, self.range(id).free.as_ref()?)))
    }

    /// Those of [`Self::held_by`] that may begin a run of `bytes`. It never visits the lone holes that are smaller.
    pub(super) fn promising(
        &self,
        class: Class,
        holders: RangeInclusive<Holder>,
        bytes: usize,
    ) -> impl Iterator<Item = (RangeId, &Free)> {
        let (mut from, last) = keys(class, holders).into_inner();
        let mut found = Vec::from_iter(self.joints.range(from..=last));
        while let Some((&(_, holder, ..), _)) = self.index.range(from..=last).next() {
            from = *keys(class, holder..=holder).end();
            found.extend(self.index.range((class, holder, bytes, 0, 0)..=from));
        }
        found.sort_unstable_by_key(|&(key, _)| key);
        found.dedup();
        (found.into_iter()).filter_map(|(_, &id)| Some((id, self.range(id).free.as_ref()?)))
    }

    /// Every longest run of `accept`ed neighbours that begins with one of `members`.
    pub(super) fn runs<'a>(
        &'a self,
        members: impl Iterator<Item = (RangeId, &'a Free)> + 'a,
        accept: impl Fn(&Free) -> bool + Copy + 'a,
    ) -> impl Iterator<Item = impl Iterator<Item = RangeId> + 'a> + 'a {
        let starts = members.filter(move |&(id, free)| {
            accept(free) && self.free_beside(id, Side::Before, accept).next().is_none()
        });
        starts.map(move |(id, _)| {
            [id].into_iter()
                .chain(self.free_beside(id, Side::After, accept))
        })
    }

    /// Whether no buffer and no graph uses any of a segment.
    pub(super) fn is_idle(&self, id: SegmentId) -> bool {
        let is_graphs = |range: &Range| range.holder().is_some_and(Holder::is_graph);
        self.segment(id).tenants == 0 && !self.ranges_of(id).any(is_graphs)
    }

    /// Adds a segment, as one free range.
    pub(super) fn add_segment(
        &mut self,
        (address, bytes): (DeviceAddress, usize),
        class: Class,
        source: Source,
        holder: Holder,
    ) -> RangeId {
        let first = RangeId(self.ranges.vacant_key());
        let segment = SegmentId(self.segments.insert(Segment {
            address,
            bytes,
            class,
            source,
            largest_tenant: 0,
            tenants: 1,
            first,
            serial: self.clock,
        }));
        self.ranges.insert(Range {
            address,
            bytes,
            segment,
            free: None,
            before: None,
            after: None,
        });
        self.give_back(first, holder, Past::default());
        first
    }

    /// Removes a segment, and returns it with the past of its free ranges.
    pub(super) fn remove_segment(&mut self, id: SegmentId) -> (Segment, Past) {
        let (mut next, mut past) = (Some(self.segment(id).first), Past::default());
        while let Some(range) = next {
            if let Some(free) = self.unlist(range) {
                past.absorb(&free.past);
            }
            next = self.ranges.remove(range.0).after;
            if let Some(next) = next {
                self.ranges[next.0].before = None;
            }
        }
        (self.segments.remove(id.0), past)
    }

    /// Takes `bytes` from the start of range `id`, which with the free ranges that follow it has that many.
    /// The taken range keeps the id. Returns the past of all that it covers.
    #[inline]
    pub(super) fn take(&mut self, id: RangeId, bytes: usize) -> Past {
        let mut past = self.unlist_head(id, bytes).past;
        while self.range(id).bytes < bytes {
            let next = self.range(id).after.expect("the run is long enough");
            past.absorb(&self.unlist_head(next, bytes - self.range(id).bytes).past);
            self.join_next(id);
        }
        let segment = &mut self.segments[self.ranges[id.0].segment.0];
        let earlier = (segment.tenants > 0).then_some(segment.largest_tenant);
        segment.largest_tenant = bytes.max(earlier.unwrap_or(0));
        segment.tenants += 1;
        past
    }

    /// The range that starts at `address`, made by splitting one of the free run that starts with `id`.
    pub(super) fn cut_at(&mut self, mut id: RangeId, address: DeviceAddress) -> RangeId {
        loop {
            let range = self.range(id);
            if range.address == address {
                return id;
            }
            if address < range.end() {
                let head = self.unlist_head(id, address.get() - range.address.get());
                self.list(id, head);
            }
            id = self.range(id).after.expect("the run reaches the address");
        }
    }

    /// Frees a taken range, which may then become part of another.
    #[inline]
    pub(super) fn give_back(&mut self, id: RangeId, holder: Holder, past: Past) {
        self.clock += 1;
        self.segments[self.ranges[id.0].segment.0].tenants -= 1;
        let since = self.clock;
        self.merge(
            id,
            Free {
                holder,
                past,
                since,
            },
        );
    }

    /// Lets `change` alter the holder and the past of each of these free ranges.
    pub(super) fn change(&mut self, ids: &[RangeId], mut change: impl FnMut(&mut Free)) {
        // All leave the index first, so that none is merged away before its turn.
        let unlisted = ids.iter().filter_map(|&id| Some((id, self.unlist(id)?)));
        for (id, mut free) in Vec::from_iter(unlisted) {
            change(&mut free);
            self.merge(id, free);
        }
    }

    /// Lists a range as free, together with its neighbours of the same holder.
    #[inline]
    fn merge(&mut self, mut id: RangeId, mut free: Free) {
        let holder = free.holder;
        let mut unlist_alike = |heap: &mut Self, neighbour: Option<RangeId>| {
            let is_alike =
                |&id: &RangeId| holder.merges() && heap.range(id).holder() == Some(holder);
            let neighbour = neighbour.filter(is_alike)?;
            let other = heap.unlist(neighbour)?;
            free.past.absorb(&other.past);
            free.since = free.since.max(other.since);
            Some(neighbour)
        };
        let Range { before, after, .. } = *self.range(id);
        if unlist_alike(self, after).is_some() {
            self.join_next(id);
        }
        if let Some(before) = unlist_alike(self, before) {
            self.join_next(before);
            id = before;
        }
        self.list(id, free);
    }

    /// Takes a free range out of the index. What it has beyond `bytes` stays there, as a new range.
    #[inline]
    fn unlist_head(&mut self, id: RangeId, bytes: usize) -> Free {
        let head = self.unlist(id).expect("only a free range is taken");
        let rest = RangeId(self.ranges.vacant_key());
        let range = &mut self.ranges[id.0];
        if range.bytes > bytes {
            let tail = Range {
                address: range.address.byte_add(bytes),
                bytes: std::mem::replace(&mut range.bytes, bytes) - bytes,
                segment: range.segment,
                free: None,
                before: Some(id),
                after: range.after.replace(rest),
            };
            if let Some(after) = tail.after {
                self.ranges[after.0].before = Some(rest);
            }
            self.ranges.insert(tail);
            let mut past = Past::default();
            past.absorb(&head.past);
            self.list(rest, Free { past, ..head });
        }
        head
    }

    /// Makes the range after `id` a part of it. Neither is in the index.
    #[inline]
    fn join_next(&mut self, id: RangeId) {
        let next = self.range(id).after.expect("a neighbour was found");
        let next = self.ranges.remove(next.0);
        let range = &mut self.ranges[id.0];
        (range.bytes, range.after) = (range.bytes + next.bytes, next.after);
        if let Some(after) = next.after {
            self.ranges[after.0].before = Some(id);
        }
    }

    #[inline]
    fn key(&self, id: RangeId, holder: Holder) -> Key {
        let (range, segment) = (self.range(id), self.segment_of(id));
        let address = range.address.get();
        (segment.class, holder, range.bytes, segment.serial, address)
    }

    #[inline]
    fn list(&mut self, id: RangeId, free: Free) {
        self.index.insert(self.key(id, free.holder), id);
        if free.holder.is_graph() {
            self.graph_bytes += self.range(id).bytes;
        }
        self.ranges[id.0].free = Some(free);
        for (key, joint) in self.joints_at(id).into_iter().flatten() {
            self.joints.insert(key, joint);
        }
    }

    /// The joints on either side of a free range.
    #[inline]
    fn joints_at(&self, id: RangeId) -> [Option<(Key, RangeId)>; 2] {
        [self.range(id).before, Some(id)].map(|first| {
            let (first, range) = (first?, self.range(first?));
            let holder = range.holder()?;
            (self.range(range.after?).free.is_some()).then(|| (self.key(first, holder), first))
        })
    }

    #[inline]
    fn unlist(&mut self, id: RangeId) -> Option<Free> {
        for (key, _) in self.joints_at(id).into_iter().flatten() {
            self.joints.remove(&key);
        }
        let free = self.ranges[id.0].free.take()?;
        self.index.remove(&self.key(id, free.holder));
        if free.holder.is_graph() {
            self.graph_bytes -= self.range(id).bytes;
        }
        Some(free)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Side {
    Before,
    After,
}

#[cfg(test)]
mod tests;
