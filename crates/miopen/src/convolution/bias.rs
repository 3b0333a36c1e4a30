use hip::{DevicePtr, DevicePtrMut};

use crate::tensor::check_len;
use crate::{BinaryOp, Element, Miopen, Reduction, Result, Shape, TensorView, TensorViewMut};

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
    /// Unless `db` has one element for each channel, and as [`reduce`](Self::reduce).
    pub fn bias_backward<T: Element>(
        &self,
        dy: TensorView<'_, T>,
        db: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let shape = dy.shape().around("dy", 1)?;
        let db = per_channel(&shape, "db", db.len())?.view_mut(db)?;
        // In ROCm 7.2 `miopenConvolutionBackwardBias` only says that it is not implemented.
        self.reduce(Reduction::Sum, dy.recast(shape)?, db)
    }
}

fn per_channel(shape: &Shape, name: &'static str, len: usize) -> Result<Shape> {
    check_len(name, len, shape.dims()[1])?;
    Shape::new(&[1, len, 1, 1])
}
