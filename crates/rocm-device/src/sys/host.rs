use core::mem::MaybeUninit;

pub(crate) use libm as math;

use super::Axis;

pub(crate) fn thread_index(_: Axis) -> u32 {
    0
}

pub(crate) fn block_index(_: Axis) -> u32 {
    0
}

pub(crate) fn block_count(_: Axis) -> u32 {
    1
}

pub(crate) fn block_size(_: Axis) -> u32 {
    1
}

pub(crate) fn wave_size() -> u32 {
    1
}

pub(crate) fn lane() -> u32 {
    0
}

pub(crate) fn ballot(vote: bool) -> u64 {
    vote.into()
}

pub(crate) fn shuffle(word: u32, _lane: u32) -> u32 {
    word
}

pub(crate) unsafe fn barrier() {}

#[cfg(feature = "f16")]
pub(crate) fn widen_f16(bits: u16) -> f32 {
    half::f16::from_bits(bits).to_f32()
}

#[cfg(feature = "f16")]
pub(crate) fn narrow_f16(value: f32) -> u16 {
    half::f16::from_f32(value).to_bits()
}

pub(crate) fn shared_memory() -> *mut u8 {
    unreachable!("only a kernel's entry point asks for shared memory, and the host has none")
}

pub(crate) fn freeze(_: MaybeUninit<u32>) -> u32 {
    unreachable!("only shared memory is frozen, and the host has none")
}

macro_rules! atomic_add {
    ($name:ident, $float:ty, $atomic:ident) => {
        pub(crate) unsafe fn $name(place: *mut $float, value: $float) -> $float {
            use core::sync::atomic::Ordering::Relaxed;
            // SAFETY: the caller gives an aligned place that is only accessed atomically.
            let place = unsafe { core::sync::atomic::$atomic::from_ptr(place.cast()) };
            let add = |bits| Some((<$float>::from_bits(bits) + value).to_bits());
            let (Ok(before) | Err(before)) = place.fetch_update(Relaxed, Relaxed, add);
            <$float>::from_bits(before)
        }
    };
}

atomic_add!(atomic_add_f32, f32, AtomicU32);
atomic_add!(atomic_add_f64, f64, AtomicU64);
