//! Ordering inside a capture, where a wait becomes an edge of the graph.
//!
//! Edges are added by naming nodes. Events would do too, but HIP keeps a tree of which stream
//! forked which, and recurses for ever if two have waited for each other.

use std::sync::Arc;

use smallvec::SmallVec;

use super::contents::Contents;
use super::ledger::Ledger;
use crate::device::PooledEvent;
use crate::order::permit::Permit;
use crate::order::{Access, Accesses, Use};
use crate::sys::{hipGraphNode_t, hipStreamUpdateCaptureDependenciesFlags as Update};
use crate::thread::RawHandle;
use crate::{HipStream, Result, result};

/// Whether new dependencies are added to those that a stream has, or replace them.
pub(super) const ADD: Update = Update::hipStreamAddCaptureDependencies;
pub(super) const REPLACE: Update = Update::hipStreamSetCaptureDependencies;

pub(super) struct Recording {
    /// By lane. The capture began on the first.
    pub(super) tracks: Vec<Track>,
    /// How lanes have touched each resource, as timelines do outside a capture.
    pub(super) accesses: Ledger<usize>,
    pub(super) contents: Contents,
    /// HIP refers to these until the capture ends.
    pub(super) events: Vec<PooledEvent>,
    pub(super) _permit: Permit,
}

/// What a timeline is to a stream, for a lane.
pub(super) struct Track {
    pub(super) stream: Arc<HipStream>,
    /// Whether the stream joined only by being given work, and not by a fork, a join or an event.
    pub(super) was_drawn_in: bool,
    pub(super) issued: u64,
    /// The stream's dependencies, if no operation has come since HIP was asked. Asking has it visit every
    /// stream of the device.
    pub(super) known_ends: Option<Vec<RawHandle<hipGraphNode_t>>>,
    /// In order of their numbers.
    pub(super) fences: Vec<Frontier>,
    /// For each lane, the number up to which this one comes after it.
    pub(super) waited: Vec<u64>,
}

/// The nodes that a lane's work up to `number` ends in.
#[derive(Clone)]
pub(super) struct Frontier {
    number: u64,
    nodes: Vec<RawHandle<hipGraphNode_t>>,
}

impl Track {
    pub(super) fn new(stream: Arc<HipStream>) -> Self {
        Self {
            stream,
            was_drawn_in: false,
            issued: 0,
            known_ends: None,
            fences: Vec::new(),
            waited: Vec::new(),
        }
    }

    pub(super) fn last_nodes(&self) -> Result<Vec<hipGraphNode_t>> {
        // Raw calls can add nodes at any time.
        if let Some(ends) = self
            .known_ends
            .as_ref()
            .filter(|_| !self.stream.timeline.is_exposed())
        {
            return Ok(ends.iter().map(|node| node.0).collect());
        }
        // SAFETY: the stream is alive, and only this thread uses it.
        unsafe { result::stream::capture_dependencies(self.stream.timeline.raw()) }
    }

    pub(super) fn frontier(&self, number: u64) -> Result<Frontier> {
        let nodes = self.last_nodes()?.into_iter().map(RawHandle).collect();
        Ok(Frontier { number, nodes })
    }

    /// The earliest frontier that covers `number`.
    fn fence_for(&self, number: u64) -> Result<Frontier> {
        let first = self.fences.partition_point(|fence| fence.number < number);
        let fence = self.fences.get(first).cloned();
        fence.map_or_else(|| self.frontier(self.issued), Ok)
    }

    fn has_waited(&self, lane: usize, number: u64) -> bool {
        self.waited.get(lane).is_some_and(|&up_to| up_to >= number)
    }

    /// Makes the next node depend on `frontier` of `lane`; with [`REPLACE`], on that alone.
    pub(super) fn follow(
        &mut self,
        lane: usize,
        frontier: &Frontier,
        update: Update,
    ) -> Result<()> {
        let mut nodes: Vec<_> = frontier.nodes.iter().map(|node| node.0).collect();
        let adds = update == ADD;
        let present = if adds { self.last_nodes()? } else { Vec::new() };
        // HIP refuses a node that has the same dependency twice.
        nodes.retain(|node| !present.contains(node));
        self.known_ends = None;
        if !(adds && nodes.is_empty()) {
            let raw = self.stream.timeline.raw();
            // SAFETY: the stream is being captured into the graph that the nodes are in.
            unsafe { result::stream::update_capture_dependencies(raw, &nodes, update.0 as _) }?;
        }
        self.known_ends = Some(present.into_iter().chain(nodes).map(RawHandle).collect());
        self.waited.resize(self.waited.len().max(lane + 1), 0);
        self.waited[lane] = self.waited[lane].max(frontier.number);
        Ok(())
    }
}

impl Recording {
    pub(super) fn admit<'u>(
        &mut self,
        lane: usize,
        uses: impl Iterator<Item = Use<'u>> + Clone,
    ) -> Result<()> {
        // The lanes whose present end the operation follows, and so all that those have waited for.
        let mut through = SmallVec::<[usize; 4]>::new();
        for used in uses.clone() {
            for (other, number) in self.accesses.conflicts(used) {
                let covers = |&lane: &usize| self.tracks[lane].has_waited(other, number);
                if other != lane && !covers(&lane) && !through.iter().any(covers) {
                    let track = &self.tracks[other];
                    let is_its_end = track.fences.last().is_none_or(|last| last.number < number);
                    let frontier = track.fence_for(number)?;
                    self.tracks[lane].follow(other, &frontier, ADD)?;
                    if is_its_end && through.len() < through.inline_size() {
                        through.push(other);
                    }
                }
            }
        }
        self.note(lane, uses, Accesses::supersede);
        Ok(())
    }

    /// Numbers an operation, and has `record` enter its accesses.
    pub(super) fn note<'u>(
        &mut self,
        lane: usize,
        uses: impl Iterator<Item = Use<'u>>,
        record: fn(&mut Accesses<usize>, &usize, u64, Access),
    ) {
        self.tracks[lane].issued += 1;
        self.tracks[lane].known_ends = None;
        let number = self.tracks[lane].issued;
        for used in uses {
            self.contents.add(used);
            if let Some((accesses, access)) = self.accesses.note(&lane, number, used) {
                record(accesses, &lane, number, access);
            }
        }
    }

    /// HIP ends a capture only if the first stream has waited for all the others.
    pub(super) fn join_all(&mut self) -> Result<()> {
        let mut seen = std::collections::HashSet::<_>::from_iter(self.tracks[0].last_nodes()?);
        let mut ends = Vec::new();
        for track in &self.tracks[1..] {
            ends.extend(
                track
                    .last_nodes()?
                    .into_iter()
                    .filter(|&node| seen.insert(node)),
            );
        }
        if ends.is_empty() {
            return Ok(());
        }
        let raw = self.tracks[0].stream.timeline.raw();
        // SAFETY: the stream is being captured into the graph that the nodes are in.
        unsafe { result::stream::update_capture_dependencies(raw, &ends, ADD.0 as _) }
    }
}
