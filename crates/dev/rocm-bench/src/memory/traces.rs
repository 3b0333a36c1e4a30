//! The allocations and frees of programs whose sizes change.

use std::collections::VecDeque;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// Buffers are numbered in the order of their allocation.
#[derive(Debug, Clone, Copy)]
pub(super) enum Step {
    Allocate(usize),
    Free(usize),
}

pub(super) struct Trace {
    pub(super) steps: Vec<Step>,
    buffers: usize,
    rng: StdRng,
}

impl Trace {
    pub(super) fn of(program: fn(&mut Self), seed: u64) -> Self {
        let mut trace = Self {
            steps: Vec::new(),
            buffers: 0,
            rng: StdRng::seed_from_u64(seed),
        };
        program(&mut trace);
        trace
    }

    fn allocate(&mut self, bytes: usize) -> usize {
        self.steps.push(Step::Allocate(bytes));
        self.buffers += 1;
        self.buffers - 1
    }

    fn free(&mut self, buffers: impl IntoIterator<Item = usize>) {
        self.steps.extend(buffers.into_iter().map(Step::Free));
    }

    fn temporary(&mut self, bytes: usize) {
        let buffer = self.allocate(bytes);
        self.free([buffer]);
    }

    /// The new buffer exists before the old one goes, as when it is computed from that.
    fn replace(&mut self, buffer: &mut usize, bytes: usize) {
        let old = std::mem::replace(buffer, self.allocate(bytes));
        self.free([old]);
    }

    fn uniform(&mut self, least: usize, most: usize) -> usize {
        self.rng.random_range(least..=most)
    }

    /// Every power of ten is as likely.
    fn logarithmic(&mut self, least: usize, most: usize) -> usize {
        (least as f64 * (most as f64 / least as f64).powf(self.rng.random())) as usize
    }
}

/// 24 buffers, each replaced by one 8 KiB larger, 2,048 times.
pub(super) fn growing(trace: &mut Trace) {
    let mut buffers = [(); 24].map(|()| trace.allocate(8 * KIB));
    for step in 2..=2048 {
        for buffer in &mut buffers {
            trace.replace(buffer, step * 8 * KIB);
        }
    }
}

/// 500 steps of a model of 12 layers, each step with another length of sequence.
pub(super) fn varying(trace: &mut Trace) {
    for _ in 0..500 {
        let (hidden, mut kept) = (16 * KIB * trace.uniform(64, 1024), Vec::new());
        for _ in 0..12 {
            kept.extend([1, 3, 1, 4].map(|times| trace.allocate(times * hidden)));
            trace.temporary(hidden);
        }
        trace.free(kept);
    }
}

/// One buffer at a time, from 512 MiB down to 1 MiB.
pub(super) fn shrinking(trace: &mut Trace) {
    (1..=512).rev().for_each(|mib| trace.temporary(mib * MIB));
}

/// One buffer, replaced by one a MiB larger up to 512.
pub(super) fn appending(trace: &mut Trace) {
    let mut buffer = trace.allocate(MIB);
    (2..=512).for_each(|mib| trace.replace(&mut buffer, mib * MIB));
}

fn replace_at_random(trace: &mut Trace, slots: usize, size: fn(&mut Trace) -> usize) {
    let mut buffers = vec![None; slots];
    for _ in 0..5000 {
        let (slot, bytes) = (trace.uniform(0, slots - 1), size(trace));
        trace.free(buffers[slot].take());
        buffers[slot] = Some(trace.allocate(bytes));
    }
}

/// Four buffers of up to 256 MiB, replaced at random.
pub(super) fn few_random(trace: &mut Trace) {
    replace_at_random(trace, 4, |trace| trace.uniform(1, 256 * MIB));
}

/// 200 buffers of 256 bytes to 64 MiB, replaced at random.
pub(super) fn many_random(trace: &mut Trace) {
    replace_at_random(trace, 200, |trace| trace.logarithmic(256, 64 * MIB));
}

/// Buffers of 1 KiB to 64 MiB, which live for 1 to 2,000 steps.
pub(super) fn random_lifetimes(trace: &mut Trace) {
    const LONGEST: usize = 2000;
    let mut ends = VecDeque::from(vec![Vec::new(); LONGEST + 1]);
    for _ in 0..8000 {
        ends.rotate_left(1);
        trace.free(std::mem::take(&mut ends[0]));
        let (bytes, life) = (
            trace.logarithmic(KIB, 64 * MIB),
            trace.logarithmic(1, LONGEST),
        );
        ends[life].push(trace.allocate(bytes));
    }
}

/// Temporaries of up to 512 MiB, whose far smaller results are kept for a while.
pub(super) fn reducing(trace: &mut Trace) {
    let mut results = VecDeque::new();
    for _ in 0..1000 {
        let bytes = trace.uniform(MIB, 512 * MIB);
        let mut buffer = trace.allocate(bytes);
        trace.replace(&mut buffer, bytes / 32);
        trace.replace(&mut buffer, bytes / 32);
        results.push_front(buffer);
        trace.free(results.split_off(results.len().min(8)));
    }
}

/// A language model that serves up to six requests, with a cache for each that is copied to grow.
pub(super) fn serving(trace: &mut Trace) {
    const TOKEN: usize = 8 * KIB;
    for _ in 0..48 {
        let bytes = trace.uniform(2, 8) * MIB;
        let mut weights = trace.allocate(2 * bytes);
        trace.replace(&mut weights, bytes);
    }
    let mut requests = Vec::new();
    for _ in 0..300 {
        if requests.len() < 6 && trace.uniform(1, 10) == 1 {
            let len = trace.logarithmic(16, 2048);
            let mut hidden = trace.allocate(len * TOKEN);
            let cache = [(); 8].map(|()| {
                let keys = trace.allocate(len * TOKEN);
                let mut wide = trace.allocate(len * len * 64);
                trace.replace(&mut wide, 4 * len * TOKEN);
                trace.replace(&mut hidden, len * TOKEN);
                trace.free([wide]);
                keys
            });
            trace.replace(&mut hidden, 16 * len * TOKEN);
            trace.free([hidden]);
            requests.push((len..len + trace.uniform(10, 100), cache));
        }
        requests.retain_mut(|(lens, cache)| {
            let Some(len) = lens.next() else {
                trace.free(*cache);
                return false;
            };
            for keys in cache {
                trace.replace(keys, (len + 1) * TOKEN);
                trace.temporary(len * 64);
            }
            true
        });
    }
}

/// Training with batches of changing size. The optimiser's state appears at the first step, and every loss is kept.
pub(super) fn training(trace: &mut Trace) {
    let weights = [(); 40].map(|()| trace.logarithmic(16 * KIB, 16 * MIB));
    for bytes in weights {
        trace.allocate(bytes);
    }
    for step in 0..50 {
        let batch = trace.uniform(8, 32) * MIB;
        let size = |layer: usize| batch >> (layer / 10);
        let activations = Vec::from_iter((0..weights.len()).map(|layer| {
            let mut activation = trace.allocate(2 * size(layer));
            trace.replace(&mut activation, size(layer));
            activation
        }));
        let (mut flowing, mut gradients) = (trace.allocate(KIB), Vec::new());
        for (layer, activation) in activations.into_iter().enumerate().rev() {
            gradients.push(trace.allocate(weights[layer]));
            trace.replace(&mut flowing, size(layer));
            trace.free([activation]);
        }
        if step == 0 {
            for bytes in weights.repeat(2) {
                trace.allocate(bytes);
            }
        }
        trace.free(gradients.into_iter().chain([flowing]));
        trace.allocate(4);
    }
}

/// Phases that each fill 600 MiB with buffers of one scale. One in a hundred lives through three more.
pub(super) fn phases(trace: &mut Trace) {
    let scales = [
        128 * KIB,
        4 * MIB,
        100 * MIB,
        512 * KIB,
        24 * MIB,
        300 * MIB,
    ];
    let mut survivors = VecDeque::from(vec![Vec::new(); 3]);
    for scale in scales.repeat(2) {
        let (mut total, mut dying, mut surviving) = (0, Vec::new(), Vec::new());
        while total < 600 * MIB {
            let (bytes, survives) = (trace.uniform(scale / 2, scale), trace.uniform(1, 100) == 1);
            total += bytes;
            if survives { &mut surviving } else { &mut dying }.push(trace.allocate(bytes));
        }
        survivors.push_back(surviving);
        trace.free(
            dying
                .into_iter()
                .chain(survivors.pop_front().into_iter().flatten()),
        );
    }
}
