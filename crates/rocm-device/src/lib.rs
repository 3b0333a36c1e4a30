#![doc = include_str!("../README.md")]
#![no_std]
// Only the build for a GPU is unstable. On the host this is an ordinary crate.
#![cfg_attr(
    target_arch = "amdgpu",
    feature(const_type_name, core_float_math, stdarch_amdgpu)
)]

mod atomic;
pub mod block;
#[doc(hidden)]
pub mod entry;
mod float;
mod matrix;
mod output;
#[cfg(target_arch = "amdgpu")]
mod panic;
mod raw;
mod shared;
mod sys;
pub mod thread;
pub mod wave;
mod words;

pub use bytemuck::{self, Pod, Zeroable};
#[cfg(feature = "f16")]
pub use half::{self, bf16, f16};
pub use libm;
/// Makes a function a kernel, for which the host gets a typed function.
///
/// Its parameters are those in [the crate's table](crate#parameters), and it returns nothing. The
/// host's function is `unsafe` if the kernel is.
///
/// `#[kernel(block = 256)]` or `#[kernel(block = (16, 16))]` fixes the shape of a block. The compiler then
/// knows it, and the host refuses a launch with another.
///
/// No parameter lets two threads borrow one element mutably. A mutable slice would:
///
/// ```compile_fail,E0277
/// #[rocm_device::kernel]
/// pub fn race(y: &mut [f32]) { y[0] = 1.0 }
/// ```
///
/// Nor can a borrow outlast the launch:
///
/// ```compile_fail,E0716
/// #[rocm_device::kernel]
/// pub fn keep(x: &'static [f32]) {}
/// ```
pub use rocm_device_macros::kernel;

pub use crate::atomic::{Atomic, AtomicInteger, AtomicNumber};
pub use crate::float::Float;
#[cfg(feature = "f16")]
pub use crate::float::Half;
pub use crate::matrix::{Matrix, OutputMatrix};
pub use crate::output::{BlockOutput, Elements, Output};
pub use crate::raw::{RawShared, RawSlice};
pub use crate::shared::{Shared, SharedAtomics, Values, share_both};

/// A position or a size in up to three dimensions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Dim3 {
    /// The first dimension, along which the lanes of a wave lie.
    pub x: usize,
    /// The second.
    pub y: usize,
    /// The third.
    pub z: usize,
}

impl Dim3 {
    #[inline]
    fn from_fn(along: impl Fn(sys::Axis) -> u32) -> Self {
        Self {
            x: along(sys::Axis::X) as usize,
            y: along(sys::Axis::Y) as usize,
            z: along(sys::Axis::Z) as usize,
        }
    }
}

/// What most kernels use.
pub mod prelude {
    pub use crate::{
        Atomic, BlockOutput, Float, Matrix, Output, OutputMatrix, Shared, SharedAtomics, block,
        kernel, share_both, thread, wave,
    };
    #[cfg(feature = "f16")]
    pub use crate::{Half, bf16, f16};
}
