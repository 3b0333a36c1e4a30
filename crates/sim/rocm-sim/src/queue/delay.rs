//! Random delays, which turn a missing dependency between streams into a wrong result.

use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::topology::machine;

/// The delays of one queue or copy: the same for the same seed and `id`.
#[derive(Debug)]
pub(super) struct Delays(Option<StdRng>);

impl Delays {
    pub(super) fn new(id: u64) -> Self {
        let seed = machine().ok().and_then(|machine| machine.config.delay_seed);
        Self(seed.map(|seed| StdRng::seed_from_u64(seed.rotate_left(32) ^ id)))
    }

    /// Mostly none, often about as long as a launch takes, and now and then as long as many.
    pub(super) fn next(&mut self) -> Duration {
        let micros = self
            .0
            .as_mut()
            .map_or(0, |random| match random.random_range(0..32) {
                0 => random.random_range(500..4000),
                1..8 => random.random_range(1..300),
                _ => 0,
            });
        Duration::from_micros(micros)
    }
}
