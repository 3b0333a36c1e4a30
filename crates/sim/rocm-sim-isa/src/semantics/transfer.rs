//! Moves data between vector registers and memory.

use super::atomic::Atomic;
use super::simd;
use super::space::Space;
use crate::wave::{LANES, Registers, Row, lanes_of};
use crate::{Arch, FaultKind};

/// With fewer active lanes, loading for each is quicker than loading for all.
const GATHER_LANES: u32 = 12;

/// An address for each lane.
pub(crate) type Addresses = [u64; LANES];

/// The part of a register that an access of one or two bytes uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Whole,
    LowHalf,
    HighHalf,
    /// The low half, with zeros in the other.
    OnlyLowHalf,
    /// The high half, with zeros in the other.
    OnlyHighHalf,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Transfer {
    Load {
        dst: u8,
        size: u32,
        signed: bool,
        part: Part,
    },
    Store {
        data: u8,
        size: u32,
        part: Part,
    },
    Atomic {
        operation: Atomic,
        data: [u8; 2],
        dst: Option<u8>,
    },
}

impl Transfer {
    /// The load or store called `name`, such as `load_d16_hi_u8` or `store_b8_d16_hi`.
    pub(super) fn new(name: &str, dst: u8, data: u8) -> Option<Self> {
        let (verb, qualifiers) = name.split_once('_')?;
        let (mut size, mut signed, mut part) = (None, false, Part::Whole);
        for qualifier in qualifiers.split('_') {
            match qualifier {
                "d16" => part = Part::LowHalf,
                "hi" => part = Part::HighHalf,
                _ => {
                    size = Some(
                        qualifier
                            .strip_prefix(['b', 'u', 'i'])?
                            .parse::<u32>()
                            .ok()?
                            / 8,
                    );
                    signed = qualifier.starts_with('i');
                }
            }
        }
        match verb {
            "load" => Some(Self::Load {
                dst,
                size: size?,
                signed,
                part,
            }),
            "store" => Some(Self::Store {
                data,
                size: size?,
                part,
            }),
            _ => None,
        }
    }

    /// Also knows the atomics of device memory, whose second operand follows the first.
    pub(super) fn with_atomics(name: &str, dst: u8, data: u8, returns: bool) -> Option<Self> {
        let Some(name) = name.strip_prefix("atomic_") else {
            return Self::new(name, dst, data);
        };
        let operation = Atomic::new(name)?;
        let data = [data, data.wrapping_add(1 + u8::from(operation.wide))];
        Some(Self::Atomic {
            operation,
            data,
            dst: returns.then_some(dst),
        })
    }

    /// The transfer as `arch` does it. Registers with error correction, as those of CDNA are, can
    /// only be loaded whole.
    pub(super) fn on(mut self, arch: Arch) -> Self {
        if let Self::Load { part, .. } = &mut self
            && arch.is_cdna()
        {
            *part = match *part {
                Part::LowHalf => Part::OnlyLowHalf,
                Part::HighHalf => Part::OnlyHighHalf,
                other => other,
            };
        }
        self
    }

    /// Bytes for each lane.
    #[inline(always)]
    pub(super) fn size(&self) -> u32 {
        match *self {
            Self::Load { size, .. } | Self::Store { size, .. } => size,
            Self::Atomic { operation, .. } => operation.size() as u32,
        }
    }

    /// The transfer of only the `index`th word, if this is a load or store of several.
    pub(super) fn word(&self, index: u8) -> Option<Self> {
        match *self {
            _ if self.size() <= 4 || u32::from(index) >= self.size() / 4 => None,
            Self::Load {
                dst, signed, part, ..
            } => Some(Self::Load {
                dst: dst.wrapping_add(index),
                size: 4,
                signed,
                part,
            }),
            Self::Store { data, part, .. } => Some(Self::Store {
                data: data.wrapping_add(index),
                size: 4,
                part,
            }),
            Self::Atomic { .. } => None,
        }
    }

    pub(super) fn writes_memory(&self) -> bool {
        !matches!(self, Self::Load { .. })
    }

    /// Gives `lanes` the result of an access that is out of a buffer's range.
    #[inline(never)]
    pub(super) fn read_zeros(&self, vgprs: &mut Registers<Row>, lanes: u32) {
        let (dst, bits) = match *self {
            Self::Load { dst, part, .. } => (dst, part.changed()),
            Self::Atomic { dst: Some(dst), .. } => (dst, u32::MAX),
            _ => return,
        };
        for index in 0..self.size().div_ceil(4) as u8 {
            vgprs[dst.wrapping_add(index)].merge_bits(&Row::default(), lanes, bits);
        }
    }

    /// Runs the transfer for `lanes` of one half.
    #[inline(never)]
    pub(super) fn run(
        &self,
        vgprs: &mut Registers<Row>,
        space: impl Space,
        addresses: &Addresses,
        lanes: u32,
    ) -> Result<(), Box<FaultKind>> {
        let access = Access {
            vgprs,
            space,
            addresses,
            lanes,
        };
        match *self {
            Self::Load {
                dst,
                size,
                signed,
                part,
            } => match size {
                1 => access.load_part::<1>(dst, signed, part),
                2 => access.load_part::<2>(dst, signed, part),
                4 => access.load::<4, 1>(dst),
                8 => access.load::<8, 2>(dst),
                12 => access.load::<12, 3>(dst),
                _ => access.load::<16, 4>(dst),
            },
            Self::Store { data, size, part } => match size {
                1 => access.store::<1>(data, part.shift()),
                2 => access.store::<2>(data, part.shift()),
                4 => access.store::<4>(data, 0),
                8 => access.store::<8>(data, 0),
                12 => access.store::<12>(data, 0),
                _ => access.store::<16>(data, 0),
            },
            Self::Atomic {
                operation,
                data,
                dst,
            } => access.update(operation, data, dst),
        }
    }
}

impl Part {
    /// A register's `word` once `SIZE` bytes of `raw` have been loaded into this part of it.
    #[inline(always)]
    pub(super) fn insert<const SIZE: usize>(self, word: u32, raw: u32, signed: bool) -> u32 {
        let sign = u32::from(signed) << (8 * SIZE - 1);
        word & !self.changed() | (raw ^ sign).wrapping_sub(sign) << self.shift() & self.mask()
    }

    pub(super) fn shift(self) -> u32 {
        if matches!(self, Self::HighHalf | Self::OnlyHighHalf) {
            16
        } else {
            0
        }
    }

    /// The bits that a load replaces.
    pub(super) fn changed(self) -> u32 {
        match self {
            Self::LowHalf | Self::HighHalf => self.mask(),
            _ => u32::MAX,
        }
    }

    fn mask(self) -> u32 {
        if self == Self::Whole {
            u32::MAX
        } else {
            0xffff << self.shift()
        }
    }
}

/// The accesses of one half's lanes.
struct Access<'a, S> {
    vgprs: &'a mut Registers<Row>,
    space: S,
    addresses: &'a Addresses,
    lanes: u32,
}

impl<S: Space> Access<'_, S> {
    #[inline(always)]
    fn gather<const WORDS: usize>(&mut self, first: u8) -> bool {
        let filled;
        let all = if self.lanes == u32::MAX {
            self.addresses
        } else {
            // Inactive lanes borrow an active one's address.
            let spare = self.addresses[self.lanes.trailing_zeros() as usize % LANES];
            let is_active = |lane: usize| self.lanes & 1 << lane != 0;
            filled = addresses(|lane| {
                if is_active(lane) {
                    self.addresses[lane]
                } else {
                    spare
                }
            });
            &filled
        };
        let mut loaded = [[0; WORDS]; LANES];
        if !self.space.gather(all, &mut loaded) {
            return false;
        }
        let mut rows = [Row::default(); WORDS];
        for (lane, words) in loaded.iter().enumerate() {
            for (row, &word) in rows.iter_mut().zip(words) {
                row[lane] = word;
            }
        }
        for (row, index) in rows.iter().zip(0..) {
            self.vgprs[first.wrapping_add(index)].merge(row, self.lanes);
        }
        true
    }

    #[inline(always)]
    fn load<const SIZE: usize, const WORDS: usize>(
        mut self,
        first: u8,
    ) -> Result<(), Box<FaultKind>> {
        let is_dense = self.lanes.count_ones() >= GATHER_LANES;
        if is_dense
            && simd::outlined(
                #[inline(always)]
                || self.gather::<WORDS>(first),
            )
        {
            return Ok(());
        }
        for lane in lanes_of(self.lanes) {
            let words = self.space.load::<SIZE>(lane, self.addresses[lane])?;
            for (&word, index) in words[..WORDS].iter().zip(0..) {
                self.vgprs[first.wrapping_add(index)][lane] = word;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn load_part<const SIZE: usize>(
        mut self,
        dst: u8,
        signed: bool,
        part: Part,
    ) -> Result<(), Box<FaultKind>> {
        let row = &mut self.vgprs[dst];
        for lane in lanes_of(self.lanes) {
            let [raw, ..] = self.space.load::<SIZE>(lane, self.addresses[lane])?;
            row[lane] = part.insert::<SIZE>(row[lane], raw, signed);
        }
        Ok(())
    }

    #[inline(always)]
    fn store<const SIZE: usize>(mut self, first: u8, shift: u32) -> Result<(), Box<FaultKind>> {
        for lane in lanes_of(self.lanes) {
            let word = |index| self.vgprs[first.wrapping_add(index)][lane];
            let words = [word(0) >> shift, word(1), word(2), word(3)];
            self.space
                .store::<SIZE>(lane, self.addresses[lane], words)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn update(
        mut self,
        operation: Atomic,
        data: [u8; 2],
        dst: Option<u8>,
    ) -> Result<(), Box<FaultKind>> {
        for lane in lanes_of(self.lanes) {
            let operands = data.map(|register| self.vgprs.pair(register, lane));
            let old = self
                .space
                .update(lane, self.addresses[lane], operation, operands)?;
            if let Some(dst) = dst {
                self.vgprs[dst][lane] = old as u32;
                if operation.wide {
                    self.vgprs[dst.wrapping_add(1)][lane] = (old >> 32) as u32;
                }
            }
        }
        Ok(())
    }
}

#[inline(always)]
pub(super) fn addresses(address: impl Fn(usize) -> u64) -> Addresses {
    let mut addresses = [0; LANES];
    for (lane, slot) in addresses.iter_mut().enumerate() {
        *slot = address(lane);
    }
    addresses
}
