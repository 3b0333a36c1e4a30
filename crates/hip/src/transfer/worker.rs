use std::sync::Arc;

use super::progress::Meter;
use crate::copy::team;
use crate::{HipStream, HipView, HipViewMut, PinnedHostSlice, Result};

/// One thread's two pinned chunks. The host works on one while the device copies the other.
///
/// Borrowing a chunk waits for its last copy, so nothing here has to.
pub(super) struct Worker {
    stream: Arc<HipStream>,
    chunks: [PinnedHostSlice<u8>; 2],
}

impl Worker {
    pub(super) fn new(stream: Arc<HipStream>, chunk_bytes: usize) -> Result<Self> {
        let pin = || stream.context().alloc_pinned(chunk_bytes);
        Ok(Self {
            chunks: [pin()?, pin()?],
            stream,
        })
    }

    pub(super) fn pinned_bytes(&self) -> usize {
        self.chunks.iter().map(PinnedHostSlice::len).sum()
    }

    /// Has `fill` write each piece, which is no larger than a chunk, and queues its copy.
    pub(super) fn upload<'a, P>(
        &mut self,
        pieces: impl Iterator<Item = (P, HipViewMut<'a, u8>)>,
        meter: &Meter<'_>,
        mut fill: impl FnMut(P, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        for (place, mut dst) in pieces {
            self.chunks.swap(0, 1);
            let (chunk, len) = (&mut self.chunks[0], dst.len());
            fill(place, &mut chunk.as_mut_slice()?[..len])?;
            refuse_capture(&self.stream)?;
            self.stream.memcpy_dtod(&chunk.slice(..len), &mut dst)?;
            meter.advance(len);
        }
        Ok(())
    }

    /// Copies each piece, which is no larger than a chunk, and hands it to `drain`.
    pub(super) fn download<'a, P>(
        &mut self,
        pieces: impl Iterator<Item = (P, HipView<'a, u8>)>,
        meter: &Meter<'_>,
        mut drain: impl FnMut(P, &[u8]) -> Result<()>,
    ) -> Result<()> {
        team::read_ahead(
            &mut self.chunks,
            pieces,
            |chunk, (_, src)| {
                refuse_capture(&self.stream)?;
                self.stream.memcpy_dtod(src, chunk)
            },
            |chunk, (place, src)| {
                drain(place, &chunk.as_slice()?[..src.len()])?;
                meter.advance(src.len());
                Ok(())
            },
        )
    }
}

/// A graph would replay the copies of chunks that hold something else by then. It is checked before
/// each copy, since a reader, a writer or the progress callback may have begun a capture.
pub(super) fn refuse_capture(stream: &HipStream) -> Result<()> {
    stream.refuse_recording("a bulk transfer")
}
