//! Sixteen neighbouring lanes of a register.

use std::mem::offset_of;
use std::ptr;

use crate::decode::fields::{FIRST_AGPR, FIRST_VGPR};
use crate::wave::{Registers, Row, Wave, join};

pub(super) const SIDE: usize = 16;

/// One value for each lane of a group of 16.
pub(super) type Line<T> = [T; SIDE];

/// Lines that are aligned for the widest vector instructions.
#[derive(Debug)]
#[repr(align(64))]
pub(super) struct Lines<T, const COUNT: usize>(pub(super) [Line<T>; COUNT]);

impl<T: Copy + Default, const COUNT: usize> Default for Lines<T, COUNT> {
    #[inline(always)]
    fn default() -> Self {
        Self([[T::default(); SIDE]; COUNT])
    }
}

#[inline(always)]
pub(super) fn each<T: Copy + Default>(value: impl Fn(usize) -> T) -> Line<T> {
    let mut line = [T::default(); SIDE];
    for (lane, slot) in line.iter_mut().enumerate() {
        *slot = value(lane);
    }
    line
}

/// Where a line is, as its distance in bytes from the start of a [`Wave`]. Finding a line from its
/// register and its lanes each time would cost as much as converting it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Place(u32);

/// The bytes of one half of a register file.
const HALF: usize = size_of::<Registers<Row>>();

impl Place {
    /// A group of lanes, `count` registers after the one with this source code. A scalar has none.
    pub(super) fn new(code: u16, count: usize, group: usize) -> Option<Self> {
        let file = match code {
            ..FIRST_VGPR => return None,
            FIRST_VGPR..FIRST_AGPR => offset_of!(Wave, vgprs),
            FIRST_AGPR.. => offset_of!(Wave, agprs),
        };
        let register = (code as u8).wrapping_add(count as u8);
        let row = group / 2 % 2 * HALF + usize::from(register) * size_of::<Row>();
        Some(Self(
            (file + row + group % 2 * size_of::<Line<u32>>()) as u32,
        ))
    }

    #[inline(always)]
    pub(super) fn line(self, wave: &mut Wave) -> &mut Line<u32> {
        // SAFETY: a place is half of a `Row` in one of the wave's two files, which are arrays of those.
        unsafe { &mut *ptr::from_mut(wave).byte_add(self.0 as usize).cast() }
    }
}

/// The 64-bit values whose low and high words are in these places.
#[inline(always)]
pub(super) fn wide_line(wave: &mut Wave, [low, high]: [Place; 2]) -> Line<u64> {
    let (low, high) = (*low.line(wave), *high.line(wave));
    each(|lane| join(low[lane], high[lane]))
}
