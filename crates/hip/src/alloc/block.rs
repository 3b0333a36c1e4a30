use std::sync::Arc;

use crate::device::DeviceMemory;
use crate::order::{Access, Backing, History, Reach, Recycler, Resource, Timeline};
use crate::{AllocationMode, DeviceAddress, Result};

/// Memory that nobody owns, and the work that may still be using it.
pub(super) struct Block {
    pub(super) memory: DeviceMemory,
    pub(super) history: History,
}

pub(crate) type Allocation = (Arc<Resource>, DeviceAddress);

impl Block {
    /// Whether work on timeline `id` could use the block without waiting for another stream.
    #[inline]
    pub(super) fn is_ready_for(&self, id: Option<u64>) -> bool {
        let mut uses = self.history.conflicts(Access::Write);
        uses.all(|(timeline, number)| Some(timeline.id) == id || timeline.has_finished(number))
    }

    /// Like [`Self::is_ready_for`], but asks HIP. With `may_queue`, it is enough that no other
    /// stream could hold the work up for good.
    pub(super) fn poll_for(&self, stream: &Timeline, may_queue: bool) -> Result<bool> {
        for (timeline, number) in self.history.conflicts(Access::Write) {
            if timeline.id != stream.id
                && !timeline.poll(number)?
                && (!may_queue || timeline.may_stall())
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline(always)]
    pub(super) fn into_allocation(
        mut self,
        timeline: &Timeline,
        recycler: &'static dyn Recycler,
    ) -> Allocation {
        self.memory.home = timeline.id;
        let address = self.memory.address;
        // HIP 7.2 maps pool memory for its own device alone, whatever access it is told to give.
        let reach = match self.memory.mode {
            AllocationMode::DriverPool => Reach::Owner,
            _ => Reach::Peers,
        };
        let backing = Backing::Device(self.memory, recycler);
        let resource = Resource::new(timeline.context, reach, backing, self.history);
        (resource, address)
    }
}
