//! Ordering inside a capture, where a wait becomes an edge of the graph.
//!
//! Edges are added by naming nodes. Events would do too, but HIP keeps a tree of which stream
//! forked which, and recurses for ever if two have waited for each other.

use std::sync::Arc;

use super::capture::{Capture, Recording};
use super::contents::ResourceId;
use super::own_lane;
use crate::alloc::DeviceMemory;
use crate::event::{EventKind, PooledEvent};
use crate::order::{Mark, Resource, Role, Timeline, Use};
use crate::sys::{hipGraphNode_t, hipStreamUpdateCaptureDependenciesFlags as Update};
use crate::thread::{Handle, check_unrestricted};
use crate::{CaptureError, DeviceAddress, HipStream, LaunchArgs, Result, result};

/// One stream's part in a capture.
#[derive(Clone)]
pub(crate) struct Lane {
    pub(super) capture: Arc<Capture>,
    pub(super) index: usize,
}

/// What a timeline is to a stream, for a lane.
pub(super) struct Track {
    pub(super) stream: Arc<HipStream>,
    issued: u64,
    /// In order of their numbers.
    fences: Vec<Frontier>,
    /// For each lane, the number up to which this one comes after it.
    waited: Vec<u64>,
}

/// The nodes that a lane's work up to `number` ends in.
#[derive(Clone)]
struct Frontier {
    number: u64,
    nodes: Vec<Handle<hipGraphNode_t>>,
}

/// Where an event was recorded in a capture.
#[derive(Clone)]
pub(crate) struct CapturedPoint {
    lane: Lane,
    frontier: Frontier,
}

impl Track {
    pub(super) fn new(stream: Arc<HipStream>) -> Self {
        Self {
            stream,
            issued: 0,
            fences: Vec::new(),
            waited: Vec::new(),
        }
    }

    fn last_nodes(&self) -> Result<Vec<hipGraphNode_t>> {
        // SAFETY: the stream is alive, and only this thread uses it.
        unsafe { result::stream::capture_dependencies(self.stream.hip_stream()) }
    }

    fn frontier(&self, number: u64) -> Result<Frontier> {
        Ok(Frontier {
            number,
            nodes: self.last_nodes()?.into_iter().map(Handle).collect(),
        })
    }

    /// The earliest frontier that covers `number`.
    fn fence_for(&self, number: u64) -> Result<Frontier> {
        let first = self.fences.partition_point(|fence| fence.number < number);
        self.fences
            .get(first)
            .cloned()
            .map_or_else(|| self.frontier(self.issued), Ok)
    }

    fn has_waited(&self, lane: usize, number: u64) -> bool {
        self.waited.get(lane).is_some_and(|&up_to| up_to >= number)
    }

    /// Makes the next node depend on `frontier` of `lane`; with `Set`, on that alone.
    fn follow(&mut self, lane: usize, frontier: &Frontier, update: Update) -> Result<()> {
        let mut nodes: Vec<_> = frontier.nodes.iter().map(|node| node.0).collect();
        let adds = update == Update::hipStreamAddCaptureDependencies;
        if adds {
            // HIP refuses a node that has the same dependency twice.
            let present = self.last_nodes()?;
            nodes.retain(|node| !present.contains(node));
        }
        if !(adds && nodes.is_empty()) {
            // SAFETY: the stream is being captured into the graph that the nodes are in.
            unsafe {
                result::stream::update_capture_dependencies(
                    self.stream.hip_stream(),
                    &nodes,
                    update.0 as _,
                )
            }?;
        }
        self.waited.resize(self.waited.len().max(lane + 1), 0);
        self.waited[lane] = self.waited[lane].max(frontier.number);
        Ok(())
    }
}

impl Recording {
    fn admit<'u>(
        &mut self,
        lane: usize,
        uses: impl Iterator<Item = Use<'u>> + Clone,
    ) -> Result<()> {
        for used in uses.clone() {
            for (other, number) in self.accesses.conflicts(used) {
                if other != lane && !self.tracks[lane].has_waited(other, number) {
                    let frontier = self.tracks[other].fence_for(number)?;
                    self.tracks[lane].follow(
                        other,
                        &frontier,
                        Update::hipStreamAddCaptureDependencies,
                    )?;
                }
            }
        }
        self.note(lane, uses);
        Ok(())
    }

    fn note<'u>(&mut self, lane: usize, uses: impl Iterator<Item = Use<'u>>) {
        self.tracks[lane].issued += 1;
        let number = self.tracks[lane].issued;
        for used in uses {
            self.contents.add(used);
            if let Some((accesses, access)) = self.accesses.note(&lane, number, used) {
                accesses.add(&lane, number, access);
            }
        }
    }

    /// HIP ends a capture only if the first stream has waited for all the others.
    pub(super) fn join_all(&mut self) -> Result<()> {
        (1..self.tracks.len()).try_for_each(|lane| {
            let frontier = self.tracks[lane].frontier(self.tracks[lane].issued)?;
            self.tracks[0].follow(lane, &frontier, Update::hipStreamAddCaptureDependencies)
        })
    }
}

impl Lane {
    pub(super) fn new(capture: Arc<Capture>, index: usize) -> Self {
        Self { capture, index }
    }

    pub(crate) fn is_ours(&self) -> bool {
        self.capture.is_ours()
    }

    pub(crate) fn check_thread(&self) -> Result<()> {
        if self.is_ours() {
            Ok(())
        } else {
            Err(CaptureError::OtherThread.into())
        }
    }

    fn with<R>(&self, change: impl FnOnce(&mut Recording) -> Result<R>) -> Result<R> {
        self.check_thread()?;
        change(self.capture.lock().get()?)
    }

    /// Retains what the next operation uses, and makes it depend on what it conflicts with.
    #[inline(never)]
    pub(crate) fn admit<'u>(&self, uses: impl Iterator<Item = Use<'u>> + Clone) -> Result<()> {
        self.with(|recording| recording.admit(self.index, uses))
    }

    /// Says that the operation just admitted waits on another party.
    pub(crate) fn note_stall(&self) -> Result<()> {
        self.with(|recording| {
            recording.contents.stalls = true;
            let track = &mut recording.tracks[self.index];
            track.fences.push(track.frontier(track.issued - 1)?);
            Ok(())
        })
    }

    /// Says that the node just captured runs `launch`.
    #[inline(never)]
    pub(crate) fn note_kernel(&self, launch: &LaunchArgs<'_>) -> Result<()> {
        self.with(|recording| {
            if let [node] = recording.tracks[self.index].last_nodes()?[..] {
                recording.contents.set_kernel(node, launch);
            }
            Ok(())
        })
    }

    /// The end of what has been captured on this lane.
    pub(crate) fn point(&self) -> Result<CapturedPoint> {
        self.with(|recording| {
            let track = &mut recording.tracks[self.index];
            let frontier = track.frontier(track.issued)?;
            track.fences.push(frontier.clone());
            Ok(CapturedPoint {
                lane: self.clone(),
                frontier,
            })
        })
    }

    /// Makes the graph's launches wait for work outside the capture.
    pub(crate) fn launch_after(&self, mark: &Mark) -> Result<()> {
        self.with(|recording| {
            recording.contents.after.push(mark.clone());
            Ok(())
        })
    }

    /// Allocates `bytes` that belong to the graph. A buffer that was dropped earlier in the capture
    /// is reused if only this lane has touched it, since otherwise branches would take turns.
    #[inline(never)]
    pub(crate) fn allocate(
        &self,
        timeline: &Arc<Timeline>,
        bytes: usize,
    ) -> Result<(Arc<Resource>, DeviceAddress)> {
        let allocator = &timeline.context.allocator;
        let size = allocator.block_size(bytes);
        let reused = self.with(
            |Recording {
                 pool,
                 contents,
                 accesses,
                 ..
             }| {
                let mut candidates = pool
                    .get(&size)
                    .into_iter()
                    .flatten()
                    .rev()
                    .filter(|&&id| accesses.is_local_to(&self.index, id));
                Ok(candidates.find_map(|&id| contents.abandoned(id)).cloned())
            },
        )?;
        if let Some(resource) = reused
            && let Some(&DeviceMemory { address, bytes: room, .. }) = resource.device_memory()
            // Another thread may have changed the mode between the rounding and the allocation.
            && room >= bytes
        {
            return Ok((resource, address));
        }
        let (resource, address) = allocator.allocate(timeline, bytes)?;
        resource.set_unfilled(true);
        self.with(|recording| {
            recording.contents.add(resource.use_as(Role::Fill));
            recording
                .pool
                .entry(size)
                .or_default()
                .push(ResourceId::of(&resource));
            Ok(())
        })?;
        Ok((resource, address))
    }
}

/// If this thread is capturing on the device of `timeline`, makes that a part of the capture. Its
/// next operation would otherwise run once, and be missing from every replay.
#[inline(never)]
pub(crate) fn draw_into_own_capture(
    timeline: &Timeline,
    uncapturable: Option<&'static str>,
) -> Result<()> {
    check_unrestricted()?;
    let Some(origin) = own_lane(timeline.context).filter(|_| !timeline.is_capturing()) else {
        return Ok(());
    };
    if let Some(operation) = uncapturable {
        return Err(CaptureError::NotCapturable(operation).into());
    }
    if timeline.raw().is_null() {
        return Err(CaptureError::NotCapturable("work on the default stream").into());
    }
    // Its owner may be queuing work of its own there, which the graph would swallow.
    let stream = timeline.context.streams.owner_of(timeline);
    let stream = stream.ok_or(CaptureError::NotCapturable(
        "work on a borrowed stream that has not joined the capture",
    ))?;
    origin.point()?.precede(&stream)
}

/// Tells a capture that raw calls up to now have made this use.
pub(crate) fn note_raw_use(timeline: &Timeline, used: Use<'_>) {
    // Inside `Work::submit` the lane cannot be had, and the work's own number covers the calls.
    if check_unrestricted().is_ok()
        && let Some(lane) = timeline.lane()
    {
        // Another thread's capture has none of this thread's calls.
        let _ = lane.with(|recording| {
            recording.note(lane.index, std::iter::once(used));
            Ok(())
        });
    }
}

impl CapturedPoint {
    /// Makes later work on `stream` come after this point, drawing it into the capture if need be.
    pub(crate) fn precede(&self, stream: &HipStream) -> Result<()> {
        stream.context().bind_to_thread()?;
        self.lane.capture.lock().get()?;
        self.lane.check_thread()?;
        let (index, update) = match stream.timeline.lane() {
            Some(lane) if Arc::ptr_eq(&lane.capture, &self.lane.capture) => {
                (lane.index, Update::hipStreamAddCaptureDependencies)
            }
            Some(_) => return Err(CaptureError::AlreadyCapturing.into()),
            None => (
                self.draw_in(stream)?,
                Update::hipStreamSetCaptureDependencies,
            ),
        };
        if index == self.lane.index {
            return Ok(());
        }
        self.lane.with(|recording| {
            recording.tracks[index].follow(self.lane.index, &self.frontier, update)
        })
    }

    /// Makes `stream` a lane of the capture, and returns its index.
    fn draw_in(&self, stream: &HipStream) -> Result<usize> {
        let (origin, index) = self
            .lane
            .with(|recording| Ok((recording.tracks[0].stream.clone(), recording.tracks.len())))?;
        if stream.context() != origin.context() {
            return Err(CaptureError::NotCapturable("a stream of a second device").into());
        }
        if stream.hip_stream().is_null() {
            return Err(CaptureError::NotCapturable("the default stream").into());
        }
        let event = PooledEvent::create(stream.timeline.context, EventKind::Ordering)?;
        // It would keep pointing into this graph, so it must not be reused.
        event.expose();
        let raw = event.raw();
        stream
            .timeline
            .detach(Some(Lane::new(self.lane.capture.clone(), index)))?;
        self.lane
            .with(|recording| {
                recording.events.push(event);
                // SAFETY: the event and both streams are alive, and only this thread uses them.
                unsafe {
                    result::event::record(raw, origin.hip_stream())?;
                    result::stream::wait_event(stream.hip_stream(), raw)?;
                }
                recording.tracks.push(Track::new(stream.shared()));
                Ok(index)
            })
            .inspect_err(|_| stream.timeline.reattach())
    }
}
