use core::arch::amdgpu;
use core::mem::MaybeUninit;

pub(crate) use core::arch::amdgpu::{ballot, wavefrontsize as wave_size};

use super::Axis;

// What Rust cannot say, such as an address space or a fence's scope. `rocm-device-build` links these in
// from its `support.ll`, before anything is optimised.
unsafe extern "C" {
    safe fn rocm_block_count(axis: Axis) -> u32;
    safe fn rocm_block_size(axis: Axis) -> u32;
    #[link_name = "rocm_shared_memory"]
    pub(crate) safe fn shared_memory() -> *mut u8;
    #[link_name = "rocm_barrier"]
    pub(crate) fn barrier();
    #[link_name = "rocm_trap"]
    pub(crate) safe fn trap() -> !;
    #[link_name = "rocm_end_wave"]
    pub(crate) safe fn end_wave() -> !;
    safe fn rocm_freeze(word: MaybeUninit<u32>) -> u32;
    #[link_name = "rocm_atomic_add_f32"]
    pub(crate) fn atomic_add_f32(place: *mut f32, value: f32) -> f32;
    #[link_name = "rocm_atomic_add_f64"]
    pub(crate) fn atomic_add_f64(place: *mut f64, value: f64) -> f64;
    #[cfg(feature = "f16")]
    #[link_name = "rocm_widen_f16"]
    pub(crate) safe fn widen_f16(bits: u16) -> f32;
    #[cfg(feature = "f16")]
    #[link_name = "rocm_narrow_f16"]
    pub(crate) safe fn narrow_f16(value: f32) -> u16;
}

/// The functions that are one instruction, or a few.
pub(crate) mod math {
    pub(crate) use core::f32::math::{
        ceil as ceilf, floor as floorf, mul_add as fmaf, round as roundf,
        round_ties_even as roundevenf, sqrt as sqrtf, trunc as truncf,
    };
    pub(crate) use core::f64::math::{
        ceil, floor, mul_add as fma, round, round_ties_even as roundeven, sqrt, trunc,
    };

    pub(crate) use libm::*;

    unsafe extern "C" {
        #[link_name = "rocm_exp_f32"]
        pub(crate) safe fn expf(x: f32) -> f32;
        #[link_name = "rocm_exp2_f32"]
        pub(crate) safe fn exp2f(x: f32) -> f32;
        #[link_name = "rocm_log_f32"]
        pub(crate) safe fn logf(x: f32) -> f32;
        #[link_name = "rocm_log2_f32"]
        pub(crate) safe fn log2f(x: f32) -> f32;
        #[link_name = "rocm_log10_f32"]
        pub(crate) safe fn log10f(x: f32) -> f32;
    }
}

#[inline]
pub(crate) fn thread_index(axis: Axis) -> u32 {
    match axis {
        Axis::X => amdgpu::workitem_id_x(),
        Axis::Y => amdgpu::workitem_id_y(),
        Axis::Z => amdgpu::workitem_id_z(),
    }
}

#[inline]
pub(crate) fn block_index(axis: Axis) -> u32 {
    match axis {
        Axis::X => amdgpu::workgroup_id_x(),
        Axis::Y => amdgpu::workgroup_id_y(),
        Axis::Z => amdgpu::workgroup_id_z(),
    }
}

#[inline]
pub(crate) fn block_count(axis: Axis) -> u32 {
    rocm_block_count(axis)
}

#[inline]
pub(crate) fn block_size(axis: Axis) -> u32 {
    rocm_block_size(axis)
}

#[inline]
pub(crate) fn freeze(word: MaybeUninit<u32>) -> u32 {
    rocm_freeze(word)
}

#[inline]
pub(crate) fn lane() -> u32 {
    let low = amdgpu::mbcnt_lo(u32::MAX, 0);
    match wave_size() {
        32 => low,
        _ => amdgpu::mbcnt_hi(u32::MAX, low),
    }
}

#[inline]
pub(crate) fn shuffle(word: u32, lane: u32) -> u32 {
    // SAFETY: it touches no memory, takes the lane modulo the wave's size, and gives zero for an inactive one.
    unsafe { amdgpu::ds_bpermute(lane.wrapping_mul(4), word) }
}
