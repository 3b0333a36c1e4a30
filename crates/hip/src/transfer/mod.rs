//! Large copies between ordinary host memory, or files, and the device.

mod file;
mod progress;
mod worker;

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;

pub use self::progress::Progress;
use self::progress::{Callback, Meter};
use self::worker::{Worker, refuse_capture};
use crate::copy::{aligned_pieces, ask_for_huge_pages, team};
use crate::extent::Extent;
use crate::{DevicePtr, DevicePtrMut, Error, HipSlice, HipStream, HipView, HipViewMut, Result};

const MOST_THREADS_BY_DEFAULT: usize = 8;
/// One huge page.
const DEFAULT_CHUNK_BYTES: usize = 2 << 20;

/// Moves large amounts of data, such as a model's weights, through a little pinned memory.
///
/// Several threads each fill or empty one pinned chunk while the device copies another. The copies
/// are work on one stream, ordered like any other. A method is done with the host's side when it
/// returns; the end of an upload may still be queued. If one fails midway, part of its destination
/// has been written.
///
/// Use it for files, readers and writers, to follow progress, or to choose the threads. A plain copy
/// needs none of this: [the stream's own methods](HipStream::memcpy_htod) work the same way wherever
/// that proves faster.
///
/// ```
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let mut transfer = hip::BulkTransfer::new(stream)
///     .on_progress(|progress| println!("{} of {} bytes", progress.done, progress.total));
/// let weights = vec![0.5f32; 1 << 20];
/// let on_device = transfer.clone_htod(&weights)?;
/// assert!(transfer.clone_dtoh(&on_device)? == weights);
/// # Ok::<(), hip::Error>(())
/// ```
pub struct BulkTransfer {
    stream: Arc<HipStream>,
    threads: usize,
    chunk_bytes: usize,
    /// The mutex is never locked: it makes the callback `Sync`.
    callback: Mutex<Option<Box<Callback>>>,
    workers: Vec<Worker>,
}

impl BulkTransfer {
    /// Transfers on `stream`, with a thread for each core up to 8, and chunks of 2 MiB.
    ///
    /// Memory is pinned when it is first needed, which is slow, so keep and reuse the value.
    pub fn new(stream: Arc<HipStream>) -> Self {
        Self {
            stream,
            threads: team::cores().min(MOST_THREADS_BY_DEFAULT),
            chunk_bytes: DEFAULT_CHUNK_BYTES,
            callback: Mutex::new(None),
            workers: Vec::new(),
        }
    }

    /// Sets how many threads may share a transfer, the calling one included. They end with it.
    #[must_use]
    pub fn threads(mut self, threads: NonZeroUsize) -> Self {
        self.threads = threads.get();
        self.workers.truncate(self.threads);
        self
    }

    /// Sets the size of a chunk. Each thread has two.
    #[must_use]
    pub fn chunk_bytes(mut self, bytes: NonZeroUsize) -> Self {
        self.chunk_bytes = bytes.get();
        self.workers.clear();
        self
    }

    /// Calls `callback` whenever the host is done with a chunk. The calls come one at a time, from
    /// any of the threads. A panic ends the transfer and reaches its caller.
    #[must_use]
    pub fn on_progress(mut self, callback: impl FnMut(Progress) + Send + 'static) -> Self {
        self.callback = Mutex::new(Some(Box::new(callback)));
        self
    }

    /// The stream that the copies are queued on.
    pub fn stream(&self) -> &Arc<HipStream> {
        &self.stream
    }

    /// How much memory is pinned now: at most two chunks for each thread.
    pub fn pinned_bytes(&self) -> usize {
        self.workers.iter().map(Worker::pinned_bytes).sum()
    }

    /// Uploads `src` into a new buffer.
    ///
    /// # Errors
    ///
    /// If memory runs out, or the stream is being captured.
    pub fn clone_htod<T: Pod>(&mut self, src: &[T]) -> Result<HipSlice<T>> {
        refuse_capture(&self.stream)?;
        // SAFETY: it is returned only after all of it has been written.
        let mut dst = unsafe { self.stream.alloc(src.len()) }?;
        self.memcpy_htod(src, &mut dst)?;
        Ok(dst)
    }

    /// Uploads `src` into the start of `dst`.
    ///
    /// # Errors
    ///
    /// If `dst` is too short, memory runs out, or the stream is being captured.
    pub fn memcpy_htod<T: Pod>(&mut self, src: &[T], dst: &mut impl DevicePtrMut<T>) -> Result<()> {
        Extent::contiguous(src.len()).check("the destination", dst.len())?;
        let mut dst = dst.as_view_mut();
        let dst = dst.slice_mut(..src.len());
        let src: &[u8] = bytemuck::cast_slice(src);
        self.upload(bytes_mut(dst), |offset, chunk| {
            chunk.copy_from_slice(&src[offset..][..chunk.len()]);
            Ok(())
        })
    }

    /// Fills `dst` from the bytes of `file` that start at `offset`. The threads read side by side.
    /// On Windows that moves the file's cursor.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let mut file = tempfile::tempfile()?;
    /// std::io::Write::write_all(&mut file, b"header:tensor")?;
    /// let mut tensor = stream.alloc_zeros::<u8>(6)?;
    /// hip::BulkTransfer::new(stream.clone()).read_file(&file, 7, &mut tensor)?;
    /// assert_eq!(stream.clone_dtoh(&tensor)?, b"tensor");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if reading fails or the file is too short, which leaves `dst` as it was.
    /// Otherwise as [`clone_htod`](Self::clone_htod).
    #[cfg(any(unix, windows))]
    pub fn read_file<T: Pod>(
        &mut self,
        file: &File,
        offset: u64,
        dst: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        file::check_file_holds(file, offset, dst.num_bytes()).map_err(failed("read", offset))?;
        self.upload(bytes_mut(dst.as_view_mut()), |within, chunk| {
            let offset = offset + within as u64;
            file::read_exact_at(file, chunk, offset).map_err(failed("read", offset))
        })
    }

    /// Fills `dst` from `reader`, on the calling thread alone. It reads no more than `dst` holds.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if reading fails or ends early. Otherwise as [`clone_htod`](Self::clone_htod).
    pub fn read_from<T: Pod>(
        &mut self,
        mut reader: impl Read,
        dst: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let (mut dst, size) = (bytes_mut(dst.as_view_mut()), self.chunk_bytes);
        let (workers, meter) = self.prepare(dst.len(), 1)?;
        let Some(worker) = workers.first_mut() else {
            return Ok(());
        };
        let pieces = offsets(size).zip(dst.chunks_mut(size).into_iter().flatten());
        worker.upload(pieces, &meter, |at, chunk| {
            reader.read_exact(chunk).map_err(failed("read", at as u64))
        })
    }

    /// Downloads `src` into a new vector. On Linux it asks for huge pages, since making room for
    /// the data costs more than copying it.
    ///
    /// # Errors
    ///
    /// If memory runs out, a kernel faulted, or the stream is being captured.
    pub fn clone_dtoh<T: Pod>(&mut self, src: &impl DevicePtr<T>) -> Result<Vec<T>> {
        // A large vector of zeros gets its pages only when they are written.
        let mut dst = bytemuck::allocation::try_zeroed_vec(src.len())
            .map_err(|()| Error::out_of_memory("the host's allocator", src.num_bytes()))?;
        ask_for_huge_pages(&mut dst);
        self.memcpy_dtoh(src, &mut dst)?;
        Ok(dst)
    }

    /// Downloads `src` into the start of `dst`.
    ///
    /// # Errors
    ///
    /// If `dst` is too short. Otherwise as [`clone_dtoh`](Self::clone_dtoh).
    pub fn memcpy_dtoh<T: Pod>(&mut self, src: &impl DevicePtr<T>, dst: &mut [T]) -> Result<()> {
        Extent::contiguous(src.len()).check("the destination", dst.len())?;
        let dst: &mut [u8] = bytemuck::cast_slice_mut(&mut dst[..src.len()]);
        let src = bytes(src.as_view());
        let pieces = aligned_pieces(dst, self.chunk_bytes).map(|(offset, piece)| {
            let src = src.slice(offset..offset + piece.len());
            (piece, src)
        });
        let (workers, meter) = self.prepare(src.len(), usize::MAX)?;
        team::share(workers, pieces, |worker, pieces| {
            worker.download(pieces, &meter, |piece, chunk| {
                piece.copy_from_slice(chunk);
                Ok(())
            })
        })
    }

    /// Writes the bytes of `src` to `writer`, on the calling thread alone. It does not flush.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if writing fails. Otherwise as [`clone_dtoh`](Self::clone_dtoh).
    pub fn write_to<T: Pod>(
        &mut self,
        src: &impl DevicePtr<T>,
        mut writer: impl Write,
    ) -> Result<()> {
        let (src, size) = (bytes(src.as_view()), self.chunk_bytes);
        let (workers, meter) = self.prepare(src.len(), 1)?;
        let Some(worker) = workers.first_mut() else {
            return Ok(());
        };
        let pieces = offsets(size).zip(src.chunks(size).into_iter().flatten());
        worker.download(pieces, &meter, |at, chunk| {
            writer.write_all(chunk).map_err(failed("write", at as u64))
        })
    }

    /// `fill` writes the bytes at an offset into a chunk.
    fn upload(
        &mut self,
        mut dst: HipViewMut<'_, u8>,
        fill: impl Fn(usize, &mut [u8]) -> Result<()> + Sync,
    ) -> Result<()> {
        let size = self.chunk_bytes;
        let (workers, meter) = self.prepare(dst.len(), usize::MAX)?;
        let pieces = offsets(size).zip(dst.chunks_mut(size).into_iter().flatten());
        team::share(workers, pieces, |worker, pieces| {
            worker.upload(pieces, &meter, &fill)
        })
    }

    /// A worker for each chunk of `total` bytes, up to `most`.
    fn prepare(&mut self, total: usize, most: usize) -> Result<(&mut [Worker], Meter<'_>)> {
        refuse_capture(&self.stream)?;
        let count = total.div_ceil(self.chunk_bytes).min(self.threads).min(most);
        while self.workers.len() < count {
            self.workers
                .push(Worker::new(self.stream.clone(), self.chunk_bytes)?);
        }
        let callback = self.callback.get_mut();
        let callback = callback.unwrap_or_else(std::sync::PoisonError::into_inner);
        let meter = Meter::new(callback.as_deref_mut(), total);
        Ok((&mut self.workers[..count], meter))
    }
}

debug_fields! { BulkTransfer as transfer:
    stream = transfer.stream, threads = transfer.threads, chunk_bytes = transfer.chunk_bytes
}

fn offsets(chunk_bytes: usize) -> impl Iterator<Item = usize> {
    (0..usize::MAX).step_by(chunk_bytes)
}

fn bytes<T>(view: HipView<'_, T>) -> HipView<'_, u8> {
    view.transmute(view.num_bytes())
        .expect("bytes always fit and are aligned")
}

fn bytes_mut<T>(view: HipViewMut<'_, T>) -> HipViewMut<'_, u8> {
    let len = view.num_bytes();
    view.into_transmuted(len)
        .expect("bytes always fit and are aligned")
}

fn failed(action: &'static str, offset: u64) -> impl FnOnce(std::io::Error) -> Error {
    move |cause| Error::Io {
        action,
        offset,
        cause,
    }
}
