use crate::descriptor::Descriptor;
use crate::element::refuse_bf16;

use crate::result::layers as raw;
use crate::sys::{miopenActivationDescriptor, miopenActivationMode_t as Mode};
use crate::{BinaryOp, Element, Miopen, Result, TensorView, TensorViewMut};

/// A function of one element.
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

    fn describe<T: Element>(self) -> Result<Descriptor<miopenActivationDescriptor>> {
        refuse_bf16::<T>("activation")?;
        let (mode, values) = self.raw();
        // SAFETY: the descriptor is new, and this is its destructor.
        unsafe {
            let activation = Descriptor::own(raw::create_activation()?, raw::destroy_activation);
            raw::describe_activation(activation.raw(), mode, values)?;
            Ok(activation)
        }
    }
}

// MIOpen sees every tensor as one row. It finds a kernel, with its grid, under the digits of the
// size and the height run together, so two shapes of different heights could share one.

/// Activation functions. All tensors of a call have one dense shape, in any layout.
impl Miopen {
    /// Computes `y = activation(x)`.
    ///
    /// # Errors
    ///
    /// If the shapes differ or have gaps; for bf16; and as [every operation](crate#errors).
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
        let descriptor = activation.describe::<T>()?;
        let (shape, row) = (x.shape(), x.shape().flat("x")?);
        let (x, y) = (x.recast(row)?, y.expect("y", &shape, row)?);
        let (dy, mut dx) = (dy.expect("dy", &shape, row)?, dx.expect("dx", &shape, row)?);
        if !matches!(activation, Activation::Power { .. }) {
            return self.differentiate(&descriptor, [x, y], Some(dy), dx);
        }
        // MIOpen's kernel leaves out the factor `dy`. This is right whether or not that is mended.
        self.check_usable(&[x, y, dy])?;
        self.fill(dx.reborrow(), 1.0)?;
        self.differentiate(&descriptor, [x, y], None, dx.reborrow())?;
        self.combine_in_place(BinaryOp::Mul, (1.0, dx), (1.0, dy))
    }

    /// With no `x`, `y` stands in for it.
    fn activate<T: Element>(
        &self,
        activation: Activation,
        x: Option<TensorView<'_, T>>,
        y: TensorViewMut<'_, T>,
    ) -> Result<()> {
        let activation = activation.describe::<T>()?;
        let row = y.shape().flat("x")?;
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

    /// With no `dy`, `dx` stands in for it. All have the shape of one row.
    fn differentiate<T: Element>(
        &self,
        activation: &Descriptor<miopenActivationDescriptor>,
        [x, y]: [TensorView<'_, T>; 2],
        dy: Option<TensorView<'_, T>>,
        dx: TensorViewMut<'_, T>,
    ) -> Result<()> {
        let guard = self.lock()?;
        let mut operation = guard.operation();
        let (x, y, dx) = (operation.read(x)?, operation.read(y)?, operation.write(dx)?);
        let dy = dy.map_or(Ok((dx.0, dx.1.cast_const())), |dy| operation.read(dy))?;
        // SAFETY: the shapes are equal, and one thread reads and then writes each element.
        operation.submit(|handle| unsafe {
            raw::activation_backward(handle, activation.raw(), x, y, dy, dx)
        })
    }
}
