use hip::DevicePtr;

use super::compiled::Fusion;
use crate::descriptor::TensorDescriptor;
use crate::result::fusion as raw;
use crate::tensor::{BLEND, Source, check_len};
use crate::{
    Activation, BinaryOp, Convolution, ConvolutionPlan, Element, Miopen, Result, Search, Shape,
    TensorView, TensorViewMut, kernel,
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
    Separate(Box<ConvolutionPlan<T>>, Activation),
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
        let mut fusion = None;
        if convolution.suits_fusion(&x, self.context().target().processor())
            && !self.guard()?.loses_subnormals::<T>()
        {
            let (guard, convolution) = (self.guard()?, convolution.describe(&x)?);
            let weights = TensorDescriptor::new::<T>(&w)?;
            let bias = TensorDescriptor::new::<T>(&Shape::new(&[1, y.dims()[1], 1, 1])?)?;
            // SAFETY: the plan and the descriptors are live, and it copies them.
            fusion = Fusion::compile::<T>(&guard, [x, y], activation, |plan| unsafe {
                let first = raw::add_convolution(plan, convolution.raw(), weights.raw())?;
                Ok(vec![first, raw::add_bias(plan, bias.raw())?])
            })?;
        }
        let kernels = match fusion {
            Some(fusion) => Kernels::Fused(fusion.into()),
            None => {
                kernel::load::<T>(&BLEND, "blend", self.context())?;
                let plan = self.convolution_plan(convolution, &x, &w, Search::Immediate)?;
                Kernels::Separate(plan.into(), activation)
            }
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
                let guard = self
                    .miopen
                    .guard()?
                    .with_workspace(fusion.workspace_bytes())?;
                let mut operation = guard.operation();
                let w = operation.work.read_view(w.data());
                let bias = operation.work.read(bias);
                // SAFETY: these are the two steps, and both buffers are declared and of the planned size.
                unsafe {
                    fusion.execute(operation, x, y, |arguments| {
                        raw::set_weights(arguments, fusion.steps[0], w.cast())?;
                        raw::set_bias(arguments, fusion.steps[1], bias.cast())
                    })
                }
            }
            Kernels::Separate(convolution, activation) => {
                // A bias that cannot be used must be refused before `y` changes.
                self.miopen.guard().and_then(|guard| {
                    let mut probe = guard.work();
                    probe.read(bias);
                    probe.submit(|_| Ok(()))
                })?;
                convolution.forward(x, w, y.reborrow())?;
                let each = Shape::new(&[1, bias.len(), 1, 1, 1][..self.y.rank()])?;
                let (guard, bias) = (self.miopen.guard()?, (BinaryOp::Add, each.view(bias)?));
                guard.blend([1.0, 1.0, 0.0], Source::Output, Some(bias), *activation, y)
            }
        }
    }
}
