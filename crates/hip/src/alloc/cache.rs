use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;

use super::block::Block;

const SMALLEST_BLOCK: usize = 512;
/// The driver maps memory in pages of this size, so finer classes would save nothing.
const LARGE_PAGE: usize = 2 << 20;
/// How many of a bin's newest blocks are looked at, which keeps allocation O(1).
const NEWEST: usize = 4;

/// The size of the block for `bytes`, at most `isize::MAX`: eight classes to each doubling.
#[inline]
pub(super) fn size_class(bytes: usize) -> usize {
    let bytes = bytes.max(SMALLEST_BLOCK);
    let step = (1 << (bytes.ilog2() - 3)).min(LARGE_PAGE);
    (bytes + step - 1) & !(step - 1)
}

/// A size, and the timeline that last allocated the block.
type Key = (usize, u64);

/// Unused blocks, in bins with the oldest first.
#[derive(Default)]
pub(super) struct Cache(BTreeMap<Key, VecDeque<Block>>);

/// The bins whose blocks hold `size` and waste no more than an eighth.
fn fitting(size: usize) -> RangeInclusive<Key> {
    (size, 0)..=(size.saturating_add(size / 8), u64::MAX)
}

#[inline]
fn take_ready_from(bin: &mut VecDeque<Block>, id: Option<u64>) -> Option<Block> {
    if bin.back()?.is_ready_for(id) {
        return bin.pop_back();
    }
    let mut candidates = (0..bin.len()).rev().take(NEWEST).chain([0]);
    bin.remove(candidates.find(|&index| bin[index].is_ready_for(id))?)
}

impl Cache {
    #[inline]
    fn bin(&mut self, block: &Block) -> &mut VecDeque<Block> {
        let key = (block.memory.bytes, block.memory.home);
        self.0.entry(key).or_default()
    }

    #[inline]
    pub(super) fn put(&mut self, block: Block) {
        self.bin(&block).push_back(block);
    }

    /// Undoes [`Self::take_oldest`].
    pub(super) fn put_back(&mut self, block: Block) {
        self.bin(&block).push_front(block);
    }

    /// A block of exactly `size` that timeline `id` has had before, and can use without waiting.
    #[inline]
    pub(super) fn take_own(&mut self, size: usize, id: u64) -> Option<Block> {
        take_ready_from(self.0.get_mut(&(size, id))?, Some(id))
    }

    /// Any fitting block that timeline `id`, or for `None` anyone, can use without waiting.
    pub(super) fn take_ready(&mut self, size: usize, id: Option<u64>) -> Option<Block> {
        // Empty bins are kept for `take_own`, but must not pile up as streams come and go.
        let bins = self.0.range(fitting(size));
        let empty = bins.filter_map(|(key, bin)| bin.is_empty().then_some(*key));
        for key in Vec::from_iter(empty) {
            self.0.remove(&key);
        }
        let mut bins = self.0.range_mut(fitting(size));
        bins.find_map(|(_, bin)| take_ready_from(bin, id))
    }

    /// The oldest block of the fullest fitting bin, and how many that leaves in it. Among equals,
    /// timeline `id`'s own bin wins.
    pub(super) fn take_oldest(&mut self, size: usize, id: u64) -> Option<(Block, usize)> {
        let bins = self.0.range_mut(fitting(size));
        let (_, bin) = bins.max_by_key(|((_, home), bin)| (bin.len(), *home == id))?;
        Some((bin.pop_front()?, bin.len()))
    }

    pub(super) fn drain(&mut self) -> impl Iterator<Item = Block> + use<> {
        std::mem::take(&mut self.0).into_values().flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_holds_the_request_and_wastes_at_most_an_eighth() {
        let sizes = (9..63).flat_map(|power| {
            [0, 1, 77, (1 << power) - 1].map(|extra: usize| (1 << power) + extra)
        });
        for bytes in sizes {
            let class = size_class(bytes);
            assert!(
                class >= bytes && class - bytes <= (bytes / 8).min(LARGE_PAGE),
                "{bytes} -> {class}"
            );
        }
        assert_eq!(size_class(1), SMALLEST_BLOCK);
    }
}
