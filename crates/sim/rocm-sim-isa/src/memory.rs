//! Bounds checks on device memory, and access to memory that other threads share.

use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use crate::wave::join;
use crate::{Access, Device, FaultKind, Region};

/// A range of addresses that allows some kind of access.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Bounds {
    pub(crate) start: u64,
    pub(crate) len: u64,
}

impl Bounds {
    #[inline(always)]
    pub(crate) fn contains(self, address: u64, size: u32) -> bool {
        address.wrapping_sub(self.start) < self.len.saturating_sub(u64::from(size) - 1)
    }
}

/// One thread's view of the device's allocations, which it keeps alive.
pub(crate) struct Memory<'a> {
    pub(crate) device: &'a dyn Device,
    /// Sorted by start.
    regions: Vec<Region>,
}

impl<'a> Memory<'a> {
    pub(crate) fn new(device: &'a dyn Device) -> Self {
        Self {
            device,
            regions: Vec::new(),
        }
    }

    /// The allocation around `address`.
    #[inline(always)]
    pub(crate) fn region(&mut self, address: u64) -> Option<&Region> {
        let contains = |region: &Region| region.bounds().contains(address, 1);
        let after = self
            .regions
            .partition_point(|region| region.start <= address);
        // Regions seldom overlap, so the first candidate nearly always decides.
        let index = match self.regions[..after].iter().rposition(contains) {
            Some(index) => index,
            None => self.learn(self.device.region(address).filter(contains)?),
        };
        self.regions.get(index)
    }

    #[cold]
    fn learn(&mut self, region: Region) -> usize {
        let index = self
            .regions
            .partition_point(|other| other.start <= region.start);
        self.regions.insert(index, region);
        index
    }

    /// The allocation around `address`; empty if there is none or it forbids the access.
    pub(crate) fn bounds(&mut self, address: u64, access: Access) -> Bounds {
        let region = self.region(address);
        let allowed = region.filter(|region| region.writable || access == Access::Read);
        allowed.map(Region::bounds).unwrap_or_default()
    }

    /// How many of the `size` bytes at `address` are accessible before the first that is not.
    pub(crate) fn accessible(&mut self, address: u64, size: u32, access: Access) -> u32 {
        let mut covered = 0;
        // Mappings of virtual memory may adjoin.
        while covered < size {
            let next = address.wrapping_add(covered.into());
            let bounds = self.bounds(next, access);
            if bounds.len == 0 {
                break;
            }
            covered += (bounds.len - (next - bounds.start)).min((size - covered).into()) as u32;
        }
        covered
    }

    /// The word at `address`, if an allocation ends in it and the device [allows that](Device::allows_cut_words).
    #[cold]
    pub(crate) fn load_cut_word(&mut self, address: u64) -> Option<u32> {
        let readable = self.accessible(address, 4, Access::Read);
        let is_allowed = self.device.allows_cut_words() && address.is_multiple_of(4);
        // SAFETY: these bytes were just found readable, and `self` keeps them alive.
        (is_allowed && readable != 0).then(|| unsafe { load(address, readable) } as u32)
    }

    /// Checks an access, and returns the allocation in which it starts.
    pub(crate) fn check(
        &mut self,
        address: u64,
        size: u32,
        access: Access,
    ) -> Result<Bounds, Box<FaultKind>> {
        let bounds = self.bounds(address, access);
        if bounds.contains(address, size) || self.accessible(address, size, access) == size {
            Ok(bounds)
        } else {
            Err(Box::new(FaultKind::Memory {
                address,
                size,
                access,
            }))
        }
    }
}

/// # Safety
///
/// `address` must be aligned for the atomic type `T`, and valid while the reference is used.
#[inline(always)]
unsafe fn atomic<'a, T>(address: u64) -> &'a T {
    // SAFETY: by the caller's promise.
    unsafe { &*std::ptr::with_exposed_provenance(address as usize) }
}

/// Starts to bring the memory at `address`, which may be anything, into the host's cache.
#[inline(always)]
pub(crate) fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch accesses nothing, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Reads up to 8 bytes, in one piece if they are 1, 2, 4 or 8 and aligned.
///
/// # Safety
///
/// The bytes must be readable.
#[inline(always)]
pub(crate) unsafe fn load(address: u64, size: u32) -> u64 {
    // SAFETY: each arm stays inside the bytes, and checks the alignment that it needs.
    unsafe {
        let word = |address| atomic::<AtomicU32>(address).load(Acquire);
        match size {
            8 if address.is_multiple_of(8) => atomic::<AtomicU64>(address).load(Acquire),
            8 if address.is_multiple_of(4) => join(word(address), word(address + 4)),
            4 if address.is_multiple_of(4) => word(address).into(),
            2 if address.is_multiple_of(2) => atomic::<AtomicU16>(address).load(Acquire).into(),
            _ => (0..u64::from(size)).fold(0, |value, byte| {
                value | u64::from(atomic::<AtomicU8>(address + byte).load(Acquire)) << (8 * byte)
            }),
        }
    }
}

/// Writes up to 8 bytes, in one piece if they are 1, 2, 4 or 8 and aligned.
///
/// # Safety
///
/// The bytes must be writable.
#[inline(always)]
pub(crate) unsafe fn store(address: u64, size: u32, value: u64) {
    // SAFETY: each arm stays inside the bytes, and checks the alignment that it needs.
    unsafe {
        let word = |address, value| atomic::<AtomicU32>(address).store(value as u32, Release);
        match size {
            8 if address.is_multiple_of(8) => atomic::<AtomicU64>(address).store(value, Release),
            8 if address.is_multiple_of(4) => {
                word(address, value);
                word(address + 4, value >> 32);
            }
            4 if address.is_multiple_of(4) => word(address, value),
            2 if address.is_multiple_of(2) => {
                atomic::<AtomicU16>(address).store(value as u16, Release)
            }
            _ => {
                for byte in 0..u64::from(size) {
                    atomic::<AtomicU8>(address + byte).store((value >> (8 * byte)) as u8, Release);
                }
            }
        }
    }
}

/// Atomically replaces 4 bytes, or 8 if `wide`, and returns what they held.
///
/// # Safety
///
/// The bytes must be writable.
pub(crate) unsafe fn update(
    address: u64,
    wide: bool,
    new: impl Fn(u64) -> u64,
) -> Result<u64, FaultKind> {
    if !address.is_multiple_of(if wide { 8 } else { 4 }) {
        return Err(FaultKind::MisalignedAtomic { address });
    }
    let (Ok(old) | Err(old)) = if wide {
        // SAFETY: writable by the caller's promise, and aligned as checked above.
        unsafe { atomic::<AtomicU64>(address) }.fetch_update(SeqCst, SeqCst, |old| Some(new(old)))
    } else {
        // SAFETY: as above.
        unsafe { atomic::<AtomicU32>(address) }
            .fetch_update(SeqCst, SeqCst, |old| Some(new(old.into()) as u32))
            .map(u64::from)
            .map_err(u64::from)
    };
    Ok(old)
}
