//! Copies to and from `f32`, for operations that compute in that whatever they are given.

use hip::{HipContext, HipFunction};
use rocm_kernels::{KernelFile, grid_stride};

use crate::kernel::{self, Queue};
use crate::{Element, Result};

static KERNELS: KernelFile = KernelFile::new("convert.hip", include_str!("convert.hip"));

#[repr(C)]
struct Conversion<From, To>(*const From, *mut To, usize);

/// The kernels that convert `T` to `f32`, and back.
pub(crate) fn converters<T: Element>(context: &HipContext) -> Result<[HipFunction; 2]> {
    let load = |template| kernel::load::<T>(&KERNELS, template, context);
    Ok([load("widen")?, load("narrow")?])
}

impl Queue {
    /// # Safety
    ///
    /// `kernel` must be the [converter](converters) for these types. Each copy's two addresses must
    /// start as many elements as it says, which the operation has declared.
    pub(crate) unsafe fn convert<From, To>(
        &self,
        kernel: &HipFunction,
        copies: impl IntoIterator<Item = (*const From, *mut To, usize)>,
    ) -> Result<()> {
        copies.into_iter().try_for_each(|(from, to, len)| {
            // SAFETY: the struct is the kernel's, which touches just those elements.
            unsafe { self.launch(kernel, grid_stride(len), &Conversion(from, to, len)) }
        })
    }
}
