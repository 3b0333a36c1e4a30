//! Copies between the host and a device.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::slice;

use bytemuck::Pod;

use super::large::{self, Host, Kind};
use crate::alloc::{Staged, allocate_pinned};
use crate::capture::queue_copy;
use crate::extent::Extent;
use crate::memory::{Destination, Region, Source};
use crate::order::{Mark, Role, Use, Writers};
use crate::sys::hipStream_t;
use crate::thread::{check_unrestricted, relaxed};
use crate::{
    DeviceAddress, DevicePtr, DevicePtrMut, Error, HipSlice, HipStream, HostSlice, HostSliceMut,
    Result, result,
};

pub(super) const DOWNLOAD: &str = "a copy to ordinary host memory";

impl HipStream {
    /// Copies `src` to the start of `dst`.
    ///
    /// Up to 256 KiB of ordinary memory are copied aside and queued; more make the call wait for
    /// the stream. If the stream is being captured, the graph keeps its own copy of ordinary memory,
    /// but reads a pinned or unified buffer anew at each launch.
    ///
    /// From 4 MiB, up to 12 threads pass ordinary memory through pinned chunks, if the times of the
    /// program's own copies show that to be faster than the runtime's copy. The threads end with the
    /// call, and [`trim`](crate::HipContext::trim) frees the chunks.
    ///
    /// # Errors
    ///
    /// If `dst` is shorter than `src`, or the stream's device cannot reach it.
    pub fn memcpy_htod<T: Pod>(
        &self,
        src: &(impl HostSlice<T> + ?Sized),
        dst: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let dst = dst.as_view_mut().region();
        match src.source() {
            Source::Tracked(src) => self.copy(src.region(), dst),
            Source::Plain(src) => {
                Extent::contiguous(src.len()).check("the destination", dst.len)?;
                let written = dst.use_as(Role::Write);
                self.upload(bytemuck::cast_slice(src), dst.address, written)
            }
        }
    }

    /// A buffer with the elements of `src`, copied as by [`memcpy_htod`](Self::memcpy_htod).
    ///
    /// # Errors
    ///
    /// As [`alloc_zeros`](Self::alloc_zeros).
    #[doc(alias = "memcpy_stod")]
    pub fn clone_htod<T: Pod>(&self, src: &(impl HostSlice<T> + ?Sized)) -> Result<HipSlice<T>> {
        // SAFETY: all of it is written before it is returned.
        let mut dst = unsafe { self.alloc(src.source().len()) }?;
        self.memcpy_htod(src, &mut dst)?;
        Ok(dst)
    }

    /// Copies `src` to the start of `dst`. Into ordinary memory, it waits for the data, and a large
    /// copy is made as by [`memcpy_htod`](Self::memcpy_htod).
    ///
    /// # Errors
    ///
    /// If `dst` is shorter than `src`, the stream's device cannot reach `src`, or a kernel faulted.
    /// If the stream is being captured, `dst` must be pinned or unified.
    pub fn memcpy_dtoh<T: Pod>(
        &self,
        src: &impl DevicePtr<T>,
        dst: &mut (impl HostSliceMut<T> + ?Sized),
    ) -> Result<()> {
        let src = src.as_view().region();
        match dst.destination() {
            Destination::Tracked(dst) => self.copy(src, dst.region()),
            Destination::Plain(dst) => {
                Extent::contiguous(src.len).check("the destination", dst.len())?;
                // SAFETY: the slice is long enough, and any bytes are valid elements.
                unsafe { self.download(src, dst.as_mut_ptr().cast(), Kind::Download) }
            }
        }
    }

    /// The elements of `src`, once the work that writes them has finished.
    ///
    /// # Errors
    ///
    /// If the stream's device cannot reach `src`, a kernel faulted, the stream is being captured,
    /// or the host's memory runs out.
    #[doc(alias = "memcpy_dtov")]
    pub fn clone_dtoh<T: Pod>(&self, src: &impl DevicePtr<T>) -> Result<Vec<T>> {
        let src = src.as_view().region();
        let mut elements = Vec::<T>::new();
        let reserved = elements.try_reserve_exact(src.len);
        reserved.map_err(|_| Error::out_of_memory("the host's allocator", src.bytes()))?;
        // SAFETY: the vector has room, and the download initialises every element.
        unsafe {
            self.download(src, elements.as_mut_ptr().cast(), Kind::DownloadToNew)?;
            elements.set_len(src.len);
        }
        Ok(elements)
    }

    /// Copies `src` to `dst`, which is inside the resource that `written` names.
    pub(super) fn upload(&self, src: &[u8], dst: DeviceAddress, written: Use<'_>) -> Result<()> {
        if src.is_empty() {
            return Ok(());
        }
        let copy = |from: *const c_void, is_packed: bool, raw| {
            if is_packed {
                // SAFETY: both sides hold this many bytes, and stay alive until the copy has run.
                return unsafe { queue_copy(dst.raw(), from, src.len(), raw) };
            }
            let on = (self.timeline.context, raw);
            // SAFETY: `dst` is long enough, and what is not packed is copied inside `copy_blocking`.
            unsafe { large::copy(on, Host::Source(src), written.resource, dst) }
        };
        self.upload_pieces([src], src.len(), written, src, copy)
    }

    /// Packs `pieces` of `original`, `bytes` in all, into pinned memory and queues `copy` from there;
    /// or else runs `copy` to its end on `original`. `copy` is told whether its source is packed.
    pub(super) fn upload_pieces<'p>(
        &self,
        pieces: impl IntoIterator<Item = &'p [u8]>,
        bytes: usize,
        written: Use<'_>,
        original: &[u8],
        copy: impl FnOnce(*const c_void, bool, hipStream_t) -> Result<()>,
    ) -> Result<()> {
        check_unrestricted()?;
        let context = self.timeline.context;
        written.resource.check_reachable_from(context)?;
        let staged = match self.timeline.recording_lane()? {
            Some(_) => {
                let (resource, address) = allocate_pinned(context, bytes)?;
                Some(Staged { resource, address })
            }
            None => context.staging().reserve(context, bytes)?,
        };
        let Some(staged) = staged else {
            return self.copy_blocking("a large upload", written, |raw| {
                copy(original.as_ptr().cast(), false, raw)
            });
        };
        // SAFETY: these bytes are reserved for us, and no work is using them.
        let mut room: &mut [MaybeUninit<u8>] =
            unsafe { slice::from_raw_parts_mut(staged.address.as_ptr(), bytes) };
        for piece in pieces {
            let (head, tail) = room.split_at_mut(piece.len());
            let to = head.as_mut_ptr().cast::<u8>();
            // SAFETY: `head` is as long as the piece.
            unsafe { to.copy_from_nonoverlapping(piece.as_ptr(), piece.len()) };
            room = tail;
        }
        let uses = [written, staged.resource.use_as(Role::Read)];
        let slot = self.timeline.begin(uses.into_iter())?;
        slot.copy(&uses, |raw| copy(staged.address.raw(), true, raw))
            .map(drop)
    }

    /// # Safety
    ///
    /// `dst` must be valid for writing the bytes of `src`.
    unsafe fn download<T>(&self, src: Region<'_, T>, dst: *mut c_void, kind: Kind) -> Result<()> {
        let (context, bytes, read) = (self.timeline.context, src.bytes(), src.use_as(Role::Read));
        if bytes == 0 {
            return Ok(());
        }
        read.resource.check_reachable_from(context)?;
        let writers = Writers::of(read.resource);
        let Some(staged) = context.staging().reserve(context, bytes)? else {
            // SAFETY: the caller vouches for `dst`, and `copy_blocking` reserves `src` and waits.
            self.copy_blocking(DOWNLOAD, read, |raw| unsafe {
                let host = Host::Destination(slice::from_raw_parts_mut(dst.cast(), bytes), kind);
                large::copy((context, raw), host, read.resource, src.address)
            })?;
            return writers.check_panics(Some(&self.timeline));
        };
        // SAFETY: both sides hold this many bytes, and stay alive until the copy has run.
        let copy =
            |to, raw| unsafe { result::memory::copy_async(to, src.address.raw(), bytes, raw) };
        // The reserved bytes are ours alone, so this must not conflict with other uses of the chunk.
        let uses = [read, staged.resource.use_as(Role::Read)];
        let slot = self.timeline.begin_uncaptured(DOWNLOAD, uses.into_iter())?;
        let copied = match slot.copy(&uses, |raw| copy(staged.address.raw(), raw))? {
            Some(slot) => {
                let copied = slot.mark();
                slot.finish_for_host()?;
                copied
            }
            None => self.timeline.tail(),
        };
        copied.wait()?;
        writers.check_panics(Some(&self.timeline))?;
        // SAFETY: the device has filled the reserved bytes, and the caller vouches for `dst`.
        unsafe { dst.copy_from_nonoverlapping(staged.address.raw(), bytes) };
        Ok(())
    }

    /// Runs a copy of ordinary host memory to its end, with the stream unlocked.
    pub(super) fn copy_blocking(
        &self,
        operation: &'static str,
        used: Use<'_>,
        copy: impl FnOnce(hipStream_t) -> Result<()>,
    ) -> Result<()> {
        let uses = [used];
        let begin = || self.timeline.begin_uncaptured(operation, uses.into_iter());
        // The stream is often idle, and asking is much quicker than an event's trip to the device.
        let wait = |mark: Mark| match self.timeline.poll_idle()? {
            true => Ok(()),
            false => mark.wait(),
        };
        // HIP blocks in such a copy holding the stream, so earlier work is waited for out here.
        let earlier = begin()?.mark();
        wait(earlier)?;
        let unlocked = begin()?.unlock(&uses, false);
        let queued = relaxed(|| copy(self.hip_stream()));
        // The memory may be pinned after all, in which case the copy has only been queued.
        queued.and(wait(unlocked.finish()))
    }
}
