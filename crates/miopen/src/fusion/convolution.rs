use hip::DevicePtr;
use rocm_kernels::grid_stride;

use super::compiled::Fusion;
use super::{Ending, OwnKernel};
use crate::descriptor::TensorDescriptor;
use crate::handle::lock;
use crate::result::fusion as raw;
use crate::tensor::check_len;
use crate::{
    Activation, Convolution, ConvolutionPlan, Element, Miopen, Result, Search, Shape, TensorView,
    TensorViewMut,
};

/// `activation(convolution(x, w) + bias)`, for fixed channels-first shapes.
///
/// It is one kernel where MIOpen has one that is right. Otherwise it is the convolution, rounded to
/// the element type, and one kernel for the rest.
///
/// ```
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// # let miopen = miopen::Miopen::new(stream.clone())?;
/// use miopen::{Activation, Convolution, Shape};
///
/// let (image, filter) = (Shape::new(&[1, 1, 2, 3])?, Shape::new(&[1, 1, 2, 2])?);
/// let plan = miopen.convolution_bias_activation_plan(&Convolution::new(), Activation::Relu, &image, &filter)?;
/// let x = stream.clone_htod(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0f32])?;
/// let (w, bias) = (stream.clone_htod(&[1.0; 4])?, stream.clone_htod(&[-13.0])?);
/// let mut y = stream.alloc_zeros(2)?;
/// plan.forward(image.view(&x)?, filter.view(&w)?, &bias, plan.output_shape().view_mut(&mut y)?)?;
/// assert_eq!(stream.clone_dtoh(&y)?, [0.0, 3.0]);
/// # Ok::<(), miopen::Error>(())
/// ```
#[derive(Debug)]
pub struct ConvolutionBiasActivationPlan<T> {
    miopen: Miopen,
    x: Shape,
    w: Shape,
    y: Shape,
    kernels: Kernels<T>,
}

#[derive(Debug)]
enum Kernels<T> {
    Fused(Box<Fusion>),
    Separate(Box<ConvolutionPlan<T>>, OwnKernel),
}

#[repr(C)]
struct Biased<T> {
    y: *mut T,
    bias: *const T,
    ending: Ending,
}

/// Fusion. Making a plan may time kernels, so it can wait for the device, and fail during any
/// capture. Running one does neither.
impl Miopen {
    /// Compiles a plan for inputs of the shape `x` and weights of the shape `w`.
    ///
    /// # Errors
    ///
    /// Unless both are row-major, and as [`convolution_plan`](Self::convolution_plan).
    pub fn convolution_bias_activation_plan<T: Element>(
        &self,
        convolution: &Convolution,
        activation: Activation,
        x: &Shape,
        w: &Shape,
    ) -> Result<ConvolutionBiasActivationPlan<T>> {
        x.check_row_major("x")?;
        w.check_row_major("w")?;
        let (x, w) = (Shape::new(x.dims())?, Shape::new(w.dims())?);
        let y = convolution.output_shape(&x, &w)?;
        let channels = y.dims()[1];
        let mut fusion = None;
        if x.rank() == 4 && !convolution.is_transposed() {
            let (convolution, weights) =
                (convolution.describe(&x)?, TensorDescriptor::new::<T>(&w)?);
            let bias = TensorDescriptor::new::<T>(&Shape::new(&[1, channels, 1, 1])?)?;
            // SAFETY: the plan and the descriptors are live, and it copies them.
            fusion = Fusion::compile::<T>(self, [x, y], activation, |plan| unsafe {
                Ok(vec![
                    raw::add_convolution(plan, convolution.raw(), weights.raw())?,
                    raw::add_bias(plan, bias.raw())?,
                ])
            })?;
        }
        let kernels = match fusion {
            Some(fusion) => Kernels::Fused(fusion.into()),
            None => Kernels::Separate(
                self.convolution_plan(convolution, &x, &w, Search::Immediate)?
                    .into(),
                OwnKernel::new::<T>(self.context(), "add_bias", &y, channels, activation)?,
            ),
        };
        Ok(ConvolutionBiasActivationPlan {
            miopen: self.clone(),
            x,
            w,
            y,
            kernels,
        })
    }
}

impl<T: Element> ConvolutionBiasActivationPlan<T> {
    /// The shape of `y`.
    pub fn output_shape(&self) -> Shape {
        self.y
    }

    /// Computes `y`.
    ///
    /// # Errors
    ///
    /// Unless each tensor has the plan's shape and there is one bias for each channel of `y`; and as
    /// [every operation](crate#errors).
    pub fn forward(
        &self,
        x: TensorView<'_, T>,
        w: TensorView<'_, T>,
        bias: &impl DevicePtr<T>,
        mut y: TensorViewMut<'_, T>,
    ) -> Result<()> {
        x.shape().check_is("x", &self.x)?;
        w.shape().check_is("w", &self.w)?;
        y.shape().check_is("y", &self.y)?;
        check_len("bias", bias.len(), self.y.dims()[1])?;
        match &self.kernels {
            Kernels::Fused(fusion) => {
                let guard = self.miopen.lock()?;
                let mut workspace = lock(&fusion.workspace);
                let mut operation = guard.operation();
                let (w, bias) = (
                    operation.work.read_view(w.data()),
                    operation.work.read(bias),
                );
                // SAFETY: these are the two steps, and both buffers are declared and of the planned size.
                unsafe {
                    fusion.execute(operation, workspace.as_view_mut(), x, y, |arguments| {
                        raw::set_weights(arguments, fusion.steps[0], w.cast())?;
                        raw::set_bias(arguments, fusion.steps[1], bias.cast())
                    })
                }
            }
            Kernels::Separate(convolution, kernel) => {
                // A bias that cannot be used must be refused before `y` changes.
                self.miopen.lock().and_then(|guard| {
                    let mut probe = guard.work();
                    probe.read(bias);
                    probe.submit(|_| Ok(()))
                })?;
                convolution.forward(x, w, y.reborrow())?;
                let guard = self.miopen.lock()?;
                let mut operation = guard.operation();
                let argument = Biased {
                    y: operation.work.write_view(y.into_data()),
                    bias: operation.work.read(bias),
                    ending: kernel.ending,
                };
                let config = grid_stride(self.y.span());
                // SAFETY: `y` has the shape that the kernel was set up for, with a bias for each channel.
                operation.submit_kernels(|queue| unsafe {
                    queue.launch(&kernel.function, config, &argument)
                })
            }
        }
    }
}
