//! Buffers of many sizes, of which only a few words are used.
//!
//! Every size is a multiple of one unit, and the words in use are at the start of some unit. A new buffer has
//! the start of all its units overwritten. So if memory is handed on too early, whole or in part, data is lost.

use hip::{GrowableBuffer, HipSlice, HipStream, HipView, HipViewMut, LaunchConfig};
use rand::RngExt;
use rand::rngs::StdRng;

use super::{LEN, Queue};

/// In words.
const UNIT: usize = 32 << 10;
/// 3 MiB, so that small and large buffers both occur, and growth crosses pages.
const MOST_UNITS: usize = 24;

enum Memory {
    Plain(HipSlice<u32>),
    Growable(GrowableBuffer<u32>),
}

pub(super) struct Storage {
    memory: Memory,
    /// Where the words in use start.
    start: usize,
}

impl Storage {
    /// A buffer of a random size with a copy of `words`, made on `stream`, which is on the device of `queue`.
    pub(super) fn copy_of(
        rng: &mut StdRng,
        (queue, stream): (&Queue, &HipStream),
        words: &HipView<'_, u32>,
    ) -> hip::Result<Self> {
        let units = rng.random_range(1..=MOST_UNITS);
        // SAFETY: only the words that are copied below are ever read.
        let mut buffer = unsafe { stream.alloc(units * UNIT) }?;
        let mut launch = stream.launch_builder(&queue.scribbler);
        launch.arg(UNIT as u32).arg(&mut buffer);
        // SAFETY: each block writes the start of one unit.
        unsafe { launch.launch(LaunchConfig::new(units as u32, LEN as u32)) }?;
        let (memory, start) = (Memory::Plain(buffer), rng.random_range(0..units) * UNIT);
        let mut storage = Self { memory, start };
        stream.memcpy_dtod(words, &mut storage.words_mut())?;
        Ok(storage)
    }

    pub(super) fn growable(stream: &HipStream, words: &HipView<'_, u32>) -> hip::Result<Self> {
        let mut buffer = stream.alloc_growable(MOST_UNITS * UNIT)?;
        buffer.resize(LEN)?;
        stream.memcpy_dtod(words, &mut buffer)?;
        let memory = Memory::Growable(buffer);
        Ok(Self { memory, start: 0 })
    }

    /// If it is growable, moves the words to its end after growing it, or to its start before shrinking it.
    /// Returns whether it has grown to more pages.
    pub(super) fn resize(&mut self, rng: &mut StdRng, stream: &HipStream) -> hip::Result<bool> {
        let Memory::Growable(buffer) = &mut self.memory else {
            return Ok(false);
        };
        let (old, capacity) = (self.start, buffer.capacity());
        let new = old + rng.random_range(1..=6) * UNIT;
        if new < MOST_UNITS * UNIT {
            buffer.resize_on(stream, new + LEN)?;
            let (mut before, mut after) = buffer.split_at_mut(new);
            stream.memcpy_dtod(&before.slice_mut(old..old + LEN), &mut after)?;
            self.start = new;
        } else {
            let (mut before, after) = buffer.split_at_mut(old);
            stream.memcpy_dtod(&after, &mut before)?;
            buffer.truncate(LEN);
            self.start = 0;
            // It is refused while a graph holds the buffer.
            if let Err(error) = buffer.shrink_to_fit() {
                assert_eq!(error.kind(), hip::ErrorKind::InvalidInput);
            }
        }
        Ok(buffer.capacity() > capacity)
    }

    pub(super) fn is_growable(&self) -> bool {
        matches!(self.memory, Memory::Growable(_))
    }

    pub(super) fn words(&self) -> HipView<'_, u32> {
        let range = self.start..self.start + LEN;
        match &self.memory {
            Memory::Plain(buffer) => buffer.slice(range),
            Memory::Growable(buffer) => buffer.slice(range),
        }
    }

    pub(super) fn words_mut(&mut self) -> HipViewMut<'_, u32> {
        let range = self.start..self.start + LEN;
        match &mut self.memory {
            Memory::Plain(buffer) => buffer.slice_mut(range),
            Memory::Growable(buffer) => buffer.slice_mut(range),
        }
    }
}
