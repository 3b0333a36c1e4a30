use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::pinned::{allocate_pinned, pin};
use crate::device::{Context, per_device};
use crate::order::{Access, Mark, Resource};
use crate::thread::{check_unrestricted, lock};
use crate::{DeviceAddress, Error, Result};

/// Larger copies gain less from not waiting than they lose by being made twice.
const MAX_STAGED: usize = 256 << 10;
/// One huge page.
pub(crate) const CHUNK_BYTES: usize = 2 << 20;
/// How many chunks small copies may share.
const MAX_CHUNKS: usize = 32;
/// How many large copies may borrow between them.
pub(crate) const MOST_LENT: usize = 48;
/// Keeps neighbours off each other's cache lines.
const GRANULE: usize = 128;

/// The pinned memory that a device's copies of ordinary memory pass through.
#[derive(Default)]
pub(crate) struct Staging {
    /// The chunks that small copies share.
    shared: Mutex<Chunks>,
    /// Chunks for large copies to borrow. No work is using them.
    spare: Mutex<Vec<Staged>>,
    /// How many are out on loan.
    lent: AtomicUsize,
}

/// Whole chunks that one large copy has to itself. Unless they are given back, they are left to be freed.
pub(crate) struct Loan {
    staging: &'static Staging,
    chunks: Vec<Staged>,
    count: usize,
}

impl Loan {
    pub(crate) fn chunks(&self) -> &[Staged] {
        &self.chunks
    }

    /// Keeps the chunks for a later copy. No work may still be using them.
    pub(crate) fn give_back(mut self) {
        lock(&self.staging.spare).append(&mut self.chunks);
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.staging.lent.fetch_sub(self.count, Relaxed);
    }
}

per_device!(pub(crate) staging: Staging);

#[derive(Default)]
struct Chunks {
    current: Option<Staged>,
    /// How much of the current chunk has been reserved.
    reserved: usize,
    /// Oldest first.
    full: VecDeque<Staged>,
}

/// Bytes in pinned memory. They stay reserved while this lives, and until the work
/// that names the resource has finished.
pub(crate) struct Staged {
    pub(crate) resource: Arc<Resource>,
    pub(crate) address: DeviceAddress,
}

impl Chunks {
    fn carve(&mut self, bytes: usize) -> Option<Staged> {
        let has_room = self.reserved + bytes <= CHUNK_BYTES;
        let chunk = self.current.as_ref().filter(|_| has_room)?;
        let staged = Staged {
            resource: chunk.resource.clone(),
            address: chunk.address.byte_add(self.reserved),
        };
        self.reserved += bytes.next_multiple_of(GRANULE);
        Some(staged)
    }
}

impl Staged {
    fn is_unused(&mut self) -> Result<bool> {
        // Checked first: whoever held a reference has named the resource in its work by now.
        if Arc::get_mut(&mut self.resource).is_none() {
            return Ok(false);
        }
        let pending = self.resource.pending(Access::Write);
        let and_finished = |idle, mark: &Mark| Ok(mark.timeline.poll(mark.number)? && idle);
        pending.iter().try_fold(true, and_finished)
    }
}

impl Staging {
    /// `None` if `bytes` is too many, or all staging memory is busy.
    pub(crate) fn reserve(&self, context: Context, bytes: usize) -> Result<Option<Staged>> {
        check_unrestricted()?;
        if bytes > MAX_STAGED {
            return Ok(None);
        }
        let (mut oldest, others) = {
            let mut chunks = lock(&self.shared);
            if let Some(staged) = chunks.carve(bytes) {
                return Ok(Some(staged));
            }
            (chunks.full.pop_front(), chunks.full.len())
        };
        let chunk = if oldest.as_mut().map_or(Ok(false), Staged::is_unused)? {
            oldest
        } else {
            lock(&self.shared).full.extend(oldest);
            if others + 2 >= MAX_CHUNKS {
                return Ok(None);
            }
            new_chunk(context)?
        };
        let Some(chunk) = chunk else { return Ok(None) };
        let mut chunks = lock(&self.shared);
        let previous = chunks.current.replace(chunk);
        chunks.full.extend(previous);
        chunks.reserved = 0;
        Ok(chunks.carve(bytes))
    }

    /// `count` chunks, or `None` if too many are out already or no more can be pinned. It waits for nothing.
    pub(crate) fn lend(&'static self, context: Context, count: usize) -> Option<Loan> {
        let add = |lent| Some(lent + count).filter(|&lent| lent <= MOST_LENT);
        self.lent.fetch_update(Relaxed, Relaxed, add).ok()?;
        let mut spare = lock(&self.spare);
        let kept = spare.len().saturating_sub(count);
        let mut loan = Loan {
            staging: self,
            chunks: spare.split_off(kept),
            count,
        };
        drop(spare);
        while loan.chunks.len() < count {
            let Ok((resource, address)) = pin(context, CHUNK_BYTES) else {
                loan.give_back();
                return None;
            };
            loan.chunks.push(Staged { resource, address });
        }
        Some(loan)
    }

    /// Leaves all chunks to be freed, except those on loan.
    pub(crate) fn release(&self) {
        *lock(&self.shared) = Chunks::default();
        lock(&self.spare).clear();
    }
}

fn new_chunk(context: Context) -> Result<Option<Staged>> {
    match allocate_pinned(context, CHUNK_BYTES) {
        Ok((resource, address)) => Ok(Some(Staged { resource, address })),
        Err(Error::OutOfMemory { .. }) => Ok(None),
        Err(error) => Err(error),
    }
}
