use std::marker::PhantomData;

use hip::HipView;
use rocm_kernels::grid_stride;

use super::compiled::Fusion;
use super::{Ending, OwnKernel};
use crate::descriptor::TensorDescriptor;
use crate::handle::lock;
use crate::result::fusion as raw;
use crate::{
    Activation, Affine, BatchNorm, Element, Miopen, Result, Shape, Statistics, TensorView,
    TensorViewMut,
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
    kernel: Kernel,
    shape: Shape,
    parameters: usize,
    epsilon: f64,
    element: PhantomData<T>,
}

#[derive(Debug)]
enum Kernel {
    Miopen(Box<Fusion>),
    Own(OwnKernel),
}

#[repr(C)]
struct Normalized<T> {
    x: *const T,
    y: *mut T,
    affine: [*const f32; 2],
    statistics: [*const f32; 2],
    epsilon: f32,
    ending: Ending,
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
        let mut fusion = None;
        if data.dims()[1] <= MOST_FUSED_CHANNELS {
            let parameters = TensorDescriptor::new::<f32>(&each)?;
            // SAFETY: the plan and the descriptor are live, and it copies that.
            fusion = Fusion::compile::<T>(self, [data; 2], activation, |plan| unsafe {
                Ok(vec![raw::add_batch_norm(
                    plan,
                    norm.mode,
                    parameters.raw(),
                )?])
            })?;
        }
        let own = || OwnKernel::new::<T>(self.context(), "normalize", x, each.span(), activation);
        let kernel = match fusion {
            Some(fusion) => Kernel::Miopen(fusion.into()),
            None => Kernel::Own(own()?),
        };
        Ok(BatchNormActivationPlan {
            miopen: self.clone(),
            kernel,
            shape: *x,
            parameters: each.span(),
            epsilon: norm.epsilon,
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
        let guard = self.miopen.lock()?;
        let mut workspace;
        let mut operation = guard.operation();
        let affine = affine.read(&mut operation, self.parameters)?;
        let statistics = statistics.read(&mut operation, self.parameters)?;
        match &self.kernel {
            Kernel::Miopen(fusion) => {
                workspace = lock(&fusion.workspace);
                // SAFETY: this is the one step, and its buffers are declared and of the planned size.
                unsafe {
                    fusion.execute(operation, workspace.as_view_mut(), x, y, |arguments| {
                        raw::set_batch_norm(
                            arguments,
                            fusion.steps[0],
                            affine,
                            statistics,
                            self.epsilon,
                        )
                    })
                }
            }
            Kernel::Own(kernel) => {
                let argument = Normalized {
                    x: operation.work.read_view(x.data()),
                    y: operation.work.write_view(y.into_data()),
                    affine,
                    statistics,
                    epsilon: self.epsilon as f32,
                    ending: kernel.ending,
                };
                let config = grid_stride(self.shape.span());
                // SAFETY: the tensors and parameters have the sizes that the kernel was set up for.
                operation.submit_kernels(|queue| unsafe {
                    queue.launch(&kernel.function, config, &argument)
                })
            }
        }
    }
}
