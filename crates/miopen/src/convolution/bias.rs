use hip::{DevicePtr, DevicePtrMut};

use crate::element::refuse_bf16;
use crate::tensor::check_len;
use crate::{
    BinaryOp, Element, Miopen, Reduction, Result, Shape, TensorView, TensorViewMut, result,
};

/// The kernel of the gradient divides its indices in 24 bits.
const MAX_AXIS: usize = 1 << 23;

/// The bias of a convolution: one value for each channel, which is axis 1.
impl Miopen {
    /// Adds `bias` to the dense tensor `y`.
    ///
    /// # Errors
    ///
    /// Unless there is one bias for each channel, and as [`combine`](Self::combine).
    pub fn add_bias<T: Element>(
        &self,
        bias: &impl DevicePtr<T>,
        y: TensorViewMut<'_, T>,
    ) -> Result<()> {
        let shape = y.shape().around("y", 1)?;
        let bias = per_channel(&shape, "bias", bias.len())?.view(bias)?;
        self.combine_in_place(BinaryOp::Add, (1.0, y.recast(shape)?), (1.0, bias))
    }

    /// Computes the gradient of the bias: the sum of the dense tensor `dy` for each channel.
    ///
    /// # Errors
    ///
    /// Unless `db` has one element for each channel; for bf16; and as
    /// [every operation](crate#errors).
    pub fn bias_backward<T: Element>(
        &self,
        dy: TensorView<'_, T>,
        db: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        refuse_bf16::<T>("gradient of a bias")?;
        let shape = dy.shape().around("dy", 1)?;
        let db = per_channel(&shape, "db", db.len())?.view_mut(db)?;
        let dy = dy.recast(shape)?;
        if shape.dims().iter().any(|&len| len >= MAX_AXIS) {
            return self.reduce(Reduction::Sum, dy, db);
        }
        let guard = self.lock()?;
        let mut operation = guard.operation();
        let (dy, db) = (operation.read(dy)?, operation.write(db)?);
        // SAFETY: both are row-major, with as many channels.
        operation.submit(|handle| unsafe { result::convolution::backward_bias(handle, dy, db) })
    }
}

fn per_channel(shape: &Shape, name: &'static str, len: usize) -> Result<Shape> {
    check_len(name, len, shape.dims()[1])?;
    Shape::new(&[1, len, 1, 1])
}
