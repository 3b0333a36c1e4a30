//! What the allocator needs of a capture: to add a buffer to it, and to learn what used a dropped one.

use std::any::Any;
use std::sync::Arc;

use super::lane::Lane;
use super::recording::Recording;
use crate::order::{Access, Accesses, Resource, Role};
use crate::{CaptureError, Result};

/// What a lane's next operation comes after.
pub(crate) struct Position {
    pub(crate) lane: usize,
    /// For each lane, the number up to which it does.
    waited: Vec<u64>,
    /// Whether a node of the capture waits on another party.
    pub(crate) may_stall: bool,
}

impl Position {
    /// Whether it comes after all of `uses` with no new edge.
    pub(crate) fn follows(&self, uses: &Accesses<usize>) -> bool {
        uses.conflicts(Access::Write).all(|(&lane, number)| {
            lane == self.lane || self.waited.get(lane).is_some_and(|&up_to| up_to >= number)
        })
    }

    /// A lane that is known to come after all of `uses`: this one, or the only one that made them.
    pub(crate) fn first_to_follow(&self, uses: &Accesses<usize>) -> Option<usize> {
        let mut lanes = uses.parties().copied();
        let only = lanes.next().filter(|_| lanes.next().is_none());
        self.follows(uses).then_some(self.lane).or(only)
    }
}

/// The buffers of a capture, as one of its lanes sees them.
pub(crate) struct Buffers<'a> {
    recording: &'a mut Recording,
    lane: usize,
}

impl Lane {
    /// What the allocator keeps for the capture, which is made when it is first asked for.
    pub(crate) fn memory<M: Any + Send + Sync>(&self, make: impl FnOnce() -> M) -> Result<Arc<M>> {
        self.with(|recording| {
            let memory = (recording.contents.memory).get_or_insert_with(|| Arc::new(make()));
            Ok((memory.clone().downcast()).expect("the allocator keeps one type"))
        })
    }

    /// Runs `change` with the capture locked.
    pub(crate) fn with_buffers<R>(&self, change: impl FnOnce(&mut Buffers<'_>) -> R) -> Result<R> {
        let lane = self.index;
        self.with(|recording| Ok(change(&mut Buffers { recording, lane })))
    }
}

impl Buffers<'_> {
    pub(crate) fn position(&self) -> Position {
        Position {
            lane: self.lane,
            waited: self.recording.tracks[self.lane].waited.clone(),
            may_stall: self.recording.contents.stalls,
        }
    }

    /// Makes a new buffer the graph's, which alone can give it contents. It takes the place of buffers that the
    /// lanes used as in `earlier`, and is a part of `pool`.
    pub(crate) fn adopt(
        &mut self,
        buffer: &Arc<Resource>,
        pool: &Arc<Resource>,
        earlier: &Accesses<usize>,
    ) {
        buffer.empty(CaptureError::NotLaunchedYet);
        self.recording.contents.add(buffer.use_as(Role::Fill));
        self.recording.contents.add(pool.use_as(Role::Write));
        for (lane, number) in earlier.conflicts(Access::Write) {
            let written = buffer.use_as(Role::Write);
            if let Some((accesses, access)) = self.recording.accesses.note(lane, number, written) {
                accesses.add(lane, number, access);
            }
        }
    }

    /// Takes a dropped buffer out of the graph, and returns how the lanes have used it.
    pub(crate) fn retire(&mut self, buffer: &Arc<Resource>) -> Accesses<usize> {
        let mut uses = Accesses::default();
        for (lane, number) in self
            .recording
            .accesses
            .conflicts(buffer.use_as(Role::Write))
        {
            uses.add(&lane, number, Access::Write);
        }
        self.recording.contents.retire(buffer);
        uses
    }
}
