//! Our kernel for the element-wise operations that MIOpen gets wrong.

use std::ptr;

use rocm_kernels::{KernelFile, grid_stride};

use super::Walk;
use crate::{BinaryOp, Element, Miopen, Result, Shape, TensorView, TensorViewMut};

static KERNELS: KernelFile = KernelFile::new(
    "blend.hip",
    concat!(
        include_str!("walk.h"),
        "#line 1\n",
        include_str!("blend.hip")
    ),
);

#[repr(C)]
struct Operands<T> {
    a: *const T,
    b: *const T,
    c: *mut T,
    walks: [Walk; 3],
    count: u32,
    op: u32,
    scales: [f32; 3],
}

impl Miopen {
    /// Computes `c = op(alpha * a, beta * b) + gamma * c`, for tensors with any strides.
    ///
    /// With no `a`, `c` stands in for it. With no `b`, the first term is `alpha * a`.
    pub(super) fn blend<T: Element>(
        &self,
        scales: [f32; 3],
        a: Option<TensorView<'_, T>>,
        b: Option<(BinaryOp, TensorView<'_, T>)>,
        c: TensorViewMut<'_, T>,
    ) -> Result<()> {
        let (whole, (op, b)) = (c.shape(), b.unzip());
        let [a_shape, b_shape] = [a, b].map(|tensor| tensor.map_or(whole, |tensor| tensor.shape()));
        a_shape.check_broadcasts_to("a", &whole)?;
        b_shape.check_broadcasts_to("b", &whole)?;
        let order = whole.memory_order();
        let walk = |shape: Shape| Walk::new(&shape.steps_along(&whole, &order));

        let guard = self.lock()?;
        let kernel = KERNELS.function(self.context(), &format!("blend<{}>", T::NAME))?;
        let mut operation = guard.operation();
        let c = operation.work.write_view(c.into_data());
        let operands = Operands {
            a: a.map_or(c, |a| operation.work.read_view(a.data())),
            b: b.map_or(ptr::null(), |b| operation.work.read_view(b.data())),
            c,
            walks: [a_shape, b_shape, whole].map(walk),
            count: whole.element_count() as u32,
            op: op.map_or(0, |op| op as u32),
            scales,
        };
        let config = grid_stride(whole.element_count());
        // SAFETY: each walk follows its tensor's shape. One thread reads and writes each element.
        operation.submit_kernels(|queue| unsafe { queue.launch(&kernel, config, &operands) })
    }
}
