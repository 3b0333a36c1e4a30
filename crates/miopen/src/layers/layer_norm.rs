use std::marker::PhantomData;
use std::ptr;

use hip::{DevicePtr, HipSlice, HipView, HipViewMut};

use super::normalize::{BackwardOperands, ForwardOperands, KERNELS, Line};
use crate::error::ensure;
use crate::tensor::{Fold, check_len};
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

    /// The length of a row, whose elements share their statistics.
    fn row_len(self, x: &Shape) -> Result<usize> {
        x.check_row_major("x")?;
        ensure!(
            self.axis < x.rank(),
            "`x` has the shape {x}, with no axis {}",
            self.axis
        );
        Ok(x.dims()[self.axis..].iter().product())
    }
}

/// What [`Miopen::layer_norm`] saved: the statistics of each row.
#[derive(Debug)]
pub struct LayerNormState<T> {
    miopen: Miopen,
    shape: Shape,
    saved: HipSlice<Line>,
    element: PhantomData<T>,
}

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
        let shape = x.shape();
        let len = norm.row_len(&shape)?;
        let rows = shape.span() / len;
        y.shape().check_is("y", &shape)?;
        let guard = self.lock()?;
        let class = format!("Normalize<{0}, {0}, true>", T::NAME);
        let mut fold = Fold::along_middle([rows, len, 1]).prepare(&guard, &KERNELS, &class)?;
        let mut saved = guard.scratch(rows)?;
        let mut operation = guard.operation();
        let fold = fold.declare(&mut operation);
        let operands = ForwardOperands {
            x: operation.work.read_view(x.data()),
            y: operation.work.write_view(y.into_data()),
            affine: affine.read(&mut operation, len)?,
            saved: operation.work.write(&mut saved),
            running: [ptr::null_mut(); 2],
            momentum: 0.0,
            epsilon: norm.epsilon,
        };
        // SAFETY: both tensors are `rows` by `len`, with parameters for each column and a line for
        // each row.
        operation.submit_kernels(|queue| unsafe { fold.launch(&queue, operands) })?;
        Ok(LayerNormState {
            miopen: self.clone(),
            shape,
            saved,
            element: PhantomData,
        })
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
        let rows = self.saved.len();
        let len = self.shape.span() / rows;
        check_len("scale", scale.len(), len)?;
        x.shape().check_is("x", &self.shape)?;
        dy.shape().check_is("dy", &self.shape)?;
        dx.shape().check_is("dx", &self.shape)?;
        let guard = self.miopen.lock()?;
        let class = format!("NormalizeBackward<{0}, {0}, true>", T::NAME);
        let mut of_rows = Fold::along_middle([rows, len, 1]).prepare(&guard, &KERNELS, &class)?;
        let class = format!("LayerGradients<{}>", T::NAME);
        let mut of_columns =
            Fold::along_middle([1, rows, len]).prepare(&guard, &KERNELS, &class)?;
        let mut operation = guard.operation();
        let folds = [
            of_rows.declare(&mut operation),
            of_columns.declare(&mut operation),
        ];
        let operands = BackwardOperands {
            x: operation.work.read_view(x.data()),
            dy: operation.work.read_view(dy.data()),
            dx: operation.work.write_view(dx.into_data()),
            scale: operation.work.read(scale),
            gradients: gradients.write(&mut operation, len)?,
            saved: operation.work.read(&self.saved),
        };
        operation.submit_kernels(|queue| {
            // SAFETY: shapes and lengths are those of the forward pass, which wrote the lines.
            folds
                .iter()
                .try_for_each(|fold| unsafe { fold.launch(&queue, operands) })
        })
    }
}
