//! Our own convolution, for a problem that MIOpen has no right kernel for. It is plain, not fast.

use std::marker::PhantomData;

use hip::{HipContext, HipFunction, HipView, HipViewMut};
use rocm_kernels::{KernelFile, grid_stride};

use super::Pass;
use super::task::Task;
use crate::handle::HandleGuard;
use crate::{Element, Result, Shape};

static KERNELS: KernelFile = KernelFile::new("direct.hip", include_str!("direct.hip"));

#[derive(Debug, Clone, Copy)]
#[repr(C)]
struct Tensor {
    dims: [u32; 5],
    strides: [u32; 5],
}

#[derive(Debug, Clone, Copy)]
#[repr(C)]
struct Sizes {
    /// `x`, `w` and `y`.
    tensors: [Tensor; 3],
    /// The padding, stride and dilation.
    settings: [[u32; 3]; 3],
    groups: u32,
}

#[repr(C)]
struct Argument<T> {
    inputs: [*const T; 2],
    result: *mut T,
    len: usize,
    sizes: Sizes,
}

/// Our kernel for one task.
#[derive(Debug)]
pub(super) struct Direct<T> {
    kernel: HipFunction,
    sizes: Sizes,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Element> Direct<T> {
    pub(super) fn new(context: &HipContext, task: &Task<'_>) -> Result<Self> {
        let name = match task.pass {
            Pass::Forward => "forward",
            Pass::BackwardData => "backward_data",
            Pass::BackwardWeights => "backward_weights",
        };
        let geometry = task.geometry;
        let tensor = |shape: Shape| Tensor {
            dims: filled(shape.dims(), 1),
            strides: filled(shape.strides(), 1),
        };
        let [padding, stride, dilation] = &geometry.settings;
        Ok(Self {
            kernel: KERNELS.function(context, &format!("{name}<{}>", T::NAME))?,
            sizes: Sizes {
                tensors: [geometry.x, geometry.w, geometry.y].map(tensor),
                settings: [filled(padding, 0), filled(stride, 1), filled(dilation, 1)],
                groups: geometry.groups as u32,
            },
            len: task.shapes()[2].span(),
            element: PhantomData,
        })
    }

    /// # Safety
    ///
    /// The buffers must hold the tensors of the task.
    pub(super) unsafe fn run(
        &self,
        guard: &HandleGuard<'_>,
        inputs: [HipView<'_, T>; 2],
        output: HipViewMut<'_, T>,
    ) -> Result<()> {
        let mut operation = guard.operation();
        let argument = Argument {
            inputs: inputs.map(|input| operation.work.read_view(input)),
            result: operation.work.write_view(output),
            len: self.len,
            sizes: self.sizes,
        };
        let config = grid_stride(self.len);
        // SAFETY: the kernel keeps each index within its tensor, which the caller's buffers hold.
        operation.submit_kernels(|queue| unsafe { queue.launch(&self.kernel, config, &argument) })
    }
}

/// Gives an image's sizes, all at most 2^30, the last axis of a volume.
fn filled<const N: usize>(sizes: &[usize], missing: u32) -> [u32; N] {
    std::array::from_fn(|axis| sizes.get(axis).map_or(missing, |&size| size as u32))
}
