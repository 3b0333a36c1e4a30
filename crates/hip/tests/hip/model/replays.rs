//! Graphs that share a pool, and are captured, launched and read by any thread.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use hip::{CaptureError, Error, GraphPool, HipContext, HipGraph, HipSlice, HipStream};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::storage::Storage;
use super::{Cell, LEN, Queue};

const GRAPHS: usize = 3;

/// A graph that copies its input to its output, through temporaries.
struct Replay {
    graph: HipGraph,
    input: HipSlice<u32>,
    output: Storage,
    /// What the input held at the last launch.
    launched: Option<Vec<u32>>,
    /// How many launches had ended on the device before its last began.
    launches_before: u64,
}

/// The graphs of one device.
pub(super) struct Replays {
    pool: Mutex<GraphPool>,
    slots: [Mutex<Option<Replay>>; GRAPHS],
    launches_begun: AtomicU64,
    launches_ended: AtomicU64,
}

pub(super) enum Outcome {
    Nothing,
    Read,
    Overwritten,
}

impl Replays {
    pub(super) fn new(context: &HipContext) -> Self {
        Self {
            pool: Mutex::new(context.new_graph_pool()),
            slots: Default::default(),
            launches_begun: 0.into(),
            launches_ended: 0.into(),
        }
    }

    /// Replaces a graph, launches one on `src`, or reads one's output into `dst`.
    pub(super) fn step(
        &self,
        rng: &mut StdRng,
        (queue, private): (&Queue, &HipStream),
        src: &Cell,
        dst: &mut Cell,
    ) -> hip::Result<Outcome> {
        let (stream, mut slot) = (
            &queue.stream,
            self.slots.choose(rng).unwrap().lock().unwrap(),
        );
        match (rng.random_range(0..8), &mut *slot) {
            (0, _) | (_, None) => *slot = Some(self.capture(rng, queue, private)?),
            (1..4, Some(replay)) => {
                stream.memcpy_dtod(&src.storage.words(), &mut replay.input)?;
                replay.launches_before = self.launches_ended.load(SeqCst);
                self.launches_begun.fetch_add(1, SeqCst);
                replay.graph.launch_on(stream)?;
                self.launches_ended.fetch_add(1, SeqCst);
                replay.launched = Some(src.model.clone());
            }
            (_, Some(replay)) => {
                let copied =
                    stream.memcpy_dtod(&replay.output.words(), &mut dst.storage.words_mut());
                let others = self.launches_begun.load(SeqCst) > replay.launches_before + 1;
                match (copied, &replay.launched) {
                    (Ok(()), Some(model)) => {
                        dst.model.clone_from(model);
                        return Ok(Outcome::Read);
                    }
                    (Err(Error::Capture(CaptureError::Overwritten)), Some(_)) if others => {
                        return Ok(Outcome::Overwritten);
                    }
                    (Err(Error::Capture(CaptureError::NotLaunchedYet)), None) => {}
                    unexpected => panic!("{unexpected:?}"),
                }
            }
        }
        Ok(Outcome::Nothing)
    }

    fn capture(&self, rng: &mut StdRng, queue: &Queue, stream: &HipStream) -> hip::Result<Replay> {
        let pool = {
            let mut pool = self.pool.lock().unwrap();
            if rng.random_ratio(1, 8) {
                *pool = stream.context().new_graph_pool();
            }
            pool.clone()
        };
        let input = stream.alloc_zeros(LEN)?;
        let (graph, output) = stream.capture_in(&pool, || {
            let side = rng.random_ratio(1, 4).then(|| stream.fork()).transpose()?;
            let lanes = [stream, side.as_deref().unwrap_or(stream)];
            let mut last = Storage::copy_of(rng, (queue, stream), &input.as_view())?;
            for _ in 0..rng.random_range(1..4) {
                let lane = *lanes.choose(rng).unwrap();
                last = Storage::copy_of(rng, (queue, lane), &last.words())?;
            }
            Ok::<_, Error>(last)
        })?;
        Ok(Replay {
            graph,
            input,
            output,
            launched: None,
            launches_before: 0,
        })
    }
}
