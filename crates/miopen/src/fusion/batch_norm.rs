use std::marker::PhantomData;

use hip::HipView;

use super::compiled::Fusion;
use crate::descriptor::TensorDescriptor;
use crate::layers::NORMALIZE;
use crate::result::fusion as raw;
use crate::{
    Activation, Affine, BatchNorm, Element, Miopen, Result, Shape, Statistics, TensorView,
    TensorViewMut, kernel,
};

/// MIOpen's kernel has a row of workgroups for each channel, and gfx12 runs only so many rows.
const MOST_FUSED_CHANNELS: usize = 65_535;

/// `activation(batch_norm(x))` for inference as one kernel, for a fixed row-major shape.
///
/// ```
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// # let miopen = miopen::Miopen::new(stream.clone())?;
/// use miopen::{Activation, Affine, BatchNorm, Shape, Statistics};
///
/// let (shape, norm) = (Shape::new(&[1, 1, 2, 2])?, BatchNorm::per_channel().with_epsilon(0.0));
/// let plan = miopen.batch_norm_activation_plan(norm, Activation::Relu, &shape)?;
/// let x = stream.clone_htod(&[-1.0, 0.0, 2.0, 3.0f32])?;
/// let (zero, one) = (stream.clone_htod(&[0.0])?, stream.clone_htod(&[1.0])?);
/// let mut y = stream.alloc_zeros(4)?;
/// let (affine, statistics) = (Affine::new(&one, &zero), Statistics::new(&one, &one));
/// plan.forward(shape.view(&x)?, affine, statistics, shape.view_mut(&mut y)?)?;
/// assert_eq!(stream.clone_dtoh(&y)?, [0.0, 0.0, 1.0, 2.0]);
/// # Ok::<(), miopen::Error>(())
/// ```
#[derive(Debug)]
pub struct BatchNormActivationPlan<T> {
    miopen: Miopen,
    norm: BatchNorm,
    activation: Activation,
    shape: Shape,
    /// Without it, the kernel is ours.
    fusion: Option<Fusion>,
    element: PhantomData<T>,
}

impl Miopen {
    /// Compiles a plan for inputs of the shape `x`. It may time kernels, so it can wait for the
    /// device, and fail during any capture.
    ///
    /// # Errors
    ///
    /// Unless `x` is row-major with a batch and channels; or if no kernel compiles.
    pub fn batch_norm_activation_plan<T: Element>(
        &self,
        norm: BatchNorm,
        activation: Activation,
        x: &Shape,
    ) -> Result<BatchNormActivationPlan<T>> {
        x.check_row_major("x")?;
        let (data, each) = norm.arrange(x)?;
        let (guard, mut fusion) = (self.guard()?, None);
        if data.dims()[1] <= MOST_FUSED_CHANNELS {
            let each = TensorDescriptor::new::<f32>(&each)?;
            // SAFETY: the plan and the descriptor are live, and it copies that.
            fusion = Fusion::compile::<T>(&guard, [data; 2], activation, |plan| unsafe {
                Ok(vec![raw::add_batch_norm(plan, norm.mode, each.raw())?])
            })?;
        }
        if fusion.is_none() {
            kernel::load::<T>(&NORMALIZE, "infer", self.context())?;
        }
        Ok(BatchNormActivationPlan {
            miopen: self.clone(),
            norm,
            activation,
            shape: *x,
            fusion,
            element: PhantomData,
        })
    }
}

impl<T: Element> BatchNormActivationPlan<T> {
    /// Computes `y`.
    ///
    /// # Errors
    ///
    /// Unless both tensors have the plan's shape and each parameter the right length; and as
    /// [every operation](crate#errors).
    pub fn forward(
        &self,
        x: TensorView<'_, T>,
        affine: Affine<HipView<'_, f32>>,
        statistics: Statistics<HipView<'_, f32>>,
        y: TensorViewMut<'_, T>,
    ) -> Result<()> {
        x.shape().check_is("x", &self.shape)?;
        y.shape().check_is("y", &self.shape)?;
        let (guard, norm) = (self.miopen.guard()?, self.norm);
        let fusion = self.fusion.as_ref();
        let Some(fusion) = fusion.filter(|_| !guard.would_replay_wrongly()) else {
            return norm.infer(&guard, x, affine, statistics, self.activation, y);
        };
        let guard = guard.with_workspace(fusion.workspace_bytes())?;
        let len = norm.arrange(&self.shape)?.1.span();
        let mut operation = guard.operation();
        let affine = affine.read(&mut operation, len)?;
        let statistics = statistics.read(&mut operation, len)?;
        // SAFETY: this is the one step, and its buffers are declared and of the planned size.
        unsafe {
            fusion.execute(operation, x, y, |arguments| {
                raw::set_batch_norm(arguments, fusion.steps[0], affine, statistics, norm.epsilon)
            })
        }
    }
}
