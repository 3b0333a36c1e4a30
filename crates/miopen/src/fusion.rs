//! Plans that run several steps as one kernel.

use std::marker::PhantomData;
use std::sync::Mutex;

use hip::interop::Retained;
use hip::{DevicePtr, HipSlice, HipView, HipViewMut};

use crate::descriptor::{Descriptor, TensorDescriptor};
use crate::element::refuse_bf16;
use crate::error::ensure;
use crate::handle::lock;
use crate::operation::Operation;
use crate::result::fusion as raw;
use crate::sys::*;
use crate::tensor::check_len;
use crate::{
    Activation, Affine, BatchNorm, Convolution, Element, Miopen, Result, Shape, Statistics,
    TensorView, TensorViewMut,
};

/// A compiled plan whose last step is an activation.
#[derive(Debug)]
struct Fusion {
    miopen: Miopen,
    /// It shares the modules of its kernels, which must outlive their work.
    plan: Retained<Descriptor<miopenFusionPlanDescriptor>>,
    /// They belong to the plan.
    steps: Vec<miopenFusionOpDescriptor_t>,
    activation: [f64; 3],
    x: Shape,
    y: Shape,
    /// Locked after the handle.
    workspace: Mutex<HipSlice<u8>>,
    /// ROCm 6.4 takes none.
    takes_workspace: bool,
}

// SAFETY: the steps are parts of the plan, which is `Send`.
unsafe impl Send for Fusion {}
// SAFETY: and `Sync`.
unsafe impl Sync for Fusion {}

impl Fusion {
    /// `x` and `y` are row-major. `add_steps` adds those before the activation, which lead to `y`.
    fn compile<T: Element>(
        miopen: &Miopen,
        [x, y]: [Shape; 2],
        activation: Activation,
        add_steps: impl FnOnce(miopenFusionPlanDescriptor_t) -> Result<Vec<miopenFusionOpDescriptor_t>>,
    ) -> Result<Self> {
        refuse_bf16::<T>("fusion")?;
        let (mode, activation) = activation.raw();
        let input = TensorDescriptor::new::<T>(&x)?;
        // SAFETY: the plan is new, this is its destructor, and it copies the descriptor.
        let plan = unsafe { Descriptor::own(raw::create(input.raw())?, raw::destroy) };
        let plan = Retained::new(miopen.context(), plan);
        let mut steps = add_steps(plan.raw())?;
        // SAFETY: the plan is live.
        steps.push(unsafe { raw::add_activation(plan.raw(), mode) }?);

        let guard = miopen.lock()?;
        let mut operation = guard.operation();
        operation.work.keep(&plan);
        // SAFETY: the plan is live. MIOpen times its kernels on memory that it allocates itself.
        operation.submit_alone("compiling a fusion plan", |handle| unsafe {
            raw::compile(handle, plan.raw())
        })?;
        let takes_workspace = library()?.has_symbol("miopenExecuteFusionPlan_v2");
        // SAFETY: the handle is locked, and the plan is compiled.
        let size = |handle| unsafe { raw::workspace_size(handle, plan.raw()) };
        let bytes = if takes_workspace {
            guard.set_up(size)?
        } else {
            0
        };
        Ok(Self {
            miopen: miopen.clone(),
            plan,
            steps,
            activation,
            x,
            y,
            workspace: Mutex::new(guard.workspace(bytes)?),
            takes_workspace,
        })
    }

    /// # Safety
    ///
    /// `set_arguments` must set those of each step before the activation, to memory of the planned
    /// size that `operation` has declared. `workspace` must be the plan's.
    unsafe fn execute<'a, T: Element>(
        &'a self,
        mut operation: Operation<'a>,
        workspace: HipViewMut<'a, u8>,
        x: TensorView<'a, T>,
        y: TensorViewMut<'a, T>,
        set_arguments: impl FnOnce(miopenOperatorArgs_t) -> Result<()>,
    ) -> Result<()> {
        let workspace = operation.write_bytes(workspace);
        let (x, y) = (
            operation.read(x.recast(self.x)?)?,
            operation.write(y.recast(self.y)?)?,
        );
        operation.work.keep(&self.plan);
        // SAFETY: the arguments are new, this is their destructor, and every step gets its own.
        operation.submit(|handle| unsafe {
            let arguments = Descriptor::own(raw::create_arguments()?, raw::destroy_arguments);
            set_arguments(arguments.raw())?;
            raw::set_activation(
                arguments.raw(),
                self.steps[self.steps.len() - 1],
                self.activation,
            )?;
            let (plan, arguments) = (self.plan.raw(), arguments.raw());
            match self.takes_workspace {
                true => raw::execute_with_workspace(handle, plan, x, y, arguments, workspace),
                false => raw::execute(handle, plan, x, y, arguments),
            }
        })
    }
}

/// `activation(convolution(x, w) + bias)` as one kernel, for fixed NCHW shapes.
#[derive(Debug)]
pub struct ConvolutionBiasActivationPlan<T> {
    fusion: Fusion,
    w: Shape,
    element: PhantomData<T>,
}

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
    fusion: Fusion,
    shape: Shape,
    parameters: usize,
    epsilon: f64,
    element: PhantomData<T>,
}

/// Fusion. Compiling a plan may time kernels, so it waits for the device and fails during any
/// capture. Running one does neither.
impl Miopen {
    /// Compiles a plan for inputs of the shape `x` and weights of the shape `w`.
    ///
    /// # Errors
    ///
    /// As [`Convolution::output_shape`]; unless it is an untransposed one of NCHW tensors; for bf16;
    /// and if MIOpen has no such kernel, as it has for few problems and Debian's build for none.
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
        ensure!(
            x.rank() == 4 && !convolution.is_transposed(),
            "MIOpen fuses only untransposed 2-D convolutions"
        );
        let (convolution, weights) = (convolution.describe(&x)?, TensorDescriptor::new::<T>(&w)?);
        let bias = TensorDescriptor::new::<T>(&Shape::new(&[1, y.dims()[1], 1, 1])?)?;
        // SAFETY: the plan and the descriptors are live, and it copies them.
        let fusion = Fusion::compile::<T>(self, [x, y], activation, |plan| unsafe {
            Ok(vec![
                raw::add_convolution(plan, convolution.raw(), weights.raw())?,
                raw::add_bias(plan, bias.raw())?,
            ])
        })?;
        Ok(ConvolutionBiasActivationPlan {
            fusion,
            w,
            element: PhantomData,
        })
    }

    /// Compiles a plan for inputs of the shape `x`.
    ///
    /// # Errors
    ///
    /// Unless `x` is row-major with a batch and channels; for bf16; or if no kernel compiles.
    pub fn batch_norm_activation_plan<T: Element>(
        &self,
        norm: BatchNorm,
        activation: Activation,
        x: &Shape,
    ) -> Result<BatchNormActivationPlan<T>> {
        x.check_row_major("x")?;
        let (data, each) = norm.arrange(x)?;
        let parameters = TensorDescriptor::new::<f32>(&each)?;
        // SAFETY: the plan and the descriptor are live, and it copies that.
        let fusion = Fusion::compile::<T>(self, [data; 2], activation, |plan| unsafe {
            Ok(vec![raw::add_batch_norm(
                plan,
                norm.mode,
                parameters.raw(),
            )?])
        })?;
        Ok(BatchNormActivationPlan {
            fusion,
            shape: *x,
            parameters: each.span(),
            epsilon: norm.epsilon,
            element: PhantomData,
        })
    }
}

impl<T: Element> ConvolutionBiasActivationPlan<T> {
    /// The shape of `y`.
    pub fn output_shape(&self) -> Shape {
        self.fusion.y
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
        y: TensorViewMut<'_, T>,
    ) -> Result<()> {
        let fusion = &self.fusion;
        x.shape().check_is("x", &fusion.x)?;
        w.shape().check_is("w", &self.w)?;
        y.shape().check_is("y", &fusion.y)?;
        check_len("bias", bias.len(), fusion.y.dims()[1])?;
        let guard = fusion.miopen.lock()?;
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
        let fusion = &self.fusion;
        x.shape().check_is("x", &self.shape)?;
        y.shape().check_is("y", &self.shape)?;
        let guard = fusion.miopen.lock()?;
        let mut workspace = lock(&fusion.workspace);
        let mut operation = guard.operation();
        let affine = affine.read(&mut operation, self.parameters)?;
        let statistics = statistics.read(&mut operation, self.parameters)?;
        // SAFETY: this is the one step, and its buffers are declared and of the planned size.
        unsafe {
            fusion.execute(operation, workspace.as_view_mut(), x, y, |arguments| {
                raw::set_batch_norm(arguments, fusion.steps[0], affine, statistics, self.epsilon)
            })
        }
    }
}
