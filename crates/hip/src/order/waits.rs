//! Making one stream wait for another.

use std::sync::Arc;

use super::timeline::{Fence, Mark, Timeline};
use crate::{CaptureError, Error, Result, result};

impl Timeline {
    /// Makes later work on this stream, which this thread is not capturing, wait for `mark`.
    #[inline(never)]
    pub(crate) fn order_after(self: &Arc<Self>, mark: &Mark) -> Result<()> {
        while let Some((fence, _lease)) = mark.timeline.lease_fence(mark.number)? {
            if self.wait_for_fence(&mark.timeline, &fence)? {
                break;
            }
        }
        Ok(())
    }

    /// Queues a wait for a leased fence of `other`, and returns whether the fence held.
    fn wait_for_fence(self: &Arc<Self>, other: &Arc<Self>, fence: &Fence) -> Result<bool> {
        self.context.bind_to_thread()?;
        let mut state = self.lock();
        if self.is_capturing() {
            return Err(Error::Capture(CaptureError::OtherThread));
        }
        if other == self || state.has_waited(other, fence.number) {
            return Ok(true);
        }
        let number = self.next_number();
        if other.may_stall() {
            self.fence_before_stall(&mut state, number)?;
        }
        // SAFETY: the caller keeps this stream alive, and the lease the event's.
        unsafe { result::stream::wait_event(self.raw(), fence.event.raw()) }?;
        let held = fence.holds();
        if held {
            state.note_wait(other, fence.number);
        }
        Ok(held)
    }
}
