use std::marker::PhantomData;
use std::ptr;

use hip::{DevicePtr, HipSlice, HipView, HipViewMut};
use rocm_kernels::grid_stride;

use super::normalize::{BackwardOperands, ForwardOperands, InferenceOperands, KERNELS, Line};
use crate::error::ensure;
use crate::result::layers as raw;
use crate::sys::miopenBatchNormMode_t as Mode;
use crate::tensor::{Fold, Walk, check_len};
use crate::{
    Affine, Element, Layout, Miopen, Result, Shape, Statistics, TensorView, TensorViewMut, faults,
};

/// The settings of a batch normalisation.
///
/// Its input has two to five dimensions, N and C first, in either [`Layout`]. Its parameters and
/// statistics are `f32` whatever the input's type. Training sums them in `f64`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[must_use]
pub struct BatchNorm {
    pub(crate) mode: Mode,
    pub(crate) epsilon: f64,
    momentum: f64,
}

impl BatchNorm {
    /// Normalises each channel over the batch and all positions, as after a convolution.
    #[doc(alias = "spatial")]
    pub fn per_channel() -> Self {
        Self {
            mode: Mode::miopenBNSpatial,
            epsilon: 1e-5,
            momentum: 0.1,
        }
    }

    /// Normalises each element of a sample over the batch. Parameters lie as a sample does.
    pub fn per_activation() -> Self {
        Self {
            mode: Mode::miopenBNPerActivation,
            ..Self::per_channel()
        }
    }

    /// What is added to the variance before its root is taken: 1e-5 unless set.
    pub fn with_epsilon(self, epsilon: f64) -> Self {
        Self { epsilon, ..self }
    }

    /// The weight of a batch in the running statistics: 0.1 unless set.
    pub fn with_momentum(self, momentum: f64) -> Self {
        Self { momentum, ..self }
    }

    /// `data` as it lies in memory: three row-major axes, with a statistic for each place on the
    /// second. It is a shape that [`arrange`](Self::arrange) gave.
    fn around_statistics(self, data: &Shape) -> Result<[usize; 3]> {
        let axis = if self.mode == Mode::miopenBNPerActivation {
            3
        } else {
            1
        };
        let seen = data.around("x", axis)?;
        Ok([0, 1, 2].map(|axis| seen.dims()[axis]))
    }

    /// The shapes that MIOpen is to see, of the data and of each parameter.
    pub(crate) fn arrange(self, x: &Shape) -> Result<(Shape, Shape)> {
        ensure!(
            x.rank() >= 2,
            "batch normalisation needs a batch and channels, not {x}"
        );
        let layout = x.check_layout("x")?;
        let (n, c) = (x.dims()[0], x.dims()[1]);
        let positions = x.span() / n / c;
        if self.mode == Mode::miopenBNPerActivation {
            let sample = c * positions;
            return Ok((
                Shape::new(&[n, 1, 1, sample])?,
                Shape::new(&[1, 1, 1, sample])?,
            ));
        }
        let layout = if x.has_layout(Layout::ChannelsFirst) {
            Layout::ChannelsFirst
        } else {
            layout
        };
        let width = if x.rank() > 2 {
            x.dims()[x.rank() - 1]
        } else {
            1
        };
        let data = Shape::with_layout(&[n, c, positions / width, width], layout)?;
        Ok((data, Shape::with_layout(&[1, c, 1, 1], layout)?))
    }
}

/// Whether MIOpen's inference may launch more than 65,536 workgroups along y for `data`.
fn has_tall_grid(data: &Shape) -> bool {
    // A workgroup of 256 threads takes at least this many positions.
    let at_once = match data.layout() {
        Some(Layout::ChannelsLast) => (256 / data.dims()[1]).max(1),
        _ => 256,
    };
    (data.dims()[2] * data.dims()[3]).div_ceil(at_once) > 1 << 16
}

/// What [`Miopen::batch_norm_training`] saved: its settings, and the statistics of its batch.
#[derive(Debug)]
pub struct BatchNormState<T> {
    miopen: Miopen,
    norm: BatchNorm,
    shape: Shape,
    saved: HipSlice<Line>,
    element: PhantomData<T>,
}

/// Batch normalisation.
impl Miopen {
    /// Normalises `x` by known statistics, for inference.
    ///
    /// # Errors
    ///
    /// If the shapes differ or have no [`Layout`], or a parameter has the wrong length; and as
    /// [every operation](crate#errors).
    pub fn batch_norm<T: Element>(
        &self,
        norm: BatchNorm,
        x: TensorView<'_, T>,
        affine: Affine<HipView<'_, f32>>,
        statistics: Statistics<HipView<'_, f32>>,
        y: TensorViewMut<'_, T>,
    ) -> Result<()> {
        let shape = x.shape();
        let (data, each) = norm.arrange(&shape)?;
        let guard = self.lock()?;
        let own_kernel = (has_tall_grid(&data) && faults::TALL_INFERENCE_GRID.is_present())
            .then(|| KERNELS.function(self.context(), &format!("infer<{}>", T::NAME)))
            .transpose()?;
        let mut operation = guard.operation();
        let x = operation.read(x.recast(data)?)?;
        let y = operation.write(y.expect("y", &shape, data)?)?;
        let affine = affine.read(&mut operation, each.span())?;
        let statistics = statistics.read(&mut operation, each.span())?;
        if let Some(kernel) = own_kernel {
            let [outer, len, inner] = norm.around_statistics(&data)?;
            let operands = InferenceOperands::<T> {
                x: x.1.cast(),
                y: y.1.cast(),
                affine,
                statistics,
                channels: Walk::new(&[(outer, 0), (len, 1), (inner, 0)]),
                count: data.span() as u32,
                epsilon: norm.epsilon as f32,
            };
            let config = grid_stride(data.span());
            // SAFETY: the shapes are equal and dense, and each parameter has `len` elements.
            return operation
                .submit_kernels(|queue| unsafe { queue.launch(&kernel, config, &operands) });
        }
        let each = operation.describe::<f32>(&each)?;
        // SAFETY: the shapes are equal and dense, and each parameter has the described length.
        operation.submit(|handle| unsafe {
            raw::batch_norm_inference(
                handle,
                norm.mode,
                x,
                y,
                each,
                affine,
                statistics,
                norm.epsilon,
            )
        })
    }

    /// Normalises `x` by its own statistics, blends those into `running`, and saves what the
    /// backward pass needs.
    ///
    /// # Errors
    ///
    /// As [`batch_norm`](Self::batch_norm), and if each statistic would be of a single value.
    pub fn batch_norm_training<T: Element>(
        &self,
        norm: BatchNorm,
        x: TensorView<'_, T>,
        affine: Affine<HipView<'_, f32>>,
        running: Option<Statistics<HipViewMut<'_, f32>>>,
        y: TensorViewMut<'_, T>,
    ) -> Result<BatchNormState<T>> {
        let shape = x.shape();
        let (data, each) = norm.arrange(&shape)?;
        ensure!(
            data.span() > each.span(),
            "{shape} has one value for each statistic, and so no variance"
        );
        y.shape().check_is("y", &shape)?;
        let (guard, len) = (self.lock()?, each.span());
        let class = format!("Normalize<{}, f32, false>", T::NAME);
        let fold = Fold::around_middle(norm.around_statistics(&data)?);
        let mut fold = fold.prepare(&guard, &KERNELS, &class)?;
        let mut saved = guard.scratch(len)?;
        let mut operation = guard.operation();
        let fold = fold.declare(&mut operation);
        let operands = ForwardOperands {
            x: operation.work.read_view(x.data()),
            y: operation.work.write_view(y.into_data()),
            affine: affine.read(&mut operation, len)?,
            saved: operation.work.write(&mut saved),
            running: running.map_or(Ok([ptr::null_mut(); 2]), |running| {
                running.write(&mut operation, len)
            })?,
            momentum: norm.momentum,
            epsilon: norm.epsilon,
        };
        // SAFETY: the shapes are equal and dense, and all else has an element for each group.
        operation.submit_kernels(|queue| unsafe { fold.launch(&queue, operands) })?;
        Ok(BatchNormState {
            miopen: self.clone(),
            norm,
            shape,
            saved,
            element: PhantomData,
        })
    }
}

impl<T: Element> BatchNormState<T> {
    /// Computes `dx` and the parameters' gradients from `dy`, given the `x` and `scale` of the
    /// forward pass.
    ///
    /// # Errors
    ///
    /// Unless shapes and lengths are as they were then, and as [every operation](crate#errors).
    pub fn backward(
        &self,
        x: TensorView<'_, T>,
        scale: &impl DevicePtr<f32>,
        dy: TensorView<'_, T>,
        dx: TensorViewMut<'_, T>,
        gradients: Affine<HipViewMut<'_, f32>>,
    ) -> Result<()> {
        let (data, each) = self.norm.arrange(&self.shape)?;
        check_len("scale", scale.len(), each.span())?;
        x.shape().check_is("x", &self.shape)?;
        dy.shape().check_is("dy", &self.shape)?;
        dx.shape().check_is("dx", &self.shape)?;
        let guard = self.miopen.lock()?;
        let class = format!("NormalizeBackward<{}, f32, false>", T::NAME);
        let fold = Fold::around_middle(self.norm.around_statistics(&data)?);
        let mut fold = fold.prepare(&guard, &KERNELS, &class)?;
        let mut operation = guard.operation();
        let fold = fold.declare(&mut operation);
        let operands = BackwardOperands {
            x: operation.work.read_view(x.data()),
            dy: operation.work.read_view(dy.data()),
            dx: operation.work.write_view(dx.into_data()),
            scale: operation.work.read(scale),
            gradients: gradients.write(&mut operation, each.span())?,
            saved: operation.work.read(&self.saved),
        };
        // SAFETY: shapes and lengths are those of the forward pass, which wrote the lines.
        operation.submit_kernels(|queue| unsafe { fold.launch(&queue, operands) })
    }
}
