//! The staged route: each thread fills or empties one pinned chunk while the device copies another.
//!
//! Chunks go back to the device's store only once their last copy has run, so a team never waits for
//! the work of an earlier one. After a failure they are left to deferred destruction instead.

use std::mem::MaybeUninit;
use std::slice;

use super::{Device, Host, Kind};
use crate::alloc::{CHUNK_BYTES, Loan, MOST_LENT, Staged};
use crate::copy::{aligned_pieces, team};
use crate::device::{Context, EventKind, PooledEvent};
use crate::thread::relaxed;
use crate::{DeviceAddress, Result};

/// With two chunks each, an upload and a download can run at once. More threads would only share the bus.
const MOST_THREADS: usize = MOST_LENT / 4;

/// The pinned memory and the events of the threads that share one copy.
pub(super) struct Team {
    loan: Loan,
    workers: Vec<[Chunk; 2]>,
}

impl Team {
    /// A team for a copy of `bytes`, or `None` if the memory is in use or cannot be pinned.
    pub(super) fn gather(context: Context, bytes: usize) -> Result<Option<Self>> {
        let threads = team::cores()
            .min(MOST_THREADS)
            .min(bytes.div_ceil(CHUNK_BYTES));
        let Some(loan) = context.staging().lend(context, 2 * threads) else {
            return Ok(None);
        };
        let chunk = |staged| Chunk::new(context, staged);
        let (pairs, _) = loan.chunks().as_chunks();
        let workers = pairs.iter().map(|[a, b]| Ok([chunk(a)?, chunk(b)?]));
        let workers = workers.collect::<Result<_>>()?;
        Ok(Some(Self { loan, workers }))
    }

    /// Runs the copy to its end.
    ///
    /// # Safety
    ///
    /// The device's end must hold as many bytes as `host`.
    pub(super) unsafe fn copy(mut self, host: Host<'_>, device: Device) -> Result<()> {
        match host {
            Host::Source(src) => {
                let pieces = (0..).step_by(CHUNK_BYTES).zip(src.chunks(CHUNK_BYTES));
                self.share(device, pieces, |chunks, pieces| {
                    for (offset, piece) in pieces {
                        chunks.swap(0, 1);
                        // SAFETY: the piece lies at this offset of both ends.
                        unsafe { chunks[0].send(piece, device.at(offset)) }?;
                    }
                    chunks.iter_mut().try_for_each(Chunk::wait)
                })
            }
            Host::Destination(dst, _) => {
                self.share(
                    device,
                    aligned_pieces(dst, CHUNK_BYTES),
                    |chunks, pieces| {
                        team::read_ahead(
                            chunks,
                            pieces,
                            // SAFETY: the piece lies at this offset of both ends.
                            |chunk, (at, piece)| unsafe {
                                chunk.fetch(device.at(*at), piece.len())
                            },
                            |chunk, (_, piece)| chunk.drain(piece),
                        )
                    },
                )
            }
        }?;
        self.loan.give_back();
        Ok(())
    }

    fn share<P>(
        &mut self,
        device: Device,
        pieces: impl Iterator<Item = P> + Send,
        work: impl Fn(&mut [Chunk; 2], &mut dyn Iterator<Item = P>) -> Result<()> + Sync,
    ) -> Result<()> {
        team::share(&mut self.workers, pieces, |chunks, pieces| {
            device.context.bind_to_thread()?;
            relaxed(|| work(chunks, pieces))
        })
    }
}

/// Pinned memory of a team's loan, which only one thread uses.
struct Chunk {
    address: DeviceAddress,
    /// Recorded after each copy.
    copied: PooledEvent,
    is_busy: bool,
}

impl Chunk {
    fn new(context: Context, staged: &Staged) -> Result<Self> {
        Ok(Self {
            address: staged.address,
            copied: PooledEvent::take(context, EventKind::Ordering)?,
            is_busy: false,
        })
    }

    fn wait(&mut self) -> Result<()> {
        if self.is_busy {
            self.copied.synchronize()?;
            self.is_busy = false;
        }
        Ok(())
    }

    /// The first `len` bytes, once the device is done with them.
    fn bytes(&mut self, len: usize) -> Result<&mut [MaybeUninit<u8>]> {
        self.wait()?;
        // SAFETY: the loan outlives the chunk, and no work is using the memory now.
        let all = unsafe { slice::from_raw_parts_mut(self.address.as_ptr(), CHUNK_BYTES) };
        Ok(&mut all[..len])
    }

    /// Queues the upload of `piece`.
    ///
    /// # Safety
    ///
    /// `dst` must have room for it.
    unsafe fn send(&mut self, piece: &[u8], dst: Device) -> Result<()> {
        let to = self.bytes(piece.len())?.as_mut_ptr().cast::<u8>();
        // SAFETY: the chunk holds the piece, and `bytes` waits before it is touched again.
        unsafe {
            to.copy_from_nonoverlapping(piece.as_ptr(), piece.len());
            dst.queue(Host::Source(slice::from_raw_parts(to, piece.len())))?;
        }
        self.is_busy = true;
        dst.record(&self.copied)
    }

    /// Queues the download of `len` bytes.
    ///
    /// # Safety
    ///
    /// `src` must hold them.
    unsafe fn fetch(&mut self, src: Device, len: usize) -> Result<()> {
        // SAFETY: the caller's promise, and `bytes` waits before the chunk is touched again.
        unsafe { src.queue(Host::Destination(self.bytes(len)?, Kind::Download)) }?;
        self.is_busy = true;
        src.record(&self.copied)
    }

    /// Fills `piece` with what was fetched for it.
    fn drain(&mut self, piece: &mut [MaybeUninit<u8>]) -> Result<()> {
        piece.copy_from_slice(self.bytes(piece.len())?);
        Ok(())
    }
}
