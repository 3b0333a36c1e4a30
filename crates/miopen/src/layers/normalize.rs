//! What batch and layer normalisation share: the kernels of `normalize.hip`, and their operands.
//!
//! They stand in for MIOpen's because of [`VARIANCE_CANCELS`](crate::faults::VARIANCE_CANCELS).

use rocm_kernels::KernelFile;

use crate::tensor::{Walk, fold_kernels};

pub(super) static KERNELS: KernelFile = fold_kernels!("normalize.hip");

/// Room for the mean and the deviation of one group, as the kernels keep them.
pub(super) type Line = [u64; 4];

/// `P` is the type of the parameters.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct ForwardOperands<T, P> {
    pub(super) x: *const T,
    pub(super) y: *mut T,
    pub(super) affine: [*const P; 2],
    pub(super) saved: *mut Line,
    pub(super) running: [*mut f32; 2],
    pub(super) momentum: f64,
    pub(super) epsilon: f64,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct BackwardOperands<T, P> {
    pub(super) x: *const T,
    pub(super) dy: *const T,
    pub(super) dx: *mut T,
    pub(super) scale: *const P,
    pub(super) gradients: [*mut P; 2],
    pub(super) saved: *const Line,
}

#[repr(C)]
pub(super) struct InferenceOperands<T> {
    pub(super) x: *const T,
    pub(super) y: *mut T,
    pub(super) affine: [*const f32; 2],
    pub(super) statistics: [*const f32; 2],
    pub(super) channels: Walk,
    pub(super) count: u32,
    pub(super) epsilon: f32,
}
