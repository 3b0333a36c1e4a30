use std::ptr;

use rocm_kernels::{KernelFile, grid_stride};

use crate::descriptor::Descriptor;
use crate::element::is_f32;
use crate::result::layers as raw;
use crate::sys::{miopenActivationDescriptor, miopenActivationMode_t as Mode};
use crate::{Element, Miopen, Result, TensorView, TensorViewMut, faults};

static KERNELS: KernelFile = KernelFile::new("activation.hip", include_str!("activation.hip"));

/// How many elements a thread of our kernel takes at a time.
const RUN: usize = 4;

#[repr(C)]
struct Operands<T> {
    x: *const T,
    y_and_dy: [*const T; 2],
    output: *mut T,
    count: u32,
    mode: Mode,
    settings: [f32; 3],
}

/// A function of one element.
///
/// It is computed in `f32`, has its limit at ±∞, and gives NaN for NaN.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Activation {
    /// `x`.
    Identity,
    /// `1 / (1 + exp(-x))`.
    #[doc(alias = "logistic")]
    Sigmoid,
    /// `tanh(x)`.
    Tanh,
    /// `scale * tanh(slope * x)`.
    ScaledTanh {
        /// The factor inside.
        slope: f32,
        /// The factor outside.
        scale: f32,
    },
    /// `max(0, x)`.
    Relu,
    /// `min(ceiling, max(0, x))`.
    ClippedRelu {
        /// The largest result.
        ceiling: f32,
    },
    /// `x` if it is positive, else `slope * x`.
    LeakyRelu {
        /// The factor for negative `x`.
        slope: f32,
    },
    /// `x` if it is positive, else `alpha * (exp(x) - 1)`.
    Elu {
        /// The magnitude of the lowest result.
        alpha: f32,
    },
    /// `ln(1 + exp(x))`.
    Softplus,
    /// `|x|`.
    Abs,
    /// `(shift + scale * x) ^ exponent`, and 0 where the base is not positive.
    Power {
        /// What is added.
        shift: f32,
        /// The factor of `x`.
        scale: f32,
        /// The exponent.
        exponent: f32,
    },
}

impl Activation {
    /// MIOpen's mode, and its alpha, beta and gamma.
    pub(crate) fn raw(self) -> (Mode, [f64; 3]) {
        let (mode, values) = match self {
            Self::Identity => (Mode::miopenActivationPASTHRU, [0.0; 3]),
            Self::Sigmoid => (Mode::miopenActivationLOGISTIC, [0.0; 3]),
            Self::Tanh => (Mode::miopenActivationTANH, [1.0, 1.0, 0.0]),
            Self::ScaledTanh { slope, scale } => (Mode::miopenActivationTANH, [slope, scale, 0.0]),
            Self::Relu => (Mode::miopenActivationRELU, [0.0; 3]),
            Self::ClippedRelu { ceiling } => {
                (Mode::miopenActivationCLIPPEDRELU, [ceiling, 0.0, 0.0])
            }
            Self::LeakyRelu { slope } => (Mode::miopenActivationLEAKYRELU, [slope, 0.0, 0.0]),
            Self::Elu { alpha } => (Mode::miopenActivationELU, [alpha, 0.0, 0.0]),
            Self::Softplus => (Mode::miopenActivationSOFTRELU, [0.0; 3]),
            Self::Abs => (Mode::miopenActivationABS, [0.0; 3]),
            Self::Power {
                shift,
                scale,
                exponent,
            } => (Mode::miopenActivationPOWER, [shift, scale, exponent]),
        };
        (mode, values.map(f64::from))
    }

    /// Whether MIOpen's kernels, forwards and backwards, are right for any data.
    pub(crate) fn suits_miopen<T: Element>(self) -> bool {
        let is_sound = matches!(self, Self::Identity | Self::Sigmoid | Self::Tanh);
        (is_sound || !faults::ACTIVATION_EDGES.is_present())
            && (is_f32::<T>() || !faults::HALF_ARITHMETIC.is_present())
    }

    fn describe(self) -> Result<Descriptor<miopenActivationDescriptor>> {
        let (mode, values) = self.raw();
        // SAFETY: the descriptor is new, and this is its destructor.
        unsafe {
            let activation = Descriptor::own(raw::create_activation()?, raw::destroy_activation);
            raw::describe_activation(activation.raw(), mode, values)?;
            Ok(activation)
        }
    }
}

// MIOpen sees every tensor as one row, because of `faults::SHAPES_SHARE_A_KERNEL`.

/// Activation functions. All tensors of a call have one dense shape, in any layout.
impl Miopen {
    /// Computes `y = activation(x)`.
    ///
    /// # Errors
    ///
    /// If the shapes differ or have gaps, and as [every operation](crate#errors).
    pub fn activation<T: Element>(
        &self,
        activation: Activation,
        x: TensorView<'_, T>,
        y: TensorViewMut<'_, T>,
    ) -> Result<()> {
        y.shape().check_is("y", &x.shape())?;
        self.activate(activation, Some(x), y)
    }

    /// Computes `x = activation(x)`.
    ///
    /// # Errors
    ///
    /// As [`activation`](Self::activation).
    pub fn activation_in_place<T: Element>(
        &self,
        activation: Activation,
        x: TensorViewMut<'_, T>,
    ) -> Result<()> {
        self.activate(activation, None, x)
    }

    /// Computes `dx` from `dy`, where `y = activation(x)`.
    ///
    /// # Errors
    ///
    /// As [`activation`](Self::activation).
    pub fn activation_backward<T: Element>(
        &self,
        activation: Activation,
        x: TensorView<'_, T>,
        y: TensorView<'_, T>,
        dy: TensorView<'_, T>,
        dx: TensorViewMut<'_, T>,
    ) -> Result<()> {
        let (shape, row) = (x.shape(), x.shape().flat("x")?);
        let (x, y) = (x.recast(row)?, y.expect("y", &shape, row)?);
        let (dy, dx) = (dy.expect("dy", &shape, row)?, dx.expect("dx", &shape, row)?);
        if !activation.suits_miopen::<T>() {
            return self.launch_activation(activation, Some(x), Some([y, dy]), dx);
        }
        let activation = activation.describe()?;
        let guard = self.lock()?;
        let mut operation = guard.operation();
        let (x, y) = (operation.read(x)?, operation.read(y)?);
        let (dy, dx) = (operation.read(dy)?, operation.write(dx)?);
        // SAFETY: the shapes are equal.
        operation.submit(|handle| unsafe {
            raw::activation_backward(handle, activation.raw(), x, y, dy, dx)
        })
    }

    /// With no `x`, `y` stands in for it.
    fn activate<T: Element>(
        &self,
        activation: Activation,
        x: Option<TensorView<'_, T>>,
        y: TensorViewMut<'_, T>,
    ) -> Result<()> {
        let row = y.shape().flat("x")?;
        if !activation.suits_miopen::<T>() {
            return self.launch_activation(activation, x, None, y);
        }
        let activation = activation.describe()?;
        let guard = self.lock()?;
        let mut operation = guard.operation();
        let y = operation.write(y.recast(row)?)?;
        let x = x.map_or(Ok((y.0, y.1.cast_const())), |x| {
            operation.read(x.recast(row)?)
        })?;
        // SAFETY: the shapes are equal, and one thread reads and then writes each element.
        operation
            .submit(|handle| unsafe { raw::activation_forward(handle, activation.raw(), x, y) })
    }

    /// Runs our kernel, backwards if it is given `y` and `dy`. With no `x`, `output` stands in for it.
    /// All have one dense shape.
    fn launch_activation<T: Element>(
        &self,
        activation: Activation,
        x: Option<TensorView<'_, T>>,
        y_and_dy: Option<[TensorView<'_, T>; 2]>,
        output: TensorViewMut<'_, T>,
    ) -> Result<()> {
        let (count, (mode, settings)) = (output.shape().span(), activation.raw());
        let guard = self.lock()?;
        let name = format!("activate<{}, {}>", T::NAME, y_and_dy.is_some());
        let kernel = KERNELS.function(self.context(), &name)?;
        let mut operation = guard.operation();
        let output = operation.work.write_view(output.into_data());
        let mut read = |tensor| operation.work.read_view(TensorView::data(&tensor));
        let operands = Operands {
            x: x.map_or(output, &mut read),
            y_and_dy: y_and_dy.map_or([ptr::null(); 2], |both| both.map(read)),
            output,
            count: count as u32,
            mode,
            settings: settings.map(|setting| setting as f32),
        };
        let config = grid_stride(count.div_ceil(RUN));
        // SAFETY: each tensor holds `count` elements, and one thread reads and then writes each.
        operation.submit_kernels(|queue| unsafe { queue.launch(&kernel, config, &operands) })
    }
}
