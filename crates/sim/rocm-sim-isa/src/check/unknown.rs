//! Which bytes of LDS or scratch memory hold a value that was never written, or that derives from one.

use std::ops::Range;

use crate::semantics::footprint::{Accesses, Action, Update};
use crate::wave::{LANES, lanes_of, mask_where};

/// One mark for each of up to 16 bytes, the first lowest. Zero stands for a byte that is known.
pub(super) type Marks = u128;

/// Marks a byte that was never written, or is a copy of one.
pub(super) const UNWRITTEN: u8 = 1;
/// Marks a byte that was computed from one that was never written.
pub(super) const DERIVED: u8 = 2;

/// `size` bytes with the same `mark`.
pub(super) fn all(mark: u8, size: u32) -> Marks {
    Marks::from_le_bytes([mark; 16]) >> (128 - 8 * size)
}

/// Marks as unwritten each byte whose bit is set.
pub(super) fn from_bits(bits: u16) -> Marks {
    Marks::from_le_bytes(std::array::from_fn(|byte| {
        UNWRITTEN * (bits >> byte & 1) as u8
    }))
}

/// A bit for each byte that has `mark`.
pub(super) fn to_bits(marks: Marks, mark: u8) -> u16 {
    let bits = marks.to_le_bytes().into_iter().zip(0..);
    bits.map(|(found, byte)| u16::from(found == mark) << byte)
        .sum()
}

/// The `SIZE` bytes at `offset`, or zeros if they are not all there.
#[inline(always)]
pub(super) fn read<const SIZE: usize>(plane: &[u8], offset: usize) -> u128 {
    let mut bytes = [0; 16];
    if let Some(found) = plane.get(offset..offset + SIZE) {
        bytes[..SIZE].copy_from_slice(found);
    }
    u128::from_le_bytes(bytes)
}

/// Replaces the `SIZE` bytes at `offset`, if they are all there.
#[inline(always)]
pub(super) fn write<const SIZE: usize>(plane: &mut [u8], offset: usize, bytes: u128) {
    if let Some(found) = plane.get_mut(offset..offset + SIZE) {
        found.copy_from_slice(&bytes.to_le_bytes()[..SIZE]);
    }
}

/// The bytes that `lanes` access, if those are consecutive and each starts where the one before ends.
#[inline(always)]
pub(super) fn contiguous(
    lanes: u32,
    size: usize,
    offset: impl Fn(usize) -> usize,
) -> Option<Range<usize>> {
    let (first, count) = (lanes_of(lanes).next()?, lanes.count_ones() as usize);
    let origin = (offset(first) as u32).wrapping_sub((first * size) as u32);
    let in_step =
        mask_where(|lane| offset(lane) as u32 == origin.wrapping_add((lane * size) as u32));
    let is_run = (lanes >> first).trailing_ones() as usize == count;
    (is_run && lanes & !in_step == 0).then(|| offset(first)..offset(first) + count * size)
}

/// Calls a method whose constant parameter is the size of an access.
macro_rules! with_size {
    ($size:expr, $receiver:ident.$method:ident($($argument:expr),*)) => {
        match $size {
            1 => $receiver.$method::<1>($($argument),*),
            2 => $receiver.$method::<2>($($argument),*),
            4 => $receiver.$method::<4>($($argument),*),
            8 => $receiver.$method::<8>($($argument),*),
            12 => $receiver.$method::<12>($($argument),*),
            _ => $receiver.$method::<16>($($argument),*),
        }
    };
}
pub(super) use with_size;

/// The marks of the bytes that each lane of half a wave stores or has loaded.
pub(super) type LaneMarks = [Marks; LANES];

/// A mark for each byte.
#[derive(Debug, Default)]
pub(super) struct UnknownBytes {
    marks: Vec<u8>,
    /// No byte before this one is marked.
    known: usize,
}

impl UnknownBytes {
    /// Becomes `len` bytes that were never written.
    pub(super) fn reset(&mut self, len: usize) {
        self.marks.clear();
        self.marks.resize(len, UNWRITTEN);
        self.known = 0;
    }

    /// No byte before this one is marked.
    #[inline(always)]
    pub(super) fn known_len(&self) -> usize {
        self.known
    }

    /// Finds out how far the marks are clear, so that accesses there need not look.
    pub(super) fn survey(&mut self) {
        let clear = self.marks[self.known..]
            .chunks(64)
            .take_while(|chunk| chunk.iter().fold(0, |all, mark| all | mark) == 0);
        self.known += clear.map(<[u8]>::len).sum::<usize>();
    }

    /// Follows `accesses`, in which each lane's memory starts `pitch` bytes after the one before.
    ///
    /// `stored` marks the operands, unless all are known. Returns the marks of what was read, unless all is known.
    #[inline(always)]
    pub(super) fn follow(
        &mut self,
        accesses: &Accesses,
        pitch: usize,
        stored: Option<&LaneMarks>,
    ) -> Option<Box<LaneMarks>> {
        with_size!(
            accesses.operation.size,
            self.follow_sized(accesses, pitch, stored)
        )
    }

    #[inline(always)]
    fn follow_sized<const SIZE: usize>(
        &mut self,
        accesses: &Accesses,
        pitch: usize,
        stored: Option<&LaneMarks>,
    ) -> Option<Box<LaneMarks>> {
        let offset = |lane: usize| {
            (accesses.first_lane + lane) * pitch + accesses.addresses[lane] as u32 as usize
        };
        let operand = |lane: usize| stored.map_or(0, |marks| marks[lane]);
        if stored.is_some() {
            self.known = 0;
        } else if pitch == 0 {
            let last = self.known as i64 - SIZE as i64;
            if accesses.lanes & mask_where(|lane| i64::from(accesses.addresses[lane] as u32) > last)
                == 0
            {
                return None;
            }
            if let Some(marks) =
                contiguous(accesses.lanes, SIZE, offset).and_then(|range| self.marks.get_mut(range))
            {
                if accesses.operation.action == Action::Store {
                    marks.fill(0);
                }
                if marks.iter().fold(0, |all, mark| all | mark) == 0 {
                    return None;
                }
            }
        }
        let mut loaded: Option<Box<LaneMarks>> = None;
        match accesses.operation.action {
            Action::Store => {
                lanes_of(accesses.lanes)
                    .for_each(|lane| write::<SIZE>(&mut self.marks, offset(lane), operand(lane)));
            }
            action => {
                for lane in lanes_of(accesses.lanes) {
                    let old = read::<SIZE>(&self.marks, offset(lane));
                    if old != 0 {
                        loaded.get_or_insert_default()[lane] = old;
                    }
                    let new = match action {
                        Action::Atomic(Update::Swap) => operand(lane),
                        Action::Atomic(_) if old | operand(lane) != 0 => all(DERIVED, SIZE as u32),
                        _ => continue,
                    };
                    write::<SIZE>(&mut self.marks, offset(lane), new);
                }
            }
        }
        loaded
    }
}
