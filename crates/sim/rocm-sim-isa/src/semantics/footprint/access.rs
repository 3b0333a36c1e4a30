//! Accesses to memory, in the same terms for every instruction and address space.

use crate::decode::fields::File;
use crate::semantics::transfer::{Addresses, Transfer};
use crate::wave::{LANES, Wave, mask_where};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Space {
    Global,
    Lds,
    Scratch,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Load,
    Store,
    Atomic(Update),
}

/// What an atomic operation does to the old value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Update {
    Swap,
    CompareAndSwap,
    /// Doing it twice is doing it once: a minimum, a maximum, or setting or clearing bits.
    Bound,
    Accumulate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bank {
    Scalar,
    Lanes(File),
}

impl Bank {
    pub(crate) fn file(self) -> Option<File> {
        match self {
            Self::Scalar => None,
            Self::Lanes(file) => Some(file),
        }
    }
}

/// The registers that an instruction moves to or from memory.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Data {
    pub(crate) bank: Bank,
    pub(crate) first: u8,
    pub(crate) words: u8,
    /// The bit of the first register at which the bytes start.
    pub(crate) shift: u8,
    /// The bits of each register that a load replaces.
    pub(crate) changed: u32,
}

impl Data {
    pub(crate) fn word(&self, wave: &Wave, lane: usize, index: u8) -> u32 {
        let register = self.first.wrapping_add(index);
        match self.bank {
            Bank::Scalar => wave.sgprs[register],
            Bank::Lanes(File::Vector) => wave.lane(register, lane),
            Bank::Lanes(File::Accumulation) => wave.agprs[lane / LANES % 2][register][lane % LANES],
        }
    }

    pub(crate) fn word_mut<'w>(&self, wave: &'w mut Wave, lane: usize, index: u8) -> &'w mut u32 {
        let register = self.first.wrapping_add(index);
        match self.bank {
            Bank::Scalar => &mut wave.sgprs[register],
            Bank::Lanes(file) => &mut wave.file_mut(file)[lane / LANES % 2][register][lane % LANES],
        }
    }

    /// The `size` bytes of a lane, at most 16.
    pub(crate) fn bytes(&self, wave: &Wave, lane: usize, size: u32) -> u128 {
        let word = |index| u128::from(self.word(wave, lane, index)) << (32 * index);
        let all = (0..self.words.min(4)).map(word).sum::<u128>();
        all >> self.shift & u128::MAX >> (128 - 8 * size)
    }
}

/// What each lane does at one address.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Operation {
    pub(crate) action: Action,
    /// At most 16 bytes.
    pub(crate) size: u32,
    /// What is stored, or an atomic's first operand. `None` for what goes from memory straight to LDS.
    pub(crate) data: Option<Data>,
    pub(crate) result: Option<Data>,
    /// Whether the compiler may have added it to a load that the program asks for.
    pub(crate) may_be_unused: bool,
}

impl Operation {
    pub(super) fn new(name: &str, transfer: Transfer, bank: Bank) -> Self {
        let size = transfer.size();
        let registers = |first, shift: u32, changed| Data {
            bank,
            first,
            words: size.div_ceil(4) as u8,
            shift: shift as u8,
            changed,
        };
        let whole = |first| registers(first, 0, u32::MAX);
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let (action, data, result) = match transfer {
            Transfer::Load { dst, part, .. } => {
                let result = registers(dst, part.shift(), part.changed());
                (Action::Load, None, Some(result))
            }
            Transfer::Store { data, part, .. } => {
                let data = registers(data, part.shift(), u32::MAX);
                (Action::Store, Some(data), None)
            }
            Transfer::Atomic { data, dst, .. } => {
                let update = match () {
                    () if has(&["_cmp"]) => Update::CompareAndSwap,
                    () if has(&["swap", "xchg"]) => Update::Swap,
                    () if has(&["_min", "_max", "_or_", "_and_"]) => Update::Bound,
                    () => Update::Accumulate,
                };
                (Action::Atomic(update), Some(whole(data[0])), dst.map(whole))
            }
        };
        Self {
            action,
            size,
            data,
            result,
            may_be_unused: false,
        }
    }

    /// The part of it that concerns `count` words from the `first`.
    pub(super) fn words(self, first: u8, count: u8) -> Self {
        let cut = |data: Data| Data {
            first: data.first.wrapping_add(first),
            words: count,
            ..data
        };
        Self {
            size: self.size.min(4 * u32::from(count)),
            data: self.data.map(cut),
            result: self.result.map(cut),
            ..self
        }
    }
}

/// The accesses of one half of a wave to one space. Of an address in LDS or scratch the low half counts.
#[derive(Debug, Clone)]
pub(crate) struct Accesses {
    pub(crate) operation: Operation,
    pub(crate) space: Space,
    /// The wave's number for the half's first lane.
    pub(crate) first_lane: usize,
    pub(crate) lanes: u32,
    pub(crate) addresses: Addresses,
    /// Whether each lane's access starts where that of the lane before ends, idle lanes too. Most checks then need only the ends.
    pub(crate) is_run: bool,
}

impl Accesses {
    /// That of the first active lane.
    #[inline(always)]
    pub(crate) fn first_address(&self) -> u64 {
        self.addresses[self.lanes.trailing_zeros() as usize % LANES]
    }

    /// That of the last active lane.
    pub(crate) fn last_address(&self) -> u64 {
        self.addresses[self.lanes.ilog2() as usize]
    }

    /// Whether all lanes have one address.
    #[inline(always)]
    pub(crate) fn is_uniform(&self) -> bool {
        self.lanes & mask_where(|lane| self.addresses[lane] != self.first_address()) == 0
    }
}
