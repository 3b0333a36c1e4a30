use std::marker::PhantomData;

use hip::{DevicePtr, HipView, HipViewMut};

use super::normalize::{Groups, Normalized};
use super::{Formula, NORMALIZE};
use crate::error::ensure;
use crate::guard::Guard;
use crate::result::layers as raw;
use crate::sys::miopenBatchNormMode_t as Mode;
use crate::tensor::Walk;
use crate::{
    Activation, Affine, Element, Layout, Miopen, Result, Shape, Statistics, TensorView,
    TensorViewMut, faults,
};

#[repr(C)]
struct InferenceOperands<T> {
    x: *const T,
    y: *mut T,
    parameters: [[*const f32; 2]; 2],
    channels: Walk,
    count: u32,
    epsilon: f32,
    activation: Formula,
}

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

    /// `x` as it lies in memory: three row-major axes, with a statistic for each place on the second.
    fn around_statistics(self, x: &Shape) -> Result<[usize; 3]> {
        ensure!(
            x.rank() >= 2,
            "batch normalisation needs a batch and channels, not {x}"
        );
        x.check_layout("x")?;
        match self.mode {
            Mode::miopenBNPerActivation => Ok([x.dims()[0], x.span() / x.dims()[0], 1]),
            _ => x.around("x", 1),
        }
    }

    /// The shapes that MIOpen is to see, of the data and of each parameter.
    pub(crate) fn arrange(self, x: &Shape) -> Result<(Shape, Shape)> {
        let ([_, len, _], n) = (self.around_statistics(x)?, x.dims()[0]);
        if self.mode == Mode::miopenBNPerActivation {
            return Ok((Shape::new(&[n, 1, 1, len])?, Shape::new(&[1, 1, 1, len])?));
        }
        let layout = match x.has_layout(Layout::ChannelsFirst) {
            true => Layout::ChannelsFirst,
            false => Layout::ChannelsLast,
        };
        let width = x.dims()[2..].last().map_or(1, |&width| width);
        let data = Shape::with_layout(&[n, len, x.span() / n / len / width, width], layout)?;
        Ok((data, Shape::with_layout(&[1, len, 1, 1], layout)?))
    }

    /// Runs our kernel for inference, which ends in `activation`.
    pub(crate) fn infer<T: Element>(
        self,
        guard: &Guard<'_>,
        x: TensorView<'_, T>,
        affine: Affine<HipView<'_, f32>>,
        statistics: Statistics<HipView<'_, f32>>,
        activation: Activation,
        y: TensorViewMut<'_, T>,
    ) -> Result<()> {
        let ([outer, len, inner], count) = (self.around_statistics(&x.shape())?, x.shape().span());
        let mut operation = guard.operation();
        let operands = InferenceOperands {
            x: operation.work.read_view(x.data()),
            y: operation.write("y", &x.shape(), y)?,
            parameters: [
                affine.read(&mut operation, len)?,
                statistics.read(&mut operation, len)?,
            ],
            channels: Walk::new(&[(outer, 0), (len, 1), (inner, 0)]),
            count: count as u32,
            epsilon: self.epsilon as f32,
            activation: activation.formula(),
        };
        // SAFETY: the shapes are equal and dense, and each parameter has `len` elements.
        unsafe { operation.launch::<T>(&NORMALIZE, "infer", count, &operands) }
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
pub struct BatchNormState<T>(Normalized, PhantomData<T>);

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
        let (data, each) = norm.arrange(&x.shape())?;
        let guard = self.guard()?;
        if has_tall_grid(&data) && faults::TALL_INFERENCE_GRID.is_present()
            || guard.would_replay_wrongly()
        {
            return norm.infer(&guard, x, affine, statistics, Activation::Identity, y);
        }
        y.shape().check_is("y", &x.shape())?;
        let mut operation = guard.operation();
        let (x, y) = (operation.input(x, &data)?, operation.output(y, &data)?);
        let affine = affine.read(&mut operation, each.span())?;
        let statistics = statistics.read(&mut operation, each.span())?;
        let each = operation.describe::<f32>(&each)?;
        let BatchNorm { mode, epsilon, .. } = norm;
        // SAFETY: the shapes are equal and dense, and each parameter has the described length.
        operation.submit(("batch norm", mode), |handle| unsafe {
            raw::batch_norm_inference(handle, mode, x, y, each, affine, statistics, epsilon)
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
        let lens @ [outer, _, inner] = norm.around_statistics(&shape)?;
        ensure!(
            outer * inner > 1,
            "{shape} has one value for each statistic, and so no variance"
        );
        let (groups, running) = (Groups::Batch(lens), running.zip(Some(norm.momentum)));
        let saved = Normalized::forward(self, groups, norm.epsilon, x, affine, running, y)?;
        Ok(BatchNormState(saved, PhantomData))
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
        self.0.backward(x, scale.as_view(), dy, dx, gradients)
    }
}
