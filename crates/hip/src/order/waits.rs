//! Making one stream wait for another.

use std::sync::Arc;

use super::accesses::Access;
use super::resource::Resource;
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

    /// Waits for `first`, and for all other streams' work that `access` to `resource` must come after. To
    /// find them one by one would take a search of the history for each.
    #[inline(never)]
    pub(crate) fn order_after_all(
        self: &Arc<Self>,
        first: &Mark,
        resource: &Resource,
        access: Access,
    ) -> Result<()> {
        self.order_after(first)?;
        let is_another = |mark: &Mark| mark.timeline != *self && mark.timeline != first.timeline;
        let mut others = resource.pending(access).into_iter().filter(is_another);
        others.try_for_each(|mark| self.order_after(&mark))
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
