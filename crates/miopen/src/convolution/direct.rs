//! Our own convolution, for a problem that MIOpen has no right kernel for. It is plain, not fast.

use hip::{HipView, HipViewMut};
use rocm_kernels::KernelFile;

use super::Pass;
use super::task::{Solution, Task};
use crate::guard::Guard;
use crate::{Element, Result, Shape, kernel};

static KERNELS: KernelFile = KernelFile::new("direct.hip", include_str!("direct.hip"));

#[repr(C)]
struct Argument<T> {
    inputs: [*const T; 2],
    result: *mut T,
    len: usize,
    /// The dimensions and the strides of `x`, `w` and `y`.
    tensors: [[[u32; 5]; 2]; 3],
    /// The padding, stride and dilation.
    settings: [[u32; 3]; 3],
    groups: u32,
}

impl Task<'_> {
    fn template(&self) -> &'static str {
        match self.pass {
            Pass::Forward => "forward",
            Pass::BackwardData => "backward_data",
            Pass::BackwardWeights => "backward_weights",
        }
    }

    pub(super) fn compile_direct<T: Element>(&self, guard: &Guard<'_>) -> Result<Solution> {
        kernel::load::<T>(&KERNELS, self.template(), guard.context()).map(|_| Solution::Direct)
    }

    /// # Safety
    ///
    /// The buffers must hold tensors of the task's [shapes](Self::shapes).
    pub(super) unsafe fn run_direct<T: Element>(
        &self,
        guard: &Guard<'_>,
        inputs: [HipView<'_, T>; 2],
        output: HipViewMut<'_, T>,
    ) -> Result<()> {
        let (geometry, len) = (self.geometry, self.shapes()[2].span());
        let tensor = |shape: Shape| [filled(shape.dims(), 1), filled(shape.strides(), 1)];
        let [padding, stride, dilation] = &geometry.settings;
        let mut operation = guard.operation();
        let argument = Argument {
            inputs: inputs.map(|input| operation.work.read_view(input)),
            result: operation.work.write_view(output),
            len,
            tensors: [geometry.x, geometry.w, geometry.y].map(tensor),
            settings: [filled(padding, 0), filled(stride, 1), filled(dilation, 1)],
            groups: geometry.groups as u32,
        };
        // SAFETY: the kernel keeps each index within its tensor, which the caller's buffers hold.
        unsafe { operation.launch::<T>(&KERNELS, self.template(), len, &argument) }
    }
}

/// Gives an image's sizes, all at most 2^30, the last axis of a volume.
fn filled<const N: usize>(sizes: &[usize], missing: u32) -> [u32; N] {
    std::array::from_fn(|axis| sizes.get(axis).map_or(missing, |&size| size as u32))
}
