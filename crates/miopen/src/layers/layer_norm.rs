use std::marker::PhantomData;

use hip::{DevicePtr, HipView, HipViewMut};

use super::normalize::{Groups, Normalized};
use crate::error::ensure;
use crate::{Affine, Element, Miopen, Result, Shape, TensorView, TensorViewMut};

/// The settings of a layer normalisation of a row-major tensor.
#[derive(Debug, Clone, Copy, PartialEq)]
#[must_use]
pub struct LayerNorm {
    axis: usize,
    epsilon: f64,
}

impl LayerNorm {
    /// Normalises over `axis` and all axes after it. Each parameter has that many elements.
    pub fn from_axis(axis: usize) -> Self {
        Self {
            axis,
            epsilon: 1e-5,
        }
    }

    /// What is added to the variance before its root is taken: 1e-5 unless set.
    pub fn with_epsilon(self, epsilon: f64) -> Self {
        Self { epsilon, ..self }
    }

    fn groups(self, x: &Shape) -> Result<Groups> {
        x.check_row_major("x")?;
        ensure!(
            self.axis < x.rank(),
            "`x` has the shape {x}, with no axis {}",
            self.axis
        );
        let columns = x.dims()[self.axis..].iter().product();
        let rows = x.span() / columns;
        Ok(Groups::Layer { rows, columns })
    }
}

/// What [`Miopen::layer_norm`] saved: the statistics of each row.
#[derive(Debug)]
pub struct LayerNormState<T>(Normalized, PhantomData<fn() -> T>);

/// Layer normalisation.
impl Miopen {
    /// Normalises `x`, and saves what the backward pass needs, which is little. The statistics are
    /// summed in `f64`.
    ///
    /// # Errors
    ///
    /// Unless `x` and `y` have one row-major shape with the axis, and the parameters have the right
    /// length; and as [every operation](crate#errors).
    pub fn layer_norm<T: Element>(
        &self,
        norm: LayerNorm,
        x: TensorView<'_, T>,
        affine: Affine<HipView<'_, T>>,
        y: TensorViewMut<'_, T>,
    ) -> Result<LayerNormState<T>> {
        let groups = norm.groups(&x.shape())?;
        let saved = Normalized::forward(self, groups, norm.epsilon, x, affine, None, y)?;
        Ok(LayerNormState(saved, PhantomData))
    }
}

impl<T: Element> LayerNormState<T> {
    /// Computes `dx` and the parameters' gradients from `dy`, given the `x` and `scale` of the
    /// forward pass.
    ///
    /// # Errors
    ///
    /// Unless shapes and lengths are as they were then, and as [every operation](crate#errors).
    pub fn backward(
        &self,
        x: TensorView<'_, T>,
        scale: &impl DevicePtr<T>,
        dy: TensorView<'_, T>,
        dx: TensorViewMut<'_, T>,
        gradients: Affine<HipViewMut<'_, T>>,
    ) -> Result<()> {
        self.0.backward(x, scale.as_view(), dy, dx, gradients)
    }
}
