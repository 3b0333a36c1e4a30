//! The network on the GPU: convolution, bias, ReLU, max pooling, a dense layer and log-softmax.

use rocm::Result;
use rocm::miopen::{
    Activation, Convolution, ConvolutionPlan, Pooling, PoolingMode, Search, Shape, Softmax,
    TensorView, TensorViewMut,
};
use rocm::prelude::*;

use crate::data::{BATCH, Batch, CLASSES, FILTERS, POOLED, Parameters, SIDE, TAPS};

/// A buffer with its shape.
struct Tensor {
    buffer: HipSlice<f32>,
    shape: Shape,
}

impl Tensor {
    fn new(stream: &HipStream, shape: Shape, values: &[f32]) -> Result<Self> {
        Ok(Self {
            buffer: stream.clone_htod(values)?,
            shape,
        })
    }

    fn zeros(stream: &HipStream, shape: Shape) -> Result<Self> {
        Ok(Self {
            buffer: stream.alloc_zeros(shape.span())?,
            shape,
        })
    }

    fn view(&self) -> Result<TensorView<'_, f32>> {
        Ok(self.shape.view(&self.buffer)?)
    }

    fn view_mut(&mut self) -> Result<TensorViewMut<'_, f32>> {
        Ok(self.shape.view_mut(&mut self.buffer)?)
    }
}

pub(crate) struct Network {
    miopen: Miopen,
    convolution: ConvolutionPlan<f32>,
    pooling: Pooling,
    /// A dense layer is a convolution whose filters cover their input.
    dense: ConvolutionPlan<f32>,
    /// In the order of [`Parameters`].
    parameters: [Tensor; 3],
}

impl Network {
    pub(crate) fn new(miopen: Miopen, Parameters(initial): &Parameters<f32>) -> Result<Self> {
        let images = Shape::new(&[BATCH, 1, SIDE, SIDE])?;
        let filters = Shape::new(&[FILTERS, 1, TAPS, TAPS])?;
        let weights = Shape::new(&[CLASSES, FILTERS, POOLED, POOLED])?;

        let same_size = Convolution::new().with_padding(&[TAPS / 2; 2]);
        let convolution =
            miopen.convolution_plan(&same_size, &images, &filters, Search::Immediate)?;
        let pooling = Pooling::new(PoolingMode::Max, &[2, 2]);
        let pooled = pooling.output_shape(&convolution.output_shape())?;
        let dense =
            miopen.convolution_plan(&Convolution::new(), &pooled, &weights, Search::Immediate)?;

        let stream = miopen.stream();
        let parameters = [
            Tensor::new(&stream, filters, &initial[0])?,
            Tensor::new(&stream, Shape::new(&[FILTERS])?, &initial[1])?,
            Tensor::new(&stream, weights, &initial[2])?,
        ];
        Ok(Self {
            miopen,
            convolution,
            pooling,
            dense,
            parameters,
        })
    }

    /// Takes one step of gradient descent, and returns the log-probabilities from before it.
    pub(crate) fn step(&mut self, batch: &Batch, rate: f32) -> Result<Vec<f32>> {
        let Self {
            miopen,
            convolution,
            pooling,
            dense,
            parameters,
        } = self;
        let [filters, bias, weights] = &*parameters;
        let (stream, relu, softmax) = (miopen.stream(), Activation::Relu, Softmax::log_along(1));
        // The allocator's cache makes new buffers cheap.
        let zeros = |shape| Tensor::zeros(&stream, shape);
        let (maps, scores) = (convolution.output_shape(), dense.output_shape());

        let images = Tensor::new(&stream, convolution.input_shape(), &batch.images)?;
        let (mut sums, mut active) = (zeros(maps)?, zeros(maps)?);
        let mut pooled = zeros(dense.input_shape())?;
        let (mut logits, mut logs) = (zeros(scores)?, zeros(scores)?);
        convolution.forward(images.view()?, filters.view()?, sums.view_mut()?)?;
        miopen.add_bias(&bias.buffer, sums.view_mut()?)?;
        miopen.activation(relu, sums.view()?, active.view_mut()?)?;
        let maxima = miopen.pooling_training(pooling, active.view()?, pooled.view_mut()?)?;
        dense.forward(pooled.view()?, weights.view()?, logits.view_mut()?)?;
        miopen.softmax(softmax, logits.view()?, logs.view_mut()?)?;

        let d_logs = Tensor::new(&stream, scores, &batch.loss_gradient())?;
        let (mut d_logits, mut d_pooled) = (zeros(scores)?, zeros(pooled.shape)?);
        let (mut d_active, mut d_sums) = (zeros(maps)?, zeros(maps)?);
        let (mut d_filters, mut d_bias) = (zeros(filters.shape)?, zeros(bias.shape)?);
        let mut d_weights = zeros(weights.shape)?;
        miopen.softmax_backward(softmax, logs.view()?, d_logs.view()?, d_logits.view_mut()?)?;
        dense.backward_weights(d_logits.view()?, pooled.view()?, d_weights.view_mut()?)?;
        dense.backward_data(d_logits.view()?, weights.view()?, d_pooled.view_mut()?)?;
        maxima.backward(d_pooled.view()?, d_active.view_mut()?)?;
        let (x, y) = (sums.view()?, active.view()?);
        miopen.activation_backward(relu, x, y, d_active.view()?, d_sums.view_mut()?)?;
        miopen.bias_backward(d_sums.view()?, &mut d_bias.buffer)?;
        convolution.backward_weights(d_sums.view()?, images.view()?, d_filters.view_mut()?)?;

        for (parameter, gradient) in parameters.iter_mut().zip([d_filters, d_bias, d_weights]) {
            miopen.transform((-rate, gradient.view()?), (1.0, parameter.view_mut()?))?;
        }
        Ok(stream.clone_dtoh(&logs.buffer)?)
    }

    pub(crate) fn parameters(&self) -> Result<Parameters<f32>> {
        let download = |parameter: &Tensor| self.miopen.stream().clone_dtoh(&parameter.buffer);
        let [filters, bias, weights] = self.parameters.each_ref().map(download);
        Ok(Parameters([filters?, bias?, weights?]))
    }
}
