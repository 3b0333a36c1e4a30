//! One stream's part in a capture.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::open::{Capture, find_open, own_capture};
use super::recording::{ADD, Frontier, REPLACE, Recording, Track};
use crate::device::{EventKind, PooledEvent};
use crate::order::permit::is_anyone_capturing;
use crate::order::{Accesses, Detach, Mark, Timeline, Use};
use crate::thread::{RawHandle, check_unrestricted};
use crate::{CaptureError, HipContext, HipStream, Result, result};

/// One stream's part in a capture.
#[derive(Clone)]
pub(crate) struct Lane {
    capture: Arc<Capture>,
    pub(super) index: usize,
}

/// Where an event was recorded in a capture.
#[derive(Clone)]
pub(crate) struct CapturedPoint {
    lane: Lane,
    frontier: Frontier,
}

/// The lane of the stream on which this thread's latest capture on `context` began. It costs one load while nobody captures.
#[inline]
fn own_lane(context: &HipContext) -> Option<Lane> {
    let (capture, _) = is_anyone_capturing().then(|| own_capture(context))??;
    Some(Lane { capture, index: 0 })
}

impl Timeline {
    /// The stream's lane, if it is being captured. It fails if that is by another thread.
    #[inline]
    pub(crate) fn lane(&self) -> Result<Option<Lane>> {
        self.is_capturing().then(|| self.find_lane()).transpose()
    }

    /// The lane of a stream that is being captured. It fails if that is by another thread.
    #[inline(never)]
    pub(crate) fn find_lane(&self) -> Result<Lane> {
        let lane = find_open(|capture| {
            let index = self.lane_index.load(Relaxed);
            let is_this = |track: &Track| *track.stream.timeline == *self;
            let is_here =
                capture.with(|recording| Ok(recording.tracks.get(index).is_some_and(is_this)));
            let capture = is_here.ok()?.then(|| capture.clone())?;
            Some(Lane { capture, index })
        });
        lane.ok_or(CaptureError::OtherThread.into())
    }

    /// A lane of the capture that work which this thread gave the stream would go into.
    #[inline]
    pub(crate) fn recording_lane(&self) -> Result<Option<Lane>> {
        Ok(self.lane()?.or_else(|| own_lane(self.context)))
    }
}

impl HipStream {
    /// Fails if this thread is capturing any stream of the device.
    pub(crate) fn refuse_recording(&self, operation: &'static str) -> Result<()> {
        check_unrestricted()?;
        match self.timeline.recording_lane() {
            Ok(Some(_)) => Err(CaptureError::NotCapturable(operation).into()),
            _ => Ok(()),
        }
    }
}

impl Lane {
    /// The capture, if it began on this lane's stream.
    pub(crate) fn into_origin(self) -> Option<Arc<Capture>> {
        (self.index == 0).then_some(self.capture)
    }

    /// Runs `change` with the recording locked, unless the capture has ended or is another thread's.
    pub(super) fn with<R>(&self, change: impl FnOnce(&mut Recording) -> Result<R>) -> Result<R> {
        self.capture.with(|recording| {
            if !self.capture.is_ours() {
                return Err(CaptureError::OtherThread.into());
            }
            change(recording)
        })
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

    /// Says that the node just captured runs `function`.
    #[inline(never)]
    pub(crate) fn note_kernel<'u>(
        &self,
        function: &(impl Any + Clone + Send + Sync),
        uses: impl Iterator<Item = Use<'u>>,
    ) -> Result<()> {
        self.with(|recording| {
            let track = &mut recording.tracks[self.index];
            if let [node] = track.last_nodes()?[..] {
                track.known_ends = Some(vec![RawHandle(node)]);
                recording.contents.set_kernel(node, function, uses);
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
            let lane = self.clone();
            Ok(CapturedPoint { lane, frontier })
        })
    }

    /// Makes the graph's launches wait for work outside the capture.
    pub(crate) fn launch_after(&self, mark: &Mark) -> Result<()> {
        self.with(|recording| {
            recording.contents.after.push(mark.clone());
            Ok(())
        })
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
    let Some(origin) = own_lane(timeline.context) else {
        return Ok(());
    };
    if let Some(lane) = timeline.lane()? {
        // The program never tied such a stream to the older capture, so it means the latest.
        let is_in_older = !Arc::ptr_eq(&lane.capture, &origin.capture);
        if is_in_older && lane.with(|recording| Ok(recording.tracks[lane.index].was_drawn_in))? {
            return Err(CaptureError::AlreadyCapturing.into());
        }
        return Ok(());
    }
    if let Some(operation) = uncapturable {
        return Err(CaptureError::NotCapturable(operation).into());
    }
    if timeline.raw().is_null() {
        return Err(CaptureError::NotCapturable("work on the default stream").into());
    }
    // Its owner may be queuing work of its own there, which the graph would swallow.
    let stream = timeline.context.streams().owner_of(timeline);
    let stream = stream.ok_or(CaptureError::NotCapturable(
        "work on a borrowed stream that has not joined the capture",
    ))?;
    origin.point()?.precede(&stream)?;
    let lane = timeline.find_lane()?;
    lane.with(|recording| {
        recording.tracks[lane.index].was_drawn_in = true;
        Ok(())
    })
}

/// Tells a capture that raw calls up to now have made this use.
pub(crate) fn note_raw_use(timeline: &Timeline, used: Use<'_>) {
    // Inside `Work::submit` the work's own number covers the calls. Another thread's capture has none of them.
    if check_unrestricted().is_ok()
        && let Ok(Some(lane)) = timeline.lane()
    {
        let _ = lane.with(|recording| {
            recording.note(lane.index, std::iter::once(used), Accesses::add);
            Ok(())
        });
    }
}

impl CapturedPoint {
    /// Makes later work on `stream` come after this point, drawing it into the capture if need be.
    pub(crate) fn precede(&self, stream: &HipStream) -> Result<()> {
        stream.context().bind_to_thread()?;
        self.lane.with(|_| Ok(()))?;
        let (index, update) = match stream.timeline.lane() {
            Ok(Some(lane)) if Arc::ptr_eq(&lane.capture, &self.lane.capture) => (lane.index, ADD),
            Ok(Some(_)) | Err(_) => return Err(CaptureError::AlreadyCapturing.into()),
            Ok(None) => (self.draw_in(stream)?, REPLACE),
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
        let lane = &self.lane;
        let (origin, index) = lane
            .with(|recording| Ok((recording.tracks[0].stream.clone(), recording.tracks.len())))?;
        if stream.context() != origin.context() {
            return Err(CaptureError::NotCapturable("a stream of a second device").into());
        }
        if stream.timeline.raw().is_null() {
            return Err(CaptureError::NotCapturable("the default stream").into());
        }
        let event = PooledEvent::create(stream.timeline.context, EventKind::Ordering)?;
        // It would keep pointing into this graph, so it must not be reused.
        event.expose();
        let raw = event.raw();
        stream.timeline.detach(Detach::ToCapture)?;
        stream.timeline.lane_index.store(index, Relaxed);
        lane.with(|recording| {
            recording.events.push(event);
            // SAFETY: the event and both streams are alive, and only this thread uses them.
            unsafe {
                result::event::record(raw, origin.timeline.raw())?;
                result::stream::wait_event(stream.timeline.raw(), raw)?;
            }
            recording.tracks.push(Track::new(stream.shared()));
            Ok(index)
        })
        .inspect_err(|_| stream.timeline.reattach())
    }
}
