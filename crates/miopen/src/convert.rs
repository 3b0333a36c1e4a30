//! Copies between element types, for operations that compute in `f32` whatever they are given.

use std::marker::PhantomData;

use hip::{HipContext, HipFunction, HipView, HipViewMut};
use rocm_kernels::{KernelFile, grid_stride};

use crate::handle::HandleGuard;
use crate::kernel::Queue;
use crate::{Element, Result};

static KERNELS: KernelFile = KernelFile::new("convert.hip", include_str!("convert.hip"));

#[repr(C)]
struct Conversion<From, To> {
    from: *const From,
    to: *mut To,
    len: usize,
}

/// The kernel that converts one element type to another.
#[derive(Debug)]
pub(crate) struct Converter<From, To>(HipFunction, PhantomData<(From, To)>);

impl<From: Element, To: Element> Converter<From, To> {
    pub(crate) fn new(context: &HipContext) -> Result<Self> {
        let name = format!("convert<{}, {}>", From::NAME, To::NAME);
        Ok(Self(KERNELS.function(context, &name)?, PhantomData))
    }

    /// # Safety
    ///
    /// Both addresses must start `len` elements that the queue's operation has declared.
    pub(crate) unsafe fn launch(
        &self,
        queue: &Queue,
        from: *const From,
        to: *mut To,
        len: usize,
    ) -> Result<()> {
        // SAFETY: the struct is the kernel's, which touches just those elements.
        unsafe { queue.launch(&self.0, grid_stride(len), &Conversion { from, to, len }) }
    }

    /// Converts as many elements as both buffers hold, as an operation of its own.
    pub(crate) fn run(
        &self,
        guard: &HandleGuard<'_>,
        from: HipView<'_, From>,
        to: HipViewMut<'_, To>,
    ) -> Result<()> {
        let len = from.len().min(to.len());
        let mut operation = guard.operation();
        let (from, to) = (
            operation.work.read_view(from),
            operation.work.write_view(to),
        );
        // SAFETY: both are declared, and neither is shorter than `len`.
        operation.submit_kernels(|queue| unsafe { self.launch(&queue, from, to, len) })
    }
}
