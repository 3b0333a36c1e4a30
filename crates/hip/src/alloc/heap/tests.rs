//! Random operations on the heap, beside a model that keeps the owner and the last use of every byte.

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};

use super::*;
use crate::order::Access;

const SEGMENT: usize = 96;
const SEGMENTS: usize = 3;
const HOLDERS: [Holder; 4] = [
    Holder::Nobody,
    Holder::Stream(1),
    Holder::Streams,
    Holder::Pool(1),
];

#[derive(Clone, Copy)]
struct Byte {
    holder: Option<Holder>,
    /// A lane and a number.
    last_use: Option<(usize, u64)>,
}

struct Model {
    heap: Heap,
    bytes: Vec<Byte>,
    taken: Vec<RangeId>,
}

fn covers(past: &Past, byte: &Byte) -> bool {
    byte.last_use.is_none_or(|(lane, number)| {
        let mut uses = past.lanes.conflicts(Access::Write);
        uses.any(|(&other, up_to)| other == lane && up_to >= number)
    })
}

impl Model {
    /// The segments touch, as those of the driver may.
    fn new() -> Self {
        let mut heap = Heap::default();
        for start in (0..SEGMENTS).map(|index| DeviceAddress::new(index * SEGMENT)) {
            heap.add_segment(
                (start, SEGMENT),
                Class::Large,
                Source::Malloc,
                Holder::Nobody,
            );
        }
        let (holder, last_use) = (Some(Holder::Nobody), None);
        let bytes = vec![Byte { holder, last_use }; SEGMENT * SEGMENTS];
        let taken = Vec::new();
        Self { heap, bytes, taken }
    }

    fn bytes_of(&mut self, id: RangeId) -> &mut [Byte] {
        let range = self.heap.range(id);
        &mut self.bytes[range.address.get()..range.end().get()]
    }

    fn free_ranges(&self) -> impl Iterator<Item = (RangeId, &Free)> {
        (self.heap).held_by(Class::Large, Holder::Nobody..=Holder::Unmapped)
    }

    fn take_from_a_run(&mut self, rng: &mut StdRng) {
        let runs = self.heap.runs(self.free_ranges(), |_| true);
        let Some(run) = runs.map(Vec::from_iter).choose(rng) else {
            return;
        };
        let (first, last) = (self.heap.range(run[0]), self.heap.range(run[run.len() - 1]));
        let end = last.end().get();
        let start = rng.random_range(first.address.get()..end);
        let bytes = rng.random_range(1..=(end - start).min(20));
        let id = self.heap.cut_at(run[0], DeviceAddress::new(start));
        let past = self.heap.take(id, bytes);
        let range = self.heap.range(id);
        assert_eq!((range.address.get(), range.bytes), (start, bytes));
        for byte in self.bytes_of(id) {
            assert!(byte.holder.take().is_some(), "a byte has two owners");
            assert!(covers(&past, byte), "a use was lost");
        }
        self.taken.push(id);
    }

    fn give_one_back(&mut self, rng: &mut StdRng, number: u64) {
        let id = (self.taken).swap_remove(rng.random_range(0..self.taken.len()));
        let (holder, lane) = (HOLDERS.choose(rng).copied(), rng.random_range(0..5));
        let last_use = Some((lane, number));
        self.bytes_of(id).fill(Byte { holder, last_use });
        let mut past = Past::default();
        past.lanes.add(&lane, number, Access::Read);
        self.heap.give_back(id, holder.unwrap(), past);
    }

    fn change_holders(&mut self, rng: &mut StdRng) {
        let holder = *HOLDERS.choose(rng).unwrap();
        let ids = self.free_ranges().map(|(id, _)| id).sample(rng, 4);
        for &id in &ids {
            (self.bytes_of(id).iter_mut()).for_each(|byte| byte.holder = Some(holder));
        }
        self.heap.change(&ids, |free| free.holder = holder);
    }

    fn check(&self) {
        let mut free = 0;
        for (id, segment) in self.heap.segments() {
            let (mut at, mut before) = (segment.address, None);
            for range in self.heap.ranges_of(id) {
                let bytes = &self.bytes[at.get()..range.end().get()];
                assert_eq!(range.address, at);
                assert!(bytes.iter().all(|byte| byte.holder == range.holder()));
                if let Some(Free { holder, past, .. }) = &range.free {
                    assert!(!holder.merges() || before != Some(*holder));
                    assert!(bytes.iter().all(|byte| covers(past, byte)));
                    free += 1;
                }
                (at, before) = (range.end(), range.holder());
            }
            assert_eq!(at, segment.address.byte_add(SEGMENT));
            let bytes = &self.bytes[segment.address.get()..at.get()];
            let is_idle = |byte: &Byte| byte.holder.is_some_and(Holder::is_cache);
            assert_eq!(self.heap.is_idle(id), bytes.iter().all(is_idle));
        }
        assert_eq!(self.free_ranges().count(), free);
        for bytes in [1, 10, 30] {
            let all = Holder::Nobody..=Holder::Unmapped;
            let promising = self.heap.promising(Class::Large, all, bytes);
            let is_promising = |&(id, _): &(RangeId, &Free)| {
                let mut after = self.heap.free_beside(id, Side::After, |_| true);
                self.heap.range(id).bytes >= bytes || after.next().is_some()
            };
            let expected = self.free_ranges().filter(is_promising);
            assert!(promising.map(|(id, _)| id).eq(expected.map(|(id, _)| id)));
        }
        let is_graphs = |byte: &&Byte| byte.holder.is_some_and(Holder::is_graph);
        assert_eq!(
            self.heap.graph_bytes(),
            self.bytes.iter().filter(is_graphs).count()
        );
    }
}

#[test]
fn no_byte_has_two_owners_or_loses_a_use() {
    for seed in 0..4 {
        let (mut model, rng) = (Model::new(), &mut StdRng::seed_from_u64(seed));
        for number in 1..3000 {
            // The heap fills and empties in turn.
            let takes = if number / 300 % 2 == 0 { 0.65 } else { 0.3 };
            match rng.random_ratio(1, 8) {
                true => model.change_holders(rng),
                false if model.taken.is_empty() || rng.random_bool(takes) => {
                    model.take_from_a_run(rng)
                }
                false => model.give_one_back(rng, number),
            }
            model.check();
        }
    }
}
