//! Copies and fills.

mod buffers;
mod fill;
mod host;
mod large;
mod pages;
mod raw;
mod rect;
pub(crate) mod team;

use bytemuck::Pod;

pub(crate) use self::fill::{Pattern, doublings};
pub(crate) use self::pages::{aligned_pieces, ask_for_huge_pages};
pub use self::rect::CopyRect;
use crate::capture::queue_copy;
use crate::extent::Extent;
use crate::memory::Region;
use crate::order::{Resource, Role};
use crate::thread::check_unrestricted;
use crate::{CaptureError, DevicePtr, DevicePtrMut, Error, HipSlice, HipStream, Result};

impl HipStream {
    /// Queues copying `src` to the start of `dst`. One of them may be on another device. If both
    /// are pinned or unified, HIP waits for the stream and copies at once.
    ///
    /// ```
    /// # use hip::HipContext;
    /// let first = HipContext::new(0)?.new_stream()?;
    /// let last = HipContext::new(HipContext::device_count()? - 1)?.new_stream()?;
    /// let (src, mut dst) = (first.clone_htod(&[1, 2])?, last.alloc_zeros(3)?);
    /// last.memcpy_dtod(&src, &mut dst)?;
    /// assert_eq!(last.clone_dtoh(&dst)?, [1, 2, 0]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `dst` is shorter than `src`, or neither is on the stream's device.
    #[doc(alias = "memcpy_peer")]
    pub fn memcpy_dtod<T: Pod>(
        &self,
        src: &impl DevicePtr<T>,
        dst: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.copy(src.as_view().region(), dst.as_view_mut().region())
    }

    /// A copy of `src`, which may be on another device, on this stream's.
    ///
    /// # Errors
    ///
    /// As [`alloc_zeros`](Self::alloc_zeros).
    pub fn clone_dtod<T: Pod>(&self, src: &impl DevicePtr<T>) -> Result<HipSlice<T>> {
        // SAFETY: all of it is written before it is returned.
        let mut dst = unsafe { self.alloc(src.len()) }?;
        self.memcpy_dtod(src, &mut dst)?;
        Ok(dst)
    }

    /// Queues a copy between disjoint regions.
    fn copy<T>(&self, src: Region<'_, T>, dst: Region<'_, T>) -> Result<()> {
        Extent::contiguous(src.len).check("the destination", dst.len)?;
        if src.bytes() == 0 {
            return Ok(());
        }
        let crosses_devices = self.check_route(src.resource(), dst.resource())?;
        let uses = [src.use_as(Role::Read), dst.use_as(Role::Write)];
        let slot = self.timeline.begin(uses.into_iter())?;
        if crosses_devices && slot.lane().is_some() {
            return Err(
                CaptureError::NotCapturable("a copy between devices without peer access").into(),
            );
        }
        // SAFETY: both regions hold this many bytes, and the slot has ordered and retained them.
        let queue =
            |raw| unsafe { queue_copy(dst.address.raw(), src.address.raw(), src.bytes(), raw) };
        if let Some(slot) = slot.copy(&uses, queue)?
            && (src.resource().is_host_visible() || dst.resource().is_host_visible())
        {
            slot.finish_for_host()?;
        }
        Ok(())
    }

    /// Whether the copy has a side that kernels of this device cannot reach. The other side must
    /// then be this device's memory.
    pub(crate) fn check_route(&self, src: &Resource, dst: &Resource) -> Result<bool> {
        let device = self.context();
        let between_devices =
            src.context != dst.context && !src.is_host_visible() && !dst.is_host_visible();
        if between_devices && !(src.is_shareable() && dst.is_shareable()) {
            return Err(Error::invalid(
                "HIP cannot copy pool memory, globals, or external or imported memory between devices; go through the host",
            ));
        }
        if between_devices {
            check_unrestricted()?;
            src.context.open_pages_to(dst.context)?;
            dst.context.open_pages_to(src.context)?;
        }
        let mut sides = [(src, dst), (dst, src)].into_iter();
        let Some((far, near)) = sides.find(|(far, _)| !far.is_reachable_from(device)) else {
            return Ok(false);
        };
        if near.context != device || near.is_host_visible() {
            far.check_reachable_from(device)?;
        }
        Ok(true)
    }
}
