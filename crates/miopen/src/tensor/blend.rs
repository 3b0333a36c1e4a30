//! Our kernel for the element-wise operations that MIOpen gets wrong.

use std::ptr;

use rocm_kernels::KernelFile;

use super::Walk;
use crate::guard::Guard;
use crate::kernel::kernel_file;
use crate::layers::Formula;
use crate::{Activation, BinaryOp, Element, Result, Shape, TensorView, TensorViewMut};

pub(crate) static BLEND: KernelFile = kernel_file!("blend.hip", "walk.h", "../layers/activation.h");

/// What the `a` of [`Guard::blend`] is.
pub(crate) enum Source<'a, T> {
    Ones,
    Output,
    Tensor(TensorView<'a, T>),
}

#[repr(C)]
struct Operands<T> {
    inputs: [*const T; 2],
    c: *mut T,
    walks: [Walk; 3],
    count: u32,
    op: u32,
    scales: [f32; 3],
    activation: Formula,
}

impl Guard<'_> {
    /// Computes `c = activation(op(alpha * a, beta * b) + gamma * c)`, for tensors with any strides.
    /// `scales` holds the three factors. With no `b`, the first term is `alpha * a`.
    pub(crate) fn blend<'a, T: Element>(
        &self,
        scales: [f32; 3],
        a: Source<'a, T>,
        b: Option<(BinaryOp, TensorView<'a, T>)>,
        activation: Activation,
        c: TensorViewMut<'_, T>,
    ) -> Result<()> {
        let (whole, (op, b)) = (c.shape(), b.unzip());
        let mut operation = self.operation();
        let c = operation.work.write_view(c.into_data());
        let mut read = |name, tensor: TensorView<'a, T>| -> Result<_> {
            tensor.shape().check_broadcasts_to(name, &whole)?;
            Ok((operation.work.read_view(tensor.data()), tensor.shape()))
        };
        let (a, a_shape) = match a {
            Source::Ones => (ptr::null(), whole),
            Source::Output => (c.cast_const(), whole),
            Source::Tensor(a) => read("a", a)?,
        };
        let (b, b_shape) = b.map_or(Ok((ptr::null(), whole)), |b| read("b", b))?;
        let (order, count) = (whole.memory_order(), whole.element_count());
        let walk = |shape: Shape| Walk::new(&shape.steps_along(&whole, &order));
        let operands = Operands {
            inputs: [a, b],
            c,
            walks: [a_shape, b_shape, whole].map(walk),
            count: count as u32,
            op: op.map_or(0, |op| op as u32),
            scales,
            activation: activation.formula(),
        };
        // SAFETY: each walk follows its tensor's shape. One thread reads and writes each element.
        unsafe { operation.launch::<T>(&BLEND, "blend", count, &operands) }
    }
}
