//! Moves data between vector registers and memory, once each lane's address has been checked.

use super::Context;
use super::atomic::Atomic;
use crate::memory::{self, Bounds};
use crate::wave::{LANES, Registers, Row, Wave, join, lanes_of, mask_where};
use crate::{Access, FaultKind, GROUP_APERTURE_HI, PRIVATE_APERTURE_HI};

/// An address for each lane.
pub(super) type Addresses = [u64; LANES];

/// What addresses are relative to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Space {
    Global,
    Lds,
    Scratch,
    /// Any of the others, by the high half of the address.
    Flat,
}

/// The part of a register that an access of one or two bytes uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Whole,
    LowHalf,
    HighHalf,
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

    /// Bytes for each lane.
    #[inline(always)]
    pub(super) fn size(&self) -> u32 {
        match *self {
            Self::Load { size, .. } | Self::Store { size, .. } => size,
            Self::Atomic { operation, .. } => 4 << u8::from(operation.wide),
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

    /// Runs the transfer for the active lanes of one half. Those outside `in_range` touch no
    /// memory, and read zero.
    #[inline(always)]
    pub(super) fn run(
        &self,
        wave: &mut Wave,
        context: &mut Context<'_>,
        half: usize,
        space: Space,
        addresses: &mut Addresses,
        in_range: u32,
    ) -> Result<(), FaultKind> {
        let active = wave.active(half);
        let access = if matches!(self, Self::Load { .. }) {
            Access::Read
        } else {
            Access::Write
        };
        context.has_stored |= access == Access::Write && space != Space::Scratch;
        let mut request = Request {
            addresses,
            size: self.size(),
            access,
        };
        let valid = request.resolve(wave, context, half, space, active & in_range)?;
        let vgprs = &mut wave.vgprs[half % 2];
        if active != valid {
            self.read_zeros(vgprs, active & !valid);
        }
        // SAFETY: `resolve` found `size` bytes at each valid lane's address to be in memory that
        // allows the access and that `wave` or `context` keeps alive.
        unsafe { self.apply(vgprs, addresses, valid) }
    }

    #[inline(never)]
    fn read_zeros(&self, vgprs: &mut Registers<Row>, lanes: u32) {
        let (dst, bits) = match *self {
            Self::Load { dst, part, .. } => (dst, part.mask()),
            Self::Atomic { dst: Some(dst), .. } => (dst, u32::MAX),
            _ => return,
        };
        for index in 0..self.size().div_ceil(4) as u8 {
            vgprs[dst.wrapping_add(index)].merge_bits(&Row::default(), lanes, bits);
        }
    }

    /// # Safety
    ///
    /// The address of each of `lanes` must be valid for this transfer.
    unsafe fn apply(
        &self,
        vgprs: &mut Registers<Row>,
        addresses: &Addresses,
        lanes: u32,
    ) -> Result<(), FaultKind> {
        // SAFETY: by the caller's promise; each arm accesses `size` bytes.
        unsafe {
            match *self {
                Self::Load { dst, size: 4, .. } => load_words::<1>(vgprs, dst, addresses, lanes),
                Self::Load { dst, size: 8, .. } => load_words::<2>(vgprs, dst, addresses, lanes),
                Self::Load { dst, size: 12, .. } => load_words::<3>(vgprs, dst, addresses, lanes),
                Self::Load { dst, size: 16, .. } => load_words::<4>(vgprs, dst, addresses, lanes),
                Self::Store { data, size: 4, .. } => {
                    store_words::<1>(vgprs, data, addresses, lanes)
                }
                Self::Store { data, size: 8, .. } => {
                    store_words::<2>(vgprs, data, addresses, lanes)
                }
                Self::Store { data, size: 12, .. } => {
                    store_words::<3>(vgprs, data, addresses, lanes)
                }
                Self::Store { data, size: 16, .. } => {
                    store_words::<4>(vgprs, data, addresses, lanes)
                }
                Self::Load {
                    dst,
                    size,
                    signed,
                    part,
                } => {
                    let sign = u32::from(signed) << (8 * size - 1);
                    let mut row = Row::default();
                    for lane in lanes_of(lanes) {
                        let raw = if size == 2 {
                            memory::load(addresses[lane], 2)
                        } else {
                            memory::load(addresses[lane], 1)
                        };
                        row[lane] = (raw as u32 ^ sign).wrapping_sub(sign) << part.shift();
                    }
                    vgprs[dst].merge_bits(&row, lanes, part.mask());
                }
                Self::Store { data, size, part } => {
                    for lane in lanes_of(lanes) {
                        memory::store(
                            addresses[lane],
                            size.min(2),
                            (vgprs[data][lane] >> part.shift()).into(),
                        );
                    }
                }
                Self::Atomic {
                    operation: Atomic { wide, update },
                    data,
                    dst,
                } => {
                    for lane in lanes_of(lanes) {
                        let [first, second] = data.map(|register| vgprs.pair(register, lane));
                        let old = memory::update(addresses[lane], wide, |old| {
                            update(old, first, second)
                        })?;
                        if let Some(dst) = dst {
                            vgprs[dst][lane] = old as u32;
                            if wide {
                                vgprs[dst.wrapping_add(1)][lane] = (old >> 32) as u32;
                            }
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

impl Part {
    fn shift(self) -> u32 {
        if self == Self::HighHalf { 16 } else { 0 }
    }

    fn mask(self) -> u32 {
        if self == Self::Whole {
            u32::MAX
        } else {
            0xffff << self.shift()
        }
    }
}

/// # Safety
///
/// `WORDS` words at the address of each of `lanes` must be readable.
#[inline(always)]
unsafe fn load_words<const WORDS: u8>(
    vgprs: &mut Registers<Row>,
    first: u8,
    addresses: &Addresses,
    lanes: u32,
) {
    for lane in lanes_of(lanes) {
        for pair in 0..WORDS.div_ceil(2) {
            let (word, is_pair) = (2 * pair, 2 * pair + 1 < WORDS);
            // SAFETY: inside the words, which the caller vouches for.
            let value = unsafe {
                memory::load(
                    addresses[lane] + 4 * u64::from(word),
                    if is_pair { 8 } else { 4 },
                )
            };
            vgprs[first.wrapping_add(word)][lane] = value as u32;
            if is_pair {
                vgprs[first.wrapping_add(word + 1)][lane] = (value >> 32) as u32;
            }
        }
    }
}

/// # Safety
///
/// `WORDS` words at the address of each of `lanes` must be writable.
#[inline(always)]
unsafe fn store_words<const WORDS: u8>(
    vgprs: &Registers<Row>,
    first: u8,
    addresses: &Addresses,
    lanes: u32,
) {
    for lane in lanes_of(lanes) {
        for pair in 0..WORDS.div_ceil(2) {
            let (word, is_pair) = (2 * pair, 2 * pair + 1 < WORDS);
            let value = vgprs.pair(first.wrapping_add(word), lane);
            // SAFETY: inside the words, which the caller vouches for.
            unsafe {
                memory::store(
                    addresses[lane] + 4 * u64::from(word),
                    if is_pair { 8 } else { 4 },
                    value,
                )
            };
        }
    }
}

/// An access that has yet to be checked.
struct Request<'a> {
    addresses: &'a mut Addresses,
    size: u32,
    access: Access,
}

impl Request<'_> {
    /// Turns the addresses of `lanes` into host addresses, and returns the lanes that may use
    /// theirs. An access beyond LDS is dropped, as in hardware; any other is a fault.
    #[inline(always)]
    fn resolve(
        &mut self,
        wave: &mut Wave,
        context: &mut Context<'_>,
        half: usize,
        space: Space,
        lanes: u32,
    ) -> Result<u32, FaultKind> {
        let (lds, scratch) = match space {
            Space::Global => (0, 0),
            Space::Lds => (lanes, 0),
            Space::Scratch => (0, lanes),
            Space::Flat => (
                lanes & self.in_aperture(GROUP_APERTURE_HI),
                lanes & self.in_aperture(PRIVATE_APERTURE_HI),
            ),
        };
        self.check_global(context, lanes & !lds & !scratch)?;
        if scratch != 0 {
            let size = wave.scratch_size;
            if let Some(lane) = lanes_of(scratch & !self.offsets_below(size.into())).next() {
                return Err(FaultKind::Scratch {
                    offset: self.addresses[lane] as u32,
                    size,
                });
            }
            let base = wave.scratch.address();
            self.rebase(scratch, |lane| {
                base + (half * LANES + lane) as u64 * u64::from(size)
            });
        }
        if lds == 0 {
            return Ok(lanes);
        }
        let dropped = lds & !self.offsets_below(context.lds.size());
        let base = context.lds.address();
        self.rebase(lds, |_| base);
        Ok(lanes & !dropped)
    }

    #[inline(always)]
    fn check_global(&self, context: &mut Context<'_>, mut unchecked: u32) -> Result<(), FaultKind> {
        // Usually the first lane's allocation holds all the others' addresses too.
        while let Some(lane) = lanes_of(unchecked).next() {
            let address = self.addresses[lane];
            let bounds = context.memory.bounds(address, self.access);
            if !bounds.contains(address, self.size) {
                context.memory.check(address, self.size, self.access)?;
            }
            unchecked &=
                !(1 << lane | mask_where(|lane| bounds.contains(self.addresses[lane], self.size)));
        }
        Ok(())
    }

    #[inline(always)]
    fn in_aperture(&self, high: u32) -> u32 {
        mask_where(|lane| self.addresses[lane] & join(0, u32::MAX) == join(0, high))
    }

    /// The lanes whose access, at the low half of the address, ends within `len` bytes.
    #[inline(always)]
    fn offsets_below(&self, len: u64) -> u32 {
        mask_where(|lane| {
            Bounds { start: 0, len }.contains((self.addresses[lane] as u32).into(), self.size)
        })
    }

    #[inline(always)]
    fn rebase(&mut self, lanes: u32, base: impl Fn(usize) -> u64) {
        for (lane, address) in self.addresses.iter_mut().enumerate() {
            let rebased = base(lane).wrapping_add((*address as u32).into());
            *address = if lanes & 1 << lane != 0 {
                rebased
            } else {
                *address
            };
        }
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
