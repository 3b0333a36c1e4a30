//! Random programs on several threads and streams, beside a model that runs them in sequence.

mod replays;
mod storage;

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, RwLock};

use hip::{
    AllocationMode, DevicePtrMut, HipEvent, HipFunction, HipSlice, HipStream, HipView, HipViewMut,
    result,
};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use self::replays::{Outcome, Replays};
use self::storage::Storage;
use crate::support::*;

const THREADS: usize = 3;
const STREAMS: usize = 4;
const BUFFERS: usize = 7;
const LEN: usize = 32;

/// A buffer and what it should hold. Their lock puts the threads' operations in sequence, as
/// Rust's borrows would; it does not wait for the device.
struct Cell {
    storage: Storage,
    model: Vec<u32>,
}

struct Queue {
    stream: Arc<HipStream>,
    mixer: HipFunction,
    scribbler: HipFunction,
}

/// How often a program has done the things that it could miss by chance.
#[derive(Debug, Default)]
struct Coverage {
    growths: AtomicUsize,
    outputs_read: AtomicUsize,
    outputs_overwritten: AtomicUsize,
}

pub(crate) struct Program {
    queues: Vec<Queue>,
    cells: Vec<RwLock<Cell>>,
    /// By device.
    replays: Vec<Replays>,
    coverage: Coverage,
    last_event: Mutex<Option<HipEvent>>,
    ordered: bool,
    seed: AtomicU64,
    mismatches: AtomicUsize,
}

impl Program {
    pub(crate) fn new(seed: u64, devices: usize) -> Self {
        for (from, to) in (0..devices).flat_map(|from| (0..devices).map(move |to| (from, to))) {
            device(from).enable_peer_access(&device(to)).unwrap();
            // With no memory to spare, streams keep taking ranges that others are still using.
            device(from).set_cache_allowance(0);
        }
        let queue = |context: Arc<hip::HipContext>| Queue {
            stream: context.new_stream().unwrap(),
            mixer: kernel(&context, "mix"),
            scribbler: kernel(&context, "scribble"),
        };
        let queues: Vec<_> = (0..STREAMS)
            .map(|index| queue(device(index % devices)))
            .collect();
        let rng = &mut StdRng::seed_from_u64(seed);
        let cell = |index: usize| {
            let model = random_words(seed + index as u64, LEN);
            let queue = &queues[index % STREAMS];
            let words = queue.stream.clone_htod(&model).unwrap();
            let storage = match index {
                0 => Storage::growable(&queue.stream, &words.as_view()),
                _ => Storage::copy_of(rng, (queue, &queue.stream), &words.as_view()),
            };
            let storage = storage.unwrap();
            RwLock::new(Cell { storage, model })
        };
        let cells = (0..BUFFERS).map(cell).collect();
        Self {
            queues,
            cells,
            replays: (0..devices)
                .map(|ordinal| Replays::new(&device(ordinal)))
                .collect(),
            coverage: Coverage::default(),
            last_event: Mutex::default(),
            ordered: true,
            seed: (seed << 32).into(),
            mismatches: 0.into(),
        }
    }

    /// Makes every operation go through a fresh alias of its buffers, which has no history.
    pub(crate) fn without_ordering(self) -> Self {
        Self {
            ordered: false,
            ..self
        }
    }

    /// Runs about this many operations, and returns how many reads have differed from the model.
    pub(crate) fn run(&self, operations: usize) -> usize {
        std::thread::scope(|scope| {
            for _ in 0..THREADS {
                let mut rng = StdRng::seed_from_u64(self.seed.fetch_add(1, Ordering::Relaxed));
                scope.spawn(move || {
                    let private: Vec<_> = self
                        .queues
                        .iter()
                        .map(|queue| queue.stream.context().per_thread_stream().unwrap())
                        .collect();
                    (0..operations.div_ceil(THREADS))
                        .for_each(|_| self.step(&mut rng, &private).unwrap());
                });
            }
        });
        for cell in &self.cells {
            let cell = cell.read().unwrap();
            self.compare(
                &self.queues[0]
                    .stream
                    .clone_dtoh(&cell.storage.words())
                    .unwrap(),
                &cell.model,
            );
        }
        self.mismatches.load(Ordering::Relaxed)
    }

    /// Asserts that the runs so far have grown a buffer, and have both read and lost the outputs of a pool.
    pub(crate) fn assert_coverage(&self) {
        let Coverage {
            growths,
            outputs_read,
            outputs_overwritten,
        } = &self.coverage;
        let counts = [growths, outputs_read, outputs_overwritten];
        eprintln!("{:?}", self.coverage);
        assert!(counts.iter().all(|count| count.load(Ordering::Relaxed) > 0));
    }

    fn compare(&self, read: &[u32], model: &[u32]) {
        self.mismatches
            .fetch_add((read != model).into(), Ordering::Relaxed);
    }

    fn step(&self, rng: &mut StdRng, private: &[Arc<HipStream>]) -> hip::Result<()> {
        let (index, src) = (rng.random_range(0..STREAMS), rng.random_range(0..BUFFERS));
        let (stream, dst) = (
            &self.queues[index].stream,
            (src + rng.random_range(1..BUFFERS)) % BUFFERS,
        );
        match rng.random_range(0..100) {
            0..3 => {
                return stream
                    .record_event(None)
                    .map(|event| *self.last_event.lock().unwrap() = Some(event));
            }
            3..6 => {
                return self
                    .last_event
                    .lock()
                    .unwrap()
                    .as_ref()
                    .map_or(Ok(()), |event| stream.wait(event));
            }
            6 => return stream.join(&self.queues.choose(rng).unwrap().stream),
            7 => return stream.synchronize(),
            8 => return stream.launch_host_fn(|| ()),
            9 if rng.random_ratio(1, 4) => {
                let modes = [AllocationMode::Cached, AllocationMode::Virtual];
                return match rng.random_ratio(1, 3) {
                    true => stream.context().trim(),
                    false => stream
                        .context()
                        .set_allocation_mode(*modes.choose(rng).unwrap()),
                };
            }
            _ => {}
        }
        // Locked in order of their indices.
        let early = (src < dst).then(|| self.cells[src].read().unwrap());
        let dst = &mut *self.cells[dst].write().unwrap();
        let src = early.unwrap_or_else(|| self.cells[src].read().unwrap());

        let queue = &self.queues[index];
        let count = |counter: &AtomicUsize| _ = counter.fetch_add(1, Ordering::Relaxed);
        match rng.random_range(0..100) {
            _ if !self.ordered => {}
            0..14 if dst.storage.is_growable() => {
                let has_grown = dst.storage.resize(rng, stream)?;
                self.coverage
                    .growths
                    .fetch_add(has_grown.into(), Ordering::Relaxed);
                return Ok(());
            }
            0..14 => {
                // Each range goes back with work pending on it, just before another stream asks for one.
                for _ in 0..rng.random_range(1..8) {
                    let queue = self.queues.choose(rng).unwrap();
                    dst.storage =
                        Storage::copy_of(rng, (queue, &queue.stream), &dst.storage.words())?;
                }
                return Ok(());
            }
            14..24 => {
                let replays = &self.replays[stream.context().ordinal()];
                match replays.step(rng, (queue, &private[index]), &src, dst)? {
                    Outcome::Read => count(&self.coverage.outputs_read),
                    Outcome::Overwritten => count(&self.coverage.outputs_overwritten),
                    Outcome::Nothing => {}
                }
                return Ok(());
            }
            _ => {}
        }
        // SAFETY: the memory outlives the work. That the work races is what the test is to show.
        let alias = |cell: &Cell| unsafe {
            HipSlice::<u32>::from_foreign(stream, cell.storage.words().address(), LEN, ())
        };
        let mut aliases = (!self.ordered).then(|| (alias(&src), alias(dst)));
        let (from, mut to) = match &mut aliases {
            Some((from, to)) => (from.as_view(), to.as_view_mut()),
            None => (src.storage.words(), dst.storage.words_mut()),
        };
        let range = rng.random_range(0..4)..LEN - rng.random_range(0..4);
        let operands = Operands {
            src: from.slice(range.clone()),
            dst: to.slice_mut(range.clone()),
            src_model: &src.model[range.clone()],
            dst_model: &mut dst.model[range],
        };
        self.operate(rng, queue, &private[index], operands)
    }

    fn operate(
        &self,
        rng: &mut StdRng,
        Queue { stream, mixer, .. }: &Queue,
        private: &HipStream,
        operands: Operands<'_>,
    ) -> hip::Result<()> {
        let (
            Operands {
                src,
                mut dst,
                src_model,
                dst_model,
            },
            salt,
        ) = (operands, rng.random());
        match rng.random_range(0..100) {
            0..8 => {
                dst_model.copy_from_slice(src_model);
                stream.memcpy_dtod(&src, &mut dst)
            }
            8..12 => {
                dst_model.fill(salt);
                stream.fill(&mut dst, salt)
            }
            12..18 => {
                dst_model.copy_from_slice(&random_words(salt.into(), dst.len()));
                stream.memcpy_htod(dst_model, &mut dst)
            }
            18..21 => {
                dst_model.fill(salt);
                let len = dst.len();
                let (address, _guard) = dst.device_ptr_mut(stream)?;
                // SAFETY: the view holds this many words, and the guard outlives the call.
                unsafe {
                    result::memory::set_32_async(address.as_ptr(), salt, len, stream.hip_stream())
                }
            }
            21..29 => stream
                .clone_dtoh(&src)
                .map(|read| self.compare(&read, src_model)),
            29 => {
                let mut pinned = stream.context().alloc_pinned(src.len())?;
                stream.memcpy_dtoh(&src, &mut pinned)?;
                pinned.as_slice().map(|read| self.compare(&read, src_model))
            }
            30..33 => {
                // A capture belongs to one thread, so it is made on a stream of this one's.
                let graph = private
                    .capture(|| mix(private, mixer, salt, &private.clone_dtod(&src)?, &mut dst))?;
                (0..2).try_for_each(|_| {
                    mix_on_host(salt, src_model, dst_model);
                    graph.launch_on(stream)
                })
            }
            _ => {
                mix_on_host(salt, src_model, dst_model);
                mix(stream, mixer, salt, &src, &mut dst)
            }
        }
    }
}

struct Operands<'a> {
    src: HipView<'a, u32>,
    dst: HipViewMut<'a, u32>,
    src_model: &'a [u32],
    dst_model: &'a mut [u32],
}

#[test]
fn random_programs_on_one_device_match_their_sequential_result() {
    alone_with(&[("ROCM_SIM_DELAY_SEED", "5")], || {
        for seed in 0..3 {
            assert_eq!(Program::new(seed, 1).run(900), 0, "seed {seed}");
        }
    });
}
