use std::ffi::c_void;

use bytemuck::Pod;

use crate::capture::queue_copy;
use crate::device::rest_of_page;
use crate::extent::Extent;
use crate::memory::{Destination, Region, Source};
use crate::order::{Role, Writers};
use crate::sys::hipStream_t;
use crate::{
    DeviceAddress, DevicePtr, DevicePtrMut, Error, HipStream, HostSlice, HostSliceMut, Result,
    result,
};

/// The shape of a 2-D copy, in elements. To start elsewhere than at a buffer's start, slice it.
///
/// ```
/// use hip::CopyRect;
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let grid = stream.clone_htod(&[1, 2, 3, 4, 5, 6, 7, 8, 9])?;
/// let mut corner = [0; 4];
/// stream.memcpy_2d_dtoh(&grid.slice(4..), &mut corner, CopyRect::new(2, 2).with_src_pitch(3))?;
/// assert_eq!(corner, [5, 6, 8, 9]);
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct CopyRect {
    width: usize,
    height: usize,
    src_pitch: usize,
    dst_pitch: usize,
}

impl CopyRect {
    /// `height` rows of `width` elements, with no gap between rows on either side.
    pub const fn new(width: usize, height: usize) -> Self {
        Self {
            width,
            height,
            src_pitch: width,
            dst_pitch: width,
        }
    }

    /// Sets the distance between the starts of the source's rows.
    pub const fn with_src_pitch(self, src_pitch: usize) -> Self {
        Self { src_pitch, ..self }
    }

    /// Sets the distance between the starts of the destination's rows.
    pub const fn with_dst_pitch(self, dst_pitch: usize) -> Self {
        Self { dst_pitch, ..self }
    }

    /// The same rectangle in bytes, if both buffers hold it. `None` if it is empty.
    fn in_bytes<T>(self, src_len: usize, dst_len: usize) -> Result<Option<Self>> {
        let (width, height) = (self.width, self.height);
        let (src_pitch, dst_pitch) = (self.src_pitch, self.dst_pitch);
        if width == 0 || height == 0 || size_of::<T>() == 0 {
            return Ok(None);
        }
        if src_pitch.min(dst_pitch) < width {
            let message = format!(
                "the pitches {src_pitch} and {dst_pitch} must be at least the width, {width}"
            );
            return Err(Error::invalid(message));
        }
        let rows = |pitch| Extent::contiguous(width).axis(height, pitch);
        rows(src_pitch).check("the source", src_len)?;
        rows(dst_pitch).check("the destination", dst_len)?;
        // The pitch of a single row is unchecked, and unused.
        let bytes = |pitch| size_of::<T>() * if height == 1 { width } else { pitch };
        Ok(Some(Self {
            width: bytes(width),
            height,
            src_pitch: bytes(src_pitch),
            dst_pitch: bytes(dst_pitch),
        }))
    }

    /// Queues a rectangle that is in bytes, a page at a time if it is in virtual memory. HIP 6.4 refuses one that
    /// spans pages, or crashes in a graph, and 7.2 one whose rows are longer than a page.
    unsafe fn queue(self, src: *const c_void, dst: *mut c_void, stream: hipStream_t) -> Result<()> {
        if rest_of_page(src.into()).is_none() && rest_of_page(dst.into()).is_none() {
            // SAFETY: the caller's promise is the same.
            return unsafe { self.queue_whole(src, dst, stream) };
        }
        let mut row = 0;
        while row < self.height {
            let src = src.wrapping_byte_add(row * self.src_pitch);
            let dst = dst.wrapping_byte_add(row * self.dst_pitch);
            let height = (self.rows_in_page(src.into(), self.src_pitch))
                .min(self.rows_in_page(dst.into(), self.dst_pitch))
                .min(self.height - row);
            // SAFETY: these rows are part of the caller's rectangle.
            unsafe {
                match height {
                    0 | 1 => queue_copy(dst, src, self.width, stream),
                    _ => Self { height, ..self }.queue_whole(src, dst, stream),
                }
            }?;
            row += height.max(1);
        }
        Ok(())
    }

    /// How many whole rows lie between `start` and the end of its page, if it is virtual memory.
    fn rows_in_page(self, start: DeviceAddress, pitch: usize) -> usize {
        rest_of_page(start).map_or(usize::MAX, |rest| {
            (rest.checked_sub(self.width)).map_or(0, |spare| spare / pitch + 1)
        })
    }

    /// Like [`Self::queue`], with one call.
    unsafe fn queue_whole(
        self,
        src: *const c_void,
        dst: *mut c_void,
        stream: hipStream_t,
    ) -> Result<()> {
        use result::memory::copy_2d_async;

        let (width, height) = (self.width, self.height);
        let (src_pitch, dst_pitch) = (self.src_pitch, self.dst_pitch);
        // SAFETY: the caller has checked that both sides hold the rectangle, and keeps them and the stream alive.
        unsafe { copy_2d_async(dst, dst_pitch, src, src_pitch, width, height, stream) }
    }
}

impl HipStream {
    /// Queues copying a rectangle between buffers that the stream's device can reach.
    ///
    /// # Errors
    ///
    /// If a pitch is less than the width, or a buffer is too short or out of reach.
    pub fn memcpy_2d_dtod<T: Pod>(
        &self,
        src: &impl DevicePtr<T>,
        dst: &mut impl DevicePtrMut<T>,
        rect: CopyRect,
    ) -> Result<()> {
        self.copy_rect(src.as_view().region(), dst.as_view_mut().region(), rect)
    }

    /// Copies a rectangle from the host, waiting where [`memcpy_htod`](Self::memcpy_htod) would.
    ///
    /// # Errors
    ///
    /// As [`memcpy_2d_dtod`](Self::memcpy_2d_dtod).
    pub fn memcpy_2d_htod<T: Pod>(
        &self,
        src: &(impl HostSlice<T> + ?Sized),
        dst: &mut impl DevicePtrMut<T>,
        rect: CopyRect,
    ) -> Result<()> {
        let dst = dst.as_view_mut().region();
        let src = match src.source() {
            Source::Tracked(src) => return self.copy_rect(src.region(), dst, rect),
            Source::Plain(src) => src,
        };
        let Some(rect) = rect.in_bytes::<T>(src.len(), dst.len)? else {
            return Ok(());
        };
        let src: &[u8] = bytemuck::cast_slice(src);
        let rows = src.chunks(rect.src_pitch).take(rect.height);
        let rows = rows.map(|row| &row[..rect.width]);
        let packed = rect.with_src_pitch(rect.width);
        let copy = |from, is_packed, raw| {
            let rect = if is_packed { packed } else { rect };
            // SAFETY: both sides hold the rectangle, and stay alive until the copy has run.
            unsafe { rect.queue(from, dst.address.raw(), raw) }
        };
        let bytes = rect.width * rect.height;
        self.upload_pieces(rows, bytes, dst.use_as(Role::Write), src, copy)
    }

    /// Copies a rectangle to the host, waiting where [`memcpy_dtoh`](Self::memcpy_dtoh) would.
    ///
    /// # Errors
    ///
    /// As [`memcpy_2d_dtod`](Self::memcpy_2d_dtod) and [`memcpy_dtoh`](Self::memcpy_dtoh).
    pub fn memcpy_2d_dtoh<T: Pod>(
        &self,
        src: &impl DevicePtr<T>,
        dst: &mut (impl HostSliceMut<T> + ?Sized),
        rect: CopyRect,
    ) -> Result<()> {
        let src = src.as_view().region();
        let dst = match dst.destination() {
            Destination::Tracked(dst) => return self.copy_rect(src, dst.region(), rect),
            Destination::Plain(dst) => dst,
        };
        let Some(rect) = rect.in_bytes::<T>(src.len, dst.len())? else {
            return Ok(());
        };
        src.resource().check_reachable_from(self.context())?;
        let writers = Writers::of(src.resource());
        self.copy_blocking(super::host::DOWNLOAD, src.use_as(Role::Read), |raw| {
            // SAFETY: both sides hold the rectangle, and stay alive until the copy has run.
            unsafe { rect.queue(src.address.raw(), dst.as_mut_ptr().cast(), raw) }
        })?;
        writers.check_panics(Some(&self.timeline))
    }

    fn copy_rect<T>(&self, src: Region<'_, T>, dst: Region<'_, T>, rect: CopyRect) -> Result<()> {
        let Some(rect) = rect.in_bytes::<T>(src.len, dst.len)? else {
            return Ok(());
        };
        src.resource().check_reachable_from(self.context())?;
        dst.resource().check_reachable_from(self.context())?;
        self.check_route(src.resource(), dst.resource())?;
        let uses = [src.use_as(Role::Read), dst.use_as(Role::Write)];
        let slot = self.timeline.begin(uses.into_iter())?;
        // SAFETY: both regions hold the rectangle, and the slot has ordered and retained them.
        let queue = |raw| unsafe { rect.queue(src.address.raw(), dst.address.raw(), raw) };
        slot.copy(&uses, queue).map(drop)
    }
}
