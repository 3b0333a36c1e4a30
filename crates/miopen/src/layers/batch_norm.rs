use std::marker::PhantomData;
use std::ptr;

use hip::{DevicePtr, HipSlice, HipView, HipViewMut};

use crate::error::ensure;
use crate::result::layers as raw;
use crate::sys::miopenBatchNormMode_t as Mode;
use crate::tensor::check_len;
use crate::{
    Affine, Element, Layout, Miopen, Result, Shape, Statistics, TensorView, TensorViewMut,
};

const FORWARD_READS_FOURS: usize = 4096;

fn backward_reads_fours<T>() -> usize {
    if size_of::<T>() == size_of::<f32>() {
        513
    } else {
        61
    }
}

/// The settings of a batch normalisation.
///
/// Its input has two to five dimensions, N and C first, in either [`Layout`]. Its parameters and
/// statistics are `f32` whatever the input's type.
///
/// MIOpen gets the sums of a large channels-first image wrong unless four divides its height times
/// its width. Training on such a shape goes through channels-last copies, and is slower.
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

    /// Whether MIOpen would sum elements of the next channel too. From a number of positions its
    /// channels-first kernels read four at a time, and do not look whether four divides it.
    fn misreads(self, data: &Shape, from: usize) -> bool {
        let positions = data.dims()[2] * data.dims()[3];
        let is_first = data.layout() == Some(Layout::ChannelsFirst);
        self.mode == Mode::miopenBNSpatial
            && is_first
            && positions >= from
            && !positions.is_multiple_of(4)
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

/// What [`Miopen::batch_norm_training`] saved: its settings, and the statistics of its batch.
#[derive(Debug)]
pub struct BatchNormState<T> {
    miopen: Miopen,
    norm: BatchNorm,
    shape: Shape,
    /// The means, and the inverses of the standard deviations.
    saved: [HipSlice<f32>; 2],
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
        let mut operation = guard.operation();
        let x = operation.read(x.recast(data)?)?;
        let y = operation.write(y.expect("y", &shape, data)?)?;
        let affine = affine.read(&mut operation, each.span())?;
        let statistics = statistics.read(&mut operation, each.span())?;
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
        let (x, y) = (x.recast(data)?, y.expect("y", &shape, data)?);
        let saved = self.by_channel(
            [x],
            y,
            norm.misreads(&data, FORWARD_READS_FOURS),
            |[x], y| self.normalize_batch(norm, x, affine, running, y),
        )?;
        Ok(BatchNormState {
            miopen: self.clone(),
            norm,
            shape,
            saved,
            element: PhantomData,
        })
    }

    /// Runs `pass` on the tensors, which have one shape, or on channels-last copies of them.
    fn by_channel<T: Element, R, const N: usize>(
        &self,
        inputs: [TensorView<'_, T>; N],
        output: TensorViewMut<'_, T>,
        needs_copies: bool,
        pass: impl FnOnce([TensorView<'_, T>; N], TensorViewMut<'_, T>) -> Result<R>,
    ) -> Result<R> {
        if !needs_copies {
            return pass(inputs, output);
        }
        self.check_usable(&[output.as_view()])?;
        let shape = Shape::with_layout(output.shape().dims(), Layout::ChannelsLast)?;
        let mut copies = Vec::new();
        for input in inputs {
            let mut copy = self.lock()?.scratch(shape.span())?;
            self.transform((1.0, input), (0.0, shape.view_mut(&mut copy)?))?;
            copies.push(copy);
        }
        let mut views = inputs;
        for (view, copy) in views.iter_mut().zip(&copies) {
            *view = shape.view(copy)?;
        }
        let mut result = self.lock()?.scratch(shape.span())?;
        let returned = pass(views, shape.view_mut(&mut result)?)?;
        self.transform((1.0, shape.view(&result)?), (0.0, output))?;
        Ok(returned)
    }

    /// `x` and `y` have one shape. Returns what is to be saved.
    fn normalize_batch<T: Element>(
        &self,
        norm: BatchNorm,
        x: TensorView<'_, T>,
        affine: Affine<HipView<'_, f32>>,
        running: Option<Statistics<HipViewMut<'_, f32>>>,
        y: TensorViewMut<'_, T>,
    ) -> Result<[HipSlice<f32>; 2]> {
        let (_, each) = norm.arrange(&x.shape())?;
        let (guard, len) = (self.lock()?, each.span());
        let mut saved = [guard.scratch(len)?, guard.scratch(len)?];
        let mut operation = guard.operation();
        let (x, y) = (operation.read(x)?, operation.write(y)?);
        let affine = affine.read(&mut operation, len)?;
        let running = running.map_or(Ok([ptr::null_mut(); 2]), |running| {
            running.write(&mut operation, len)
        })?;
        let saving = saved.each_mut().map(|buffer| operation.work.write(buffer));
        let each = operation.describe::<f32>(&each)?;
        let BatchNorm {
            mode,
            momentum,
            epsilon,
        } = norm;
        // SAFETY: the shapes are equal and dense, and each parameter has the described length.
        operation.submit(|handle| unsafe {
            raw::batch_norm_training(
                handle, mode, x, y, each, affine, running, saving, momentum, epsilon,
            )
        })?;
        Ok(saved)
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
        let inputs = [
            x.expect("x", &self.shape, data)?,
            dy.expect("dy", &self.shape, data)?,
        ];
        let dx = dx.expect("dx", &self.shape, data)?;
        let needs_copies = self.norm.misreads(&data, backward_reads_fours::<T>());
        self.miopen
            .by_channel(inputs, dx, needs_copies, |inputs, dx| {
                self.differentiate(inputs, scale.as_view(), dx, gradients)
            })
    }

    /// The tensors have one shape, with the saved statistics' length, which `scale` has too.
    fn differentiate(
        &self,
        [x, dy]: [TensorView<'_, T>; 2],
        scale: HipView<'_, f32>,
        dx: TensorViewMut<'_, T>,
        gradients: Affine<HipViewMut<'_, f32>>,
    ) -> Result<()> {
        let (_, each) = self.norm.arrange(&x.shape())?;
        let guard = self.miopen.lock()?;
        let mut operation = guard.operation();
        let (x, dy, dx) = (
            operation.read(x)?,
            operation.read(dy)?,
            operation.write(dx)?,
        );
        let scale = operation.work.read_view(scale);
        let gradients = gradients.write(&mut operation, each.span())?;
        let saved = self
            .saved
            .each_ref()
            .map(|buffer| operation.work.read(buffer));
        let each = operation.describe::<f32>(&each)?;
        let BatchNorm { mode, epsilon, .. } = self.norm;
        // SAFETY: shapes and lengths are those of the forward pass.
        operation.submit(|handle| unsafe {
            raw::batch_norm_backward(
                handle, mode, x, dy, dx, each, scale, gradients, saved, epsilon,
            )
        })
    }
}
