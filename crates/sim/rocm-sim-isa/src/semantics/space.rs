//! The address spaces, as one lane's access finds them. Every access is checked here.

use super::atomic::Atomic;
use super::transfer::Addresses;
use crate::memory::{self, Bounds, Memory};
use crate::wave::{LANES, join};
use crate::{Access, FaultKind, GROUP_APERTURE_HI, PRIVATE_APERTURE_HI};

/// Up to 16 bytes, followed by zeros.
pub(super) type Words = [u32; 4];

type Checked<T> = Result<T, Box<FaultKind>>;

/// Memory that lanes access. `SIZE` is 1, 2, 4, 8, 12 or 16 bytes.
pub(super) trait Space {
    fn load<const SIZE: usize>(&mut self, lane: usize, address: u64) -> Checked<Words>;

    /// Loads for every lane, if one check shows that all can. Else it is `false`, and callers go
    /// lane by lane.
    fn gather<const WORDS: usize>(
        &mut self,
        addresses: &Addresses,
        loaded: &mut [[u32; WORDS]; LANES],
    ) -> bool;

    fn store<const SIZE: usize>(&mut self, lane: usize, address: u64, words: Words) -> Checked<()>;

    /// Applies `operation` with its two operands, and returns the old value.
    fn update(
        &mut self,
        lane: usize,
        address: u64,
        operation: Atomic,
        operands: [u64; 2],
    ) -> Checked<u64>;
}

/// Device memory, for the accesses of one instruction.
pub(super) struct Global<'a, 'd> {
    memory: &'a mut Memory<'d>,
    /// The allocations that the latest read and write were in. The next lane's usually is too.
    recent: [Bounds; 2],
}

impl<'a, 'd> Global<'a, 'd> {
    #[inline(always)]
    pub(super) fn new(memory: &'a mut Memory<'d>) -> Self {
        let recent = Default::default();
        Self { memory, recent }
    }

    #[inline(always)]
    fn check(&mut self, address: u64, size: usize, access: Access) -> Checked<()> {
        let recent = &mut self.recent[usize::from(access == Access::Write)];
        if !recent.contains(address, size as u32) {
            *recent = self.memory.check(address, size as u32, access)?;
        }
        Ok(())
    }
}

impl Space for Global<'_, '_> {
    #[inline(always)]
    fn load<const SIZE: usize>(&mut self, _: usize, address: u64) -> Checked<Words> {
        if let Err(fault) = self.check(address, SIZE, Access::Read) {
            let word = (SIZE == 4).then(|| self.memory.load_cut_word(address));
            return Ok([word.flatten().ok_or(fault)?, 0, 0, 0]);
        }
        let mut words = [0; 4];
        for start in (0..SIZE).step_by(8) {
            // SAFETY: within the bytes just checked, which `memory` keeps alive.
            let value =
                unsafe { memory::load(address + start as u64, (SIZE - start).min(8) as u32) };
            (words[start / 4], words[start / 4 + 1]) = (value as u32, (value >> 32) as u32);
        }
        Ok(words)
    }

    #[inline(always)]
    fn gather<const WORDS: usize>(
        &mut self,
        addresses: &Addresses,
        loaded: &mut [[u32; WORDS]; LANES],
    ) -> bool {
        let bounds = self.memory.bounds(addresses[0], Access::Read);
        let low_bits = if WORDS == 1 { 3 } else { 7 };
        let (mut all_inside, mut any_bits) = (true, 0);
        for &address in addresses {
            all_inside &= bounds.contains(address, 4 * WORDS as u32);
            any_bits |= address;
        }
        if !all_inside || any_bits & low_bits != 0 {
            return false;
        }
        for (words, address) in loaded.iter_mut().zip(addresses) {
            // The mask changes nothing, but tells the compiler the alignment.
            let address = address & !low_bits;
            for (index, pair) in words.chunks_mut(2).enumerate() {
                let start = address + 8 * index as u64;
                // SAFETY: within the bytes just checked, which `memory` keeps alive.
                let value = unsafe { memory::load(start, size_of_val(pair) as u32) };
                pair.copy_from_slice(&[value as u32, (value >> 32) as u32][..pair.len()]);
            }
        }
        true
    }

    #[inline(always)]
    fn store<const SIZE: usize>(&mut self, _: usize, address: u64, words: Words) -> Checked<()> {
        self.check(address, SIZE, Access::Write)?;
        for start in (0..SIZE).step_by(8) {
            let value = join(words[start / 4], words[start / 4 + 1]);
            // SAFETY: within the bytes just checked, which `memory` keeps alive.
            unsafe { memory::store(address + start as u64, (SIZE - start).min(8) as u32, value) };
        }
        Ok(())
    }

    fn update(
        &mut self,
        _: usize,
        address: u64,
        operation: Atomic,
        [first, second]: [u64; 2],
    ) -> Checked<u64> {
        self.check(address, operation.size(), Access::Write)?;
        let new = |old| (operation.update)(old, first, second);
        // SAFETY: the bytes were just checked, and `memory` keeps them alive.
        Ok(unsafe { memory::update(address, operation.wide, new) }?)
    }
}

/// Memory that only this thread touches, addressed by the low half of an address.
pub(super) trait Local {
    /// The bytes of an access, or `None` if it reads zeros and writes nothing.
    fn bytes(&mut self, lane: usize, offset: u32, size: usize) -> Checked<Option<&mut [u8]>>;
}

impl<T: Local> Space for T {
    #[inline(always)]
    fn load<const SIZE: usize>(&mut self, lane: usize, address: u64) -> Checked<Words> {
        let mut words = [0; 4];
        if let Some(bytes) = self.bytes(lane, address as u32, SIZE)? {
            bytemuck::bytes_of_mut(&mut words)[..SIZE].copy_from_slice(bytes);
        }
        Ok(words)
    }

    #[inline(always)]
    fn gather<const WORDS: usize>(
        &mut self,
        addresses: &Addresses,
        loaded: &mut [[u32; WORDS]; LANES],
    ) -> bool {
        for (lane, (words, &address)) in loaded.iter_mut().zip(addresses).enumerate() {
            let Ok(Some(bytes)) = self.bytes(lane, address as u32, 4 * WORDS) else {
                return false;
            };
            bytemuck::cast_slice_mut(words).copy_from_slice(bytes);
        }
        true
    }

    #[inline(always)]
    fn store<const SIZE: usize>(&mut self, lane: usize, address: u64, words: Words) -> Checked<()> {
        if let Some(bytes) = self.bytes(lane, address as u32, SIZE)? {
            bytes.copy_from_slice(&bytemuck::bytes_of(&words)[..SIZE]);
        }
        Ok(())
    }

    fn update(
        &mut self,
        lane: usize,
        address: u64,
        operation: Atomic,
        [first, second]: [u64; 2],
    ) -> Checked<u64> {
        if !address.is_multiple_of(operation.size() as u64) {
            return Err(FaultKind::MisalignedAtomic { address }.into());
        }
        let [low, high, ..] = if operation.wide {
            self.load::<8>(lane, address)?
        } else {
            self.load::<4>(lane, address)?
        };
        let new = (operation.update)(join(low, high), first, second);
        let words = [new as u32, (new >> 32) as u32, 0, 0];
        if operation.wide {
            self.store::<8>(lane, address, words)?;
        } else {
            self.store::<4>(lane, address, words)?;
        }
        Ok(join(low, high))
    }
}

/// A workgroup's LDS. An access beyond it is dropped, as in hardware, and kernels rely on that.
pub(super) struct Lds<'a>(pub(super) &'a mut [u8]);

impl Local for Lds<'_> {
    #[inline(always)]
    fn bytes(&mut self, _: usize, offset: u32, size: usize) -> Checked<Option<&mut [u8]>> {
        Ok(self.0.get_mut(offset as usize..offset as usize + size))
    }
}

/// The private memory of 32 lanes, one after the other.
pub(super) struct Scratch<'a> {
    pub(super) bytes: &'a mut [u8],
    /// Bytes for each lane.
    pub(super) size: u32,
}

impl Local for Scratch<'_> {
    #[inline(always)]
    fn bytes(&mut self, lane: usize, offset: u32, size: usize) -> Checked<Option<&mut [u8]>> {
        if offset as usize + size > self.size as usize {
            let size = self.size;
            return Err(FaultKind::Scratch { offset, size }.into());
        }
        let start = lane * self.size as usize + offset as usize;
        Ok(Some(&mut self.bytes[start..start + size]))
    }
}

/// Any of the others, by the high half of the address.
pub(super) struct Flat<'a, 'd> {
    pub(super) global: Global<'a, 'd>,
    pub(super) lds: Lds<'a>,
    pub(super) scratch: Scratch<'a>,
}

macro_rules! by_aperture {
    ($flat:ident, $address:ident, $($call:tt)*) => {
        match ($address >> 32) as u32 {
            GROUP_APERTURE_HI => $flat.lds.$($call)*,
            PRIVATE_APERTURE_HI => $flat.scratch.$($call)*,
            _ => $flat.global.$($call)*,
        }
    };
}

impl Space for Flat<'_, '_> {
    #[inline(always)]
    fn load<const SIZE: usize>(&mut self, lane: usize, address: u64) -> Checked<Words> {
        by_aperture!(self, address, load::<SIZE>(lane, address))
    }

    #[inline(always)]
    fn gather<const WORDS: usize>(
        &mut self,
        addresses: &Addresses,
        loaded: &mut [[u32; WORDS]; LANES],
    ) -> bool {
        // Looking in vain for an allocation would be slow.
        let aperture = (addresses[0] >> 32) as u32;
        ![GROUP_APERTURE_HI, PRIVATE_APERTURE_HI].contains(&aperture)
            && self.global.gather(addresses, loaded)
    }

    #[inline(always)]
    fn store<const SIZE: usize>(&mut self, lane: usize, address: u64, words: Words) -> Checked<()> {
        by_aperture!(self, address, store::<SIZE>(lane, address, words))
    }

    fn update(
        &mut self,
        lane: usize,
        address: u64,
        operation: Atomic,
        operands: [u64; 2],
    ) -> Checked<u64> {
        by_aperture!(self, address, update(lane, address, operation, operands))
    }
}
