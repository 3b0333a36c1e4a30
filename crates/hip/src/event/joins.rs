//! Making a stream wait for another, or for an event.

use std::sync::Arc;

use super::event::{EventState, HipEvent, Recording};
use crate::order::Mark;
use crate::thread::check_unrestricted;
use crate::{HipStream, Result, result};

impl HipStream {
    /// A new stream whose work comes after what this one has queued. It shares this one's capture.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let side = stream.fork()?;
    /// let zeros = side.alloc_zeros::<u8>(4)?;
    /// stream.join(&side)?;
    /// assert_eq!(stream.clone_dtoh(&zeros)?, [0; 4]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If HIP cannot create one.
    pub fn fork(&self) -> Result<Arc<Self>> {
        let fork = self.context().new_stream_with_priority(self.priority()?)?;
        fork.join(self)?;
        Ok(fork)
    }

    /// Makes later work on this stream wait for what `other` has queued so far. If this thread is
    /// capturing `other`, this stream becomes part of that capture.
    ///
    /// # Errors
    ///
    /// If this stream belongs to another capture.
    pub fn join(&self, other: &Self) -> Result<()> {
        check_unrestricted()?;
        match other.timeline.lane() {
            Ok(Some(lane)) => lane.point()?.precede(self),
            _ => self.wait_for(&other.timeline.tail()),
        }
    }

    /// Makes later work on this stream wait for `event`. If that was recorded in a capture that
    /// is still going on, this stream becomes part of it.
    ///
    /// # Errors
    ///
    /// If the event's capture has ended, or this stream belongs to another.
    #[doc(alias = "EventWaitFlags")]
    pub fn wait(&self, event: &HipEvent) -> Result<()> {
        let EventState { event, recording } = event.state()?;
        match recording {
            Recording::Captured(point) => point.precede(self),
            _ if event.is_exposed() => {
                let mut slot = self
                    .timeline
                    .begin_uncaptured("waiting for a raw event", std::iter::empty())?;
                slot.will_stall()?;
                // SAFETY: the event and the stream are alive.
                unsafe { result::stream::wait_event(slot.raw(), event.raw()) }
            }
            Recording::Queued(mark, _) => self.wait_for(&mark),
            Recording::None => Ok(()),
        }
    }

    fn wait_for(&self, mark: &Mark) -> Result<()> {
        // A stream that has not joined this thread's capture may yet, so the graph waits as well.
        if let Some(lane) = self.timeline.recording_lane()? {
            lane.launch_after(mark)?;
        }
        if self.timeline.is_captured_here() {
            return Ok(());
        }
        self.timeline.order_after(mark)
    }
}
