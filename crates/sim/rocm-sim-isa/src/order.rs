//! The seeded orders in which workgroups start and waves take turns.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

/// Shuffles `items` in a way that only `seed` and `stream` decide.
pub(crate) fn shuffle<T>(items: &mut [T], seed: u64, stream: u64) {
    items.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(
        seed ^ stream.rotate_left(32),
    ));
}

/// Which of `count` workgroups is the `turn`th to start. Each run of `window` is shuffled by itself.
pub(crate) fn workgroup(turn: u64, count: u64, window: u64, seed: u64) -> u64 {
    let first = turn - turn % window;
    let mut indices = Vec::from_iter(first..count.min(first + window));
    shuffle(&mut indices, seed, first);
    indices[(turn - first) as usize]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_workgroup_starts_once_and_within_its_window() {
        let order = |seed| Vec::from_iter((0..100).map(|turn| workgroup(turn, 100, 16, seed)));
        assert_ne!(order(1), order(2));
        let mut windows = order(1);
        assert!(!windows.is_sorted());
        windows.chunks_mut(16).for_each(<[u64]>::sort_unstable);
        assert_eq!(windows, Vec::from_iter(0..100));
    }
}
