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
        let [whole, each] = shapes(("y", y.shape()), ("bias", bias.len()))?;
        self.combine_in_place(
            BinaryOp::Add,
            (1.0, y.recast(whole)?),
            (1.0, each.view(bias)?),
        )
    }

    /// Computes the gradient of the bias: the sum of the dense tensor `dy` for each channel.
    ///
    /// # Errors
    ///
    /// Unless `db` has one element for each channel, and as [every operation](crate#errors).
    pub fn bias_backward<T: Element>(
        &self,
        dy: TensorView<'_, T>,
        db: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let [whole, each] = shapes(("dy", dy.shape()), ("db", db.len()))?;
        // MIOpen's own is not called, because of `faults::NO_BIAS_GRADIENT`.
        self.reduce(Reduction::Sum, dy.recast(whole)?, each.view_mut(db)?)
    }
}

/// A dense tensor as it lies around its channels, and a bias that broadcasts to that.
fn shapes(tensor: (&'static str, Shape), (name, len): (&'static str, usize)) -> Result<[Shape; 2]> {
    let lens = tensor.1.around(tensor.0, 1)?;
    check_len(name, len, lens[1])?;
    Ok([Shape::new(&lens)?, Shape::new(&[1, len, 1])?])
}
