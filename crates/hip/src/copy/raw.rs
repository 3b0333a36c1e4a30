//! Giving a buffer to code that will free it with `hipFree`, which may take a copy.

use crate::order::Role;
use crate::{DeviceAddress, Error, HipSlice, Rejected, Result, result};

impl<T> HipSlice<T> {
    /// Hands the elements to the caller, who frees them with `hipFree` or [`from_raw`](Self::from_raw).
    /// Later work on its stream comes after every earlier use.
    ///
    /// `hipFree` takes only a whole allocation, so a buffer that shares one is first copied to another. The
    /// result may therefore differ from [`address`](Self::address); that of [`leak`](Self::leak) never does.
    ///
    /// ```
    /// # use hip::HipSlice;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let address = stream.clone_htod(&[1u16, 2])?.into_raw()?;
    /// // SAFETY: it is ours, and holds two elements.
    /// let again = unsafe { HipSlice::<u16>::from_raw(&stream, address, 2) };
    /// assert_eq!(stream.clone_dtoh(&again)?, [1, 2]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a graph uses the buffer, the memory is not the allocator's to give, or there is no room for the copy.
    pub fn into_raw(mut self) -> Result<DeviceAddress, Rejected<Self>> {
        self.give_away().map_err(|error| Rejected::new(error, self))
    }

    fn give_away(&mut self) -> Result<DeviceAddress> {
        let region = self.region();
        let (stream, resource) = (&region.owner.stream, region.resource());
        let (timeline, allocator) = (&stream.timeline, stream.context().allocator());
        let is_foreign = resource.device_memory().is_none() && !region.address.is_null();
        if is_foreign || std::sync::Arc::strong_count(resource) > 1 {
            let message = "the buffer is borrowed, or a graph or module uses it too";
            return Err(Error::invalid(message));
        }
        stream.refuse_recording("giving a buffer away")?;
        drop(timeline.begin([resource.use_as(Role::Write)].into_iter())?);
        let Some(&memory) = resource.device_memory() else {
            return Ok(region.address);
        };
        if allocator.give_away(resource, timeline) {
            return Ok(region.address);
        }
        // The whole range, as the buffer may have been transmuted to fewer elements.
        let (whole, address) = allocator.allocate_whole(timeline, memory.bytes)?;
        let uses = [resource.use_as(Role::Read), whole.use_as(Role::Write)];
        let slot = timeline.begin(uses.into_iter())?;
        let (to, from) = (address.raw(), memory.address.raw());
        // SAFETY: the two ranges are distinct and have this size, and the slot has ordered them.
        unsafe { result::memory::copy_async(to, from, memory.bytes, slot.raw()) }?;
        drop(slot);
        allocator.give_away(&whole, timeline);
        Ok(address)
    }
}
