//! Sorts the lanes of an instruction into visits to lines.

use super::{Bytes, LINE, Shadow, span};
use crate::semantics::footprint::Accesses;
use crate::wave::{LANES, lanes_of, mask_where};

/// Accesses of consecutive lanes to one line, a constant distance apart.
#[derive(Debug, Clone, Copy)]
pub(in crate::check) struct Visit {
    /// The line's index in its shadow.
    pub(in crate::check) line: u64,
    pub(in crate::check) first_lane: usize,
    pub(in crate::check) lanes: usize,
    /// Where the first lane's access starts, which may be in the line before.
    pub(in crate::check) first: i64,
    pub(in crate::check) stride: i64,
    pub(in crate::check) size: u64,
}

impl Visit {
    /// Each lane, with where its access starts.
    #[inline(always)]
    pub(in crate::check) fn starts(&self) -> impl Iterator<Item = (usize, i64)> {
        (0..self.lanes).map(|index| {
            (
                self.first_lane + index,
                self.first + self.stride * index as i64,
            )
        })
    }

    /// The lowest byte, and the length from there to the highest.
    #[inline(always)]
    fn extent(&self) -> (i64, u64) {
        let reach = self.stride * (self.lanes as i64 - 1);
        (self.first + reach.min(0), reach.unsigned_abs() + self.size)
    }

    #[inline(always)]
    pub(in crate::check) fn bytes(&self) -> Bytes {
        if self.stride.unsigned_abs() <= self.size {
            let (lowest, len) = self.extent();
            return span(lowest, len);
        }
        self.starts()
            .fold(0, |bytes, (_, start)| bytes | span(start, self.size))
    }

    /// A bit for each word of the line from the lowest that is accessed to the highest.
    #[inline(always)]
    pub(in crate::check) fn words(&self) -> u32 {
        let (lowest, len) = self.extent();
        let highest = (lowest + len as i64 - 1).min(LINE as i64 - 1);
        u32::MAX << (lowest.max(0) / 4) & u32::MAX >> (31 - highest / 4)
    }
}

/// Calls `visit` for the `lanes` of `accesses`, all of which start within `shadow`.
#[inline(always)]
pub(in crate::check) fn visits(
    shadow: &Shadow,
    accesses: &Accesses,
    mut lanes: u32,
    mut visit: impl FnMut(Visit),
) {
    let size = u64::from(accesses.operation.size);
    let offset = |lane: usize| accesses.addresses[lane % LANES].wrapping_sub(shadow.start);
    while let Some(first_lane) = lanes_of(lanes).next() {
        let (line, first) = (offset(first_lane) / LINE, offset(first_lane) % LINE);
        let mut next = Visit {
            line,
            first_lane,
            lanes: 1,
            first: first.cast_signed(),
            stride: 0,
            size,
        };
        let run = (lanes >> first_lane).trailing_ones() as usize;
        let stride = offset(first_lane + 1).wrapping_sub(offset(first_lane));
        if stride == size && first + size <= LINE {
            let follows =
                |lane: usize| offset(lane).wrapping_sub(offset(lane.wrapping_sub(1))) == size;
            let in_step = match accesses.is_run {
                true => u32::MAX,
                false => mask_where(follows) | 1 << first_lane,
            };
            let fitting = ((LINE - first) as u32 / size as u32) as usize;
            next.lanes = fitting.min(((lanes & in_step) >> first_lane).trailing_ones() as usize);
            next.stride = if next.lanes > 1 {
                size.cast_signed()
            } else {
                0
            };
        }
        let mut start = first.wrapping_add(stride.wrapping_mul(next.lanes as u64));
        while next.lanes < run
            && first.max(start) <= LINE - size
            && offset(first_lane + next.lanes) == line * LINE + start
        {
            (next.lanes, next.stride) = (next.lanes + 1, stride.cast_signed());
            start = start.wrapping_add(stride);
        }
        lanes &= (u64::MAX << (first_lane + next.lanes)) as u32;
        loop {
            visit(next);
            (next.line, next.first) = (next.line + 1, next.first - LINE as i64);
            if next.first + size.cast_signed() <= 0 || next.line * LINE >= shadow.len {
                break;
            }
        }
    }
}
